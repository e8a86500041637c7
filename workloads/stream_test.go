package workloads

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

// pauseLength exceeds any latency that a busy machine adds, so a pause that is counted cannot pass for noise.
const pauseLength = 5 * time.Second

func (f *fixture) open() *Stream {
	f.t.Helper()
	stream, err := Open(f.t.Context(), f.completeConfig())
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(stream.Close)
	return stream
}

// runInSlices runs the whole schedule, and sleeps for pause after the first slice.
func (f *fixture) runInSlices(length, pause time.Duration) result.Trial {
	f.t.Helper()
	stream := f.open()
	for stream.Remaining() > 0 {
		if err := stream.Run(f.t.Context(), length); err != nil {
			f.t.Fatal(err)
		}
		time.Sleep(pause)
		pause = 0
	}
	return must(stream.Finish(f.t.Context()))
}

// runConcurrently runs subtests that mostly sleep, without the limit of -test.parallel.
func runConcurrently[T any](t *testing.T, cases []T, test func(*testing.T, T)) {
	t.Parallel()
	var running sync.WaitGroup
	for _, c := range cases {
		running.Go(func() { t.Run(fmt.Sprint(c), func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

func TestPausesAreNeitherLatencyNorMeasuredTimeNorTimeouts(t *testing.T) {
	for _, workload := range []config.Workload{config.EndToEnd, config.Transform} {
		t.Run(string(workload), func(t *testing.T) {
			runConcurrently(t, config.Modes, func(t *testing.T, mode config.Mode) {
				f, _ := newFakeFixture(t, workload, mode)
				var log bytes.Buffer
				f.pace(1000, 1200*time.Millisecond)
				f.Options.Warmup, f.Log, f.Settings.Producers = 300*time.Millisecond, &log, 2
				f.Settings.DeliveryTimeout, f.Settings.TransactionTimeout = pauseLength, pauseLength
				trial := f.runInSlices(500*time.Millisecond, pauseLength+100*time.Millisecond)

				if a := trial.Audit; a.Verdict != result.Held || len(a.Examples) > 0 || a.Removed+a.Unseen+a.Foreign > 0 {
					t.Errorf("the audit found %+v", a)
				}
				if r := trial.Records; r.Acked != 1500 || r.Sent != 1500 || r.Unsent != 0 || trial.Consumption.Records != 1500 {
					t.Errorf("got %+v and %+v, expected 1500 records", r, trial.Consumption)
				}
				expectBetween(t, "end-to-end latencies", float64(trial.Latency.EndToEnd.Count), 1200, 1200)
				expectBetween(t, "maximum latency", trial.Latency.EndToEnd.Max, 0, float64(pauseLength.Milliseconds()))
				expectBetween(t, "measured seconds", trial.MeasuredSeconds, 1.2, 1.2)
				expectBetween(t, "seconds of the throughput", trial.Throughput.Seconds, 1, 1.2+pauseLength.Seconds())
				var loggedCount int64
				for _, point := range must(result.BuildSeries(&log, 10, 1)) {
					loggedCount += point.Acked
				}
				expectBetween(t, "records in the interval log", float64(loggedCount), 1200, 1200)
			})
		})
	}
}

func TestSlicesMatchTheBrokersCountsInEveryMode(t *testing.T) {
	for _, rate := range []float64{0, 10_000} {
		t.Run(fmt.Sprint("rate ", rate), func(t *testing.T) {
			runConcurrently(t, config.Modes, func(t *testing.T, mode config.Mode) {
				f, broker := newDiscardFixture(t, discard.Config{BrokerCount: 3}, mode)
				f.pace(rate, 900*time.Millisecond)
				f.MaxRecordRate, f.Settings.Producers, f.Settings.Topics = 20_000, 3, 2
				trial := f.runInSlices(300*time.Millisecond, pauseLength)
				counts, records, wire := broker.Counts(), trial.Records, trial.Wire
				if records.Acked != counts.Records || records.Sent != counts.Records || records.Unsent != 0 || rate > 0 && counts.Records != 9000 ||
					wire.Requests != counts.Requests || wire.WireBytes != counts.Bytes || wire.Transactions != counts.Commits || len(wire.Retries) > 0 {
					t.Errorf("the broker has %+v, and the trial %+v and %+v", counts, records, wire)
				}
				expectBetween(t, "maximum latency", trial.Latency.Ack.Max, 0, float64(pauseLength.Milliseconds()))
				expectBetween(t, "seconds of the throughput", trial.Throughput.Seconds, 0.9-1e-6, 0.9+pauseLength.Seconds())
				expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 20_020)
			})
		})
	}
}

func TestClientsPersistAcrossPauses(t *testing.T) {
	runConcurrently(t, config.Modes, func(t *testing.T, mode config.Mode) {
		f, fake := newFakeFixture(t, config.EndToEnd, mode, kfake.NumBrokers(1))
		f.pace(1000, 600*time.Millisecond)
		f.Settings.Members, f.Settings.OffsetCommit, f.Settings.Keys = 2, config.CommitSync, config.UniformKeys
		stream := f.open()
		must(0, stream.Run(t.Context(), 200*time.Millisecond))
		setupRequests := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID, kmsg.JoinGroup, kmsg.LeaveGroup}, Observe: true, Count: -1})
		handshakes := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ApiVersions}, Observe: true, Count: -1})
		const sliceCount = 10
		for range sliceCount {
			must(0, stream.Run(t.Context(), 40*time.Millisecond))
		}
		expectBetween(t, "InitProducerId, JoinGroup and LeaveGroup requests", float64(setupRequests.Hits()), 0, 0)
		connectionCount := handshakes.Hits()
		if mode == config.ModeAcksNone { // an ApiVersions request also flushes the socket after each slice
			connectionCount -= sliceCount
		}
		// A client may open its first connection for some request type late, but none reconnects in every slice.
		expectBetween(t, "new connections", float64(connectionCount), 0, sliceCount/2)
		expectCleanAudit(t, must(stream.Finish(t.Context())), 600, 1)
	})
}

func TestPausesDoNotHideAProducerBacklog(t *testing.T) {
	runConcurrently(t, config.Modes, func(t *testing.T, mode config.Mode) {
		f, _ := newDiscardFixture(t, discard.Config{MaxRecordsPerSec: 1000}, mode)
		f.pace(2000, 2*time.Second)
		// No slice alone takes long enough to drain to be saturated.
		trial := f.runInSlices(200*time.Millisecond, 0)
		if !trial.Saturated || trial.Records.Acked != 4000 {
			t.Errorf("saturated: %t, with %+v", trial.Saturated, trial.Records)
		}
		expectWarning(t, trial, result.NotSustained)
		expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 1100)
		expectBetween(t, "maximum latency", trial.Latency.Ack.Max, 1500, unbounded)
	})
}

func TestPausesDoNotHideAConsumerBacklog(t *testing.T) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.EndToEnd, config.ModeAcksLeader)
	f.pace(100, time.Second)
	f.Settings.OffsetCommit = config.CommitPerRecord
	delayOffsetCommits(fake, 20*time.Millisecond)
	trial := f.runInSlices(200*time.Millisecond, 0)
	expectCleanAudit(t, trial, 100, 1)
	expectWarning(t, trial, result.ConsumersBehind)
	expectBetween(t, "maximum latency", trial.Latency.EndToEnd.Max, 800, unbounded)
}

func TestAPauseKeepsPolledRecordsThatAreUnprocessed(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the drain timeout")
	}
	t.Parallel()
	f, fake := newFakeFixture(t, config.EndToEnd, config.ModeAcksLeader)
	f.pace(100, time.Second)
	f.Settings.OffsetCommit, f.Settings.Linger = config.CommitPerRecord, time.Minute
	var isSlow atomic.Bool
	fake.ControlKey(kmsg.OffsetCommit.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if isSlow.Load() {
			fake.SleepControl(func() { time.Sleep(400 * time.Millisecond) })
		}
		return nil, nil, false
	})
	stream := f.open()
	isSlow.Store(true)
	must(0, stream.Run(t.Context(), 200*time.Millisecond)) // 20 commits take longer than the drain timeout
	isSlow.Store(false)
	must(0, stream.Run(t.Context(), time.Hour))
	expectCleanAudit(t, must(stream.Finish(t.Context())), 100, 1)
}

func TestPathDelayIsNotCarriedIntoTheNextSlice(t *testing.T) {
	t.Parallel()
	f, _ := newDiscardFixture(t, discard.Config{Delay: 200 * time.Millisecond}, config.ModeAcksLeader)
	f.pace(100, 4*time.Second)
	f.Settings.MaxInFlight = 100
	// Carrying it would leave a fifth of the records behind schedule, by 100 ms on average.
	trial := f.runInSlices(time.Second, 0)
	expectBetween(t, "mean time behind schedule", trial.Stages.Mean.BehindSchedule, 0, 10)
}

func TestConcurrentStreamsHaveSeparateResults(t *testing.T) {
	t.Parallel()
	first, fake := newFakeFixture(t, config.EndToEnd, config.ModeTransactional)
	second := newFixture(t, fake.ListenAddrs(), config.EndToEnd, config.ModeAcksLeader)
	first.pace(1000, 600*time.Millisecond)
	second.pace(3000, 600*time.Millisecond)
	second.namePrefix, second.Settings.RecordSize = "second-", config.SizeRange{Min: 500, Max: 500}
	streams := []*Stream{first.open(), second.open()}
	for range 3 {
		var running sync.WaitGroup
		for _, stream := range streams {
			running.Go(func() { _ = stream.Run(t.Context(), 200*time.Millisecond) }) // Finish repeats an error
		}
		running.Wait()
	}
	for i, expected := range []struct{ recordCount, recordSize int64 }{{600, 100}, {1800, 500}} {
		trial := must(streams[i].Finish(t.Context()))
		expectCleanAudit(t, trial, expected.recordCount, 1)
		if trial.Wire.LogicalBytes != expected.recordCount*expected.recordSize || (trial.Latency.Commit != nil) != (i == 0) {
			t.Errorf("stream %d: got %+v and commit latency %+v", i, trial.Wire, trial.Latency.Commit)
		}
	}
}

func TestFinishDiscardsTheRestOfTheSchedule(t *testing.T) {
	runConcurrently(t, config.Modes, func(t *testing.T, mode config.Mode) {
		f, _ := newFakeFixture(t, config.EndToEnd, mode)
		f.pace(1000, time.Hour)
		stream, startedAt := f.open(), time.Now()
		must(0, stream.Run(t.Context(), 300*time.Millisecond))
		maxRecordCount := 300.0
		if f.Settings.Transactions { // the last transaction keeps its full length
			maxRecordCount = 1000*time.Since(startedAt).Seconds() + 1
		}
		trial := must(stream.Finish(t.Context()))
		expectBetween(t, "records sent", float64(trial.Records.Sent), 300, maxRecordCount)
		expectCleanAudit(t, trial, trial.Records.Sent, 1)
		expectBetween(t, "measured seconds", trial.MeasuredSeconds, 0.3, 0.3)
		if err := stream.Run(t.Context(), time.Second); !errors.Is(err, errFinished) {
			t.Errorf("Run after Finish returned %v", err)
		}
	})
}

func TestStreamsThatCannotBePaused(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(*fixture){
		"--num-records":       func(f *fixture) { f.Options.NumRecords = 10 },
		"--workload catch-up": func(f *fixture) { f.Settings.Workload = config.CatchUp },
		"--workload consume":  func(f *fixture) { f.Settings.Workload = config.Consume },
		"a fault": func(f *fixture) {
			f.Settings.Fault = config.Faults[1].Name
		},
	} {
		f, _ := newFakeFixture(t, config.EndToEnd, config.ModeAcksLeader)
		f.pace(1000, 100*time.Millisecond)
		configure(f)
		stream := f.open()
		err := stream.Run(t.Context(), time.Millisecond)
		if !errors.Is(err, ErrNotPausable) {
			t.Errorf("%s: got %v, expected ErrNotPausable", name, err)
		}
		if _, err := stream.Finish(t.Context()); !errors.Is(err, errNotStarted) {
			t.Errorf("Finish without a slice returned %v", err)
		}
	}
}

func TestCancellingASliceFailsTheStream(t *testing.T) {
	t.Parallel()
	f, _ := newFakeFixture(t, config.EndToEnd, config.ModeTransactional)
	f.pace(1000, time.Hour)
	stream := f.open()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	runErr := stream.Run(ctx, time.Minute)
	if _, err := stream.Finish(t.Context()); !errors.Is(runErr, context.DeadlineExceeded) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Run returned %v and Finish %v, expected the context's error", runErr, err)
	}
}

func TestClosedLoopSlicesHaveACleanAudit(t *testing.T) {
	for _, workload := range []config.Workload{config.EndToEnd, config.Transform} {
		t.Run(string(workload), func(t *testing.T) {
			runConcurrently(t, config.Modes, func(t *testing.T, mode config.Mode) {
				f, _ := newFakeFixture(t, workload, mode)
				f.pace(0, 800*time.Millisecond)
				f.MaxRecordRate = 2000
				trial := f.runInSlices(200*time.Millisecond, 100*time.Millisecond)
				expectCleanAudit(t, trial, trial.Records.Sent, 1)
				expectBetween(t, "records sent", float64(trial.Records.Sent), 1, 1601)
			})
		})
	}
}
