package metrics

import (
	"slices"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// processing is what a meter records only of consumers with a processing time. pollLatency is nil until their first record.
type processing struct {
	pollLatency *hdr.Histogram
	// countsByGroup includes the warm-up. windowCount is the sum over the groups of the records that they finished in the window.
	countsByGroup []int64
	windowCount   int64
	lastAt        audit.Micros
}

// OnRecordsProcessed records that a group polled records at polledAt and had processed them at at. It complements
// OnRecordsConsumed, which records their latency until at.
func (m *Meter) OnRecordsProcessed(group int, polledAt, at audit.Micros, spans []audit.Span) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &m.processing
	if p.pollLatency == nil {
		p.pollLatency = result.NewHDR()
	}
	for _, span := range spans {
		count := int64(span.Count)
		if p.countsByGroup[group] += count; m.window.From <= at && at < m.window.Until {
			p.windowCount, p.lastAt = p.windowCount+count, max(p.lastAt, at)
		}
		if span.ScheduledAt >= m.window.From {
			recordLatency(p.pollLatency, polledAt-span.ScheduledAt, count)
		}
	}
}

// CountProcessed returns how many records the slowest group has processed.
func (m *Meter) CountProcessed() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Min(m.processing.countsByGroup)
}

// computeRate returns the records/s that a group processed during w, on average.
func (p *processing) computeRate(w Window) float64 {
	if p.windowCount == 0 {
		return 0
	} else if w.Until == audit.Never {
		w.Until = p.lastAt
	}
	return float64(p.windowCount) / float64(len(p.countsByGroup)) / max(w.Until-w.From, 1).Seconds()
}
