package plot

import (
	"cmp"
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// DrawSweeps draws throughput and P99 against each numeric setting that varies.
func DrawSweeps(dataset *analysis.Dataset) []doc.Block {
	peaks := xslices.Filter(dataset.Rows, (*analysis.Row).IsClosedLoop)
	timed, l := selectLatencyRows(dataset)
	timed = xslices.Filter(timed, (*analysis.Row).IsPaced)
	getP99 := func(r *analysis.Row) analysis.Estimate { return r.Percentile(l, analysis.P99) }
	tailTitle, tailAxis := textfmt.Capitalize(l.Name)+" P99", chart.Axis{Label: "ms", AllowLogScale: true}

	var blocks []doc.Block
	for _, axis := range dataset.VaryingAxes {
		getPosition := func(r *analysis.Row) (chart.Tick, bool) {
			number, ok := r.Trials[0].Numbers[axis.Name]
			return chart.Tick{Value: number, Label: r.Settings[axis.Name]}, ok
		}
		blocks = slices.Concat(blocks,
			drawAlongAxis(dataset, "throughput", analysis.GetPeakTitle(peaks), axis,
				getPosition, chart.Axis{Label: "records/s"}, peaks, (*analysis.Row).Throughput),
			drawAlongAxis(dataset, "p99", tailTitle+formatLoadSuffix(timed), axis, getPosition, tailAxis,
				timed, getP99, describeLowerBounds(dataset, timed), describeSocketLatency(timed, l)))
	}
	return blocks
}

// drawAlongAxis draws a line through each set of rows that differ only on axis. It returns nil unless a line has two
// points.
func drawAlongAxis(dataset *analysis.Dataset, name, title string, axis result.Axis, getPosition func(*analysis.Row) (chart.Tick, bool), y chart.Axis, rows []*analysis.Row, metric func(*analysis.Row) analysis.Estimate, caption ...string) []doc.Block {
	getTick := func(r *analysis.Row) chart.Tick { tick, _ := getPosition(r); return tick }
	rows = xslices.Filter(rows, func(r *analysis.Row) bool { _, ok := getPosition(r); return ok })
	slices.SortStableFunc(rows, func(a, b *analysis.Row) int { return cmp.Compare(getTick(a).Value, getTick(b).Value) })

	others := xslices.Filter(dataset.VaryingAxes, func(a result.Axis) bool { return a.Name != axis.Name })
	severalRates := len(xslices.Distinct(rows, func(r *analysis.Row) string { return r.Settings.RateText() })) > 1
	variant := func(r *analysis.Row) string {
		if severalRates {
			return textfmt.JoinNonEmpty(", ", analysis.DescribeSettings(r.Settings, others), "rate "+r.Settings.RateText())
		}
		return analysis.DescribeSettings(r.Settings, others)
	}
	label := func(r *analysis.Row) string { return textfmt.JoinNonEmpty(", ", r.RunName, string(r.Mode), variant(r)) }
	lines := xslices.GroupBy(rows, label)
	if !slices.ContainsFunc(lines, func(line []*analysis.Row) bool { return len(line) > 1 }) {
		return nil
	}
	all := xslices.Map(lines, func(line []*analysis.Row) lineSpec {
		return lineSpec{label(line[0]), line[0].RunName + " " + variant(line[0]), line, func() []chart.Point {
			return xslices.Map(line, func(r *analysis.Row) chart.Point {
				e := metric(r).Interval()
				return chart.Point{X: getTick(r).Value, Y: e.Estimate, Low: e.Low, High: e.High}
			})
		}}
	})
	x := chart.Axis{Label: axis.Label, AllowLogScale: true, Ticks: xslices.Distinct(rows, getTick)}
	return drawLines(dataset, name+"-by-"+textfmt.FileName(axis.Name), title+", by "+strings.ToLower(axis.Label), x, y, all,
		append([]string{describeWhiskers(dataset.Rows)}, caption...)...)
}
