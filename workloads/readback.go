package workloads

import (
	"context"
	"slices"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// reconciler compares one pass over the log with what was sent.
type reconciler func(*consumeStats, []audit.PartitionLog) result.Audit

func newRecordReconciler(sent *audit.SentRecords) reconciler {
	return func(stats *consumeStats, logs []audit.PartitionLog) result.Audit {
		return audit.Reconcile(sent, &stats.consumed, logs)
	}
}

// auditLog sets trial.Audit from what the closed consumers received. After a fault or any anomaly, one new consumer
// reads the log again, so that a rebalance or a truncation during the first pass cannot affect the verdict.
func auditLog(ctx context.Context, trial *result.Trial, consumers *consumerGroups, endOffsets []int64, reconcile reconciler) error {
	var found result.Audit
	var isComplete bool
	auditPass := func(stats *consumeStats, logStartOffsets []int64) {
		var logs []audit.PartitionLog
		logs, isComplete = stats.describeLogs(logStartOffsets, endOffsets)
		found = reconcile(stats, logs)
		found.Foreign = stats.foreignCount
	}
	fault, guarantee := trial.Fault, trial.Guarantee
	isClean := fault == nil
	for _, g := range consumers.groups {
		trial.Consumption.Records += g.stats.countRecords()
		trial.Consumption.Redelivered += g.stats.redeliveredCount
		auditPass(g.stats, nil)
		isInOrder := found.Reordered == 0 || g.stats.sharedOffsets != nil // a share group delivers in any order
		isClean = isClean && isComplete && isInOrder && !g.stats.mayBeTruncated && found.Lost+found.Duplicated+found.Removed == 0
	}
	if !isClean {
		stats, err := rereadLog(ctx, consumers, endOffsets)
		if err != nil {
			return err
		}
		logStartOffsets, err := consumers.topics.listOffsets(ctx, consumers.env.Admin, kafka.LogStartOffset) // retention continued during that pass
		if err != nil {
			return err
		}
		auditPass(stats, logStartOffsets)
		guarantee.InOrder = audit.IsLogOrdered(consumers.env.Settings.Producer)
	}
	found.FaultTested = fault != nil && fault.Observed && !fault.IsConfinedToOtherStream
	audit.SetVerdict(&found, guarantee, isComplete)
	if fault != nil && !fault.Observed && found.Verdict == result.Held {
		found.Verdict, found.Reason = result.Inconclusive, fault.Description
	}
	trial.Audit = &found
	return nil
}

// rereadLog consumes the topics of firstPass again, up to endOffsets.
func rereadLog(ctx context.Context, firstPass *consumerGroups, endOffsets []int64) (*consumeStats, error) {
	env, topics := firstPass.env, firstPass.topics
	logStartOffsets, err := topics.listOffsets(ctx, env.Admin, kafka.LogStartOffset)
	if err != nil {
		return nil, err
	}
	pass, err := openConsumerGroups(ctx, env, topics, consumerPlan{groupCount: 1, memberCount: 1, offsetCommit: config.CommitNever, isRateLimited: true, isAudit: true}, nil)
	if err != nil {
		return nil, err
	}
	// A partition that retention has emptied delivers no record.
	reachableOffsets := slices.Clone(endOffsets)
	for i, logStartOffset := range logStartOffsets {
		if logStartOffset >= endOffsets[i] {
			reachableOffsets[i] = 0
		}
	}
	pass.start(ctx, audit.StartClock(0))
	isComplete := pass.waitWhileProgressing(ctx, reachableOffsets)
	pass.close()
	stats := pass.groups[0].stats
	if !isComplete && stats.countRecords() == 0 && firstPass.countRecords() == 0 {
		return nil, stats.explainNoRecords()
	}
	return stats, ctx.Err()
}
