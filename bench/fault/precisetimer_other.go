//go:build !linux

package fault

import "time"

// preciseTimer uses the Go runtime's timers, which are finer than a millisecond on macOS and Windows.
type preciseTimer struct{}

func (*preciseTimer) sleep(duration time.Duration) error {
	time.Sleep(duration)
	return nil
}

func (*preciseTimer) close() {}
