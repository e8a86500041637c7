package producer

import (
	"cmp"
	"encoding/binary"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
)

// Versions of the Produce request.
const (
	minProduceVersion            = 3
	firstFlexibleProduceVersion  = 9
	transactionsV2ProduceVersion = 12 // the broker adds the partition to the transaction, without AddPartitionsToTxn
)

// produceRequest is one Produce request. Instances are reused through Producer.freeRequests.
type produceRequest struct {
	// batches has at most one batch per partition, sorted by ProducerPartition.Partition.
	batches       []*producerBatch
	correlationID int32
	version       int16
	// framing is the encoded request without its batches; batchPositions holds the index in framing of each batch.
	framing        []byte
	batchPositions []int
	size           int

	sentAt, completedAt audit.Micros
	throttleTime        audit.Micros
}

// requestConfig holds the fields that are the same in all of a producer's requests.
type requestConfig struct {
	clientID        string
	transactionalID *string
	acks            int16
	timeoutMillis   int32
}

// encode sets r.framing, r.batchPositions and r.size.
func (r *produceRequest) encode(config requestConfig) {
	flexible := r.version >= firstFlexibleProduceVersion
	appendLength, appendString, appendNullableString := kbin.AppendArrayLen, kbin.AppendString, kbin.AppendNullableString
	var noTags []byte
	if flexible {
		appendLength, appendString, appendNullableString = kbin.AppendCompactArrayLen, kbin.AppendCompactString, kbin.AppendCompactNullableString
		noTags = []byte{0}
	}

	f := append(r.framing[:0], 0, 0, 0, 0) // placeholder for the size prefix
	f = kbin.AppendInt16(kbin.AppendInt16(f, int16(kmsg.Produce)), r.version)
	f = kbin.AppendString(kbin.AppendInt32(f, r.correlationID), config.clientID)
	f = appendNullableString(append(f, noTags...), config.transactionalID)
	f = kbin.AppendInt32(kbin.AppendInt16(f, config.acks), config.timeoutMillis)

	topicCount := 0
	for rest := r.batches; len(rest) > 0; rest = rest[countFirstTopicBatches(rest):] {
		topicCount++
	}
	f = appendLength(f, topicCount)
	r.batchPositions = r.batchPositions[:0]
	size := 0
	for rest := r.batches; len(rest) > 0; {
		count := countFirstTopicBatches(rest)
		f = appendLength(appendString(f, rest[0].partition.topic.name), count)
		for _, b := range rest[:count] {
			f = appendLength(kbin.AppendInt32(f, b.partition.index), len(b.data))
			r.batchPositions = append(r.batchPositions, len(f))
			size += len(b.data)
			f = append(f, noTags...)
		}
		f, rest = append(f, noTags...), rest[count:]
	}
	f = append(f, noTags...)
	binary.BigEndian.PutUint32(f, uint32(len(f)-4+size))
	r.framing, r.size = f, len(f)+size
}

// appendBuffers appends the encoded request to buffers for one vectored write, so that no batch is copied.
func (r *produceRequest) appendBuffers(buffers net.Buffers) net.Buffers {
	start := 0
	for i, position := range r.batchPositions {
		buffers = append(buffers, r.framing[start:position], r.batches[i].data)
		start = position
	}
	return append(buffers, r.framing[start:])
}

// countFirstTopicBatches counts the leading batches that have the same topic.
func countFirstTopicBatches(batches []*producerBatch) int {
	count := 1
	for count < len(batches) && batches[count].partition.topic == batches[0].partition.topic {
		count++
	}
	return count
}

// decodeResponse sets each batch's base offset and responseErr from frame, and reports whether frame is a valid
// response to r. response is a reusable decoding buffer.
func (r *produceRequest) decodeResponse(frame []byte, response *kmsg.ProduceResponse) bool {
	header := kbin.Reader{Src: frame}
	correlationID := header.Int32()
	if r.version >= firstFlexibleProduceVersion {
		kmsg.SkipTags(&header)
	}
	if response.Version = r.version; correlationID != r.correlationID || response.UnsafeReadFrom(header.Src) != nil {
		return false
	}
	r.throttleTime = audit.Micros(response.ThrottleMillis) * 1000
	for _, t := range response.Topics {
		batches := r.batches
		for len(batches) > 0 && batches[0].partition.topic.name != t.Topic {
			batches = batches[1:]
		}
		if len(batches) == 0 {
			continue
		}
		batches = batches[:countFirstTopicBatches(batches)]
		for _, partitionResponse := range t.Partitions {
			i, found := slices.BinarySearchFunc(batches, partitionResponse.Partition, func(b *producerBatch, index int32) int {
				return cmp.Compare(b.partition.index, index)
			})
			if !found {
				continue
			}
			var message string
			if partitionResponse.ErrorMessage != nil {
				message = strings.Clone(*partitionResponse.ErrorMessage) // ErrorMessage aliases frame, which is reused
			}
			batches[i].BaseOffset, batches[i].responseErr = partitionResponse.BaseOffset, kafka.ErrorForCode(partitionResponse.ErrorCode, message)
		}
	}
	return true
}
