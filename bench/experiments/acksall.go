package experiments

import "ackbench/bench/result"

var acksAll = Experiment{
	Name:  "acks-all",
	Claim: "With acks=all and min.insync.replicas=2, no acknowledged record is lost when the leader dies ahead of its followers.",
	Method: "Each producer sends one record. Replication is then blocked, 99 more records reach the leader's log, and the leader is killed " +
		"while the acks=all producers still wait for their acknowledgements.",
	runScenario: func(h *harness) {
		profiles := []producerProfile{acksAllWithRetries, idempotent, transactional, acksLeaderWithRetries}
		var topics []*topic
		var producers []*scriptedProducer
		for _, profile := range profiles {
			t := h.createTopic()
			topics, producers = append(topics, t), append(producers, h.openProducer(profile, t).send(1))
			t.waitForHighWatermark(1)
		}
		acksAllProducers, acksLeaderProducer := producers[:3], producers[3]

		h.runLaggingFailover(func() {
			for i, p := range producers {
				p.send(99)
				topics[i].waitForLogEndOffset(100)
			}
			acksLeaderProducer.flushAndClose()
		}, topics...)

		for i, p := range acksAllProducers {
			h.recordObservation(profiles[i].name, buildLossFigures(0, p.flushAndClose())...).setProducerSetup(profiles[i].name, result.Lost)
		}
		h.recordControl(acksLeaderWithRetries.name, buildLossFigures(99, acksLeaderProducer)...)
	},
}
