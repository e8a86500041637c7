package producer_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/kafkatest/discard"
)

func TestRemainingCapacityFitsInOneBatch(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		f, broker := newDiscardFixture(t, discard.Config{})
		f.BatchSize, f.Linger, f.RecordIDInHeader = 500+random.IntN(40_000), time.Hour, random.IntN(2) == 0
		f.Compression = []config.Compression{config.Uncompressed, config.LZ4}[random.IntN(2)]
		record := &producer.Record{Value: make([]byte, audit.RecordIDSize+random.IntN(200))}
		f.fill = func(acc *producer.RecordAccumulator, _ audit.Micros) (audit.Micros, bool) {
			for remaining := acc.RemainingCapacity(record); remaining > 0; remaining = acc.RemainingCapacity(record) {
				for range 1 + random.Int64N(remaining) {
					acc.Append(record)
					f.appendedCount++
				}
			}
			return audit.Never, true
		}
		f.mustRun(0)
		if batches, bytes := broker.Counts().Batches, f.appendedCount*len(record.Value); batches != 1 || bytes < f.BatchSize/5 {
			t.Errorf("%d bytes appended with BatchSize %d produced %d batches, expected 1 batch of at least BatchSize/5 bytes", bytes, f.BatchSize, batches)
		}
	}
}

func TestProducerSleepsDuringLinger(t *testing.T) {
	t.Parallel()
	const firstScheduledAt, interval, count, linger = audit.Micros(10_000), 1000, 200, audit.Micros(250_000)
	f, _ := newDiscardFixture(t, discard.Config{})
	f.BatchSize, f.Linger = 1<<19, linger.Duration()
	fillCalls := 0
	f.fill = func(acc *producer.RecordAccumulator, now audit.Micros) (audit.Micros, bool) {
		fillCalls++
		record := f.newRecord(0)
		for ; f.appendedCount < count; f.appendedCount++ {
			if record.ScheduledAt = firstScheduledAt + audit.Micros(f.appendedCount)*interval; record.ScheduledAt > now {
				acc.AllowSleepUntil(audit.Never)
				return record.ScheduledAt, false
			}
			acc.Append(record)
		}
		return audit.Never, len(f.results) > 0
	}
	f.mustRun(count)
	b := f.results[0]
	if lingered := b.WrittenAt - firstScheduledAt; b.Count != count || lingered < linger || fillCalls > count/5 {
		t.Errorf("a batch of %d records was sent after %v and %d Fill calls, expected %d records after at least %v and at most %d calls",
			b.Count, lingered.Duration(), fillCalls, count, linger.Duration(), count/5)
	}
}

func TestTimestampsAreMonotonicWithinBatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startFakeCluster(t).ListenAddrs(), 2)
	f.BatchSize, f.Linger = 2000, 50*time.Millisecond
	random := rand.New(rand.NewPCG(1, 2))
	f.fill = func(acc *producer.RecordAccumulator, now audit.Micros) (audit.Micros, bool) {
		for range 5 {
			time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond) // simulates CPU contention
			record := f.newRecord(f.appendedCount)
			if record.ScheduledAt = max(0, now-audit.Micros(random.IntN(20_000))); acc.Append(record) {
				f.appendedCount++
			}
		}
		return now + 1, f.appendedCount >= 200
	}
	f.mustRun(0)
	f.expectOutcome(audit.Acked, f.appendedCount)
	f.expectCleanAudit()
	records := f.readCommitted()
	for _, b := range f.results {
		if !slices.IsSortedFunc(records[b.Partition][b.First:][:b.Count], func(x, y *kgo.Record) int { return x.Timestamp.Compare(y.Timestamp) }) {
			t.Errorf("timestamps decrease within the batch %+v", b.SequenceRange)
		}
	}
}
