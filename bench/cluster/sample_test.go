package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/workloads/traffic"
)

const sampledTopic = "orders"

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startSampledTopic starts a broker whose topic has three partitions, and writes the records to the last.
func startSampledTopic(t *testing.T, records []*kgo.Record, options ...kgo.Opt) (*kfake.Cluster, *kafka.Admin, *kgo.Client) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, sampledTopic))
	requireNoError(t, err)
	t.Cleanup(cluster.Close)
	dialer, err := kafka.NewDialer(cluster.ListenAddrs(), kafka.Properties{})
	requireNoError(t, err)
	admin := kafka.NewAdmin(dialer)
	t.Cleanup(admin.Close)
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic(sampledTopic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(16<<10), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	requireNoError(t, err)
	t.Cleanup(client.Close)
	writeLastPartition(t, client, records)
	return cluster, admin, client
}

func writeLastPartition(t *testing.T, client *kgo.Client, records []*kgo.Record) {
	for _, record := range records {
		record.Partition = 2
	}
	requireNoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func makeRecords(count int, makeValue func(index int) []byte) []*kgo.Record {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Value: makeValue(i)}
	}
	return records
}

func makeIdentifiedRecords(count, size int, trial uint32) []*kgo.Record {
	return makeRecords(count, func(i int) []byte {
		value := make([]byte, size)
		audit.RecordID{TrialID: trial, Sequence: int64(i), ScheduledAt: audit.Micros(i)}.Put(value)
		return value
	})
}

// packIntegers has the layout of an audit.RecordID without its magic number.
func packIntegers(a uint32, b, c int, rest []byte) []byte {
	order := binary.BigEndian
	return append(order.AppendUint64(order.AppendUint64(order.AppendUint32(nil, a), uint64(b)), uint64(c)), rest...)
}

func makeUnmarkedRecords(count, textSize int, compressibility float64) []*kgo.Record {
	random := rand.New(rand.NewPCG(1, 1))
	return makeRecords(count, func(i int) []byte {
		return packIntegers(0x9e3779b9, i, 1000*i, traffic.GenerateText(random, textSize, compressibility))
	})
}

func TestSampleTopicFindsForeignRecords(t *testing.T) {
	makeText := func(count int) []*kgo.Record {
		return makeRecords(count, func(i int) []byte { return fmt.Appendf(nil, `{"order": %d, "status": "confirmed"}`, i) })
	}
	idHeader := []kgo.RecordHeader{{Key: audit.RecordIDHeader, Value: make([]byte, audit.RecordIDSize)}}
	random := rand.New(rand.NewPCG(2, 2))
	const largeCount = 20_000 // at 1000 bytes each, two such runs exceed the sample
	for name, c := range map[string]struct {
		records  []*kgo.Record
		expected error
	}{
		"empty":                      {nil, nil},
		"one record with an ID":      {makeIdentifiedRecords(1, audit.RecordIDSize, 7), nil},
		"ID in a header":             {[]*kgo.Record{{Key: []byte("wake-up"), Headers: idHeader}}, nil},
		"two large runs":             {slices.Concat(makeIdentifiedRecords(largeCount, 1000, 7), makeIdentifiedRecords(largeCount, 1000, 8)), nil},
		"unmarked, default text":     {makeUnmarkedRecords(1, 80, 0.5), nil},
		"unmarked, letters":          {makeUnmarkedRecords(1, 80, config.Letters), nil},
		"unmarked, incompressible":   {makeUnmarkedRecords(50, 80, 0), nil},
		"unmarked, only the ID":      {makeUnmarkedRecords(50, 0, 0), nil},
		"text":                       {makeText(1), ErrForeignRecords},
		"tombstone":                  {[]*kgo.Record{{Key: []byte("1")}}, ErrForeignRecords},
		"zero bytes":                 {makeRecords(50, func(int) []byte { return make([]byte, 100) }), ErrForeignRecords},
		"random bytes":               {makeRecords(1, func(int) []byte { return traffic.GenerateText(random, 100, 0) }), ErrForeignRecords},
		"small integers":             {makeRecords(50, func(i int) []byte { return packIntegers(1, i, i, nil) }), ErrForeignRecords},
		"magic, counter and time":    {makeRecords(50, func(i int) []byte { return packIntegers(0xcafebabe, i, 1.8e12+i, nil) }), ErrForeignRecords},
		"magic, counters and text":   {makeRecords(50, func(i int) []byte { return packIntegers(0xcafebabe, i, i, bytes.Repeat([]byte("X"), 80)) }), ErrForeignRecords},
		"another header of our name": {[]*kgo.Record{{Headers: []kgo.RecordHeader{{Key: audit.RecordIDHeader, Value: []byte("yes")}}}}, ErrForeignRecords},
		"before a run":               {slices.Concat(makeText(1), makeIdentifiedRecords(largeCount, 1000, 7)), ErrForeignRecords},
		"after a run":                {slices.Concat(makeIdentifiedRecords(largeCount, 1000, 7), makeText(1)), ErrForeignRecords},
		"within a small run":         {slices.Insert(makeIdentifiedRecords(5000, 100, 7), 1234, makeText(1)...), ErrForeignRecords},
		"between two runs":           {slices.Concat(makeIdentifiedRecords(largeCount-777, 1000, 7), makeText(1), makeIdentifiedRecords(2*largeCount, 1000, 8)), ErrForeignRecords},
	} {
		t.Run(name, func(t *testing.T) {
			_, admin, _ := startSampledTopic(t, c.records)
			contents := SampleTopic(t.Context(), admin, sampledTopic)
			if !errors.Is(contents.Err, c.expected) || contents.RecordCount != int64(len(c.records)) {
				t.Errorf("got %+v, expected %d records and error %v", contents, len(c.records), c.expected)
			}
		})
	}
}

func TestSampleTopicSkipsMarkersAndReadsAbortedRecords(t *testing.T) {
	_, admin, client := startSampledTopic(t, nil, kgo.TransactionalID("app"))
	for _, c := range []struct {
		records  []*kgo.Record
		expected error
	}{{makeIdentifiedRecords(3, 100, 7), nil}, {[]*kgo.Record{{Value: []byte("order")}}, ErrForeignRecords}} {
		requireNoError(t, client.BeginTransaction())
		writeLastPartition(t, client, c.records)
		requireNoError(t, client.EndTransaction(t.Context(), kgo.TryAbort))
		if err := SampleTopic(t.Context(), admin, sampledTopic).Err; !errors.Is(err, c.expected) {
			t.Errorf("got %v, expected %v", err, c.expected)
		}
	}
}

func TestSampleTopicNeedsToReadOnlyWhatHasNotExpired(t *testing.T) {
	cluster, admin, client := startSampledTopic(t, makeIdentifiedRecords(3, 100, 7))
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: sampledTopic, Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return response, nil, true
	})
	if err := SampleTopic(t.Context(), admin, sampledTopic).Err; !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("without the ACL Read: got %v", err)
	}
	deletion := &kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: sampledTopic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: 2, Offset: 3}}}}}
	_, err := deletion.RequestWith(t.Context(), client)
	requireNoError(t, err)
	if contents := SampleTopic(t.Context(), admin, sampledTopic); contents != (TopicContents{}) {
		t.Errorf("after every record expired: got %+v", contents)
	}
}
