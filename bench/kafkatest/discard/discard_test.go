package discard

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	topic          = "t"
	partitionCount = 6
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startBrokerAndClient starts a broker with one topic, and a client for it.
func startBrokerAndClient(t *testing.T, config Config, options ...kgo.Opt) (*Broker, *kgo.Client) {
	t.Helper()
	broker, err := Start(config)
	requireNoError(t, err)
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(broker.Addrs()...), kgo.DefaultProduceTopic(topic), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
	}, options...)...)
	requireNoError(t, err)
	t.Cleanup(client.Close)
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: partitionCount, ReplicationFactor: 1}}
	created, err := create.RequestWith(t.Context(), client)
	requireNoError(t, err)
	requireNoError(t, kerr.ErrorForCode(created.Topics[0].ErrorCode))
	return broker, client
}

func produceRecords(t *testing.T, client *kgo.Client, partition int32, n int) error {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Partition: partition, Value: make([]byte, 500)}
	}
	return client.ProduceSync(t.Context(), records...).FirstErr()
}

func TestCountsByModeAndCodec(t *testing.T) {
	noIdempotence := kgo.DisableIdempotentWrite()
	for codec, c := range map[string]struct {
		mode    Mode
		options []kgo.Opt
	}{
		"none": {Mode{Acks: 0}, []kgo.Opt{noIdempotence, kgo.RequiredAcks(kgo.NoAck())}},
		"gzip": {Mode{Acks: 1}, []kgo.Opt{noIdempotence, kgo.RequiredAcks(kgo.LeaderAck()), kgo.ProducerBatchCompression(kgo.GzipCompression())}},
		"lz4":  {Mode{Acks: -1}, []kgo.Opt{noIdempotence, kgo.ProducerBatchCompression(kgo.Lz4Compression())}},
		"zstd": {Mode{Acks: -1, HasProducerID: true}, []kgo.Opt{kgo.ProducerBatchCompression(kgo.ZstdCompression())}},
	} {
		t.Run(codec, func(t *testing.T) {
			broker, client := startBrokerAndClient(t, Config{BrokerCount: 3}, c.options...)
			requireNoError(t, produceRecords(t, client, 4, 70))
			requireNoError(t, produceRecords(t, client, 5, 30))
			// Under acks=0 the client does not wait for the broker.
			for deadline := time.Now().Add(10 * time.Second); broker.Counts().Records < 100 && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
			got := broker.Counts()
			if !maps.Equal(got.ByMode, map[Mode]int64{c.mode: 100}) || !maps.Equal(got.ByCodec, map[string]int64{codec: 100}) {
				t.Errorf("got counts %+v", got)
			}

			list := kmsg.NewPtrListOffsetsRequest()
			list.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: 4, Timestamp: -1}}}}
			listed, err := list.RequestWith(t.Context(), client)
			requireNoError(t, err)
			if end := listed.Topics[0].Partitions[0].Offset; end != 70 {
				t.Errorf("the end offset is %d, expected 70", end)
			}
		})
	}
}

func TestTransactions(t *testing.T) {
	const openDelay = 30 * time.Millisecond
	for v1, expectedEpoch := range map[bool]int16{true: 0, false: 3} {
		broker, client := startBrokerAndClient(t, Config{BrokerCount: 2, TransactionsV1: v1, TransactionOpenDelay: openDelay}, kgo.TransactionalID("x"))
		for _, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
			requireNoError(t, client.BeginTransaction())
			start := time.Now()
			requireNoError(t, produceRecords(t, client, 1, 10))
			if elapsed := time.Since(start); elapsed < openDelay {
				t.Errorf("v1=%t: a transaction opened in %v", v1, elapsed)
			}
			requireNoError(t, client.EndTransaction(t.Context(), end))
		}
		_, epoch, err := client.ProducerID(t.Context())
		requireNoError(t, err)
		got := broker.Counts()
		if epoch != expectedEpoch || got.Commits != 2 || got.Aborts != 1 || got.ByMode[Mode{-1, true, true}] != 30 {
			t.Errorf("v1=%t: epoch %d, counts %+v", v1, epoch, got)
		}
	}
}

func TestRoundRobinLeadersAndPerBrokerDelay(t *testing.T) {
	const delay, slow = 20 * time.Millisecond, 60 * time.Millisecond
	broker, client := startBrokerAndClient(t, Config{BrokerCount: 3, Delay: delay, ExtraDelayByBroker: map[int32]time.Duration{2: slow}})
	for p := range int32(partitionCount) {
		if leader := broker.fake.LeaderFor(topic, p); leader != p%3 {
			t.Errorf("broker %d leads partition %d", leader, p)
		}
	}
	for p, minElapsed := range []time.Duration{delay, delay, delay + slow} {
		start := time.Now()
		requireNoError(t, produceRecords(t, client, int32(p), 1))
		if elapsed := time.Since(start); elapsed < minElapsed {
			t.Errorf("partition %d responded in %v, expected at least %v", p, elapsed, minElapsed)
		}
	}
}

func TestRejectedRecordsAreNotCounted(t *testing.T) {
	broker, client := startBrokerAndClient(t, Config{ErrorCode: kerr.TopicAuthorizationFailed.Code})
	if err := produceRecords(t, client, 0, 1); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v", err)
	}
	if got := broker.Counts(); got.Records != 0 || got.Requests != 1 {
		t.Errorf("got counts %+v", got)
	}
}

func TestAdmitRecords(t *testing.T) {
	const ms = time.Millisecond
	type request struct{ arrivesAt, admittedAt time.Duration }
	for name, c := range map[string]struct {
		config   Config
		requests []request // of 100 records each
	}{
		"unlimited": {Config{}, []request{{0, 0}, {ms, ms}}},
		"stall":     {Config{StallAfter: 10 * ms, StallFor: 20 * ms}, []request{{0, 0}, {9 * ms, 9 * ms}, {10 * ms, 30 * ms}, {31 * ms, 31 * ms}}},
		"limit":     {Config{MaxRecordsPerSec: 1000}, []request{{0, 100 * ms}, {101 * ms, 200 * ms}, {900 * ms, 1000*ms - timerSlack}}},
	} {
		var p admissionController
		start := time.Unix(1, 0)
		for _, r := range c.requests {
			if got := p.admitRecords(&c.config, start.Add(r.arrivesAt), 100).Sub(start); got != r.admittedAt {
				t.Errorf("%s: a request that arrived at %v was admitted at %v, expected %v", name, r.arrivesAt, got, r.admittedAt)
			}
		}
	}
}
