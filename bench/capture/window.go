package capture

import (
	"context"
	"math"
	"slices"
	"time"

	"ackbench/bench/kafka"
)

const (
	maxWindowIntervals = 60
	minIntervalMillis  = 1000
	// maxClockSkew is how far a live topic's latest timestamp may be from this machine's clock.
	maxClockSkew = time.Minute
)

// topicLog is the records that a topic had when the capture began: by partition, the offsets from starts up to ends.
type topicLog struct {
	admin        *kafka.Admin
	metadata     kafka.Metadata
	name         string
	starts, ends []int64
	openedAt     time.Time
}

func openTopicLog(ctx context.Context, admin *kafka.Admin, metadata kafka.Metadata, name string) (_ *topicLog, err error) {
	l := &topicLog{admin: admin, metadata: metadata, name: name}
	if l.starts, err = admin.ListOffsets(ctx, name, kafka.LogStartOffset); err != nil {
		return nil, err
	}
	l.ends, err = admin.ListOffsets(ctx, name, kafka.HighWatermark)
	l.openedAt = time.Now()
	partitionCount := min(len(l.starts), len(l.ends)) // partitions may be added at any time
	l.starts, l.ends = l.starts[:partitionCount], l.ends[:partitionCount]
	return l, err
}

// countOffsets counts the offsets between two positions in every partition of from.
func countOffsets(from, to []int64) (count int64) {
	for partition := range min(len(from), len(to)) {
		count += max(to[partition]-from[partition], 0)
	}
	return count
}

// A boundary has each partition's first record from a time on, or the end of the partition.
type boundary struct {
	// Times are in milliseconds since the epoch. A partition without such a record has the timestamp math.MaxInt64.
	time                int64
	offsets, timestamps []int64
}

func (l *topicLog) findBoundary(ctx context.Context, time int64) (boundary, error) {
	found, err := l.admin.FindOffsetsAt(ctx, l.metadata, l.name, time)
	b := boundary{time, slices.Clone(l.ends), slices.Repeat([]int64{math.MaxInt64}, len(l.ends))}
	for partition := range min(len(found), len(l.ends)) {
		if record := found[partition]; record.Offset >= 0 && record.Offset < l.ends[partition] {
			b.offsets[partition], b.timestamps[partition] = record.Offset, record.Timestamp
		}
	}
	return b, err
}

// findLatestTimestamp returns -1 if no record has a timestamp. It searches outwards from the present, so that a broker
// does not read old segments, which may be in remote storage.
func (l *topicLog) findLatestTimestamp(ctx context.Context) (int64, error) {
	const maxTimestamp = 1 << 61
	now := l.openedAt.UnixMilli()
	low, high := int64(-1), int64(maxTimestamp)
	for probe, step := now, int64(minIntervalMillis); high-low > 1; step = min(2*step, maxTimestamp) {
		b, err := l.findBoundary(ctx, probe)
		if err != nil {
			return 0, err
		}
		if countOffsets(b.offsets, l.ends) > 0 {
			low, probe = probe, min(probe+step, probe+(high-probe)/2)
		} else {
			high, probe = probe, max(probe-step, low+(probe-low)/2)
		}
	}
	return low, nil
}

// A window divides the sampled period into equal intervals. It is empty if no record has a timestamp.
type window []boundary

func (w window) getDuration() time.Duration {
	return time.Duration(w[len(w)-1].time-w[0].time) * time.Millisecond
}

// isLate reports whether a record's timestamp is more than one interval before the interval that holds its offset.
func (w window) isLate(partition int32, offset, timestamp int64) bool {
	next, _ := slices.BinarySearchFunc(w, offset+1, func(b boundary, target int64) int { return int(min(b.offsets[partition]-target, 1)) })
	return next > 0 && timestamp < w[next-1].time-max(w[1].time-w[0].time, minIntervalMillis)
}

// findWindow returns the period of at most length that ends with the latest timestamp, and starts with a record.
func (l *topicLog) findWindow(ctx context.Context, length time.Duration) (window, error) {
	latest, err := l.findLatestTimestamp(ctx)
	if err != nil || latest < 0 {
		return nil, err
	}
	end := latest + 1
	first, err := l.findBoundary(ctx, end-length.Milliseconds())
	if err != nil {
		return nil, err
	}
	start := min(slices.Min(first.timestamps), latest)
	meanCount := countOffsets(first.offsets, l.ends) / int64(len(l.ends))
	for partition, offset := range first.offsets {
		// Where retention has deleted part of a busy partition, the earlier counts would be too low.
		if offset > 0 && offset == l.starts[partition] && l.ends[partition]-offset > meanCount/2 {
			start = min(max(start, first.timestamps[partition]), latest)
		}
	}
	intervalCount := min(max((end-start)/minIntervalMillis, 1), maxWindowIntervals)
	w := make(window, intervalCount+1)
	for i := range w {
		if w[i], err = l.findBoundary(ctx, start+(end-start)*int64(i)/intervalCount); err != nil {
			return nil, err
		}
	}
	return w, nil
}
