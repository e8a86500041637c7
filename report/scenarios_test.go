package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

var twoModes = []config.Mode{config.ModeAcksNone, config.ModeAcksAll}

func isPacedAcksAll(t *result.Trial) bool { return t.Mode == config.ModeAcksAll && t.OfferedRate > 0 }

func newBatchSizeAxis(n int) result.Axis {
	axis := result.Axis{Name: "batch-size", Label: "batch size", Unit: "bytes"}
	for i := range n {
		axis.Values = append(axis.Values, fmt.Sprint(1000*(i+1)*(i+1)))
	}
	return axis
}

// scenarios are kinds of run, each with the phrases expected in its terminal output.
var scenarios = []struct {
	name    string
	spec    runSpec
	after   func(*result.Run)
	phrases []string
}{
	{name: "default", phrases: []string{
		"Latency (ms) at 85.0k records/s", "no loss; may duplicate", "With acks=1, the gap is within the noise", "ends at the socket",
		"no record was lost", "No fault was tested", "A commit took", "NOT commit-interval", "NOT Warning", "NOT Latency breakdown",
	}},
	{name: "only max", spec: runSpec{rates: []string{"max"}}, phrases: []string{"at max: not comparable", "closed loop", "NOT P99 at 85"}},
	{name: "only paced", spec: runSpec{rates: []string{"50%"}}, phrases: []string{"Paced throughput", "NOT Peak", "NOT fastest"}},
	{name: "several rates", spec: runSpec{rates: []string{"max", "10%", "50%", "90%"}, modes: twoModes}, phrases: []string{"Offered/s", "acks=all 17.0k", "acks=all 153k"}},
	{name: "produce", spec: runSpec{workload: "produce"}, phrases: []string{"Ack latency (ms)", "ends at the socket", "Audit: none", "Relative to acks=1 (8.", "NOT end-to-end"}},
	{name: "consume", spec: runSpec{workload: "consume", rates: []string{"max"}, modes: twoModes}, phrases: []string{"Consumer throughput", "Join (s)", "3.20", "NOT atency", "NOT closed loop"}},
	{name: "catch-up", spec: runSpec{workload: "catch-up", rates: []string{"50%"}, modes: twoModes, edit: func(t *result.Trial) {
		t.CatchUp = &result.CatchUp{BacklogRecords: 1e6, Drained: !isPacedAcksAll(t), DrainSeconds: 2.5, AckBefore: t.Latency.Ack, AckDuring: t.Latency.EndToEnd}
	}}, phrases: []string{"1.00M 2.50", ">2.50, not drained", "before during", "Ack latency (ms) at 85.0k records/s", "acks=all 85.0k 8.50 1% 4.", "planned pause", "NOT end-to-end"}},
	{name: "transform", spec: runSpec{workload: "transform", modes: config.Modes[3:], edit: func(t *result.Trial) { t.Consumption = &result.Consumption{Records: t.Records.Acked, DeadLetters: 10} }},
		phrases: []string{"120 records sent to the dead-letter topic"}},
	{name: "two axes", spec: runSpec{
		modes: config.Modes[3:], axes: []result.Axis{lingerAxis, {Name: "compression", Label: "compression", Values: []string{"none", "zstd"}}},
		throughputScale: scaleWhen("linger", "0", 0.5), latencyScale: scaleWhen("linger", "20ms", 3),
	}, phrases: []string{"Mode Linger Compression", "For linger 5ms, compression none", "Each linger against 5ms", "worse", "Commit latency (ms)"}},
	{name: "one row", spec: runSpec{modes: twoModes[1:], rates: []string{"50%"}, repeats: 1, seconds: 1}, phrases: []string{"from one trial", "NOT ±"}},
	{name: "one repeat", spec: runSpec{repeats: 1}, phrases: []string{"cannot distinguish a difference from noise", "% with acks=1", "NOT CI"}},
	{name: "interrupted", after: func(run *result.Run) { run.Trials = run.Trials[:13] }, phrases: []string{"1 to 2 repeats", "Only 13 of 30", "--resume"}},
	{name: "interrupted early", after: func(run *result.Run) { run.Trials = run.Trials[:7] }, phrases: []string{"Only 7 of 30", "transactional"}},
	{name: "refused", spec: runSpec{modes: twoModes}, after: func(run *result.Run) {
		run.Rejections = []result.Rejection{{Mode: config.ModeTransactional, Reason: "no ACL"}, {Mode: config.ModeTransactional, Reason: "no ACL"}}
	}, phrases: []string{"The cluster refused transactional: no ACL."}},
	{name: "undelivered", spec: runSpec{modes: twoModes, edit: func(t *result.Trial) {
		if isPacedAcksAll(t) {
			t.Records.Failed, t.Records.Unknown, t.Records.Unsent, t.Wire.Errors = 1000, 20, 3, map[string]int64{"NOT_ENOUGH_REPLICAS": 1000}
		}
	}}, phrases: []string{"3,000 60 9 3,000 NOT_ENOUGH_REPLICAS", "lower bound", "not all delivered on time by acks=all"}},
	{name: "saturated", spec: runSpec{edit: func(t *result.Trial) { t.Saturated = isPacedAcksAll(t) && t.Round == 2 }},
		phrases: []string{"> A lower bound", "(not-sustained): In acks=all at 50%:"}},
	{name: "no histograms", spec: runSpec{modes: twoModes, edit: func(t *result.Trial) {
		if isPacedAcksAll(t) || t.Round == 1 {
			t.Latency = result.Latencies{}
		}
	}}, phrases: []string{"- - - - no loss"}},
	{name: "few samples", spec: runSpec{modes: twoModes, rates: []string{"1%"}}, phrases: []string{"~ Approximate"}},
	{name: "target", after: func(run *result.Run) { run.SLO = "p99<50ms" }, phrases: []string{"missed by 1 of 5 rows", "MISS", "transactional at 50%: P99 was"}},
	{name: "audit", spec: runSpec{modes: twoModes, edit: func(t *result.Trial) {
		if isPacedAcksAll(t) && t.Round == 2 {
			t.Audit = &result.Audit{Verdict: result.Broken, Reason: "Acknowledged records are gone.", Lost: 1234, Examples: []result.Example{{Kind: "lost", Topic: "t", Partition: 2, Offset: 77}}}
		}
		if t.Mode == config.ModeAcksAll {
			t.Guarantee.Caveats = []string{"One replica is enough."}
		}
	}}, phrases: []string{"1,234 lost", "BROKEN in acks=all at 50%", "Acknowledged records are gone.", "partition 2 offset 77", "Guarantee of acks=all: One replica is enough."}},
	{name: "warnings", spec: runSpec{edit: func(t *result.Trial) {
		if t.OfferedRate == 0 {
			t.Warnings = []result.Warning{{Kind: result.GeneratorBound, Message: fmt.Sprintf("It used %d%% of the CPU.", 80+t.Number), Advice: "Add cores."}}
		}
	}}, after: func(run *result.Run) {
		run.Warnings = []result.Warning{{Kind: result.SharedMachine, Message: "The brokers shared this machine.", Advice: "Use -b."}}
	}, phrases: []string{
		"In every row at max (15 trials; the extremes are quoted): acks=0 at max: It used 81% of the CPU. transactional at max: It used 105% of the CPU. Add cores.",
		"NOT 82%", "shared this machine. Use -b.",
	}},
	{name: "zeros", spec: runSpec{modes: twoModes, edit: func(t *result.Trial) {
		h := result.NewHDR()
		_ = h.RecordValue(0)
		t.Latency.Ack, _ = result.Summarize(h)
		t.Latency.EndToEnd, t.Throughput, t.Stages, t.Wire = t.Latency.Ack, result.Throughput{}, &result.Stages{}, &result.Wire{}
		t.Series = []result.Point{{Seconds: 1}, {}}
	}}, phrases: []string{"acks=all 0 0"}},
	{name: "no trials", spec: runSpec{modes: []config.Mode{}}, phrases: []string{"No trial finished", "NOT Audit"}},
	{name: "200 rows", spec: runSpec{axes: []result.Axis{newBatchSizeAxis(20)}, repeats: 2}, phrases: []string{"These are 40 of 380 metrics"}},
}

func buildScenario(tb testing.TB, name string) *result.Run {
	for _, s := range scenarios {
		if s.name == name {
			run := s.spec.buildRun(tb)
			if s.after != nil {
				s.after(run)
			}
			return run
		}
	}
	tb.Fatalf("no shape is called %q", name)
	return nil
}

var notANumber = regexp.MustCompile(`\bNaN|[+-]Inf|%!`)

func checkTerminalWidth(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(strings.TrimRight(line, "\n")) > 100 && !strings.HasPrefix(line, "  ackbench") {
			t.Errorf("over 100 columns: %s", line)
		}
	}
}

func TestScenarios(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			run := buildScenario(t, s.name)
			r := newReport(t, run)
			checkPhrases(t, render(t, r, Table), s.phrases...)
			r.input.ShowStages = true
			checkTerminalWidth(t, render(t, r, Table))
			outputs := map[Format]string{}
			for _, format := range []Format{Table, JSON, CSV, HTML} {
				outputs[format] = render(t, r, format)
				if bad := notANumber.FindString(outputs[format]); bad != "" {
					t.Errorf("%s has %q", format, bad)
				}
			}
			checkThroughputs(t, run, parseCSV(t, r), outputs)
		})
	}
}

// checkThroughputs expects each row's median throughput in the CSV and the page, and each trial's in the JSON.
func checkThroughputs(t *testing.T, run *result.Run, records []map[string]string, outputs map[Format]string) {
	t.Helper()
	var decoded result.Run
	if err := json.Unmarshal([]byte(outputs[JSON]), &decoded); err != nil {
		t.Fatal(err)
	}
	getThroughput := func(trial result.Trial) float64 { return trial.Throughput.RecordsPerSec }
	if actual, expected := xslices.Map(decoded.Trials, getThroughput), xslices.Map(run.Trials, getThroughput); !slices.Equal(actual, expected) {
		t.Errorf("the JSON has the throughputs %v, expected %v", actual, expected)
	}
	var expected []string
	for _, repeats := range xslices.GroupBy(run.Trials, func(trial result.Trial) string { return trial.Settings.Key() }) {
		median := stats.Median(xslices.Map(repeats, getThroughput))
		expected = append(expected, textfmt.Decimal(median))
		if !strings.Contains(outputs[HTML], ">"+textfmt.SI(median)+"<") {
			t.Errorf("the page lacks the throughput %s", textfmt.SI(median))
		}
	}
	actual := xslices.Map(records, func(record map[string]string) string { return record["records_per_sec"] })
	if !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
		t.Errorf("the CSV has the throughputs %q, expected %q", actual, expected)
	}
}
