package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// The released_*_test.go files pin the interface of release 44c7e62, which wrote the data in releasedDirectory.
// They allow additions. A failure means that a user's program or saved run would break, so the data is never
// regenerated.
var releasedDirectory = filepath.Join("testdata", "released")

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readReleasedFile(t *testing.T, elements ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(releasedDirectory, filepath.Join(elements...)))
	requireNoError(t, err)
	return data
}

func listReleasedFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(releasedDirectory), pattern)
	if len(paths) == 0 {
		t.Fatalf("no file in %s matches %s: %v", releasedDirectory, pattern, err)
	}
	return paths
}

// copyReleasedRuns changes to a temporary directory that holds a copy of each released run, since commands write
// into a run's directory. replacements are pairs of old and new text.
func copyReleasedRuns(t *testing.T, replacements ...string) {
	t.Helper()
	source, target := os.DirFS(filepath.Join(releasedDirectory, "runs")), t.TempDir()
	replacer := strings.NewReplacer(replacements...)
	requireNoError(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.MkdirAll(filepath.Join(target, path), 0o700)
		}
		data, err := fs.ReadFile(source, path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(target, path), []byte(replacer.Replace(string(data))), 0o600)
	}))
	t.Chdir(target)
}

// runSuccessfully runs ackbench in this process, and requires exit code 0.
func runSuccessfully(t *testing.T, args ...string) []byte {
	t.Helper()
	code, stdout, stderr := runInProcess(t.Context(), args...)
	if code != 0 {
		t.Fatalf("ackbench %s: exit code %d, expected 0\n%s", strings.Join(args, " "), code, stderr)
	}
	return []byte(stdout)
}

func decodeUntypedJSON(t *testing.T, data []byte) (value any) {
	t.Helper()
	requireNoError(t, json.Unmarshal(data, &value))
	return value
}

// compatibilityRule says how a decoded document may differ from the released one, besides having more keys.
// Its paths are dotted keys without array indexes, such as .trials.throughput.
type compatibilityRule struct {
	// typeOnly values must keep their key and type, and may change.
	typeOnly []string
	// extensible arrays may gain elements at any index.
	extensible []string
}

func (r compatibilityRule) check(t *testing.T, name string, released, actual any) {
	t.Helper()
	for _, difference := range r.findDifferences("", released, actual) {
		t.Errorf("%s: %s", name, difference)
	}
}

func (r compatibilityRule) findDifferences(path string, released, actual any) (differences []string) {
	mismatch := func() []string { return []string{fmt.Sprintf("%s is %#v, released as %#v", path, actual, released)} }
	if reflect.TypeOf(released) != reflect.TypeOf(actual) {
		return mismatch()
	} else if slices.Contains(r.typeOnly, path) {
		return nil
	}
	switch released := released.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(released)) {
			differences = append(differences, r.findDifferences(path+"."+key, released[key], actual.(map[string]any)[key])...)
		}
	case []any:
		elements, extensible := actual.([]any), slices.Contains(r.extensible, path)
		if len(elements) < len(released) || len(elements) > len(released) && !extensible {
			return []string{fmt.Sprintf("%s has %d elements, released with %d", path, len(elements), len(released))}
		}
		for i, element := range released {
			candidates := elements[i : i+1+len(elements)-len(released)]
			differences = append(differences, r.findFewestDifferences(path, element, candidates)...)
		}
	default:
		if released != actual {
			return mismatch()
		}
	}
	return differences
}

func (r compatibilityRule) findFewestDifferences(path string, released any, candidates []any) []string {
	var results [][]string
	for _, candidate := range candidates {
		results = append(results, r.findDifferences(path, released, candidate))
	}
	return slices.MinFunc(results, func(a, b []string) int { return len(a) - len(b) })
}

// checkReleasedLines requires each line of a released file to be among actual.
func checkReleasedLines(t *testing.T, file string, actual []string) {
	t.Helper()
	for line := range strings.Lines(string(readReleasedFile(t, file))) {
		if line = strings.TrimSpace(line); !slices.Contains(actual, line) {
			t.Errorf("%s: %q was released, and is now missing or different", file, line)
		}
	}
}
