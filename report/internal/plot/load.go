package plot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// kneeFactor is the ratio to the lowest latency above which a point is past the knee.
const kneeFactor = 2

// DrawLatencyByLoad draws latency against offered rate: one chart for each SLO condition, or one of P99.
func DrawLatencyByLoad(dataset *analysis.Dataset) []doc.Block {
	rows := slices.Concat(dataset.Probes, xslices.Filter(dataset.Rows, func(r *analysis.Row) bool { return !r.HasCapacity() && r.IsPaced() }))
	slices.SortStableFunc(rows, dataset.CompareRows)
	conditions := slices.Concat(xslices.Map(dataset.Runs, analysis.GetSLO)...)
	if len(conditions) == 0 {
		conditions = []result.Condition{{Percentile: analysis.P99.Rank}}
	}
	var blocks []doc.Block
	for _, same := range xslices.GroupBy(conditions, result.Condition.Name) {
		blocks = append(blocks, drawLoadChart(dataset, rows, same)...)
	}
	return blocks
}

// drawLoadChart draws one chart for conditions, which differ at most in their limits.
func drawLoadChart(dataset *analysis.Dataset, rows []*analysis.Row, conditions []result.Condition) []doc.Block {
	c, l := conditions[0], analysis.SelectPrimaryLatency(rows)
	if c.Latency == analysis.Ack.Name {
		l = analysis.Ack
	}
	lines := xslices.GroupBy(analysis.FilterByLatency(l, rows), (*analysis.Row).Name)
	if !slices.ContainsFunc(lines, func(line []*analysis.Row) bool { return len(line) > 1 }) {
		return nil
	}
	metric := analysis.Percentile{Rank: c.Percentile, Get: func(saved *result.Histogram) float64 {
		h, err := saved.Decode()
		if err != nil {
			return 0 // result.Load and result.Merge both report the error
		}
		return result.Percentile(h, c.Percentile)
	}}
	var knees, capacities []string
	crossed := false
	all := xslices.Map(lines, func(line []*analysis.Row) lineSpec {
		points := xslices.Map(line, func(r *analysis.Row) chart.Point {
			e := r.Percentile(l, metric)
			return chart.Point{X: r.Merged.OfferedRate, Y: e.Value, Low: e.Min(), High: e.Max(), IsCrossed: r.IsLowerBound()}
		})
		// A knee could contradict the result of a search: a short probe may pass above the capacity.
		if !line[0].Run.IsSearch() {
			if i := findKnee(points); i >= 0 {
				points[i].IsCircled, knees = true, append(knees,
					fmt.Sprintf("%s records/s for %s", analysis.FormatOfferedRate(line[i]), line[i].Name()))
			}
		} else if confirmed := dataset.FindCapacityRow(line[0]); confirmed != nil && markCapacity(points, confirmed, l, metric) {
			capacities = append(capacities, fmt.Sprintf("%s records/s for %s", analysis.FormatCapacity(confirmed.Capacity), confirmed.Name()))
		}
		crossed = crossed || slices.ContainsFunc(points, func(p chart.Point) bool { return p.IsCrossed })
		return lineSpec{line[0].Name(), line[0].RunName + " " + line[0].Variant, line, func() []chart.Point { return points }}
	})
	y := chart.Axis{Label: "ms", AllowLogScale: true}
	for _, limit := range xslices.Distinct(conditions, func(c result.Condition) time.Duration { return c.Limit }) {
		if limit > 0 {
			y.Rules = append(y.Rules, chart.Tick{Value: 1000 * limit.Seconds(), Label: "target " + limit.String()})
		}
	}
	caption := []string{"Whiskers run from the lowest repeat to the highest.", describeSocketLatency(rows, l)}
	if crossed {
		caption = append(caption, "A cross marks a rate at which a backlog grew or records were not delivered, so that latency is a lower bound.")
	}
	if crossed && len(dataset.Probes) > 0 {
		caption = append(caption, `It also marks every rate from "Fails at" upward, even if a short trial passed there.`)
	}
	if len(capacities) > 0 {
		caption = append(caption, "A ring marks the capacity, with the latency of the trials that confirmed it: "+textfmt.List(capacities)+".")
	}
	if len(knees) > 0 {
		caption = append(caption,
			fmt.Sprintf("A ring marks the knee, the highest sustained load at which latency stayed within %d times its lowest: %s.",
				kneeFactor, textfmt.List(knees)))
	}
	title := textfmt.Capitalize(l.Name) + " " + result.Condition{Percentile: c.Percentile}.Name() + " against load"
	return drawLines(dataset, textfmt.FileName(c.Name())+"-by-rate", title, chart.Axis{Label: "offered records/s"}, y, all, caption...)
}

// markCapacity makes a search's points agree with its row in the capacity table, and reports whether it circled one.
func markCapacity(points []chart.Point, confirmed *analysis.Row, l *analysis.Latency, p analysis.Percentile) (isCircled bool) {
	c := confirmed.Capacity
	for i := range points {
		switch point := &points[i]; {
		case point.X == c.RecordsPerSec && confirmed.HasLatency(l):
			point.Y, point.IsCircled, point.IsCrossed, isCircled = p.Get(l.GetHistogram(&confirmed.Merged)), true, confirmed.IsLowerBound(), true
		case c.FailedAt > 0 && point.X >= c.FailedAt:
			point.IsCrossed = true
		}
	}
	return isCircled
}

// findKnee returns the index of the last point within kneeFactor of the lowest latency, before the first crossed point.
// It returns -1 if there is none, or if that is the final point.
func findKnee(points []chart.Point) int {
	sustained := points
	if first := slices.IndexFunc(points, func(p chart.Point) bool { return p.IsCrossed }); first == 0 {
		return -1
	} else if first > 0 {
		sustained = points[:first]
	}
	floor := slices.MinFunc(sustained, func(a, b chart.Point) int { return cmp.Compare(a.Y, b.Y) }).Y
	last := len(sustained) - 1
	for sustained[last].Y > kneeFactor*floor {
		last--
	}
	if last == len(points)-1 {
		return -1
	}
	return last
}
