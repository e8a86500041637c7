package experiments

var fencing = Experiment{
	Name:   "fencing",
	Claim:  "A new producer with the same transactional id fences the old one, whose commit fails and whose records stay hidden.",
	Method: "A producer writes ten records in a transaction. A second one starts and commits ten of its own, and then the first tries to commit.",
	runScenario: func(h *harness) {
		overlapTransactions := func(firstID, secondID string) (first *scriptedProducer, firstReadCount, secondReadCount int64) {
			a, b := h.createTopic(), h.createTopic()
			first = h.openProducer(transactional.with(func(p *producerProfile) { p.transactionalID = firstID }), a).send(10)
			a.waitForHighWatermark(10)
			h.openProducer(transactional.with(func(p *producerProfile) { p.transactionalID = secondID }), b).send(10).flushAndClose()
			return first.flushAndClose(), a.countCommitted(), b.countCommitted()
		}
		const committed, firstReadFigure, secondReadFigure = "committed by the first", "read from the first", "read from the second"

		id := h.newUniqueName()
		first, firstReadCount, secondReadCount := overlapTransactions(id, id)
		h.recordObservation("the same id", expectEqual(0, committed, first.countAcked()),
			expectEqual(0, firstReadFigure, firstReadCount), expectEqual(10, secondReadFigure, secondReadCount)).noteBrokerError(first)

		first, firstReadCount, secondReadCount = overlapTransactions(h.newUniqueName(), h.newUniqueName())
		h.recordControl("different ids", expectEqual(10, committed, first.countAcked()),
			expectEqual(10, firstReadFigure, firstReadCount), expectEqual(10, secondReadFigure, secondReadCount)).noteBrokerError(first)
	},
}
