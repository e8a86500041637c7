package schedule

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

func resolveStreams(t *testing.T, text, flags string) *plan.Plan {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return resolvePlan(t, flags+" --plan "+path)
}

func TestScenarioIsResumedWhole(t *testing.T) {
	scheduler := Sweep{}.NewScheduler(resolveStreams(t, "rate: 1\nstreams: {a: , b: , c: }", "--repeat 2"))
	steps := scheduler(History{})
	if got := EstimateDuration(steps); len(steps) != 6 || steps[0].CountOpenSteps() != 3 || got != 2*(4*time.Second+TrialOverhead) {
		t.Fatalf("got %d steps that take %v", len(steps), got)
	}
	var history History
	for _, step := range steps[:4] {
		history.Trials = append(history.Trials, simulateTrial(step))
	}
	var got []string
	for _, step := range scheduler(history) {
		got = append(got, fmt.Sprint(step.Round, step.Settings.Stream.Name, step.Unsaved))
	}
	if expected := []string{"2atrue", "2bfalse", "2cfalse"}; !slices.Equal(got, expected) {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

// simulateScenario returns trials on a cluster that accepts 100,000 records/s, and on which the latency of every stream
// is 1 ms for each 1,000 records/s in total.
func simulateScenario(t *testing.T, steps []Step) (trials []result.Trial) {
	var total float64
	for _, step := range steps {
		total += step.Settings.Rate.Records
	}
	latency := result.NewHDR()
	_ = latency.RecordValue(int64(total))
	histogram, err := result.Summarize(latency)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range steps {
		trial := step.LabelTrial(result.Trial{OfferedRate: step.Settings.Rate.Records, MeasuredSeconds: step.Duration.Seconds(), Saturated: total > 100_000})
		trial.Throughput.RecordsPerSec, trial.Latency.EndToEnd = cmp.Or(trial.OfferedRate, 100_000-total), histogram
		trials = append(trials, trial)
	}
	return trials
}

func TestCapacityOfAScenarioNamesTheStreamThatFailsFirst(t *testing.T) {
	const text = "streams: {payments: {rate: 5k, slo: p99<40ms}, clicks: {rate: 5k, slo: p99<80ms}, batch: {rate: 10k}}"
	for _, c := range []struct {
		scale, flags, failing string
		rate, total           float64
	}{
		{"batch", "", "[payments]", 30_000, 40_000},
		{"clicks", "", "[payments]", 25_000, 40_000},
		{"", "", "[payments]", 20_000, 40_000},
		{"batch", "--max-rate 30k", "[]", 20_000, 30_000},
		{"", "--max-rate 30k", "[]", 15_000, 30_000},
	} {
		p := resolveStreams(t, text, c.flags)
		search, err := NewCapacitySearch(p)
		if err != nil {
			t.Fatal(err)
		}
		search.Scale, search.ConvertRate = c.scale, func(_ config.Settings, rate config.Rate) float64 { return rate.Records }
		run, scheduler := &result.Run{}, search.NewScheduler(p)
		for steps := scheduler(History{}); len(steps) > 0; steps = scheduler(History{Trials: run.Trials}) {
			trials := simulateScenario(t, steps[:steps[0].CountOpenSteps()])
			if len(run.Trials) == 6 { // an interruption saves only one stream
				trials = trials[:1]
			}
			for _, trial := range trials {
				trial.Number = len(run.Trials) + 1
				run.Trials = append(run.Trials, trial)
			}
		}
		search.Conclude(p, run)
		found := run.Capacities[0]
		isNear := func(got, limit float64) bool { return got <= limit && got > 0.9*limit }
		if s := found.Scenario; !isNear(found.RecordsPerSec, c.rate) || !isNear(s.TotalRecordsPerSec, c.total) || fmt.Sprint(s.Failing) != c.failing ||
			found.Settings.StreamName() != cmp.Or(c.scale, "batch") || len(s.OtherTrials) != 2*len(found.Trials) {
			t.Errorf("--scale %q %s: got %v records/s and %+v: %s", c.scale, c.flags, found.RecordsPerSec, s, found.Reason)
		}
	}
}
