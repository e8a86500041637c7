package compare

import (
	"cmp"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/xslices"
)

// Sweep is an axis with several values in one run. Each value is compared with the first.
type Sweep struct {
	Axis    result.Axis
	Changes []*Change
}

// FindSweeps returns the sweeps of dataset. Those of one run are evaluated as one family of tests.
func FindSweeps(dataset *analysis.Dataset) []Sweep {
	var sweeps []Sweep
	for _, rows := range xslices.GroupBy(dataset.Rows, func(r *analysis.Row) *result.Run { return r.Run }) {
		var family []*Change
		axes := analysis.MergeAxes([]*result.Run{rows[0].Run}) // the order of values that this run declared
		for _, swept := range dataset.FindVaryingAxes(rows) {
			axis := axes[slices.IndexFunc(axes, func(a result.Axis) bool { return a.Name == swept.Name })]
			if axis.Name == analysis.WorkloadAxis || axis.Name == result.StreamAxis {
				continue
			}
			for _, s := range sweepAxis(axis, rows) {
				sweeps, family = append(sweeps, s), append(family, s.Changes...)
			}
		}
		for _, c := range family {
			if c.Failure == nil && !c.HasCapacities() && c.HasRelativeChange() {
				c.paired = new(c.To.Divide(c.From))
			}
		}
		assignVerdicts(family)
	}
	return sweeps
}

// sweepAxis returns the sweep of rows along axis. Streams can have different values, so it returns one for each value
// that is the first of some stream.
func sweepAxis(axis result.Axis, rows []*analysis.Row) (sweeps []Sweep) {
	firstIndexes := map[string]int{}
	for _, r := range rows {
		if first, isSet := firstIndexes[r.StreamName()]; r.IsStream() {
			if i := slices.Index(axis.Values, r.Settings[axis.Name]); i >= 0 && (!isSet || i < first) {
				firstIndexes[r.StreamName()] = i
			}
		}
	}
	for _, rows := range xslices.GroupBy(rows, func(r *analysis.Row) int { return firstIndexes[r.StreamName()] }) {
		own := axis
		own.Values = axis.Values[firstIndexes[rows[0].StreamName()]:]
		if changes := listAllChanges(pairWithFirstValue(own, rows)); len(changes) > 0 {
			sweeps = append(sweeps, Sweep{own, changes})
		}
	}
	return sweeps
}

// pairWithFirstValue pairs each row with the one that differs only in having the first value of axis.
func pairWithFirstValue(axis result.Axis, rows []*analysis.Row) []pair {
	var pairs []pair
	isFirst := func(r *analysis.Row) bool { return r.Settings[axis.Name] == axis.Values[0] }
	rows = xslices.Filter(rows, func(r *analysis.Row) bool { _, applies := r.Settings[axis.Name]; return applies })
	along := analysis.NewMatcher(rows, axis.Name, func(r *analysis.Row) string {
		if r.HasCapacity() {
			return string(r.Mode) // its rate is the result of the search
		}
		return string(r.Mode) + " " + r.Settings.RateText()
	})
	for _, r := range rows {
		if first := cmp.Or(xslices.Filter(along(r), isFirst)...); first != nil && !isFirst(r) {
			pairs = append(pairs, pair{first, r})
		}
	}
	return pairs
}
