package estimate

import (
	"math"
	"math/bits"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"gonum.org/v1/gonum/floats"

	"ackbench/bench/result"
)

// Metric is Throughput, or a percentile of one latency.
type Metric struct {
	// Latency is result.AckTag or result.EndToEndTag, and Percentile is between 0 and 100.
	Latency    string
	Percentile float64
}

// Throughput is the Metric for records/s.
var Throughput = Metric{}

// NewPrimaryLatency returns the Metric for a percentile of t.PrimaryLatency.
func NewPrimaryLatency(t *result.Trial, percentile float64) Metric {
	if t.Latency.EndToEnd != nil && t.PrimaryLatency() == t.Latency.EndToEnd {
		return Metric{result.EndToEndTag, percentile}
	}
	return Metric{result.AckTag, percentile}
}

// listSiblings returns m and the metrics that reports need from the same histograms, which are costly to decode.
func (m Metric) listSiblings() []Metric {
	siblings := []Metric{m}
	for _, p := range []float64{50, 99, 99.9} {
		if m != Throughput && p != m.Percentile {
			siblings = append(siblings, Metric{m.Latency, p})
		}
	}
	return siblings
}

// selectLatency returns the argument that m.Latency names, or the zero value.
func selectLatency[T any](m Metric, ack, endToEnd T) (selected T) {
	switch m.Latency {
	case result.AckTag:
		return ack
	case result.EndToEndTag:
		return endToEnd
	}
	return selected
}

// totals are the additive quantities that a metric is computed from: records and seconds for Throughput, and the count
// of each latency bucket otherwise.
type totals []float64

func (t *totals) add(other totals) {
	t.grow(len(other))
	for i, value := range other {
		(*t)[i] += value
	}
}

func (t *totals) grow(length int) { *t = append(*t, make(totals, max(0, length-len(*t)))...) }

// subBucketCount is the number of buckets for each doubling of latency, as in a result.CompactHistogram.
const subBucketCount = 128

func (t *totals) addHistogram(h *hdr.PackedHistogram) {
	t.grow(getBucketIndex(h.Max()) + 1)
	for micros, count := range h.ForEachBucket {
		(*t)[getBucketIndex(micros)] += float64(count)
	}
}

func getBucketIndex(micros int64) int {
	shift := max(0, bits.Len64(uint64(micros)/(2*subBucketCount)))
	return shift*subBucketCount + int(micros>>shift)
}

// evaluate returns m for all without omitted, or 0 if nothing remains. A percentile is interpolated within its bucket,
// because omitting a batch often moves it by less than a bucket.
func (m Metric) evaluate(all, omitted totals) float64 {
	get := func(i int) float64 {
		if i < len(omitted) {
			return all[i] - omitted[i]
		}
		return all[i]
	}
	if m == Throughput {
		if len(all) == 0 || get(1) <= 0 {
			return 0
		}
		return get(0) / get(1)
	}
	rank := m.Percentile / 100 * (floats.Sum(all) - floats.Sum(omitted))
	for i := range all {
		count := get(i)
		if count > 0 && rank <= count {
			shift := max(0, i/subBucketCount-1)
			return math.Ldexp(float64(i-shift*subBucketCount)+rank/count, shift) / 1000
		}
		rank -= count
	}
	return 0
}
