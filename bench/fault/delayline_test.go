package fault

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
)

// The fixture's connection times out after 30 s, so a request that got the hour would fail the test.
func TestRoundTripTimeDependsOnTheSender(t *testing.T) {
	const roundTripTime = 20 * time.Millisecond
	for clientID, c := range map[string]struct {
		network  config.Network
		expected time.Duration
	}{
		"ackbench":                      {config.Network{ClientRTT: roundTripTime, BrokerRTT: time.Hour}, roundTripTime},
		"broker-1-fetcher-0":            {config.Network{ClientRTT: time.Hour, BrokerRTT: roundTripTime}, roundTripTime},
		"AddPartitionsManager-client-3": {config.Network{ClientRTT: time.Hour, BrokerRTT: roundTripTime}, roundTripTime},
		"broker-2-txn-marker-sender":    {config.Network{ClientRTT: time.Hour, BrokerRTT: time.Hour}, 0},
	} {
		t.Run(clientID, func(t *testing.T) {
			f := newProxyFixture(t)
			f.proxy.SetNetwork(c.network)
			for _, minDuration := range []time.Duration{2 * c.expected, c.expected} { // the first includes the handshake
				startTime := time.Now()
				f.sendRequests(clientID, &kmsg.ApiVersionsRequest{})
				if ids, elapsed := f.readResponseIDs(1), time.Since(startTime); len(ids) != 1 || elapsed < minDuration {
					t.Errorf("got responses %v after %v, expected one after at least %v", ids, elapsed, minDuration)
				}
			}
		})
	}
}

// With one sleep per request, the responses would take 100 s and the fixture's connection would time out.
func TestDelayLineKeepsPipeliningAndOrder(t *testing.T) {
	const requestCount = 2000
	f := newProxyFixture(t)
	f.proxy.SetNetwork(config.Network{ClientRTT: 100 * time.Millisecond})
	go func() {
		for range f.receivedIDs {
			continue
		}
	}()
	f.sendRequests("ackbench", slices.Repeat([]kmsg.Request{newProduceRequest(9, 1)}, requestCount)...)
	if ids := f.readResponseIDs(requestCount); len(ids) != requestCount || !slices.IsSorted(ids) {
		t.Errorf("got %d responses, sorted: %v; expected %d in order", len(ids), slices.IsSorted(ids), requestCount)
	}
}

func TestDelayedRequestsOutliveTheirConnection(t *testing.T) {
	f := newProxyFixture(t)
	f.proxy.SetNetwork(config.Network{ClientRTT: 20 * time.Millisecond})
	f.sendRequests("ackbench", newProduceRequest(9, 0), newProduceRequest(9, 0))
	if ids := f.closeAndListForwarded(); !slices.Equal(ids, []int32{1, 2}) {
		t.Errorf("the broker received %v, expected both acks=0 requests", ids)
	}
}
