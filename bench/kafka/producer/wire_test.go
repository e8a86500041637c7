package producer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/kafkatest/discard"
)

// The ten Produce versions cover each codec once with the RecordID in the value and once with it in a header.
func TestFranzGoDecodesProducedRecords(t *testing.T) {
	codecs := []config.Compression{config.Uncompressed, config.Gzip, config.Snappy, config.LZ4, config.Zstd}
	for version := int16(3); version <= 12; version++ {
		code := int(version) % len(codecs)
		t.Run(fmt.Sprintf("v%d %s", version, codecs[code]), func(t *testing.T) {
			t.Parallel()
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(kmsg.Produce.Int16(), version)
			fake := startFakeCluster(t, kfake.NumBrokers(2), kfake.MaxVersions(versions))
			otherVersionRequests := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
				return request.GetVersion() != version
			}})
			f := newFixture(t, fake.ListenAddrs(), 2, "u")
			f.Compression, f.RecordIDInHeader, f.BatchSize = codecs[code], version%2 == 0, 100<<10
			const count = 1200
			f.editRecord = func(i int, record *producer.Record) {
				record.Topic, record.Partition, record.ScheduledAt = i%4/2, int32(i%2), audit.Micros(i)
				record.Value = bytes.Repeat([]byte{byte(i)}, audit.RecordIDSize+i%300)
				if f.RecordIDInHeader {
					record.Value = record.Value[audit.RecordIDSize:]
				}
				record.Key = [][]byte{nil, {}, []byte(strconv.Itoa(i))}[i%3]
				for h := range i % 5 {
					record.Headers.Add("h", make([]byte, 40*h))
				}
			}
			startedAt := time.Now().Truncate(time.Millisecond)
			stats := f.mustRun(count)
			var read, logical int
			for partition, records := range f.readCommitted() {
				for sequence, got := range records {
					i := 4*sequence + partition
					checkRecord(t, f, got, i, audit.RecordID{TrialID: f.TrialID, Producer: f.ID, Sequence: int64(sequence), ScheduledAt: audit.Micros(i)})
					if int(got.Attrs.CompressionType()) != code || got.Timestamp.Before(startedAt) || got.Timestamp.After(time.Now()) {
						t.Fatalf("record %d has codec %d and time %v", i, got.Attrs.CompressionType(), got.Timestamp)
					}
					read, logical = read+1, logical+f.newRecord(i).LogicalBytes()
				}
			}
			if read != count || stats.LogicalBytes != int64(logical) || (stats.WireBytes < stats.LogicalBytes) != (code > 0) || otherVersionRequests.Hits() > 0 {
				t.Errorf("read %d records of %d bytes; %d requests had another version; %+v", read, logical, otherVersionRequests.Hits(), stats)
			}
		})
	}
}

func checkRecord(t *testing.T, f *fixture, got *kgo.Record, i int, recordID audit.RecordID) {
	t.Helper()
	expected := f.newRecord(i)
	var headers []kgo.RecordHeader
	if f.RecordIDInHeader {
		headers = append(headers, kgo.RecordHeader{Key: audit.RecordIDHeader, Value: make([]byte, audit.RecordIDSize)})
		recordID.Put(headers[0].Value)
	} else {
		recordID.Put(expected.Value)
	}
	for h := range i % 5 {
		headers = append(headers, kgo.RecordHeader{Key: "h", Value: make([]byte, 40*h)})
	}
	if !bytes.Equal(got.Value, expected.Value) || !bytes.Equal(got.Key, expected.Key) || (got.Key == nil) != (expected.Key == nil) ||
		fmt.Sprint(got.Headers) != fmt.Sprint(headers) {
		t.Fatalf("record %d: got %+v, expected %+v", i, got, expected)
	}
}

func TestKeyPartitioningMatchesJava(t *testing.T) {
	t.Parallel()
	// The hashes are those of Utils.murmur2 in Kafka's own tests.
	keys := []string{"21", "foobar", "a-little-bit-long-string", "a-little-bit-longer-string", "abc"}
	hashes := []int32{-973932308, -790332482, -985981536, -1486304829, 479470107}
	f := newFixture(t, startFakeCluster(t).ListenAddrs(), 13)
	f.editRecord = func(i int, record *producer.Record) {
		record.Key, record.ScheduledAt = []byte(keys[i]), audit.Micros(i)
	}
	f.mustRun(len(keys))
	f.expectOutcome(audit.Acked, len(keys))
	for _, batchResult := range f.results {
		if i := batchResult.Spans[0].ScheduledAt; batchResult.Partition != hashes[i]&0x7fffffff%13 {
			t.Errorf("%q went to partition %d", keys[i], batchResult.Partition)
		}
	}
}

func TestBatchLingersUnlessFull(t *testing.T) {
	t.Parallel()
	f, _ := newDiscardFixture(t, discard.Config{})
	f.BatchSize, f.Linger = 1000, 80*time.Millisecond
	f.canFinish = func() bool { return f.outcomes[audit.Acked] == f.recordCount }
	f.mustRun(81)
	for _, b := range f.results {
		const recordSize = 109
		lingered := (b.WrittenAt - b.Spans[0].AppendedAt()).Duration()
		if full := b.First < 80; full && (b.WireBytes > 1000 || b.WireBytes+recordSize <= 1000) || !full && lingered < f.Linger {
			t.Errorf("a batch of %d bytes was sent after %v", b.WireBytes, lingered)
		}
	}

	f, _ = newDiscardFixture(t, discard.Config{})
	f.BatchSize, f.Linger = 1000, time.Hour
	f.canFinish = func() bool { return f.outcomes[audit.Acked] == 80 }
	f.mustRun(81) // neither a full batch nor the source's last batch lingers
}

func TestUnresponsiveBrokerCausesBackpressure(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		inFlight   int
		closedLoop bool
	}{{1, false}, {5, false}, {20, true}} {
		f, broker := newDiscardFixture(t, discard.Config{Delay: time.Hour})
		f.MaxInFlight, f.ClosedLoop, f.BufferPoolSize = c.inFlight, c.closedLoop, 32<<10
		ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
		go func() {
			for ctx.Err() == nil && broker.Counts().Requests < int64(c.inFlight) {
				time.Sleep(time.Millisecond)
			}
			time.AfterFunc(50*time.Millisecond, cancel)
		}()
		if _, err := f.tryRun(ctx, 10_000); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		f.expectOutcome(audit.Unknown, c.inFlight)
		f.expectOutcome(audit.Unsent, f.appendedCount-c.inFlight)
		const minBatchMemory = 256 + 1024 // minBufferSize + batchOverhead; the last batch needs only minBufferSize available
		if c.closedLoop && f.appendedCount > c.inFlight+1 || !c.closedLoop && f.appendedCount != (f.BufferPoolSize+1024)/minBatchMemory {
			t.Errorf("%+v: %d records were appended", c, f.appendedCount)
		}
	}
}

func TestProducerWaitsForThrottleTime(t *testing.T) {
	t.Parallel()
	const throttle = 30_000
	f, _ := newDiscardFixture(t, discard.Config{ThrottleMillis: throttle / 1000})
	f.MaxInFlight = 1
	if stats := f.mustRun(4); stats.ThrottleSeconds != 4*throttle/1e6 {
		t.Errorf("ThrottleSeconds is %v, expected %v", stats.ThrottleSeconds, 4*throttle/1e6)
	}
	for i, next := range f.results[1:] {
		if delay := next.WrittenAt - f.results[i].AckedAt; delay < throttle {
			t.Errorf("the next request was sent %d µs after the response, expected at least %d", delay, throttle)
		}
	}
}
