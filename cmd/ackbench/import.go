package main

import (
	"errors"

	"github.com/spf13/cobra"

	"ackbench/bench/plan"
)

func newImportCommand(c console) *cobra.Command {
	return &cobra.Command{
		Use:     "import omb WORKLOAD DRIVER",
		GroupID: groupOther,
		Short:   "print the plan that is equivalent to OpenMessaging Benchmark files",
		Example: `ackbench import omb workloads/1-topic.yaml driver-kafka/kafka-sync.yaml > plan.yaml`,
		Args:    cobra.ArbitraryArgs,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"omb"}, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 3 || args[0] != "omb" {
				return asUsageError(errors.New("specify the format and both files, as in: ackbench import omb workload.yaml driver.yaml"))
			}
			draft, err := plan.ImportOMB(args[1], args[2])
			if err != nil {
				return asUsageError(err)
			}
			return printDraft(c, draft)
		},
	}
}
