package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"ackbench/bench/experiments"
	"ackbench/bench/result"
)

func decodeExperiments(t *testing.T, text string) []result.Experiment {
	t.Helper()
	var printed struct{ Experiments []result.Experiment }
	if err := json.Unmarshal([]byte(text), &printed); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return printed.Experiments
}

func TestProveRejectsInvalidArguments(t *testing.T) {
	usedDirectory := t.TempDir()
	if err := os.WriteFile(filepath.Join(usedDirectory, "run.json"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for expected, args := range map[string][]string{
		"did you mean fencing?":     {"abort", "fenceing"},
		"see ackbench prove --list": {"zzzzzz"},
		"name is empty":             {""},
		"measure no latencies":      {"--format", "hlog"},
		"choose another --out":      {"--out", usedDirectory},
		"unknown flag -b":           {"-b", "127.0.0.1:1"},
	} {
		code, _, stderr := runInProcess(t.Context(), append([]string{"prove"}, args...)...)
		if code != exitUsage || !strings.Contains(stderr, expected) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%q: exit %d, %q; expected %q", args, code, stderr, expected)
		}
	}
}

func TestProveListsExperiments(t *testing.T) {
	_, stdout, _ := runInProcess(t.Context(), "prove", "--list", "--format", "json")
	names := map[string]bool{}
	for _, e := range decodeExperiments(t, stdout) {
		if names[e.Name] = true; e.Claim == "" || e.Method == "" || e.Verdict != "" {
			t.Errorf("listed %+v", e)
		}
	}
	if len(names) != 17 {
		t.Errorf("listed %d names", len(names))
	}
	_, stdout, _ = runInProcess(t.Context(), "prove", "--list", "--format", "json", "Fencing,abort", "abort")
	if selected := decodeExperiments(t, stdout); len(selected) != 2 || selected[0].Name != "abort" || selected[1].Name != "fencing" {
		t.Errorf("selected %+v", selected)
	}
}

func TestProveExitCodes(t *testing.T) {
	for expected, verdicts := range map[int][]result.Conclusion{
		exitSuccess:      {result.Confirmed},
		exitInconclusive: {result.Confirmed, result.Undecided},
		exitViolation:    {result.Undecided, result.Refuted},
	} {
		var run result.Run
		for _, verdict := range verdicts {
			run.Experiments = append(run.Experiments, result.Experiment{Verdict: verdict})
		}
		if got, _ := errors.AsType[exitError](checkExperimentVerdicts(&run, nil)); got.code != expected {
			t.Errorf("%v: exit %d, expected %d", verdicts, got.code, expected)
		}
	}
}

// writerFunc passes each Write to a function.
type writerFunc func(string)

func (w writerFunc) Write(p []byte) (int, error) { w(string(p)); return len(p), nil }

// testProve runs every experiment. To test Ctrl-C on the same cluster, it appends one more and interrupts that.
func testProve(t *testing.T) {
	all := experiments.All
	extra := all[len(all)-1]
	extra.Name = "interrupted"
	experiments.All = append(slices.Clone(all), extra)
	defer func() { experiments.All = all }()

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	interruptAtExtra := writerFunc(func(line string) {
		if strings.HasPrefix(line, fmt.Sprintf("[%d/%[1]d]", len(all)+1)) {
			interrupt()
		}
	})
	dir := filepath.Join(t.TempDir(), "run")
	var stdout, stderr syncBuffer
	code := runWithWriters(ctx, &stdout, io.MultiWriter(&stderr, interruptAtExtra), "prove", "--out", dir, "--format", "json")
	t.Log(&stderr)

	finished := decodeExperiments(t, stdout.String())
	if code != exitInterrupted || len(finished) != len(all) {
		t.Fatalf("exit code %d after %d experiments, expected %d after %d", code, len(finished), exitInterrupted, len(all))
	}
	for _, e := range finished {
		if e.Verdict != result.Confirmed {
			t.Errorf("%s is %s: %s", e.Name, e.Verdict, e.Reason)
		}
	}
	children, _ := (&process.Process{Pid: int32(os.Getpid())}).Children()
	for _, child := range children {
		if line, _ := child.Cmdline(); strings.Contains(line, "kafka.Kafka") || strings.Contains(line, "--child") {
			t.Errorf("still running: %s", line)
		}
	}

	_, table, _ := runInProcess(t.Context(), "report", dir)
	for _, expected := range []string{
		`acks=0 .* at-most-once`, `acks=all, retries .* at-least-once`, `acks=all, idempotence .* exactly-once`,
		fmt.Sprintf("after %d of %d", len(all), len(all)+1),
	} {
		if !regexp.MustCompile(expected).MatchString(table) {
			t.Errorf("the saved run's report lacks %q:\n%s", expected, table)
		}
	}
}
