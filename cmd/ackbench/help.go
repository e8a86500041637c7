package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ackbench/bench/plan"
)

const helpWidth = 100

// commonFlags are the plan's flags that --help describes. It lists the others by name only.
var commonFlags = []string{
	"bootstrap-server", "command-config", "plan", "duration", "warmup", "repeat", "slo", "acks", "idempotence", "transactions",
	"workload", "rate", "record-size", "producers", "batch-size", "linger", "compression", "partitions", "fault",
}

// newHelpCommand replaces cobra's, which exits with 0 for an unknown command.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "help [COMMAND]",
		Short:              "describe a command and its flags",
		GroupID:            groupOther,
		DisableFlagParsing: true,
		ValidArgsFunction:  completeCommandNames,
		RunE: func(help *cobra.Command, args []string) error {
			cmd, unknown, _ := help.Root().Find(args[:min(len(args), 1)]) // the root accepts any arguments
			if len(unknown) > 0 && !strings.HasPrefix(unknown[0], "-") {
				return newUnknownCommandError(cmd, unknown[0])
			}
			return cmd.Help()
		},
	}
}

// addHelpFlags adds --help, and --help-all, which implies it.
func addHelpFlags(flags *pflag.FlagSet) {
	flags.BoolP("help", "h", false, "describe the command and its common flags")
	flags.BoolFunc("help-all", "describe the command and all of its flags", func(value string) error { return flags.Set("help", value) })
}

func printOverview(w io.Writer, root *cobra.Command) {
	fmt.Fprintf(w, "%s.\n", root.Short)
	for _, group := range root.Groups() {
		fmt.Fprintf(w, "\n%s commands:\n", group.Title)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				fmt.Fprintf(w, "  %-18s %s\n", cmd.Name(), cmd.Short)
			}
		}
	}
	fmt.Fprint(w, "\nStart with: ackbench run\nFor a command's flags: ackbench COMMAND --help\n")
}

// printHelp is the help function of every command.
func printHelp(cmd *cobra.Command, _ []string) {
	w := cmd.OutOrStdout()
	if !cmd.HasParent() {
		printOverview(w, cmd)
		return
	}
	fmt.Fprintf(w, "Usage: %s [flags]%s\n\n%s%s.\n", cmd.CommandPath(), strings.TrimPrefix(cmd.Use, cmd.Name()), strings.ToUpper(cmd.Short[:1]), cmd.Short[1:])
	if cmd.HasExample() {
		fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.ReplaceAll(cmd.Example, "\n", "\n  "))
	}
	isAbridged := false
	for _, group := range append([]string{""}, plan.HelpGroups...) {
		isAbridged = printFlagGroup(w, cmd.Flags(), group) || isAbridged
	}
	if isAbridged {
		fmt.Fprint(w, "\nEach setting of a trial takes a list, and a run is their cross product.\n--help-all describes every flag.\n")
	}
}

// printFlagGroup prints the flags whose plan.GroupAnnotation is group; "" selects the command's own.
// It reports whether it listed any flag by name only.
func printFlagGroup(w io.Writer, flags *pflag.FlagSet, group string) (isAbridged bool) {
	described := pflag.NewFlagSet(group, pflag.ContinueOnError)
	described.SortFlags = false
	var otherNames []string
	flags.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden || flag.Name == "help" || flag.Name == "help-all" || strings.Join(flag.Annotations[plan.GroupAnnotation], "") != group:
		case flags.Changed("help-all") || group == "" || slices.Contains(commonFlags, flag.Name):
			described.AddFlag(flag)
		default:
			otherNames = append(otherNames, "--"+flag.Name)
		}
	})
	if !described.HasFlags() && otherNames == nil {
		return false
	}
	fmt.Fprintf(w, "\n%s:\n%s", cmp.Or(group, "Flags"), described.FlagUsagesWrapped(helpWidth))
	if otherNames != nil && described.HasFlags() {
		otherNames[0] = "also: " + otherNames[0]
	}
	const indent = "      "
	for line := range strings.Lines(text.WrapSoft(strings.Join(otherNames, " "), helpWidth-len(indent))) {
		fmt.Fprintln(w, indent+strings.TrimSpace(line))
	}
	return otherNames != nil
}
