package experiments

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

var minInSyncReplicas = Experiment{
	Name:   "min-insync-replicas",
	Claim:  "With fewer replicas in sync than min.insync.replicas, acks=all is refused, and acks=1 is accepted but cannot be read.",
	Method: "Both followers are paused until only the leader is in sync. Producers without retries then send 100 records each, and a consumer tries to read them.",
	runScenario: func(h *harness) {
		acksAllTopic, acksLeaderTopic, minISR1Topic := h.createTopic(), h.createTopic(), h.createTopic("min.insync.replicas=1")
		h.pauseBroker(brokerB)
		h.pauseBroker(brokerC)
		acksAllNoRetries := acksAllWithRetries.with(func(p *producerProfile) { p.Retries = 0 })
		send := func(profile producerProfile, t *topic, rejected, appended, readable int64) []result.Figure {
			t.waitForISR(brokerA)
			p := h.openProducer(profile, t).send(100).flushAndClose()
			return []result.Figure{
				expectEqual(rejected, "refused with NOT_ENOUGH_REPLICAS", p.stats.Errors[kerr.NotEnoughReplicas.Message]),
				expectEqual(appended, "appended", t.fetchOffset(kafka.LogEndOffset)),
				expectEqual(readable, "readable", t.openConsumer(config.ReadUncommitted).readToOffset(t.fetchOffset(kafka.HighWatermark)).recordCount()),
			}
		}

		// The metadata shows the smaller ISR before the leader applies it. This acks=all write completes only after the leader has.
		accepted := send(acksAllNoRetries, minISR1Topic, 0, 100, 100)
		h.recordObservation("acks=all, minimum 2", send(acksAllNoRetries, acksAllTopic, 100, 0, 0)...)
		h.recordObservation("acks=1, minimum 2", send(acksLeaderNoRetries, acksLeaderTopic, 0, 100, 0)...)
		h.recordControl("acks=all, minimum 1", accepted...)
	},
}
