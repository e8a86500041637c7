package metrics

import (
	"io"
	"testing"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// measureBurst simulates 100 records/s for 10 s, with 1,000 records/s from second 2 to 4, on a queue that serves one
// record per serviceTime.
func measureBurst(t *testing.T, serviceTime audit.Micros) *result.RateProfile {
	m := New(Window{Until: 10e6, ScheduleEnd: 10e6}, 0, io.Discard)
	m.MeasureProfile(&result.RateProfile{
		Segments: []result.Segment{{Until: 2}, {From: 2, Until: 4}, {From: 4, Until: 10}}, Bursts: []result.Burst{{From: 2, Until: 4}},
	}, func(second float64) float64 { return 100*second + 900*min(max(second-2, 0), 2) }, 0)
	var completedAt audit.Micros
	for at := audit.Micros(0); at < 10e6; at += 1000 {
		if at%10_000 == 0 || at >= 2e6 && at < 4e6 {
			completedAt = max(completedAt, at) + serviceTime
			batch := &audit.BatchResult{Outcome: audit.Acked, CompletedAt: completedAt, Spans: []audit.Span{{ScheduledAt: at, Count: 1}}}
			batch.Count = 1
			m.OnBatchComplete(batch)
		}
	}
	snapshot, err := m.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	return snapshot.RateProfile
}

func TestRecoveryIsTheTimeToDrainTheBurst(t *testing.T) {
	if burst := measureBurst(t, 500).Bursts[0]; !burst.Recovered || burst.RecoverySeconds != 0 {
		t.Errorf("without a backlog: got %+v", burst)
	}
	if burst := measureBurst(t, 5000).Bursts[0]; burst.Recovered || burst.RecoverySeconds != 6 {
		t.Errorf("with a backlog of 16 s: got %+v", burst)
	}
	// At 500 records/s the burst leaves 1,000 records, which drain at 400 records/s.
	profile := measureBurst(t, 2000)
	if burst := profile.Bursts[0]; !burst.Recovered || burst.RecoverySeconds < 2.45 || burst.RecoverySeconds > 2.5 {
		t.Errorf("with a backlog of 2.5 s: got %+v", burst)
	}
	before, during := profile.Segments[0], profile.Segments[1]
	if before.AchievedRate != 100 || before.Latency.Ack.P99 != 2 || during.AchievedRate != 499.5 || during.MaxBacklog != 1001 ||
		during.Latency.Ack.Count != 2000 || during.Latency.Ack.Max < 2000 {
		t.Errorf("got %+v with %+v, and %+v with %+v", before, before.Latency.Ack, during, during.Latency.Ack)
	}
}
