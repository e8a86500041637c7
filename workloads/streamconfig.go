package workloads

import (
	"cmp"
	"context"
	"io"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/brokermetrics"
	"ackbench/bench/config"
	"ackbench/bench/diagnostics"
	"ackbench/bench/kafka"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
	"ackbench/workloads/traffic"
)

// StreamConfig describes one stream.
type StreamConfig struct {
	Settings config.Settings
	Options  config.Options
	Traffic  *traffic.Traffic
	// Rate is the offered load in records/s, or 0 for a closed loop. MaxRecordRate limits it, unless that is 0.
	Rate, MaxRecordRate float64
	Dialer              *kafka.Dialer
	Admin               *kafka.Admin
	Resources           Resources
	// IsPrimed is false if the cluster must receive only the stream's own records.
	IsPrimed bool
	// IsSliced is set if the stream will take turns with others.
	IsSliced bool
	// BrokerMetrics is nil if the stream reads none.
	BrokerMetrics *brokermetrics.Monitor
	// InjectFault is nil without a fault.
	InjectFault FaultInjector
	// MaxScheduleLag, unless it is 0, ends a paced stream as soon as it is this far behind its schedule.
	MaxScheduleLag time.Duration
	// WaitAtStartBarrier blocks until every shard is ready for its first slice. It may be nil.
	WaitAtStartBarrier func(context.Context) error
	// Log receives the per-second histograms.
	Log io.Writer
	// OnInterval receives each second after the warm-up, and must not block. It may be nil.
	OnInterval func(metrics.Interval)
}

// Resources creates what a stream needs on the cluster, and later deletes it. role distinguishes the resources of one
// stream. Streams that are open at the same time must get different names.
type Resources interface {
	Topic(ctx context.Context, role string) (result.Topic, error)
	// ProbeTopic creates a topic with the configuration of load, and the given replicas for each partition.
	ProbeTopic(ctx context.Context, load result.Topic, assignment [][]int32) (name string, err error)
	Group(role string) (string, error)
	TransactionalID(role string) string
	// RecordTransactionalID must be called after InitProducerId and before the id's first transaction.
	RecordTransactionalID(id string) error
}

// getWindow returns the measured window as planned. The meter's copy changes when a counted warm-up ends, or the
// stream ends early.
func (c *StreamConfig) getWindow() metrics.Window {
	o := c.Options
	window := metrics.Window{Until: audit.Never, Rate: cmp.Or(c.Rate, c.MaxRecordRate)}
	if o.NumRecords == 0 {
		window.From, window.Until = audit.ToMicros(o.Warmup), audit.ToMicros(o.Warmup+o.Duration)
	} else if o.WarmupRecords > 0 {
		window.From = audit.Never
	}
	if c.Rate > 0 {
		_, window.ScheduleEnd = c.getScheduledWindow()
	}
	return window
}

// getScheduledWindow returns when the measured records of a paced stream are scheduled, whether it is timed or counted.
func (c *StreamConfig) getScheduledWindow() (from, until audit.Micros) {
	o := c.Options
	if o.NumRecords > 0 {
		return audit.Micros(float64(o.WarmupRecords) / c.Rate * 1e6), audit.Micros(float64(o.NumRecords) / c.Rate * 1e6)
	}
	return audit.ToMicros(o.Warmup), audit.ToMicros(o.Warmup + o.Duration)
}

// GetDrainTimeout returns how long a trial of this duration continues to send overdue records after its window, and then how
// long its consumers get to reach the log end offsets.
func GetDrainTimeout(duration time.Duration) time.Duration {
	return min(max(duration, 5*time.Second), time.Minute)
}

func (c *StreamConfig) getDrainTimeout() time.Duration {
	if c.InjectFault != nil { // retries continue until the cluster has recovered
		return max(c.Settings.DeliveryTimeout, time.Minute)
	}
	return GetDrainTimeout(c.Options.Duration)
}

// getSendDeadline returns when the producers abandon the records that they have not sent.
func (c *StreamConfig) getSendDeadline() audit.Micros {
	if until := c.getWindow().Until; until != audit.Never {
		return until + audit.ToMicros(c.getDrainTimeout())
	}
	return audit.Never
}

// getMaxByteRate returns this process's part of --max-rate in bytes/s, in whichever unit it was given.
func (c *StreamConfig) getMaxByteRate() float64 {
	return c.MaxRecordRate * max(c.Traffic.MeanSize(), 1)
}

// getRateLimit returns this process's part of --max-rate, with BytesPerSec set only if it was given in bytes.
func (c *StreamConfig) getRateLimit() diagnostics.RateLimit {
	limit := diagnostics.RateLimit{RecordsPerSec: c.MaxRecordRate}
	if c.Options.MaxRate.Bytes > 0 {
		limit.BytesPerSec = c.getMaxByteRate()
	}
	return limit
}

// getVisibleEnd returns the offset up to which the isolation level lets the consumers fetch.
func (c *StreamConfig) getVisibleEnd() kafka.OffsetKind {
	if c.Settings.Isolation == config.ReadCommitted {
		return kafka.LastStableOffset
	}
	return kafka.HighWatermark
}

// getFetchDelay returns how long fetch.min.bytes lets a broker withhold records that it could deliver.
func (c *StreamConfig) getFetchDelay() time.Duration {
	if c.Settings.FetchMinBytes > 1 {
		return c.Settings.FetchMaxWait
	}
	return 0
}
