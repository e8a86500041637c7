package shard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/cluster"
	"ackbench/bench/kafka"
)

const (
	// controlRetention is the control topic's retention.ms, which limits how long a run can be collected.
	controlRetention = 7 * 24 * time.Hour
	// maxChunkBytes keeps each record, after base64 encoding, well below the default max.message.bytes.
	maxChunkBytes = 384 << 10
)

// messageKind is the type of a controlMessage. Its values are part of the released wire format.
type messageKind string

const (
	// kindArrived reports that a shard has reached a barrier.
	kindArrived messageKind = "arrived"
	// kindFile carries one file of the run directory.
	kindFile messageKind = "file"
	// kindLeft reports that a shard has exited. Data is the failure reason, or empty on success.
	kindLeft messageKind = "left"
)

// controlMessage is one JSON record on the control topic, or several if Data exceeds maxChunkBytes.
// report --run-id and clean --run-id read topics written by released versions, so the JSON keys must not change.
type controlMessage struct {
	Kind       messageKind `json:"Kind"`
	ShardIndex int         `json:"Shard"`
	InstanceID string      `json:"Instance"`
	Barrier    barrierID   `json:"Meeting"`
	// Path is relative to the run directory. Only kindFile sets it.
	Path string `json:"Name"`
	Data []byte `json:"Data"`
	// HasMoreChunks is set on every record of a message but the last.
	HasMoreChunks bool `json:"More"`
	// OwnedResources is the result of Group.ListOwnedResources when the message was sent.
	OwnedResources []byte `json:"Belongings"`
}

// controlTopic produces to a run's control topic and consumes it from the first offset.
type controlTopic struct {
	dialer     *kafka.Dialer
	admin      *kafka.Admin
	client     *kgo.Client
	name       string
	nextOffset int64
	// partialData holds the chunks read so far of each instance's incomplete message, by instance ID.
	partialData map[string][]byte
}

// createControlTopic creates topic, unless it exists, and opens it.
func createControlTopic(ctx context.Context, dialer *kafka.Dialer, admin *kafka.Admin, topic string) (*controlTopic, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	metadata, err := admin.FetchMetadata(ctx, topic)
	if err != nil {
		return nil, err
	}
	spec := kafka.TopicSpec{
		Name: topic, Partitions: 1, ReplicationFactor: min(3, len(metadata.Brokers)),
		Config: map[string]string{"retention.ms": strconv.FormatInt(controlRetention.Milliseconds(), 10), "cleanup.policy": "delete"},
	}
	if err = admin.CreateTopic(ctx, spec); errors.Is(err, kerr.PolicyViolation) {
		err = admin.CreateTopic(ctx, kafka.TopicSpec{Name: topic, Partitions: 1, ReplicationFactor: -1})
	}
	if err == nil {
		trackControlTopic(ctx, dialer, topic)
	}
	// A principal without the Create ACL can use a topic that an administrator has created.
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && metadata.Topics[topic].Err != nil {
		return nil, fmt.Errorf("the shards need topic %s, with one partition: %w", topic, err)
	}
	if _, err := admin.WaitForTopic(ctx, topic); err != nil {
		return nil, err
	}
	return openControlTopic(dialer, admin, topic)
}

// trackControlTopic tells the cluster.CleanupMonitor in ctx about topic, which must be known to be a control topic.
func trackControlTopic(ctx context.Context, dialer *kafka.Dialer, topic string) {
	cluster.TrackLocations(ctx, func(locations *cluster.ResourceLocations) {
		locations.ControlTopic, locations.Bootstrap = topic, dialer.BootstrapServers()
	})
}

func openControlTopic(dialer *kafka.Dialer, admin *kafka.Admin, topic string) (*controlTopic, error) {
	client, err := kgo.NewClient(append(dialer.ClientOptions(),
		kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}}),
		kgo.MetadataMinAge(100*time.Millisecond),
	)...)
	return &controlTopic{dialer: dialer, admin: admin, client: client, name: topic, partialData: map[string][]byte{}}, err
}

// writeMessage produces m, in chunks of at most maxChunkBytes, and waits for the acknowledgements.
func (t *controlTopic) writeMessage(ctx context.Context, m controlMessage) error {
	chunks := slices.Collect(slices.Chunk(m.Data, maxChunkBytes))
	if chunks == nil {
		chunks = [][]byte{nil}
	}
	var records []*kgo.Record
	for i, data := range chunks {
		chunk := m
		if chunk.Data, chunk.HasMoreChunks = data, i < len(chunks)-1; chunk.HasMoreChunks {
			chunk.OwnedResources = nil
		}
		value, err := json.Marshal(chunk)
		if err != nil {
			return err
		}
		records = append(records, kgo.SliceRecord(value))
	}
	// An in-flight idempotent produce ignores its context, and an unreachable cluster must not block the run.
	produceErr := make(chan error, 1)
	go func() { produceErr <- t.client.ProduceSync(ctx, records...).FirstErr() }()
	select {
	case err := <-produceErr:
		return t.wrapError(err)
	case <-ctx.Done():
		return t.wrapError(ctx.Err())
	}
}

// readMessage blocks until it has read the last chunk of a message.
func (t *controlTopic) readMessage(ctx context.Context) (controlMessage, error) {
	for {
		if m, isComplete, err := t.readChunk(ctx); isComplete || err != nil {
			return m, err
		}
	}
}

func (t *controlTopic) readChunk(ctx context.Context) (m controlMessage, isComplete bool, _ error) {
	fetches := t.client.PollRecords(ctx, 1)
	if err := fetches.Err(); err != nil || fetches.Empty() {
		return m, false, t.wrapError(err)
	}
	record := fetches.Records()[0]
	t.nextOffset = record.Offset + 1
	if err := json.Unmarshal(record.Value, &m); err != nil || m.InstanceID == "" {
		return m, false, fmt.Errorf("topic %s holds records that are not ackbench's: choose another --run-id", t.name)
	}
	m.Data = append(t.partialData[m.InstanceID], m.Data...)
	if delete(t.partialData, m.InstanceID); m.HasMoreChunks {
		t.partialData[m.InstanceID] = m.Data
	}
	return m, !m.HasMoreChunks, nil
}

// readExistingMessages reads up to the current high watermark.
func (t *controlTopic) readExistingMessages(ctx context.Context) (messages []controlMessage, _ error) {
	startOffsets, err := t.admin.ListOffsets(ctx, t.name, kafka.LogStartOffset)
	if err != nil {
		return nil, err
	}
	endOffsets, err := t.admin.ListOffsets(ctx, t.name, kafka.HighWatermark)
	if err != nil {
		return nil, err
	} else if startOffsets[0] > 0 {
		return nil, fmt.Errorf("the run on topic %s has expired: delete the topic, or choose another --run-id", t.name)
	}
	for t.nextOffset < endOffsets[0] {
		readCtx, cancel := context.WithTimeout(ctx, 30*time.Second)
		m, isComplete, err := t.readChunk(readCtx)
		if cancel(); err != nil {
			return nil, err
		} else if isComplete {
			messages = append(messages, m)
		}
	}
	return messages, nil
}

func (t *controlTopic) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("control topic %s: %w", t.name, t.dialer.Redact(err))
}

func (t *controlTopic) close() { t.client.Close() }
