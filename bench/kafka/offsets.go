package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"
)

// OffsetKind selects which offset of a partition ListOffsets returns.
type OffsetKind int

// The kinds of offset.
const (
	// LogStartOffset is the first offset that has not been deleted.
	LogStartOffset OffsetKind = iota
	// HighWatermark is the offset after the last record that all in-sync replicas have.
	HighWatermark
	// LastStableOffset is the first offset of the oldest open transaction, or else the high watermark.
	LastStableOffset
	// LogEndOffset is the offset after the leader's last record, replicated or not.
	LogEndOffset
)

// ListOffsets returns one offset per partition of topic, by partition index. It retries during leader changes.
func (a *Admin) ListOffsets(ctx context.Context, topic string, kind OffsetKind) ([]int64, error) {
	var offsets []int64
	err := a.retry(ctx, topicPropagationTimeout, func(ctx context.Context) error {
		m, err := a.FetchMetadata(ctx, topic)
		if err == nil {
			offsets, err = a.listOffsets(ctx, m, topic, kind)
		}
		return err
	})
	return offsets, wrapError(err, "reading the offsets of topic %s", topic)
}

// TimedOffset is the position of a record. Timestamp is in milliseconds since the epoch.
type TimedOffset struct{ Offset, Timestamp int64 }

// FindOffsetsAt returns each partition's first record whose timestamp is at least timestamp, or the Offset -1 if it has
// none. The first attempt uses the leaders in m.
func (a *Admin) FindOffsetsAt(ctx context.Context, m Metadata, topic string, timestamp int64) (found []TimedOffset, _ error) {
	err := a.retryWithMetadata(ctx, m, topic, func(ctx context.Context, m Metadata) (err error) {
		found, err = a.queryLeaders(ctx, m, topic, HighWatermark, max(timestamp, 0)) // a negative timestamp selects a kind of offset
		return err
	})
	return found, wrapError(err, "searching topic %s by timestamp", topic)
}

// The special timestamps of a ListOffsets request.
const earliestTimestamp, latestTimestamp = -2, -1

// listOffsets is ListOffsets without retries.
func (a *Admin) listOffsets(ctx context.Context, m Metadata, topic string, kind OffsetKind) ([]int64, error) {
	timestamp := int64(latestTimestamp)
	if kind == LogStartOffset {
		timestamp = earliestTimestamp
	}
	found, err := a.queryLeaders(ctx, m, topic, kind, timestamp)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(found))
	for i := range found {
		if offsets[i] = found[i].Offset; offsets[i] < 0 {
			return nil, ErrorForCode(kerr.OffsetNotAvailable.Code, fmt.Sprintf("the leader of partition %d returned no offset", i))
		}
	}
	return offsets, nil
}

// queryLeaders sends one ListOffsets request to each leader.
func (a *Admin) queryLeaders(ctx context.Context, m Metadata, topic string, kind OffsetKind, timestamp int64) ([]TimedOffset, error) {
	partitionsByLeader, err := m.groupPartitionsByLeader(topic)
	if err != nil {
		return nil, err
	}
	offsets := slices.Repeat([]TimedOffset{{Offset: -1}}, len(m.Topics[topic].Partitions))
	var leaders errgroup.Group
	for address, partitions := range partitionsByLeader {
		leaders.Go(func() error {
			response, err := sendRequest[*listoffsets.Response](ctx, a, address, requestTimeout, newListOffsetsRequest(topic, partitions, kind, timestamp))
			if err != nil {
				return err
			}
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					if err := ErrorForCode(p.ErrorCode, ""); err != nil {
						return wrapError(addACLHint(err, "Describe", "topic "+topic), "partition %d", p.Partition)
					}
					if p.Partition >= 0 && int(p.Partition) < len(offsets) {
						offsets[p.Partition] = TimedOffset{p.Offset, p.Timestamp}
					}
				}
			}
			return nil
		})
	}
	return offsets, leaders.Wait()
}

func newListOffsetsRequest(topic string, partitions []int32, kind OffsetKind, timestamp int64) *listoffsets.Request {
	const readCommitted, none, debuggingReplicaID = 1, -1, -2
	request := &listoffsets.Request{ReplicaID: none, Topics: []listoffsets.RequestTopic{{Topic: topic}}}
	switch kind {
	case LastStableOffset:
		request.IsolationLevel = readCommitted
	case LogEndOffset:
		request.ReplicaID = debuggingReplicaID // a consumer's replica id gets no offset beyond the high watermark
	case LogStartOffset, HighWatermark:
	}
	for _, index := range partitions {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions,
			listoffsets.RequestPartition{Partition: index, CurrentLeaderEpoch: none, Timestamp: timestamp})
	}
	return request
}
