package traffic

import (
	"context"
	"sync"
	"time"

	"ackbench/bench/audit"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ConsumeLimiter keeps the members of one or more consumer groups under --max-rate.
type ConsumeLimiter struct {
	// A record uses secondsPerRecord, and secondsPerByte for each of its bytes. One of the two is 0.
	secondsPerRecord, secondsPerByte float64

	mu sync.Mutex
	// usedUntil is the end of the time that the records so far have used.
	usedUntil   time.Time
	usedSeconds float64
}

// NewConsumeLimiter limits bytes if maxByteRate is not 0, and otherwise records. Bytes are not converted to records,
// because the record size of an existing topic is not known beforehand.
func NewConsumeLimiter(maxRate, maxByteRate float64) *ConsumeLimiter {
	if maxByteRate > 0 {
		return &ConsumeLimiter{secondsPerByte: 1 / maxByteRate}
	}
	return &ConsumeLimiter{secondsPerRecord: 1 / maxRate}
}

// Acquire waits until the first few records may be consumed, and returns those. It returns none if ctx ends first.
func (l *ConsumeLimiter) Acquire(ctx context.Context, records []*kgo.Record) []*kgo.Record {
	const stepSeconds, maxBurst = 0.005, 50 * time.Millisecond
	count, seconds := 0, 0.0
	for ; count < len(records) && seconds < stepSeconds; count++ {
		if r := records[count]; !r.Attrs.IsControl() {
			seconds += l.secondsPerRecord + l.secondsPerByte*float64(CountLogicalBytes(r))
		}
	}
	l.mu.Lock()
	if now := time.Now(); l.usedUntil.IsZero() {
		l.usedUntil = now
	} else if oldest := now.Add(-maxBurst); l.usedUntil.Before(oldest) {
		l.usedUntil = oldest
	}
	l.usedUntil = l.usedUntil.Add(time.Duration(seconds * float64(time.Second)))
	l.usedSeconds += seconds
	timer := time.After(time.Until(l.usedUntil))
	l.mu.Unlock()
	select {
	case <-timer:
		return records[:count]
	case <-ctx.Done():
		return nil
	}
}

// GetUsedSeconds returns the time that the records so far need at the limit.
func (l *ConsumeLimiter) GetUsedSeconds() float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.usedSeconds
}

// CountLogicalBytes returns the size of a record's key, value and headers, without the audit.RecordIDHeader.
func CountLogicalBytes(r *kgo.Record) int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		if h.Key != audit.RecordIDHeader {
			size += len(h.Key) + len(h.Value)
		}
	}
	return size
}
