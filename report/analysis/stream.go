package analysis

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// StreamName returns the row's stream, which is empty in a run without streams.
func (r *Row) StreamName() string { return r.Settings.StreamName() }

// IsStream reports whether the row is one of the streams of a plan. Rows of different streams are never compared.
func (r *Row) IsStream() bool { return r.StreamName() != "" }

// FindSLO returns the latency target that applies to the row, or "".
func (r *Row) FindSLO() string {
	for _, target := range r.Run.ListTargets() {
		if target.Name == r.StreamName() {
			return target.SLO
		}
	}
	return ""
}

// ListOtherStreamRows returns the rows that ran together with the trials of a capacity.
func (r *Row) ListOtherStreamRows() []*Row {
	if r.Capacity.Scenario == nil {
		return nil
	}
	rows := groupRepeats(r.Run, xslices.Filter(toPointers(r.Run.Trials), func(t *result.Trial) bool {
		return slices.Contains(r.Capacity.Scenario.OtherTrials, t.Number)
	}))
	for _, other := range rows {
		other.estimator = r.estimator
	}
	return rows
}

// compareStreams orders rows as their streams were declared.
func (d *Dataset) compareStreams(a, b *Row) int {
	if a.StreamName() == b.StreamName() {
		return 0
	}
	names := d.Axes[slices.IndexFunc(d.Axes, isStreamAxis)].Values
	return slices.Index(names, a.StreamName()) - slices.Index(names, b.StreamName())
}

func isStreamAxis(a result.Axis) bool { return a.Name == result.StreamAxis }
