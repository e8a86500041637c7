package plot

import (
	"cmp"
	"math"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// minStepSeconds excludes a trial's last step if it is too short to contain enough batches for a rate.
const minStepSeconds = 0.5

// repeatSelector selects the repeat that represents a row. An average would hide the stalls that a time series should
// show.
type repeatSelector struct {
	caption     string
	selectTrial func(*analysis.Row) *result.Trial
}

func sortRepeats(r *analysis.Row, rank func(*result.Trial) float64) []*result.Trial {
	return slices.SortedFunc(slices.Values(r.Trials), func(a, b *result.Trial) int { return cmp.Compare(rank(a), rank(b)) })
}

var medianRepeat = repeatSelector{"Each line is the median repeat of its row.", func(r *analysis.Row) *result.Trial {
	return sortRepeats(r, analysis.GetRecordsPerSec)[len(r.Trials)/2]
}}

func newWorstRepeatSelector(severity func(*result.Trial) float64) repeatSelector {
	return repeatSelector{"Each line is the worst repeat of its row.", func(r *analysis.Row) *result.Trial {
		return sortRepeats(r, severity)[len(r.Trials)-1]
	}}
}

// drawTimeSeries draws metric for each step of a trial. It omits the steps for which metric returns false.
func drawTimeSeries(dataset *analysis.Dataset, name, title string, y chart.Axis, rows []*analysis.Row, repeat repeatSelector, metric func(*analysis.Row, result.Point) (float64, bool)) []doc.Block {
	points := func(r *analysis.Row) []chart.Point {
		var points []chart.Point
		t := repeat.selectTrial(r)
		for _, step := range t.Series {
			if value, ok := metric(r, step); ok {
				points = append(points, chart.Point{X: step.Second + step.Seconds/2, Y: value})
			}
		}
		if f := t.Fault; f != nil && f.Observed {
			circleNearestPoint(points, f.InjectedAt)
			circleNearestPoint(points, f.ClusterRecoveredAt)
		}
		return points
	}
	if !slices.ContainsFunc(rows, func(r *analysis.Row) bool { return len(points(r)) > 1 }) {
		return nil
	}
	x := chart.Axis{Label: "seconds after the warm-up"}
	if slices.ContainsFunc(rows, func(r *analysis.Row) bool { return len(r.ObservedFaultTrials()) > 0 }) {
		x.Label += " (rings: fault injection and recovery)"
	}
	return drawLines(dataset, name, title, x, y, newLinePerRow(rows, points), repeat.caption)
}

// circleNearestPoint marks the point nearest to time at, unless the line ends over a second earlier.
func circleNearestPoint(points []chart.Point, at float64) {
	if len(points) == 0 || at > points[len(points)-1].X+1 {
		return
	}
	nearest := slices.MinFunc(points, func(a, b chart.Point) int { return cmp.Compare(math.Abs(a.X-at), math.Abs(b.X-at)) })
	points[slices.Index(points, nearest)].IsCircled = true
}

func drawThroughputOverTime(dataset *analysis.Dataset) []doc.Block {
	rows, title := selectThroughputRows(dataset)
	repeat := medianRepeat
	if slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.EndsAtSocket(analysis.Ack) }) {
		repeat.caption += " Under acks=0 it counts records written to the socket, whereas the tables count those that reached the log."
	}
	return drawTimeSeries(dataset, "throughput-over-time", title+" over time", chart.Axis{Label: "records/s"}, rows, repeat,
		func(_ *analysis.Row, step result.Point) (float64, bool) {
			return analysis.GetAckRate(step), step.Seconds >= minStepSeconds
		})
}

func drawLatencyOverTime(dataset *analysis.Dataset) []doc.Block {
	rows, l := selectLatencyRows(dataset)
	return drawTimeSeries(dataset, "latency-over-time", textfmt.Capitalize(l.Name)+" P99 over time"+formatLoadSuffix(rows),
		chart.Axis{Label: "ms", AllowLogScale: true}, rows,
		newWorstRepeatSelector(func(t *result.Trial) float64 { return cmp.Or(l.GetHistogram(t), &result.Histogram{}).P99 }),
		func(_ *analysis.Row, step result.Point) (float64, bool) { return getStepP99(l, step) })
}

func getStepP99(l *analysis.Latency, step result.Point) (ms float64, timed bool) {
	ms = l.GetStepPercentiles(step).P99
	return ms, ms > 0
}

func drawLagOverTime(dataset *analysis.Dataset) []doc.Block {
	getMaxLag := func(t *result.Trial) float64 {
		return slices.Max(append(xslices.Map(t.Series, func(step result.Point) float64 { return float64(step.Lag) }), 0))
	}
	rows := analysis.PreferPaced(xslices.Filter(dataset.Rows, func(r *analysis.Row) bool { return r.HasLatency(analysis.EndToEnd) || r.IsCatchUp() }))
	if !slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.Median(getMaxLag) > 0 }) {
		return nil
	}
	return drawTimeSeries(dataset, "lag-over-time", "Consumer lag over time"+formatLoadSuffix(rows),
		chart.Axis{Label: "records acknowledged and not yet consumed"}, rows, newWorstRepeatSelector(getMaxLag),
		func(_ *analysis.Row, step result.Point) (float64, bool) { return float64(step.Lag), true })
}

// DrawUnfinished draws P99 over time for the trials that did not finish.
func DrawUnfinished(dataset *analysis.Dataset) []doc.Block {
	return drawTimeSeries(dataset, "partial-over-time",
		"P99 over time in the trials that did not finish", chart.Axis{Label: "ms", AllowLogScale: true},
		dataset.Unfinished, repeatSelector{"", func(r *analysis.Row) *result.Trial { return r.Trials[0] }},
		func(r *analysis.Row, step result.Point) (float64, bool) { return getStepP99(r.PrimaryLatency(), step) })
}
