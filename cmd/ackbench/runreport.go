package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"ackbench/bench/result"
	"ackbench/report"
)

// writeRunReport saves the report of a run that has just ended. It prints that report, or the comparison
// with the run in baselineDirectory if that is not empty. Its error carries the exit code.
func (o *outputOptions) writeRunReport(c console, run *result.Run, baselineDirectory string) error {
	runs := []*result.Run{run}
	runReport, err := report.New(runs, o.Options)
	if err != nil {
		return err
	}
	// The files are saved first, since a write to stdout can block. A failure to save hides neither
	// the results nor the exit code of a gate.
	saveErr := runReport.SaveFiles(run.Dir)
	htmlFile := "report.html"
	var comparisonErr error
	if baselineDirectory == "" {
		if err := runReport.Write(c.out, o.format); err != nil {
			return err
		}
	} else {
		baseline, err := loadRuns(c, []string{baselineDirectory})
		if err != nil {
			return err
		}
		var comparison *report.Comparison
		if comparison, comparisonErr = o.writeComparison(c, baseline[0], runs, run.Dir); comparisonErr == nil {
			htmlFile, comparisonErr = "comparison.html", o.evaluateGate(comparison)
		}
	}
	if saveErr == nil {
		w := c.err
		if o.format == report.Table {
			w = c.out
		}
		fmt.Fprintf(w, "\nSaved in %s; open %s in a browser.\n", run.Dir, filepath.Join(run.Dir, htmlFile))
	}
	gateErr := cmp.Or(
		checkAuditVerdict(run, result.Broken, exitViolation),
		checkSLO(run, runReport),
		comparisonErr,
		checkAuditVerdict(run, result.Inconclusive, exitInconclusive),
	)
	return errors.Join(gateErr, saveErr)
}

// checkAuditVerdict returns an error with exitCode for the first trial whose audit has verdict.
func checkAuditVerdict(run *result.Run, verdict result.Verdict, exitCode int) error {
	for _, trial := range run.Trials {
		if trial.Audit != nil && trial.Audit.Verdict == verdict {
			return exitError{exitCode, fmt.Errorf("trial %d (%s) is %s: %s", trial.Number, trial.Mode, verdict, trial.Audit.Reason)}
		}
	}
	return nil
}

// checkSLO exempts a capacity search, whose trials exceed the SLO by design.
func checkSLO(run *result.Run, runReport *report.Report) error {
	if run.Capacities == nil && runReport.MissesSLO() {
		return exitError{exitViolation, errors.New("the latency target was missed")}
	}
	return nil
}
