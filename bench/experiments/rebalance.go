package experiments

import "ackbench/bench/result"

var rebalance = Experiment{
	Name:  "rebalance",
	Claim: "A pipeline that commits its offsets inside its transactions, and rewinds after an abort, writes each output once even when a stalled worker is replaced.",
	Method: "A worker process copies 100 records, ten at a time. It is paused once its first ten outputs are in the log. " +
		"A worker with another transactional id is assigned its partition and copies the rest; then the first is resumed and tries to commit. " +
		"Separately, a single worker aborts one of its transactions.",
	runScenario: func(h *harness) {
		input := h.createInputTopic()
		suspendAndReplace := func(s *commitStrategy) consumerResult {
			j := h.newConsumerJob(input, s)
			j.config.StaticMembership = false
			zombie := j.startBlockingConsumer(maxPollRecords)
			zombie.suspendProcess()
			j.config.TransactionalID, j.config.StaticMembership = h.newUniqueName(), true
			j.startConsumer().waitForSuccessfulExit()
			zombie.resumeProcess()
			zombie.waitForSuccessfulExit()
			return j.auditOutput()
		}
		buildAbortedFigure := func(predicted int64, r consumerResult) result.Figure {
			return expectEqual(predicted, "outputs aborted", r.abortedCount)
		}

		r := suspendAndReplace(inTransaction)
		h.recordObservation("a stalled worker, in transactions", r.buildFigures(0, 0, buildAbortedFigure(10, r))...).setConsumerSetup(inTransaction)
		r = h.newConsumerJob(input, abortAndSeek).runToCompletion()
		h.recordObservation(abortAndSeek.name, r.buildFigures(0, 0, buildAbortedFigure(10, r))...)

		r = suspendAndReplace(commitAfterBatch)
		h.recordControl("a stalled worker, without transactions", r.buildFigures(0, 10, buildAbortedFigure(0, r))...).setConsumerSetup(commitAfterBatch)
		r = h.newConsumerJob(input, abortWithoutSeek).runToCompletion()
		h.recordControl(abortWithoutSeek.name, r.buildFigures(10, 0, buildAbortedFigure(10, r))...)
	},
}
