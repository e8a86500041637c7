package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ackbench/bench/plan"
)

func newCompletionCommand(c console) *cobra.Command {
	return &cobra.Command{
		Use:     "completion SHELL",
		GroupID: groupOther,
		Short:   "print the completion script for bash, zsh or fish",
		Example: `source <(ackbench completion bash)     # in ~/.bashrc; requires the bash-completion package
source <(ackbench completion zsh)      # in ~/.zshrc, after compinit
ackbench completion fish > ~/.config/fish/completions/ackbench.fish`,
		Args:      cobra.ArbitraryArgs,
		ValidArgs: []cobra.Completion{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			const includeDescriptions = true
			switch strings.Join(args, " ") {
			case "bash":
				return cmd.Root().GenBashCompletionV2(c.out, includeDescriptions)
			case "zsh":
				return cmd.Root().GenZshCompletion(c.out)
			case "fish":
				return cmd.Root().GenFishCompletion(c.out, includeDescriptions)
			}
			return asUsageError(errors.New("specify one shell (bash, zsh or fish), as in: ackbench completion bash"))
		},
	}
}

// setFlagValues declares the values that the shell offers for a flag, as a plan's flags do.
func setFlagValues[T ~string](flags *pflag.FlagSet, name string, values ...T) {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	_ = flags.SetAnnotation(name, plan.ValuesAnnotation, texts) // fails only for an undefined flag
}

// registerFlagCompletions completes each flag of cmd with the values in its plan.ValuesAnnotation.
// The placeholder in its usage, DIR or FILE, selects the completion of paths.
func registerFlagCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		values, directive := flag.Annotations[plan.ValuesAnnotation], cobra.ShellCompDirectiveNoFileComp
		switch placeholder, _ := pflag.UnquoteUsage(flag); {
		case placeholder == "DIR":
			directive = cobra.ShellCompDirectiveFilterDirs
		case placeholder == "FILE":
			directive = cobra.ShellCompDirectiveDefault
		case values == nil:
			return
		}
		// Registration fails only for a flag that is undefined or already registered.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if flag.Value.Type() == "string" && strings.Contains(typed, ",") { // takes one value, not a list
				return nil, directive
			}
			return completeList(values, typed), directive
		})
	})
}

// completeList completes the last element of typed, a comma-separated list, with the values that it does not have yet.
func completeList(values []string, typed string) (completions []cobra.Completion) {
	prefix := typed[:strings.LastIndex(typed, ",")+1]
	listed := strings.Split(prefix, ",")
	for _, value := range values {
		if strings.HasPrefix(prefix+value, typed) && !slices.Contains(listed, value) {
			completions = append(completions, prefix+value)
		}
	}
	return completions
}

func completeDirectories(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func completeCommandNames(cmd *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, sibling := range cmd.Root().Commands() {
		if len(args) == 0 && sibling.IsAvailableCommand() && strings.HasPrefix(sibling.Name(), typed) {
			names = append(names, cobra.CompletionWithDesc(sibling.Name(), sibling.Short))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
