package workloads

import (
	"context"
	"fmt"
	"sync"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// A SharedFault lets concurrent streams measure one injection of a fault.
type SharedFault struct {
	// injected and ended are closed when the fault takes effect, and when observed is final.
	injected, ended chan struct{}
	// observed is the fault as the other streams report it, or nil if its injector failed.
	observed *result.Fault
}

// NewSharedFault returns a SharedFault on which Join must be called for every stream of a scenario.
func NewSharedFault() *SharedFault {
	return &SharedFault{injected: make(chan struct{}), ended: make(chan struct{})}
}

// Join replaces c.InjectFault, if the stream has a fault. Only the stream that does not merely observe it injects it.
func (f *SharedFault) Join(c *StreamConfig) {
	inject, settings := c.InjectFault, c.Settings
	switch {
	case inject == nil:
	case settings.Stream.ObservesFault:
		c.InjectFault = f.observe
	default:
		c.InjectFault = func(ctx context.Context, target FaultTarget) (*result.Fault, error) {
			return f.inject(ctx, inject, target, settings)
		}
	}
}

func (f *SharedFault) inject(ctx context.Context, inject FaultInjector, target FaultTarget, s config.Settings) (*result.Fault, error) {
	onInject, notify := target.OnInject, sync.OnceFunc(func() { close(f.injected) })
	target.OnInject = func() {
		onInject()
		notify()
	}
	fault, err := inject(ctx, target)
	if notify(); err == nil {
		f.observed = &result.Fault{
			Name: fault.Name, Observed: fault.Observed, IsConfinedToOtherStream: s.Fault.Descriptor().IsConfinedToStream,
			Description: fmt.Sprintf("In stream %s: %s", s.Stream.Name, fault.Description),
		}
		close(f.ended)
	}
	return fault, err
}

// observe relies on ctx to end if the stream that injects the fault fails.
func (f *SharedFault) observe(ctx context.Context, target FaultTarget) (*result.Fault, error) {
	for _, event := range []chan struct{}{f.injected, f.ended} {
		select {
		case <-event:
			target.OnInject() // it has an effect only once
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return new(*f.observed), nil
}
