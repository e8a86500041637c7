package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/section"
	"ackbench/report/internal/xslices"
)

// buildCatchUpRun returns a catch-up run in which every record waited two seconds for the consumers.
func buildCatchUpRun(t *testing.T, c runSpec) *result.Run {
	c.workload, c.rates, c.modes = "catch-up", []string{"50%"}, config.Modes[1:3]
	c.edit = func(trial *result.Trial) {
		trial.Latency.EndToEnd = newConstantHistogram(t, 2000, trial.Records.Acked)
		trial.CatchUp = &result.CatchUp{Drained: trial.Mode == config.ModeAcksLeader, DrainSeconds: 2.5}
		trial.Stages.Typical.Delivery, trial.Stages.Slowest.Delivery = 2000, 2000
	}
	return c.buildRun(t)
}

func TestACatchUpIsJudgedByAckLatency(t *testing.T) {
	run := buildCatchUpRun(t, runSpec{})
	for slo, misses := range map[string]bool{"p99<1s": false, "p99<1ms": true, "e2e.p99<1s": true} {
		if run.SLO = slo; newReport(t, run).MissesSLO() != misses {
			t.Errorf("missing %s is not %v", slo, misses)
		}
	}
	run.SLO = ""
	r := newReport(t, run)
	checkPhrases(t, render(t, r, Table), "ack P99 at 85.0k records/s is", "NOT 2001")
	checkPhrases(t, render(t, r, HTML), "Ack P99 latency at", "whose pause is planned", "NOT End-to-end P99")
	if actual := xslices.Map(parseCSV(t, r), func(line map[string]string) string { return line["drain_seconds"] }); !slices.Equal(actual, []string{"2.5", ""}) {
		t.Errorf("the drain times are %q, and only the first backlog was drained", actual)
	}
	for _, d := range parseComparisons(t, compareRuns(t, run, buildCatchUpRun(t, runSpec{seed: 1, latencyScale: scaleWhen("", "", 3)}))) {
		if d.Latency != "ack" || d.Verdict != Worse {
			t.Errorf("the pause hid a slower ack: %+v", d)
		}
	}
}

func TestStalledSecondIsNotFilledWithAnotherMetric(t *testing.T) {
	chartsWith := func(stall result.Point) (svg string) {
		run := runSpec{modes: twoModes[1:], rates: []string{"max"}, repeats: 1, edit: func(t *result.Trial) { t.Series[1] = stall }}.buildRun(t)
		run.Unfinished = run.Trials
		for _, figure := range newReport(t, run).buildDocument(section.Page).Figures() {
			svg += string(must(figure.Image.SVG())(t))
		}
		return svg
	}
	if chartsWith(result.Point{Second: 1, Seconds: 1}) != chartsWith(result.Point{Second: 1, Seconds: 1, Consumed: 5e6, AckP99: 900}) {
		t.Error("reads were drawn as throughput, or ack latency as end to end")
	}
}

func TestRowWithoutLatencySamplesIsWorse(t *testing.T) {
	c := runSpec{modes: twoModes[1:], rates: []string{"50%"}}
	before := c.buildRun(t)
	c.edit = func(trial *result.Trial) {
		trial.Latency, trial.Saturated = result.Latencies{}, true
		trial.Throughput.RecordsPerSec /= 100
	}
	if !compareRuns(t, before, c.buildRun(t)).HasVerdict(Worse) {
		t.Error("it would pass --fail-on worse")
	}
}

func TestChangeFromZeroHasNoRatio(t *testing.T) {
	c := runSpec{modes: twoModes[1:], rates: []string{"max"}}
	after := c.buildRun(t)
	c.throughputScale, c.workload = scaleWhen("", "", 0), "consume"
	comparison := compareRuns(t, c.buildRun(t), after)
	if actual := parseCSV(t, comparison)[0]["change"]; actual != "" || parseComparisons(t, comparison)[0].Change != nil {
		t.Errorf("the change is %q", actual)
	}
}

func TestAuditSummaryNamesRunAndRow(t *testing.T) {
	runs := []*result.Run{buildScenario(t, "audit"), buildScenario(t, "default")}
	runs[0].Dir = "everyday"
	checkPhrases(t, render(t, newReport(t, runs...), Table), "BROKEN in everyday, acks=all at 50%.")
}

func TestJoinedChartsDoNotOverwriteThoseOfOneRun(t *testing.T) {
	first, second := buildScenario(t, "one row"), buildScenario(t, "one row")
	first.Dir = "results/東京"
	checkPhrases(t, render(t, newReport(t, first, second), Markdown), "/plots/with-%E6%9D%B1%E4%BA%AC/throughput.png)", "NOT /plots/throughput.png")
	must(os.Stat(filepath.Join(second.Dir, "plots", "with-東京", "throughput.png")))(t)
}

func TestExperimentRunsAreNotCompared(t *testing.T) {
	proof := &result.Run{Dir: "proof", Experiments: []result.Experiment{{Name: "a", Verdict: result.Confirmed}}}
	_, err := Compare(&result.Run{Dir: "other", Trials: buildScenario(t, "one row").Trials}, []*result.Run{proof}, Options{})
	checkPhrases(t, fmt.Sprint(err), "proof holds the verdicts of ackbench prove", "ackbench report other proof", "NOT --resume")
}

func TestAsymmetricIntervalIsExplained(t *testing.T) {
	c := runSpec{modes: twoModes[1:], rates: []string{"50%"}}
	before := c.buildRun(t)
	checkPhrases(t, render(t, compareRuns(t, before, before), Table), "NOT geometric means")
	// One slow repeat sets the merged P99, and is only a third of the change.
	c.edit = func(trial *result.Trial) {
		if trial.Round == 1 {
			trial.Latency.EndToEnd = newConstantHistogram(t, 500, trial.Records.Acked)
		}
	}
	checkPhrases(t, render(t, compareRuns(t, before, c.buildRun(t)), Table), "geometric means")
}
