package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"ackbench/bench/plan"
)

func TestReleasedFlags(t *testing.T) {
	var lines []string
	for _, command := range newRootCommand(console{}).Commands() {
		lines = append(lines, command.Name())
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			line := command.Name() + " --" + flag.Name
			if flag.Shorthand != "" {
				line += " -" + flag.Shorthand
			}
			if flag.NoOptDefVal == "" {
				line += fmt.Sprintf(" default=%q", flag.DefValue)
			}
			lines = append(lines, line)
		})
		for _, help := range []string{"-h", "--help", "--help-all"} {
			runSuccessfully(t, command.Name(), help)
		}
	}
	checkReleasedLines(t, "flags.txt", lines)
	runSuccessfully(t, "--version")
	runSuccessfully(t, "help", "run")
}

// resolveToPlanKeys returns the plan.yaml that a run with args would save.
func resolveToPlanKeys(t *testing.T, args ...string) map[string]any {
	t.Helper()
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	planFlags := plan.AddFlags(flags)
	requireNoError(t, flags.Parse(args))
	resolved, err := planFlags.Resolve(plan.Sources{})
	requireNoError(t, err)
	saved, err := resolved.EncodeYAML()
	requireNoError(t, err)
	return decodePlanKeys(t, saved)
}

func decodePlanKeys(t *testing.T, data []byte) (keys map[string]any) {
	t.Helper()
	requireNoError(t, yaml.Unmarshal(data, &keys))
	return keys
}

// TestReleasedPlanKeys reads plans that together give every key a value other than its default.
func TestReleasedPlanKeys(t *testing.T) {
	for _, file := range listReleasedFiles(t, "plans/*.yaml") {
		actual := resolveToPlanKeys(t, "--plan", filepath.Join(releasedDirectory, file))
		expected := decodePlanKeys(t, readReleasedFile(t, file))
		for _, key := range []string{"payload-file", "command-config"} {
			if relative, ok := expected[key].(string); ok {
				expected[key], _ = filepath.Abs(filepath.Join(releasedDirectory, "plans", relative))
			}
		}
		compatibilityRule{}.check(t, file, expected, actual)
	}
}

func TestReleasedFlagValues(t *testing.T) {
	// Each entry of spellings is the saved value, followed by the other spellings of that value.
	for _, test := range []struct{ flag, spellings, otherFlags string }{
		{"workload", "end-to-end e2e end_to_end, produce, consume, catch-up catchup, transform", ""},
		{"acks", "0, 1, all -1 ALL", ""},
		{"idempotence", "off false no 0, on true yes 1", ""},
		{"transactions", "off false no 0, on true yes 1", ""},
		{"rate", "max, 50k 50000 50_000, 0.5, 20MB/s, 50%", ""},
		{"arrivals", "steady, poisson", ""},
		{"record-size", "100, 16KiB 16384, 100-1KiB", ""},
		{"compressibility", "letters, 30% 0.3", ""},
		{"keys", "none off, uniform, zipf zipfian", ""},
		{"linger", "5ms 5 0.005s 5000us", ""},
		{"compression", "none off uncompressed, gzip, snappy, lz4, zstd", ""},
		{"partitions", "auto", ""},
		{"replication-factor", "auto", ""},
		{"min-insync-replicas", "auto", ""},
		{"isolation", "auto, read_committed committed, read_uncommitted uncommitted", ""},
		{"offset-commit", "none off false, auto true, sync, async, per-record", ""},
		{"fault", "none off, kill-leader, lagging-failover, rolling-restart, partition, lost-acks, disk-full, rebalance, leader-election", ""},
		{"fault", "command", "--fault-command true --heal-command true"},
	} {
		for entry := range strings.SplitSeq(test.spellings, ",") {
			spellings := strings.Fields(entry)
			for _, spelling := range spellings {
				t.Run(test.flag+"="+spelling, func(t *testing.T) {
					keys := resolveToPlanKeys(t, append(strings.Fields(test.otherFlags), "--"+test.flag+"="+spelling)...)
					if actual := fmt.Sprint(keys[test.flag]); actual != spellings[0] {
						t.Errorf("saved as %s, released as %s", actual, spellings[0])
					}
				})
			}
		}
	}
}

// TestReleasedFlagAliases covers the flags and values that set a plan key of another name.
func TestReleasedFlagAliases(t *testing.T) {
	for line, expected := range map[string]string{
		"-b 127.0.0.1:9092":                   "bootstrap-server: 127.0.0.1:9092",
		"--plan quick":                        "{warmup: 1s, duration: 3s, repeat: 3}",
		"--plan publish":                      "{warmup: 15s, duration: 1m, repeat: 10}",
		"--throughput -1":                     "{rate: max, workload: produce, repeat: 1, compressibility: letters}",
		"--throughput 500":                    "rate: 500",
		"--producer-props acks=1":             "acks: 1",
		"--command-property linger.ms=20":     "linger: 20ms",
		"--transactional-id orders":           "{transactions: on, transactional-id-prefix: orders-, commit-interval: 3s}",
		"--transaction-duration-ms 200":       "{transactions: on, commit-interval: 200ms}",
		"--key-distribution none":             "keys: none",
		"--key-distribution range":            "keys: uniform",
		"--random-seed 7":                     "seed: 7",
		"--keys uniform --record-key-range 9": "key-count: 9",
		"--key-distribution random":           "keys: uniform",
	} {
		compatibilityRule{}.check(t, line, decodePlanKeys(t, []byte(expected)), resolveToPlanKeys(t, strings.Fields(line)...))
	}
}

func TestReleasedExperimentNames(t *testing.T) {
	stdout := runSuccessfully(t, "prove", "--list", "--format", "json")
	var names []string
	for _, experiment := range decodeUntypedJSON(t, stdout).(map[string]any)["experiments"].([]any) {
		names = append(names, experiment.(map[string]any)["name"].(string))
	}
	checkReleasedLines(t, "experiments.txt", names)
}
