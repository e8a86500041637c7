package experiments

import (
	"ackbench/bench/fault"
	"ackbench/bench/kafka"
)

// Broker IDs. brokerA is the initial leader of every topic.
const (
	brokerA int32 = iota + 1
	brokerB
	brokerC
)

func (h *harness) killBroker(broker int32)    { h.Local.Broker(broker).Kill() }
func (h *harness) restartBroker(broker int32) { failOnError(h.Local.Broker(broker).Start(h.ctx)) }
func (h *harness) pauseBroker(broker int32)   { failOnError(h.Local.Broker(broker).Pause()) }
func (h *harness) resumeBroker(broker int32)  { failOnError(h.Local.Broker(broker).Resume()) }

// interceptNextProduce makes the proxy apply action to the next Produce request for t. The returned
// function blocks until the proxy has done so.
func (t *topic) interceptNextProduce(action fault.Action) (waitForIntercept func()) {
	intercepted := false
	rule := t.Proxy.AddRule(func(r fault.Request) fault.Action {
		if intercepted || !r.IsProduceTo(t.name) {
			return fault.Pass
		}
		intercepted = true
		return action
	})
	t.addCleanup(rule.Remove)
	return func() { failOnError(rule.WaitForIntercepts(t.ctx, 1)) }
}

// runLaggingFailover blocks replication from brokerA, calls produce, and kills brokerA while its
// followers are still in the ISR. It returns when every topic has a new leader.
func (h *harness) runLaggingFailover(produce func(), topics ...*topic) {
	rule := h.Proxy.BlockReplication(brokerA)
	defer rule.Remove()
	produce()
	for _, t := range topics {
		p := t.describePartition()
		require(p.Leader == brokerA && len(p.ISR) == len(p.Replicas), "the replicas changed before the leader could be killed")
	}
	h.killBroker(brokerA)
	for _, t := range topics {
		t.waitForFailover()
	}
}

// getLeaderWithSoleBroker waits until liveBroker is the only broker in the metadata, and returns t's leader, or -1.
// The controller elects leaders in the same metadata update that fences or unfences a broker, so no election is pending.
func (t *topic) getLeaderWithSoleBroker(liveBroker int32) int32 {
	var metadata kafka.Metadata
	t.waitUntil("the metadata to list only the live broker", func() bool {
		var err error
		metadata, err = t.Admin.FetchMetadata(t.ctx, t.name)
		_, listed := metadata.Brokers[liveBroker]
		return err == nil && listed && len(metadata.Brokers) == 1 && metadata.Topics[t.name].Err == nil
	})
	return metadata.Topics[t.name].Partitions[0].Leader
}
