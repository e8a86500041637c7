package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ackbench/bench"
	"ackbench/bench/config"
	"ackbench/bench/schedule"
)

// capacityFlagNames are the command's own flags, which a run saves in its command line.
var capacityFlagNames = []string{"target", "retention", "headroom", "confirm", "scale"}

func newCapacityCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "capacity",
		GroupID: groupMeasure,
		Short:   "find the highest rate that meets a latency target, and the cluster that a load needs",
		Example: `ackbench capacity --slo 'p99<50ms' --acks 1
ackbench capacity -b b1:9092 --slo 'p99<200ms' --target 400k --retention 3d`,
	}
	flags := cmd.Flags()
	flags.String("target", "", "the `RATE` to size the cluster for: records/s (400k) or bytes/s (40MB/s)")
	flags.String("retention", "7d", "`TIME` for which the target's records stay on disk")
	flags.String("headroom", "20%", "`PERCENT` of the capacity to leave unused at the target")
	flags.String("confirm", "", "`TIME` of each trial that confirms the capacity (default twice --duration, and 10s or more for the first)")
	flags.String("scale", "", "`NAME` of the one stream of --plan whose rate is searched (default all paced streams together)")
	o := addRunFlags(flags)
	_ = flags.MarkHidden("rate") // the search chooses it
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := o.resolve(c); err != nil {
			return err
		}
		search, err := o.NewCapacitySearch(o.Resume)
		if err != nil {
			return err
		}
		if o.SavedRun != nil {
			inheritCapacityFlags(flags, o.SavedRun.Command)
		}
		if err := parseCapacityFlags(flags, search); err != nil {
			return asUsageError(err)
		}
		if err := search.CheckStreams(o.Plan); err != nil {
			return asUsageError(err)
		}
		o.Strategy, o.Command = search, bench.Command{Name: cmd.Name(), OmittedFlags: []string{"--rate"}}
		for _, name := range capacityFlagNames {
			flag := flags.Lookup(name)
			o.Sharding.SharedSettings["--"+name] = flag.Value.String()
			if flag.Changed {
				o.Command.Args = append(o.Command.Args, "--"+name, flag.Value.String())
			}
		}
		return o.execute(cmd.Context(), c)
	}
	return cmd
}

// inheritCapacityFlags sets each of capacityFlagNames that was not given to its value in savedCommandLine.
func inheritCapacityFlags(flags *pflag.FlagSet, savedCommandLine []string) {
	for _, name := range capacityFlagNames {
		if i := slices.Index(savedCommandLine, "--"+name); i >= 0 && i+1 < len(savedCommandLine) && !flags.Changed(name) {
			_ = flags.Set(name, savedCommandLine[i+1]) // a string flag accepts any text
		}
	}
}

// parseCapacityFlags sets the Demand, the Scale and the Goal.Confirm of search.
func parseCapacityFlags(flags *pflag.FlagSet, search *schedule.CapacitySearch) (err error) {
	if flags.Changed("rate") {
		return errors.New("capacity chooses the rates itself: leave out --rate, and use --max-rate to cap them or --target to size for one")
	}
	const maxConfirmDuration = 30 * 24 * time.Hour
	demand, goal := &search.Demand, &search.Goal
	for _, name := range capacityFlagNames {
		flag := flags.Lookup(name)
		text := flag.Value.String()
		var isValid bool
		var hint string
		switch {
		case !flag.Changed && text == "":
			continue
		case name == "scale":
			search.Scale, isValid, hint = text, text != "", "name one of the plan's streams"
		case name == "target":
			demand.Target, err = config.ParseRate(text)
			isValid, hint = demand.Target.Records+demand.Target.Bytes > 0, "write records/s or bytes/s, like 400k or 40MB/s"
		case name == "confirm":
			goal.ConfirmDuration, err = config.ParseDuration(text)
			isValid, hint = goal.ConfirmDuration >= goal.Duration && goal.ConfirmDuration <= maxConfirmDuration, "write a duration from --duration to 30d, like 30m"
		case flag.Changed && demand.Target.IsMax():
			return fmt.Errorf("--%s sizes a cluster for a load: specify the load, as in --target 400k", name)
		case name == "retention":
			demand.Retention, err = config.ParseDuration(text)
			isValid, hint = demand.Retention > 0, "write a duration with its unit, like 30m or 7d"
		case name == "headroom":
			demand.Headroom, err = config.ParseFraction(text)
			isValid, hint = demand.Headroom < 1, "write a percentage below 100%, like 20%"
		}
		if err != nil || !isValid {
			return fmt.Errorf("--%s %q: %s", name, text, hint)
		}
	}
	return nil
}
