package section

import (
	"fmt"
	"slices"

	"ackbench/report/analysis"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// describeCommitPeriods returns one note for each commit interval, with the mean period that its rows achieved.
func describeCommitPeriods(rows []*analysis.Row) []string {
	getInterval := func(r *analysis.Row) string { return r.Settings["commit-interval"] }
	rows = xslices.Filter(rows, func(r *analysis.Row) bool { return r.HasCommitPeriod() && getInterval(r) != "" })
	return xslices.Map(xslices.GroupBy(rows, getInterval), func(rows []*analysis.Row) string {
		return fmt.Sprintf("With --commit-interval %s, a producer committed every %s.", getInterval(rows[0]),
			textfmt.List(xslices.Map(xslices.GroupBy(rows, (*analysis.Row).IsPaced), formatCommitPeriods)))
	})
}

// formatCommitPeriods returns the range of the mean periods of rows, which are either all paced or all closed loops.
func formatCommitPeriods(rows []*analysis.Row) string {
	periods := xslices.Map(rows, (*analysis.Row).GetCommitPeriod)
	text := textfmt.Millis(slices.Max(periods))
	if text != textfmt.Millis(slices.Min(periods)) {
		text = textfmt.Digits(slices.Min(periods)) + " to " + text
	}
	if rows[0].IsPaced() {
		return text + " at a paced rate"
	}
	return text + " at max"
}
