package experiments

import (
	"context"
	"errors"
	"sync"

	"ackbench/bench/fault"
	"ackbench/bench/result"
)

// harness is the state and the helpers of one scenario. Its methods return no errors: like
// testing.T.Fatal, a failure stops the scenario, and catchFatal returns the error. Every goroutine,
// client and process that a scenario starts stops when ctx is done.
type harness struct {
	// In a child process, only Cluster.Dialer and Cluster.Admin are set.
	*fault.Cluster
	ctx context.Context

	experimentName string
	createdTopics  []string
	cases          []result.Case
	goroutines     sync.WaitGroup
}

// fatalError is the panic value that stops a scenario.
type fatalError struct{ error }

// catchFatal calls run and returns the error of a fatalError panic. Other panics propagate.
func catchFatal(run func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fatalError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	run()
	return nil
}

func failOnError(err error) {
	if err != nil {
		panic(fatalError{err})
	}
}

func must[T any](value T, err error) T {
	failOnError(err)
	return value
}

// require stops the scenario with message unless condition is true.
func require(condition bool, message string) {
	if !condition {
		failOnError(errors.New(message))
	}
}

// waitUntil polls condition, and stops the scenario with an error that names description on timeout.
func (h *harness) waitUntil(description string, condition func() bool) {
	failOnError(fault.WaitUntil(h.ctx, description, func(context.Context) bool { return condition() }))
}

// addCleanup calls cleanup when the scenario returns or fails.
func (h *harness) addCleanup(cleanup func()) {
	h.goroutines.Go(func() {
		<-h.ctx.Done()
		cleanup()
	})
}
