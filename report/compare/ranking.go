package compare

import (
	"cmp"
	"fmt"
	"slices"

	"ackbench/report/analysis"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/xslices"
)

// Ranking orders the rows of a sweep that share a run, a workload, a mode and a rate, from the best to the worst.
type Ranking []RankedRow

// RankedRow is a row's metric, relative to the best row of its Ranking.
type RankedRow struct {
	analysis.Relative
	// Rank counts from 1.
	Rank int
	// Latency is nil if the metric is throughput, and otherwise the metric is its P99.
	Latency *analysis.Latency
	Value   float64
	// IsTied is set if the row cannot be distinguished from the best, after Holm's correction within the Ranking. It is
	// never set unless the row IsTestable.
	IsTied bool
}

// MetricName returns the metric's name in sentences.
func (r RankedRow) MetricName() string {
	if r.Latency == nil {
		return "throughput"
	}
	return r.Latency.Name + " " + analysis.P99.Name
}

// RankSweeps ranks closed-loop rows by throughput, and paced rows by P99 if their latency is comparable.
// Streams are not ranked: the best scenario for one says nothing of the others.
func RankSweeps(dataset *analysis.Dataset) (rankings []Ranking) {
	rows := xslices.Filter(dataset.Rows, func(r *analysis.Row) bool {
		return !r.HasCapacity() && !r.IsStream() && (r.IsClosedLoop() || r.HasComparableLatency())
	})
	for _, rows := range xslices.GroupBy(rows, func(r *analysis.Row) string {
		return fmt.Sprintf("%p %s %s %s %t", r.Run, r.Workload(), r.Mode, r.Settings.RateText(), r.IsPaced() && r.PrimaryLatency() == analysis.Ack)
	}) {
		if len(rows) > 1 {
			rankings = append(rankings, rankRows(rows))
		}
	}
	return xslices.Filter(rankings, func(r Ranking) bool { return r[0].Value > 0 })
}

func rankRows(rows []*analysis.Row) Ranking {
	var latency *analysis.Latency
	metric, direction := (*analysis.Row).Throughput, -1
	if rows[0].IsPaced() {
		latency, direction = rows[0].PrimaryLatency(), 1
		metric = func(r *analysis.Row) analysis.Estimate { return r.Percentile(latency, analysis.P99) }
	}
	best := analysis.FindBest(rows, metric, direction)
	ranking := xslices.Map(rows, func(r *analysis.Row) RankedRow {
		return RankedRow{Relative: analysis.NewRelative(r, best, metric), Latency: latency, Value: metric(r).Value}
	})
	slices.SortStableFunc(ranking, func(a, b RankedRow) int { return direction * cmp.Compare(a.Estimate, b.Estimate) })
	others := xslices.Filter(ranking, func(r RankedRow) bool { return r.HasOtherBase() })
	ranking = append(xslices.Filter(ranking, func(r RankedRow) bool { return !r.HasOtherBase() }), others...)
	isDifferent := stats.ApplyHolmCorrection(xslices.Map(others, func(r RankedRow) float64 { return r.P }))
	for i := range ranking {
		otherIndex := i - (len(ranking) - len(others))
		isTied := otherIndex < 0 || !isDifferent[otherIndex] && ranking[i].Value > 0
		ranking[i].Rank, ranking[i].IsTied = i+1, isTied && ranking[i].IsTestable()
	}
	return ranking
}
