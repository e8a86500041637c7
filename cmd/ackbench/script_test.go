package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/testscript"

	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

// scriptCommand implements a command of the txtar scripts. It cannot be negated.
type scriptCommand func(ts *testscript.TestScript, args []string)

// runScripts runs the scripts in a subdirectory of testdata, with env and extraCommands besides the common commands.
func runScripts(t *testing.T, directory string, env map[string]string, extraCommands map[string]scriptCommand) {
	commands := map[string]scriptCommand{
		"exits": checkExitCode, "check-error": checkErrorLine, "check-width": checkOutputWidth,
		"start": startInBackground, "end": endBackgroundProcess, "await": waitForFile,
		"check-trials": checkTrialCount, "check-json": checkJSON, "check-absent": checkTextAbsent, "edit-file": editFile,
		"create-topic": createTopic, "produce-records": produceForeignRecords,
		"await-resources": waitForResourceCount, "await-open-transaction": waitForOpenTransaction,
	}
	maps.Copy(commands, extraCommands)
	cmds := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range commands {
		cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			command(ts, args)
		}
	}
	testscript.Run(t, testscript.Params{Dir: filepath.Join("testdata", directory), Cmds: cmds, Setup: func(e *testscript.Env) error {
		for name, value := range env {
			e.Setenv(name, value)
		}
		e.Values[scriptStateKey{}] = &scriptState{}
		return nil
	}})
}

func formatExitCode(ts *testscript.TestScript, err error) string {
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return strconv.Itoa(failure.ExitCode())
	}
	ts.Check(err)
	return "0"
}

// exits CODE ARGS... runs ackbench and requires the exit code CODE.
func checkExitCode(ts *testscript.TestScript, args []string) {
	if code := formatExitCode(ts, ts.Exec("ackbench", args[1:]...)); code != args[0] {
		ts.Fatalf("exit code %s, expected %s", code, args[0])
	}
}

// check-error CODE PATTERN ARGS... is exits, and requires the only output to be one line on stderr that matches PATTERN.
func checkErrorLine(ts *testscript.TestScript, args []string) {
	checkExitCode(ts, slices.Concat(args[:1], args[2:]))
	if !regexp.MustCompile(`\Aackbench: .*(`+args[1]+`).*\n\z`).MatchString(ts.ReadFile("stderr")) || ts.ReadFile("stdout") != "" {
		ts.Fatalf("expected only one line, on stderr, that matches %s", args[1])
	}
}

// scriptState holds the process and the broker that one script has started.
type scriptState struct {
	background backgroundProcess
	discard    *discard.Broker
}

type scriptStateKey struct{}

type backgroundProcess struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// start ARGS... runs ackbench in the background.
func startInBackground(ts *testscript.TestScript, args []string) {
	self, err := os.Executable()
	ts.Check(err)
	b := &ts.Value(scriptStateKey{}).(*scriptState).background
	*b = backgroundProcess{Cmd: exec.Command(self, args...)}
	b.Dir, b.Env, b.Stdout, b.Stderr = ts.MkAbs("."), append(os.Environ(), "ACKBENCH_CHILD=1", "WORK="+ts.Getenv("WORK")), &b.stdout, &b.stderr
	ts.Check(b.Start())
	process := b.Process
	ts.Defer(func() { _ = process.Kill() })
}

// end INT|KILL|WAIT CODE signals the background process unless WAIT is given, waits for it to exit with CODE, and
// makes its output the script's stdout and stderr.
func endBackgroundProcess(ts *testscript.TestScript, args []string) {
	b := &ts.Value(scriptStateKey{}).(*scriptState).background
	if signal, ok := map[string]os.Signal{"INT": os.Interrupt, "KILL": os.Kill}[args[0]]; ok {
		ts.Check(b.Process.Signal(signal))
	}
	code := formatExitCode(ts, b.Wait())
	fmt.Fprint(ts.Stdout(), &b.stdout)
	fmt.Fprint(ts.Stderr(), &b.stderr)
	if code != args[1] {
		ts.Fatalf("exit code %s, expected %s", code, args[1])
	}
}

func waitUntil(ts *testscript.TestScript, description string, condition func() bool) {
	for deadline := time.Now().Add(3 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("timed out waiting for %s", description)
		}
	}
}

// await FILE [TEXT] waits until a file exists and contains TEXT.
func waitForFile(ts *testscript.TestScript, args []string) {
	waitUntil(ts, args[0], func() bool {
		data, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && bytes.Contains(data, []byte(strings.Join(args[1:], " ")))
	})
}

// jsonLeaves holds the leaves of a JSON value by their dotted paths.
type jsonLeaves map[string]string

func flattenJSON(ts *testscript.TestScript, data []byte) jsonLeaves {
	var value any
	ts.Check(json.Unmarshal(data, &value))
	f := jsonLeaves{}
	f.add("", value)
	return f
}

func (f jsonLeaves) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			f.add(path+"."+key, child)
		}
	case []any:
		f.add(path+".length", len(value))
		for i, child := range value {
			f.add(path+"."+strconv.Itoa(i), child)
		}
	default:
		f[path[1:]] = fmt.Sprint(value)
	}
}

var conditionPattern = regexp.MustCompile(`^([^=<>~]+)([=<>~]?)(.*)$`)

// matchesAll evaluates conditions of the forms PATH, PATH=X, PATH<X, PATH>X or PATH~PATTERN,
// where X is a value or another path.
func (f jsonLeaves) matchesAll(ts *testscript.TestScript, conditions []string) bool {
	return !slices.ContainsFunc(conditions, func(text string) bool {
		parts := conditionPattern.FindStringSubmatch(text)
		left, found := f[parts[1]]
		right := cmp.Or(f[parts[3]], parts[3])
		a, errA := strconv.ParseFloat(left, 64)
		b, errB := strconv.ParseFloat(right, 64)
		numbers := errA == nil && errB == nil
		matches := map[string]bool{"": true, "=": left == right || numbers && a == b, "<": numbers && a < b, ">": numbers && a > b}[parts[2]]
		if parts[2] == "~" {
			matches = regexp.MustCompile(parts[3]).MatchString(left)
		}
		if !found || !matches {
			ts.Logf("%s fails with %q and %q", text, left, right)
		}
		return !found || !matches
	})
}

// check-json FILE CONDITION... requires a JSON file, or stdout, to match every condition.
func checkJSON(ts *testscript.TestScript, args []string) {
	if !flattenJSON(ts, []byte(ts.ReadFile(args[0]))).matchesAll(ts, args[1:]) {
		ts.Fatalf("%s does not match the conditions", args[0])
	}
}

func loadTrials(ts *testscript.TestScript, dir string) []result.Trial {
	run, damaged, err := result.Load(ts.MkAbs(dir))
	ts.Check(errors.Join(append(damaged, err)...))
	return run.Trials
}

// check-trials N DIR CONDITION... requires exactly N trials of the run in DIR to match every condition.
func checkTrialCount(ts *testscript.TestScript, args []string) {
	count := 0
	for _, trial := range loadTrials(ts, args[1]) {
		data, err := json.Marshal(trial)
		ts.Check(err)
		if flattenJSON(ts, data).matchesAll(ts, args[2:]) {
			count++
		}
	}
	if strconv.Itoa(count) != args[0] {
		ts.Fatalf("%d trials match the conditions, expected %s", count, args[0])
	}
}

// check-absent DIR TEXT... requires that no TEXT occurs in the last output or in any file under DIR.
func checkTextAbsent(ts *testscript.TestScript, args []string) {
	checkFile := func(name string) {
		for _, text := range args[1:] {
			if strings.Contains(ts.ReadFile(name), text) {
				ts.Fatalf("%s contains %s", name, text)
			}
		}
	}
	checkFile("stdout")
	checkFile("stderr")
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			checkFile(path)
		}
		return err
	}))
}

// check-width requires stdout to fit in 100 columns.
func checkOutputWidth(ts *testscript.TestScript, _ []string) {
	for line := range strings.SplitSeq(ts.ReadFile("stdout"), "\n") {
		if utf8.RuneCountInString(line) > 100 {
			ts.Fatalf("the line exceeds 100 columns: %s", line)
		}
	}
}

// edit-file FILE PATTERN REPLACEMENT replaces every match of PATTERN, and requires at least one.
func editFile(ts *testscript.TestScript, args []string) {
	original := ts.ReadFile(args[0])
	edited := regexp.MustCompile(args[1]).ReplaceAllString(original, args[2])
	if edited == original {
		ts.Fatalf("%s has no %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(edited), 0o600))
}
