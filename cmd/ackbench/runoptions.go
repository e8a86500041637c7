package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"ackbench/bench"
	"ackbench/bench/live"
	"ackbench/bench/plan"
	"ackbench/bench/schedule"
	"ackbench/bench/shard"
	"ackbench/report"
)

// runOptions holds the flags of the commands that send load. Such a command calls resolve,
// sets Strategy and Command, and calls execute.
type runOptions struct {
	bench.Config
	planFlags         *plan.Flags
	output            *outputOptions
	baselineDirectory string
	shardAssignment   string
	metricsAddress    string
	isDryRun          bool
}

func addRunFlags(flags *pflag.FlagSet) *runOptions {
	o := &runOptions{}
	flags.StringVar(&o.OutputDirectory, "out", "", "`DIR` for the results (default results/DATE-TIME)")
	flags.BoolVar(&o.Resume, "resume", false, "finish the run in --out, without repeating a finished trial")
	flags.StringVar(&o.baselineDirectory, "baseline", "", "repeat the run in `DIR` with these flags as overrides, and compare the two")
	flags.BoolVar(&o.isDryRun, "dry-run", false, "list the trials and their estimated duration, and send nothing")
	flags.BoolVarP(&o.SkipConfirmation, "yes", "y", false, "do not ask for confirmation before heavy load on your own cluster")
	flags.BoolVar(&o.AllowNonemptyTopic, "allow-nonempty-topic", false, "write to --topic even if it holds records that ackbench did not write")
	flags.StringVar(&o.metricsAddress, "metrics-listen", "", "serve the live figures to Prometheus at `[HOST:]PORT` (default host 127.0.0.1)")
	o.output = addComparisonFlags(flags)
	flags.StringVar(&o.shardAssignment, "shard", "0/1", "this machine's shard index and the shard count, `I/N`")
	flags.StringVar(&o.Sharding.RunID, "run-id", "", "`NAME` of a sharded run, the same on every shard")
	flags.DurationVar(&o.Sharding.WaitTimeout, "shard-wait", 2*time.Minute, "`TIME` after which an unresponsive shard counts as missing")
	o.planFlags = plan.AddFlags(flags)
	return o
}

// resolve validates the flags, and completes Config except for Strategy and Command.
func (o *runOptions) resolve(c console) (err error) {
	if err := o.output.validate(); err != nil {
		return err
	}
	switch {
	case len(o.output.failOn) > 0 && o.baselineDirectory == "":
		return asUsageError(errors.New("--fail-on applies to a comparison, so it needs --baseline"))
	case o.Resume && o.OutputDirectory == "":
		return asUsageError(errors.New("--resume needs --out, the results directory of the run to finish"))
	}
	if o.metricsAddress != "" {
		if o.metricsAddress, err = resolveListenAddress(o.metricsAddress); err != nil {
			return asUsageError(err)
		}
	}
	savedDirectory := o.baselineDirectory
	if o.Resume {
		savedDirectory = o.OutputDirectory
	}
	if o.Request, err = bench.ResolveRequest(o.planFlags, savedDirectory); err != nil {
		return err
	}
	if o.Sharding.Assignment, err = shard.ParseAssignment(o.shardAssignment); err != nil {
		return asUsageError(err)
	}
	o.Version, o.Terminal, o.FaultCommandOutput = version, c, c.err
	o.output.Stages = o.output.Stages || o.Plan.PrintMetrics
	o.Sharding.SharedSettings = map[string]string{}
	if o.Sharding.RunID != "" { // computeBuildID may hash the whole executable
		o.Sharding.SharedSettings["the build of ackbench"], err = computeBuildID()
	}
	return err
}

// execute runs the trials and prints their report, or with --dry-run lists them.
func (o *runOptions) execute(ctx context.Context, c console) error {
	if o.isDryRun {
		return o.printPreview(c)
	}
	o.Board = &live.Board{LabelAxes: listLabelAxes(o.Plan)}
	if o.metricsAddress != "" {
		stopServing, err := serveMetrics(ctx, c, o.metricsAddress, o.Board)
		if err != nil {
			return err
		}
		defer stopServing()
	}
	return runWithCleanupNotice(ctx, c, o.planFlags, o.Sharding.RunID, func(ctx context.Context) error {
		run, runErr := bench.Run(ctx, o.Config)
		if run == nil || len(run.Trials) == 0 && ctx.Err() == nil {
			return runErr
		}
		reportErr := o.output.writeRunReport(c, run, o.baselineDirectory)
		if ctx.Err() != nil {
			c.printMessage("To finish it: add --resume --out %s", report.QuoteCommand(run.Dir))
		}
		return cmp.Or(runErr, reportErr)
	})
}

// printPreview lists the trials, each labelled with the settings that the user varies.
func (o *runOptions) printPreview(c console) error {
	steps, summary, err := bench.Preview(o.Config)
	if err != nil {
		return err
	}
	axisNames := listLabelAxes(o.Plan)
	for i, step := range steps {
		fmt.Fprintln(c.out, toSingleLine(fmt.Sprintf("%4d  %s", i+1, formatStep(step, axisNames))))
	}
	c.printResult(summary...)
	return nil
}

// listLabelAxes returns the axes that were given several values, except those that Step.String already shows.
func listLabelAxes(p *plan.Plan) (names []string) {
	for _, axis := range p.Axes() {
		isInStepString := slices.Contains([]string{"acks", "idempotence", "transactions", "rate", "cluster", "fault"}, axis.Name)
		if p.IsSwept(axis) && !isInStepString {
			names = append(names, axis.Name)
		}
	}
	return names
}

func formatStep(step schedule.Step, axisNames []string) string {
	line, settings := fmt.Sprintf("round %d  %s", step.Round, step), plan.FormatSettings(step.Settings)
	for _, name := range axisNames {
		if value, applies := settings[name]; applies {
			line += fmt.Sprintf("  %s=%s", name, value)
		}
	}
	if step.Unsaved && step.Scenario != nil {
		line += "  (only as load for the other streams)"
	} else if step.Unsaved {
		line += "  (only to measure the peak rate)"
	}
	return line
}
