package workloads

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

func newProbeFixture(t *testing.T) (*fixture, *kfake.Cluster) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.Produce, config.ModeAcksLeader, kfake.NumBrokers(1))
	f.Settings.Probes, f.Settings.ReplicationFactor = config.ProbesOn, 1
	f.pace(200, time.Second)
	return f, fake
}

func countProbeRecords(f *fixture) int64 {
	return must(f.Admin.ListOffsets(f.t.Context(), "probes", kafka.LogEndOffset))[0]
}

func TestProbesSendNothingDuringPause(t *testing.T) {
	f, _ := newProbeFixture(t)
	f.pace(200, time.Hour)
	stream := must(Open(t.Context(), f.completeConfig()))
	defer stream.Close()
	for i := 0; i < 100 && countProbeRecords(f) < 8; i++ {
		if err := stream.Run(t.Context(), 200*time.Millisecond); err != nil {
			t.Fatal(err)
		}
	}
	countBeforePause := countProbeRecords(f)
	time.Sleep(4 * pacedProbeInterval)
	const maxInFlight = 2
	expectBetween(t, "records written in the pause", float64(countProbeRecords(f)-countBeforePause), 0, maxInFlight)
	trial := must(stream.Finish(t.Context()))
	b := trial.Probes.Brokers[0]
	expectBetween(t, "measured writes", float64(b.AcksLeader.Count+b.AcksAll.Count), 1, float64(countProbeRecords(f)-1))
	expectBetween(t, "load records", float64(trial.Records.Acked), 200*trial.MeasuredSeconds-1, 200*trial.MeasuredSeconds+1)
}

func TestProbesCountUnderMaxRate(t *testing.T) {
	f, _ := newProbeFixture(t)
	f.MaxRecordRate = 204
	startedAt := time.Now()
	trial := f.mustRun()
	expectBetween(t, "probe records", float64(countProbeRecords(f)), 0, 1+4*time.Since(startedAt).Seconds())
	expectBetween(t, "load records", float64(trial.Records.Acked), 200, 200)

	c := StreamConfig{MaxRecordRate: 1000}
	if rate := c.reserveProbeRate(topicSet{{Topic: result.Topic{Partitions: 30}}}); rate != 10 || c.MaxRecordRate != 990 {
		t.Errorf("a closed loop has %v records/s for probes and %v for the load, expected 10 and 990", rate, c.MaxRecordRate)
	}
}

type resourcesWithoutProbeTopic struct{ Resources }

func (resourcesWithoutProbeTopic) ProbeTopic(context.Context, result.Topic, [][]int32) (string, error) {
	return "", errors.New("too many partitions")
}

func TestRejectedProbeTopicCostsOnlyProbes(t *testing.T) {
	f, _ := newProbeFixture(t)
	f.Resources = resourcesWithoutProbeTopic{f}
	trial := f.mustRun()
	if expectWarning(t, trial, result.Restricted); trial.Probes != nil || trial.Records.Acked != 200 {
		t.Errorf("got probes %v and records %+v", trial.Probes, trial.Records)
	}
}

func TestUnauthorizedProbesAreNotRetried(t *testing.T) {
	f, fake := newProbeFixture(t)
	f.pace(200, 2*probeRetryBackoff)
	var rejectedCount atomic.Int64
	fake.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		request := r.(*kmsg.ProduceRequest)
		if fake.KeepControl(); !strings.HasSuffix(request.Topics[0].Topic, "probes") {
			return nil, nil, false
		}
		rejectedCount.Add(1)
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "probes", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return response, nil, true
	})
	trial := f.mustRun()
	expectWarning(t, trial, result.Restricted)
	expectBetween(t, "rejected probes", float64(rejectedCount.Load()), 1, 2)
	expectBetween(t, "load records", float64(trial.Records.Acked), 400, 400)
}

func TestEveryProbeMeasuresStalledBroker(t *testing.T) {
	f, fake := newProbeFixture(t)
	const stall = time.Second
	f.pace(20, 2*stall)
	var writeCount atomic.Int64
	fake.ControlKey(kmsg.Produce.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		// The first write of each probe is not measured.
		if r.(*kmsg.ProduceRequest).Topics[0].Topic == "probes" && writeCount.Add(1) == 5 {
			time.Sleep(stall) // blocks the whole broker
		}
		return nil, nil, false
	})
	probes := f.mustRun().Probes
	for _, kind := range []result.ProbeKind{result.NoLogProbe, result.AcksLeaderProbe, result.AcksAllProbe} {
		times := probes.Brokers[0].GetTimes(kind)
		expectBetween(t, string(kind)+", total time", times.Mean*float64(times.Count), toMillis(stall)/4, unbounded)
	}
}

func TestProbeSamplesSpanLongTrial(t *testing.T) {
	var samples probeSamples
	samples.add(0.5, false)
	for i := range 100_000 {
		samples.add(float64(i+1), true)
	}
	times := samples.summarize()
	expectBetween(t, "minimum", times.Min, 0.5, 0.5)
	expectBetween(t, "mean", times.Mean, 50_000, 50_001)
	expectBetween(t, "typical", times.Typical, 49_500, 50_500)
	expectBetween(t, "retained samples", float64(len(samples.retained)), 256, 511)
}

func TestProbeThatOutlastsItsSliceIsDiscardedOnEmulatedNetwork(t *testing.T) {
	f, _ := newProbeFixture(t)
	endedCtx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		isEmulated, isKept bool
		sliceCtx           context.Context
	}{{true, true, t.Context()}, {true, false, endedCtx}, {false, true, endedCtx}} {
		f.Settings.EmulatedNetwork = c.isEmulated
		m := &measurement{env: &environment{StreamConfig: f.StreamConfig}}
		collector := &probeCollector{workload: &loadWorkload{load: &load{measurement: m}}, ctx: t.Context()}
		p := &probe{kind: result.NoLogProbe, broker: kafka.Broker{Address: f.Dialer.BootstrapServers()[0]}}
		must(collector.runProbe(p, probeAttempt{sliceCtx: c.sliceCtx}))
		if minimum := p.samples.times.Min; (minimum > 0) != c.isKept {
			t.Errorf("%+v: got a minimum of %v ms", c, minimum)
		}
	}
}
