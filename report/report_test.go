package report

import (
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/section"
	"ackbench/report/internal/xslices"
)

func TestDefaultRunIsOneTableOfFiveRows(t *testing.T) {
	// The widest case: millions of records, a wide spread, and a mark on every latency.
	wide := runSpec{throughputScale: scaleWhen("", "", 30), latencyScale: scaleWhen("", "", 100), edit: func(t *result.Trial) {
		t.Throughput.RecordsPerSec *= 1 + 0.3*float64(t.Round)
		t.Saturated = true
	}}
	for _, c := range []runSpec{{}, wide} {
		text := render(t, newReport(t, c.buildRun(t)), Table)
		checkTerminalWidth(t, text)
		table, _, _ := strings.Cut(text, "\n\n")
		lines := strings.Split(table, "\n")[3:]
		if len(lines) != 5 || strings.Count(text, "\nMode ") != 1+strings.Count(text, "Relative latency") {
			t.Fatalf("expected one table of five rows:\n%s", text)
		}
		for i, mode := range config.Modes {
			if !strings.HasPrefix(lines[i], string(mode)) || !strings.HasSuffix(lines[i], guaranteeByMode[mode]) {
				t.Errorf("line %d is not that of %s: %s", i, mode, lines[i])
			}
		}
	}
}

// newConstantHistogram returns a histogram of n equal samples.
func newConstantHistogram(t *testing.T, millis, n int64) *result.Histogram {
	h := result.NewHDR()
	if err := h.RecordValues(1000*millis, n); err != nil {
		t.Fatal(err)
	}
	return must(result.Summarize(h))(t)
}

func parseCSV(t *testing.T, w writer) []map[string]string {
	records := must(csv.NewReader(strings.NewReader(render(t, w, CSV))).ReadAll())(t)
	return xslices.Map(records[1:], func(record []string) map[string]string {
		line := map[string]string{}
		for i, name := range records[0] {
			line[name] = record[i]
		}
		return line
	})
}

func TestThroughputIsAMedianAndPercentilesAreMerged(t *testing.T) {
	run := runSpec{modes: twoModes[1:], rates: []string{"50%"}, edit: func(trial *result.Trial) {
		trial.Throughput.RecordsPerSec = []float64{900, 100, 200}[trial.Round-1]
		trial.Latency.EndToEnd = newConstantHistogram(t, []int64{1, 1, 2}[trial.Round-1], []int64{490, 490, 20}[trial.Round-1])
	}}.buildRun(t)
	line := parseCSV(t, newReport(t, run))[0]
	// The mean of the three P99s would be 1.33 and their median 1.
	for name, expected := range map[string]string{
		"records_per_sec": "200", "records_per_sec_min": "100", "records_per_sec_max": "900",
		"end_to_end_p50_ms": "1", "end_to_end_p99_ms": "2", "end_to_end_count": "1000", "commit_p99_ms": "",
	} {
		if actual, ok := line[name]; !ok || actual != expected {
			t.Errorf("%s is %q, expected %q", name, actual, expected)
		}
	}
	checkPhrases(t, render(t, newReport(t, run), Table), "acks=all 200 8.50 >99%")
}

func TestP99VariationIsReported(t *testing.T) {
	run := runSpec{modes: twoModes, edit: func(trial *result.Trial) {
		if isPacedAcksAll(trial) {
			trial.Latency.EndToEnd = newConstantHistogram(t, []int64{2, 2, 16}[trial.Round-1], 100_000)
		}
	}}.buildRun(t)
	checkPhrases(t, render(t, newReport(t, run), Table), "P99 varied widely between the repeats of acks=all (2.00 to 16.0 ms).")
}

func TestFindingsClaimNothingWithinTheSpread(t *testing.T) {
	run := runSpec{modes: twoModes, rates: []string{"max"}, edit: func(t *result.Trial) {
		if t.Mode == config.ModeAcksAll {
			t.Throughput.RecordsPerSec *= []float64{0.4, 1, 2.5}[t.Round-1]
		}
	}}.buildRun(t)
	checkPhrases(t, render(t, newReport(t, run), Table), "peak throughput is 49% (5 to 699%) with acks=all.", "With acks=all, the gap is within the noise.")
}

func TestRowsAreLabelledByWhatVaries(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*result.Trial)
		says []string
	}{
		"a setting that follows the mode": {func(t *result.Trial) { t.Settings["isolation"] = string(t.Mode) }, []string{"NOT Isolation"}},
		"a setting of paced rows only": {func(t *result.Trial) {
			if t.OfferedRate > 0 {
				t.Settings["arrivals"] = []string{"steady", "poisson"}[t.Round%2]
			}
		}, []string{"acks=0 poisson 399k", "acks=0 steady 399k"}},
		"rows that differ only by an absence": {func(t *result.Trial) {
			if t.Round > 2 {
				t.Settings["topic-config:flush.ms"] = "1"
			}
		}, []string{"flush.ms"}},
	} {
		t.Run(name, func(t *testing.T) {
			run := runSpec{modes: twoModes, repeats: 4, edit: func(t *result.Trial) {
				t.Throughput.RecordsPerSec = 399e3
				c.edit(t)
			}}.buildRun(t)
			checkPhrases(t, render(t, newReport(t, run), Table), c.says...)
		})
	}
}

func TestDiagnosisNamesAPlantedCause(t *testing.T) {
	for expected, plant := range map[string]func(*result.Trial){
		"P99 is batching":                 func(t *result.Trial) { t.Stages.Slowest.Batching = 500 },
		"broker 2 is slow":                func(t *result.Trial) { t.Stages.Slowest.Broker, t.Wire.Brokers[1].MeanMillis = 500, 50 },
		"P99 is a quota":                  func(t *result.Trial) { t.Wire.ThrottleSeconds = 1 },
		"2.5 times the mean record count": func(t *result.Trial) { t.Wire.PartitionSkew = 2.5 },
		"As saved. (In 2 of 3 repeats.)": func(t *result.Trial) {
			if t.Round > 1 {
				t.Bottleneck = &result.Bottleneck{Cause: result.CauseGC, Evidence: "As saved."}
			}
		},
		"inferred from probes": func(t *result.Trial) {
			times := result.ProbeTimes{Count: 1, Min: 1, Mean: 1, Typical: 1}
			t.Wire.Brokers[0].Records, t.Probes = 1, &result.Probes{Brokers: []result.BrokerProbes{{ID: 1, NoLog: times, AcksLeader: times, AcksAll: times}}}
		},
	} {
		options := Options{Stages: true}
		planted := runSpec{modes: twoModes[1:], rates: []string{"50%"}, edit: plant}.buildRun(t)
		checkPhrases(t, render(t, must(New([]*result.Run{planted}, options))(t), Table), expected)
	}
	healthy := must(New([]*result.Run{runSpec{modes: twoModes}.buildRun(t)}, Options{Stages: true}))(t)
	checkPhrases(t, render(t, healthy, Table), "NOT is slow", "NOT throttled", "NOT mean record count", "NOT inferred from probes")
}

func TestTerminalShowsOnlyClusterCausesWithoutStages(t *testing.T) {
	for cause, expected := range map[result.Cause]string{result.CauseGC: "As saved.", result.CauseLinger: "NOT As saved."} {
		run := runSpec{modes: twoModes, edit: func(t *result.Trial) { t.Bottleneck = &result.Bottleneck{Cause: cause, Evidence: "As saved."} }}.buildRun(t)
		checkPhrases(t, render(t, newReport(t, run), Table), expected)
	}
}

func TestTargetIsJudgedAtPacedRates(t *testing.T) {
	for _, c := range []struct {
		name, slo string
		recipe    runSpec
		misses    bool
	}{
		{"latency at max does not count", "p99<20ms", runSpec{}, false},
		{"unless there is no other", "p99<20ms", runSpec{rates: []string{"max"}}, true},
		{"too slow", "p99.99<20ms", runSpec{}, true},
		{"one repeat fell behind", "p99<20ms", runSpec{edit: func(t *result.Trial) { t.Saturated = t.Round == 3 }}, true},
		{"no target", "", runSpec{}, false},
	} {
		c.recipe.modes = twoModes
		run := c.recipe.buildRun(t)
		run.SLO = c.slo
		if actual := newReport(t, run).MissesSLO(); actual != c.misses {
			t.Errorf("%s: MissesSLO is %v", c.name, actual)
		}
	}
}

func TestJSONKeepsItsContract(t *testing.T) {
	run := runSpec{modes: twoModes}.buildRun(t)
	for _, runs := range [][]*result.Run{{run}, {run, runSpec{modes: twoModes}.buildRun(t)}} {
		text := render(t, newReport(t, runs...), JSON)
		checkPhrases(t, text, `"format": 1`, `"warnings": []`, `"saturated": false`, `"ackbench_version"`, `NOT "hdr"`, `NOT "warnings": null`)
		var actual result.Run
		if err := json.Unmarshal([]byte(text), &actual); err != nil {
			t.Fatal(err)
		}
		first, expected := actual.Trials[0], run.Trials[0]
		if len(actual.Trials) != 12*len(runs) || first.Latency.Ack.P99 != expected.Latency.Ack.P99 || first.Throughput != expected.Throughput || first.Settings["acks"] != "0" {
			t.Errorf("%d trials, the first of them %+v", len(actual.Trials), first)
		}
	}
	checkPhrases(t, render(t, newReport(t, buildFaultRun(t, func(*result.Trial) {})), JSON), `"during_ms"`, `NOT "hdr"`)
	if run.Trials[0].Latency.Ack.HDR == "" {
		t.Error("writing JSON changed the run")
	}
	checkPhrases(t, render(t, newReport(t, buildScenario(t, "no trials")), JSON), `"trials": []`)
}

func TestJoinedRunsShareOneTable(t *testing.T) {
	local, remote := runSpec{modes: twoModes}.buildRun(t), runSpec{modes: twoModes, throughputScale: scaleWhen("", "", 2)}.buildRun(t)
	local.Dir, remote.Dir = "results/laptop", "results/staging"
	remote.Cluster = result.Cluster{Bootstrap: []string{"b1:9092"}, Version: "3.9"}
	r := newReport(t, local, remote)
	checkPhrases(t, render(t, r, Table), "laptop acks=0 398k", "staging acks=0 79", "staging: 12 trials on Kafka 3.9")
	checkPhrases(t, render(t, r, HTML), "b1:9092, Kafka 3.9", "local, Kafka 4.4.0")
}

func TestSavedFilesAndMarkdownImages(t *testing.T) {
	run := runSpec{modes: twoModes, axes: []result.Axis{lingerAxis}}.buildRun(t)
	if err := newReport(t, run).SaveFiles(run.Dir); err != nil {
		t.Fatal(err)
	}
	checkPhrases(t, string(must(os.ReadFile(filepath.Join(run.Dir, "report.html")))(t)),
		"Findings", "Against linger 5ms", "not necessarily fsynced", "ackbench run --slo &#39;p99&lt;50ms&#39;", "num.io.threads", "NOT <?xml")
	for _, name := range []string{"throughput", "p99", "percentiles", "throughput-over-time", "latency-over-time", "stages-typical", "p99-by-linger"} {
		checkWellFormedXML(t, string(must(os.ReadFile(filepath.Join(run.Dir, "plots", name+".svg")))(t)))
		must(png.Decode(strings.NewReader(string(must(os.ReadFile(filepath.Join(run.Dir, "plots", name+".png")))(t)))))(t)
	}

	t.Chdir(t.TempDir())
	text := render(t, must(New([]*result.Run{run}, Options{ImageDir: "my images (new)"}))(t), Markdown)
	links := regexp.MustCompile(`\]\(my%20images%20%28new%29/(.+)\)`).FindAllStringSubmatch(text, -1)
	if len(links) < 7 {
		t.Fatalf("only %d images are linked in:\n%s", len(links), text)
	}
	for _, link := range links {
		must(os.Stat(filepath.Join("my images (new)", link[1])))(t)
	}
}

func checkWellFormedXML(t *testing.T, svg string) {
	t.Helper()
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

const markupText = "=1+1 </svg><script>document.title=1</script> | [a](b) *c* `d`\x1b[2J\u202e\x00\r\n# e"

// buildMarkupRun has markup and control characters wherever a user or a broker can put text.
func buildMarkupRun(t *testing.T) *result.Run {
	axis := result.Axis{Name: "payload-file", Label: markupText, Values: []string{markupText, "plain"}}
	run := runSpec{modes: twoModes, repeats: 2, axes: []result.Axis{axis}, edit: func(t *result.Trial) {
		t.Guarantee.Summary, t.Guarantee.Caveats = markupText, []string{markupText}
		t.Warnings = []result.Warning{{Kind: markupText, Message: markupText, Advice: markupText}}
		t.Audit = &result.Audit{Verdict: markupText, Reason: markupText, Lost: 1, Examples: []result.Example{{Kind: markupText, Topic: markupText}}}
		t.Wire.Retries, t.Topic.Config[markupText] = map[string]int64{markupText: 1}, markupText
	}}.buildRun(t)
	run.ID, run.Title, run.Note, run.Cluster.Version, run.Command = markupText, markupText, markupText, markupText, []string{"ackbench", markupText}
	return run
}

func TestMarkupIsEscaped(t *testing.T) {
	run := buildMarkupRun(t)
	r := must(New([]*result.Run{run}, Options{Stages: true}))(t)
	for _, w := range []writer{r, must(Compare(buildScenario(t, "refused"), []*result.Run{run}, Options{Title: markupText}))(t)} {
		for _, format := range []Format{Table, CSV, Markdown, HTML} {
			text := render(t, w, format)
			if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
				t.Errorf("%s has a control character", format)
			}
			switch format {
			case HTML:
				checkPhrases(t, text, "&lt;script&gt;", "NOT <script")
			case Markdown:
				outsideCode := regexp.MustCompile("(?s)```sh\n.*?\n```").ReplaceAllString(text, "")
				checkPhrases(t, outsideCode, `\| \[a\](b) \*c\*`, "NOT <script", "NOT | [a]", "NOT *c*", "NOT `d`")
			case Table:
				checkTerminalWidth(t, text)
			}
		}
		for _, line := range parseCSV(t, w) {
			for name, cell := range line {
				if strings.HasPrefix(cell, "=") {
					t.Errorf("%s is a formula: %s", name, cell)
				}
			}
		}
	}
	for _, figure := range r.buildDocument(section.Page).Figures() {
		checkWellFormedXML(t, string(must(figure.Image.SVG())(t)))
	}
}

func TestParseFormat(t *testing.T) {
	formats := xslices.Map([]string{"table", " JSON", "Markdown", "hlog"}, func(text string) Format { return must(ParseFormat(text))(t) })
	if !slices.Equal(formats, []Format{Table, JSON, Markdown, HLog}) {
		t.Errorf("got %v", formats)
	}
	if _, err := ParseFormat("pdf"); err == nil || !strings.Contains(err.Error(), "html") {
		t.Errorf("pdf gave %v, expected an error that lists the formats", err)
	}
}
