package plan

import (
	"fmt"
	"slices"
	"time"

	"ackbench/bench/config"
)

// maxRoundTripTime keeps connection setup and the brokers' heartbeats within their timeouts.
const maxRoundTripTime = 500 * time.Millisecond

var emulatesNetwork = condition{"when --client-rtt or --broker-rtt is above 0", func(s *config.Settings) bool { return s.EmulatedNetwork }}

// findRoundTripDimension returns a dimension that lists a round-trip time above 0, or nil.
func (p *Plan) findRoundTripDimension() *dimension {
	for _, d := range []*dimension{p.getDimension("client-rtt"), p.getDimension("broker-rtt")} {
		if slices.ContainsFunc(d.listSettings(), func(s config.Settings) bool { return s.ClientRTT+s.BrokerRTT > 0 }) {
			return d
		}
	}
	return nil
}

// EmulatesNetwork reports whether the local cluster needs its proxy for --client-rtt or --broker-rtt.
func (p *Plan) EmulatesNetwork() bool { return p.findRoundTripDimension() != nil }

func (p *Plan) checkNetwork() error {
	if d := p.findRoundTripDimension(); d != nil && p.HasExternalCluster() {
		return fmt.Errorf("%s is emulated, which works only on the local cluster: leave out -b and --command-config, or use --%s 0", p.merged[d.name].location, d.name)
	}
	return nil
}
