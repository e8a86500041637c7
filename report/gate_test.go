package report

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/compare"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

type trialEdit = func(*result.Trial)

// buildGateRun returns a run of acks=all at one rate, with the edits applied to each trial.
func buildGateRun(t *testing.T, dir, rate string, repeats int, edits []trialEdit) *result.Run {
	run := runSpec{modes: twoModes[1:], rates: []string{rate}, repeats: repeats, seed: uint64(len(dir)), edit: func(trial *result.Trial) {
		for _, edit := range edits {
			edit(trial)
		}
	}}.buildRun(t)
	run.Dir = dir
	return run
}

// countShare returns the number of records that the trial's round has in shares.
func countShare(t *result.Trial, percentageRows []float64) int64 {
	return int64(percentageRows[(t.Round-1)%len(percentageRows)] * float64(t.Records.Sent))
}

func failRecords(percentageRows ...float64) trialEdit {
	return func(t *result.Trial) {
		t.Records.Failed = countShare(t, percentageRows)
		t.Records.Acked -= t.Records.Failed
	}
}

func loseRecords(percentageRows ...float64) trialEdit {
	return func(t *result.Trial) { t.Audit.Lost = countShare(t, percentageRows) }
}

func deliverShare(fraction float64) trialEdit {
	return func(t *result.Trial) { t.Saturated, t.Throughput.RecordsPerSec = true, fraction*t.OfferedRate }
}

func scaleLoad(factor float64) trialEdit {
	return func(t *result.Trial) {
		t.OfferedRate *= factor
		t.Throughput.RecordsPerSec *= factor
	}
}

func setLatency(t *testing.T, millis ...int64) trialEdit {
	return func(trial *result.Trial) {
		trial.Latency.EndToEnd = newConstantHistogram(t, millis[(trial.Round-1)%len(millis)], 1000)
	}
}

// checkGate expects the worse figures and the unjudged rows to contain the given texts, and none where a text is empty.
func checkGate(t *testing.T, c *Comparison, expectedWorse, expectedUnjudged string) {
	t.Helper()
	for _, check := range [][2]string{
		{strings.Join(c.DescribeMetrics(Worse), "; "), expectedWorse},
		{strings.Join(c.DescribeUnevaluatedRows(), "; "), expectedUnjudged},
	} {
		if actual, expected := check[0], check[1]; !strings.Contains(actual, expected) || expected == "" && actual != "" {
			t.Errorf("got %q, expected %q in:\n%s", actual, expected, render(t, c, Table))
		}
	}
}

func TestGateJudgesOneRow(t *testing.T) {
	type edits = []trialEdit
	unknown := func(t *result.Trial) { t.Records.Unknown = 1 }
	unsent := func(t *result.Trial) { t.Records.Unsent = 1 }
	unread := func(t *result.Trial) { t.Audit.Unseen = 1 }
	duplicated := func(t *result.Trial) { t.Audit.Duplicated = 1 }
	broken := func(t *result.Trial) { t.Audit.Verdict, t.Audit.Reordered = result.Broken, 1 }
	unlogged := func(t *result.Trial) { t.Audit, t.Records.Logged = nil, new(t.Records.Acked-1) }
	inconclusive := func(t *result.Trial) { t.Audit.Verdict = result.Inconclusive }
	// expectedPercentages has the values before and after, by test case and failure metric.
	expectedPercentages := map[string]map[string][2]float64{
		"new failed records":         {"failed": {0, 47}},
		"new loss":                   {"lost": {0, 0.1}},
		"newly broken":               {"broken": {0, 100}},
		"newly saturated":            {"saturated": {0, 100}},
		"failures fixed":             {"failed": {47, 0}},
		"more of a large loss":       {"lost": {30, 50}},
		"far more failures at times": {"failed": {0.1 / 3, 94.0 / 3}},
	}
	for name, c := range map[string]struct {
		atMax           bool
		repeats         int
		before, after   edits
		worse, unjudged string
	}{
		"unchanged":                  {},
		"noisy and inconclusive":     {before: edits{setLatency(t, 5, 50, 9)}, after: edits{setLatency(t, 70, 6, 30)}},
		"new failed records":         {after: edits{failRecords(0.47)}, worse: "after, acks=all at 50% (failed)"},
		"new failures in one repeat": {after: edits{failRecords(0, 0.0001, 0)}, worse: "(failed)"},
		"new failures at max":        {atMax: true, after: edits{failRecords(0.01)}, worse: "(failed)"},
		"new failures, one repeat":   {repeats: 1, after: edits{failRecords(0.47)}, worse: "(failed)", unjudged: "needs 3 repeats"},
		"new unknown records":        {after: edits{unknown}, worse: "(unknown)"},
		"new unsent records":         {after: edits{unsent}, worse: "(unsent)"},
		"new unread records":         {after: edits{unread}, worse: "(unread)"},
		"new loss":                   {after: edits{loseRecords(0.001)}, worse: "(lost)"},
		"new loss without an audit":  {after: edits{unlogged}, worse: "(lost)"},
		"new loss beside a backlog":  {before: edits{deliverShare(0.8)}, after: edits{deliverShare(0.8), loseRecords(0.001)}, worse: "(lost)"},
		"new duplicates":             {after: edits{duplicated}, worse: "(duplicated)"},
		"newly broken":               {after: edits{broken}, worse: "(broken)"},
		"newly saturated":            {after: edits{deliverShare(0.5)}, worse: "(throughput, saturated)"},
		"failures fixed":             {before: edits{failRecords(0.47)}},

		"noisy loss on both sides":       {before: edits{loseRecords(0.002, 0, 0.005)}, after: edits{loseRecords(0.009, 0.004, 0.001), unknown}},
		"slightly more loss":             {before: edits{loseRecords(0.010)}, after: edits{loseRecords(0.012)}},
		"steadily more loss":             {before: edits{loseRecords(0.001)}, after: edits{loseRecords(0.004)}, worse: "(lost)"},
		"more of a large loss":           {before: edits{loseRecords(0.3)}, after: edits{loseRecords(0.5)}, worse: "(lost)"},
		"far more failures at times":     {before: edits{failRecords(0.001, 0, 0)}, after: edits{failRecords(0.47, 0, 0.47)}, worse: "(failed)"},
		"one saturated repeat of three":  {after: edits{func(t *result.Trial) { t.Saturated = t.Round == 1 }}},
		"two saturated repeats of three": {after: edits{func(t *result.Trial) { t.Saturated = t.Round > 1 }}, worse: "(saturated)"},
		"equally saturated":              {before: edits{deliverShare(0.85)}, after: edits{deliverShare(0.85), unsent}},
		"more saturated":                 {before: edits{deliverShare(0.85)}, after: edits{deliverShare(0.25)}, worse: "(throughput)"},
		"8% less offered":                {before: edits{loseRecords(0.001)}, after: edits{loseRecords(0.001), scaleLoad(0.92)}},

		"one repeat": {repeats: 1, after: edits{setLatency(t, 200)}, unjudged: "after, acks=all at 50% (needs 3 repeats or more)"},
		"far slower, with an outage in one repeat": {after: edits{setLatency(t, 200, 200, 20_000)}, unjudged: "without a verdict"},
		"two repeats":                  {repeats: 2},
		"two repeats, far slower":      {repeats: 2, after: edits{setLatency(t, 200, 900)}, unjudged: "without a verdict"},
		"loads differ":                 {after: edits{scaleLoad(0.2), setLatency(t, 50)}, unjudged: "loads differ"},
		"failures at a lower load":     {after: edits{scaleLoad(0.2), failRecords(0.1)}, worse: "(failed)", unjudged: "loads differ"},
		"saturated at a higher load":   {after: edits{scaleLoad(5), deliverShare(0.5)}, unjudged: "loads differ"},
		"broken at a higher load":      {after: edits{scaleLoad(5), broken}, worse: "(broken)", unjudged: "loads differ"},
		"far above a lower bound":      {before: edits{unknown}, after: edits{setLatency(t, 200)}, unjudged: "one is a lower bound"},
		"two lower bounds, far apart":  {before: edits{unknown}, after: edits{unknown, setLatency(t, 200)}, unjudged: "both are lower bounds"},
		"an audit that did not finish": {after: edits{inconclusive}, unjudged: "the audit is inconclusive"},
	} {
		t.Run(name, func(t *testing.T) {
			rate := map[bool]string{false: "50%", true: "max"}[c.atMax]
			comparison := compareRuns(t, buildGateRun(t, "old", rate, c.repeats, c.before), buildGateRun(t, "later", rate, c.repeats, c.after))
			checkGate(t, comparison, c.worse, c.unjudged)
			checkTerminalWidth(t, render(t, comparison, Table))
			checkFormatsAgree(t, comparison)
			for metric, expected := range expectedPercentages[name] {
				changes := parseComparisons(t, comparison)
				actual := changes[slices.IndexFunc(changes, func(c comparisonJSON) bool { return c.Metric == metric })]
				if math.Abs(actual.Before-expected[0]) > 1e-3 || math.Abs(actual.After-expected[1]) > 1e-3 {
					t.Errorf("%s changed from %v to %v, expected %v", metric, actual.Before, actual.After, expected)
				}
			}
		})
	}
}

// checkFormatsAgree expects the table and the CSV to have the values and verdicts of the JSON, which cannot encode
// NaN or an infinity.
func checkFormatsAgree(t *testing.T, c *Comparison) {
	t.Helper()
	text, records := render(t, c, Table), parseCSV(t, c)
	for i, change := range parseComparisons(t, c) {
		expected := map[string]string{
			"before": textfmt.Decimal(change.Before), "after": textfmt.Decimal(change.After), "change": "", "verdict": string(change.Verdict),
		}
		if change.Before > 0 {
			expected["change"] = textfmt.Decimal(change.After/change.Before - 1)
		}
		for column, value := range expected {
			if records[i][column] != value {
				t.Errorf("%s of %s is %q, expected %q", column, change.Metric, records[i][column], value)
			}
		}
		if change.Interval != nil {
			checkPhrases(t, text, textfmt.SignedPercent(change.Interval[0])+" to "+textfmt.SignedPercent(change.Interval[1]))
		}
	}
	checkPhrases(t, text+render(t, c, CSV), "NOT NaN", "NOT Inf")
}

func TestGateNeedsEveryBaselineRow(t *testing.T) {
	build := func(dir string, c runSpec) *result.Run {
		run := c.buildRun(t)
		run.Dir, run.Options["repeat"] = dir, "3"
		return run
	}
	refuse := func(run *result.Run, mode config.Mode) *result.Run {
		run.Rejections = []result.Rejection{{Mode: mode, Settings: result.Settings{"acks": string(mode)}, Reason: "no ACL"}}
		return run
	}
	truncate := func(run *result.Run, trialCount int) *result.Run {
		run.Trials = run.Trials[:trialCount]
		return run
	}
	groupName, oneMode := runSpec{modes: twoModes}, runSpec{modes: twoModes[1:]}
	for name, c := range map[string]struct {
		runs     []*result.Run
		unjudged string
	}{
		"a mode is missing":        {[]*result.Run{build("a", groupName), build("b", oneMode)}, "before, acks=0 at max is missing from b"},
		"a rate is missing":        {[]*result.Run{build("a", groupName), build("b", runSpec{modes: twoModes, rates: []string{"max"}})}, "acks=all at 50% is missing from b"},
		"a row is added":           {[]*result.Run{build("a", oneMode), build("b", groupName)}, ""},
		"one of several lacks it":  {[]*result.Run{build("a", groupName), build("b", groupName), build("c", oneMode)}, "a, acks=0 at max is missing from c"},
		"a repeat is missing":      {[]*result.Run{build("a", groupName), truncate(build("b", groupName), 11)}, "b lacks planned trials"},
		"the baseline lacks a row": {[]*result.Run{truncate(build("a", groupName), 3), build("b", groupName)}, "is missing from a, which is incomplete"},
		"refused and replaced": {
			[]*result.Run{build("a", oneMode), refuse(build("b", runSpec{modes: twoModes[:1]}), config.ModeAcksAll)}, "the cluster refused acks=all in b (no ACL)",
		},
		"refused in both": {[]*result.Run{refuse(build("a", groupName), config.ModeTransactional), refuse(build("b", groupName), config.ModeTransactional)}, ""},
	} {
		t.Run(name, func(t *testing.T) { checkGate(t, compareRuns(t, c.runs[0], c.runs[1:]...), "", c.unjudged) })
	}
	_, err := Compare(build("a", groupName), []*result.Run{truncate(build("b", groupName), 0)}, Options{})
	if _, ok := errors.AsType[NoPairsError](err); !ok {
		t.Errorf("a run without trials gave %v, expected a NoPairsError", err)
	}
}

func TestGateJudgesCapacities(t *testing.T) {
	for name, c := range map[string]struct {
		before, after   func(*result.Capacity)
		afterSLO        string
		worse, unjudged string
	}{
		"unchanged":             {before: setCapacity(85_000, 89_000, false), after: setCapacity(85_000, 89_000, false)},
		"capped on both sides":  {before: setCapacity(85_000, 0, true), after: setCapacity(85_000, 0, true)},
		"halved":                {before: setCapacity(85_000, 89_000, false), after: setCapacity(40_000, 42_000, false), worse: "(capacity)"},
		"a smaller lower bound": {before: setCapacity(85_000, 89_000, false), after: setCapacity(40_000, 0, true), unjudged: "lower bound"},
		"none on either side":   {before: setCapacity(0, 10, false), after: setCapacity(0, 10, false), unjudged: "no rate met the target"},
		"another target":        {before: setCapacity(85_000, 89_000, false), after: setCapacity(85_000, 89_000, false), afterSLO: "p99<9s", unjudged: "the targets differ"},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := buildSearchRun(t, c.before), buildSearchRun(t, c.after)
			if c.afterSLO != "" {
				after.SLO = c.afterSLO
			}
			checkGate(t, compareRuns(t, before, after), c.worse, c.unjudged)
		})
	}
}

func TestSLOFailsClosed(t *testing.T) {
	editRow := func(rate string, edit trialEdit) func(*result.Run) {
		return func(run *result.Run) {
			edit(&run.Trials[slices.IndexFunc(run.Trials, func(t result.Trial) bool { return t.Round == 2 && t.Settings.RateText() == rate })])
		}
	}
	for name, c := range map[string]struct {
		edit func(*result.Run)
		miss string
	}{
		"passing":           {func(*result.Run) {}, ""},
		"lost":              {editRow("50%", loseRecords(0.1)), "acks=all at 50%: 1 of 3 repeats failed; in trial 4, 25500 records were lost"},
		"failed at max":     {editRow("max", func(t *result.Trial) { t.Records.Failed = 7 }), "acks=all at max: 1 of 3 repeats failed; in trial 3, 7 records failed"},
		"unread":            {editRow("50%", func(t *result.Trial) { t.Consumption = &result.Consumption{Records: t.Records.Acked - 9} }), "9 records were not consumed"},
		"a missing repeat":  {func(run *result.Run) { run.Trials = run.Trials[1:] }, "Only 5 of 6 planned trials"},
		"no trial finished": {func(run *result.Run) { run.Trials = nil }, "planned trials have no result"},
		"a refused row": {func(run *result.Run) {
			run.Rejections = []result.Rejection{{Mode: config.ModeTransactional, Reason: "no ACL"}}
		}, "refused transactional: no ACL"},
		"nothing was consumed": {func(run *result.Run) {
			for i := range run.Trials {
				run.Trials[i].Consumption, run.Trials[i].Latency.EndToEnd, run.Trials[i].Audit = &result.Consumption{}, nil, nil
			}
		}, "P99 was not measured"},
	} {
		t.Run(name, func(t *testing.T) {
			baseline, run := runSpec{modes: twoModes[1:]}.buildRun(t), runSpec{modes: twoModes[1:]}.buildRun(t)
			run.SLO = "p99<1s"
			c.edit(run)
			r := newReport(t, run)
			if r.MissesSLO() != (c.miss != "") {
				t.Errorf("MissesSLO is %v", r.MissesSLO())
			}
			if c.miss == "" {
				checkPhrases(t, render(t, r, Table), "was met")
				return
			}
			checkPhrases(t, render(t, r, Table), c.miss, "was missed", "NOT was met")
			if len(run.Trials) > 0 {
				checkPhrases(t, render(t, compareRuns(t, baseline, run), Table), "The target p99<1s was missed", c.miss)
			}
		})
	}
}

func TestUnreadableSLOIsAnError(t *testing.T) {
	for _, run := range []*result.Run{runSpec{modes: twoModes}.buildRun(t), buildSearchRun(t, setCapacity(85_000, 89_000, false))} {
		run.SLO = "fast"
		_, reportErr := New([]*result.Run{run}, Options{})
		_, compareErr := Compare(run, []*result.Run{run}, Options{})
		if reportErr == nil || compareErr == nil {
			t.Errorf("got %v and %v, expected two errors", reportErr, compareErr)
		}
	}
}

func TestChangeIsTheRatioOfItsValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	addNoise := func(trial *result.Trial) {
		trial.Throughput.RecordsPerSec *= math.Exp(random.NormFloat64())
		trial.Latency.EndToEnd = newConstantHistogram(t, 1+random.Int64N(300), 1+random.Int64N(1000))
	}
	for range 10 {
		noisy := runSpec{modes: twoModes[1:], axes: withValues(lingerAxis, "0", "5ms"), edit: addNoise}
		before, after := noisy.buildRun(t), noisy.buildRun(t)
		comparison := compareRuns(t, before, after)
		for _, d := range slices.Concat(parseComparisons(t, comparison), parseComparisons(t, newReport(t, after))) {
			if math.Abs(*d.Change-(d.After/d.Before-1)) > 1e-9 || *d.Change < d.Interval[0] || *d.Change > d.Interval[1] {
				t.Errorf("change %v in %+v", *d.Change, d)
			}
		}
		for i, line := range parseCSV(t, comparison) {
			c := comparison.Changes[i]
			if actual := must(strconv.ParseFloat(line["change"], 64))(t); math.Abs(actual-(c.To.Value/c.From.Value-1)) > 1e-6 {
				t.Errorf("the CSV line is %v", line)
			}
		}
	}
}

func TestVerdictNeverOpposesTheChange(t *testing.T) {
	// Nearly every repeat doubles, but one slow repeat of the baseline sets its merged P99.
	beforeMillis := append(slices.Repeat([]int64{10}, 29), 40)
	comparison := compareRuns(t,
		buildGateRun(t, "old", "50%", 30, []trialEdit{setLatency(t, beforeMillis...)}),
		buildGateRun(t, "later", "50%", 30, []trialEdit{setLatency(t, 20)}))
	actual := xslices.Map(comparison.Changes, func(c *compare.Change) string {
		return textfmt.SignedPercent(c.RelativeChange()) + " " + string(c.Verdict)
	})
	if expected := []string{"+100% worse", "-50% inconclusive", "-50% inconclusive"}; !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
