// Package live holds the current figures of the rows that are running. Their streams write them once a second, and the
// terminal and Prometheus read them, so a slow reader never delays a stream.
package live

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"ackbench/bench/config"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
)

const (
	// MaxSamples is the length of a row's history.
	MaxSamples = 60
	// minSampleSeconds excludes the end of a trial, if it is too short for a rate.
	minSampleSeconds = 0.5
)

// Board is safe for concurrent use. Its zero value has no rows.
type Board struct {
	// LabelAxes are the settings whose values follow the name of each row. It must be set before OpenRow.
	LabelAxes []string

	mu   sync.Mutex
	rows []*Row
	// exporter is nil unless NewHandler has been called.
	exporter *exporter
}

// Row is the state of one open trial.
type Row struct {
	// Name is unique among the rows that are open together.
	Name string
	Mode config.Mode
	// Samples is the history, oldest first. It is empty during the warm-up.
	Samples []Sample
	// ErrorCount is the number of records that have failed or got no response.
	ErrorCount int64
	// Bottleneck is nil if none is known.
	Bottleneck *result.Bottleneck
}

// Sample is one second of a row's own clock.
type Sample struct {
	RecordsPerSec float64
	// P50 and P99 are in milliseconds, and 0 if no record completed.
	P50, P99 float64
	// Latency is end-to-end if the row has consumers, and Lag applies only then.
	Latency config.Latency
	Lag     int64
}

// OpenRow adds a row until closeRow is called. update must receive each of its intervals, with the row's bottleneck or nil.
func (b *Board) OpenRow(name string, mode config.Mode, settings result.Settings) (update func(metrics.Interval, *result.Bottleneck), closeRow func()) {
	for _, axis := range b.LabelAxes {
		if value, applies := settings[axis]; applies {
			name += fmt.Sprintf(" %s=%s", axis, value)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	row := &Row{Name: name, Mode: mode}
	for count := 2; slices.ContainsFunc(b.rows, func(r *Row) bool { return r.Name == row.Name }); count++ {
		row.Name = fmt.Sprintf("%s (%d)", name, count)
	}
	b.rows = append(b.rows, row)
	update = func(interval metrics.Interval, bottleneck *result.Bottleneck) { b.updateRow(row, interval, bottleneck) }
	return update, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.rows = slices.DeleteFunc(b.rows, func(r *Row) bool { return r == row })
	}
}

func (b *Board) updateRow(row *Row, interval metrics.Interval, bottleneck *result.Bottleneck) {
	errorCount := interval.Trial.Records.Failed + interval.Trial.Records.Unknown
	latency := cmp.Or(interval.EndToEnd, interval.Ack)
	sample := Sample{
		RecordsPerSec: float64(interval.RecordCount) / interval.Seconds, Lag: interval.Lag,
		P50: result.Percentile(latency, 50), P99: result.Percentile(latency, 99), Latency: config.AckLatency,
	}
	if interval.EndToEnd != nil {
		sample.Latency = config.EndToEndLatency
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.exporter != nil {
		b.exporter.addInterval(row, interval, max(errorCount-row.ErrorCount, 0))
	}
	if row.ErrorCount = errorCount; interval.Seconds >= minSampleSeconds {
		// Appending never changes the elements that ListRows has returned.
		row.Samples, row.Bottleneck = append(row.Samples[max(0, len(row.Samples)+1-MaxSamples):], sample), bottleneck
	}
}

// ListRows returns the open rows, in the order in which they were opened.
func (b *Board) ListRows() []Row {
	b.mu.Lock()
	defer b.mu.Unlock()
	rows := make([]Row, len(b.rows))
	for i, row := range b.rows {
		rows[i] = *row
	}
	return rows
}

// GetLatest returns the last sample, and false during the warm-up.
func (r Row) GetLatest() (Sample, bool) {
	if len(r.Samples) == 0 {
		return Sample{}, false
	}
	return r.Samples[len(r.Samples)-1], true
}
