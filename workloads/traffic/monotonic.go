package traffic

import (
	"math"

	"ackbench/bench/config"
)

// monotonicValues computes the sizes of --payload-monotonic values. Each producer counts from 0 in decimal,
// so the mean size depends on how many records a producer sends before and during the measured window.
type monotonicValues struct {
	options config.Options
	// producerCount is the number of producers of one shard that generate records.
	producerCount int
}

func newMonotonicValues(s config.Settings, o config.Options) *monotonicValues {
	if s.Workload.Descriptor().Transforms { // one producer writes the input
		return &monotonicValues{options: o, producerCount: 1}
	}
	return &monotonicValues{options: o, producerCount: s.Producers}
}

// getMaxSize returns an upper bound of a value's size.
func (m *monotonicValues) getMaxSize() int {
	if m.options.NumRecords == 0 {
		return countDigits(math.MaxInt64)
	}
	return countDigits((m.options.NumRecords - 1) / int64(m.producerCount))
}

// getMeanSize returns the mean size of the measured values of a shard that sends recordRate records/s.
func (m *monotonicValues) getMeanSize(recordRate float64) float64 {
	o := m.options
	first, end := float64(o.WarmupRecords), float64(o.NumRecords)
	if o.NumRecords == 0 {
		first, end = recordRate*o.Warmup.Seconds(), recordRate*(o.Warmup+o.Duration).Seconds()
	}
	first, end = first/float64(m.producerCount), end/float64(m.producerCount)
	meanSize := 1.0
	for power := 10.0; power < end; power *= 10 { // every index from power on has one more digit
		if power <= first {
			meanSize++
		} else {
			meanSize += (end - power) / (end - first)
		}
	}
	return meanSize
}

// solveRecordRate returns the records/s at which a shard sends byteRate bytes/s, if each record has fixedSize bytes besides its value.
func (m *monotonicValues) solveRecordRate(byteRate, fixedSize float64) float64 {
	low, high := 0.0, byteRate // a record has at least one byte
	for range 64 {
		if middle := (low + high) / 2; middle*(fixedSize+m.getMeanSize(middle)) > byteRate {
			high = middle
		} else {
			low = middle
		}
	}
	return low
}
