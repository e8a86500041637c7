package metrics

import (
	"io"
	"testing"

	"ackbench/bench/audit"
)

// simulation is a paced trial whose records are acknowledged one by one.
type simulation struct {
	window    Window
	records   int
	producers int
	// ackAt returns when the record with the given scheduled time is acknowledged.
	ackAt func(scheduledAt audit.Micros) audit.Micros
}

func (s simulation) simulate(t *testing.T) Snapshot {
	s.window.ScheduleEnd = audit.Micros(float64(s.records) / s.window.Rate * 1e6)
	m := New(s.window, 0, io.Discard)
	for i := range s.records {
		scheduledAt := audit.Micros(float64(i) / s.window.Rate * 1e6)
		batch := newAckedBatch(1, scheduledAt, s.ackAt(scheduledAt))
		batch.Producer = uint16(i % max(s.producers, 1))
		m.OnBatchComplete(batch)
	}
	return takeSnapshot(t, m)
}

func delayBy(latency audit.Micros) func(audit.Micros) audit.Micros {
	return func(scheduledAt audit.Micros) audit.Micros { return scheduledAt + latency }
}

// serveAt models a broker that starts at the given time and serves fraction of the offered rate.
func serveAt(start audit.Micros, fraction float64) func(audit.Micros) audit.Micros {
	return func(scheduledAt audit.Micros) audit.Micros {
		return max(scheduledAt+ms, start+audit.Micros(float64(scheduledAt)/fraction))
	}
}

func stallBetween(from, until audit.Micros) func(audit.Micros) audit.Micros {
	return func(scheduledAt audit.Micros) audit.Micros {
		if from <= scheduledAt && scheduledAt < until {
			return until
		}
		return scheduledAt + ms
	}
}

func TestThroughputAndSaturation(t *testing.T) {
	timed, counted := Window{Until: 3 * second, Rate: 400}, Window{Until: audit.Never, Rate: 400}
	warmed, long := Window{From: second, Until: 4 * second, Rate: 400}, Window{Until: 20 * second, Rate: 400}
	for name, c := range map[string]struct {
		simulation
		throughput float64
		saturated  bool
	}{
		"sustained":                              {simulation{timed, 1200, 1, delayBy(ms)}, 400, false},
		"sustained, counted":                     {simulation{counted, 1200, 1, delayBy(ms)}, 400, false},
		"three records at 0.5/s":                 {simulation{Window{Until: audit.Never, Rate: 0.5}, 3, 1, delayBy(ms)}, 0.5, false},
		"3 s at 0.5/s":                           {simulation{Window{Until: 3 * second, Rate: 0.5}, 2, 1, delayBy(ms)}, 0.5, false},
		"3 s at 0.5/s after a warm-up":           {simulation{Window{From: second, Until: 4 * second, Rate: 0.5}, 2, 1, delayBy(ms)}, 0.5, false},
		"more producers than records":            {simulation{Window{From: second, Until: 4 * second, Rate: 10}, 40, 64, delayBy(ms)}, 10, false},
		"a long path after a warm-up":            {simulation{warmed, 1600, 1, delayBy(800 * ms)}, 400, false},
		"a long path without a warm-up":          {simulation{timed, 1200, 1, delayBy(second)}, 300, false},
		"stalled throughout, then half":          {simulation{timed, 1200, 1, serveAt(3500*ms, 0.5)}, 1200 / 9.495, true},
		"stalled throughout, then unlimited":     {simulation{timed, 1200, 1, stallBetween(0, 4*second)}, 300, true},
		"stalled until just after the end":       {simulation{timed, 1200, 1, stallBetween(0, 3200*ms)}, 375, true},
		"stalled, and still catching up":         {simulation{timed, 1200, 1, serveAt(2*second, 1.25)}, 1200 / 4.398, true},
		"half, counted":                          {simulation{counted, 1200, 1, serveAt(0, 0.5)}, 200, true},
		"half, with a backlog from a warm-up":    {simulation{warmed, 1600, 1, serveAt(0, 0.5)}, 200, true},
		"overloaded by 4%":                       {simulation{timed, 1200, 1, serveAt(0, 0.96)}, 384.3, true},
		"overloaded by 0.7% for 20 s":            {simulation{long, 8000, 1, serveAt(0, 0.993)}, 397.2, true},
		"latency growing by 0.1%":                {simulation{long, 8000, 1, serveAt(0, 0.999)}, 399.6, false},
		"a stall that clears at the start":       {simulation{timed, 1200, 1, stallBetween(0, 2*second)}, 400, false},
		"a stall that clears expectNear the end": {simulation{timed, 1200, 1, stallBetween(2100*ms, 2950*ms)}, 400, false},
		"a short stall at the end":               {simulation{timed, 1200, 1, stallBetween(2900*ms, 3200*ms)}, 375, false},
		"a long stall at the end":                {simulation{timed, 1200, 1, stallBetween(2900*ms, 4*second)}, 300, true},
	} {
		snapshot := c.simulate(t)
		expectNear(t, name, snapshot.Throughput.RecordsPerSec, c.throughput)
		if c.window.From == 0 {
			expectNear(t, name+": rate times seconds", snapshot.Throughput.RecordsPerSec*snapshot.Throughput.Seconds, float64(c.records))
		}
		if snapshot.Producers.IsSaturated() != c.saturated {
			t.Errorf("%s: expected saturated to be %t with %+v", name, c.saturated, snapshot.Producers)
		}
	}
}

func TestASlowBrokerIsNotALongPathWhenBatchesAreLarge(t *testing.T) {
	// A batch leaves each second. The first takes 1.25 s, and the others queue behind it or do not.
	for queueing, expected := range map[audit.Micros]bool{250 * ms: true, 0: false} {
		m := New(Window{Until: 3 * second, Rate: 2500, ScheduleEnd: 3 * second}, 0, io.Discard)
		for i := range audit.Micros(3) {
			written := (i + 1) * second
			m.OnBatchComplete(newAckedBatch(2500, written-1, written+1250*ms+i*queueing))
		}
		if backlog := takeSnapshot(t, m).Producers; backlog.IsSaturated() != expected {
			t.Errorf("expected saturated to be %t with %+v", expected, backlog)
		}
	}
}

func TestCountedThroughputIncludesAnOutage(t *testing.T) {
	m := New(Window{Until: audit.Never, Rate: 1000}, 0, io.Discard)
	m.OnBatchComplete(newAckedBatch(1000, second-ms, second))
	timedOut := newAckedBatch(3000, 4*second-ms, 125*second)
	timedOut.Outcome = audit.Failed
	m.OnBatchComplete(timedOut)
	snapshot := takeSnapshot(t, m)
	expectNear(t, "records/s", snapshot.Throughput.RecordsPerSec, 8)
	expectNear(t, "seconds", snapshot.Seconds, 125)
	if !snapshot.Producers.IsSaturated() {
		t.Errorf("expected saturation with %+v", snapshot.Producers)
	}
}

func TestConsumerBacklogIsSeparateFromTheProducers(t *testing.T) {
	for name, c := range map[string]struct {
		ackAt, readAt        func(audit.Micros) audit.Micros
		producers, consumers bool
	}{
		"neither":   {delayBy(ms), delayBy(2 * ms), false, false},
		"producers": {serveAt(0, 0.5), serveAt(ms, 0.5), true, false},
		"consumers": {delayBy(ms), serveAt(0, 0.9), false, true},
		"both":      {serveAt(0, 0.8), serveAt(0, 0.5), true, true},
	} {
		m := New(Window{Until: 3 * second, ScheduleEnd: 3 * second}, 1, io.Discard)
		for scheduledAt := audit.Micros(0); scheduledAt < 3*second; scheduledAt += 10 * ms {
			batch := newAckedBatch(1, scheduledAt, c.ackAt(scheduledAt))
			m.OnBatchComplete(batch)
			m.OnRecordsConsumed(0, c.readAt(scheduledAt), nil, batch.Spans)
		}
		if r := takeSnapshot(t, m); r.Producers.IsSaturated() != c.producers || r.Consumers.IsSaturated() != c.consumers {
			t.Errorf("%s: got %+v and %+v", name, r.Producers, r.Consumers)
		}
	}
}
