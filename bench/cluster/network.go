package cluster

import (
	"ackbench/bench/config"
	"ackbench/bench/result"
)

// SetNetwork gives every connection of the cluster the round-trip times of one row. It takes effect at once, on open
// connections too, so rows with different values can be open together if it is called before each sends load.
func (t *Target) SetNetwork(network config.Network) {
	if network.EmulatedNetwork {
		t.Proxy.SetNetwork(network)
	}
}

// DescribeProxy returns a warning if the cluster's traffic passes through the proxy.
func (t *Target) DescribeProxy() []result.Warning {
	switch {
	case t.Info.EmulatedNetwork:
		return []result.Warning{newWarning(result.Proxied, "Compare with a row at 0, which also passes through the proxy, and not with a run without it.",
			"The round-trip times of --client-rtt and --broker-rtt were emulated by a proxy on this machine, without jitter, loss or a bandwidth limit.")}
	case t.Proxy != nil:
		return []result.Warning{newWarning(result.Proxied, "To measure performance, run without that fault.",
			"All client and replication traffic went through the proxy that a fault needs, which adds latency and uses this machine's cores.")}
	}
	return nil
}
