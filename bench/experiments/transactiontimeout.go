package experiments

import (
	"time"

	"ackbench/bench/kafka"
)

var transactionTimeout = Experiment{
	Name:   "transaction-timeout",
	Claim:  "Kafka aborts a transaction that outlives its timeout, and the producer learns of it when its commit fails.",
	Method: "Two producers each write ten records and leave their transactions open. When the last stable offset passes the records of the one with a 2 s timeout, both commit.",
	runScenario: func(h *harness) {
		shortTimeoutTopic, longTimeoutTopic := h.createTopic(), h.createTopic()
		longTimeoutProducer := h.openProducer(transactional, longTimeoutTopic).send(10)
		longTimeoutTopic.waitForHighWatermark(10)
		shortTimeout := transactional.with(func(p *producerProfile) { p.TransactionTimeout = 2 * time.Second })
		shortTimeoutProducer := h.openProducer(shortTimeout, shortTimeoutTopic).send(10)
		h.waitUntil("the transaction to time out", func() bool { return shortTimeoutTopic.fetchOffset(kafka.LastStableOffset) > 10 })
		shortTimeoutProducer.flushAndClose()
		longTimeoutProducer.flushAndClose()

		h.recordObservation("a timeout of 2 s", expectEqual(0, "committed", shortTimeoutProducer.countAcked()),
			expectEqual(0, "read", shortTimeoutTopic.countCommitted())).noteBrokerError(shortTimeoutProducer)
		h.recordControl("a timeout of 60 s", expectEqual(10, "committed", longTimeoutProducer.countAcked()),
			expectEqual(10, "read", longTimeoutTopic.countCommitted())).noteBrokerError(longTimeoutProducer)
	},
}
