package main

import (
	"github.com/spf13/cobra"

	"ackbench/bench/plan"
)

// newToolCommand returns the constructor of a command that is ackbench run with the command line of a Kafka tool.
func newToolCommand(tool plan.Tool) func(console) *cobra.Command {
	return func(c console) *cobra.Command {
		cmd := &cobra.Command{Use: tool.Name, GroupID: groupMeasure, Short: tool.Summary, Example: tool.Example}
		if tool.Positional != nil {
			cmd.Use, cmd.Args = tool.Name+" [BROKERS TOPIC COUNT ACKS SIZE [PROPERTIES]]", cobra.ArbitraryArgs
		}
		o := addRunFlags(cmd.Flags())
		o.planFlags.AddToolFlags(tool, cmd.Flags())
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			notes, err := o.planFlags.ApplyTool(tool, args)
			if err != nil {
				return asUsageError(err)
			}
			for _, note := range notes {
				c.printMessage("Note: %s", note)
			}
			return o.runSweep(cmd.Context(), c)
		}
		return cmd
	}
}
