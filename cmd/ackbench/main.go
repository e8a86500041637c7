// Ackbench measures what each Kafka delivery guarantee costs, and checks that it holds.
package main

import (
	"context"
	"errors"
	"os"

	"ackbench/bench/kafka"
)

func main() {
	c := console{os.Stdin, os.Stdout, os.Stderr}
	os.Exit(run(handleSignals(c), os.Args[1:], c))
}

// run executes a command line and returns its exit code. An error is printed as one line on stderr.
func run(ctx context.Context, args []string, c console) int {
	stdout := &stickyErrorWriter{destination: c.out}
	c.out = stdout
	err := executeCommand(ctx, newRootCommand(c), args)
	err = errors.Join(err, stdout.checkWrites()) // the command's own exit code takes precedence
	if ctx.Err() != nil && err != nil {
		err = exitError{exitInterrupted, errors.New("interrupted")}
	}
	if err == nil {
		return exitSuccess
	}
	c.PrintLine("ackbench: " + kafka.ExplainDescriptorLimit(err).Error())
	return getExitCode(err)
}
