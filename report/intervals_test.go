package report

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/estimate"
	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// sliceTrials returns a runSpec.edit that gives each trial 12 slices. The machine's speed varies by a factor of three
// between blocks and of two between rounds, equally for all rows.
func sliceTrials(tb testing.TB) func(*result.Trial) {
	random := rand.New(rand.NewPCG(1, 3))
	return func(t *result.Trial) {
		t.Slicing = &result.Slicing{Group: 2 * t.Round, Millis: 250}
		var compact result.CompactHistogram
		if t.OfferedRate > 0 {
			t.Slicing.Group++
			compact = must(result.Compact(must(t.Latency.EndToEnd.Decode())(tb)))(tb)
		}
		total := int64(0)
		for block := range 12 {
			speed := float64(1+block%3) / 2 * float64(1+t.Round%2) * math.Exp(0.02*random.NormFloat64())
			if t.OfferedRate > 0 {
				speed = 1
			}
			slice := result.Slice{Records: int64(0.25 * speed * t.Throughput.RecordsPerSec), Seconds: 0.25, EndToEnd: compact}
			t.Slicing.Slices, total = append(t.Slicing.Slices, slice), total+slice.Records
		}
		t.Throughput = result.Throughput{RecordsPerSec: float64(total) / 3, BytesPerSec: 100 * float64(total) / 3, Seconds: 3}
	}
}

type rowJSON struct {
	Mode               config.Mode
	Settings           result.Settings
	Sliced             bool
	RecordsPerSec      estimate.Interval            `json:"records_per_sec"`
	RelativeThroughput estimate.Interval            `json:"relative_throughput"`
	RelativeLatency    map[string]estimate.Interval `json:"relative_latency"`
	Ranking            struct {
		Rank           int
		RelativeToBest estimate.Interval `json:"relative_to_best"`
		IsTied         bool              `json:"tied_with_best"`
	}
}

func parseRows(t *testing.T, r *Report) []rowJSON {
	var decoded struct{ Rows []rowJSON }
	if err := json.Unmarshal([]byte(render(t, r, JSON)), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded.Rows
}

func TestSlicedRatiosHaveIntervalsInEveryFormat(t *testing.T) {
	t.Parallel()
	run := runSpec{modes: twoModes, edit: sliceTrials(t)}.buildRun(t)
	r := newReport(t, run)
	rows := parseRows(t, r)
	fastest, peak, paced := rows[0], rows[2], rows[3]
	pooled := 0.0
	for _, trial := range xslices.Filter(run.Trials, func(t result.Trial) bool { return t.Settings.Key() == peak.Settings.Key() }) {
		pooled += trial.Throughput.RecordsPerSec / 3
	}
	ratio := peak.RelativeThroughput
	if !peak.Sliced || math.Abs(peak.RecordsPerSec.Estimate-pooled) > 1e-6 || peak.RecordsPerSec.RelativeHalfWidth() < 0.5 ||
		ratio.Estimate != peak.RecordsPerSec.Estimate/fastest.RecordsPerSec.Estimate || ratio.RelativeHalfWidth() > 0.1 || !ratio.Contains(190.0/400) {
		t.Errorf("got %+v, expected %v records/s with a wide interval, and a narrow ratio around 0.475", peak, pooled)
	}
	if p99 := paced.RelativeLatency["p99"]; !p99.Contains(1.5) || p99.RelativeHalfWidth() > 0.15 {
		t.Errorf("the relative P99 is %+v, expected about 1.5", p99)
	}
	checkPhrases(t, render(t, r, Table), "Measured in paired slices of 250 ms.", "48% 44-52", "48% (44 to 52%) with acks=all", "acks=all acks=0 150% (133 to 168%)")
	checkPhrases(t, renderChart(t, r, "relative-throughput"), "48% (44 to 52%)")
	checkPhrases(t, renderChart(t, r, "relative-p99"), "149% (132 to 169%)")
	checkPhrases(t, render(t, r, JSON), `"slice_ms": 250`, "NOT HIST")
	if run.Trials[2].Slicing.Slices[0].EndToEnd == "" {
		t.Error("writing JSON changed the run")
	}
}

func TestSweepIsRanked(t *testing.T) {
	t.Parallel()
	r := newReport(t, runSpec{
		modes: twoModes[1:], rates: []string{"max"}, repeats: 5, edit: sliceTrials(t), throughputScale: scaleWhen("cluster", "slow", 0.9),
		axes: []result.Axis{{Name: "cluster", Label: "cluster", Values: []string{"a", "slow", "b"}}},
	}.buildRun(t))
	for _, row := range parseRows(t, r) {
		isSlow := row.Settings["cluster"] == "slow"
		if row.Ranking.IsTied == isSlow || (row.Ranking.Rank == 3) != isSlow || row.Ranking.RelativeToBest.Contains(1) == isSlow {
			t.Errorf("cluster %s has the ranking %+v", row.Settings["cluster"], row.Ranking)
		}
	}
	// The rounds differ by a factor of two, so only a paired test finds 10%.
	verdicts := xslices.Map(parseComparisons(t, r), func(c comparisonJSON) bool { return c.Verdict == Worse })
	if !slices.Equal(verdicts, []bool{true, false}) {
		t.Errorf("the verdicts are worse in %v, expected only for the slow cluster", verdicts)
	}
	checkPhrases(t, render(t, r, Table), "1 best", "2 tied", "274k 89% (87 to 92%) 3", "cannot be distinguished from the best: cluster")
}

func TestSlicedAndContiguousTrialsAreNotMixedSilently(t *testing.T) {
	t.Parallel()
	build := func(isSliced func(*result.Trial) bool) *result.Run {
		slice := sliceTrials(t)
		return runSpec{modes: twoModes, rates: []string{"max"}, repeats: 2, edit: func(trial *result.Trial) {
			if isSliced(trial) {
				slice(trial)
			}
		}}.buildRun(t)
	}
	byMode := build(func(t *result.Trial) bool { return t.Mode == config.ModeAcksAll })
	checkPhrases(t, render(t, newReport(t, byMode), Table), "in contiguous trials: acks=0; in paired slices of 250 ms: acks=all.", "NOT mixed-slicing")
	checkPhrases(t, render(t, newReport(t, build(func(t *result.Trial) bool { return t.Round == 1 })), Table), "(mixed-slicing): In every row")
	contiguous := build(func(*result.Trial) bool { return false })
	checkPhrases(t, render(t, must(Compare(contiguous, []*result.Run{byMode}, Options{}))(t), Table), "(mixed-slicing): before, acks=all at max was measured in contiguous")
}

func TestOneSlicedRoundGivesApproximateIntervals(t *testing.T) {
	t.Parallel()
	run := runSpec{modes: twoModes, repeats: 1, edit: sliceTrials(t)}.buildRun(t)
	var text strings.Builder
	if err := WriteProvisional(&text, run); err != nil {
		t.Fatal(err)
	}
	checkPhrases(t, text.String(), "Provisional results after 1 round, with approximate 95% intervals", "95% CI", "48% 47-49", "NOT Guarantee")
	checkPhrases(t, render(t, newReport(t, run), Table), "CI are approximate 95%", "latency, with approximate 95%", "One repeat cannot distinguish")
	checkPhrases(t, render(t, newReport(t, run), HTML), "Whiskers are approximate 95%", "Approximate 95% CI of P99")
	checkPhrases(t, render(t, must(Compare(run, []*result.Run{run}, Options{}))(t), Table), "needs 3 repeats or more", "0 same")
}

func TestVerdictsAndTiesNeedTwoRounds(t *testing.T) {
	t.Parallel()
	for repeats, c := range map[int]struct{ table, json []string }{
		1: {
			[]string{"approximate 95% CI", "Ties need two repeats", "One repeat cannot distinguish", "NOT 1 best", "NOT 2 tied", "NOT worse"},
			[]string{`"approximate_intervals": true`, "NOT tied_with_best", `NOT "worse"`, `NOT "same"`},
		},
		2: {
			[]string{"1 best", "2 tied", "worse", "NOT approximate", "NOT One repeat"},
			[]string{`"tied_with_best": false`, `"worse"`, "NOT approximate_intervals"},
		},
	} {
		r := newReport(t, runSpec{
			modes: twoModes[1:], rates: []string{"max"}, repeats: repeats, edit: sliceTrials(t), throughputScale: scaleWhen("cluster", "slow", 0.3),
			axes: []result.Axis{{Name: "cluster", Label: "cluster", Values: []string{"a", "slow", "b"}}},
		}.buildRun(t))
		checkPhrases(t, render(t, r, Table), c.table...)
		checkPhrases(t, render(t, r, JSON), c.json...)
	}
}

func TestFastestModeIsChosenByLinkedRatio(t *testing.T) {
	t.Parallel()
	// acks=0 has the higher throughput only because the machine was twice as fast for its group.
	run := runSpec{modes: twoModes, rates: []string{"max"}, edit: func(trial *result.Trial) {
		group, recordCount, referenceCount := 2*trial.Round, int64(100), int64(50)
		if trial.Mode == config.ModeAcksNone {
			group, recordCount, referenceCount = group+1, 160, 100
		}
		newSlices := func(count int64) []result.Slice {
			return slices.Repeat([]result.Slice{{Records: count, Seconds: 1}}, 6)
		}
		reference := &result.ReferenceSlices{Settings: result.Settings{"acks": "1"}, Slices: newSlices(referenceCount)}
		trial.Slicing = &result.Slicing{Group: group, Millis: 1000, Slices: newSlices(recordCount), Reference: reference}
		trial.Throughput = result.Throughput{RecordsPerSec: float64(recordCount), Seconds: 6}
	}}.buildRun(t)
	rows := parseRows(t, newReport(t, run))
	for i, expected := range []float64{0.8, 1} {
		if actual := rows[i].RelativeThroughput.Estimate; math.Abs(actual-expected) > 1e-9 {
			t.Errorf("%s is %v of the fastest, expected %v", rows[i].Mode, actual, expected)
		}
	}
}
