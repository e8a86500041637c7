package analysis

import (
	"cmp"
	"slices"

	"ackbench/bench/estimate"
	"ackbench/bench/result"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/xslices"
)

// Estimate is a metric of a row, and its value in each repeat that has it.
type Estimate struct {
	Value   float64
	Repeats []float64

	// row is nil for a value that package estimate cannot compute, such as a capacity.
	row    *Row
	metric estimate.Metric
}

// Interval returns Value with its 95% confidence interval, or with the range of Repeats if it is not a row's metric.
func (e Estimate) Interval() estimate.Interval {
	if e.row == nil {
		return estimate.Interval{Estimate: e.Value, Low: e.Min(), High: e.Max()}
	}
	return replaceEstimate(e.row.estimator.Measure(e.row.Trials, e.metric), e.Value)
}

// Divide returns e divided by base, which is the same metric of a row of the same run. base.Value must be positive.
func (e Estimate) Divide(base Estimate) estimate.Ratio {
	if e.row == base.row {
		return estimate.Ratio{Estimate: 1, Low: 1, High: 1, P: 1}
	}
	ratio := e.row.estimator.Compare(e.row.Trials, base.row.Trials, e.metric)
	if !e.row.IsLinked(base.row) {
		ratio.Interval = replaceEstimate(ratio.Interval, e.Value/base.Value)
	}
	return ratio
}

// replaceEstimate makes the value that reports show the estimate of i, and widens i to contain it. That changes only
// the throughput of contiguous trials, which is shown as a median.
func replaceEstimate(i estimate.Interval, value float64) estimate.Interval {
	if i.Estimate = value; i.HasBounds() {
		i.Low, i.High = min(i.Low, value), max(i.High, value)
	}
	return i
}

// Min returns the lowest value of any repeat.
func (e Estimate) Min() float64 { return slices.Min(e.Repeats) }

// Max returns the highest value of any repeat.
func (e Estimate) Max() float64 { return slices.Max(e.Repeats) }

// mapTrials returns metric for each of the row's trials.
func (r *Row) mapTrials(metric func(*result.Trial) float64) []float64 {
	return xslices.Map(r.Trials, metric)
}

// Median returns the median of metric over the row's trials.
func (r *Row) Median(metric func(*result.Trial) float64) float64 { return MedianBy(r.Trials, metric) }

// Rate returns a per-second metric of the row: the total over all slices if it is sliced, and otherwise the median of
// its trials.
func (r *Row) Rate(metric func(*result.Trial) float64) float64 {
	if !r.IsSliced() {
		return r.Median(metric)
	}
	var total, seconds float64
	for _, t := range r.Trials {
		total, seconds = total+metric(t)*t.Throughput.Seconds, seconds+t.Throughput.Seconds
	}
	return Ratio(total, seconds)
}

// MedianBy returns the median of metric over items, or 0 if there are none.
func MedianBy[T any](items []T, metric func(T) float64) float64 {
	return stats.Median(xslices.Map(items, metric))
}

// Ratio returns a/b, or 0 if b is 0.
func Ratio[N int64 | float64](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// GetRecordsPerSec returns the throughput of t in records/s.
func GetRecordsPerSec(t *result.Trial) float64 { return t.Throughput.RecordsPerSec }

// GetBytesPerSec returns the throughput of t in uncompressed bytes/s.
func GetBytesPerSec(t *result.Trial) float64 { return t.Throughput.BytesPerSec }

// GetWireBytesPerSec returns the throughput of t in bytes/s on the wire.
func GetWireBytesPerSec(t *result.Trial) float64 { return t.Throughput.WireBytesPerSec }

// GetRequestsPerSec returns the rate of produce requests of t, including the warm-up.
func GetRequestsPerSec(t *result.Trial) float64 {
	w := cmp.Or(t.Wire, &result.Wire{})
	return Ratio(float64(w.Requests), w.Seconds)
}

// GetAckRate returns the acknowledged records/s in one step of a time series.
func GetAckRate(step result.Point) float64 { return Ratio(float64(step.Acked), step.Seconds) }

// Throughput returns the Rate of records.
func (r *Row) Throughput() Estimate {
	return Estimate{r.Rate(GetRecordsPerSec), r.mapTrials(GetRecordsPerSec), r, estimate.Throughput}
}

// Percentile returns percentile p of the merged histograms. The row must have latency l.
func (r *Row) Percentile(l *Latency, p Percentile) Estimate {
	e := Estimate{Value: p.Get(l.GetHistogram(&r.Merged)), row: r, metric: estimate.Metric{Latency: l.Key, Percentile: p.Rank}}
	for _, t := range r.Trials {
		if h := l.GetHistogram(t); h != nil {
			e.Repeats = append(e.Repeats, p.Get(h))
		}
	}
	return e
}
