package workloads

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

// expectCleanAudit checks that the given number of records were acknowledged, and read once by each group.
func expectCleanAudit(t *testing.T, trial result.Trial, records int64, groups int) {
	t.Helper()
	if a := trial.Audit; a.Verdict != result.Held || len(a.Examples) > 0 || a.Removed+a.Unseen+a.Foreign > 0 {
		t.Errorf("the audit found %+v", a)
	}
	if n := trial.Records; n.Acked != records || n.Failed+n.Unknown+n.Unsent > 0 || trial.Consumption.Records != records*int64(groups) {
		t.Errorf("got %+v and %+v, expected %d records", n, trial.Consumption, records)
	}
	if h := trial.Latency.EndToEnd; trial.Wire != nil && h.Count != trial.Consumption.Records {
		t.Errorf("%d records were timed of %+v", h.Count, trial.Consumption)
	}
}

func TestEachWorkloadInEachMode(t *testing.T) {
	for _, workload := range []config.Workload{config.EndToEnd, config.Consume, config.CatchUp, config.Transform} {
		for i, mode := range config.Modes {
			t.Run(fmt.Sprint(workload, " ", mode), func(t *testing.T) {
				t.Parallel()
				f, _ := newFakeFixture(t, workload, mode)
				if i%2 == 0 {
					f.Settings.Keys, f.Settings.Headers, f.Settings.RecordSize = config.ZipfKeys, 2, config.SizeRange{Min: 0, Max: 200}
				}
				if workload == config.CatchUp {
					f.Rate = 10_000
				}
				trial := f.mustRun()
				expectCleanAudit(t, trial, 2000, 1)
				expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 1e9)
				switch workload {
				case config.Consume:
					expectBetween(t, "time to join", trial.Consumption.JoinSeconds, 1e-9, unbounded)
				case config.CatchUp: // the first record waits for half of the trial
					expectBetween(t, "longest latency", trial.Latency.EndToEnd.Max, 100, unbounded)
					expectBetween(t, "time to drain", trial.CatchUp.DrainSeconds, 1e-9, unbounded)
				default:
					s, mean := trial.Stages.Mean, trial.Latency.EndToEnd.Mean
					expectBetween(t, "sum of the stages", s.BehindSchedule+s.Batching+s.Waiting+s.Broker+s.Commit+s.Delivery, 0.998*mean, 1.002*mean)
				}
			})
		}
	}
}

func TestGroupsMembersAndOffsetCommits(t *testing.T) {
	for _, offsetCommit := range []config.OffsetCommit{config.CommitNever, config.CommitAuto, config.CommitSync, config.CommitAsync, config.CommitPerRecord} {
		t.Run(string(offsetCommit), func(t *testing.T) {
			t.Parallel()
			f, fake := newFakeFixture(t, config.EndToEnd, config.ModeIdempotent)
			s := &f.Settings
			s.OffsetCommit, s.Groups, s.Members, s.Topics, s.Producers, s.Keys = offsetCommit, 2, 2, 2, 2, config.UniformKeys
			f.Rate, f.Options.NumRecords = 1000, 200
			commits := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Observe: true, Count: -1})
			expectCleanAudit(t, f.mustRun(), 200, 2)
			switch hits := float64(commits.Hits()); offsetCommit {
			case config.CommitNever:
				expectBetween(t, "commits", hits, 0, 0)
			case config.CommitPerRecord: // each member may be stopped in its last
				expectBetween(t, "commits", hits, 400-4, unbounded)
			case config.CommitAuto: // its interval is longer than this trial
				expectBetween(t, "commits", hits, 0, 50)
			default:
				expectBetween(t, "commits", hits, 1, unbounded)
			}
		})
	}
}

func TestAbortsAreReadOnlyUnderReadUncommitted(t *testing.T) {
	t.Parallel()
	for isolation, expected := range map[config.Isolation]int64{config.ReadCommitted: 0, config.ReadUncommitted: 600} {
		f, _ := newFakeFixture(t, config.EndToEnd, config.ModeTransactional)
		f.Settings.Isolation, f.Settings.CommitRecords, f.Settings.AbortRate, f.Options.NumRecords = isolation, 100, 1.0/3, 1800
		trial := f.mustRun()
		if a := trial.Audit; a.Verdict != result.Held || a.AbortedRead != expected || a.Lost+a.Duplicated+a.Reordered > 0 || trial.Records.Aborted != 600 {
			t.Errorf("%s: got %+v and %+v", isolation, a, trial.Records)
		}
	}
}

func TestAnAcknowledgedRecordThatIsNotInTheLogIsLost(t *testing.T) {
	t.Parallel()
	for mode, expected := range map[config.Mode]result.Verdict{config.ModeAcksLeader: result.Held, config.ModeAcksAll: result.Broken} {
		f, fake := newFakeFixture(t, config.EndToEnd, mode)
		f.Settings.Partitions, f.Settings.BatchSize, f.Options.NumRecords = 1, 0, 50
		fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if bytes.Contains(request.AppendTo(nil), []byte("wake-up")) {
				return nil, nil, false
			}
			response := request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{{Topic: "t-0", Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)}}
			return response, nil, true
		})
		if a := f.mustRun().Audit; a.Verdict != expected || a.Lost != 1 || a.Duplicated+a.Reordered > 0 {
			t.Errorf("%s: got %+v", mode, a)
		}
	}
}

func TestRecordsAlreadyInAnExistingTopicAreNotAnomalies(t *testing.T) {
	t.Parallel()
	f, _ := newFakeFixture(t, config.Produce, config.ModeTransactional)
	f.Settings.ReplicationFactor = 1 // no record is sent to probe replication
	f.mustRun()
	f.Settings.ExistingTopic, f.Settings.Workload = true, config.EndToEnd
	expectCleanAudit(t, f.mustRun(), 2000, 1)
	f.Settings.Workload, f.Options.NumRecords = config.Consume, 0
	if trial := f.mustRun(); trial.Consumption.Records != 4000 || trial.Audit != nil {
		t.Errorf("got %+v and %+v", trial.Consumption, trial.Audit)
	}
}

func TestTransformGivesEachInputOneOutputDespiteAborts(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"v1": kversion.V3_9_0(), "v2": kversion.Stable()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, _ := newFakeFixture(t, config.Transform, config.ModeTransactional, kfake.MaxVersions(versions))
			s := &f.Settings
			s.Producers, s.Keys, s.CommitRecords, s.AbortRate, s.PoisonRate = 2, config.UniformKeys, 150, 0.3, 0.1
			trial := f.mustRun()
			expectCleanAudit(t, trial, 2000, 1)
			expectBetween(t, "aborted", float64(trial.Records.Aborted), 1, unbounded)
			expectBetween(t, "dead letters", float64(trial.Consumption.DeadLetters), 190, 210)
		})
	}
}

func TestInputThatWasNeverTransformedIsUnsent(t *testing.T) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.Transform, config.ModeIdempotent)
	f.pace(5000, 400*time.Millisecond)
	f.MaxScheduleLag, f.Settings.Partitions, f.Settings.PoisonRate = 2*time.Second, 1, 0
	seen := map[kmsg.Request]bool{}
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "t-output", Err: kerr.NotEnoughReplicas, Count: -1, When: func(request kmsg.Request) bool {
		seen[request] = true
		return len(seen) > 2 // one probes replication, and one has the first outputs
	}})
	trial := f.mustRun()
	if n := trial.Records; !trial.Saturated || n.Unsent == 0 || n.Acked+n.Unsent != 2000 {
		t.Errorf("saturated: %t, with %+v", trial.Saturated, n)
	}
}

func TestConsumersThatReceiveNothingGiveAnError(t *testing.T) {
	t.Parallel()
	f, _ := newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
	f.Settings.Workload = config.Consume
	f.pace(1000, 100*time.Millisecond)
	_, err := f.tryRun()
	expectError(t, err, "the consumers received nothing from topic t-0")

	for key, c := range map[kmsg.Key]struct {
		brokerErr *kerr.Error
		advice    string
	}{kmsg.Fetch: {kerr.TopicAuthorizationFailed, "ACL Read on topic t-0"}, kmsg.JoinGroup: {kerr.GroupAuthorizationFailed, "--group-prefix"}} {
		f, fake := newFakeFixture(t, config.EndToEnd, config.ModeAcksLeader)
		f.Settings.OffsetCommit = config.CommitSync
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: c.brokerErr, Count: -1})
		_, err := f.tryRun()
		expectError(t, err, c.advice)
	}
}
