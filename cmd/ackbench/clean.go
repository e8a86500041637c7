package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"ackbench/bench"
	"ackbench/bench/plan"
)

func newCleanCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "clean DIR",
		GroupID: groupCluster,
		Short:   "delete the topics and groups of a killed run, and abort its open transactions",
		Example: `ackbench clean results/killed --command-config admin.properties
ackbench clean --run-id nightly-7 -b b1:9092     # after a run on several machines`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: completeDirectories,
	}
	flags := cmd.Flags()
	runID, planFlags := addShardedRunFlags(flags, "cluster")
	flags.Lookup("cluster").Usage = "address or command-config=FILE of one of the run's named clusters; may be repeated"
	flags.Lookup("bootstrap-server").Usage = "brokers of the run's cluster, if not the ones saved with it"
	cmd.RunE = func(cmd *cobra.Command, directories []string) error {
		isSharded := *runID != ""
		if isSharded && len(directories) != 0 || !isSharded && len(directories) != 1 {
			return asUsageError(errors.New("specify either one results directory, as in: ackbench clean results/killed, or a --run-id"))
		}
		return runWithCleanupNotice(cmd.Context(), c, planFlags, *runID, func(ctx context.Context) error {
			if isSharded {
				return deleteShardedRun(ctx, c, planFlags, *runID)
			}
			summary, err := bench.Clean(ctx, planFlags, directories[0])
			c.printResult(summary...)
			return err
		})
	}
	return cmd
}

func deleteShardedRun(ctx context.Context, c console, planFlags *plan.Flags, runID string) error {
	shardedRun, err := bench.ResolveShardedRun(planFlags, runID)
	if err != nil {
		return err
	}
	summary, err := shardedRun.Delete(ctx)
	c.printResult(summary...)
	return err
}
