package main

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain makes the test binary act as ackbench if it is invoked by that name, or if ACKBENCH_CHILD is 1.
func TestMain(m *testing.M) {
	if os.Getenv("ACKBENCH_CHILD") == "1" {
		main()
	}
	// By default, a child process sleeps for 1 s at exit, and a data race changes its exit code only if that was 0.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1 "+os.Getenv("GORACE"))
	testscript.Main(m, map[string]func(){"ackbench": main})
}

// runWithWriters runs ackbench in this process with an empty stdin, and returns its exit code.
func runWithWriters(ctx context.Context, stdout, stderr io.Writer, args ...string) int {
	return run(ctx, args, console{strings.NewReader(""), stdout, stderr})
}

// runInProcess is runWithWriters, with the output captured.
func runInProcess(ctx context.Context, args ...string) (code int, stdout, stderr string) {
	var stdoutBuffer, stderrBuffer syncBuffer
	code = runWithWriters(ctx, &stdoutBuffer, &stderrBuffer, args...)
	return code, stdoutBuffer.String(), stderrBuffer.String()
}

// collapseWhitespace undoes line wrapping and column padding.
func collapseWhitespace(text string) string { return strings.Join(strings.Fields(text), " ") }
