package workloads

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
	"ackbench/bench/wait"
	"ackbench/workloads/traffic"
)

// A LoadGenerator is a stream's producers. It does its own batching and reports each batch to the measurement with
// which it was opened, so no call through this interface is per record.
type LoadGenerator interface {
	// Run sends the records that are scheduled before end, and returns when each has an outcome. The next call
	// continues the schedule.
	Run(ctx context.Context, clock audit.Clock, end audit.Micros) error
	// StopSending abandons the records that are not yet in flight. It may be called during Run.
	StopSending()
	// Stop ends a load whose schedule ended at end, and whose last Run returned at elapsed.
	Stop(ctx context.Context, end, elapsed audit.Micros) LoadStats
}

// loadOpener connects a LoadGenerator, and adds its cleanup to m.env.
type loadOpener func(ctx context.Context, m *measurement, topics topicSet) (LoadGenerator, error)

// LoadStats holds the totals of a LoadGenerator.
type LoadStats struct {
	Wire                *result.Wire
	TransactionProtocol int
	// UnsentCount is the number of scheduled records that never entered a batch.
	UnsentCount int64
	// MaxBusyTime is the longest time that any producer spent building batches.
	MaxBusyTime           audit.Micros
	IsBufferPoolExhausted bool
	// LimitingRoundTrip is the mean request time if max.in.flight limited every producer, and otherwise 0.
	LimitingRoundTrip audit.Micros
	LastError         error
}

// newSource returns the traffic of one of producerCount producers.
func newSource(m *measurement, id, producerCount, topicCount int) *traffic.Source {
	env := m.env
	var remainingLead func(int64) int64
	if env.isPacedByConsumers() {
		remainingLead = newLeadLimit(m, producerCount)
	}
	return env.Traffic.NewSource(traffic.SourceConfig{
		ProducerID: id, ProducerCount: producerCount, TopicCount: topicCount, RemainingLead: remainingLead,
		Rate: env.Rate, MaxRate: env.MaxRecordRate, MaxByteRate: env.getRateLimit().BytesPerSec,
		RecordCount: env.Options.NumRecords, WarmupRecordCount: env.Options.WarmupRecords, OnWarmupEnd: m.meter.EndWarmup,
	})
}

// load runs a LoadGenerator, and determines how many of its records the cluster accepted.
type load struct {
	*measurement
	topics    topicSet
	generator LoadGenerator
	// logGrowth is nil except under acks=0.
	logGrowth *logGrowth

	// endedAt is when the last slice's records all had an outcome.
	endedAt audit.Micros
	// isAborted is set if the load exceeded StreamConfig.MaxScheduleLag.
	isAborted bool
	// consumerStall is the timeout after which stopOnConsumerStall ended the load, or 0.
	consumerStall time.Duration
	// stats is nil until stopGenerator.
	stats *LoadStats
}

func openLoad(ctx context.Context, m *measurement, topics topicSet, open loadOpener) (_ *load, err error) {
	l := &load{measurement: m, topics: topics}
	if m.env.Settings.Acks == config.AcksNone {
		l.logGrowth = &logGrowth{measurement: m, topics: topics}
	}
	l.measureProfile()
	l.generator, err = open(ctx, m, topics)
	return l, err
}

// sendUntil sends the records that are scheduled before end.
func (l *load) sendUntil(ctx context.Context, end audit.Micros) error {
	var monitors []func(context.Context)
	if l.logGrowth != nil {
		monitors = append(monitors, l.logGrowth.sampleWarmupEnd, l.logGrowth.sampleUnlogged)
	}
	if l.env.MaxScheduleLag > 0 && l.env.Rate > 0 {
		monitors = append(monitors, l.enforceMaxScheduleLag)
	}
	if l.env.isPacedByConsumers() && l.env.Options.NumRecords > 0 {
		monitors = append(monitors, l.stopOnConsumerStall)
	}
	defer startTasks(ctx, monitors...)()
	err := l.generator.Run(ctx, l.clock, end)
	if l.endedAt = l.clock.Now(); l.logGrowth != nil {
		l.logGrowth.flushTime = l.meter.MarkFlushed(l.endedAt)
	}
	return explainProduceError(l.env, l.topics, err)
}

// enforceMaxScheduleLag aborts the load once it is too far behind its schedule.
func (l *load) enforceMaxScheduleLag(ctx context.Context) {
	const checkInterval = 100 * time.Millisecond
	until, maxAge := l.env.getWindow().Until, l.env.MaxScheduleLag
	for timeline := l.env.getTimeline(); wait.Sleep(ctx, checkInterval) == nil; {
		now, sentCount := l.clock.Now(), float64(l.meter.Records().Sent)
		if timeline.CountBefore(min(now, until).Seconds()-maxAge.Seconds()) > sentCount || now-until > audit.ToMicros(maxAge) {
			l.isAborted = true
			l.meter.EndEarly(now)
			l.generator.StopSending()
			return
		}
	}
}

// ErrNothingAcknowledged marks a trial in which the cluster accepted no record.
var ErrNothingAcknowledged = errors.New("nothing was acknowledged")

// stopGenerator ends the load and sets stats. It fails if the cluster accepted no record.
func (l *load) stopGenerator(ctx context.Context) error {
	l.stats = new(l.generator.Stop(ctx, l.meter.Window().Until, l.endedAt))
	l.meter.AddUnsent(l.stats.UnsentCount)
	if l.consumerStall > 0 {
		l.addWarning(result.ConsumersBehind, consumersStalled, "See the audit for lost records, and check the brokers.",
			"The producers stopped early, because an acknowledged record was not consumed within %v.", l.consumerStall.Round(time.Second))
	}
	records := l.meter.Records()
	acceptedCount := records.Acked
	if l.logGrowth != nil {
		if err := l.logGrowth.countLogged(ctx, records.Acked); err != nil {
			return err
		}
		acceptedCount = l.logGrowth.loggedCount
	}
	switch {
	case acceptedCount > 0:
		return nil
	case records.Acked > 0:
		return fmt.Errorf("%w: no record reached the log; under acks=0 the broker returns no error code, so try --acks 1", ErrNothingAcknowledged)
	case l.stats.LastError != nil:
		return fmt.Errorf("%w: %w", ErrNothingAcknowledged, explainProduceError(l.env, l.topics, l.stats.LastError))
	case records.Aborted > 0:
		return fmt.Errorf("%w: every transaction was aborted; lower --abort-rate or lengthen --duration", ErrNothingAcknowledged)
	case records.Sent+records.Unsent == 0:
		return fmt.Errorf("%w: no record was scheduled; raise --rate or lengthen --duration", ErrNothingAcknowledged)
	}
	return fmt.Errorf("%w: the brokers returned no error; check their logs", ErrNothingAcknowledged)
}

// explainProduceError adds advice to the broker errors that have a known fix.
func explainProduceError(env *environment, topics topicSet, err error) error {
	if err == nil {
		return nil
	}
	for brokerErr, requiredACL := range map[*kerr.Error]string{
		kerr.TopicAuthorizationFailed:           "it needs the ACL Write on topic " + topics[0].Name + " (see --topic-prefix)",
		kerr.TransactionalIDAuthorizationFailed: "it needs the ACL Write on transactional ids with the prefix " + env.Options.TransactionalIDPrefix + " (see --transactional-id-prefix)",
		kerr.ClusterAuthorizationFailed:         "an idempotent producer needs the ACL Write on a topic, or IdempotentWrite on the cluster",
	} {
		if errors.Is(err, brokerErr) { // err's own message would name the ACL a second time
			return fmt.Errorf("%w: %s", kafka.ErrorForCode(brokerErr.Code, ""), requiredACL)
		}
	}
	for brokerErr, advice := range map[*kerr.Error]string{
		kerr.MessageTooLarge:           "send smaller records or raise the topic's limit with --topic-config max.message.bytes=N",
		kerr.NotEnoughReplicas:         "bring the replicas back in sync or lower --min-insync-replicas",
		kerr.InvalidTransactionTimeout: "lower --transaction-timeout to the brokers' transaction.max.timeout.ms",
		kerr.InvalidRecord:             "a compacted topic needs keys, as with --keys uniform",
		kerr.ProducerFenced:            "the transaction exceeded --transaction-timeout, or another producer used its transactional id",
	} {
		if errors.Is(err, brokerErr) {
			return fmt.Errorf("%w: %s", err, advice)
		}
	}
	return err
}
