package metrics

import (
	"math"

	"ackbench/bench/audit"
)

// Throughput is a number of acknowledged records over the time that the cluster needed for them.
type Throughput struct {
	RecordsPerSec float64
	// From and Until bound that time. Until is the end of the window or, if later, the last acknowledgement.
	From, Until audit.Micros
	// Seconds is the divisor of the rate, which for a producer with outstanding records starts before From.
	Seconds float64
}

// flow counts what the cluster acknowledged, and when.
type flow struct {
	producers []producerFlow
	// These totals leave out the warm-up, whose records may have another size.
	records, logicalBytes, wireBytes int64
	// lastScheduledAt and lastOutcome cover every record that entered a batch, whatever its outcome.
	lastScheduledAt, lastOutcome, lastAck audit.Micros
	// minLatency is the lowest ack latency so far.
	minLatency audit.Micros
}

// producerFlow counts one producer's acknowledgements after the warm-up.
type producerFlow struct {
	records int64
	// firstScheduledAt is the scheduled time of the oldest of those records.
	firstScheduledAt, lastWarmupAck audit.Micros
}

func (f *flow) add(r *audit.BatchResult, warmupEnd audit.Micros) {
	firstScheduledAt, lastScheduledAt := r.Spans[0].ScheduledAt, r.Spans[len(r.Spans)-1].ScheduledAt
	f.lastScheduledAt, f.lastOutcome = max(f.lastScheduledAt, lastScheduledAt), max(f.lastOutcome, r.CompletedAt)
	if r.Outcome != audit.Acked {
		return
	}
	for len(f.producers) <= int(r.Producer) {
		f.producers = append(f.producers, producerFlow{firstScheduledAt: audit.Never})
	}
	if p := &f.producers[r.Producer]; r.CompletedAt < warmupEnd {
		p.lastWarmupAck = max(p.lastWarmupAck, r.CompletedAt)
	} else {
		p.records, p.firstScheduledAt = p.records+r.Count, min(p.firstScheduledAt, firstScheduledAt)
		f.records, f.logicalBytes, f.wireBytes = f.records+r.Count, f.logicalBytes+r.LogicalBytes, f.wireBytes+r.WireBytes
	}
	f.lastAck, f.minLatency = max(f.lastAck, r.CompletedAt), min(f.minLatency, r.CompletedAt-lastScheduledAt)
}

// getWindowEnd is w.Until or, in a counted trial, when its last record had used its interval and had an outcome.
func (f *flow) getWindowEnd(w Window) audit.Micros {
	if w.Until != audit.Never {
		return w.Until
	}
	return max(w.alignToSchedule(f.lastScheduledAt+1), f.lastOutcome)
}

// computeThroughput times a producer that had records outstanding when the warm-up ended from its previous
// acknowledgement. A transaction is acknowledged at once, and would otherwise count for part of its time.
func (f *flow) computeThroughput(w Window) Throughput {
	t := Throughput{Until: max(f.getWindowEnd(w), f.lastAck)}
	if w.Until != audit.Never {
		t.Until = max(t.Until, w.alignToSchedule(w.Until))
	}
	t.From = w.alignToSchedule(min(w.From, t.Until))
	for _, p := range f.producers {
		from := max(p.lastWarmupAck, min(t.From, p.firstScheduledAt))
		t.RecordsPerSec += float64(p.records) / max(t.Until-from, 1).Seconds()
	}
	if t.Seconds = (t.Until - t.From).Seconds(); f.records > 0 {
		t.Seconds = float64(f.records) / t.RecordsPerSec
	}
	return t
}

// alignToSchedule rounds a time up to a multiple of the interval between records, so that n records
// at w.Rate take n intervals and not n - 1.
func (w Window) alignToSchedule(at audit.Micros) audit.Micros {
	if w.Rate == 0 {
		return at
	}
	const floatNoiseMicros = 1e-3
	intervalMicros := 1e6 / w.Rate
	return max(at, audit.Micros(math.Round(math.Ceil((float64(at)-floatNoiseMicros)/intervalMicros)*intervalMicros)))
}
