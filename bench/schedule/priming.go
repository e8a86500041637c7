package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

const (
	// FullJITWarmup is the --warmup from which local brokers use the JVM's optimising compiler, and priming waits for it.
	FullJITWarmup = 10 * time.Second
	// primingTrialDuration is how long each broker code path is loaded in each round of priming.
	primingTrialDuration = time.Second
	// plateauRatio is the ratio of one round's score to the previous round's below which priming has converged.
	plateauRatio = 1.1
)

// GetPrimingBounds returns the limits on the duration of priming. Under the JVM's optimising compiler, brokers
// improve intermittently for over a minute, so a plan with a long warm-up does not stop at an early plateau.
func GetPrimingBounds(options config.Options) (minDuration, maxDuration time.Duration) {
	switch {
	case options.Warmup == 0:
		return 0, 0
	case options.Warmup >= FullJITWarmup:
		return 90 * time.Second, 5 * time.Minute
	}
	return 0, 35 * time.Second
}

// PrimingState is the progress of priming after some trials.
type PrimingState struct {
	// Next is the step to run, or nil if priming is over. Round counts from 1.
	Next  *Step
	Round int
	// Remaining estimates how long priming will continue.
	Remaining time.Duration
	// Result is what the run records once priming is over.
	Result result.Priming
	// TimedOut is set if priming reached its maximum duration while the cluster was still getting faster.
	TimedOut bool
}

// ReplayPriming schedules the priming for steps. Priming loads every broker code path that the steps will measure,
// in rounds, until a round does no better than the previous one; otherwise the row that ran last would be the
// fastest. trials has one element per step returned so far, which is nil if the cluster rejected that step.
func ReplayPriming(options config.Options, steps []Step, trials []*result.Trial) PrimingState {
	minDuration, maxDuration := GetPrimingBounds(options)
	active := listPrimingSteps(steps)
	// Elapsed time comes from the trials, which are equal on all shards, and not from the local clock.
	var startTime time.Time
	var elapsed time.Duration
	var previousScore float64
	converged := false
	for round := 1; !converged && elapsed < maxDuration && len(active) > 0; round++ {
		var logScoreSum float64
		var accepted []Step
		for _, step := range active {
			if len(trials) == 0 {
				return PrimingState{Next: &step, Round: round, Remaining: max(minDuration-elapsed, EstimateDuration(active))}
			}
			trial := trials[0]
			if trials = trials[1:]; trial == nil {
				continue
			}
			startTime = cmp.Or(startTime, trial.Started)
			elapsed = trial.Started.Sub(startTime) + primingTrialDuration
			logScoreSum, accepted = logScoreSum+math.Log(scoreTrial(trial)), append(accepted, step)
		}
		score := math.Exp(logScoreSum / float64(len(accepted)))
		converged = score < plateauRatio*previousScore && elapsed >= minDuration
		active, previousScore = accepted, score
	}
	return PrimingState{Result: result.Priming{Seconds: elapsed.Seconds(), ReachedSteadyState: converged}, TimedOut: !converged && len(active) > 0}
}

// scoreTrial returns a value that grows as the cluster warms up: throughput, or at a paced rate the inverse of P50.
func scoreTrial(t *result.Trial) float64 {
	if latency := t.Latency.Primary(); t.OfferedRate > 0 && latency != nil {
		return 1 / max(latency.P50, 0.001)
	}
	return max(t.Throughput.RecordsPerSec, 0.001)
}

// listPrimingSteps returns a short version of the step with the highest rate for each broker code path.
func listPrimingSteps(steps []Step) []Step {
	type codePath struct {
		mode     config.Mode
		codec    config.Compression
		workload config.Workload
		isShared bool
	}
	var paths []codePath
	var selected []Step
	for _, step := range steps {
		if estimateRate(step) == 0 {
			continue // a percentage of a peak that a closed-loop step in steps has yet to measure
		}
		step.Warmup, step.Duration, step.NumRecords, step.Unsaved = 0, primingTrialDuration, 0, true
		step.Scenario = nil
		step.Settings.ClientRTT, step.Settings.BrokerRTT = 0, 0 // a delay would only lighten the load
		step.Settings.Fault, step.Settings.Workload = config.NoFault, step.Settings.Workload.Descriptor().PeakWorkload
		step.Settings.RateProfile, step.Settings.ProfileDuration = nil, 0 // a profile is primed at its peak
		step.Settings.ProcessingTime = config.DurationRange{}             // slow consumers would leave the brokers idle
		path := codePath{step.Settings.Mode(), step.Settings.Compression, step.Settings.Workload, step.Settings.GroupProtocol == config.ShareProtocol}
		if i := slices.Index(paths, path); i < 0 {
			paths, selected = append(paths, path), append(selected, step)
		} else if estimateRate(step) > estimateRate(selected[i]) {
			selected[i] = step
		}
	}
	return selected
}

// estimateRate returns the step's approximate rate in records/s, which is +Inf for a closed loop.
func estimateRate(step Step) float64 {
	rate := step.Settings.Rate
	switch {
	case rate.IsMax():
		return math.Inf(1)
	case rate.PeakFraction > 0:
		return rate.PeakFraction * step.Peak
	}
	return rate.Records + rate.Bytes/max(step.Settings.RecordSize.Mean(), 1)
}
