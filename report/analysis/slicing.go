package analysis

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// MixedSlicing is the warning kind for sliced and contiguous trials that are pooled, or compared between runs.
const MixedSlicing result.WarningKind = "mixed-slicing"

// IsSliced reports whether every trial of the row took turns with other rows.
func (r *Row) IsSliced() bool { return !slices.ContainsFunc(r.Trials, isContiguous) }

// IsRepeated reports whether the row has several trials. One trial cannot show the effect of the trial itself, such as
// that of its topic's leaders.
func (r *Row) IsRepeated() bool { return len(r.Trials) > 1 }

// HasApproximateIntervals reports whether the row's intervals come from the slices of a single trial.
func (r *Row) HasApproximateIntervals() bool { return r.IsSliced() && !r.IsRepeated() }

// FormatConfidence returns the confidence level of the intervals of rows.
func FormatConfidence(rows []*Row) string {
	if slices.ContainsFunc(rows, (*Row).HasApproximateIntervals) {
		return "approximate 95%"
	}
	return "95%"
}

func isContiguous(t *result.Trial) bool { return t.Slicing == nil }

// DescribeSlicing says how the row's trials ran, as in "in paired slices of 200 ms".
func (r *Row) DescribeSlicing() string {
	return textfmt.List(xslices.Distinct(r.Trials, func(t *result.Trial) string {
		if isContiguous(t) {
			return "in contiguous trials"
		}
		return "in paired slices of " + textfmt.Decimal(t.Slicing.Millis) + " ms"
	}))
}

// IsLinked reports whether the row is compared with base through a reference row, so that their ratio can differ from
// the quotient of their values.
func (r *Row) IsLinked(base *Row) bool {
	return r.Run == base.Run && r.estimator.AreLinked(r.Trials, base.Trials)
}

// DescribeSlicing returns sentences that say how rows were measured.
func (d *Dataset) DescribeSlicing(rows []*Row) string {
	groups := xslices.GroupBy(rows, (*Row).DescribeSlicing)
	text := "Measured " + textfmt.JoinNonEmpty("; ", xslices.Map(groups, func(group []*Row) string {
		if len(groups) == 1 {
			return group[0].DescribeSlicing()
		}
		return group[0].DescribeSlicing() + ": " + d.DescribeRows(group)
	})...) + "."
	if slices.ContainsFunc(CollectTrials(rows), func(t *result.Trial) bool { return !isContiguous(t) && t.Slicing.Reference != nil }) {
		text += " Rows that were not open together are compared through a reference row, so a ratio can differ from the quotient of their values."
	}
	return text
}
