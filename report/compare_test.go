package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

func compareRuns(t *testing.T, before *result.Run, after ...*result.Run) *Comparison {
	return must(Compare(before, after, Options{}))(t)
}

// comparisonJSON is an element of "comparisons" in the JSON output.
type comparisonJSON struct {
	Metric, Latency string
	Settings        result.Settings
	BeforeSettings  result.Settings `json:"before_settings"`
	Before, After   float64
	Change          *float64
	Interval        []float64
	Verdict         Verdict
}

func parseComparisons(t *testing.T, w writer) []comparisonJSON {
	var actual struct{ Comparisons []comparisonJSON }
	if err := json.Unmarshal([]byte(render(t, w, JSON)), &actual); err != nil {
		t.Fatal(err)
	}
	return actual.Comparisons
}

func TestVerdicts(t *testing.T) {
	saturate := func(t *result.Trial) { t.Saturated = t.OfferedRate > 0 }
	for name, c := range map[string]struct {
		before, after       runSpec
		throughput, latency Verdict
		// added are the metrics of the paced row besides its latency.
		added []string
		says  []string
	}{
		"higher throughput, lower latency": {after: runSpec{throughputScale: scaleWhen("", "", 1.5), latencyScale: scaleWhen("", "", 0.5)}, throughput: Better, latency: Better},
		"lower throughput, higher latency": {after: runSpec{throughputScale: scaleWhen("", "", 0.7), latencyScale: scaleWhen("", "", 2)}, throughput: Worse, latency: Worse, says: []string{"The worst change is"}},
		"a real change too small to matter": {
			before: runSpec{repeats: 20}, after: runSpec{repeats: 20, throughputScale: scaleWhen("", "", 0.98)}, throughput: Same, latency: Same,
		},
		"a change within the noise": {
			after:      runSpec{latencyScale: scaleWhen("", "", 3), edit: func(t *result.Trial) { t.Throughput.RecordsPerSec *= []float64{0.6, 0.8, 1}[t.Round-1] }},
			throughput: Inconclusive, latency: Worse, says: []string{"inconclusive (", "repeats of each side would give a verdict"},
		},
		"one repeat": {after: runSpec{repeats: 1, throughputScale: scaleWhen("", "", 9)}, throughput: Inconclusive, latency: Inconclusive, says: []string{"inconclusive: needs 3 repeats or more", "NOT would give a verdict"}},
		"loads 11% apart": {
			after:      runSpec{throughputScale: scaleWhen("", "", 2), latencyScale: scaleWhen("", "", 9), edit: func(t *result.Trial) { t.OfferedRate *= 1.11 }},
			throughput: Better, latency: Inconclusive, says: []string{"loads differ", "ackbench run --baseline"},
		},
		"loads 10% apart": {
			after:      runSpec{throughputScale: scaleWhen("", "", 2), latencyScale: scaleWhen("", "", 9), edit: func(t *result.Trial) { t.OfferedRate *= 1.1 }},
			throughput: Better, latency: Worse, says: []string{"NOT --baseline"},
		},
		"a lower bound cannot be better": {
			after: runSpec{throughputScale: scaleWhen("", "", 2), latencyScale: scaleWhen("", "", 0.1), edit: saturate}, throughput: Better, latency: Inconclusive,
			added: []string{"throughput same", "saturated worse"},
		},
		"two lower bounds say nothing": {
			before: runSpec{edit: saturate}, after: runSpec{throughputScale: scaleWhen("", "", 2), latencyScale: scaleWhen("", "", 9), edit: saturate}, throughput: Better, latency: Inconclusive,
			added: []string{"throughput same", "saturated same"},
		},
		"saturation with highly variable latency is worse": {
			after: runSpec{throughputScale: scaleWhen("", "", 0.3), edit: func(trial *result.Trial) {
				saturate(trial)
				trial.Latency.EndToEnd = newConstantHistogram(t, []int64{40, 900, 30_000}[trial.Round-1], 1000)
			}},
			throughput: Worse, latency: Worse, added: []string{"throughput same", "saturated worse"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.before.modes, c.after.modes, c.after.seed = twoModes[1:], twoModes[1:], 1
			comparison := compareRuns(t, c.before.buildRun(t), c.after.buildRun(t))
			actual := xslices.Map(parseComparisons(t, comparison), func(d comparisonJSON) string { return d.Metric + " " + string(d.Verdict) })
			expected := append([]string{"throughput " + string(c.throughput), "p50 " + string(c.latency), "p99 " + string(c.latency), "p99.9 " + string(c.latency)}, c.added...)
			if !slices.Equal(actual, expected) || comparison.HasVerdict(Worse) != strings.Contains(strings.Join(expected, " "), string(Worse)) {
				t.Errorf("got %v and Any(Worse) %v, expected %v", actual, comparison.HasVerdict(Worse), expected)
			}
			text := render(t, comparison, Table)
			checkPhrases(t, text, c.says...)
			checkTerminalWidth(t, text)
		})
	}
}

func TestRowPairing(t *testing.T) {
	all, atMax := twoModes[1:], []string{"max"}
	for name, c := range map[string]struct {
		before, after runSpec
		expected      string
	}{
		"a changed setting":      {runSpec{axes: withValues(lingerAxis, "0")}, runSpec{axes: withValues(lingerAxis, "20ms")}, "all 0 max>all 20ms max"},
		"a sweep in both":        {runSpec{axes: withValues(lingerAxis, "0", "5ms")}, runSpec{axes: withValues(lingerAxis, "5ms", "0")}, "all 0 max>all 0 max, all 5ms max>all 5ms max"},
		"one value for several":  {runSpec{axes: withValues(lingerAxis, "0", "5ms")}, runSpec{axes: withValues(lingerAxis, "9ms")}, "all 0 max>all 9ms max, all 5ms max>all 9ms max"},
		"a narrower run":         {runSpec{axes: withValues(lingerAxis, "0", "5ms")}, runSpec{axes: withValues(lingerAxis, "5ms")}, "all 5ms max>all 5ms max"},
		"a new mode is unpaired": {runSpec{}, runSpec{modes: twoModes}, "all max>all max"},
		"a changed mode":         {runSpec{modes: twoModes[:1]}, runSpec{}, "0 max>all max"},
		"the nearest load":       {runSpec{rates: []string{"20%", "50%"}}, runSpec{rates: []string{"max", "48%"}}, "all 50%>all 48%"},
	} {
		t.Run(name, func(t *testing.T) {
			runs := xslices.Map([]runSpec{c.before, c.after}, func(r runSpec) *result.Run {
				r.repeats = 1
				if r.modes == nil {
					r.modes = all
				}
				if r.rates == nil {
					r.rates = atMax
				}
				return r.buildRun(t)
			})
			label := func(s result.Settings) string { return textfmt.JoinNonEmpty(" ", s["acks"], s["linger"], s["rate"]) }
			actual := xslices.Distinct(parseComparisons(t, compareRuns(t, runs[0], runs[1])), func(d comparisonJSON) string { return label(d.BeforeSettings) + ">" + label(d.Settings) })
			if slices.Sort(actual); strings.Join(actual, ", ") != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}

func TestRunsWithNothingInCommonAreAnError(t *testing.T) {
	for _, after := range []string{"only paced", "no trials"} {
		if _, err := Compare(buildScenario(t, "only max"), []*result.Run{buildScenario(t, after)}, Options{}); err == nil || !strings.Contains(err.Error(), "ackbench run --") {
			t.Errorf("%s gave %v, expected an error with a command to try", after, err)
		}
	}
}

func TestDifferences(t *testing.T) {
	before := runSpec{modes: twoModes, axes: withValues(lingerAxis, "0")}.buildRun(t)
	identical := runSpec{modes: twoModes, axes: withValues(lingerAxis, "0"), seed: 1}.buildRun(t)
	checkPhrases(t, render(t, compareRuns(t, before, identical), Table), "differ in no recorded setting", "not interleaved", "NOT masked")
	if compareRuns(t, before, before).HasVerdict(Worse) {
		t.Error("a run is worse than itself")
	}

	after := runSpec{modes: twoModes, axes: withValues(lingerAxis, "20ms"), seed: 2, edit: func(t *result.Trial) {
		t.OfferedRate *= 2
		t.Settings["topic-config:flush.ms"] = "1"
	}}.buildRun(t)
	before.Dir, after.Machine.Cores, after.Cluster.Version = "it's before", 8, "3.9.2"
	after.Cluster.Brokers[1].Config["min.insync.replicas"] = "3"
	after.Command = append(after.Command, "--kafka-version", "3.9.2")
	c := compareRuns(t, before, after)
	checkPhrases(t, render(t, c, Table),
		"linger 0 20ms", "Kafka version 4.4.0 3.9.2", "cores 2 8", "broker min.insync.replicas 1 1, 3", "NOT listeners", "NOT log.dirs", "NOT num.io.threads",
		"(masked-default)", `ackbench run --baseline 'it'\''s before' --kafka-version 3.9.2 --linger 20ms --topic-config flush.ms=1`)
	checkPhrases(t, render(t, c, JSON), `"kind": "masked-default"`, `"advice": "ackbench run --baseline`)
	if err := c.SaveFiles(after.Dir); err != nil {
		t.Fatal(err)
	}
	checkPhrases(t, string(must(os.ReadFile(filepath.Join(after.Dir, "comparison.html")))(t)), "Differences", "before, acks=all, linger 0", "after, acks=all, linger 20ms")
}

func TestSeveralRunsAgainstOne(t *testing.T) {
	runs := xslices.Map([]float64{1, 2, 0.5}, func(speed float64) *result.Run {
		return runSpec{modes: twoModes[1:], rates: []string{"max"}, throughputScale: scaleWhen("", "", speed)}.buildRun(t)
	})
	runs[0].Dir, runs[1].Dir, runs[2].Dir = "base", "tuned", "detuned"
	actual := xslices.Map(parseCSV(t, compareRuns(t, runs[0], runs[1:]...)), func(line map[string]string) string {
		return line["run"] + " " + line["change"] + " " + line["verdict"]
	})
	if expected := []string{"tuned 1 better", "detuned -0.5 worse"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestASweepIsJudgedAgainstItsFirstValue(t *testing.T) {
	run := runSpec{modes: twoModes[1:], rates: []string{"max"}, axes: []result.Axis{lingerAxis}, throughputScale: scaleWhen("linger", "5ms", 2)}.buildRun(t)
	slices.Reverse(run.Trials) // the declared order counts, not the execution order
	actual := xslices.Map(parseComparisons(t, newReport(t, run)), func(d comparisonJSON) string {
		return d.BeforeSettings["linger"] + ">" + d.Settings["linger"] + " " + string(d.Verdict)
	})
	if expected := []string{"5ms>0 worse", "5ms>20ms worse"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
