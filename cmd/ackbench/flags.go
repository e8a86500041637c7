package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ackbench/bench/plan"
)

// addPlanFlags adds only the named flags of a plan, outside their help groups.
func addPlanFlags(flags *pflag.FlagSet, names ...string) *plan.Flags {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	all.SortFlags = false
	planFlags := plan.AddFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(names, flag.Name) {
			delete(flag.Annotations, plan.GroupAnnotation)
			flags.AddFlag(flag)
		}
	})
	return planFlags
}

// addShardedRunFlags adds --run-id, and the flags that locate that run's control topic, and the named flags of a plan.
func addShardedRunFlags(flags *pflag.FlagSet, names ...string) (runID *string, planFlags *plan.Flags) {
	runID = flags.String("run-id", "", "`NAME` of a sharded run, which is stored in a control topic on its cluster")
	return runID, addPlanFlags(flags, append(names, "bootstrap-server", "command-config", "command-property", "topic-prefix")...)
}

// trackedValue records whether a repeated flag replaced its earlier value.
type trackedValue struct {
	pflag.Value
	isSet, isReplaced bool
}

func (v *trackedValue) Set(text string) error {
	previous := v.String()
	err := v.Value.Set(text)
	v.isReplaced = v.isReplaced || v.isSet && v.String() != previous
	v.isSet = true
	return err
}

// warnOfRepeatedFlags makes cmd print a note for each flag whose value was replaced. The String
// of a plan's flag is constant, so it gets no note here: the plan keeps every value, and adds its own.
func warnOfRepeatedFlags(cmd *cobra.Command, c console) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, isList := flag.Value.(pflag.SliceValue); !isList {
			flag.Value = &trackedValue{Value: flag.Value}
		}
	})
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if value, ok := flag.Value.(*trackedValue); ok && value.isReplaced {
				c.printMessage("Note: --%s is given more than once, and its last value is used.", flag.Name)
			}
		})
	}
}

// explainFlagError turns a parse error into a usage error. For an unknown flag it suggests
// a known one, and omits the value, which may be secret.
func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return asUsageError(err)
	}
	name, dashes := unknown.GetSpecifiedName(), "--"
	if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
		name, _, _ = strings.Cut(shorthands, "=")
		dashes = "-"
	}
	if err := plan.CheckOtherToolFlag(name); err != nil && cmd.Flags().Lookup("command-config") != nil {
		return asUsageError(err)
	}
	var names, candidates []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		names = append(names, flag.Name)
		if strings.HasPrefix(flag.Name, name) { // Kafka's own tools accept any unambiguous prefix
			candidates = append(candidates, flag.Name)
		}
	})
	if candidates == nil {
		candidates = []string{plan.FindNearestName(name, names)}
	}
	return asUsageError(fmt.Errorf("unknown flag %s%s; %s", dashes, name, formatSuggestion(cmd.CommandPath()+" --help", "--", candidates...)))
}
