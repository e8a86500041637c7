package main

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"ackbench/bench"
	"ackbench/report"
)

func newReportCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report DIR...",
		GroupID: groupAnalyze,
		Short:   "rebuild the table, charts and HTML report of saved runs",
		Example: `ackbench report results/after --format md > report.md
ackbench report results/aws results/gcp --format html --title 'Choosing a cluster' > review.html
ackbench report --run-id nightly-7 -b b1:9092     # collects a run on several machines`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: completeDirectories,
	}
	flags := cmd.Flags()
	o := addFormatFlags(flags)
	o.addTitleFlags(flags)
	outputDirectory := flags.String("out", "", "`DIR` for report.html and the charts (default: a single run's own directory)")
	runID, planFlags := addShardedRunFlags(flags)
	cmd.RunE = func(cmd *cobra.Command, directories []string) error {
		isSharded := *runID != ""
		if isSharded == (len(directories) > 0) {
			return asUsageError(errors.New("specify either a results directory, as in: ackbench report results/after, or a --run-id"))
		}
		if err := o.validate(); err != nil {
			return err
		}
		if !isSharded {
			return o.writeReport(c, directories, *outputDirectory)
		}
		shardedRun, err := bench.ResolveShardedRun(planFlags, *runID)
		if err != nil {
			return err
		}
		directory, err := shardedRun.Collect(cmd.Context(), *outputDirectory, version)
		if directory == "" {
			return err
		}
		return cmp.Or(o.writeReport(c, []string{directory}, directory), err)
	}
	return cmd
}

// writeReport prints one report of the runs in directories. It saves the HTML report and charts in
// outputDirectory, or for the table of a single run in that run's directory.
func (o *outputOptions) writeReport(c console, directories []string, outputDirectory string) error {
	runs, err := loadRuns(c, directories)
	if err != nil {
		return err
	}
	o.ImageDir = getImageDirectory(outputDirectory)
	combined, err := report.New(runs, o.Options)
	if err != nil {
		return err
	}
	if err := combined.Write(c.out, o.format); err != nil {
		return err
	}
	switch {
	case outputDirectory != "":
		err = combined.SaveFiles(outputDirectory)
	case len(directories) == 1 && o.format == report.Table:
		// The table is already printed, so a read-only results directory is not an error.
		if outputDirectory = directories[0]; combined.SaveFiles(outputDirectory) != nil {
			c.printMessage("The HTML report and charts could not be written to %s; specify another directory with --out.", outputDirectory)
			return nil
		}
	default:
		return nil
	}
	if err == nil {
		c.printMessage("\nThe HTML report and charts are in %s.", outputDirectory)
	}
	return err
}

func getImageDirectory(outputDirectory string) string {
	if outputDirectory == "" {
		return ""
	}
	return filepath.Join(outputDirectory, "plots")
}
