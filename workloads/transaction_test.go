package workloads

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

var checkTiming = flag.Bool("timing", false, "also run the tests that compare speeds, which need an idle machine")

func newTransactionFixture(t *testing.T, brokerConfig discard.Config, rate float64, duration time.Duration) *fixture {
	f, _ := newDiscardFixture(t, brokerConfig, config.ModeTransactional)
	f.pace(rate, duration)
	f.Options.Warmup = duration / 4
	return f
}

// runWithPauses runs the whole schedule in slices, each followed by a pause in which the markers are written.
func (f *fixture) runWithPauses(length time.Duration) result.Trial {
	stream := f.open()
	for stream.Remaining() > 0 {
		if err := stream.Run(f.t.Context(), length); err != nil {
			f.t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return must(stream.Finish(f.t.Context()))
}

// A slow machine can only lower the throughput and lengthen the period, so these bounds hold on any.
func TestSlicesNeitherShortenTransactionsNorHideTheirMarkers(t *testing.T) {
	runConcurrently(t, []float64{0, 2000}, func(t *testing.T, rate float64) {
		const brokerRate, markerDelay = 20_000, 60 * time.Millisecond
		f := newTransactionFixture(t, discard.Config{MaxRecordsPerSec: brokerRate, MarkerDelay: markerDelay}, rate, 1600*time.Millisecond)
		trial := f.runWithPauses(220 * time.Millisecond)
		period := trial.Latency.CommitPeriod
		expectBetween(t, "mean commit period", period.Mean, 90, unbounded)
		// The brokers are idle for markerDelay of each period, less the 5 ms that their rate limit credits.
		expectBetween(t, "records/s", trial.Throughput.RecordsPerSec, 1, 1.15*brokerRate*(1-55/period.Mean))
	})
}

func TestTransactionalPeakKeepsItsCommitPeriod(t *testing.T) {
	if !*checkTiming {
		t.Skip("needs -timing")
	}
	const brokerRate, duration, ms = 50_000, 4 * time.Second, time.Millisecond
	brokerConfigs := map[string]discard.Config{
		"no delay": {}, "markers": {MarkerDelay: 50 * ms}, "markers under v1": {MarkerDelay: 70 * ms, TransactionsV1: true},
		"markers beyond the interval": {MarkerDelay: 150 * ms}, "first response": {TransactionOpenDelay: 50 * ms}, "round trip": {Delay: 30 * ms},
		"one slow broker": {MarkerDelay: 50 * ms, BrokerCount: 3, ExtraDelayByBroker: map[int32]time.Duration{1: 70 * ms}},
	}
	runConcurrently(t, slices.Sorted(maps.Keys(brokerConfigs)), func(t *testing.T, name string) {
		brokerConfig := brokerConfigs[name]
		brokerConfig.MaxRecordsPerSec = brokerRate
		logTrial := func(name string, trial result.Trial) (rate, period float64) {
			rate, period = trial.Throughput.RecordsPerSec, trial.Latency.CommitPeriod.Mean
			t.Logf("%s: %.0f records/s, a commit every %.0f ms", name, rate, period)
			return rate, period
		}
		peak, period := logTrial("max", newTransactionFixture(t, brokerConfig, 0, duration).mustRun())
		_, pacedPeriod := logTrial("50%", newTransactionFixture(t, brokerConfig, peak/2, duration).mustRun())
		expectBetween(t, "period at max over the paced period", period/pacedPeriod, 0.75, 1.25)
		overload := newTransactionFixture(t, brokerConfig, 1.1*peak, duration).mustRun()
		if _, overloadPeriod := logTrial("110%", overload); !overload.Saturated && overloadPeriod <= period {
			t.Error("110% of the peak was sustained with the same period")
		}
		for _, length := range []time.Duration{200 * ms, 400 * ms} {
			slicedPeak, slicedPeriod := logTrial(fmt.Sprint(length, " slices"), newTransactionFixture(t, brokerConfig, 0, duration).runWithPauses(length))
			expectBetween(t, "sliced over contiguous throughput", slicedPeak/peak, 0.93, 1.07)
			expectBetween(t, "sliced over contiguous period", slicedPeriod/period, 0.93, 1.07)
		}
	})
}
