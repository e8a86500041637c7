package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/term"
)

// console holds a command's standard streams, and implements bench.Terminal. Results go to out, and everything else to err.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// printMessage writes one line to stderr.
func (c console) printMessage(format string, args ...any) { fmt.Fprintf(c.err, format+"\n", args...) }

// printResult writes lines to stdout. The function run reports a write error.
func (c console) printResult(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(c.out, line)
	}
}

// PrintLine writes message to stderr as one line without control characters.
func (c console) PrintLine(message string) { fmt.Fprintln(c.err, toSingleLine(message)) }

// IsInteractive reports whether stdin is a terminal.
func (c console) IsInteractive() bool { return isTerminal(c.in) }

// Confirm asks question on stderr, and reports whether the answer on stdin is y or yes.
func (c console) Confirm(ctx context.Context, question string) (bool, error) {
	fmt.Fprint(c.err, question+" [y/N] ")
	answers := make(chan string, 1)
	go func() { // the read cannot be cancelled
		answer, _ := bufio.NewReader(c.in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case answer := <-answers:
		return answer == "y" || answer == "yes", nil
	}
}

// printAboveProgress prints message as one line above the live view, unless it is empty.
func (c console) printAboveProgress(message string) {
	if message != "" {
		c.printAboveView(toSingleLine(message))
	}
}

// printAboveView replaces the live view, if there is one, with lines. Its next refresh draws it below them.
func (c console) printAboveView(lines string) {
	if c.canRedraw() {
		lines = eraseView + lines
	}
	c.printMessage("%s", lines)
}

// canRedraw reports whether stderr accepts cursor movements.
func (c console) canRedraw() bool { return isTerminal(c.err) && os.Getenv("TERM") != "dumb" }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// toSingleLine joins lines with semicolons, and removes the control characters that a broker or a file may have supplied.
func toSingleLine(message string) string {
	return strings.Join(strings.FieldsFunc(strings.ReplaceAll(message, "\n", "; "), unicode.IsControl), " ")
}

// stickyErrorWriter stores the first write error instead of returning it, and discards all later writes, so that
// a command saves its files and evaluates its gates whether or not stdout works.
type stickyErrorWriter struct {
	destination io.Writer
	err         error
}

func (w *stickyErrorWriter) Write(data []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.destination.Write(data)
	}
	return len(data), nil
}

// checkWrites returns the first write error. It ignores EPIPE, which means that the reader, such as head, needs no more.
func (w *stickyErrorWriter) checkWrites() error {
	if w.err == nil || errors.Is(w.err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("the output is incomplete: %w", w.err)
}
