// Package compare pairs rows, across runs or along a swept axis, and gives each metric a Verdict. It renders nothing.
//
// A difference is claimed only if a test on the repeats supports it, or if a row has a new failure.
package compare

import (
	"errors"
	"fmt"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// Comparison evaluates one or more runs against a baseline, which is the first of its runs.
type Comparison struct {
	*analysis.Dataset
	pairs   []pair
	Changes []*Change
}

// NoPairsError is the error of New for a run that has no row in common with the baseline.
type NoPairsError struct{ error }

// New pairs the rows of each run in after with those of before, and gives each metric a Verdict.
func New(before *result.Run, after []*result.Run) (*Comparison, error) {
	if len(after) == 0 {
		return nil, errors.New("there is nothing to compare with: name two runs or more")
	}
	// Copies give the sides distinct pointers when a run is compared with itself.
	runs := xslices.Map(append([]*result.Run{before}, after...), func(run *result.Run) *result.Run { return new(*run) })
	names := []string{"before", "after"}
	if len(after) > 1 {
		names = analysis.NameRuns(runs)
	}
	dataset, err := analysis.NewDataset(runs, names)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Dataset: dataset}
	for _, run := range runs {
		if len(run.Experiments) > 0 {
			return nil, fmt.Errorf("%s holds the verdicts of ackbench prove, which measures no performance; to see the runs side by side, run: %s",
				run.Dir, textfmt.QuoteCommand(append([]string{"ackbench", "report"},
					xslices.Map(runs, func(run *result.Run) string { return run.Dir })...)...))
		} else if len(c.FilterRows(run)) == 0 {
			return nil, NoPairsError{fmt.Errorf("%s has no finished trial or confirmed capacity to compare. %s",
				run.Dir, analysis.FormatResumeAdvice(run))}
		}
	}
	for _, run := range runs[1:] {
		pairs := pairRows(c.FilterRows(runs[0]), c.FilterRows(run))
		if len(pairs) == 0 {
			return nil, NoPairsError{fmt.Errorf("%s and %s have no mode and rate in common; to repeat the first, run: %s",
				before.Dir, run.Dir, textfmt.QuoteCommand("ackbench", "run", "--baseline", before.Dir))}
		}
		c.pairs = append(c.pairs, pairs...)
	}
	c.Changes = listAllChanges(c.pairs)
	assignVerdicts(c.Changes)
	return c, nil
}

// HasVerdict reports whether some metric has verdict v.
func (c *Comparison) HasVerdict(v Verdict) bool { return len(FilterByVerdict(c.Changes, v)) > 0 }
