package report

import (
	"maps"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// buildSearchRun returns a search of one mode that confirmed 85,000 records/s, after applying edit to its capacity.
func buildSearchRun(t *testing.T, edit func(*result.Capacity)) *result.Run {
	run := runSpec{
		modes: []config.Mode{config.ModeAcksAll}, rates: []string{"max", "25", "50", "53"}, latencyScale: scaleWhen("rate", "53", 20),
		edit: func(trial *result.Trial) {
			trial.Search = &result.Search{Row: maps.Clone(trial.Settings), Phase: result.Probing, Seconds: 10}
			delete(trial.Search.Row, "rate")
			if trial.OfferedRate == 0 {
				trial.Search.Phase = result.MeasuringPeak
			}
			trial.Saturated = trial.OfferedRate > 85_000
		},
	}.buildRun(t)
	run.SLO = "p99<50ms"
	run.Capacities = []result.Capacity{{
		Mode: config.ModeAcksAll, RecordsPerSec: 85_000, BytesPerSec: 8.5e6, FailedAt: 89_000, Limit: result.LatencyLimit, Reason: "It was slow.", Trials: []int{3, 7, 11},
	}}
	edit(&run.Capacities[0])
	return run
}

func setCapacity(rate, failedAt float64, atLeast bool) func(*result.Capacity) {
	return func(c *result.Capacity) { c.RecordsPerSec, c.FailedAt, c.IsLowerBound = rate, failedAt, atLeast }
}

func setRoughCapacity(rate, failedAt float64) func(*result.Capacity) {
	return func(c *result.Capacity) { c.RecordsPerSec, c.FailedAt, c.IsNoisy = rate, failedAt, true }
}

func TestRoughCapacityIsMarkedInEveryFormat(t *testing.T) {
	r := newReport(t, buildSearchRun(t, setRoughCapacity(85_000, 89_000)))
	checkPhrases(t, render(t, r, Table), "acks=all roughly 85.0k")
	checkPhrases(t, render(t, r, HTML), "is roughly 85.0k for acks=all")
	checkPhrases(t, render(t, r, JSON), `"rough": true`)
	checkPhrases(t, render(t, r, CSV), ",rough", ",85000,false,latency,,,,,true")
}

func TestSearchShowsCapacityWithoutProbes(t *testing.T) {
	r := newReport(t, buildSearchRun(t, func(c *result.Capacity) {
		c.Sizing = &result.Sizing{
			TargetRecordsPerSec: 400_000, Headroom: 0.2, Fit: result.DoesNotFit, Margin: -0.79, FitWithOneBrokerDown: result.DoesNotFit, Brokers: 19, Partitions: 19, Provisional: true,
			PerBroker: result.PerBroker{BrokerCount: 19, DiskBytes: 6e12}, Notes: []string{"Confirm it."}, Method: []string{"A formula."},
		}
	}))
	checkPhrases(t, render(t, r, Table), "Capacity under p99<50ms", "acks=all 85.0k 8.50 89.0k", "acks=all: It was slow.", "Measured", "no -79%",
		"(extrapolated)", "19 (provisional) 19 19 6.00 TB", "Confirm it.", "A formula.", "NOT 42.5k", "NOT not-sustained", "NOT MISS")
	checkPhrases(t, render(t, r, HTML), "End-to-end P99 against load", "target 50ms", "85.0k records/s for acks=all")
	checkPhrases(t, render(t, r, JSON), `"capacities": [ { "mode": "acks=all"`)
	checkPhrases(t, render(t, r, CSV), "capacity_records_per_sec", ",85000,false,latency,no,19,19,true,")
}

func TestSearchWithoutCapacity(t *testing.T) {
	checkPhrases(t, render(t, newReport(t, buildSearchRun(t, setCapacity(0, 10, false))), Table), "acks=all none 10.0 latency", "NOT sustained in")

	cut := buildSearchRun(t, func(*result.Capacity) {})
	cut.Capacities = nil
	cut.Trials[0].Audit = &result.Audit{Verdict: result.Broken, Lost: 1, Reason: "One was lost"}
	r := newReport(t, cut)
	checkPhrases(t, render(t, r, Table), "No capacity has been confirmed", "ackbench capacity --resume", "Trial 1 (acks=all at max): One was lost.")
	checkPhrases(t, render(t, r, HTML), "against load")
	checkPhrases(t, render(t, r, JSON), `"capacities": []`)
	if _, err := Compare(cut, []*result.Run{cut}, Options{}); err == nil {
		t.Error("an unfinished search was compared")
	}
}

func TestCapacitiesAreComparedByTheirBrackets(t *testing.T) {
	before := buildSearchRun(t, func(*result.Capacity) {})
	for name, c := range map[string]struct {
		after    func(*result.Capacity)
		expected Verdict
	}{
		"one step up":          {setCapacity(89_000, 93_000, false), Same},
		"two steps down":       {setCapacity(78_000, 82_000, false), Inconclusive},
		"far down":             {setCapacity(60_000, 63_000, false), Worse},
		"roughly the same":     {setRoughCapacity(85_000, 89_000), Inconclusive},
		"roughly a fifth down": {setRoughCapacity(68_000, 71_000), Inconclusive},
		"roughly half":         {setRoughCapacity(42_000, 50_000), Worse},
		"none":                 {setCapacity(0, 10, false), Worse},
		"a lower bound below":  {setCapacity(60_000, 63_000, true), Inconclusive},
		"a lower bound beyond": {setCapacity(120_000, 0, true), Better},
	} {
		comparison := must(Compare(before, []*result.Run{buildSearchRun(t, c.after)}, Options{}))(t)
		if actual := comparison.Changes; len(actual) != 1 || actual[0].Verdict != c.expected || actual[0].MetricKey() != "capacity" {
			t.Errorf("%s: expected %s in:\n%s", name, c.expected, render(t, comparison, Table))
		}
	}
}

func TestCapacitiesAreComparedByTheirIntervals(t *testing.T) {
	buildRun := func(rate, high float64) *result.Run {
		return buildSearchRun(t, func(c *result.Capacity) {
			c.RecordsPerSec, c.FailedAt, c.Interval = rate, 1.01*rate, &result.CapacityInterval{Estimate: rate, Low: 0.98 * rate, High: high}
		})
	}
	before := buildRun(85_000, 90_000)
	checkPhrases(t, render(t, newReport(t, before), Table), "95% CI", "85.0k 83.3k to 90.0k")
	checkPhrases(t, render(t, newReport(t, before), JSON), `"interval": { "estimate": 85000, "low": 83300, "high": 90000 }`, `NOT "rows"`)
	for high, expected := range map[float64]Verdict{80_000: Worse, 84_000: Inconclusive} {
		comparison := must(Compare(before, []*result.Run{buildRun(70_000, high)}, Options{}))(t)
		if comparison.Changes[0].Verdict != expected {
			t.Errorf("expected %s in:\n%s", expected, render(t, comparison, Table))
		}
	}
}

func TestInterruptedSearchShowsItsBracket(t *testing.T) {
	run := buildSearchRun(t, func(*result.Capacity) {})
	run.Capacities, run.Brackets = nil, []result.Bracket{{Settings: run.Trials[0].Search.Row, PassedAt: 85_000, FailedAt: 89_000}}
	for _, format := range []Format{Table, HTML} {
		checkPhrases(t, render(t, newReport(t, run), format), "acks=all: 85.0k to 89.0k records/s")
	}
}

func TestPercentageRatesDrawLoadChart(t *testing.T) {
	run := runSpec{modes: []config.Mode{config.ModeAcksAll}, rates: []string{"10%", "50%", "90%"}, latencyScale: scaleWhen("rate", "90%", 5)}.buildRun(t)
	run.SLO = "ack.p99.9<30ms"
	checkPhrases(t, render(t, newReport(t, run), HTML), "Ack P99.9 against load", "target 30ms", "85.0k records/s for acks=all")
}

func TestAnUnfinishedTrialIsShownApart(t *testing.T) {
	run := runSpec{modes: []config.Mode{config.ModeAcksAll}, rates: []string{"50%"}}.buildRun(t)
	finished := render(t, newReport(t, run), CSV)
	run.Unfinished = runSpec{modes: []config.Mode{config.ModeAcksAll}, rates: []string{"50%"}, repeats: 1, seconds: 90, latencyScale: scaleWhen("", "", 100)}.buildRun(t).Trials
	if actual := render(t, newReport(t, run), CSV); actual != finished {
		t.Errorf("it changed the finished row:\n%s\n%s", finished, actual)
	}
	run.Trials = nil
	r := newReport(t, run)
	checkPhrases(t, render(t, r, Table), "Partial: trials that did not finish", "acks=all 50% 1m30s 85.0k", "ackbench run --resume")
	checkPhrases(t, render(t, r, HTML), "P99 over time in the trials that did not finish")
	checkPhrases(t, render(t, r, JSON), `"trials": []`, `"unfinished_trials": [`, "NOT HISTF")
}

func TestDriftIsReported(t *testing.T) {
	long := runSpec{modes: []config.Mode{config.ModeAcksAll}, repeats: 1, seconds: 200}
	checkPhrases(t, render(t, newReport(t, long.buildRun(t)), Table), "NOT stepped", "NOT drifted")
	long.edit = func(trial *result.Trial) {
		for i := range trial.Series {
			if trial.Series[i].EndToEndP99 *= 1 + float64(i)/100; i >= 150 {
				trial.Series[i].Acked /= 2
			}
		}
	}
	r := newReport(t, long.buildRun(t))
	checkPhrases(t, render(t, r, Table), "(acks=all at max): throughput stepped from", "after about 2m30s", "(acks=all at 50%): P99 drifted from")
	checkPhrases(t, render(t, r, JSON), `"step_at_second": 150`)
}
