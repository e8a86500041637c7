package report

import (
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/section"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// renderPage returns the text of the page's tables, sentences and captions, without drawing its charts.
func renderPage(t *testing.T, r *Report) string {
	d := r.buildDocument(section.Page)
	var text strings.Builder
	if err := d.WriteMarkdown(&text, ""); err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer(" |", "", "&gt;", ">", `\`, "").Replace(text.String())
}

func renderChart(t *testing.T, r *Report, name string) string {
	figures := xslices.Filter(r.buildDocument(section.Page).Figures(), func(f doc.Figure) bool { return f.Name == name })
	if len(figures) != 1 {
		t.Fatalf("%d charts are named %s", len(figures), name)
	}
	return string(must(figures[0].Image.SVG())(t))
}

func TestByteRateHasOneEstimator(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for repeats := 2; repeats <= 5; repeats++ {
		var rates []float64
		r := newReport(t, runSpec{modes: twoModes[1:], rates: []string{"max"}, repeats: repeats, edit: func(trial *result.Trial) {
			rate := 1e6 * (0.2 + random.ExpFloat64())
			trial.Throughput = result.Throughput{RecordsPerSec: rate, BytesPerSec: 100 * rate, WireBytesPerSec: 50 * rate}
			rates = append(rates, rate)
		}}.buildRun(t))
		slices.Sort(rates)
		median := (rates[repeats/2] + rates[(repeats-1)/2]) / 2
		records, logical, wire := textfmt.SI(median), textfmt.Megabytes(100*median), textfmt.Megabytes(50*median)
		checkPhrases(t, renderPage(t, r),
			"Throughput was "+records+" records/s ("+logical+" MB/s)", "acks=all "+records+" "+logical+" ", "acks=all max "+records+" ", "11.0k "+logical+" "+wire+" ")
		checkPhrases(t, renderChart(t, r, "throughput"), records+" ("+logical+" MB/s)")
		if actual := textfmt.Megabytes(must(strconv.ParseFloat(parseCSV(t, r)[0]["bytes_per_sec"], 64))(t)); actual != logical {
			t.Errorf("the CSV has %s MB/s, expected %s", actual, logical)
		}
	}
}

func TestPercentageRateNamesItsReference(t *testing.T) {
	run := runSpec{modes: twoModes, edit: func(trial *result.Trial) {
		if trial.Mode == config.ModeAcksAll && trial.OfferedRate == 0 {
			trial.Throughput.RecordsPerSec = []float64{170_900, 200_000, 210_000}[trial.Round-1]
		}
	}}.buildRun(t)
	r := newReport(t, run)
	const expected = "--rate 50% (85.0k records/s) refers to 170k records/s: the slowest closed-loop trial of the first round (trial 2, acks=all), " +
		"rounded down; over all its repeats, that row reached 200k."
	checkPhrases(t, render(t, r, Table), expected)
	checkPhrases(t, renderPage(t, r), expected)
	checkPhrases(t, render(t, r, JSON), `"reference_peaks": [ { "records_per_sec": 170000, "source": "trial", "trial": 2 } ]`)
	peaks := xslices.Map(parseCSV(t, r), func(line map[string]string) string { return line["reference_peak_records_per_sec"] })
	if !slices.Equal(peaks, []string{"", "170000", "", "170000"}) {
		t.Errorf("the CSV's reference peaks are %q", peaks)
	}

	inherited := runSpec{modes: twoModes, repeats: 1, throughputScale: scaleWhen("", "", 2)}.buildRun(t)
	checkPhrases(t, render(t, newReport(t, inherited), Table), "refers to 170k records/s: the value of --peak")
	probed := runSpec{modes: twoModes, repeats: 1, rates: []string{"50%", "120%"}}.buildRun(t)
	checkPhrases(t, render(t, newReport(t, probed), Table), "50% (85.0k records/s) and 120% (204k records/s) refers to 170k records/s: the slowest of the unsaved")
	capped := runSpec{modes: twoModes, repeats: 1, rates: []string{"120%"}}.buildRun(t)
	capped.Command = []string{"ackbench", "run", "--peak", "200k"}
	checkPhrases(t, render(t, newReport(t, capped), Table), "120% (204k records/s, capped by --max-rate) refers to 200k")
}

func TestMeasuredThroughputIsShownBelowTheOfferedRate(t *testing.T) {
	run := runSpec{modes: twoModes, repeats: 1, edit: func(trial *result.Trial) {
		if isPacedAcksAll(trial) {
			trial.Throughput.RecordsPerSec = 40_000
		}
	}}.buildRun(t)
	checkPhrases(t, render(t, newReport(t, run), Table), "Throughput was below the offered rate for acks=all (40.0k of 85.0k records/s).")

	search := buildSearchRun(t, func(c *result.Capacity) { c.Trials = []int{3} })
	checkPhrases(t, render(t, newReport(t, search), Table), "NOT below the offered rate")
	search.Trials[2].Throughput.RecordsPerSec = 83_000
	checkPhrases(t, render(t, newReport(t, search), Table), "acks=all (83.0k of 85.0k records/s)")
}

func TestDeliveryErrorsAreShownInTheRow(t *testing.T) {
	run := runSpec{modes: config.Modes[1:3], repeats: 2, axes: withValues(lingerAxis, "5ms", "0"), edit: func(trial *result.Trial) {
		trial.Audit.FaultTested = true
		switch {
		case trial.Settings["linger"] != "0":
		case trial.Mode == config.ModeAcksLeader && trial.OfferedRate > 0:
			trial.Audit.Lost, trial.Latency.EndToEnd = 288, newConstantHistogram(t, 1, 100_000)
		case trial.Mode == config.ModeAcksAll && trial.OfferedRate == 0:
			trial.Audit.Duplicated = 6
		}
	}}.buildRun(t)
	r := newReport(t, run)
	terminalText := render(t, r, Table)
	checkTerminalWidth(t, terminalText)
	for _, text := range []string{terminalText, renderPage(t, r)} {
		checkPhrases(t, text, "acks=1 0 576 lost 3", ">1.00", "acks=all 0 at max: 12 duplicated 1", // headline
			"576 lost e2e P99 ms", "12 duplicated records/s", // sweep
			"not delivered exactly once by acks=1, linger 0 at 50% (576 lost)")
	}
	if heldRow := regexp.MustCompile(`576 lost.* held`).FindString(renderPage(t, r)); heldRow != "" {
		t.Errorf("a row with lost records reads held: %s", heldRow)
	}
	for _, name := range []string{"p99", "percentiles", "p99-by-linger"} {
		checkPhrases(t, renderChart(t, r, name), "(576 lost)")
	}
	checkPhrases(t, renderChart(t, r, "throughput"), "(12 duplicated)")
	checkPhrases(t, render(t, r, JSON), `"verdict": "held", "reason": "", "fault_tested": true, "lost": 288`)

	for i := range run.Trials {
		run.Trials[i].Audit.Lost, run.Trials[i].Audit.Duplicated = 1_234_567, 1_234_567
	}
	checkTerminalWidth(t, render(t, newReport(t, run), Table))
}

func TestLossWithoutAnAuditIsShownInTheRow(t *testing.T) {
	run := runSpec{workload: "produce", modes: twoModes[:1], rates: []string{"20"}, repeats: 2, edit: func(trial *result.Trial) {
		// The second trial's surplus, from another producer, must not cancel the first one's loss.
		trial.Records.Logged = new(trial.Records.Acked + []int64{-35, 50}[trial.Round-1])
		trial.Fault = &result.Fault{Name: "kill-leader", Observed: true, Recovered: true}
	}}.buildRun(t)
	r := newReport(t, run)
	checkPhrases(t, render(t, r, Table), "acks=0 35 lost 34.0k", "> A lower bound", "acks=0 35 0.0 0.0", "end offsets show 35 records lost")
	if line := parseCSV(t, r)[0]; line["lost"] != "35" || line["latency_lower_bound"] != "true" {
		t.Errorf("got %v, expected 35 lost and a lower bound", line)
	}
}

func TestClosedLoopWithUnreadRecordsIsALowerBound(t *testing.T) {
	for _, saturated := range []bool{false, true} { // saved runs have both
		run := runSpec{modes: twoModes[1:], rates: []string{"max"}, repeats: 1, edit: func(trial *result.Trial) {
			trial.Consumption, trial.Saturated = &result.Consumption{Records: trial.Records.Acked - 36_400}, saturated
			trial.Latency.EndToEnd = newConstantHistogram(t, 2, 100_000)
			trial.Warnings = []result.Warning{{Kind: result.ConsumersBehind, Message: "The consumers were behind."}}
		}}.buildRun(t)
		checkPhrases(t, render(t, newReport(t, run), Table), "acks=all 36,400 unread", ">2.00 >2.00 >2.00", "(readers-behind)", "NOT not-sustained")
	}
}

func TestConsumeRowShowsRecordsRead(t *testing.T) {
	r := newReport(t, runSpec{workload: "consume", modes: twoModes[1:], rates: []string{"max"}, edit: func(trial *result.Trial) {
		trial.Settings["groups"], trial.Consumption.Records = "2", 4000
	}}.buildRun(t))
	checkPhrases(t, render(t, r, Table), "Records consumed", "3.20 2,000")
	if actual := parseCSV(t, r)[0]["records_read_per_trial"]; actual != "2000" {
		t.Errorf("the CSV has %q records read", actual)
	}
}

func TestLoadChartAgreesWithCapacityTable(t *testing.T) {
	run := buildSearchRun(t, func(c *result.Capacity) { c.Trials = []int{3, 7} })
	for i := range run.Trials {
		trial := &run.Trials[i]
		// Short probes pass above the capacity, and one at the capacity did not confirm it.
		trial.Saturated, trial.Latency.EndToEnd = false, newConstantHistogram(t, map[bool]int64{true: 40, false: 2}[trial.Number == 11], 100_000)
	}
	run.Trials[2].Audit.Duplicated = 4
	r := newReport(t, run)
	checkPhrases(t, renderPage(t, r), "acks=all 4 duplicated 85.0k 8.50 89.0k 2.00 2.00", "A ring marks the capacity", "85.0k records/s for acks=all.", "NOT knee")
	checkPhrases(t, renderChart(t, r, "throughput"), ">Capacity<", "85.0k (8.50 MB/s) (4 duplicated)")
}

func TestGroupedWarningsHideNoDifferentOrLargerOne(t *testing.T) {
	renderWarnings := func(messagesByRound ...[]string) string {
		return render(t, newReport(t, runSpec{modes: twoModes[:1], rates: []string{"max"}, repeats: len(messagesByRound), edit: func(trial *result.Trial) {
			trial.Warnings = xslices.Map(messagesByRound[trial.Round-1], func(message string) result.Warning {
				return result.Warning{Kind: result.RecordsFailed, Message: message}
			})
		}}.buildRun(t)), Table)
	}
	checkPhrases(t, renderWarnings([]string{"3 records failed.", "900 records are not in the log."}), "3 records failed.", "900 records are not in the log.", "NOT 2 trials")
	checkPhrases(t, renderWarnings([]string{"999 failed (A)."}, []string{"1.20k failed (A)."}, []string{"5 failed (A).", "7 failed (B)."}),
		"(3 trials; the extremes are quoted): 1.20k failed (A). 5 failed (A).", "7 failed (B).", "NOT 999")
}

func TestWarningsAreGroupedByCode(t *testing.T) {
	text := render(t, newReport(t, runSpec{modes: twoModes[:1], rates: []string{"max"}, edit: func(trial *result.Trial) {
		trial.Warnings = []result.Warning{
			{Kind: result.RecordsFailed, Code: "errors", Message: "5 failed (A)."},
			{Kind: result.RecordsFailed, Code: "errors", Message: "7 failed (B)."},
			{Kind: result.RecordsFailed, Code: "other", Message: "6 failed (A)."},
		}[trial.Round-1 : trial.Round]
	}}.buildRun(t)), Table)
	checkPhrases(t, text, "(2 trials; the extremes are quoted): 5 failed (A). 7 failed (B).", "In acks=0: 6 failed (A).")
}

func TestRunNamedTwiceIsCountedOnce(t *testing.T) {
	run := buildScenario(t, "audit")
	again := new(*run)
	again.Dir = run.Dir + string(filepath.Separator)
	checkPhrases(t, render(t, newReport(t, run, again), Table), "Audit: 1,234 lost", "was named more than once", "NOT 2,468")
}
