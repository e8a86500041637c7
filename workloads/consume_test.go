package workloads

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// newFilledTopicFixture returns a consume trial on an existing topic that holds 2,000 records of 1,000 bytes.
func newFilledTopicFixture(t *testing.T) (*fixture, *kfake.Cluster) {
	f, fake := newFakeFixture(t, config.Produce, config.ModeIdempotent)
	s := &f.Settings
	s.ReplicationFactor, s.RecordSize = 1, config.SizeRange{Min: 1000, Max: 1000}
	f.mustRun()
	s.ExistingTopic, s.Workload, s.RecordSize = true, config.Consume, config.Defaults().RecordSize
	return f, fake
}

func expectMessage(t *testing.T, trial result.Trial, kind result.WarningKind, text string) {
	t.Helper()
	if !slices.ContainsFunc(trial.Warnings, func(w result.Warning) bool { return w.Kind == kind && strings.Contains(w.Message, text) }) {
		t.Errorf("no %s warning with %q in %+v", kind, text, trial.Warnings)
	}
}

func TestMaxRateCapsConsumers(t *testing.T) {
	t.Parallel()
	f, _ := newFilledTopicFixture(t)
	f.MaxRecordRate, f.Settings.Members = 4000, 2
	trial := f.mustRun()
	expectBetween(t, "records read", float64(trial.Consumption.Records), 2000, 2000)
	expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 4000)

	f.Settings.Groups, f.Settings.Members = 2, 1
	expectBetween(t, "records/s of each of two groups", f.mustRun().Throughput.RecordsPerSec, 1, 3000)
	f.Settings.Groups = 1

	// The cap in records assumes 100 bytes each, and must not apply to this topic's larger records.
	f.Options.MaxRate, f.MaxRecordRate = config.Rate{Bytes: 4e6}, 40_000
	expectBetween(t, "bytes/s", f.mustRun().Throughput.BytesPerSec, 1, 4e6)
}

func TestMaxRateCapsTheDrainOfACatchUp(t *testing.T) {
	t.Parallel()
	f, _ := newFakeFixture(t, config.CatchUp, config.ModeIdempotent)
	f.pace(1000, 4*time.Second)
	f.MaxRecordRate = 1000
	trial := f.mustRun()
	// Consuming starts 2 s late and is no faster than producing, so in any order the records wait that long on average.
	expectBetween(t, "mean latency", trial.Latency.EndToEnd.Mean, 1900, unbounded)
	expectCleanAudit(t, trial, 4000, 1)
	expectMessage(t, trial, result.DrainCapped, "--max-rate")
}

func TestConsumeWarnsOfFewerRecordsThanRequested(t *testing.T) {
	t.Parallel()
	f, _ := newFilledTopicFixture(t)
	f.Options.NumRecords = 1_000_000
	expectMessage(t, f.mustRun(), result.FewSamples, "2,000 of the 1,000,000")
}

func TestConsumeThroughputIncludesAnOutageAtTheEnd(t *testing.T) {
	t.Parallel()
	f, fake := newFilledTopicFixture(t)
	f.Settings.MaxPartitionFetchBytes = 1 // one batch from each partition in a fetch
	f.pace(0, time.Second)
	fetches := map[kmsg.Request]bool{}
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError, Count: -1, When: func(request kmsg.Request) bool {
		fetches[request] = true
		return len(fetches) > 6
	}})
	trial := f.mustRun()
	expectBetween(t, "records read", float64(trial.Consumption.Records), 1, 1999)
	expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 0, float64(trial.Consumption.Records))
}

func TestFailuresWhileFillingAreReported(t *testing.T) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.Consume, config.ModeAcksAll)
	f.Settings.ReplicationFactor = 1
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord, Count: 1})
	trial := f.mustRun()
	expectBetween(t, "failed records", float64(trial.Records.Failed), 1, 1999)
	expectMessage(t, trial, result.RecordsFailed, "While filling the topic")
}

func TestAClosedLoopWhoseConsumersFallBehindIsSaturated(t *testing.T) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.EndToEnd, config.ModeAcksLeader)
	f.Settings.OffsetCommit, f.Options.Duration = config.CommitPerRecord, time.Second
	delayOffsetCommits(fake, 20*time.Millisecond)
	trial := f.mustRun()
	unread := float64(2000 - trial.Latency.EndToEnd.Count)
	expectBetween(t, "records without an end-to-end latency", unread, 1500, 1999)
	expectBetween(t, "unread records", float64(trial.CountUnread()), unread, unread)
	if expectMessage(t, trial, result.ConsumersBehind, "lower bound"); !trial.Saturated {
		t.Error("the trial is not saturated")
	}
}

// The fault starts after the first interval has been logged, so that the race detector sees both.
func TestAFaultTrialSplitsItsLatencyIntoPhases(t *testing.T) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.EndToEnd, config.ModeIdempotent)
	f.pace(200, 6*time.Second)
	f.InjectFault = func(_ context.Context, scene FaultTarget) (*result.Fault, error) {
		scene.OnInject()
		fault := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
		time.Sleep(500 * time.Millisecond)
		fault.Remove()
		return &result.Fault{Observed: true}, nil
	}
	trial := f.mustRun()
	expectCleanAudit(t, trial, 1200, 1)
	expectBetween(t, "start of the fault", trial.Fault.InjectedAt, 1.2, unbounded)
	expectBetween(t, "longest ack latency during the fault", trial.Fault.During.Ack.Max, 250, unbounded)
	var phased int64
	for _, phase := range []result.Latencies{trial.Fault.Before, trial.Fault.During, trial.Fault.After} {
		if phase.Ack != nil {
			phased += phase.Ack.Count
		}
	}
	expectBetween(t, "latencies in the three phases", float64(phased), 1200, 1200)
}
