package cluster

import (
	"context"
	"fmt"
	"time"

	"ackbench/bench/schedule"
	"ackbench/bench/wait"

	"github.com/dustin/go-humanize"
)

// maxDiskBytesPerSec is an upper bound on a broker's write rate.
const maxDiskBytesPerSec = 2e9

// Guard returns a context that is cancelled, with the cause, if a local broker exits unexpectedly or if a step
// that produces is about to fill a disk.
func (t *Target) Guard(ctx context.Context, step schedule.Step) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if t.Local != nil {
		go func() {
			for tick := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-tick {
				if err := t.Local.Err(); err != nil && !t.brokerExitExpected.Load() {
					cancel(err)
				}
			}
		}()
	}
	if step.WritesRecords() {
		for _, d := range t.disks {
			go func() { cancel(d.waitUntilFull(ctx)) }()
		}
	}
	return ctx, func() { cancel(nil) }
}

// waitUntilFull returns once only the reserve is free, or ctx ends. It polls less often the more is free.
func (d disk) waitUntilFull(ctx context.Context) error {
	const minInterval, maxInterval = 100 * time.Millisecond, 5 * time.Second
	for {
		interval := time.Second
		// The trial itself reports a broker that does not respond.
		if usable, err := d.readUsable(ctx); err == nil {
			if usable < d.reserveBytes {
				return fmt.Errorf("stopped with only %s free on %s, of which %s is reserved: shorten --duration, lower the rate or free some space",
					humanize.Bytes(uint64(usable)), d.name, humanize.Bytes(uint64(d.reserveBytes)))
			}
			seconds := min(float64(usable-d.reserveBytes)/maxDiskBytesPerSec, maxInterval.Seconds())
			interval = max(time.Duration(seconds*float64(time.Second)), minInterval)
		}
		if err := wait.Sleep(ctx, interval); err != nil {
			return err
		}
	}
}
