package experiments

import "ackbench/bench/config"

var transactionAbort = Experiment{
	Name:   "abort",
	Claim:  "An abort hides every record of a transaction from read_committed consumers, on every topic, a dead letter included.",
	Method: "One transaction writes four records to an output topic and one to a dead-letter topic. Once all five are replicated, it is aborted.",
	runScenario: func(h *harness) {
		runTransaction := func(profile producerProfile) (output, deadLetters *topic) {
			output, deadLetters = h.createTopic(), h.createTopic()
			p := h.openProducer(profile, output, deadLetters).send(4).sendToTopic(1, 1, []byte("poison"))
			output.waitForHighWatermark(4)
			deadLetters.waitForHighWatermark(1)
			failOnError(p.flushAndClose().err)
			return output, deadLetters
		}
		const outputFigure, deadLetterFigure = "outputs read", "dead letters read"

		output, deadLetters := runTransaction(transactional.with(func(p *producerProfile) { p.AbortRate = 1 }))
		h.recordObservation("aborted, read_committed", expectEqual(0, outputFigure, output.countCommitted()),
			expectEqual(0, deadLetterFigure, deadLetters.countCommitted()))
		h.recordControl("aborted, read_uncommitted",
			expectEqual(4, outputFigure, output.readAll(config.ReadUncommitted).recordCount()),
			expectEqual(1, deadLetterFigure, deadLetters.readAll(config.ReadUncommitted).recordCount()))

		output, deadLetters = runTransaction(transactional)
		h.recordControl("committed, read_committed", expectEqual(4, outputFigure, output.countCommitted()),
			expectEqual(1, deadLetterFigure, deadLetters.countCommitted()))
	},
}
