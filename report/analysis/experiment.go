package analysis

import (
	"fmt"
	"strconv"

	"ackbench/bench/result"
)

// Experiment is an experiment's result, with the name of its run if there are several.
type Experiment struct {
	Run string `json:"run,omitempty"`
	result.Experiment
}

// ListExperiments returns the experiments of all runs.
func (d *Dataset) ListExperiments() (rows []Experiment) {
	for _, run := range d.Runs {
		for _, e := range run.Experiments {
			rows = append(rows, Experiment{d.RunNames[run], e})
		}
	}
	return rows
}

// HasOnlyExperiments reports whether the dataset has experiments and no rows.
func (d *Dataset) HasOnlyExperiments() bool { return len(d.Rows) == 0 && d.ListExperiments() != nil }

// FormatCaseRole returns "control" or "experiment".
func FormatCaseRole(c result.Case) string {
	if c.Control {
		return "control"
	}
	return "experiment"
}

// FormatPrediction returns the predicted count of f.
func FormatPrediction(f result.Figure) string {
	if f.IsLowerBound {
		return fmt.Sprintf("%d or more", f.Predicted)
	}
	return strconv.FormatInt(f.Predicted, 10)
}
