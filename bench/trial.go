package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/config"
	"ackbench/bench/diagnostics"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/bench/shard"
	"ackbench/workloads"
	"ackbench/workloads/traffic"
)

// trialExecution is one step, from its start to its outcome.
type trialExecution struct {
	step schedule.Step
	// pending is nil if the step is Unsaved.
	pending *pendingTrial
	log     io.Writer
	// shardLog is this shard's part of log, if the shards merge theirs.
	shardLog bytes.Buffer
	stream   *workloads.Stream
	// trial is valid once the step has ended, unless err is set.
	trial result.Trial
	err   error
}

// describeError returns e.err with the step's name. The error of a scenario already names the stream that caused it.
func (e *trialExecution) describeError() error {
	if e.step.Scenario != nil {
		return e.err
	}
	return fmt.Errorf("%s: %w", e.step, e.err)
}

// runTrial is runTrials for one contiguous step.
func (r *runner) runTrial(ctx context.Context, step schedule.Step) (result.Trial, error) {
	step.Group = schedule.SliceGroup{}
	executions, err := r.runTrials(ctx, []schedule.Step{step})
	if err != nil {
		return result.Trial{}, err
	}
	return executions[0].trial, executions[0].err
}

// runTrials executes steps that are open together on every shard, and saves the merged trials of those that are not
// Unsaved. It returns an error if the run cannot continue or, as errThrottled, must repeat the steps. An error that
// concerns only one step is in its execution.
func (r *runner) runTrials(ctx context.Context, steps []schedule.Step) (executions []*trialExecution, err error) {
	defer func() {
		for _, e := range executions {
			r.abandonTrial(e.pending)
		}
	}()
	lastNumber := 0
	for _, step := range steps {
		e := &trialExecution{step: step, log: io.Discard}
		if executions = append(executions, e); !step.Unsaved {
			lastNumber = r.directory.Run.NextTrialNumber(lastNumber)
			if e.pending, err = r.beginTrial(step, lastNumber); err != nil {
				return executions, err
			}
			e.log = e.pending.log
		}
	}
	startTime := time.Now()
	if err := r.generateLoad(ctx, executions); err != nil {
		return executions, err
	}
	for _, e := range executions {
		own := shard.TrialResult{Trial: e.step.LabelTrial(e.trial), HistogramLog: e.shardLog.Bytes()}
		if rejection := asRejection(ctx, e.err); rejection != nil { // the other shards must skip the row too
			own.RejectionReason, own.IsRejectionExpected, e.err = rejection.reason, rejection.isExpected, nil
		}
		if e.err == nil {
			e.trial, e.err = r.mergeShardResults(ctx, e.step, own, e.log, time.Since(startTime))
		}
		if e.err == nil && e.pending != nil {
			e.trial, e.err = r.saveTrial(ctx, e.step, e.trial, e.pending)
			_, e.pending = e.pending.log.Close(), nil
		}
	}
	return executions, nil
}

// generateLoad runs this shard's part of the steps, and then deletes their topics and groups. Nothing else sends load.
func (r *runner) generateLoad(ctx context.Context, executions []*trialExecution) error {
	ctx, stopGuard := r.guardClusters(ctx, executions)
	defer stopGuard()
	defer r.forEachCluster(func(_ int, c runCluster) { c.resources.CleanUpTrial(context.WithoutCancel(ctx)) })
	isScenario, fault := executions[0].step.Scenario != nil, workloads.NewSharedFault()
	// Open measures the probes' minimum and the time to join, so each stream opens on the emulated network of its row.
	for _, group := range groupByNetwork(executions) {
		var opening sync.WaitGroup
		for _, e := range group {
			r.getCluster(e.step.Settings.Cluster).SetNetwork(e.step.Settings.Network)
			var c workloads.StreamConfig
			if c, e.err = r.newStreamConfig(ctx, e.step, r.shards.SelectTrialLog(e.log, &e.shardLog)); e.err == nil {
				if isScenario {
					joinScenario(&c, e.step, fault)
				}
				defer r.openLiveRow(e.step, &c)()
				opening.Go(func() { e.stream, e.err = workloads.Open(ctx, c) })
			}
		}
		opening.Wait()
	}
	for _, e := range listActive(executions) {
		defer e.stream.Close()
	}
	if isScenario {
		r.runScenario(ctx, executions)
		return nil
	}
	var sliceLength time.Duration
	if executions[0].step.Group.Size > 0 {
		sliceLength = r.runSlices(ctx, executions)
	}
	for _, e := range listActive(executions) {
		if e.err = r.runStream(ctx, e, e.stream.Remaining()); e.err == nil {
			e.trial, e.err = e.stream.Finish(ctx)
			cluster.MarkUnaudited(&e.trial, e.step.Settings)
		}
	}
	if sliceLength > 0 {
		return attachSlices(listActive(executions), sliceLength)
	}
	return nil
}

func groupByNetwork(executions []*trialExecution) map[config.Network][]*trialExecution {
	groups := map[config.Network][]*trialExecution{}
	for _, e := range executions {
		groups[e.step.Settings.Network] = append(groups[e.step.Settings.Network], e)
	}
	return groups
}

// runStream runs the next part of a stream's schedule, on the emulated network of its row.
func (r *runner) runStream(ctx context.Context, e *trialExecution, length time.Duration) error {
	r.getCluster(e.step.Settings.Cluster).SetNetwork(e.step.Settings.Network)
	return e.stream.Run(ctx, length)
}

// listActive returns the executions that have not failed.
func listActive(executions []*trialExecution) []*trialExecution {
	return slices.DeleteFunc(slices.Clone(executions), func(e *trialExecution) bool { return e.err != nil })
}

// newStreamConfig describes this shard's part of step.
func (r *runner) newStreamConfig(ctx context.Context, step schedule.Step, log io.Writer) (_ workloads.StreamConfig, err error) {
	options, target := r.plan.Options, r.getCluster(step.Settings.Cluster)
	options.Warmup, options.Duration, options.Seed = step.Warmup, step.Duration, options.Seed+uint64(r.shards.Index)<<32+getSeedOffset(step.Settings.Stream)
	options.NumRecords, options.WarmupRecords = r.shards.RecordShare(step.NumRecords), r.shards.RecordShare(options.WarmupRecords)
	if options.MaxRate, err = traffic.DivideMaxRate(step.Settings, step.Scenario, options, r.payloads); err != nil {
		return workloads.StreamConfig{}, err
	}
	load, err := newShardLoad(step, options, r.shards.Count, r.payloads)
	if err != nil {
		return workloads.StreamConfig{}, err
	}
	if step.Settings.Transactions && step.WritesRecords() {
		if err := target.CheckTransactionCoordinator(ctx); err != nil {
			return workloads.StreamConfig{}, &rejectionError{reason: err.Error(), isExpected: true}
		}
	}
	openTrialCount := r.shards.Count * step.CountOpenSteps() // they share the disks
	resources := target.resources.NewTrialResources(step, target.PlanRetention(step, load.trafficSpec, options.MaxRate, openTrialCount))
	injectFault, err := resources.PrepareFault(ctx)
	return workloads.StreamConfig{
		Settings: step.Settings, Options: options, Traffic: load.trafficSpec,
		Rate: load.rate, MaxRecordRate: load.maxRate,
		Dialer: target.Dialer, Admin: target.Admin, Resources: resources, Log: log,
		IsSliced: step.Group.Size > 0, BrokerMetrics: target.Metrics,
		IsPrimed: r.plan.Warmup > 0, InjectFault: injectFault, MaxScheduleLag: step.MaxScheduleLag, WaitAtStartBarrier: r.shards.WaitAtStartBarrier,
	}, err
}

// mergeShardResults waits for the other shards and merges their results with own, which took elapsed.
func (r *runner) mergeShardResults(ctx context.Context, step schedule.Step, own shard.TrialResult, log io.Writer, elapsed time.Duration) (result.Trial, error) {
	// Another shard may continue after this one has stopped early, use its whole drain time, or be slower at a record count.
	extraWait := max(step.LoadDuration()-elapsed, 0) + getMaxDrainTime(step)
	if step.NumRecords > 0 {
		extraWait += elapsed
	}
	merged, err := r.shards.MergeTrialResults(ctx, own, log, extraWait)
	if err != nil {
		return result.Trial{}, err
	} else if merged.RejectionReason != "" {
		return result.Trial{}, &rejectionError{merged.RejectionReason, merged.IsRejectionExpected}
	}
	trial := merged.Trial
	trial.ClusterStages, trial.Bottleneck = diagnostics.InferClusterStages(&trial), diagnostics.FindBottleneck(&trial)
	trial.Warnings = append(trial.Warnings, diagnostics.CheckLeaderBalance(&trial, len(r.getCluster(step.Settings.Cluster).Info.Brokers))...)
	return trial, nil
}

// getMaxDrainTime returns how long a trial may continue after its measurement window: one drain timeout for the
// producers and one for the consumers.
func getMaxDrainTime(step schedule.Step) time.Duration {
	return 2 * workloads.GetDrainTimeout(step.Duration)
}

// pendingTrial is a trial in progress, whose header and histogram log remain in the run directory if the process is killed.
type pendingTrial struct {
	header result.Trial
	log    *os.File
}

func (r *runner) beginTrial(step schedule.Step, number int) (*pendingTrial, error) {
	run := r.directory.Run
	trafficSpec, err := traffic.New(step.Settings, r.plan.Options, r.payloads)
	if err != nil {
		return nil, err
	}
	header := step.LabelTrial(result.Trial{Number: number, Started: time.Now(), OfferedRate: trafficSpec.ConvertRate(step.Settings.Rate, step.Peak)})
	log, err := os.Create(run.LogPath(header.Number))
	if err != nil {
		return nil, err
	}
	if err := run.BeginTrial(header); err != nil {
		_ = log.Close()
		return nil, err
	}
	return &pendingTrial{header, log}, nil
}

// abandonTrial ends a trial that will not be saved. It does nothing if pending is nil.
func (r *runner) abandonTrial(pending *pendingTrial) {
	if pending != nil {
		_ = pending.log.Close()
		r.directory.Run.AbandonTrial(pending.header)
	}
}

// saveTrial adds the number and the time series to trial, saves it, and copies its files to the control topic.
func (r *runner) saveTrial(ctx context.Context, step schedule.Step, trial result.Trial, pending *pendingTrial) (_ result.Trial, err error) {
	run := r.directory.Run
	trial.Number = pending.header.Number
	groupCount := 0
	if trial.Latency.EndToEnd != nil {
		groupCount = max(step.Settings.Groups, 1)
	}
	// Every shard must compute the same series, so its length comes from the trial and not from a clock.
	maxSeconds := trial.MeasuredSeconds + getMaxDrainTime(step).Seconds()
	if trial.Series, err = result.BuildSeries(io.NewSectionReader(pending.log, 0, math.MaxInt64), maxSeconds, groupCount); err != nil {
		return trial, err
	}
	if err := run.AddTrial(trial); err != nil {
		return trial, err
	}
	return trial, r.shards.PublishFiles(ctx, run.Dir, pending.log.Name(), run.SummaryPath(trial.Number))
}
