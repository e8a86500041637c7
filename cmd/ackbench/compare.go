package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func newCompareCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compare BEFORE AFTER...",
		GroupID: groupAnalyze,
		Short:   "compare later runs with a baseline run",
		Example: `ackbench compare results/before results/after
ackbench compare results/main results/branch --fail-on worse`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: completeDirectories,
	}
	flags := cmd.Flags()
	o := addComparisonFlags(flags)
	o.addTitleFlags(flags)
	outputDirectory := flags.String("out", "", "`DIR` for comparison.html and its charts")
	cmd.RunE = func(_ *cobra.Command, directories []string) error {
		if len(directories) < 2 {
			return asUsageError(errors.New("specify at least two results directories, as in: ackbench compare results/before results/after"))
		}
		if err := o.validate(); err != nil {
			return err
		}
		runs, err := loadRuns(c, directories)
		if err != nil {
			return err
		}
		o.ImageDir = getImageDirectory(*outputDirectory)
		comparison, err := o.writeComparison(c, runs[0], runs[1:], *outputDirectory)
		if err != nil {
			return err
		}
		return o.evaluateGate(comparison)
	}
	return cmd
}
