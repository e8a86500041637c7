package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"ackbench/bench/experiments"
)

// captureCommand runs a command line without stdin, and returns its exit code and output.
func captureCommand(t *testing.T, args ...string) (exitCode int, stdout, stderr string) {
	var out, errOut strings.Builder
	exitCode = run(t.Context(), args, console{nil, &out, &errOut})
	return exitCode, out.String(), errOut.String()
}

// requestCompletions completes the last word of line, which is empty if line ends with a space.
func requestCompletions(t *testing.T, line string) ([]string, cobra.ShellCompDirective) {
	t.Helper()
	exitCode, stdout, stderr := captureCommand(t, append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(line, " ")...)...)
	words := strings.Fields(stdout)
	if exitCode != exitSuccess || len(words) == 0 || strings.Contains(stderr, "Note") {
		t.Fatalf("%q: exit code %d:\n%s%s", line, exitCode, stdout, stderr)
	}
	directive, err := strconv.Atoi(strings.TrimPrefix(words[len(words)-1], ":"))
	if err != nil {
		t.Fatal(err)
	}
	return words[:len(words)-1], cobra.ShellCompDirective(directive)
}

func TestCompletion(t *testing.T) {
	const noFiles, files, directories = cobra.ShellCompDirectiveNoFileComp, cobra.ShellCompDirectiveDefault, cobra.ShellCompDirectiveFilterDirs
	for _, test := range []struct {
		line, expected    string
		expectedDirective cobra.ShellCompDirective
	}{
		{"cl", "cluster clean", noFiles},
		{"help re", "report", noFiles},
		{"help run ", "", noFiles},
		{"completion ", "bash zsh fish", noFiles},
		{"run --ling", "--linger", noFiles},
		{"run --help", "--help --help-all", noFiles},
		{"capacity --rat", "--rate-profile", noFiles},
		{"prove --chi", "", noFiles},
		{"run ", "", noFiles},
		{"run --linger ", "", noFiles},
		{"run --acks ", "0 1 all", noFiles},
		{"run --acks 1,", "1,0 1,all", noFiles},
		{"run --acks=0,1,a", "0,1,all", noFiles},
		{"run --compression gzip,z", "gzip,zstd", noFiles},
		{"run --producer-props acks=1 linger.ms=5 --workload c", "consume catch-up", noFiles},
		{"check --acks a", "all", noFiles},
		{"run --format ", "table json csv md html hlog", noFiles},
		{"run --format json,", "", noFiles},
		{"check --format ", "table json", noFiles},
		{"prove --format h", "html", noFiles},
		{"compare a b --fail-on ", "worse inconclusive", noFiles},
		{"compare a b --fail-on worse,", "worse,inconclusive", noFiles},
		{"prove acks-a", "acks-all", noFiles},
		{"prove acks-all acks-a", "", noFiles},
		{"prove acks-1,acks-a", "acks-1,acks-all", noFiles},
		{"run --plan ", "", files},
		{"run --command-config ", "", files},
		{"run --payload-file ", "", files},
		{"run --out a --out b --baseline ", "", directories},
		{"report --out ", "", directories},
		{"report ", "", directories},
		{"compare results/before ", "", directories},
		{"clean ", "", directories},
	} {
		actual, directive := requestCompletions(t, test.line)
		if !slices.Equal(actual, strings.Fields(test.expected)) || directive != test.expectedDirective {
			t.Errorf("%q: got %q with directive %d, expected %q with %d", test.line, actual, directive, test.expected, test.expectedDirective)
		}
	}
	if names, _ := requestCompletions(t, "prove "); len(names) != len(experiments.All) {
		t.Errorf("got %q, expected all %d experiments", names, len(experiments.All))
	}
}

func TestUsageErrorIsOneLineWithoutTheValue(t *testing.T) {
	for _, line := range []string{
		"--command-property sasl.password=hunter2 run",
		"rnu --command-property sasl.password=hunter2",
		"run --pasword=hunter2",
		"run --pasword hunter2",
		"run -p=hunter2",
		"run --title a hunter2",
		"run --command-property sasl.password=a hunter2",
		"version hunter2",
		"completion hunter2",
	} {
		exitCode, stdout, stderr := captureCommand(t, strings.Fields(line)...)
		if exitCode != exitUsage || stdout != "" || strings.Count(stderr, "\n") != 1 || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s: exit code %d, stdout %q, stderr %q", line, exitCode, stdout, stderr)
		}
	}
}

func TestEveryFormOfHelpPrintsTheSameText(t *testing.T) {
	for _, lines := range [][]string{
		{"help", "-h", "--help", "help --help"},
		{"help run", "run -h", "run --help", "--help run", "run --linger 5 stray --help"},
	} {
		_, expected, _ := captureCommand(t, strings.Fields(lines[0])...)
		for _, line := range lines {
			if exitCode, stdout, stderr := captureCommand(t, strings.Fields(line)...); exitCode != exitSuccess || stdout == "" || stdout != expected || stderr != "" {
				t.Errorf("%s: exit code %d:\n%s%s", line, exitCode, stdout, stderr)
			}
		}
	}
}
