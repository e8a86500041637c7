package workloads

import (
	"fmt"

	"ackbench/bench/config"
	"ackbench/bench/diagnostics"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
)

// The codes of the warnings that the workloads detect themselves. They are saved in results.
const (
	consumersThrottled result.WarningCode = "consumers-throttled"
	consumersStalled   result.WarningCode = "consumers-stalled"
	noFollowerFetched  result.WarningCode = "no-follower-fetched"
	groupNotAuthorized result.WarningCode = "group-not-authorized"
	fewRecordsConsumed result.WarningCode = "few-records-consumed"
	shortConsumeTime   result.WarningCode = "short-consume-time"
	drainRateLimited   result.WarningCode = "drain-rate-limited"
	backlogNotDrained  result.WarningCode = "backlog-not-drained"
)

func (m *measurement) addWarning(kind result.WarningKind, code result.WarningCode, advice, format string, args ...any) {
	m.trial.Warnings = append(m.trial.Warnings, result.Warning{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...), Advice: advice})
}

// summarize completes the trial of a stopped load. consumerLag is how many offsets the slowest group did not consume.
func (l *load) summarize(s metrics.Snapshot, consumerLag int64) {
	env, t := l.env, &l.trial
	t.Records, t.Latency, t.Stages = s.Records, s.Latency, s.Stages
	if env.Settings.GroupProtocol == config.ShareProtocol {
		t.Stages = nil // the meter matches deliveries in order, and would omit the records that were overtaken
	}
	t.OfferedRate, t.WarmupSeconds, t.MeasuredSeconds = env.Rate, min(l.meter.Window().From, l.endedAt).Seconds(), s.Seconds
	t.Wire, t.TransactionProtocol = l.stats.Wire, l.stats.TransactionProtocol
	if env.Settings.Workload.Descriptor().Transforms {
		t.Latency.Lateness = nil // a worker appends a record when the input topic delivers it, not when it is scheduled
	}
	if t.RecordIDLocation = "value"; env.Traffic.HasRecordIDHeader() {
		t.RecordIDLocation = "header"
	}
	if f := t.Fault; f != nil && len(s.Phases) >= 3 {
		phases := s.Phases[len(s.Phases)-3:]
		f.Before, f.During, f.After, f.LongestAckGapSeconds = phases[0], phases[1], phases[2], s.LongestAckGap.Seconds()
	}

	ackTrend := s.Producers.Trend // without the socket lag that correctSnapshot adds
	if l.logGrowth != nil {
		t.Records.Logged = new(l.logGrowth.loggedCount)
		l.logGrowth.correctSnapshot(&s)
	}
	l.applyProfile(&s, consumerLag)
	if !env.Settings.HasProcessingTime() {
		t.Latency.Poll = nil // it equals EndToEnd
	} else if t.Consumption != nil {
		t.Consumption.ProcessedPerSec = s.ProcessedPerSec
	}
	if env.isPacedByConsumers() { // the producers' rate would include their lead
		s.Throughput = metrics.Throughput{RecordsPerSec: s.ProcessedPerSec, Seconds: s.Seconds}
	}
	rate := s.Throughput.RecordsPerSec
	t.Throughput = result.Throughput{
		RecordsPerSec: rate, BytesPerSec: rate * s.LogicalSize, WireBytesPerSec: rate * s.WireSize, Seconds: s.Throughput.Seconds,
	}

	findings := diagnostics.Diagnose(t, diagnostics.Observations{
		Producers: evaluateProducerBacklog(env, s.Producers), Consumers: evaluateConsumerBacklog(env, s.Consumers, consumerLag),
		DrainTimeout: env.getDrainTimeout(), RateLimit: env.getRateLimit(),
		ProducerUtilization: l.stats.MaxBusyTime.Seconds() / max(l.endedAt, 1).Seconds(), IsBufferPoolExhausted: l.stats.IsBufferPoolExhausted,
		LimitingRoundTrip: l.stats.LimitingRoundTrip.Duration(), MaxInFlight: env.Settings.MaxInFlight,
		BatchSize: env.Settings.BatchSize, MaxMessageBytes: l.topics[0].getMaxMessageBytes(),
		ThroughputShift: metrics.ComputeShift(ackTrend.Records), LatencyShift: metrics.ComputeShift(ackTrend.Latency),
	})
	t.Saturated, t.Warnings = findings.IsSaturated, append(t.Warnings, findings.Warnings...)
}

func evaluateProducerBacklog(env *environment, backlog metrics.Backlog) diagnostics.Backlog {
	if env.Rate == 0 { // a closed loop waits for the brokers, so only unsent records can accumulate
		backlog = metrics.Backlog{AbandonedCount: backlog.AbandonedCount}
	}
	return diagnostics.Backlog{IsSaturated: backlog.IsSaturated(), RemainingRecords: backlog.AbandonedCount}
}

func evaluateConsumerBacklog(env *environment, backlog metrics.Backlog, lag int64) diagnostics.Backlog {
	backlog.DrainSeconds -= (env.getFetchDelay() + env.Settings.ProcessingTime.Max).Seconds()
	if env.Settings.Workload.Descriptor().CatchesUp() || env.isPacedByConsumers() { // its backlog is planned
		backlog = metrics.Backlog{}
	}
	backlog.AbandonedCount = lag
	return diagnostics.Backlog{IsSaturated: backlog.IsSaturated(), RemainingRecords: lag}
}
