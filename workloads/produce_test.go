package workloads

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/report"
)

func TestCountsEqualTheBrokersInEveryMode(t *testing.T) {
	wireModes := []discard.Mode{{Acks: 0}, {Acks: 1}, {Acks: -1}, {Acks: -1, HasProducerID: true}, {Acks: -1, HasProducerID: true, Transactional: true}}
	for i, mode := range config.Modes {
		for _, rate := range []float64{0, 10_000} {
			t.Run(fmt.Sprint(mode, " at ", rate), func(t *testing.T) {
				t.Parallel()
				f, broker := newDiscardFixture(t, discard.Config{BrokerCount: 3}, mode)
				f.Settings.Producers, f.Settings.Topics = 3, 2
				if rate > 0 {
					f.pace(rate, 150*time.Millisecond)
					f.Options.Warmup = 50 * time.Millisecond
				}
				trial := f.mustRun()
				counts, records, wire := broker.Counts(), trial.Records, trial.Wire
				if counts.Records != 2000 || counts.ByMode[wireModes[i]] != 2000 || records.Sent != 2000 || records.Acked != 2000 || records.Unsent != 0 {
					t.Errorf("the broker has %+v, and the trial %+v", counts, records)
				}
				if wire.Requests != counts.Requests || wire.Batches != counts.Batches || wire.WireBytes != counts.Bytes || wire.Transactions != counts.Commits || wire.LogicalBytes != 200_000 {
					t.Errorf("the broker has %+v, and the trial %+v", counts, wire)
				}
				if (records.Logged != nil) != (mode == config.ModeAcksNone) || records.Logged != nil && *records.Logged != 2000 {
					t.Errorf("logged: %v", records.Logged)
				}
				measured := 2000 - rate*f.Options.Warmup.Seconds()
				expectBetween(t, "latencies", float64(trial.Latency.Ack.Count), measured, measured)
				expectBetween(t, "bytes/s over records/s", trial.Throughput.BytesPerSec/trial.Throughput.RecordsPerSec, 99.999, 100.001)
			})
		}
	}
}

func TestCountedWarmupAndMaxRate(t *testing.T) {
	t.Parallel()
	f, _ := newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
	f.Rate, f.Options.WarmupRecords = 20_000, 500
	expectBetween(t, "latencies", float64(f.mustRun().Latency.Ack.Count), 1500, 1500)

	f, _ = newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
	f.MaxRecordRate, f.Settings.Producers = 10_000, 2
	expectBetween(t, "records/s under --max-rate", f.mustRun().Throughput.RecordsPerSec, 1, 10_020)

	f, _ = newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
	f.pace(0, time.Second)
	f.MaxRecordRate, f.Settings.Producers = 10, 32
	expectBetween(t, "records of 32 producers in 1 s at 10 records/s", float64(f.mustRun().Records.Sent), 1, 10)
}

func TestAStallDelaysEveryScheduledRecord(t *testing.T) {
	t.Parallel()
	// The buffers hold under a tenth of what is scheduled meanwhile.
	f, _ := newDiscardFixture(t, discard.Config{StallFor: 400 * time.Millisecond}, config.ModeAcksLeader)
	f.pace(20_000, 500*time.Millisecond)
	f.Settings.BufferMemory = 64 << 10
	trial := f.mustRun()
	expectBetween(t, "latencies", float64(trial.Latency.Ack.Count), 10_000, 10_000)
	expectBetween(t, "P99", trial.Latency.Ack.P99, 394, unbounded)
	expectBetween(t, "P50", trial.Latency.Ack.P50, 149, unbounded)
	expectBetween(t, "behind schedule", trial.Stages.Mean.BehindSchedule, 100, unbounded)
}

func TestARateThatIsNotSustained(t *testing.T) {
	t.Parallel()
	f, broker := newDiscardFixture(t, discard.Config{MaxRecordsPerSec: 2000}, config.ModeAcksLeader)
	f.pace(100_000, 200*time.Millisecond)
	f.MaxScheduleLag, f.Settings.BatchSize, f.Settings.BufferMemory = 300*time.Millisecond, 2000, 64<<10
	trial := f.mustRun()
	if n := trial.Records; !trial.Saturated || n.Unsent == 0 || n.Acked+n.Unsent != 20_000 || n.Acked != broker.Counts().Records {
		t.Errorf("saturated: %t, with %+v", trial.Saturated, n)
	}
	expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 2000)
	expectWarning(t, trial, result.NotSustained)
}

func TestASustainedCountedTrialIsNotAborted(t *testing.T) {
	t.Parallel()
	f, _ := newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
	f.Rate, f.MaxScheduleLag = 10_000, time.Minute
	expectBetween(t, "acknowledged", float64(f.mustRun().Records.Acked), 2000, 2000)
}

func TestACountedTrialThatOverrunsItsScheduleIsSaturated(t *testing.T) {
	t.Parallel()
	f, _ := newDiscardFixture(t, discard.Config{MaxRecordsPerSec: 1000}, config.ModeAcksLeader)
	f.Rate = 20_000 // all scheduled within a few batches
	trial := f.mustRun()
	if !trial.Saturated || trial.Records.Acked != 2000 {
		t.Errorf("saturated: %t, with %+v", trial.Saturated, trial.Records)
	}
	expectWarning(t, trial, result.NotSustained)
}

func TestAnInFlightLimitIsDistinguishedFromASlowBroker(t *testing.T) {
	t.Parallel()
	// The delay is so long that a busy machine cannot add half as much again to the mean request.
	for brokerConfig, expected := range map[*discard.Config]bool{{Delay: 400 * time.Millisecond}: true, {MaxRecordsPerSec: 4000}: false} {
		f, _ := newDiscardFixture(t, *brokerConfig, config.ModeAcksAll)
		f.Settings.Partitions, f.Options.NumRecords = 1, 4000
		if trial := f.mustRun(); trial.HasWarning(result.InFlightLimited) != expected {
			t.Errorf("with %+v, the warnings are %+v", *brokerConfig, trial.Warnings)
		}
	}
}

func TestNoAcknowledgementIsAnErrorWithTheCause(t *testing.T) {
	t.Parallel()
	for _, mode := range config.Modes[1:] {
		f, _ := newDiscardFixture(t, discard.Config{ErrorCode: kerr.MessageTooLarge.Code}, mode)
		_, err := f.tryRun()
		expectError(t, err, "nothing was acknowledged", "MESSAGE_TOO_LARGE", "max.message.bytes")
	}
	f, _ := newDiscardFixture(t, discard.Config{ErrorCode: kerr.MessageTooLarge.Code}, config.ModeAcksNone)
	if _, err := f.tryRun(); !errors.Is(err, ErrNothingAcknowledged) {
		t.Errorf("got %v", err)
	} else {
		expectError(t, err, "--acks 1")
	}
}

func TestCompressionRatioMatchesCompressibility(t *testing.T) {
	t.Parallel()
	for _, fraction := range []float64{0, 0.5, 0.75, 0.9} {
		f, _ := newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
		s := &f.Settings
		s.Compression, s.Compressibility, s.RecordSize, s.Linger = config.Zstd, fraction, config.SizeRange{Min: 1000, Max: 1000}, time.Minute
		f.Options.NumRecords = 200
		rates := f.mustRun().Throughput
		expectBetween(t, "the fraction removed", 1-rates.WireBytesPerSec/rates.BytesPerSec, fraction-0.07, fraction+0.07)
	}
}

func TestTheReportNamesInjectedDelays(t *testing.T) {
	// Each is so large that only a stall of the same length could outweigh it.
	const delay, millis = 600 * time.Millisecond, 600.0
	for name, c := range map[string]struct {
		brokerConfig discard.Config
		mode         config.Mode
		set          func(*fixture)
		check        func(*testing.T, result.Trial)
		substrings   string
	}{
		"linger": {
			discard.Config{}, config.ModeAcksLeader,
			func(f *fixture) { f.Rate, f.Options.NumRecords, f.Settings.Linger = 10, 9, delay },
			func(t *testing.T, trial result.Trial) {
				expectBetween(t, "in the batch", trial.Stages.Slowest.Batching, 1, millis)
			},
			"P99 is batching",
		},
		"a slow broker": {
			discard.Config{BrokerCount: 3, ExtraDelayByBroker: map[int32]time.Duration{1: delay}}, config.ModeAcksAll,
			func(f *fixture) { f.Options.NumRecords, f.Settings.Keys = 60, config.UniformKeys },
			func(t *testing.T, trial result.Trial) {
				expectBetween(t, "the slowest, at the broker", trial.Stages.Slowest.Broker, millis, unbounded)
			},
			"broker 1 is slow",
		},
		"a slow network": {
			discard.Config{Delay: delay}, config.ModeIdempotent,
			func(f *fixture) { f.Options.NumRecords = 60 },
			func(t *testing.T, trial result.Trial) {
				expectBetween(t, "P50", trial.Latency.Ack.P50, millis, unbounded)
			},
			"unknown without probes",
		},
		"transactions slow to open": {
			discard.Config{TransactionOpenDelay: delay}, config.ModeTransactional,
			func(f *fixture) { f.Options.NumRecords = 60 },
			func(t *testing.T, trial result.Trial) {
				expectBetween(t, "opening", trial.Latency.TransactionOpen.P50, millis, unbounded)
			},
			"ms to open",
		},
		"a quota": {
			discard.Config{ThrottleMillis: 20}, config.ModeAcksLeader, func(*fixture) {},
			func(t *testing.T, trial result.Trial) { expectWarning(t, trial, result.Throttled) },
			"is a quota",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, _ := newDiscardFixture(t, c.brokerConfig, c.mode)
			c.set(f)
			trial := f.mustRun()
			c.check(t, trial)
			trial.Mode, trial.Settings, trial.Numbers = c.mode, plan.FormatSettings(f.Settings), plan.ListQuantities(f.Settings)
			var text strings.Builder
			if err := must(report.New([]*result.Run{{Trials: []result.Trial{trial}}}, report.Options{Stages: true})).Write(&text, report.Table); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), c.substrings) {
				t.Errorf("%q is not in:\n%s", c.substrings, &text)
			}
		})
	}
}
