package analysis

import (
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// Latency identifies one of a trial's histograms.
type Latency struct {
	// Name is used in sentences, ShortName in narrow columns, and Key in JSON, CSV and HDR logs.
	Name, ShortName, Key string
	selectHistogram      func(result.Latencies) *result.Histogram
}

// The latencies of a record.
var (
	Ack      = &Latency{"ack", "ack", result.AckTag, func(l result.Latencies) *result.Histogram { return l.Ack }}
	EndToEnd = &Latency{"end-to-end", "e2e", result.EndToEndTag, func(l result.Latencies) *result.Histogram { return l.EndToEnd }}
	Commit   = &Latency{"commit", "commit", result.CommitTag, func(l result.Latencies) *result.Histogram { return l.Commit }}
	// Poll is EndToEnd before --processing-time.
	Poll = &Latency{"poll", "poll", "poll", func(l result.Latencies) *result.Histogram { return l.Poll }}

	// RecordLatencies are the latencies that a trial also logs every second.
	RecordLatencies = []*Latency{EndToEnd, Ack, Commit}
)

// GetHistogram returns the histogram of l in t, or nil.
func (l *Latency) GetHistogram(t *result.Trial) *result.Histogram {
	return l.selectHistogram(t.Latency)
}

// GetStepPercentiles returns the ack or end-to-end percentiles of one step of a time series. They are 0 if it has no
// samples.
func (l *Latency) GetStepPercentiles(step result.Point) *result.Histogram {
	if l == Ack {
		return &result.Histogram{P50: step.AckP50, P99: step.AckP99}
	}
	return &result.Histogram{P50: step.EndToEndP50, P99: step.EndToEndP99}
}

// Percentile selects one percentile of a saved histogram.
type Percentile struct {
	Name string
	Rank float64
	Get  func(*result.Histogram) float64
}

// The percentiles that every saved histogram contains.
var (
	P50         = Percentile{"P50", 50, func(h *result.Histogram) float64 { return h.P50 }}
	P99         = Percentile{"P99", 99, func(h *result.Histogram) float64 { return h.P99 }}
	P999        = Percentile{"P99.9", 99.9, func(h *result.Histogram) float64 { return h.P999 }}
	Percentiles = []Percentile{P50, P99, P999}
)

// HasLatency reports whether the row measured l.
func (r *Row) HasLatency(l *Latency) bool { return l.GetHistogram(&r.Merged) != nil }

// PrimaryLatency returns the latency that reports show first, which the row may not have measured. In a catch-up,
// end-to-end latency is mostly the workload's own pause.
func (r *Row) PrimaryLatency() *Latency {
	if r.HasLatency(EndToEnd) && !r.IsCatchUp() {
		return EndToEnd
	}
	return Ack
}

// HasPrimaryLatency reports whether the row measured its PrimaryLatency.
func (r *Row) HasPrimaryLatency() bool { return r.HasLatency(r.PrimaryLatency()) }

// SelectPrimaryLatency returns EndToEnd if that is the primary latency of any row, and otherwise Ack.
func SelectPrimaryLatency(rows []*Row) *Latency {
	if slices.ContainsFunc(rows, func(r *Row) bool { return r.PrimaryLatency() == EndToEnd }) {
		return EndToEnd
	}
	return Ack
}

// FilterByLatency returns the rows in which l measures the cluster.
func FilterByLatency(l *Latency, rows []*Row) []*Row {
	return xslices.Filter(rows, func(r *Row) bool { return r.HasLatency(l) && (l != EndToEnd || !r.IsCatchUp()) })
}

// EndsAtSocket reports whether l is only the time to write to the socket, with no response from a broker.
func (r *Row) EndsAtSocket(l *Latency) bool { return l == Ack && r.Mode == config.ModeAcksNone }

// IsLowerBound reports whether latency is understated: a backlog was still growing, or the slowest records have no
// latency sample.
func (r *Row) IsLowerBound() bool {
	return r.Merged.Saturated || r.HasFailures || r.Merged.HasWarning(result.ConsumersBehind) && !r.IsCatchUp()
}
