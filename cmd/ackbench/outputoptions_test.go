package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestClosedStdoutHidesNeitherTheGateNorTheHTMLFile(t *testing.T) {
	baseline := filepath.Join("..", "..", "results", "reference")
	for verdict, expected := range map[string]int{"inconclusive": exitViolation, "worse": exitFailure} {
		reader, closedStdout := io.Pipe()
		_ = reader.Close()
		directory := t.TempDir()
		args := []string{"compare", baseline, baseline, "--fail-on", verdict, "--out", directory}
		if code := run(t.Context(), args, console{out: closedStdout, err: io.Discard}); code != expected {
			t.Errorf("--fail-on %s: exit code %d, expected %d", verdict, code, expected)
		}
		if _, err := os.Stat(filepath.Join(directory, "comparison.html")); err != nil {
			t.Error(err)
		}
	}
}
