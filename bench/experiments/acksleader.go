package experiments

import "ackbench/bench/result"

var acksLeader = Experiment{
	Name:   "acks-1",
	Claim:  "With acks=1, acknowledged records are lost if the leader dies before its followers have copied them.",
	Method: "Replication from the leader is blocked. It acknowledges 100 records, and is killed while all three replicas are still in the ISR.",
	runScenario: func(h *harness) {
		replicatedTopic, noRetryTopic, retryTopic := h.createTopic(), h.createTopic(), h.createTopic()
		replicatedProducer := h.openProducer(acksLeaderWithRetries, replicatedTopic).send(100).flushAndClose()
		replicatedTopic.waitForHighWatermark(100)

		var withRetries, withoutRetries *scriptedProducer
		h.runLaggingFailover(func() {
			withoutRetries = h.openProducer(acksLeaderNoRetries, noRetryTopic).send(100).flushAndClose()
			withRetries = h.openProducer(acksLeaderWithRetries, retryTopic).send(100).flushAndClose()
		}, replicatedTopic, noRetryTopic, retryTopic)

		h.recordObservation(acksLeaderNoRetries.name, buildLossFigures(100, withoutRetries)...).setProducerSetup(acksLeaderNoRetries.name, result.Lost)
		h.recordObservation(acksLeaderWithRetries.name, buildLossFigures(100, withRetries)...).setProducerSetup(acksLeaderWithRetries.name, result.Lost)
		h.recordControl("acks=1, replicated before the fault", buildLossFigures(0, replicatedProducer)...)
	},
}

// buildLossFigures returns the acknowledged and lost counts of a stopped producer, predicting 100 acknowledged records.
func buildLossFigures(predicted int64, p *scriptedProducer) []result.Figure {
	return []result.Figure{expectEqual(100, "acknowledged", p.countAcked()), expectEqual(predicted, result.Lost, p.topics[0].auditCommitted().Lost)}
}
