package producer_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

// testTimeout is long enough that only a deadlock reaches it.
const testTimeout = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture configures an idempotent producer with one record per batch, and is its Source and Observer.
type fixture struct {
	producer.Config
	t              *testing.T
	partitionCount int

	// The source has recordCount records, all scheduled at time 0. editRecord may modify each, and the source is done
	// once all are appended and canFinish returns true.
	recordCount, appendedCount int
	editRecord                 func(i int, record *producer.Record)
	canFinish                  func() bool
	// fill, if set, replaces that source.
	fill func(*producer.RecordAccumulator, audit.Micros) (audit.Micros, bool)
	// afterBatch is called after each BatchResult.
	afterBatch func()

	results       []audit.BatchResult
	outcomes      map[audit.Outcome]int
	openLatencies []audit.Micros
	sent          audit.SentRecords
}

func newFixture(t *testing.T, addresses []string, partitions int, topics ...string) *fixture {
	t.Helper()
	dialer := must(kafka.NewDialer(addresses, kafka.Properties{}))
	f := &fixture{
		Config: producer.Config{
			Producer: config.Defaults().Producer, Dialer: dialer, Admin: kafka.NewAdmin(dialer), Topics: append([]string{"t"}, topics...),
			TrialID: 77, ID: 3, BufferPoolSize: 1 << 20, Deadline: audit.Never,
		},
		t: t, partitionCount: partitions, outcomes: map[audit.Outcome]int{},
		editRecord: func(int, *producer.Record) {}, canFinish: func() bool { return true }, afterBatch: func() {},
	}
	t.Cleanup(f.Admin.Close)
	f.BatchSize, f.RetryBackoff = 0, time.Millisecond
	for _, name := range f.Topics {
		if err := f.Admin.CreateTopic(t.Context(), kafka.TopicSpec{Name: name, Partitions: partitions, ReplicationFactor: 1}); err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func startFakeCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	fake := must(kfake.NewCluster(options...))
	t.Cleanup(fake.Close)
	return fake
}

// newDiscardFixture produces to one partition of a discard broker, without idempotence.
func newDiscardFixture(t *testing.T, brokerConfig discard.Config) (*fixture, *discard.Broker) {
	broker := must(discard.Start(brokerConfig))
	t.Cleanup(broker.Close)
	f := newFixture(t, broker.Addrs(), 1)
	f.Idempotence = false
	return f, broker
}

func (f *fixture) enableTransactions(records int) {
	f.Idempotence, f.Transactions, f.TransactionalID, f.CommitRecords = true, true, "tx", records
}

func (f *fixture) newRecord(i int) *producer.Record {
	record := &producer.Record{Partition: producer.AnyPartition, Value: slices.Repeat([]byte{byte(i)}, 100)}
	f.editRecord(i, record)
	return record
}

func (f *fixture) Fill(acc *producer.RecordAccumulator, now audit.Micros) (audit.Micros, bool) {
	if f.fill != nil {
		return f.fill(acc, now)
	}
	for f.appendedCount < f.recordCount && acc.Append(f.newRecord(f.appendedCount)) {
		f.appendedCount++
	}
	return audit.Never, f.appendedCount == f.recordCount && f.canFinish()
}

func (f *fixture) OnBatchComplete(batchResult *audit.BatchResult) {
	clone := *batchResult
	clone.Spans = slices.Clone(clone.Spans)
	f.results = append(f.results, clone)
	f.outcomes[clone.Outcome] += int(clone.Count)
	f.sent.Add(clone.SequenceRange, clone.Outcome)
	f.afterBatch()
}

func (f *fixture) OnTransactionCommit(_, openLatency, _, _ audit.Micros) {
	f.openLatencies = append(f.openLatencies, openLatency)
}

// tryRun runs the producer, and checks that every appended record got exactly one outcome.
func (f *fixture) tryRun(ctx context.Context, count int) (producer.Stats, error) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	p := must(producer.Open(ctx, f.Config))
	defer p.Close()
	f.recordCount = count
	stats, err := p.Run(ctx, audit.Clock{Start: time.Now()}, f, f)
	total := 0
	for _, records := range f.outcomes {
		total += records
	}
	if total != f.appendedCount {
		f.t.Errorf("%d records were appended, but the counts by outcome are %v", f.appendedCount, f.outcomes)
	}
	return stats, err
}

func (f *fixture) mustRun(count int) producer.Stats {
	f.t.Helper()
	stats, err := f.tryRun(f.t.Context(), count)
	if err != nil {
		f.t.Fatalf("Run returned %v; counts by outcome %v, stats %+v", err, f.outcomes, stats)
	}
	return stats
}

// readCommitted returns the committed records by partition, indexed across all topics. No transaction may be open.
func (f *fixture) readCommitted() [][]*kgo.Record {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), testTimeout)
	defer cancel()
	var ends []int64
	for _, topic := range f.Topics {
		logEnds := must(f.Admin.ListOffsets(ctx, topic, kafka.LogEndOffset))
		if stable := must(f.Admin.ListOffsets(ctx, topic, kafka.LastStableOffset)); !slices.Equal(stable, logEnds) {
			f.t.Fatalf("a transaction is open: last stable offsets %v, log end offsets %v", stable, logEnds)
		}
		ends = append(ends, logEnds...)
	}
	client := must(kgo.NewClient(append(f.Dialer.ClientOptions(), kgo.ConsumeTopics(f.Topics...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())...))
	defer client.Close()
	records, next := make([][]*kgo.Record, len(ends)), make([]int64, len(ends))
	for !slices.Equal(next, ends) {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			f.t.Fatalf("fetch failed: %v; next offsets %v, log end offsets %v", err, next, ends)
		}
		for record := range fetches.RecordsAll() {
			i := slices.Index(f.Topics, record.Topic)*f.partitionCount + int(record.Partition)
			if next[i] = record.Offset + 1; !record.Attrs.IsControl() {
				records[i] = append(records[i], record)
			}
		}
	}
	return records
}

func (f *fixture) auditLog() result.Audit {
	f.t.Helper()
	var seen audit.ConsumedRecords
	var logs []audit.PartitionLog
	for partition, records := range f.readCommitted() {
		logs = append(logs, audit.PartitionLog{Partition: int32(partition), ReadToEnd: true})
		for _, record := range records {
			recordID, _ := audit.ReadRecordID(record.Value, f.TrialID)
			stream := audit.ProducerPartition{Producer: recordID.Producer, Partition: int32(partition)}
			seen.Add(audit.SequenceRange{ProducerPartition: stream, First: recordID.Sequence, Count: 1, BaseOffset: record.Offset})
		}
	}
	return audit.Reconcile(&f.sent, &seen, logs)
}

// expectCleanAudit checks that the log matches the BatchResults exactly.
func (f *fixture) expectCleanAudit() {
	f.t.Helper()
	if found := f.auditLog(); len(found.Examples) > 0 {
		f.t.Errorf("the audit found %+v", found)
	}
}

func (f *fixture) expectOutcome(outcome audit.Outcome, records int) {
	f.t.Helper()
	if f.outcomes[outcome] != records {
		f.t.Errorf("counts by outcome are %v, expected %d:%d", f.outcomes, outcome, records)
	}
}
