package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"ackbench/bench/plan"
)

// commandConstructors lists the subcommands in the order of the help. Each has a file of its name.
// A subcommand takes no positional arguments unless it sets Args.
var commandConstructors = []func(console) *cobra.Command{
	newRunCommand, newCapacityCommand, newProveCommand, newToolCommand(plan.ConsumerPerfTest), newToolCommand(plan.EndToEndLatency),
	newCompareCommand, newReportCommand,
	newCheckCommand, newCaptureCommand, newClusterCommand, newCleanCommand,
	newImportCommand, newCompletionCommand, newVersionCommand,
}

// The values of cobra.Command.GroupID, which are also the headings in the help.
const (
	groupMeasure = "Measurement"
	groupAnalyze = "Analysis"
	groupCluster = "Cluster"
	groupOther   = "Other"
)

func init() { cobra.EnableCommandSorting = false }

func newRootCommand(c console) *cobra.Command {
	root := &cobra.Command{
		Use:   "ackbench",
		Short: "ackbench measures what each Kafka delivery guarantee costs, and checks that it holds",
		// RunE gets every command line that names no subcommand, so that a misspelled
		// command is reported instead of its first flag.
		Args:               cobra.ArbitraryArgs,
		DisableFlagParsing: true,
		RunE: func(root *cobra.Command, args []string) error {
			if len(args) == 0 {
				printOverview(c.err, root)
				return asUsageError(errors.New("specify a command"))
			}
			return newUnknownCommandError(root, args[0])
		},
		SilenceErrors:              true, // run prints them
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetOut(c.out)
	root.SetErr(c.err)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetHelpFunc(printHelp)
	root.SetHelpCommand(newHelpCommand())
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for _, newCommand := range commandConstructors {
		cmd := newCommand(c)
		if !root.ContainsGroup(cmd.GroupID) {
			root.AddGroup(&cobra.Group{ID: cmd.GroupID, Title: cmd.GroupID})
		}
		if cmd.Args == nil {
			cmd.Args = rejectArguments
		}
		cmd.Flags().SortFlags = false
		registerFlagCompletions(cmd)
		warnOfRepeatedFlags(cmd, c)
		addHelpFlags(cmd.Flags())
		root.AddCommand(cmd)
	}
	return root
}

// executeCommand rewrites args into a form that cobra parses, and runs the command that they name.
func executeCommand(ctx context.Context, root *cobra.Command, args []string) error {
	args = append([]string{}, args...) // cobra replaces nil with os.Args
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, isCommand := map[string]string{"-h": "help", "--help": "help", "--version": "version"}[args[0]]
		if !isCommand { // cobra would have to guess which words are the flags' values
			return asUsageError(errors.New("put a command before the flags, as in: ackbench run"))
		}
		args[0] = name
	}
	// The property flags take several words, which is unambiguous only if Use shows no positional arguments.
	if cmd, _, err := root.Find(args); err == nil && cmd != root && cmd.Use == cmd.Name() {
		args = plan.ExpandPropertyArguments(args)
	}
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// rejectArguments is cobra.NoArgs without the argument in its error: it may be part of an unquoted password.
func rejectArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return asUsageError(fmt.Errorf("%s takes only flags, and found %d positional arguments; write lists without spaces, as in --linger 0,5ms", cmd.CommandPath(), len(args)))
}

func newUnknownCommandError(root *cobra.Command, name string) error {
	return asUsageError(fmt.Errorf("unknown command %q; %s", name, formatSuggestion("ackbench help", "", root.SuggestionsFor(name)...)))
}

// formatSuggestion offers the candidates, each after prefix. Without one, it refers to helpCommand.
func formatSuggestion(helpCommand, prefix string, candidates ...string) string {
	if list := strings.Join(candidates, " or "+prefix); list != "" {
		return "did you mean " + prefix + list + "?"
	}
	return "see " + helpCommand
}
