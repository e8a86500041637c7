package result

import "testing"

func TestMergeCombinesTheSegmentsOfAProfile(t *testing.T) {
	newTrial := func(rate float64, latencyMicros int64, burst Burst) *Trial {
		samples := NewHDR()
		_ = samples.RecordValues(latencyMicros, 10)
		ack, _ := Summarize(samples)
		return &Trial{RateProfile: &RateProfile{
			PeakRate: 100, Segments: []Segment{{OfferedRate: 100, AchievedRate: rate, MaxLag: int64(rate), Latency: Latencies{Ack: ack}}}, Bursts: []Burst{burst},
		}}
	}
	trials := []*Trial{newTrial(100, 1000, Burst{RecoverySeconds: 1, Recovered: true}), newTrial(50, 2000, Burst{RecoverySeconds: 3})}
	for mode, expected := range map[MergeMode]Segment{
		Concurrent: {OfferedRate: 200, AchievedRate: 150, MaxLag: 150}, Sequential: {OfferedRate: 100, AchievedRate: 75, MaxLag: 100},
	} {
		merged, err := Merge(mode, trials)
		if err != nil {
			t.Fatal(err)
		}
		segment := merged.RateProfile.Segments[0]
		ack := segment.Latency.Ack
		if segment.Latency.Ack = nil; segment != expected || ack.Count != 20 || ack.P99 != 2 || merged.RateProfile.Bursts[0] != (Burst{RecoverySeconds: 3}) {
			t.Errorf("mode %d: got %+v with %+v, expected %+v", mode, merged.RateProfile, ack, expected)
		}
	}
	if first := trials[0].RateProfile.Segments[0]; first.AchievedRate != 100 || first.Latency.Ack.Count != 10 {
		t.Errorf("Merge modified its input: %+v", first)
	}
}
