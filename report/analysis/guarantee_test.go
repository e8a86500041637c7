package analysis

import (
	"testing"

	"ackbench/bench/result"
)

func TestGuaranteesFollowFromVerdicts(t *testing.T) {
	const ok = result.Confirmed
	for name, c := range map[string]struct {
		expected    string
		experiments []result.Experiment
	}{
		"neither fault":          {"exactly-once", []result.Experiment{newExperiment(ok, result.Lost, 0, 0), newExperiment(ok, result.Duplicated, 0, 0)}},
		"loss":                   {"at-most-once", []result.Experiment{newExperiment(ok, "", 5, 0)}},
		"duplicates":             {"at-least-once", []result.Experiment{newExperiment(ok, "", 0, 5), newExperiment(ok, "", 0, 0)}},
		"both":                   {"none", []result.Experiment{newExperiment(ok, result.Lost, 5, 0), newExperiment(ok, result.Duplicated, 0, 5)}},
		"duplication not tested": {"not shown", []result.Experiment{newExperiment(ok, result.Lost, 0, 0)}},
		"inconclusive":           {"not shown", []result.Experiment{newExperiment(result.Undecided, "", 0, 0)}},
		"refuted by just one":    {"not shown", []result.Experiment{newExperiment(ok, "", 0, 0), newExperiment(result.Refuted, result.Lost, 3, 0)}},
	} {
		if found := DeriveGuarantees(c.experiments); len(found) != 1 || string(found[0].Classify()) != c.expected {
			t.Errorf("%s: %+v, expected %s", name, found[0].Classify(), c.expected)
		}
	}
}

// newExperiment returns an experiment with one case, for the producer settings "s".
func newExperiment(verdict result.Conclusion, threat string, lost, duplicated int64) result.Experiment {
	return result.Experiment{Verdict: verdict, Cases: []result.Case{{
		Setup:   &result.Setup{Side: result.ProducerSide, Settings: "s", FigureAtRisk: threat},
		Figures: []result.Figure{{Name: result.Lost, Observed: lost}, {Name: result.Duplicated, Observed: duplicated}},
	}}}
}
