package audit

import (
	"math"
	"time"
)

// Micros is a duration, or a time since the start of a trial, in microseconds.
type Micros int64

// Never is later than every other time.
const Never Micros = math.MaxInt64

// ToMicros converts d to Micros.
func ToMicros(d time.Duration) Micros { return Micros(d.Microseconds()) }

// Duration converts m to a time.Duration. It saturates instead of overflowing, as the time until Never would.
func (m Micros) Duration() time.Duration {
	const maxDuration = Micros(math.MaxInt64 / time.Microsecond)
	return time.Duration(min(m, maxDuration)) * time.Microsecond
}

// Seconds converts to seconds.
func (m Micros) Seconds() float64 { return float64(m) / 1e6 }

// Clock is the monotonic clock that a trial's producers and consumers share.
type Clock struct{ Start time.Time }

// Now returns the time since c.Start.
func (c Clock) Now() Micros { return ToMicros(time.Since(c.Start)) }

// StartClock returns a Clock whose current time is now.
func StartClock(now Micros) Clock { return Clock{Start: time.Now().Add(-now.Duration())} }
