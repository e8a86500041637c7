package shard

import (
	"errors"
	"io"
	"slices"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
)

// mergeLogs writes one HDR log in which each interval merges the corresponding interval of every log in logs.
func mergeLogs(output io.Writer, logs []io.Reader, start time.Time) error {
	type cursor struct {
		*hdr.HistogramLogReader
		next *hdr.Histogram
		// originMillis is the start of the log's first interval, by the clock of the shard that wrote it.
		originMillis int64
	}
	var errs error
	advance := func(c *cursor) {
		var err error
		c.next, err = c.NextIntervalHistogram()
		errs = errors.Join(errs, err)
	}
	var cursors []*cursor
	for _, log := range logs {
		c := &cursor{HistogramLogReader: hdr.NewHistogramLogReader(log)}
		if advance(c); c.next != nil {
			c.originMillis, cursors = c.next.StartTimeMs(), append(cursors, c)
		}
	}
	if cursors == nil {
		return errs
	}
	writer := hdr.NewHistogramLogWriter(output)
	errs = errors.Join(errs, result.BeginLog(writer, start))
	for len(cursors) > 0 && errs == nil {
		var startMillis int64
		merged, endMillis := map[string]*hdr.Histogram{}, map[string]int64{}
		for _, c := range cursors {
			startMillis = max(startMillis, c.next.StartTimeMs()-c.originMillis)
			// An interval starts with a result.AckTag histogram and ends before the next one.
			for started := false; c.next != nil && (!started || c.next.Tag() != result.AckTag); started = true {
				tag := c.next.Tag()
				endMillis[tag] = max(endMillis[tag], c.next.EndTimeMs()-c.originMillis)
				if merged[tag] == nil {
					merged[tag] = c.next
				} else {
					merged[tag].Merge(c.next)
				}
				advance(c)
			}
		}
		for _, tag := range []string{result.AckTag, result.EndToEndTag, result.CommitTag} {
			if h := merged[tag]; h != nil {
				h.SetStartTimeMs(startMillis)
				h.SetEndTimeMs(max(startMillis, endMillis[tag]))
				errs = errors.Join(errs, writer.OutputIntervalHistogram(h))
			}
		}
		cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.next == nil })
	}
	return errs
}
