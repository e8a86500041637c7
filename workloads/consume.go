package workloads

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/audit"
	"ackbench/bench/diagnostics"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

// consume measures how fast a topic can be consumed: an existing one, or one that it fills first.
type consume struct {
	*measurement
	consumers  *consumerGroups
	isExisting bool
	endOffsets []int64

	// prefetchTimes is how long each group fetched before the clock started.
	prefetchTimes []audit.Micros
	isStalled     bool
}

func openConsume(ctx context.Context, env *environment) (workload, error) {
	env.Log = io.Discard // the age of a stored record is not a latency
	topics, err := createLoadTopics(ctx, env)
	if err != nil {
		return nil, err
	}
	w := &consume{measurement: newMeasurement(env, topics, 0), isExisting: topics[0].Existing}
	endKind := kafka.LogEndOffset
	if w.isExisting {
		w.trial.Guarantee, endKind = result.DeliveryGuarantee{}, env.getVisibleEnd()
		topics[0].startOffsets, err = topics.listOffsets(ctx, env.Admin, kafka.LogStartOffset)
	} else {
		err = w.fillTopics(ctx, topics)
	}
	if err != nil {
		return nil, err
	}
	if w.endOffsets, err = topics.listOffsets(ctx, env.Admin, endKind); err != nil {
		return nil, err
	}
	env.addCleanup(tuneGC(true))
	if err := w.openConsumers(ctx, topics); err != nil {
		return nil, err
	}
	var reportedCount int64
	w.countConsumed = func() int64 {
		newCount := w.consumers.countRecords()/int64(len(w.consumers.groups)) - reportedCount
		reportedCount += newCount
		return newCount
	}
	for _, g := range w.consumers.groups {
		g.stats.abortedFillCount = w.trial.Records.Aborted
	}
	return w, nil
}

// fillTopics produces the records to consume, and keeps only their outcomes and the warnings that concern them.
func (w *consume) fillTopics(ctx context.Context, topics topicSet) error {
	env := &environment{StreamConfig: w.env.StreamConfig, trialID: w.env.trialID, fail: w.env.fail}
	defer env.runCleanups()
	fill, err := openLoadWorkload(ctx, env, topics, openNativeLoad, consumerPlan{})
	if err != nil {
		return err
	}
	w.sent = &audit.SentRecords{}
	fill.sent = w.sent
	end := env.getWindow().Until
	if err := fill.runSlice(ctx, 0, end); err != nil {
		return err
	}
	filled, err := fill.finish(ctx, end)
	w.trial.RecordIDLocation, w.trial.Records = filled.RecordIDLocation, filled.Records
	// These kinds qualify only the fill's own throughput and latency, which are not reported.
	unreported := []result.WarningKind{result.FewSamples, result.NoSteadyState, result.GeneratorBound, result.InFlightLimited}
	for _, warning := range filled.Warnings {
		if !slices.Contains(unreported, warning.Kind) {
			w.addWarning(warning.Kind, warning.Code, warning.Advice, "While filling the topic: %s", warning.Message)
		}
	}
	return err
}

// openConsumers joins consumer groups, or assigns the partitions directly if no group is authorized and none is needed.
func (w *consume) openConsumers(ctx context.Context, topics topicSet) (err error) {
	plan := newConsumerPlan(w.env.Settings)
	plan.forceJoin = true
	w.consumers, err = openConsumerGroups(ctx, w.env, topics, plan, nil)
	if plan.forceJoin = false; errors.Is(err, kerr.GroupAuthorizationFailed) && !plan.needsGroup() {
		w.addWarning(result.Restricted, groupNotAuthorized, "Grant the ACL Read on groups with the prefix "+w.env.Options.GroupPrefix+", or set --group-prefix.",
			"Joining a consumer group was not authorized, so the time to join was not measured.")
		w.consumers, err = openConsumerGroups(ctx, w.env, topics, plan, nil)
	}
	return err
}

func (w *consume) runSlice(ctx context.Context, _, _ audit.Micros) error {
	if err := w.start(ctx, 0); err != nil {
		return err
	}
	defer w.stop()
	w.measurePrefetch()
	w.consumers.start(ctx, w.clock)
	w.isStalled = w.waitUntilConsumed(ctx)
	w.consumers.stop(0)
	return nil
}

// measurePrefetch sets how long each group has spent on its first fetches, which start at its assignment.
// The time in which it then waited for other groups or shards is excluded.
func (w *consume) measurePrefetch() {
	for _, g := range w.consumers.groups {
		var prefetchTime time.Duration
		for _, m := range g.members {
			prefetchTime = max(prefetchTime, cmp.Or(m.GetStatus().FetchedAt, w.clock.Start).Sub(g.assignedAt))
		}
		w.prefetchTimes = append(w.prefetchTimes, audit.ToMicros(prefetchTime))
	}
}

// waitUntilConsumed returns when the consumers reach endOffsets, --duration or --num-records, or have stalled.
// A topic that is empty at first is consumed for the whole duration, in case other producers write to it.
func (w *consume) waitUntilConsumed(ctx context.Context) (isStalled bool) {
	areAllFinished := func() bool {
		return !slices.ContainsFunc(w.consumers.groups, func(g *consumerGroup) bool { return !w.hasFinished(g) })
	}
	options := w.env.Options
	maxDuration := options.Warmup + options.Duration
	if !w.isExisting && w.env.MaxRecordRate > 0 { // a topic filled at --max-rate takes slightly longer to consume at it
		maxDuration += w.env.getDrainTimeout()
	}
	for recordCount := int64(-1); w.consumers.countRecords() > recordCount; {
		recordCount = w.consumers.countRecords()
		if timeLeft := maxDuration - w.clock.Now().Duration(); options.NumRecords == 0 && timeLeft < stallTimeout {
			wait.Until(ctx, timeLeft, areAllFinished)
			return false
		}
		if wait.Until(ctx, stallTimeout, areAllFinished) {
			return false
		}
	}
	return w.consumers.getMaxLag(w.endOffsets) > 0
}

// hasFinished reports whether g has consumed all that it should.
func (w *consume) hasFinished(g *consumerGroup) bool {
	isAtEnd := g.stats.getLag(w.endOffsets) == 0
	if !w.isExisting {
		return isAtEnd
	}
	wasEmpty := slices.EqualFunc(w.endOffsets, w.consumers.topics[0].startOffsets, func(end, start int64) bool { return end <= start })
	requestedCount := w.env.Options.NumRecords
	return requestedCount > 0 && g.stats.countRecords() >= requestedCount || !wasEmpty && isAtEnd
}

func (w *consume) finish(ctx context.Context, _ audit.Micros) (result.Trial, error) {
	w.consumers.close()
	w.trial.Consumption = &result.Consumption{JoinSeconds: w.consumers.joinTime.Seconds()}
	w.consumers.recordStatus(w.measurement)
	if stats := w.consumers.groups[0].stats; stats.countRecords() == 0 {
		return result.Trial{}, stats.explainNoRecords()
	}
	w.computeThroughput()
	w.diagnose()
	if w.isExisting {
		w.trial.Consumption.Records = w.consumers.countRecords()
		return w.trial, nil
	}
	err := auditLog(ctx, &w.trial, w.consumers, w.endOffsets, newRecordReconciler(w.sent))
	return w.trial, err
}

// computeThroughput sets the groups' mean rate. A group that did not finish is timed until it was stopped, so that
// an outage at the end counts.
func (w *consume) computeThroughput() {
	groupCount, throughput := float64(len(w.consumers.groups)), &w.trial.Throughput
	for i, g := range w.consumers.groups {
		until := w.stoppedAt
		if w.hasFinished(g) || w.env.Options.NumRecords > 0 && g.stats.getLag(w.endOffsets) == 0 {
			until = g.stats.lastConsumedAt
		}
		seconds := max(w.prefetchTimes[i]+until, 1).Seconds()
		throughput.Seconds = max(throughput.Seconds, seconds)
		throughput.RecordsPerSec += float64(g.stats.countRecords()) / seconds / groupCount
		throughput.BytesPerSec += float64(g.stats.byteCount) / seconds / groupCount
	}
	w.trial.MeasuredSeconds = throughput.Seconds
}

func (w *consume) diagnose() {
	const addRecords = "Write more records to the topic, or leave out --topic to fill a new one."
	t, groupCount, lag := &w.trial, len(w.consumers.groups), w.consumers.getMaxLag(w.endOffsets)
	advice := "Fill the topic with more records: use a longer --duration, a larger --batch-size or more --num-records."
	if w.isExisting && lag == 0 {
		advice = addRecords
	}
	if recordCount, requestedCount := w.consumers.countRecords()/int64(groupCount), w.env.Options.NumRecords; w.isExisting && recordCount < requestedCount {
		w.addWarning(result.FewSamples, fewRecordsConsumed, addRecords,
			"Only %s of the %s records requested with --num-records were read.", humanize.Comma(recordCount), humanize.Comma(requestedCount))
	} else if t.Throughput.Seconds < 1 {
		w.addWarning(result.FewSamples, shortConsumeTime, advice,
			"Consuming %s records took only %.2f s, so much of it is startup time.", humanize.Comma(recordCount), t.Throughput.Seconds)
	}
	t.Warnings = append(t.Warnings, diagnostics.CheckGeneratorCPU(t)...)
	if w.env.Rate == 0 {
		t.Warnings = append(t.Warnings, diagnostics.CheckRateLimit(t, w.env.getRateLimit(), groupCount)...)
	}
	if w.isStalled {
		t.Saturated = true
		w.addWarning(result.ConsumersBehind, consumersStalled, "Check the brokers, and that no open transaction blocks the topic.",
			"The consumers received nothing for %v with %d offsets left, and the throughput includes that time.", stallTimeout, lag)
	}
}
