package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/bench/wait"
)

// runSteps runs the first steps of scheduler until none remains. A rejected row does not stop the others, but it
// fails the run afterwards if the rejection was unexpected or no row succeeded.
func (r *runner) runSteps(ctx context.Context, scheduler schedule.Scheduler) error {
	run := r.directory.Run
	trials := slices.Clone(run.Trials) // unlike run, it also gets the unsaved trials
	var firstUnexpectedRejection error
	var excessOverhead time.Duration // the time that the executed steps took beyond their estimates
	for executedCount := 0; ; {
		steps := scheduler(schedule.History{Trials: trials, Rejections: run.Rejections, OpenRowLimit: r.openRowLimit})
		if len(steps) == 0 {
			break
		}
		step, group := steps[0], steps[:steps[0].CountOpenSteps()]
		if step.Search != nil {
			step.Search.FollowsTrial = executedCount > 0
		}
		r.status = Status{Activity: describeSteps(group), CompletedCount: len(trials), TotalCount: len(trials) + countTrials(steps)}
		if step.LoadDuration() > 0 || executedCount > 0 {
			r.status.Remaining = schedule.EstimateDuration(steps) + excessOverhead/time.Duration(max(executedCount, 1))*time.Duration(len(steps))
		}
		r.updateProgress(r.status)
		peak := slices.MaxFunc(group, func(a, b schedule.Step) int { return cmp.Compare(a.Peak, b.Peak) }).Peak
		if err := cmp.Or(r.savePeak(peak), wait.Sleep(ctx, step.Cooldown)); err != nil {
			return err
		}
		startTime := time.Now()
		executions, err := r.runTrials(ctx, group)
		if errors.Is(err, errThrottled) {
			r.openRowLimit = 1
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", describeSteps(group), err)
		}
		executedCount, excessOverhead = executedCount+len(group), excessOverhead+time.Since(startTime)-schedule.EstimateDuration(group)+step.Cooldown
		for _, e := range executions {
			switch rejection := asRejection(ctx, e.err); {
			case rejection != nil:
				run.Rejections = append(run.Rejections, result.Rejection{Settings: plan.FormatSettings(e.step.Settings), Mode: e.step.Settings.Mode(), Reason: rejection.reason})
				if !rejection.isExpected && firstUnexpectedRejection == nil {
					firstUnexpectedRejection = e.describeError()
				}
			case e.err != nil:
				return e.describeError()
			case !e.step.ReferenceOnly:
				trials = append(trials, e.trial)
				r.lowerOpenRowLimit(&e.trial)
				r.updateProgress(Status{FinishedTrial: &e.trial})
			}
		}
		if next := steps[len(group):]; len(next) > 0 && (step.Group.Size > 0 || next[0].Round > step.Round && step.Search == nil) {
			r.updateProgress(Status{Provisional: new(*run)})
		}
	}
	r.shards.MarkFinished()
	if len(run.Trials) == 0 && len(run.Rejections) > 0 {
		if first := run.Rejections[0]; first.Settings.StreamName() == "" {
			return fmt.Errorf("%s: %s", first.Mode, first.Reason)
		}
		return errors.New(run.Rejections[0].Reason) // it names the stream
	}
	return firstUnexpectedRejection
}

// countTrials returns the number of steps that measure a row of their own.
func countTrials(steps []schedule.Step) (count int) {
	for _, step := range steps {
		if !step.ReferenceOnly {
			count++
		}
	}
	return count
}

// describeSteps names steps that are open together.
func describeSteps(steps []schedule.Step) string {
	if len(steps) == 1 {
		return steps[0].String()
	}
	if steps[0].Scenario != nil {
		return fmt.Sprintf("%d streams together; %s", len(steps), steps[0])
	}
	load := "paced"
	if steps[0].Settings.Rate.IsMax() {
		load = "closed-loop"
	}
	return fmt.Sprintf("round %d: %d %s rows in slices", steps[0].Round, len(steps), load)
}
