package report

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
)

// newExperiment returns an experiment with one case, for the producer settings "s".
func newExperiment(verdict result.Conclusion, threat string, lost, duplicated int64) result.Experiment {
	return result.Experiment{Name: "broker-crash", Claim: "It <holds>.", Method: "It is broken.", Verdict: verdict, Cases: []result.Case{{
		Label: "a case", Setup: &result.Setup{Side: result.ProducerSide, Settings: "s", FigureAtRisk: threat},
		Figures: []result.Figure{{Name: result.Lost, Observed: lost}, {Name: result.Duplicated, Observed: duplicated, Predicted: duplicated}},
	}}}
}

func TestExperimentsInEveryFormat(t *testing.T) {
	proof := func(e ...result.Experiment) *result.Run {
		return &result.Run{ID: "proof", Dir: t.TempDir(), Cluster: result.Cluster{Version: "4.4.0"}, Experiments: e}
	}
	confirmed, unconfirmed := proof(newExperiment(result.Confirmed, "", 0, 5)), proof(newExperiment(result.Refuted, "", 3, 0), result.Experiment{Name: "interrupted", Verdict: result.Undecided})
	timed := &result.Run{ID: "timed", Dir: t.TempDir(), Trials: []result.Trial{{Number: 1, Mode: config.ModeAcksAll, Settings: result.Settings{"rate": "max"}}}}
	render := func(f Format, runs ...*result.Run) string {
		r, err := New(runs, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		if err := r.Write(&out, f); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}

	for _, c := range []struct{ got, expected string }{
		{render(Table, confirmed), `(?s)broker-crash: confirmed.*It <holds>.*lost: 0, duplicated: 5.*1 confirmed.*at-least-once`},
		{render(Table, unconfirmed), `(?s)lost: 3 \(predicted 0\).*1 refuted \(broker-crash\); 1 inconclusive \(interrupted\).*not shown`},
		{render(Table, timed, confirmed), `(?s)acks=all.*broker-crash: confirmed.*at-least-once`},
		{render(Markdown, confirmed, unconfirmed), `(?s)at-least-once.*not shown`},
		{render(HTML, confirmed), `It &lt;holds&gt;`},
		{render(CSV, unconfirmed), `(?s)proof,broker-crash,refuted,experiment,a case,lost,3,0,.*proof,interrupted,inconclusive`},
	} {
		if !regexp.MustCompile(c.expected).MatchString(c.got) {
			t.Errorf("no match for %s in:\n%s", c.expected, c.got)
		}
	}
	if page := render(HTML, confirmed); strings.Contains(page, "latency") {
		t.Error("a report in which nothing was timed speaks of latency")
	}
	var joined struct{ Experiments []analysis.Experiment }
	if err := json.Unmarshal([]byte(render(JSON, timed, confirmed, unconfirmed)), &joined); err != nil || len(joined.Experiments) != 3 || joined.Experiments[0].Run == "" {
		t.Errorf("joined JSON has %+v, %v", joined, err)
	}
}
