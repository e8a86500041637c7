package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

const (
	repositoryRoot = "../.."
	referenceRun   = repositoryRoot + "/results/reference"
)

var (
	// docCommandPattern matches a command in a code block, with its continuation lines, up to a comment or a redirection.
	docCommandPattern   = regexp.MustCompile(`(?m)^(?:bin/)?ackbench ((?:'[^']*'|\\\n|[^\n#>])*)`)
	codeBlockPattern    = regexp.MustCompile("(?s)```.*?```")
	shellWordPattern    = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s\\]+`)
	addressPattern      = regexp.MustCompile(`^\w+:\d+$`)
	relativeLinkPattern = regexp.MustCompile(`\]\(([^)#:]+)[^):]*\)`)
)

func readDocPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(repositoryRoot + "/docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, repositoryRoot+"/README.md", repositoryRoot+"/CONTRIBUTING.md", repositoryRoot+"/CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// TestDocumentedCommandsRun substitutes the reference run for each saved run that a command names, and a discard
// broker for each cluster. Commands that would generate load run with --dry-run.
func TestDocumentedCommandsRun(t *testing.T) {
	broker, err := discard.Start(discard.Config{BrokerCount: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	reference, _ := filepath.Abs(referenceRun)
	examples, _ := filepath.Abs(repositoryRoot + "/examples")
	var lines []string
	for _, page := range readDocPages(t) {
		for _, match := range docCommandPattern.FindAllStringSubmatch(strings.Join(codeBlockPattern.FindAllString(page, -1), "\n"), -1) {
			lines = append(lines, strings.TrimSpace(match[1]))
		}
	}
	if len(lines) < 20 {
		t.Fatalf("found only %d commands", len(lines))
	}

	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			t.Chdir(t.TempDir())
			errs := []error{os.WriteFile("client.properties", []byte("bootstrap.servers="+broker.Addrs()[0]), 0o600), os.CopyFS("examples", os.DirFS(examples))}
			args := shellWordPattern.FindAllString(line, -1)
			for i, arg := range args {
				args[i] = strings.Trim(arg, `'"`)
				if addressPattern.MatchString(arg) {
					args[i] = broker.Addrs()[0]
				} else if strings.HasPrefix(arg, "results/") && (args[i-1] != "--out" || slices.Contains(args, "--resume")) {
					errs = append(errs, os.CopyFS(arg, os.DirFS(reference)))
				}
			}
			if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
				t.Fatal(errs[i])
			}
			expectedCode, expectedText := exitSuccess, ""
			switch {
			case args[0] == "capacity" && slices.Contains(args, "--resume"):
				args = append(args, "--slo", "p99<50ms")
				expectedCode, expectedText = exitUsage, "not a capacity search" // the reference run is a sweep
			case slices.Contains([]string{"run", "capacity", "consumer-perf-test", "e2e-latency"}, args[0]):
				args = append(args, "--dry-run")
			case args[0] == "prove":
				args = append(args, "--list")
			case args[0] == "cluster" || args[0] == "capture" || args[0] == "import":
				args = append(args, "--help")
			case slices.Contains(args, "--run-id"):
				expectedCode, expectedText = exitFailure, "there is no run"
			case args[0] == "check": // the discard broker stores no record to consume
				args = append(args, "--help")
			}
			if code, stdout, stderr := runInProcess(t.Context(), args...); code != expectedCode || !strings.Contains(stdout+stderr, expectedText) {
				t.Errorf("exit code %d, expected %d and %q:\n%s%s", code, expectedCode, expectedText, stdout, stderr)
			}
		})
	}
}

func TestDocumentationLinksResolve(t *testing.T) {
	for path, page := range readDocPages(t) {
		for _, link := range relativeLinkPattern.FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// TestReferenceRunLoadsAndMatchesReadme requires a saved format-1 run to load completely, and README.md to show its table.
func TestReferenceRunLoadsAndMatchesReadme(t *testing.T) {
	saved, damaged, err := result.Load(referenceRun)
	if err != nil || len(damaged) > 0 || len(saved.Trials) != saved.Planned {
		t.Fatalf("got %v and %v", err, damaged)
	}
	table, _, _ := strings.Cut(string(runSuccessfully(t, "report", referenceRun, "--out", t.TempDir())), "\n\n")
	if rows := strings.Count(table, "\n"); rows < len(config.Modes) || !strings.Contains(readDocPages(t)[repositoryRoot+"/README.md"], table) {
		t.Errorf("the README should show this table:\n%s", table)
	}
}
