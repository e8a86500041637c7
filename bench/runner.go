package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/live"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/bench/shard"
	"ackbench/workloads/traffic"
)

// healthCheckTimeout bounds the health check after a run.
const healthCheckTimeout = 5 * time.Second

// Status is the progress of a run.
type Status struct {
	// Activity describes the activity that has just begun. FinishedTrial is the trial that has just ended, if any.
	Activity      string
	FinishedTrial *result.Trial
	// Provisional, if it is set, is the run so far, and no other field is set. It may include unfinished trials.
	Provisional *result.Run
	// CompletedCount of TotalCount trials are complete, and Remaining estimates the time left.
	// TotalCount and Remaining are 0 if unknown.
	CompletedCount, TotalCount int
	Remaining                  time.Duration
}

// runner executes the steps of one run on clusters that have passed the checks.
type runner struct {
	plan           *plan.Plan
	payloads       traffic.PayloadFiles
	directory      *RunDirectory
	shards         *shard.Group
	updateProgress func(Status)
	board          *live.Board

	clusters []runCluster
	// openRowLimit is schedule.History.OpenRowLimit.
	openRowLimit int
	// status describes the steps in progress.
	status Status
}

// execute primes the cluster and runs the steps of scheduler. Whatever it returns, the directory holds the finished
// trials, and the cluster holds none of the run's resources that could be deleted.
func (r *runner) execute(ctx context.Context, targets []*cluster.Target, scheduler schedule.Scheduler) (err error) {
	run := r.directory.Run
	if err := r.openResources(ctx, targets...); err != nil {
		return err
	}
	r.recordEnvironment(ctx, scheduler(schedule.History{}))
	if err := errors.Join(r.directory.save(r.plan), r.publishRunFiles(ctx)); err != nil {
		return err
	}
	defer r.showStoppingOnCancel(ctx)()
	defer func() {
		if errors.Is(err, shard.ErrIncomplete) {
			r.addWarnings(shard.NewIncompleteWarning(err))
		}
		err = errors.Join(err, r.finish(context.WithoutCancel(ctx)))
	}()

	for _, c := range r.clusters {
		if err := r.primeCluster(ctx, c, filterSteps(scheduler(schedule.History{Trials: run.Trials}), c.Info.Name)); err != nil {
			return err
		}
	}
	return r.runSteps(ctx, scheduler)
}

// recordEnvironment records what is needed to repeat the run, and the warnings that are known before it starts.
func (r *runner) recordEnvironment(ctx context.Context, allSteps []schedule.Step) {
	run, p := r.directory.Run, r.plan
	run.Machine, run.Shards, run.Axes, run.Options = DescribeMachine(), r.shards.Machines, p.Axes(), p.FormatOptions()
	recordTargets(run, p)
	run.Planned = len(slices.DeleteFunc(allSteps, func(s schedule.Step) bool { return s.Unsaved }))
	if p.Title != "" {
		run.Title = p.Title
	}
	if p.Note != "" {
		run.Note = p.Note
	}

	run.Warnings, run.Rejections = []result.Warning{}, nil
	if slices.ContainsFunc(r.clusters, func(c runCluster) bool { return c.Info.SharesMachine }) {
		r.addWarnings(result.Warning{
			Kind: result.SharedMachine, Advice: "To plan capacity, run against your own cluster with -b.",
			Message: fmt.Sprintf("The brokers shared this machine's %d cores with the load generator, so the results can compare settings but cannot size a cluster.", run.Machine.Cores),
		})
	}
	for _, ignored := range p.IgnoredProperties {
		r.addWarnings(result.Warning{
			Kind: result.SettingIgnored, Advice: "Remove it, or account for it when you apply the results.",
			Message: fmt.Sprintf("The client setting %s.", strings.TrimSuffix(ignored, ".")),
		})
	}
	for _, c := range r.clusters {
		var warnings []result.Warning
		c.Info.Before, warnings = c.CheckHealth(ctx, "Before the run")
		r.addClusterWarnings(c, append(c.CheckBrokerConfigs(), warnings...)...)
	}
	r.addWarnings(r.clusters[0].DescribeProxy()...) // every cluster has a proxy, or none has
	r.recordClusters()
}

// recordTargets sets the latency target of run or, if p has streams, that of each.
func recordTargets(run *result.Run, p *plan.Plan) {
	if run.SLO, run.Streams = p.SLO, p.Streams(); run.Streams != nil {
		run.SLO = ""
	}
}

func describeSLO(p *plan.Plan) string {
	var run result.Run
	recordTargets(&run, p)
	return run.DescribeSLO()
}

func (r *runner) addWarnings(warnings ...result.Warning) {
	r.directory.Run.Warnings = append(r.directory.Run.Warnings, warnings...)
}

// publishRunFiles copies the run's top-level files to the control topic, if there is one.
func (r *runner) publishRunFiles(ctx context.Context) error {
	path := r.directory.Run.Dir
	return r.shards.PublishFiles(ctx, path, filepath.Join(path, result.RunFile), filepath.Join(path, planFile))
}

// showStoppingOnCancel replaces the trial's status, and its remaining time, once ctx is cancelled.
// After stop returns, it makes no call to updateProgress.
func (r *runner) showStoppingOnCancel(ctx context.Context) (stop func()) {
	shown := make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		defer close(shown)
		r.updateProgress(Status{Activity: "stopping"})
	})
	return func() {
		if !unregister() {
			<-shown
		}
	}
}

// primeCluster runs the trials of schedule.ReplayPriming for the remaining steps.
func (r *runner) primeCluster(ctx context.Context, c runCluster, steps []schedule.Step) error {
	if _, maxDuration := schedule.GetPrimingBounds(r.plan.Options); maxDuration == 0 || len(steps) == 0 {
		return nil
	}
	var trials []*result.Trial
	state := schedule.ReplayPriming(r.plan.Options, steps, trials)
	for ; state.Next != nil; state = schedule.ReplayPriming(r.plan.Options, steps, trials) {
		r.updateProgress(Status{
			Activity: fmt.Sprintf("priming %s, round %d", cmp.Or(c.Info.Name, "the cluster"), state.Round), TotalCount: len(steps), Remaining: schedule.EstimateDuration(steps) + state.Remaining,
		})
		if trial, err := r.runTrial(ctx, *state.Next); err == nil {
			trials = append(trials, &trial)
			r.lowerOpenRowLimit(&trial)
		} else if asRejection(ctx, err) != nil {
			trials = append(trials, nil) // the row's own trial reports the rejection
		} else {
			return fmt.Errorf("priming with %s: %w", state.Next, err)
		}
	}
	if r.directory.Run.Priming = &state.Result; c.Info.Name != "" {
		c.Info.Priming = &state.Result
		r.recordClusters()
	}
	if state.TimedOut {
		r.addClusterWarnings(c, result.Warning{
			Kind: result.NoSteadyState, Advice: "Use --plan publish, which primes for longer.",
			Message: fmt.Sprintf("The cluster was still getting faster after %.0f s of priming.", state.Result.Seconds),
		})
	}
	return r.directory.save(r.plan)
}

// savePeak writes a measured peak to the saved plan, so that a resumed or repeated run offers the same rates.
func (r *runner) savePeak(peak float64) error {
	if peak == 0 || r.plan.Peak != 0 {
		return nil
	}
	r.plan.Peak = peak
	return r.directory.save(r.plan)
}

// finish makes the last cleanup attempt, and saves the cluster's health and a warning about what could not be deleted.
func (r *runner) finish(ctx context.Context) error {
	errs, warnings := make([]error, len(r.clusters)), make([][]result.Warning, len(r.clusters))
	r.forEachCluster(func(i int, c runCluster) {
		errs[i] = c.resources.Close(ctx)
		ctx, cancel := context.WithTimeout(ctx, healthCheckTimeout)
		defer cancel()
		defer cluster.LogIfSlow(ctx, prefixClusterName(c.Info.Name, fmt.Sprintf("Waiting up to %v for the cluster's state after the run.", healthCheckTimeout)))()
		c.Info.After, warnings[i] = c.CheckHealth(ctx, "After the run")
	})
	for i, c := range r.clusters {
		r.addClusterWarnings(c, append(warnings[i], c.resources.ListWarnings()...)...)
	}
	r.recordClusters()
	return errors.Join(append(errs, r.directory.save(r.plan))...)
}
