package experiments

import (
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/result"
)

// evaluateCases derives the verdict from cases. scenarioErr is the error that stopped the scenario, or nil.
func evaluateCases(cases []result.Case, scenarioErr error) (verdict result.Conclusion, reason string) {
	var claimed, controls []result.Case
	for _, c := range cases {
		if c.Control {
			controls = append(controls, c)
		} else {
			claimed = append(claimed, c)
		}
	}
	if scenarioErr != nil {
		return result.Undecided, "The scenario failed: " + strings.TrimSuffix(scenarioErr.Error(), ".") + "."
	} else if claimed == nil || controls == nil {
		return result.Undecided, "It needs both a case and a control."
	}
	for _, c := range claimed {
		if i := slices.IndexFunc(controls, func(control result.Case) bool { return haveEqualObservations(c, control) }); i >= 0 {
			return result.Undecided, fmt.Sprintf("The control (%s) showed the same as the experiment (%s).", controls[i].Label, c.Label)
		}
	}
	if mismatches := describeMismatches(claimed); mismatches != "" {
		return result.Refuted, "The observations contradict the claim: " + mismatches + "."
	}
	if mismatches := describeMismatches(controls); mismatches != "" {
		return result.Undecided, "A control differed from its prediction: " + mismatches + "."
	}
	return result.Confirmed, ""
}

// haveEqualObservations reports whether every figure present in both a and b has the same observed value.
func haveEqualObservations(a, b result.Case) bool {
	for _, f := range a.Figures {
		if slices.ContainsFunc(b.Figures, func(other result.Figure) bool { return other.Name == f.Name && other.Observed != f.Observed }) {
			return false
		}
	}
	return true
}

// describeMismatches lists the figures that differ from their prediction, or returns "" if none does.
func describeMismatches(cases []result.Case) string {
	var mismatches []string
	for _, c := range cases {
		for _, f := range c.Figures {
			if !f.MatchesPrediction() {
				mismatches = append(mismatches, fmt.Sprintf("%s: %d (%s)", f.Name, f.Observed, c.Label))
			}
		}
	}
	return strings.Join(mismatches, "; ")
}
