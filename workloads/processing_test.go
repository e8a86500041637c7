package workloads

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
)

func TestSlowConsumersSetThePeakAndHaveTwoLatencies(t *testing.T) {
	t.Parallel()
	f, _ := newFakeFixture(t, config.EndToEnd, config.ModeIdempotent)
	f.Settings.ProcessingTime, f.Settings.MaxPollRecords = config.DurationRange{Min: 2 * time.Millisecond, Max: 2 * time.Millisecond}, 50
	f.Options.NumRecords = 600
	trial := f.mustRun()
	expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 500)
	poll, endToEnd := trial.Latency.Poll, trial.Latency.EndToEnd
	if poll.Count != 600 || endToEnd.Count != 600 || endToEnd.Max <= poll.Max || trial.Audit.Verdict != result.Held || trial.Saturated {
		t.Errorf("poll %+v, end-to-end %+v, audit %+v, warnings %+v", poll, endToEnd, trial.Audit, trial.Warnings)
	}
}

func TestConsumersThatCannotKeepUpSaturateAndAreStillAudited(t *testing.T) {
	t.Parallel()
	f, _ := newFakeFixture(t, config.EndToEnd, config.ModeIdempotent)
	f.Settings.ProcessingTime = config.DurationRange{Min: time.Second, Max: time.Second}
	f.pace(1000, 200*time.Millisecond)
	trial := f.mustRun()
	expectWarning(t, trial, result.ConsumersBehind)
	if !trial.Saturated || trial.Audit.Verdict != result.Held || trial.Audit.Unseen != 0 || trial.CountUnread() < 150 {
		t.Errorf("saturated %v, audit %+v, %d unread", trial.Saturated, trial.Audit, trial.CountUnread())
	}
}

func TestEachGroupProtocolConsumesEveryRecord(t *testing.T) {
	t.Parallel()
	for protocol, memberCount := range map[config.GroupProtocol]int{config.ClassicProtocol: 2, config.ConsumerProtocol: 2, config.ShareProtocol: 5} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			f, _ := newFakeFixture(t, config.EndToEnd, config.ModeIdempotent,
				kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "50", "group.share.heartbeat.interval.ms": "50"}))
			f.Settings.GroupProtocol, f.Settings.Members = protocol, memberCount
			trial := f.mustRun()
			if c := trial.Consumption; c.GroupProtocol != protocol || c.Records != 2000 || trial.Latency.EndToEnd.Count != 2000 || trial.Audit.Verdict != result.Held || trial.Saturated {
				t.Errorf("consumption %+v, audit %+v, warnings %+v", c, trial.Audit, trial.Warnings)
			}
			if trial.Guarantee.InOrder == (protocol == config.ShareProtocol) {
				t.Errorf("guarantee %+v", trial.Guarantee)
			}
		})
	}
}

func TestFallbackToTheClassicProtocolIsAnError(t *testing.T) {
	t.Parallel()
	f, fake := newFakeFixture(t, config.EndToEnd, config.ModeIdempotent)
	fake.ControlKey(kmsg.ConsumerGroupHeartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.ConsumerGroupHeartbeatResponse)
		response.ErrorCode = kerr.UnsupportedVersion.Code
		return response, nil, true
	})
	f.Settings.GroupProtocol = config.ConsumerProtocol
	_, err := f.tryRun()
	expectError(t, err, "fell back from --group-protocol consumer to classic")
}

// blockedGenerator runs until StopSending, as producers do that wait for their consumers.
type blockedGenerator struct {
	LoadGenerator
	stopped chan struct{}
}

func (g blockedGenerator) StopSending() { close(g.stopped) }

func (g blockedGenerator) Run(ctx context.Context, _ audit.Clock, _ audit.Micros) error {
	select {
	case <-g.stopped:
	case <-ctx.Done():
	}
	return nil
}

func TestUnconsumedRecordEndsCountedTrial(t *testing.T) {
	const limit = time.Hour
	for processedCount, expected := range map[int]time.Duration{0: 16 * time.Second, 2: 37 * time.Second, 3: limit} {
		synctest.Test(t, func(t *testing.T) {
			env := &environment{StreamConfig: StreamConfig{Settings: config.Defaults(), Options: config.Options{NumRecords: 10}}}
			env.Settings.Workload, env.Settings.MaxOutstanding, env.Settings.Linger = config.EndToEnd, 3, 0
			meter := metrics.New(env.getWindow(), 1, io.Discard)
			l := &load{measurement: &measurement{env: env, meter: meter, clock: audit.StartClock(0)}, generator: blockedGenerator{stopped: make(chan struct{})}}
			meter.OnBatchComplete(&audit.BatchResult{SequenceRange: audit.SequenceRange{Count: 3}, Outcome: audit.Acked, Spans: []audit.Span{{Count: 3}}})
			for i := range processedCount {
				time.AfterFunc(time.Duration(i+1)*10_100*time.Millisecond, func() { meter.OnRecordsProcessed(0, 0, 0, []audit.Span{{Count: 1}}) })
			}
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			must(0, l.sendUntil(ctx, audit.Never))
			if actual := l.endedAt.Duration(); actual != expected {
				t.Errorf("with %d of 3 records processed, the load ended after %v, expected %v", processedCount, actual, expected)
			}
		})
	}
}
