package plot

import (
	"math"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// selectLatencyRows returns the rows whose latency is charted, and the latency that all of them have.
func selectLatencyRows(dataset *analysis.Dataset) ([]*analysis.Row, *analysis.Latency) {
	rows := analysis.PreferPaced(xslices.Filter(dataset.Rows, (*analysis.Row).HasPrimaryLatency))
	l := analysis.SelectPrimaryLatency(rows)
	return analysis.FilterByLatency(l, rows), l
}

func describeSocketLatency(rows []*analysis.Row, l *analysis.Latency) string {
	if slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.EndsAtSocket(l) }) {
		return table.SocketNote
	}
	return ""
}

// describeLowerBounds returns the caption of a latency chart that has no value labels to mark.
func describeLowerBounds(dataset *analysis.Dataset, rows []*analysis.Row) string {
	if bounded := xslices.Filter(rows, (*analysis.Row).IsLowerBound); len(bounded) > 0 {
		return "Latency is a lower bound for " + dataset.DescribeRows(bounded) + "."
	}
	return ""
}

func drawP99(dataset *analysis.Dataset) []doc.Block {
	rows, l := selectLatencyRows(dataset)
	getP99 := func(r *analysis.Row) analysis.Estimate { return r.Percentile(l, analysis.P99) }
	rows, caption := selectBarRows(dataset, rows, "lowest", func(r *analysis.Row) float64 { return getP99(r).Value })
	var annotations table.Annotations
	texts := map[*analysis.Row]string{}
	for _, r := range rows {
		texts[r] = annotations.FormatLatency(r, l, analysis.P99).Text + " ms"
	}
	return drawEstimateBars(dataset, "p99", textfmt.Capitalize(l.Name)+" P99 latency"+formatLoadSuffix(rows), "ms", rows, getP99,
		func(r *analysis.Row) string { return texts[r] }, append(annotations.Notes(), caption)...)
}

func drawPercentiles(dataset *analysis.Dataset) []doc.Block {
	rows, l := selectLatencyRows(dataset)
	// The axis counts nines, so that each step toward the tail gets the same width.
	const stepsPerNine, maxNines = 12, 5
	x := chart.Axis{Label: "percentile", Ticks: []chart.Tick{{Value: 0, Label: "0"}, {Value: math.Log10(2), Label: "P50"}}}
	for i, label := range []string{"P90", "P99", "P99.9", "P99.99", "P99.999"} {
		x.Ticks = append(x.Ticks, chart.Tick{Value: float64(i + 1), Label: label})
	}
	curve := func(r *analysis.Row) []chart.Point {
		h, err := l.GetHistogram(&r.Merged).Decode()
		if err != nil {
			return nil // result.Load and result.Merge both report the error
		}
		var points []chart.Point
		for step := 0; step <= stepsPerNine*maxNines && math.Pow(10, float64(step)/stepsPerNine) <= float64(h.TotalCount()); step++ {
			nines := float64(step) / stepsPerNine
			// Start at P1, because the minimum would stretch the logarithmic axis.
			points = append(points, chart.Point{X: nines, Y: result.Percentile(h, max(1, 100-100*math.Pow(10, -nines)))})
		}
		return points
	}
	return drawLines(dataset, "percentiles", textfmt.Capitalize(l.Name)+" latency by percentile"+formatLoadSuffix(rows),
		x, chart.Axis{Label: "ms", AllowLogScale: true},
		newLinePerRow(rows, curve), "Each line covers all repeats. Its highest percentiles are based on few records.", describeLowerBounds(dataset,
			rows), describeSocketLatency(rows, l))
}
