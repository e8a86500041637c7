package experiments

import (
	"ackbench/bench/fault"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

var retryDuplicates = Experiment{
	Name:   "retry-duplicates",
	Claim:  "When an acknowledgement is lost, a retry writes the batch twice, unless the producer is idempotent.",
	Method: "A proxy forwards a request with 100 records, drops the broker's response, and closes the connection.",
	runScenario: func(h *harness) {
		dropResponse := func(profile producerProfile, duplicated int64) []result.Figure {
			t := h.createTopic()
			waitForIntercept := t.interceptNextProduce(fault.DropResponse)
			p := h.openProducer(profile, t).send(100)
			waitForIntercept()
			p.flushAndClose()
			return []result.Figure{expectEqual(100+duplicated, "read", t.countCommitted()), expectEqual(duplicated, result.Duplicated, t.auditCommitted().Duplicated)}
		}
		for _, profile := range []producerProfile{acksLeaderWithRetries, acksAllWithRetries} {
			h.recordObservation(profile.name, dropResponse(profile, 100)...).setProducerSetup(profile.name, result.Duplicated)
		}
		for _, profile := range []producerProfile{idempotent, transactional, acksLeaderNoRetries} {
			h.recordControl(profile.name, dropResponse(profile, 0)...).setProducerSetup(profile.name, result.Duplicated)
		}

		// With acks=0 there is no response to drop, so the connection is closed after a Produce request instead.
		t := h.createTopic()
		p := h.openProducer(fireAndForget, t).send(100)
		t.waitForHighWatermark(100)
		h.Proxy.Disconnect(func(r fault.Request) bool { return r.IsProduceTo(t.name) })
		h.waitUntil("the producer to reconnect", func() bool {
			p.send(1).flush()
			return t.fetchOffset(kafka.LogEndOffset) > 100
		})
		require(p.flushAndClose().stats.LastError != nil, "the connection was not closed")
		h.recordControl(fireAndForget.name, expectEqual(0, result.Duplicated, t.auditCommitted().Duplicated)).setProducerSetup(fireAndForget.name, result.Duplicated)
	},
}
