package bench

import (
	"ackbench/bench/diagnostics"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/workloads"
)

// openLiveRow makes the stream of step report to a row of the board, until closeRow is called.
func (r *runner) openLiveRow(step schedule.Step, c *workloads.StreamConfig) (closeRow func()) {
	labels, name := step.LabelTrial(result.Trial{}), step.String()
	if step.Unsaved { // so that priming does not add to the histograms of the row
		name += " (unsaved)"
	}
	update, closeRow := r.board.OpenRow(name, labels.Mode, labels.Settings)
	c.OnInterval = func(interval metrics.Interval) {
		var bottleneck *result.Bottleneck
		if t := &interval.Trial; step.Settings.Workload.Descriptor().Produces && t.Stages != nil {
			t.Mode, t.Settings, t.Numbers = labels.Mode, labels.Settings, labels.Numbers
			bottleneck = diagnostics.FindBottleneck(t)
		}
		update(interval, bottleneck)
	}
	return closeRow
}
