package experiments

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/consumer"
	"ackbench/bench/result"
)

// readTimeout limits the wait for records that are known to have been written.
const readTimeout = time.Minute

// partitionConsumer consumes a topic's only partition from offset 0, without a consumer group.
type partitionConsumer struct {
	*topic
	client     *consumer.Consumer
	nextOffset int64
	records    []*kgo.Record
}

// newConsumer starts a consumer of t's only partition, from offset 0 unless group has a committed offset. It is seeded
// with only the live brokers, because a paused seed broker would block it.
func (t *topic) newConsumer(settings config.Consumer, group string, options ...kgo.Opt) *consumer.Consumer {
	var liveAddresses []string
	for _, broker := range must(t.Admin.FetchMetadata(t.ctx)).Brokers {
		liveAddresses = append(liveAddresses, broker.Address)
	}
	return must(consumer.New(consumer.Config{
		Dialer: t.Dialer, Settings: settings, Group: group, Options: append(options, kgo.SeedBrokers(liveAddresses...)),
		PartitionCounts: map[string]int{t.name: 1}, GetStartOffset: func(string, int32) int64 { return 0 },
	}))
}

func (t *topic) openConsumer(isolation config.Isolation) *partitionConsumer {
	settings := config.Defaults().Consumer
	settings.Isolation = isolation
	client := t.newConsumer(settings, "")
	t.addCleanup(client.Close)
	return &partitionConsumer{topic: t, client: client}
}

// readUntil polls until isDone returns true or timeout expires, and returns the final value of isDone.
func (r *partitionConsumer) readUntil(timeout time.Duration, isDone func() bool) bool {
	ctx, cancel := context.WithTimeout(r.ctx, timeout)
	defer cancel()
	for !isDone() && ctx.Err() == nil {
		fetches := r.client.PollFetches(ctx)
		if err := fetches.Err(); !errors.Is(err, context.DeadlineExceeded) {
			failOnError(err)
		}
		for record := range fetches.RecordsAll() {
			if r.nextOffset = record.Offset + 1; !record.Attrs.IsControl() {
				r.records = append(r.records, record)
			}
		}
	}
	return isDone()
}

// readToOffset reads up to endOffset, exclusive. A timeout stops the scenario, because a partial read would look like loss.
func (r *partitionConsumer) readToOffset(endOffset int64) *partitionConsumer {
	require(r.readUntil(readTimeout, func() bool { return r.nextOffset >= endOffset }),
		fmt.Sprintf("the read-back did not reach offset %d", endOffset))
	return r
}

func (r *partitionConsumer) recordCount() int64 { return int64(len(r.records)) }

// readAll waits until the last stable offset reaches the log end offset, then reads the whole partition.
func (t *topic) readAll(isolation config.Isolation) *partitionConsumer {
	var end int64
	t.waitUntil("the last stable offset to reach the log end offset", func() bool {
		end = t.fetchOffset(kafka.LogEndOffset)
		return t.fetchOffset(kafka.LastStableOffset) >= end
	})
	r := t.openConsumer(isolation).readToOffset(end)
	r.client.Close()
	return r
}

// countCommitted returns the number of records that a read_committed consumer receives.
func (t *topic) countCommitted() int64 { return t.readAll(config.ReadCommitted).recordCount() }

// auditCommitted compares the records that a read_committed consumer receives with the send outcomes in t.sent.
func (t *topic) auditCommitted() result.Audit {
	return auditRecords(&t.sent, t.readAll(config.ReadCommitted).records, parseSequence)
}

// auditRecords compares a complete log with sent. getSequence returns a record's sequence number in sent.
func auditRecords(sent *audit.SentRecords, log []*kgo.Record, getSequence func(*kgo.Record) int64) result.Audit {
	var observed audit.ConsumedRecords
	for _, r := range log {
		observed.Add(audit.SequenceRange{First: getSequence(r), Count: 1, BaseOffset: r.Offset})
	}
	return audit.Reconcile(sent, &observed, []audit.PartitionLog{{ReadToEnd: true}})
}

func parseSequence(r *kgo.Record) int64 {
	require(len(r.Headers) > 0, "a record has no record ID")
	recordID, valid := audit.ReadRecordID(r.Headers[0].Value, scenarioTrialID)
	require(valid, "a record has a record ID from another producer")
	return recordID.Sequence
}
