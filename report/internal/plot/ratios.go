package plot

import (
	"slices"

	"ackbench/bench/estimate"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// DrawRatios draws throughput and P99 relative to another mode or, if the run has only one, to the best row of its
// sweep.
func DrawRatios(dataset *analysis.Dataset, rankings []compare.Ranking) []doc.Block {
	draw := func(name, title, modeBase string, direction float64, isIncluded func(*analysis.Row) bool, compareModes func(*analysis.Row, []*analysis.Row) analysis.Relative) []doc.Block {
		rows := xslices.Filter(dataset.Rows, func(r *analysis.Row) bool { return !r.HasCapacity() && isIncluded(r) })
		relatives, base := analysis.CompareModesWith(rows, compareModes), modeBase
		if len(relatives) == 0 {
			ranked := xslices.Filter(slices.Concat(rankings...), func(r compare.RankedRow) bool { return isIncluded(r.Row) })
			relatives, base = xslices.Map(ranked, func(r compare.RankedRow) analysis.Relative { return r.Relative }), "the best row"
		}
		ratios := map[*analysis.Row]estimate.Interval{}
		for _, r := range relatives {
			ratios[r.Row] = r.Interval
		}
		rows, caption := selectBarRows(dataset, xslices.Map(relatives, func(r analysis.Relative) *analysis.Row { return r.Row }), "best",
			func(r *analysis.Row) float64 { return direction * ratios[r].Estimate })
		getPercentages := func(r *analysis.Row) estimate.Interval {
			return estimate.Interval{Estimate: 100 * ratios[r].Estimate, Low: 100 * ratios[r].Low, High: 100 * ratios[r].High}
		}
		return drawIntervalBars(dataset, name, title+" relative to "+base, "%", rows, getPercentages,
			func(r *analysis.Row) string { return textfmt.Ratio(ratios[r]) }, caption)
	}
	return slices.Concat(
		draw("relative-throughput", "Throughput", "the fastest mode", -1, (*analysis.Row).IsClosedLoop, analysis.CompareWithFastest),
		draw("relative-p99", "P99 latency", "the weakest mode", 1, (*analysis.Row).HasComparableLatency,
			func(r *analysis.Row, peers []*analysis.Row) analysis.Relative {
				return analysis.CompareWithWeakest(r, peers, analysis.P99)
			}))
}
