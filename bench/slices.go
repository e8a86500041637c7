package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"ackbench/bench/diagnostics"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// errThrottled means that a quota throttled a sliced trial. Rows share a quota, so one row's traffic throttled another.
var errThrottled = errors.New("a quota throttled a sliced trial")

// shortSlices is the code of the warning about a --slice that is too short for the cluster's round trip.
const shortSlices result.WarningCode = "short-slices"

// runSlices makes open streams take turns until their schedules end, and returns the length of the slices. It returns
// 0, with the rest of the schedules still to run, if the round trip to the cluster is too long for slices.
func (r *runner) runSlices(ctx context.Context, executions []*trialExecution) time.Duration {
	step := executions[0].step
	random := rand.New(rand.NewPCG(r.plan.Seed, uint64(r.status.CompletedCount)))
	var roundTrip time.Duration
	runBlock := func(length time.Duration) {
		active := listActive(executions)
		random.Shuffle(len(active), func(i, j int) { active[i], active[j] = active[j], active[i] })
		for _, e := range active {
			if e.err = r.runStream(ctx, e, length); e.err != nil && asRejection(ctx, e.err) == nil {
				for _, other := range active {
					other.err = e.err // the run ends, so the other streams need not finish
				}
				return
			}
			roundTrip = max(roundTrip, e.stream.RoundTrip())
		}
	}
	runBlocks := func(total, length time.Duration) {
		for ; total >= length*3/2 && len(listActive(executions)) > 0; total -= length {
			runBlock(length)
			r.showProvisional(executions, length)
		}
		runBlock(total)
	}
	// Each slice starts with idle connections, so the warm-up shows the round trip without a queue.
	calibration := cmp.Or(step.Warmup, step.Group.Length)
	runBlocks(calibration, step.Group.Length)
	length, isSliced := step.FitToRoundTrip(roundTrip)
	if !isSliced {
		return 0
	}
	runBlocks(step.LoadDuration()-calibration, length)
	return length
}

// attachSlices sets the Slicing of finished trials that took turns in slices of the given length.
func attachSlices(executions []*trialExecution, length time.Duration) error {
	isBroken := func(e *trialExecution) bool { return e.trial.Audit != nil && e.trial.Audit.Verdict == result.Broken }
	isThrottled := func(e *trialExecution) bool { return diagnostics.IsThrottled(&e.trial) }
	if slices.ContainsFunc(executions, isThrottled) && !slices.ContainsFunc(executions, isBroken) { // a loss is never discarded
		return errThrottled
	}
	var group int
	var reference *result.ReferenceSlices
	for _, e := range executions {
		if e.step.ReferenceOnly {
			reference = result.NewReferenceSlices(&e.trial, plan.FormatSettings(e.step.Settings), e.stream.Slices())
			continue
		}
		e.trial.Slicing = &result.Slicing{Millis: length.Seconds() * 1000, Slices: e.stream.Slices()}
		if roundTrip := e.stream.RoundTrip(); e.step.Group.IsFixed && length < e.step.GetMinSliceLengthFor(roundTrip) {
			e.trial.Warnings = append(e.trial.Warnings, result.Warning{
				Kind: result.NoSteadyState, Code: shortSlices, Advice: "Lengthen --slice, or leave it out.",
				Message: fmt.Sprintf("A slice of %v is only %d round trips long, which understates the peak and can hide a backlog.", length, length/roundTrip),
			})
		}
		if e.pending != nil {
			group = cmp.Or(group, e.pending.header.Number)
			e.trial.Slicing.Group, e.trial.Slicing.Reference, reference = group, reference, nil
		}
	}
	return nil
}

// lowerOpenRowLimit limits the rows that are open together by what trial shows of the cluster: one under a quota, and
// otherwise as many as fill half of the free disk space at the trial's rate.
func (r *runner) lowerOpenRowLimit(trial *result.Trial) {
	const noLimit = 1 << 20
	limit := float64(cmp.Or(r.openRowLimit, noLimit))
	if diagnostics.IsThrottled(trial) {
		limit = 1
	}
	if usable, isKnown := r.getCluster(trial.Settings.ClusterName()).GetMinUsableBytes(); isKnown {
		rowBytes := trial.Throughput.WireBytesPerSec * (r.plan.Warmup + r.plan.Duration).Seconds() * float64(trial.Topic.ReplicationFactor)
		limit = min(limit, float64(usable)/2/max(rowBytes, 1))
	}
	r.openRowLimit = max(int(limit), 1)
}
