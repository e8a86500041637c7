package diagnostics

import (
	"math"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// testTrial is a healthy paced trial of 10 s with acks=all, on three brokers that follow each other.
type testTrial struct{ *result.Trial }

func newTestTrial() testTrial {
	stages := result.StageDurations{Batching: 2, Broker: 2, Delivery: 0.5}
	t := &result.Trial{
		Mode: config.ModeIdempotent, OfferedRate: 3000, MeasuredSeconds: 10, Numbers: map[string]float64{"max-in-flight": 5, "batch-size": 16384},
		Latency: result.Latencies{EndToEnd: &result.Histogram{}, Lateness: &result.Histogram{P999: 1}},
		Stages:  &result.Stages{Mean: stages, Typical: stages, Slowest: stages},
		Wire:    &result.Wire{Seconds: 10, Batches: 2000, WireBytes: 3e6}, Probes: &result.Probes{},
	}
	t.Stages.Slowest.Broker = 12
	newTimes := func(millis float64) result.ProbeTimes {
		return result.ProbeTimes{Count: 100, Min: millis / 2, Mean: millis, Typical: millis}
	}
	for id, followers := range [][]int32{{2, 3}, {1, 3}, {1, 2}} {
		t.Wire.Brokers = append(t.Wire.Brokers, result.BrokerLoad{ID: int32(id + 1), Requests: 600, Records: 10_000, MeanMillis: 2})
		t.Probes.Brokers = append(t.Probes.Brokers, result.BrokerProbes{
			ID: int32(id + 1), Followers: followers, TCPMillis: 0.1, NoLog: newTimes(0.4), AcksLeader: newTimes(0.8), AcksAll: newTimes(1.8),
		})
	}
	return testTrial{t}
}

// addStage lengthens a stage of the load, for every record.
func (t testTrial) addStage(add func(*result.StageDurations)) {
	add(&t.Stages.Mean)
	add(&t.Stages.Typical)
	add(&t.Stages.Slowest)
}

// slowDown adds millis to the load, and to the probes of the given brokers that wait for what kind does.
func (t testTrial) slowDown(kind result.ProbeKind, millis float64, brokers ...int32) {
	t.addStage(func(s *result.StageDurations) { s.Broker += millis })
	for _, id := range brokers {
		for _, k := range []result.ProbeKind{result.AcksAllProbe, result.AcksLeaderProbe, result.NoLogProbe} {
			times := t.Probes.FindBroker(id).GetTimes(k)
			if times.Min, times.Mean, times.Typical = times.Min+millis, times.Mean+millis, times.Typical+millis; k == kind {
				break
			}
		}
	}
}

func getTestTime(second float64) time.Time { return time.UnixMilli(int64(1e12 + 1000*second)) }

// stall delays the probes of one kind by 300 ms every 2 s.
func (t testTrial) stall(kind result.ProbeKind, brokers ...int32) {
	t.Stages.Slowest.Broker = 290
	for second := 1.0; second < 10; second += 2 {
		for _, id := range brokers {
			t.Probes.AddDelays(result.ProbeDelay{Kind: kind, Broker: id, Ended: getTestTime(second), Millis: 300})
		}
	}
}

func (t testTrial) pauseBroker3() {
	t.stall(result.NoLogProbe, 3)
	t.stall(result.AcksLeaderProbe, 3)
	t.stall(result.AcksAllProbe, 1, 2, 3)
}

// reportGC gives broker 3 a GC time of 300 ms in the half second before firstEnd, and every 2 s afterwards.
func (t testTrial) reportGC(firstEnd float64) {
	usage := result.BrokerUsage{ID: 3, Seconds: 10, Counters: result.BrokerCounters{result.GCMillis: 1500}}
	for second := firstEnd; second <= 10; second += 2 {
		usage.GC = append(usage.GC, result.GCInterval{Ended: getTestTime(second), Seconds: 0.5, Millis: 300})
	}
	t.BrokerMetrics = &result.BrokerMetrics{Brokers: []result.BrokerUsage{usage}}
}

func TestFindBottleneck(t *testing.T) {
	const noBroker = -1
	type durations = result.StageDurations
	for name, c := range map[string]struct {
		plant    func(testTrial)
		cause    result.Cause
		broker   int32
		evidence string
	}{
		"healthy": {func(testTrial) {}, result.CauseNone, noBroker, "No cause stands out"},
		"empty":   {func(t testTrial) { *t.Trial = result.Trial{} }, result.CauseNone, noBroker, "No cause stands out"},
		"linger":  {func(t testTrial) { t.Stages.Slowest.Batching = 100 }, result.CauseLinger, noBroker, "lower --linger"},
		"full batches": {
			func(t testTrial) { t.Stages.Slowest.Batching, t.Wire.Batches = 100, 200 }, result.CauseLinger, noBroker, "--batch-size",
		},
		"late generator": {
			func(t testTrial) { t.Stages.Slowest.BehindSchedule, t.Latency.Lateness.P999 = 90, 100 }, result.CauseGenerator, noBroker, "behind its schedule",
		},
		"backpressure is not the generator": {
			func(t testTrial) { t.addStage(func(s *durations) { s.BehindSchedule += 90 }) }, result.CauseClientQueue, noBroker, "--max-in-flight",
		},
		"requests that queue at the broker": {func(t testTrial) {
			t.slowDown(result.AcksAllProbe, 20, 1, 2, 3)
			t.addStage(func(s *durations) { s.Broker, s.Waiting = 100, 500 })
		}, result.CauseReplication, noBroker, "21 ms for the followers"},
		"proxied network": {func(t testTrial) { t.slowDown(result.NoLogProbe, 20, 1, 2, 3) }, result.CauseNetwork, noBroker, "round trip takes 20 ms"},
		"slow follower":   {func(t testTrial) { t.slowDown(result.AcksAllProbe, 20, 1, 3) }, result.CauseReplication, 2, "broker 2"},
		"slow disk":       {func(t testTrial) { t.slowDown(result.AcksLeaderProbe, 10, 2) }, result.CauseLogAppend, 2, "on broker 2"},
		"fsync on leaders and followers": {func(t testTrial) {
			t.Topic.Config = map[string]string{"flush.messages": "1"}
			t.slowDown(result.AcksLeaderProbe, 5, 1, 2, 3)
			t.slowDown(result.AcksAllProbe, 9, 1, 2, 3)
		}, result.CauseLogAppend, noBroker, "fsync"},
		"slow followers under acks=1": {func(t testTrial) {
			t.slowDown(result.AcksAllProbe, 20, 1, 2, 3)
			t.Mode = config.ModeAcksLeader
			t.addStage(func(s *durations) { s.Broker, s.Delivery = 1, 35 })
		}, result.CauseReplication, noBroker, "in delivery"},
		"pausing replica": {testTrial.pauseBroker3, result.CauseReplication, 3, "P99 is replication: broker 3 stalls for about 300 ms every 2 s;"},
		"pausing leader": {func(t testTrial) {
			t.pauseBroker3()
			t.Wire.Brokers = t.Wire.Brokers[2:]
		}, result.CauseRequestQueue, 3, "--broker-metrics"},
		"stalled replica fetches": {func(t testTrial) { t.stall(result.AcksAllProbe, 1, 2) }, result.CauseReplication, 3, "replication to broker 3"},
		"distant followers do not stall": {func(t testTrial) {
			t.stall(result.AcksAllProbe, 1, 2)
			t.slowDown(result.AcksAllProbe, 400, 1, 2, 3)
		}, result.CauseReplication, noBroker, "for the followers"},
		"stalled disk":    {func(t testTrial) { t.stall(result.AcksLeaderProbe, 2) }, result.CauseLogAppend, 2, "appends on broker 2"},
		"stalled network": {func(t testTrial) { t.stall(result.NoLogProbe, 1, 2, 3) }, result.CauseNetwork, noBroker, "together"},
		"stalled machine": {func(t testTrial) { t.pauseBroker3(); t.stall(result.TimerProbe, 0) }, result.CauseGenerator, noBroker, "whole machine"},
		"stalls in a sliced trial": {
			func(t testTrial) { t.pauseBroker3(); t.MeasuredSeconds = 3 }, result.CauseReplication, 3, "stalls 5 times for about 300 ms;",
		},
		"more stalls than are saved": {func(t testTrial) {
			t.MeasuredSeconds, t.Stages.Slowest.Broker = 7200, 290
			for second := 1.0; second < t.MeasuredSeconds; second += 2 {
				t.Probes.AddDelays(result.ProbeDelay{Kind: result.NoLogProbe, Broker: 3, Ended: getTestTime(second), Millis: 220})
				t.Probes.AddDelays(result.ProbeDelay{Kind: result.AcksAllProbe, Broker: 1, Ended: getTestTime(second), Millis: 300})
				t.Probes.AddDelays(result.ProbeDelay{Kind: result.AcksAllProbe, Broker: 2, Ended: getTestTime(second + 1), Millis: 30})
			}
		}, result.CauseReplication, 3, "broker 3 stalls for about 300 ms every 2 s"},
		"one short stall": {func(t testTrial) {
			t.Stages.Slowest.Broker = 70
			t.Probes.AddDelays(result.ProbeDelay{Kind: result.NoLogProbe, Broker: 3, Ended: getTestTime(1), Millis: 70})
		}, result.CauseNone, noBroker, ""},
		"busy machine": {func(t testTrial) { t.OfferedRate, t.Generator.MachineUtilization = 0, 0.95 }, result.CauseGenerator, noBroker, "this machine's CPU: it was 95% busy"},
		"busy machine without probes": {
			func(t testTrial) { t.OfferedRate, t.Generator.MachineUtilization, t.Probes = 0, 0.95, nil }, result.CauseNone, noBroker, "unknown without probes",
		},
		"stalls too rare for P99": {func(t testTrial) { t.pauseBroker3(); t.MeasuredSeconds = 3600 }, result.CauseNone, noBroker, ""},
		"GC in the stalls":        {func(t testTrial) { t.pauseBroker3(); t.reportGC(1.2) }, result.CauseGC, 3, "1500 ms of GC pauses"},
		"GC between the stalls":   {func(t testTrial) { t.pauseBroker3(); t.reportGC(2) }, result.CauseReplication, 3, "do not explain"},
		"short frequent GC":       {func(t testTrial) { t.reportGC(2) }, result.CauseGC, 3, "15% of the time"},
		"quota":                   {func(t testTrial) { t.Wire.ThrottleSeconds = 4 }, result.CauseThrottle, noBroker, "40% of the time"},
		"quota while running":     {func(t testTrial) { t.Wire, t.Probes.ThrottledCount = nil, 1 }, result.CauseThrottle, noBroker, ""},
		"commit interval":         {func(t testTrial) { t.Stages.Slowest.Commit = 500 }, result.CauseTransaction, noBroker, "--commit-interval"},
		"slow consumer":           {func(t testTrial) { t.Stages.Slowest.Delivery = 500 }, result.CauseConsumer, noBroker, "--members"},
		"no probes": {
			func(t testTrial) { t.Probes, t.Stages.Slowest.Broker, t.Wire.Brokers[1].MeanMillis = nil, 300, 50 }, result.CauseNone, 2, "unknown without probes",
		},
		"skew and retries": {
			func(t testTrial) { t.Wire.PartitionSkew, t.Wire.Retries = 2.5, map[string]int64{"NOT_LEADER": 1} }, result.CauseNone, noBroker,
			"2.5 times the mean record count; requests were retried after NOT_LEADER",
		},
		"max: busy generator": {
			func(t testTrial) { t.OfferedRate, t.Generator = 0, result.Generator{Cores: 1.9, CoresAvailable: 2} }, result.CauseGenerator, noBroker, "throughput limit",
		},
		"max: one request in flight": {func(t testTrial) { t.OfferedRate, t.Numbers["max-in-flight"] = 0, 1 }, result.CauseClientQueue, noBroker, "allows 1"},
		"max: distant followers": {
			func(t testTrial) { t.OfferedRate = 0; t.slowDown(result.AcksAllProbe, 20, 1, 2, 3) }, result.CauseReplication, noBroker, "throughput limit",
		},
		"max: followers that acks=1 ignores": {func(t testTrial) {
			t.OfferedRate, t.Mode = 0, config.ModeAcksLeader
			t.stall(result.AcksAllProbe, 1, 2)
			t.slowDown(result.AcksAllProbe, 20, 1, 2, 3)
		}, result.CauseNone, noBroker, "--batch-size"},
	} {
		trial := newTestTrial()
		c.plant(trial)
		b, broker := FindBottleneck(trial.Trial), int32(noBroker)
		if b.Broker != nil {
			broker = *b.Broker
		}
		if b.Cause != c.cause || broker != c.broker || !strings.Contains(b.Evidence, c.evidence) {
			t.Errorf("%s: got %s, broker %d, %q; expected %s, broker %d, %q", name, b.Cause, broker, b.Evidence, c.cause, c.broker, c.evidence)
		}
	}
}

func TestClusterStagesAddUpToTimeAtBroker(t *testing.T) {
	trial := newTestTrial()
	trial.slowDown(result.AcksAllProbe, 8, 1)
	trial.Stages.Mean.Broker, trial.Wire.ThrottleSeconds, trial.Wire.Brokers[0].Records = 15.8, 1, 20_000
	merged, _ := result.Merge(result.Sequential, []*result.Trial{trial.Trial, trial.Trial})
	for _, s := range []*result.ClusterStages{InferClusterStages(trial.Trial), InferClusterStages(&merged)} {
		actual := []float64{s.Network, s.RequestQueue, s.LogAppend, s.Replication, s.Throttle, s.ConnectionQueue}
		for i, expected := range []float64{0.1, 0.3, 0.4, 5, 1, 9} {
			if math.Abs(actual[i]-expected) > 1e-9 {
				t.Errorf("stage %d of %+v: expected %v", i, *s, expected)
			}
		}
	}
	if trial.Mode = config.ModeAcksLeader; InferClusterStages(trial.Trial).Replication != 0 {
		t.Error("acks=1 has a replication stage")
	}
}
