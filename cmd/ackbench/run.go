package main

import (
	"context"

	"github.com/spf13/cobra"

	"ackbench/bench/schedule"
)

func newRunCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run",
		GroupID: groupMeasure,
		Short:   "sweep the delivery modes, and any other settings, on a cluster",
		Example: `ackbench run                                  # starts Kafka locally and sweeps the five modes
ackbench run -b b1:9092 --command-config client.properties --linger 0,5ms
ackbench run --baseline results/before --linger 20ms`,
	}
	o := addRunFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.runSweep(cmd.Context(), c) }
	return cmd
}

// runSweep is ackbench run. The commands of Kafka's tools are saved, repeated and resumed under its name.
func (o *runOptions) runSweep(ctx context.Context, c console) error {
	if err := o.resolve(c); err != nil {
		return err
	}
	o.Strategy, o.Command.Name = schedule.Sweep{IsSharded: o.Sharding.Assignment.Count > 1}, "run"
	return o.execute(ctx, c)
}
