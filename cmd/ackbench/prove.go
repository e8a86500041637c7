package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ackbench/bench"
	"ackbench/bench/experiments"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/report"
)

func newProveCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prove [NAME...]",
		GroupID: groupMeasure,
		Short:   "test each delivery guarantee under fault injection, on the local cluster",
		Example: `ackbench prove                    # every experiment, in about three minutes
ackbench prove --list
ackbench prove acks-1 acks-all --format json`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: completeExperimentNames,
	}
	flags := cmd.Flags()
	listOnly := flags.Bool("list", false, "describe the experiments, and run none")
	outputDirectory := flags.String("out", "", "`DIR` for the results (default results/DATE-TIME)")
	o := &outputOptions{}
	flags.StringVar(&o.formatName, "format", "table", "`FORMAT` of the output: table, json, csv, md or html")
	setFlagValues(flags, "format", report.Table, report.JSON, report.CSV, report.Markdown, report.HTML)
	o.addTitleFlags(flags)
	planFlags := addPlanFlags(flags, "kafka-version")
	childConfig := flags.String(experiments.ChildFlag, "", "")
	_ = flags.MarkHidden(experiments.ChildFlag)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if *childConfig != "" {
			return experiments.RunChild(cmd.Context(), *childConfig, c.in)
		}
		if err := o.validate(); err != nil {
			return err
		} else if o.format == report.HLog {
			return asUsageError(errors.New("--format hlog: experiments measure no latencies; choose table, json, csv, md or html"))
		}
		selected, err := selectExperiments(names)
		if err != nil {
			return asUsageError(err)
		}
		if *listOnly {
			return printExperiments(c, selected, o.format)
		}
		request, err := bench.ResolveRequest(planFlags, "")
		if err != nil {
			return err
		}
		return o.proveAndReport(cmd.Context(), c, selected, request.Plan.KafkaVersion, *outputDirectory)
	}
	return cmd
}

// selectExperiments returns the experiments that args name, each once, or all if args is empty. An argument may be a comma-separated list.
func selectExperiments(args []string) ([]experiments.Experiment, error) {
	if len(args) == 0 {
		return experiments.All, nil
	}
	known := listExperimentNames(experiments.All)
	names := strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(args, " "), ",", " ")))
	if len(names) == 0 {
		return nil, errors.New("an experiment's name is empty; see ackbench prove --list")
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown experiment %q; %s", name, formatSuggestion("ackbench prove --list", "", plan.FindNearestName(name, known)))
		}
	}
	return slices.DeleteFunc(slices.Clone(experiments.All), func(e experiments.Experiment) bool { return !slices.Contains(names, e.Name) }), nil
}

func listExperimentNames(selected []experiments.Experiment) (names []string) {
	for _, experiment := range selected {
		names = append(names, experiment.Name)
	}
	return names
}

// completeExperimentNames offers the experiments that args do not name yet.
func completeExperimentNames(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(listExperimentNames(experiments.All), func(name string) bool { return slices.Contains(args, name) })
	return completeList(names, typed), cobra.ShellCompDirectiveNoFileComp
}

func printExperiments(c console, selected []experiments.Experiment, format report.Format) error {
	var descriptions []result.Experiment
	for _, e := range selected {
		descriptions = append(descriptions, e.NewResult())
	}
	return report.ListExperiments(c.out, descriptions, format)
}

// proveAndReport runs the experiments, and reports those that finished even if a later one fails.
func (o *outputOptions) proveAndReport(ctx context.Context, c console, selected []experiments.Experiment, kafkaVersion, outputDirectory string) error {
	directory, err := bench.CreateRunDirectory(outputDirectory, version)
	if errors.Is(err, bench.ErrDirectoryNotEmpty) {
		return asUsageError(fmt.Errorf("%s already holds results: choose another --out", outputDirectory))
	} else if err != nil {
		return err
	}
	defer directory.Close()
	run := directory.Run
	run.Title, run.Note = o.Title, o.Note

	runErr := runExperiments(ctx, c, selected, kafkaVersion, run)
	if len(run.Experiments) == 0 {
		return runErr
	}
	if remaining := selected[len(run.Experiments):]; len(remaining) > 0 {
		run.Warnings = append(run.Warnings, result.Warning{
			Kind: result.Unverified, Message: fmt.Sprintf("The run stopped after %d of %d experiments.", len(run.Experiments), len(selected)),
			Advice: "To run the remaining ones: " + strings.Join(buildProveCommandLine(remaining, run.Cluster.Version), " "),
		})
	}
	reportErr := errors.Join(run.Save(), o.writeRunReport(c, run, ""))
	return checkExperimentVerdicts(run, cmp.Or(runErr, reportErr))
}

// runExperiments saves run after each experiment.
func runExperiments(ctx context.Context, c console, selected []experiments.Experiment, kafkaVersion string, run *result.Run) error {
	runner, err := experiments.StartRunner(ctx, kafkaVersion, c.PrintLine)
	if err != nil {
		return err
	}
	defer runner.Close()
	run.Machine, run.Cluster, run.Command = bench.DescribeMachine(), runner.ClusterInfo, buildProveCommandLine(selected, runner.ClusterInfo.Version)
	for i, e := range selected {
		c.printMessage("[%d/%d] %s", i+1, len(selected), e.Name)
		outcome, err := runner.Run(ctx, e)
		if err != nil {
			return err
		}
		c.printMessage("    %s", strings.TrimSpace(fmt.Sprintf("%s in %.0f s. %s", outcome.Verdict, outcome.Seconds, toSingleLine(outcome.Reason))))
		run.Experiments = append(run.Experiments, outcome)
		if err := run.Save(); err != nil {
			return err
		}
	}
	return nil
}

// buildProveCommandLine returns the command that runs the selected experiments.
func buildProveCommandLine(selected []experiments.Experiment, kafkaVersion string) []string {
	line := []string{"ackbench", "prove", "--kafka-version", kafkaVersion}
	if len(selected) < len(experiments.All) {
		line = append(line, listExperimentNames(selected)...)
	}
	return line
}

// checkExperimentVerdicts returns the error that sets the exit code: a refuted experiment, else failure, else an inconclusive experiment.
func checkExperimentVerdicts(run *result.Run, failure error) error {
	findVerdict := func(verdict result.Conclusion, code int) error {
		for _, e := range run.Experiments {
			if e.Verdict == verdict {
				return exitError{code, fmt.Errorf("%s is %s. %s", e.Name, verdict, e.Reason)}
			}
		}
		return nil
	}
	return cmp.Or(findVerdict(result.Refuted, exitViolation), failure, findVerdict(result.Undecided, exitInconclusive))
}
