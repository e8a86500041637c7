package capacity

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseRow(t *testing.T, flags string) config.Settings {
	t.Helper()
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flagValues := plan.AddFlags(set)
	if err := set.Parse(strings.Fields("--rate 1 " + flags)); err != nil {
		t.Fatal(err)
	}
	p := must(flagValues.Resolve(plan.Sources{}))
	if err := p.ResolveForCluster(3); err != nil {
		t.Fatal(err)
	}
	return p.Rows()[0]
}

func newLatency(d time.Duration) *result.Histogram {
	h := result.NewHDR()
	_ = h.RecordValue(d.Microseconds())
	return must(result.Summarize(h))
}

// simulateTrial returns the result of a trial on a cluster whose capacity is 100,000 records/s.
func simulateTrial(planned PlannedTrial) result.Trial {
	rate := planned.Settings.Rate.Records
	t := result.Trial{
		Mode: planned.Settings.Mode(), Settings: plan.FormatSettings(planned.Settings), Search: &planned.Search, OfferedRate: rate, Saturated: rate > 100_000,
		WarmupSeconds: planned.Warmup.Seconds(), MeasuredSeconds: planned.Duration.Seconds(), Wire: &result.Wire{},
		Latency: result.Latencies{EndToEnd: newLatency(5 * time.Millisecond)}, Generator: result.Generator{Cores: 1, CoresAvailable: 4},
	}
	t.Throughput.RecordsPerSec = min(cmp.Or(rate, math.Inf(1)), 100_000)
	t.Throughput.BytesPerSec = 100 * t.Throughput.RecordsPerSec
	return t
}

var testGoal = Goal{SLO: must(result.ParseSLO("p99<20ms")), Warmup: time.Second, Duration: 3 * time.Second, Repeat: 3, TrialOverhead: 700 * time.Millisecond}

func runSearch(t *testing.T, row config.Settings, goal Goal, modify func(*result.Trial)) (*result.Capacity, []result.Trial) {
	t.Helper()
	var trials []result.Trial
	for len(trials) < 60 {
		progress := Search(row, goal, trials, nil)
		if len(progress.Remaining) == 0 {
			return progress.Capacity, trials
		} else if (progress.Capacity != nil) != (progress.Remaining[0].Search.Phase == result.ScalingClients) || progress.DoneCount != len(trials) {
			t.Fatalf("after %d trials: %+v", len(trials), progress)
		}
		trial := simulateTrial(progress.Remaining[0])
		trial.Number = len(trials) + 1
		modify(&trial)
		trials = append(trials, trial)
	}
	t.Fatal("the search does not end")
	return nil, nil
}

// longGoal has the time for many failed confirmations.
var longGoal = func() Goal {
	goal := testGoal
	goal.MaxDuration = 20 * time.Minute
	return goal
}()

func TestLimitAndReason(t *testing.T) {
	t.Parallel()
	above := func(rate float64, modify func(*result.Trial)) func(*result.Trial) {
		return func(t *result.Trial) {
			if t.OfferedRate > rate {
				modify(t)
			}
		}
	}
	slow := func(t *result.Trial) { t.Latency.EndToEnd = newLatency(99 * time.Millisecond) }
	for name, c := range map[string]struct {
		flags        string
		modify       func(*result.Trial)
		trueCapacity float64
		limit        result.Limit
		atLeast      bool
		reason       string
	}{
		"throughput": {"", func(*result.Trial) {}, 100_000, result.ThroughputLimit, false, "--producers 2 --partitions 6 also failed"},
		"latency":    {"", above(40_000, slow), 40_000, result.LatencyLimit, false, "P99 was 99.0 ms"},
		"errors": {"", above(40_000, func(t *result.Trial) {
			t.Records.Failed, t.Wire.Errors = 7, map[string]int64{"NOT_ENOUGH_REPLICAS": 7}
		}), 40_000, result.ErrorLimit, false, "7 records failed (NOT_ENOUGH_REPLICAS)"},
		"one producer":      {"", func(t *result.Trial) { t.Saturated = t.Saturated && t.Settings["producers"] == "1" }, 100_000, result.ClientLimit, true, "search with --producers 2 --partitions 6."},
		"an existing topic": {"--topic orders", func(t *result.Trial) { t.Saturated = t.Saturated && t.Settings["producers"] == "1" }, 100_000, result.ClientLimit, true, "search with --producers 2."},
		"no CPU":            {"", above(100_000, func(t *result.Trial) { t.Generator.Cores = 3.9 }), 100_000, result.ClientLimit, true, "3.9 of its 4 cores"},
		"no CPU on one shard": {"", above(100_000, func(t *result.Trial) {
			t.Shards = []result.Shard{{Generator: result.Generator{Cores: 1.9, CoresAvailable: 16}}, {Generator: result.Generator{Cores: 1.9, CoresAvailable: 2}}}
			t.Generator = result.Generator{Cores: 3.8, CoresAvailable: 18}
		}), 100_000, result.ClientLimit, true, "1.9 of its 2 cores"},
		"lost records": {"", above(40_000, func(t *result.Trial) {
			t.Records.Acked, t.Audit = 1000, &result.Audit{Lost: 4, Unseen: 2}
		}), 40_000, result.ErrorLimit, false, "4 records were lost"},
		"one consumer": {"", above(30_000, func(t *result.Trial) {
			if t.Settings["members"] == "1" {
				t.Saturated, t.Warnings = true, []result.Warning{{Kind: result.ConsumersBehind}}
			}
		}), 30_000, result.ConsumerLimit, true, "--members 2"},
		"two members on three existing partitions": {"--topic orders --members 2", above(30_000, func(t *result.Trial) {
			if t.Topic.Partitions = 3; t.Settings["members"] != "3" {
				t.Saturated, t.Warnings = true, []result.Warning{{Kind: result.ConsumersBehind}}
			}
		}), 30_000, result.ConsumerLimit, true, "--members 3"},
		"one lost record": {"", above(60_000, func(t *result.Trial) {
			t.Records.Acked, t.Audit = 1_000_000, &result.Audit{Lost: 1}
		}), 60_000, result.ErrorLimit, false, "were lost"},
		"a quota with a burst": {"", func(t *result.Trial) {
			if t.Throughput.RecordsPerSec > 70_000 && t.Throughput.RecordsPerSec*(t.WarmupSeconds+t.MeasuredSeconds) > 10*70_000 {
				t.Wire.ThrottleSeconds = 0.1
			}
		}, 70_000, result.QuotaLimit, false, "Raise the client's quota"},
		"a bytes cap": {"", func(t *result.Trial) {
			t.OfferedRate, t.Throughput.RecordsPerSec = min(t.OfferedRate, 5000), min(t.Throughput.RecordsPerSec, 5000)
		}, 5000, result.MaxRateLimit, true, "--max-rate"},
		"the commit interval": {"--transactions on", slow, 0, result.LatencyLimit, false, "commit interval of 100ms"},
		"the linger":          {"--linger 90ms", slow, 0, result.LatencyLimit, false, "linger of 90ms"},
		"the network": {"", func(t *result.Trial) {
			slow(t)
			t.Stages = &result.Stages{Slowest: result.StageDurations{Batching: 5, Broker: 94}}
		}, 0, result.LatencyLimit, false, "94.0 ms, on the network"},
	} {
		actual, _ := runSearch(t, parseRow(t, c.flags), longGoal, c.modify)
		if actual.RecordsPerSec > c.trueCapacity || actual.RecordsPerSec < resolution*c.trueCapacity || actual.Limit != c.limit || actual.IsLowerBound != c.atLeast || !strings.Contains(actual.Reason, c.reason) {
			actual.Settings = nil
			t.Errorf("%s: got %+v", name, *actual)
		}
	}
}

func TestReasonReportsOutlier(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// stalls is how many rates fail their first confirmation. Above limit, every confirmation fails.
		stalls int
		limit  float64
		rough  bool
	}{"one stall": {1, 100_000, false}, "a stall at each rate": {99, 70_000, true}} {
		stalled := map[float64]bool{}
		actual, _ := runSearch(t, parseRow(t, ""), longGoal, func(t *result.Trial) {
			stalls := t.OfferedRate <= c.limit && len(stalled) < c.stalls && !stalled[t.OfferedRate]
			if t.Search.Phase == result.Confirming && (stalls || t.OfferedRate > c.limit) {
				stalled[t.OfferedRate], t.Latency.EndToEnd = true, newLatency(99*time.Millisecond)
			}
		})
		if actual.IsNoisy != c.rough || len(actual.Trials) != 4 || !strings.Contains(actual.Reason, "In one of the 5 trials at the capacity, P99 was 99.0 ms") {
			t.Errorf("%s: got %v, rough %v, from trials %v: %s", name, actual.RecordsPerSec, actual.IsNoisy, actual.Trials, actual.Reason)
		}
	}
}

func TestRunsAgainOnlyTheTrialThatIsMissing(t *testing.T) {
	row := parseRow(t, "")
	_, trials := runSearch(t, row, testGoal, func(*result.Trial) {})
	for i, lost := range trials {
		left := Search(row, testGoal, slices.Delete(slices.Clone(trials), i, i+1), nil).Remaining
		if len(left) == 0 || left[0].Search.Phase != lost.Search.Phase || left[0].Settings.Rate.Records != lost.OfferedRate {
			t.Errorf("without trial %d, the next is %+v", lost.Number, left)
		}
	}
	longer := testGoal
	longer.ConfirmDuration = time.Hour
	if next := Search(row, longer, trials, nil).Remaining[0]; next.Search.Phase != result.Confirming || next.Duration != time.Hour {
		t.Errorf("a longer confirmation starts with %+v", next)
	}
}

func TestFailedLongerConfirmationInvalidatesCapacity(t *testing.T) {
	row, longer := parseRow(t, ""), testGoal
	found, trials := runSearch(t, row, testGoal, func(*result.Trial) {})
	longer.ConfirmDuration = time.Hour
	for failures := range 3 {
		progress := Search(row, longer, trials, nil)
		if isValid := found.RecordsPerSec < progress.UpperBound; isValid != (failures < 2) {
			t.Errorf("after %d long trials have failed at %v, the capacity is below %v", failures, found.RecordsPerSec, progress.UpperBound)
		}
		failed := simulateTrial(progress.Remaining[0])
		failed.Saturated = true
		trials = append(trials, failed)
	}
}

func TestRejectedRowHasNoCapacity(t *testing.T) {
	row := parseRow(t, "")
	if actual := Search(row, testGoal, nil, []result.Rejection{{Settings: plan.FormatSettings(row.WithMaxRate())}}); len(actual.Remaining) > 0 || actual.Capacity != nil {
		t.Errorf("got %+v", actual)
	}
}

func TestCapacityIsKeptWhenScaledRetryDoesNotFinish(t *testing.T) {
	row := parseRow(t, "")
	expected, trials := runSearch(t, row, testGoal, func(*result.Trial) {})
	trials = slices.DeleteFunc(trials, func(t result.Trial) bool { return t.Search.Phase == result.ScalingClients })
	actual := Search(row, testGoal, trials, nil).Capacity
	if actual == nil || actual.RecordsPerSec != expected.RecordsPerSec || actual.IsLowerBound || !strings.Contains(actual.Reason, "did not finish") {
		t.Errorf("got %+v, expected %v records/s", actual, expected.RecordsPerSec)
	}
}

func TestAcksNoneIsEvaluatedByLoggedRecords(t *testing.T) {
	for logged, expected := range map[int64]result.Limit{1000: "", 999: result.ErrorLimit} {
		trial := result.Trial{
			Mode: config.ModeAcksNone, Records: result.Records{Acked: 1000, Logged: &logged}, Latency: result.Latencies{Ack: newLatency(time.Millisecond)},
		}
		if actual := evaluateTrial(probe{phase: result.Probing}, &trial, testGoal.SLO); actual.limit != expected {
			t.Errorf("with %d records logged: got %q, expected %q", logged, actual.limit, expected)
		}
	}
}

func TestTrialsHaveTheRecordsThatTheirPercentileNeeds(t *testing.T) {
	for slo, expectedLimit := range map[string]result.Limit{"p99<20ms": result.ThroughputLimit, "p99.999<20ms": result.TimeLimit} {
		goal := testGoal
		goal.SLO = must(result.ParseSLO(slo))
		actual, trials := runSearch(t, parseRow(t, ""), goal, func(t *result.Trial) {
			t.Saturated, t.Throughput.RecordsPerSec = t.OfferedRate > 2000, min(t.Throughput.RecordsPerSec, 2000)
		})
		for _, trial := range trials[1:] {
			if count := trial.OfferedRate * trial.MeasuredSeconds; count < float64(result.RequiredSampleCount(goal.SLO[0].Percentile)) {
				t.Errorf("%s was evaluated on %v records", slo, count)
			}
		}
		if actual.Limit != expectedLimit || actual.IsLowerBound != (expectedLimit == result.TimeLimit) {
			t.Errorf("%s: got %+v", slo, actual)
		}
	}
}

func TestSearchStopsOnlyIfLatencyIsIndependentOfLoad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		millisPerThousand float64
		isFloor           bool
	}{"round trip": {0.01, true}, "queueing": {10, false}} {
		actual, trials := runSearch(t, parseRow(t, ""), testGoal, func(t *result.Trial) {
			millis := c.millisPerThousand * t.OfferedRate / 1000
			if c.isFloor {
				millis += 30
			}
			t.Latency.EndToEnd = newLatency(time.Duration(millis * float64(time.Millisecond)))
		})
		if isFloor := strings.Contains(actual.Reason, "does not depend on load"); isFloor != c.isFloor || isFloor != (len(trials) == 4) || isFloor != (actual.RecordsPerSec == 0) {
			t.Errorf("%s: got %v records/s after %d trials: %s", name, actual.RecordsPerSec, len(trials), actual.Reason)
		}
	}
}

func TestOverloadWithoutSaturationDoesNotPass(t *testing.T) {
	actual, _ := runSearch(t, parseRow(t, ""), testGoal, func(t *result.Trial) { t.Saturated = t.OfferedRate > 104_000 })
	if actual.RecordsPerSec > 100_000 || actual.Interval.High < 100_000 {
		t.Errorf("got %v records/s, %+v", actual.RecordsPerSec, actual.Interval)
	}
}

func TestSavedStartTimesCountUnlessTheRunWasResumed(t *testing.T) {
	t.Parallel()
	const overhead = 8 * time.Second
	row := parseRow(t, "")
	var estimated time.Duration
	for _, planned := range Search(row, testGoal, nil, nil).Remaining {
		estimated += planned.Warmup + planned.Duration + testGoal.TrialOverhead
	}
	for _, followsTrial := range []bool{true, false} {
		var elapsed time.Duration
		runSearch(t, row, testGoal, func(t *result.Trial) {
			t.Started, t.Search.FollowsTrial = time.Time{}.Add(elapsed), followsTrial
			elapsed += getLoadTime(t) + overhead
		})
		if (elapsed <= estimated*3/2) != followsTrial {
			t.Errorf("with FollowsTrial %t, an estimate of %v took %v", followsTrial, estimated, elapsed)
		}
	}
}

func TestProgressGivesTheLastOutcomeAndTheBracket(t *testing.T) {
	row := parseRow(t, "")
	_, trials := runSearch(t, row, testGoal, func(t *result.Trial) { t.Saturated = t.OfferedRate > 60_000 })
	for count, expected := range []string{"", "peak 100,000", "50,000 passed, capacity at least 50,000", "75,000 failed (throughput), capacity 50,000 to 75,000"} {
		if actual := Search(row, testGoal, trials[:count], nil).Summary; actual != expected {
			t.Errorf("after %d trials: got %q, expected %q", count, actual, expected)
		}
	}
}
