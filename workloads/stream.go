package workloads

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// ErrNotPausable means that a stream must run its whole schedule in one call of Run.
var ErrNotPausable = errors.New("the stream cannot be paused")

var (
	errNotStarted = errors.New("the stream has not run")
	errFinished   = errors.New("the stream is finished or closed")
)

// A Stream runs its schedule in one or more slices, and is paused between them. Connections, producer IDs, sequence
// numbers and group memberships persist across a pause, which counts neither as latency nor as measured time nor
// towards a timeout. A backlog at the end of a slice delays the next slice as it would without a pause.
//
// Streams are independent, and several may run at once. The methods of one Stream must not be called concurrently.
type Stream struct {
	// ctx ends with the first error, which every later call returns.
	ctx      context.Context
	env      *environment
	workload workload
	// position is the end of the last slice.
	position audit.Micros
}

// Open creates the stream's topics and connects its clients. The stream fails if ctx ends before Finish returns.
// The caller must call Close.
func Open(ctx context.Context, c StreamConfig) (*Stream, error) {
	s := &Stream{env: &environment{StreamConfig: c, trialID: rand.Uint32()}}
	s.ctx, s.env.fail = context.WithCancelCause(ctx)
	stopWatching := c.Dialer.OnDescriptorLimit(s.env.fail)
	s.env.addCleanup(func() { stopWatching() })
	err := s.execute(ctx, func(ctx context.Context) (err error) {
		s.workload, err = workloads[c.Settings.Workload](ctx, s.env)
		return err
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Remaining returns the length of the schedule that has not run, warm-up included. For a counted trial it is
// practically infinite until the trial has run.
func (s *Stream) Remaining() time.Duration { return (s.env.getWindow().Until - s.position).Duration() }

// Run runs the next slice of the schedule, of at most the given length. It returns when the slice's records have an
// outcome and are consumed, or when the drain timeout expires. A slice should be many round trips long.
// A transaction that is open at the end of a slice keeps its full length, and takes records from the next slice.
func (s *Stream) Run(ctx context.Context, length time.Duration) error {
	start, end := s.position, s.env.getWindow().Until
	if length < s.Remaining() {
		if !s.env.Settings.IsPausable() || s.env.Options.NumRecords > 0 {
			return ErrNotPausable
		}
		end = start + audit.ToMicros(length)
	}
	return s.execute(ctx, func(ctx context.Context) error {
		if end <= start {
			return nil
		}
		s.position = end
		return s.workload.runSlice(ctx, start, end)
	})
}

// Slices returns the measurement of each slice after the warm-up. A window that ran in one piece has none.
func (s *Stream) Slices() []result.Slice { return s.env.slices }

// RoundTrip returns the time of the fastest produce request so far.
func (s *Stream) RoundTrip() time.Duration { return s.env.roundTrip.Duration() }

// Finish audits the log and returns the result of the slices so far. The rest of the schedule is discarded.
func (s *Stream) Finish(ctx context.Context) (trial result.Trial, err error) {
	defer s.env.fail(errFinished)
	err = s.execute(ctx, func(ctx context.Context) (err error) {
		if s.position == 0 {
			return errNotStarted
		}
		trial, err = s.workload.finish(ctx, s.position)
		return err
	})
	if err != nil {
		return result.Trial{}, err
	}
	return trial, nil
}

// Close disconnects the clients and frees their buffers. Deleting topics and groups is left to the Resources.
func (s *Stream) Close() {
	s.env.fail(errFinished)
	s.env.runCleanups()
	s.workload = nil
	collectGarbage()
}

// execute calls step with the stream's context, which also ends if ctx does. It returns the stream's first error.
func (s *Stream) execute(ctx context.Context, step func(context.Context) error) error {
	if ctx.Err() != nil {
		s.env.fail(context.Cause(ctx))
	}
	defer context.AfterFunc(ctx, func() { s.env.fail(context.Cause(ctx)) })()
	if s.ctx.Err() == nil {
		if err := step(s.ctx); err != nil {
			s.env.fail(err)
		}
	}
	return context.Cause(s.ctx)
}

// environment is what all parts of a stream share: its configuration, identity and lifetime.
type environment struct {
	StreamConfig
	// trialID is in every audit.RecordID. It is not seeded, so that two runs on one topic can be distinguished.
	trialID uint32
	// fail ends the stream. Any goroutine may call it.
	fail     context.CancelCauseFunc
	cleanups []func()
	// slices and roundTrip are updated at the end of each slice.
	slices    []result.Slice
	roundTrip audit.Micros
}

func (e *environment) addCleanup(cleanup func()) { e.cleanups = append(e.cleanups, cleanup) }

// runCleanups calls the functions given to addCleanup, last added first.
func (e *environment) runCleanups() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
	e.cleanups = nil
}
