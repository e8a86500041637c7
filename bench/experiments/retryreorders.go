package experiments

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/fault"
	"ackbench/bench/result"
)

var retryReorders = Experiment{
	Name:   "retry-reorders",
	Claim:  "Without idempotence and with more than one request in flight, a retry can put a batch behind a later one.",
	Method: "After one record has been delivered, two more are sent in two requests. A proxy responds to the first with a retriable error, and forwards the second.",
	runScenario: func(h *harness) {
		failFirstRequest := func(profile producerProfile, maxInFlight int, reordered int64) []result.Figure {
			t := h.createTopic()
			profile.MaxInFlight, profile.BatchSize = maxInFlight, 1 // one record per batch
			p := h.openProducer(profile, t).send(1).flush()
			waitForIntercept := t.interceptNextProduce(fault.Reject(kerr.NotEnoughReplicas))
			p.send(2)
			waitForIntercept()
			p.flushAndClose()
			return []result.Figure{expectEqual(3, "read", t.countCommitted()), expectEqual(reordered, "reordered", t.auditCommitted().Reordered)}
		}

		h.recordObservation("two in flight", failFirstRequest(acksAllWithRetries, 2, 1)...)
		h.recordControl("one in flight", failFirstRequest(acksAllWithRetries, 1, 0)...)
		h.recordControl("two in flight, idempotence", failFirstRequest(idempotent, 2, 0)...)
	},
}
