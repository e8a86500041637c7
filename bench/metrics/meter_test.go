package metrics

import (
	"bytes"
	"io"
	"math"
	"testing"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

const (
	ms     = audit.Micros(1000)
	second = 1000 * ms
)

// newAckedBatch returns the result of records that were scheduled together and sent without delay.
func newAckedBatch(count int64, scheduledAt, completedAt audit.Micros) *audit.BatchResult {
	return &audit.BatchResult{
		SequenceRange: audit.SequenceRange{Count: count}, Spans: []audit.Span{{ScheduledAt: scheduledAt, Count: uint32(count)}},
		ReadyAt: scheduledAt, WrittenAt: scheduledAt, AckedAt: completedAt, CompletedAt: completedAt,
	}
}

// logAt logs an interval as if the trial had run for the given time.
func logAt(t *testing.T, m *Meter, now audit.Micros) {
	t.Helper()
	if err := m.LogInterval(audit.StartClock(now)); err != nil {
		t.Fatal(err)
	}
}

func takeSnapshot(t *testing.T, m *Meter) Snapshot {
	t.Helper()
	logAt(t, m, 100*second)
	r, err := m.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// expectNear allows for the three digits that a histogram keeps.
func expectNear(t *testing.T, name string, got, expected float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= expected/1000+1e-9) {
		t.Errorf("%s: got %v, expected %v", name, got, expected)
	}
}

func TestLatencyStartsAtTheScheduledTime(t *testing.T) {
	m := New(Window{Until: second}, 1, io.Discard)
	r := newAckedBatch(10, 100*ms, 150*ms)
	r.Spans[0].LatenessMicros, r.ResumedAt, r.ReadyAt, r.WrittenAt = uint32(40*ms), 137*ms, 145*ms, 149*ms
	m.OnBatchComplete(r)
	m.OnRecordsConsumed(0, 170*ms, []audit.SequenceRange{r.SequenceRange}, r.Spans)
	l := takeSnapshot(t, m).Latency
	expectNear(t, "ack", l.Ack.P50, 50)
	expectNear(t, "end to end", l.EndToEnd.P50, 70)
	expectNear(t, "lateness, after the backpressure ended", l.Lateness.P50, 3)
}

func TestWarmupIsExcludedByScheduledTime(t *testing.T) {
	byCount := New(Window{From: audit.Never, Until: 2 * second}, 1, io.Discard)
	byCount.EndWarmup(second)
	byCount.EndWarmup(second + ms) // a slower producer's
	for _, m := range []*Meter{New(Window{From: second, Until: 2 * second}, 1, io.Discard), byCount} {
		straddling := newAckedBatch(12, 0, 9*second)
		straddling.Spans = []audit.Span{{ScheduledAt: second - 1, Count: 5}, {ScheduledAt: second, Count: 7}}
		m.OnBatchComplete(straddling)
		m.OnRecordsConsumed(0, 9*second, []audit.SequenceRange{straddling.SequenceRange}, straddling.Spans)
		m.OnTransactionCommit(second-1, ms, ms, ms)
		m.OnTransactionCommit(second, ms, 2*ms, ms)
		r := takeSnapshot(t, m)
		if l := r.Latency; r.Records.Acked != 12 || l.Ack.Count != 7 || l.EndToEnd.Count != 7 || l.Commit.Count != 1 || l.Commit.Max != 2 {
			t.Errorf("got %+v, ack %+v, end to end %+v, commit %+v", r.Records, l.Ack, l.EndToEnd, l.Commit)
		}
		expectNear(t, "a record that ended long after the window", r.Latency.Ack.Max, 8000)
		expectNear(t, "throughput, up to that record", r.Throughput.RecordsPerSec, 1.5)
	}
}

func TestAStallIsMeasuredInFull(t *testing.T) {
	m := New(Window{Until: 10 * second, ScheduleEnd: 10 * second}, 0, io.Discard)
	for scheduledAt := audit.Micros(0); scheduledAt < 10*second; scheduledAt += ms {
		completedAt := scheduledAt + ms
		if scheduledAt >= 4*second && scheduledAt < 6*second {
			completedAt = 6 * second
		}
		m.OnBatchComplete(newAckedBatch(1, scheduledAt, completedAt))
	}
	r := takeSnapshot(t, m)
	expectNear(t, "P50", r.Latency.Ack.P50, 1)
	expectNear(t, "P99", r.Latency.Ack.P99, 1900)
	expectNear(t, "longest acknowledgement gap", r.LongestAckGap.Seconds(), 2)
	expectNear(t, "the last late acknowledgement", m.FindLastLateAck(100*ms).Seconds(), 6)
	if r.Producers.IsSaturated() {
		t.Errorf("a stall that cleared counted as a backlog: %+v", r.Producers)
	}
}

func TestSecondsAreMergedAndTheLogAddsUp(t *testing.T) {
	var log bytes.Buffer
	m := New(Window{From: 100 * second, Until: 400 * second}, 2, &log)
	logAt(t, m, second)
	if log.Len() > 0 {
		t.Errorf("the warm-up was logged: %s", &log)
	}
	// Averaging the steps' P99 would give 300 ms. The third step is a stall.
	steps := []struct {
		count   int64
		latency audit.Micros
	}{{995, ms}, {5, 900 * ms}, {}}
	for i, step := range steps {
		scheduledAt := audit.Micros(i+1) * 100 * second
		if r := newAckedBatch(step.count, scheduledAt, scheduledAt+step.latency); step.count > 0 {
			m.OnBatchComplete(r)
			m.OnRecordsConsumed(0, r.CompletedAt, nil, r.Spans)
			m.OnRecordsConsumed(1, r.CompletedAt, nil, r.Spans)
		}
		logAt(t, m, scheduledAt+100*second)
	}
	r := takeSnapshot(t, m)
	expectNear(t, "P99", r.Latency.Ack.P99, 1)
	expectNear(t, "P99.9", r.Latency.Ack.P999, 900)
	if r.Latency.Ack.Count != 1000 || r.Latency.EndToEnd.Count != 2000 {
		t.Errorf("got %d acknowledged and %d read", r.Latency.Ack.Count, r.Latency.EndToEnd.Count)
	}
	series, err := result.BuildSeries(&log, 3, 2)
	if err != nil || len(series) != len(steps) {
		t.Fatalf("got %+v, %v", series, err)
	}
	for i, p := range series {
		if expected := steps[i].count; p.Acked != expected || p.Consumed != 2*expected || p.Lag != 0 {
			t.Errorf("step %d: got %+v, expected %d records", i, p, expected)
		}
		expectNear(t, "a step's P99", p.AckP99, float64(steps[i].latency/ms))
	}
}

func TestLatenciesOutOfRangeAreClampedNotDropped(t *testing.T) {
	m := New(Window{Until: audit.Never}, 0, io.Discard)
	m.OnBatchComplete(newAckedBatch(1, 5*ms, 4*ms))
	m.OnBatchComplete(newAckedBatch(1, 0, audit.ToMicros(50*time.Hour)))
	h := takeSnapshot(t, m).Latency.Ack
	expectNear(t, "count", float64(h.Count), 2)
	expectNear(t, "the negative one", h.P50, 0)
	expectNear(t, "the huge one", h.Max, result.MaxLatency.Seconds()*1000)
}

func TestOnlyAcknowledgedRecordsCount(t *testing.T) {
	m := New(Window{Until: second}, 0, io.Discard)
	for outcome, count := range map[audit.Outcome]int64{audit.Acked: 1, audit.Failed: 2, audit.Unknown: 4, audit.Aborted: 8, audit.Unsent: 16} {
		r := newAckedBatch(count, 0, ms)
		r.Outcome, r.LogicalBytes, r.WireBytes = outcome, 100, 40
		m.OnBatchComplete(r)
	}
	m.AddUnsent(32)
	r := takeSnapshot(t, m)
	if expected := (result.Records{Sent: 15, Acked: 1, Failed: 2, Unknown: 4, Aborted: 8, Unsent: 48}); r.Records != expected {
		t.Errorf("got %+v, expected %+v", r.Records, expected)
	}
	if r.Latency.Ack.Count != 1 || r.Throughput.RecordsPerSec != 1 || r.LogicalSize != 100 || r.WireSize != 40 {
		t.Errorf("got %+v", r)
	}
}

func TestThroughputIsRightWhereverTheWindowCutsACommit(t *testing.T) {
	for _, warmup := range []audit.Micros{0, 10 * ms, 690 * ms, 710 * ms, 2 * second} {
		window := Window{From: warmup, Until: warmup + 3*second}
		m := New(window, 0, io.Discard)
		const cycle = 700 * ms
		for startedAt := audit.Micros(0); startedAt < window.Until; startedAt += cycle {
			for producer := range uint16(2) {
				r := newAckedBatch(700, startedAt, startedAt+cycle)
				r.Producer = producer
				m.OnBatchComplete(r)
			}
		}
		expectNear(t, "after a warm-up of "+warmup.Duration().String(), takeSnapshot(t, m).Throughput.RecordsPerSec, 2000)
	}
}

func TestPhasesAreAssignedByScheduledTime(t *testing.T) {
	m := New(Window{Until: 3 * second}, 0, io.Discard)
	m.StartPhase(second)
	m.StartPhase(2 * second)
	m.OnBatchComplete(newAckedBatch(1, second-1, 3*second))
	m.OnBatchComplete(newAckedBatch(2, second, 3*second))
	m.OnBatchComplete(newAckedBatch(4, 2*second, 3*second))
	if p := takeSnapshot(t, m).Phases; len(p) != 2 || p[0].Ack.Count != 2 || p[1].Ack.Count != 4 {
		t.Errorf("got %+v", p)
	}
}

func TestShift(t *testing.T) {
	for quarters, expected := range map[[4]float64]float64{
		{5, 5, 5, 5}: 1, {1, 2, 6, 8}: 3, {8, 4, 2, 1}: 0.5, {1, 1, 1, 9}: 1, {1, 9, 2, 10}: 1, {0, 1, 5, 5}: 1,
	} {
		if got := ComputeShift(quarters); got != expected {
			t.Errorf("%v: got %v, expected %v", quarters, got, expected)
		}
	}
}

func TestFindResumeTime(t *testing.T) {
	paced, closedLoop := Window{Until: 10 * second, ScheduleEnd: 10 * second}, Window{Until: 10 * second}
	for name, c := range map[string]struct {
		window                              Window
		firstLatency, lastLatency, expected audit.Micros
	}{
		"path delay":                {paced, 100 * ms, 150 * ms, second},
		"backlog":                   {paced, 10 * ms, 150 * ms, 1140 * ms},
		"stall of the whole slice":  {paced, 2 * second, second, 2 * second},
		"closed loop":               {closedLoop, 100 * ms, 150 * ms, 1140 * ms},
		"closed loop that was idle": {closedLoop, ms, ms, second},
	} {
		m := New(c.window, 0, io.Discard)
		m.OnBatchComplete(newAckedBatch(1, 0, c.firstLatency))
		m.OnBatchComplete(newAckedBatch(1, 990*ms, 990*ms+c.lastLatency))
		if got := m.FindResumeTime(0, second); got != c.expected {
			t.Errorf("%s: got %d, expected %d", name, got, c.expected)
		}
	}
}
