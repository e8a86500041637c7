package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"ackbench/bench"
	"ackbench/bench/result"
	"ackbench/report"
)

// gateVerdicts are the values of --fail-on.
var gateVerdicts = []report.Verdict{report.Worse, report.Inconclusive}

// outputOptions holds the flags that select how results are printed, and the gate on a comparison.
type outputOptions struct {
	report.Options
	formatName string
	format     report.Format
	failOn     []string
}

func addFormatFlags(flags *pflag.FlagSet) *outputOptions {
	o := &outputOptions{}
	flags.StringVar(&o.formatName, "format", "table", "`FORMAT` of the output: table, json, csv, md, html or hlog")
	setFlagValues(flags, "format", report.Table, report.JSON, report.CSV, report.Markdown, report.HTML, report.HLog)
	flags.BoolVar(&o.Stages, "stages", false, "also show the latency of each stage")
	return o
}

func addComparisonFlags(flags *pflag.FlagSet) *outputOptions {
	o := addFormatFlags(flags)
	flags.StringSliceVar(&o.failOn, "fail-on", nil, "exit 3 if a comparison has this `VERDICT`: worse (exit 4 if a row cannot be evaluated), inconclusive")
	setFlagValues(flags, "fail-on", gateVerdicts...)
	return o
}

// addTitleFlags adds --title and --note to a command that does not get them from plan.AddFlags.
func (o *outputOptions) addTitleFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Title, "title", "", "`TEXT` of the report's title")
	flags.StringVar(&o.Note, "note", "", "`TEXT` of your own, shown in the report")
}

func (o *outputOptions) validate() (err error) {
	if o.format, err = report.ParseFormat(o.formatName); err != nil {
		return asUsageError(err)
	}
	for i, verdict := range o.failOn {
		if o.failOn[i] = strings.ToLower(strings.TrimSpace(verdict)); !slices.Contains(gateVerdicts, report.Verdict(o.failOn[i])) {
			return asUsageError(fmt.Errorf("--fail-on %s: choose worse or inconclusive, or both, separated by a comma", verdict))
		}
	}
	return nil
}

// writeComparison saves the HTML comparison in directory, unless that is empty, and prints the comparison.
// If either fails, the error also carries the exit code of evaluateGate.
func (o *outputOptions) writeComparison(c console, baseline *result.Run, candidates []*result.Run, directory string) (*report.Comparison, error) {
	comparison, err := report.Compare(baseline, candidates, o.Options)
	if _, hasNoPairs := errors.AsType[report.NoPairsError](err); hasNoPairs && o.failsOn(report.Worse) {
		return nil, exitError{exitInconclusive, err}
	} else if err != nil {
		return nil, err
	}
	if directory != "" {
		err = comparison.SaveFiles(directory)
	}
	if err := errors.Join(err, comparison.Write(c.out, o.format)); err != nil {
		return nil, errors.Join(o.evaluateGate(comparison), err)
	}
	return comparison, nil
}

func (o *outputOptions) failsOn(verdict report.Verdict) bool {
	return slices.Contains(o.failOn, string(verdict))
}

// evaluateGate fails if a metric has one of the verdicts in --fail-on, or if --fail-on worse could not evaluate a row.
func (o *outputOptions) evaluateGate(comparison *report.Comparison) error {
	for _, verdict := range gateVerdicts {
		if o.failsOn(verdict) && comparison.HasVerdict(verdict) {
			return exitError{exitViolation, fmt.Errorf("a metric is %s: %s", verdict, joinReasons(comparison.DescribeMetrics(verdict)))}
		}
	}
	if !o.failsOn(report.Worse) {
		return nil
	}
	if reasons := comparison.DescribeUnevaluatedRows(); len(reasons) > 0 {
		return exitError{exitInconclusive, fmt.Errorf("--fail-on worse could not evaluate every row: %s", joinReasons(reasons))}
	}
	return nil
}

// joinReasons joins at most maxReasons, since the printed comparison lists them all.
func joinReasons(reasons []string) string {
	const maxReasons = 3
	if len(reasons) > maxReasons {
		return fmt.Sprintf("%s; and %d more", strings.Join(reasons[:maxReasons], "; "), len(reasons)-maxReasons)
	}
	return strings.Join(reasons, "; ")
}

// loadRuns reads saved runs. It skips each corrupt trial file, with a message and a warning.
func loadRuns(c console, directories []string) ([]*result.Run, error) {
	var runs []*result.Run
	for _, directory := range directories {
		run, trialErrors, err := result.Load(directory)
		if err != nil {
			return nil, err
		}
		for _, trialErr := range trialErrors {
			c.PrintLine("Skipped: " + trialErr.Error())
			run.Warnings = append(run.Warnings, result.Warning{
				Kind: result.Unverified, Message: "A trial is skipped: " + trialErr.Error() + ".", Advice: "Remove the file; --resume runs any missing trial.",
			})
		}
		if bench.IsBeingWritten(directory) {
			warning := result.Warning{
				Kind: result.Unverified, Advice: "Report it again when that run has ended.",
				Message: fmt.Sprintf("%s is still being written by a running ackbench, so these results are partial.", directory),
			}
			c.PrintLine("Note: " + warning.Message)
			run.Warnings = append(run.Warnings, warning)
		}
		runs = append(runs, run)
	}
	return runs, nil
}
