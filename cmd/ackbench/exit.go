package main

import (
	"errors"

	"ackbench/bench"
	"ackbench/bench/shard"
)

// The exit codes.
const (
	exitSuccess      = 0
	exitFailure      = 1 // the command could not run
	exitUsage        = 2
	exitViolation    = 3 // a guarantee or a threshold was violated
	exitInconclusive = 4
	exitInterrupted  = 130
)

// exitError is an error that carries its exit code.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// asUsageError gives err, which must not be nil, the exit code exitUsage.
func asUsageError(err error) error { return bench.UsageError{Err: err} }

// getExitCode returns the exit code of an error other than nil.
func getExitCode(err error) int {
	if exitErr, ok := errors.AsType[exitError](err); ok {
		return exitErr.code
	}
	if _, ok := errors.AsType[bench.UsageError](err); ok {
		return exitUsage
	}
	if errors.Is(err, shard.ErrIncomplete) {
		return exitInconclusive
	}
	return exitFailure
}
