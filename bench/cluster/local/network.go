package local

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// findFreeAddresses returns n unused loopback addresses. Their ports are below the ephemeral range, so that an outgoing
// connection cannot take a port while its broker is down.
func findFreeAddresses(n int) ([]string, error) {
	const minPort, minEphemeralPort = 20000, 32768
	var addresses []string
	var err error
	for _, offset := range rand.Perm(minEphemeralPort - minPort) {
		var l net.Listener
		if l, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", minPort+offset)); err != nil {
			continue
		}
		addresses = append(addresses, l.Addr().String())
		if err = l.Close(); err != nil || len(addresses) == n {
			return addresses, err
		}
	}
	return nil, fmt.Errorf("found no %d free ports on 127.0.0.1 between %d and %d: %w", n, minPort, minEphemeralPort, err)
}

// waitUntilServing polls until the broker's metadata lists all of peers, or checkFailure returns an error.
func (n *Node) waitUntilServing(ctx context.Context, peers []*Node, checkFailure func() error) error {
	const startupTimeout, pollInterval = 3 * time.Minute, 50 * time.Millisecond
	timeout := time.After(startupTimeout)
	for !n.isServing(ctx, peers) {
		if err := checkFailure(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return n.newFailureError(fmt.Sprintf("was not ready after %v", startupTimeout))
		case <-time.After(pollInterval):
		}
	}
	n.currentProcess().hasServed.Store(true)
	n.cluster.controller.currentProcess().hasServed.Store(true)
	return nil
}

// isServing reports whether the broker's metadata lists all of peers. It connects to the bound address, bypassing any
// proxy.
func (n *Node) isServing(ctx context.Context, peers []*Node) bool {
	const metadataVersion = 8
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.endpoints[0].bound)
	if err != nil {
		return false
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	message, err := protocol.RoundTrip(conn, metadataVersion, 1, "ackbench-local", &metadata.Request{TopicNames: []string{}})
	response, ok := message.(*metadata.Response)
	if err != nil || !ok || response.ClusterID != n.cluster.id {
		return false
	}
	for _, peer := range peers {
		if !slices.ContainsFunc(response.Brokers, func(b metadata.ResponseBroker) bool { return b.NodeID == peer.id }) {
			return false
		}
	}
	return true
}
