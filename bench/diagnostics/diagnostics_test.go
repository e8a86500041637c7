package diagnostics

import (
	"strings"
	"testing"
	"time"

	"ackbench/bench/result"
)

// newHealthyTrial returns a paced trial that has no findings.
func newHealthyTrial() (*result.Trial, Observations) {
	return &result.Trial{
		OfferedRate: 40_950, Throughput: result.Throughput{RecordsPerSec: 25_916, BytesPerSec: 1e6}, Records: result.Records{Acked: 100},
		Latency:   result.Latencies{Ack: &result.Histogram{Count: 10_000, P99: 20}},
		Wire:      &result.Wire{Seconds: 3},
		Generator: result.Generator{CPUSeconds: 1, Cores: 1.6, CoresAvailable: 2},
	}, Observations{MaxInFlight: 5, BatchSize: 100, MaxMessageBytes: 100, ThroughputShift: 1, LatencyShift: 1, DrainTimeout: time.Second}
}

func TestDiagnose(t *testing.T) {
	type trial = result.Trial
	for _, c := range []struct {
		name   string
		modify func(*trial, *Observations)
		// expected is "kind/code" for each warning, and message a part of the first.
		expected, message string
		isSaturated       bool
	}{
		{"healthy", func(*trial, *Observations) {}, "", "", false},
		{"producer backlog", func(_ *trial, o *Observations) { o.Producers.IsSaturated, o.LatencyShift = true, 9 }, "not-sustained/producer-backlog", "25,916 records/s of the 40,950 offered", true},
		{"unsent in a closed loop", func(r *trial, o *Observations) { r.OfferedRate, o.Producers = 0, Backlog{true, 7} }, "not-sustained/records-unsent", "7 records", true},
		{"consumer backlog", func(_ *trial, o *Observations) { o.Consumers.IsSaturated, o.LimitingRoundTrip = true, time.Second }, "readers-behind/consumer-backlog", "", true},
		{"consumers unfinished", func(_ *trial, o *Observations) { o.Consumers = Backlog{true, 8} }, "readers-behind/consumers-unfinished", "8 records behind 1s", true},
		{"in-flight limit", func(r *trial, o *Observations) { r.OfferedRate, o.LimitingRoundTrip = 0, 40*time.Millisecond }, "in-flight-limit/in-flight-limit", "allows 5, and each took 40 ms", false},
		{"in-flight limit and backlog", func(_ *trial, o *Observations) { o.Producers.IsSaturated, o.LimitingRoundTrip = true, 1 }, "not-sustained/producer-backlog in-flight-limit/in-flight-limit", "", true},
		{"CPU-bound", func(r *trial, o *Observations) { r.Generator.Cores, o.ProducerUtilization = 1.7, 1 }, "generator-bound/generator-cpu-bound", "1.7 of its 2 cores", false},
		{"too short for CPU time", func(r *trial, _ *Observations) { r.Generator.Cores, r.Generator.CPUSeconds = 2, 0.4 }, "", "", false},
		{"busy producer", func(_ *trial, o *Observations) { o.ProducerUtilization = 0.81 }, "generator-bound/producer-busy", "80%", false},
		{"late generator", func(r *trial, _ *Observations) { r.Latency.Lateness = &result.Histogram{P99: 5.1} }, "generator-bound/generator-late", "5.1 ms", false},
		{"lateness of a quarter of P99", func(r *trial, _ *Observations) { r.Latency.Lateness = &result.Histogram{P99: 5} }, "", "", false},
		{"buffer pool", func(_ *trial, o *Observations) { o.IsBufferPoolExhausted = true }, "generator-bound/buffer-pool-exhausted", "", false},
		{"record limit", func(r *trial, o *Observations) { r.OfferedRate, o.RateLimit = 0, RateLimit{26_000, 0} }, "generator-bound/max-rate-reached", "26000 records/s", false},
		{"byte limit", func(r *trial, o *Observations) { r.OfferedRate, o.RateLimit = 0, RateLimit{1e9, 1e6} }, "generator-bound/max-rate-reached", "1000000 bytes/s", false},
		{"paced at the limit", func(_ *trial, o *Observations) { o.RateLimit.RecordsPerSec = 26_000 }, "", "", false},
		{"batch size", func(_ *trial, o *Observations) { o.BatchSize = 101 }, "setting-ignored/batch-size-limited", "100 bytes", false},
		{"throttled", func(r *trial, _ *Observations) { r.Wire.ThrottleSeconds = 4 }, "throttled/producers-throttled", "3.0 of 3.0 s", false},
		{"errors", func(r *trial, _ *Observations) {
			r.Records.Failed, r.Records.Unknown, r.Wire.Errors = 1, 2, map[string]int64{"B": 1, "A": 2}
		}, "records-failed/produce-errors", "3 records failed or got no response (A, B)", false},
		{"not logged", func(r *trial, _ *Observations) { r.Records.Logged = new(int64(96)) }, "records-failed/records-not-logged", "4 records", false},
		{"fault", func(r *trial, o *Observations) {
			r.Records.Logged, r.Fault, o.LatencyShift = new(int64(96)), &result.Fault{}, 9
		}, "", "", false},
		{"no samples", func(r *trial, _ *Observations) { r.Latency.Ack = nil }, "few-samples/no-latency-samples", "", false},
		{"few samples", func(r *trial, _ *Observations) { r.Latency.Ack.Count-- }, "few-samples/few-latency-samples", "9999 records", false},
		{"latency shift", func(_ *trial, o *Observations) { o.LatencyShift = 0.4 }, "unsettled/latency-shifted", "0.4 times", false},
		{"paced throughput shift", func(_ *trial, o *Observations) { o.ThroughputShift, o.LatencyShift = 9, 2 }, "", "", false},
		{"throughput shift", func(r *trial, o *Observations) { r.OfferedRate, o.ThroughputShift = 0, 1.4 }, "unsettled/throughput-shifted", "1.4 times", false},
	} {
		trial, observations := newHealthyTrial()
		c.modify(trial, &observations)
		findings := Diagnose(trial, observations)
		var actual []string
		for _, w := range findings.Warnings {
			actual = append(actual, string(w.Kind)+"/"+string(w.Code))
		}
		if strings.Join(actual, " ") != c.expected || findings.IsSaturated != c.isSaturated || c.message != "" && !strings.Contains(findings.Warnings[0].Message, c.message) {
			t.Errorf("%s: got %+v, expected %q with %q, saturated %v", c.name, findings, c.expected, c.message, c.isSaturated)
		}
	}
}

func TestCheckLeaderBalance(t *testing.T) {
	for _, c := range []struct {
		leaderCounts []int
		fault        *result.Fault
		expected     int
	}{{[]int{2, 1, 1}, nil, 0}, {[]int{5, 4, 3}, nil, 0}, {[]int{6, 3, 3}, nil, 1}, {[]int{6, 6}, nil, 1}, {[]int{6, 6}, &result.Fault{}, 0}} {
		trial := &result.Trial{Wire: &result.Wire{}, Fault: c.fault}
		for _, count := range c.leaderCounts {
			trial.Wire.Brokers = append(trial.Wire.Brokers, result.BrokerLoad{LeaderCount: count})
		}
		if actual := CheckLeaderBalance(trial, 3); len(actual) != c.expected {
			t.Errorf("leader counts %v: got %v, expected %d warnings", c.leaderCounts, actual, c.expected)
		}
	}
}

func TestIdleShardsDoNotHideCPUBoundShard(t *testing.T) {
	busy, idle := result.Generator{Cores: 1.9, CoresAvailable: 2}, result.Generator{Cores: 0.1, CoresAvailable: 2}
	trial := &result.Trial{Generator: result.Generator{Cores: 2, CoresAvailable: 4}, Shards: []result.Shard{{Generator: idle}, {Generator: busy}}}
	if actual := FindCPUBoundGenerator(trial); actual == nil || *actual != busy {
		t.Errorf("got %v, expected %v", actual, busy)
	}
}
