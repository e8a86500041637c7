package main

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// syncBuffer collects output that several goroutines write and read.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestFailedStdoutKeepsFilesAndGateExitCode(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name         string
		writeErr     error
		slo          string
		expectedCode int
	}{
		{"closed pipe", syscall.EPIPE, "p99<1h", exitSuccess},
		{"closed pipe and failed gate", syscall.EPIPE, "p99<1us", exitViolation},
		{"closed terminal", syscall.EIO, "p99<1h", exitFailure},
		{"bad descriptor and failed gate", syscall.EBADF, "p99<1us", exitViolation},
	} {
		t.Run(test.name, func(t *testing.T) {
			cluster, directory := startCleanupCluster(t), t.TempDir()
			var stderr syncBuffer
			args := cluster.buildRunArgs("--acks", "1", "--duration", "200ms", "--slo", test.slo, "--out", directory)
			if code := run(t.Context(), args, console{nil, failingWriter{test.writeErr}, &stderr}); code != test.expectedCode {
				t.Errorf("exit code %d, expected %d:\n%s", code, test.expectedCode, &stderr)
			}
			requireFiles(t, directory, "report.html", "plots")
		})
	}
}

func TestConfirmAcceptsOnlyYes(t *testing.T) {
	for answer, expected := range map[string]bool{"y\n": true, " YES\r\n": true, "\n": false, "n\n": false, "yy\n": false, "": false} {
		c := console{in: strings.NewReader(answer), err: io.Discard}
		if actual, err := c.Confirm(t.Context(), "Continue?"); actual != expected || err != nil {
			t.Errorf("%q: got %v and %v, expected %v", answer, actual, err, expected)
		}
	}
}

func TestConfirmReturnsWhenCancelled(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if isConfirmed, err := (console{in: stdin, err: io.Discard}).Confirm(ctx, "Continue?"); isConfirmed || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v, expected false and %v", isConfirmed, err, context.Canceled)
	}
}
