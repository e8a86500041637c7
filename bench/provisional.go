package bench

import (
	"slices"
	"time"

	"ackbench/bench/result"
)

// showProvisional displays the first group of a run before it ends, once its slices are enough for an interval.
func (r *runner) showProvisional(executions []*trialExecution, length time.Duration) {
	const sliceCount = 4
	run := *r.directory.Run
	active := slices.DeleteFunc(listActive(executions), func(e *trialExecution) bool { return e.pending == nil })
	if len(run.Trials) > 0 || len(active) == 0 || len(active[0].stream.Slices()) != sliceCount {
		return
	}
	run.Trials = nil
	for _, e := range active {
		trial := e.pending.header
		trial.Slicing = &result.Slicing{Group: 1, Millis: length.Seconds() * 1000, Slices: e.stream.Slices()}
		trial.PoolSlices()
		run.Trials = append(run.Trials, trial)
	}
	r.updateProgress(Status{Provisional: &run})
}
