package experiments

import (
	"fmt"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
)

var openTransaction = Experiment{
	Name:   "open-transaction",
	Claim:  "An open transaction holds read_committed consumers back from every later record of its partition, even those written without a transaction.",
	Method: "Two consumers read a topic. One producer writes a record in a transaction, another writes a non-transactional record after it, and the transaction is held open for 2 s more.",
	runScenario: func(h *harness) {
		const openDuration = 2 * time.Second
		t := h.createTopic()
		plainProducer := h.openProducer(idempotent, t).send(1).flush()
		// Reading the first record verifies that both consumers can fetch.
		committedReader := t.openConsumer(config.ReadCommitted).readToOffset(1)
		uncommittedReader := t.openConsumer(config.ReadUncommitted).readToOffset(1)

		transactionalProducer := h.openProducer(transactional, t).send(1)
		t.waitForHighWatermark(2)
		plainProducer.send(1).flushAndClose()
		writeTime := time.Now()
		hasAllRecords := func(r *partitionConsumer) func() bool { return func() bool { return r.recordCount() == 3 } }
		uncommittedReader.readUntil(readTimeout, hasAllRecords(uncommittedReader))
		uncommittedLatency := time.Since(writeTime)
		committedReader.readUntil(openDuration, hasAllRecords(committedReader))
		committedCountBeforeCommit, uncommittedCountBeforeCommit := committedReader.recordCount()-1, uncommittedReader.recordCount()-1

		transactionalProducer.flushAndClose()
		end := t.fetchOffset(kafka.LogEndOffset)
		committedReader.readToOffset(end)
		committedLatency := time.Since(writeTime)

		const beforeCommitFigure, finalFigure = "read before the commit", "read in the end"
		formatLatency := func(d time.Duration) string {
			return fmt.Sprintf("the non-transactional record took %d ms", d.Milliseconds())
		}
		h.recordObservation("read_committed", expectEqual(0, beforeCommitFigure, committedCountBeforeCommit),
			expectEqual(2, finalFigure, committedReader.recordCount()-1)).Note = formatLatency(committedLatency)
		h.recordControl("read_uncommitted", expectEqual(2, beforeCommitFigure, uncommittedCountBeforeCommit),
			expectEqual(2, finalFigure, uncommittedReader.readToOffset(end).recordCount()-1)).Note = formatLatency(uncommittedLatency)
	},
}
