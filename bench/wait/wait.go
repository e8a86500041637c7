// Package wait sleeps and polls under a context.
package wait

import (
	"context"
	"time"
)

// Sleep returns after d, or with the cause of ctx if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Until polls condition every 2 ms, and reports whether it returned true before timeout expired or ctx ended.
// It evaluates condition at least once.
func Until(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	const pollInterval = 2 * time.Millisecond
	for start := time.Now(); !condition(); time.Sleep(pollInterval) {
		if ctx.Err() != nil || time.Since(start) > timeout {
			return false
		}
	}
	return true
}
