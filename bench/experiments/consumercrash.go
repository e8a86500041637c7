package experiments

import "ackbench/bench/result"

var consumerCrash = Experiment{
	Name:  "consumer-crash",
	Claim: "A consumer that crashes skips records if it commits before their effects and repeats them if it commits after, unless effect and progress are one atomic write.",
	Method: "For each commit strategy, a consumer process reads 100 records in batches of ten and writes one output record for each, as its effect. " +
		"It is killed right after the 45th output, unless the case says otherwise, and restarted. Lost records are those that have no output.",
	runScenario: func(h *harness) {
		input := h.createInputTopic()
		// crashAndRestart kills the consumer after outputCount outputs, once the committed offset is at least minCommittedOffset.
		crashAndRestart := func(s *commitStrategy, outputCount int, minCommittedOffset int64) consumerResult {
			j := h.newConsumerJob(input, s)
			child := j.startBlockingConsumer(outputCount)
			h.waitUntil("the consumer's own commit", func() bool { return h.fetchCommittedOffset(j.config) >= minCommittedOffset })
			child.kill()
			return j.runToCompletion()
		}
		recordStrategy := func(s *commitStrategy, figures ...result.Figure) {
			h.recordObservation(s.name, figures...).setConsumerSetup(s)
		}
		buildRedeliveredFigure := func(predicted int64, r consumerResult) result.Figure {
			return expectEqual(predicted, "read twice with one effect", r.abortedCount+r.deduplicatedCount)
		}

		recordStrategy(commitBeforeProcessing, crashAndRestart(commitBeforeProcessing, 45, 0).buildFigures(5, 0)...)
		recordStrategy(commitBatchAfterEachRecord, crashAndRestart(commitBatchAfterEachRecord, 45, 0).buildFigures(5, 0)...)
		h.recordObservation(commitBatchAfterEachRecord.name+", killed after the 41st",
			crashAndRestart(commitBatchAfterEachRecord, 41, 0).buildFigures(0, 1)...).setConsumerSetup(commitBatchAfterEachRecord)
		recordStrategy(commitAfterBatch, crashAndRestart(commitAfterBatch, 45, 0).buildFigures(0, 5)...)
		recordStrategy(commitAfterEachRecord, crashAndRestart(commitAfterEachRecord, 45, 0).buildFigures(0, 1)...)
		r := crashAndRestart(commitAsync, 45, 0)
		recordStrategy(commitAsync, expectEqual(0, result.Lost, r.Lost), expectAtLeast(5, result.Duplicated, r.Duplicated))

		recordStrategy(autoCommitInPollLoop, crashAndRestart(autoCommitInPollLoop, 45, 40).buildFigures(0, 5)...)
		r = crashAndRestart(autoCommitWithWorker, 45, 46)
		recordStrategy(autoCommitWithWorker, expectAtLeast(1, result.Lost, r.Lost), expectEqual(0, result.Duplicated, r.Duplicated))
		h.recordObservation(autoCommitWithWorkerLongInterval.name,
			crashAndRestart(autoCommitWithWorkerLongInterval, 45, 0).buildFigures(0, 45)...).setConsumerSetup(autoCommitWithWorker)

		for _, s := range []*commitStrategy{deduplicating, inTransaction} {
			r := crashAndRestart(s, 45, 0)
			recordStrategy(s, r.buildFigures(0, 0, buildRedeliveredFigure(5, r))...)
		}

		var total consumerResult
		for _, s := range []*commitStrategy{
			commitBeforeProcessing, commitBatchAfterEachRecord, commitAfterBatch, commitAfterEachRecord, commitAsync,
			autoCommitInPollLoop, autoCommitWithWorker, deduplicating, inTransaction,
		} {
			r := h.newConsumerJob(input, s).runToCompletion()
			total.Lost += r.Lost
			total.Duplicated += r.Duplicated
			total.abortedCount += r.abortedCount
			total.deduplicatedCount += r.deduplicatedCount
		}
		h.recordControl("each of these without a crash, summed", total.buildFigures(0, 0, buildRedeliveredFigure(0, total))...)
	},
}
