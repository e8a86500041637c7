package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// LogRange is the records of a partition in the offset range [Start, End).
type LogRange struct {
	Start, End int64
	// Records includes aborted and uncommitted records, and excludes transaction markers.
	Records []*kgo.Record
	// Batches divides the records into their batches, and includes those of transaction markers.
	Batches []Batch
	// WireBytes is the size of the batches in the response.
	WireBytes int
}

// Batch is one record batch. Its sizes exclude the batch header.
type Batch struct {
	kgo.FetchBatchMetrics
	Records []*kgo.Record
}

// FetchRange fetches about maxBytes of whole batches, and at least one, starting with the batch that contains offset.
// offset must be below the high watermark, and lies within the returned range. The first attempt uses the leader in m,
// because Metadata requests are expensive for a topic with many partitions.
func (a *Admin) FetchRange(ctx context.Context, m Metadata, topic string, partition int32, offset int64, maxBytes int32) (LogRange, error) {
	const minVersion, maxVersion = 4, 12 // v4 introduced record batches; v13 replaced topic names with ids
	position := kmsg.NewFetchRequestTopicPartition()
	position.Partition, position.FetchOffset, position.PartitionMaxBytes = partition, offset, maxBytes
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch, request.MaxBytes = -1, -1, maxBytes
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{position}}}

	ctx, cancel := context.WithTimeout(ctx, slowRequestTimeout)
	defer cancel()
	var logRange LogRange
	err := a.retryWithMetadata(ctx, m, topic, func(ctx context.Context, m Metadata) error {
		leader, ok := m.getLeader(topic, partition)
		if !ok {
			return ErrorForCode(kerr.LeaderNotAvailable.Code, "")
		}
		response, err := sendKmsgRequest[*kmsg.FetchResponse](ctx, a, leader.Address, slowRequestTimeout, request, minVersion, maxVersion)
		if err != nil {
			return err
		} else if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errIncompleteResponse // as when a quota throttles the fetch
		}
		logRange, err = decodeRange(&response.Topics[0].Partitions[0], offset)
		return err
	})
	return logRange, wrapError(addACLHint(err, "Read", "topic "+topic), "reading partition %d", partition)
}

// retryWithMetadata passes m to the first attempt of operation, and the topic's current metadata to each later one.
func (a *Admin) retryWithMetadata(ctx context.Context, m Metadata, topic string, operation func(context.Context, Metadata) error) error {
	isRetry := false
	return a.retry(ctx, 0, func(ctx context.Context) (err error) {
		if isRetry {
			if m, err = a.FetchMetadata(ctx, topic); err != nil {
				return err
			}
		}
		isRetry = true
		return operation(ctx, m)
	})
}

func (m Metadata) getLeader(topic string, partition int32) (leader Broker, ok bool) {
	if partitions := m.Topics[topic].Partitions; int(partition) < len(partitions) {
		leader, ok = m.Brokers[partitions[partition].Leader]
	}
	return leader, ok
}

func decodeRange(response *kmsg.FetchResponseTopicPartition, offset int64) (LogRange, error) {
	switch err := ErrorForCode(response.ErrorCode, ""); {
	case errors.Is(err, kerr.OffsetOutOfRange): // retention has deleted the log up to and including offset
		return LogRange{End: offset + 1}, nil
	case err != nil:
		return LogRange{}, err
	case response.HighWatermark <= offset:
		return LogRange{}, fmt.Errorf("offset %d is not below the high watermark, %d", offset, response.HighWatermark)
	case len(response.RecordBatches) == 0: // compaction has removed every later record
		return LogRange{Start: offset, End: response.HighWatermark}, nil
	}
	// From offset 0, the records that precede offset in its batch are kept too.
	var batches []Batch
	decoded, end := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{KeepControlRecords: true}, response, kgo.DefaultDecompressor(),
		func(metrics kgo.FetchBatchMetrics) { batches = append(batches, Batch{FetchBatchMetrics: metrics}) })
	if decoded.Err != nil {
		return LogRange{}, decoded.Err
	} else if end <= offset {
		return LogRange{}, errIncompleteResponse
	}
	logRange := LogRange{Start: offset, End: end, Batches: batches, WireBytes: len(response.RecordBatches)}
	remaining := decoded.Records
	for i := range batches {
		count := min(batches[i].NumRecords, len(remaining))
		if batches[i].Records, remaining = remaining[:count], remaining[count:]; count > 0 && !batches[i].Records[0].Attrs.IsControl() {
			logRange.Records = append(logRange.Records, batches[i].Records...)
		}
	}
	if len(logRange.Records) > 0 {
		logRange.Start = min(offset, logRange.Records[0].Offset)
	}
	return logRange, nil
}
