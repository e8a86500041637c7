package metrics

import (
	"errors"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// sliceTotals is what the slices so far have measured. A slice is the difference of two totals, so that it costs
// nothing per record.
type sliceTotals struct {
	records       int64
	seconds       float64
	ack, endToEnd []int64
}

// EndSlice returns the measurement of the slice that was scheduled until end. Its records must have their outcomes,
// and LogInterval must not be running.
func (m *Meter) EndSlice(end audit.Micros) (result.Slice, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	window, totals := m.window, &m.sliceTotals
	window.Until = end
	seconds := max(m.flow.computeThroughput(window).Seconds, totals.seconds)
	slice := result.Slice{Records: m.flow.records - totals.records, Seconds: seconds - totals.seconds}
	totals.records, totals.seconds = m.flow.records, seconds
	var ackErr, endToEndErr error
	slice.Ack, ackErr = result.Compact(m.ack.takeIncrease(&totals.ack))
	slice.EndToEnd, endToEndErr = result.Compact(m.endToEnd.takeIncrease(&totals.endToEnd))
	return slice, errors.Join(ackErr, endToEndErr)
}

// takeIncrease returns the samples since the histogram had the given counts, and updates those.
func (h *intervalHistogram) takeIncrease(counts *[]int64) *hdr.Histogram {
	increase, current := h.total.Export(), h.current.Export().Counts
	if *counts == nil {
		*counts = make([]int64, len(current))
	}
	for i, previous := range *counts {
		(*counts)[i] = increase.Counts[i] + current[i]
		increase.Counts[i] = (*counts)[i] - previous
	}
	return hdr.Import(increase)
}

// GetFastestRoundTrip returns the shortest time from writing a batch to its acknowledgement.
func (m *Meter) GetFastestRoundTrip() audit.Micros {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests.fastest
}
