package producer

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"ackbench/bench/audit"
)

// Byte offsets and constants of the record batch format, version 2.
const (
	lengthOffset          = 8
	leaderEpochOffset     = 12
	magicOffset           = 16
	crcOffset             = 17
	attributesOffset      = 21
	lastOffsetDeltaOffset = 23
	baseTimestampOffset   = 27
	maxTimestampOffset    = 35
	producerIDOffset      = 43
	producerEpochOffset   = 51
	baseSequenceOffset    = 53
	recordCountOffset     = 57
	batchHeaderSize       = 61

	transactionalBit = 0x10
	nullVarint       = 1 // -1 in zigzag encoding
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// producerBatch is a record batch for one partition, encoded in Kafka's wire format.
type producerBatch struct {
	audit.BatchResult
	partition *topicPartition
	// data is batchHeaderSize bytes for the header, followed by the records. It may grow to maxSize bytes.
	data    []byte
	maxSize int
	// createdAt is when the first record was appended; lastTimestampDelta is the last record's offset from it, in ms.
	createdAt          audit.Micros
	lastTimestampDelta int

	// sealed is set once the records are final and compressed, and hasSequence once setProducerState has run.
	sealed, hasSequence bool
	attempts            int
	retryAt             audit.Micros
	// mayBeWritten is set once an attempt may have been appended to the log without an acknowledgement.
	mayBeWritten bool
	// responseErr is the result of the latest attempt, and lastError the latest result that was not nil.
	responseErr, lastError error
}

// appendRecord encodes r, whose size after the length prefix is bodySize bytes. The caller has ensured that b.data
// has the capacity.
func (b *producerBatch) appendRecord(r *Record, bodySize, timestampDelta int, recordID audit.RecordID, idInHeader bool) {
	data := b.data[:cap(b.data)]
	position := putVarint(data, len(b.data), bodySize)
	data[position] = 0 // attributes
	position = putVarint(data, putVarint(data, position+1, timestampDelta), int(b.Count))
	if r.Key == nil {
		data[position] = nullVarint
		position++
	} else {
		position = putVarint(data, position, len(r.Key))
		position += copy(data[position:], r.Key)
	}
	position = putVarint(data, position, len(r.Value))
	idPosition := position
	position += copy(data[position:], r.Value)
	if idInHeader {
		position = putVarint(data, position, r.Headers.count+1)
		position += copy(data[position:], recordIDHeader)
		idPosition = position - audit.RecordIDSize
	} else {
		position = putVarint(data, position, r.Headers.count)
	}
	recordID.Put(data[idPosition:])
	if r.Headers.count > 0 {
		position += copy(data[position:], r.Headers.encoded)
	}
	b.data = b.data[:position]
	b.Count++
	b.lastTimestampDelta = timestampDelta
	b.LogicalBytes += int64(r.LogicalBytes())
}

// appendRepeated appends up to limit copies of the last record, r, each with its own offset delta, RecordID and value
// from payload. Copying the record's framing takes a quarter of the time that encoding it does.
func (b *producerBatch) appendRepeated(r *Record, payload []byte, limit int64, recordID audit.RecordID) int64 {
	bodySize := deltasSize(b.lastTimestampDelta, b.Count-1) + r.contentSize(false)
	size, valueSize := varintSize(bodySize)+bodySize, len(r.Value)
	offsetDeltaPosition := varintSize(bodySize) + 1 + varintSize(b.lastTimestampDelta)
	valueEnd := size - varintSize(r.Headers.count) - len(r.Headers.encoded)
	valueStart := valueEnd - valueSize

	varintWidthLimit := int64(1) << (7*varintSize(int(b.Count-1)) - 1)
	freeBytes := min(b.maxSize, cap(b.data)) - len(b.data)
	count := min(limit, varintWidthLimit-b.Count, int64(len(payload)/valueSize), int64(freeBytes/size))
	last := b.data[len(b.data)-size:]
	free := b.data[len(b.data):cap(b.data)]
	for i := range int(count) {
		record := free[i*size:][:size]
		copy(record, last[:valueStart])
		putVarint(record, offsetDeltaPosition, int(b.Count)+i)
		copy(record[valueStart:], payload[i*valueSize:][:valueSize])
		recordID.Put(record[valueStart:])
		recordID.Sequence++
		copy(record[valueEnd:], last[valueEnd:])
	}
	b.data = b.data[:len(b.data)+int(count)*size]
	b.Count += count
	b.Spans[len(b.Spans)-1].Count += uint32(count)
	b.LogicalBytes += count * int64(r.LogicalBytes())
	return count
}

// addScheduledTime adds one record to b.Spans, extending the last span if its scheduled time and lateness match.
func (b *producerBatch) addScheduledTime(scheduledAt, delay audit.Micros) {
	lateness := uint32(min(delay, math.MaxUint32))
	if n := len(b.Spans); n > 0 {
		if last := &b.Spans[n-1]; last.ScheduledAt == scheduledAt && last.LatenessMicros == lateness {
			last.Count++
			return
		}
	}
	b.Spans = append(b.Spans, audit.Span{ScheduledAt: scheduledAt, LatenessMicros: lateness, Count: 1})
}

// writeHeader writes the header fields that are the same for every attempt.
func (b *producerBatch) writeHeader(attributes uint16, baseTimestamp int64) {
	h, order := b.data, binary.BigEndian
	order.PutUint64(h, 0) // the broker assigns the offset
	order.PutUint32(h[lengthOffset:], uint32(len(h)-leaderEpochOffset))
	order.PutUint32(h[leaderEpochOffset:], math.MaxUint32)
	h[magicOffset] = 2
	order.PutUint16(h[attributesOffset:], attributes)
	order.PutUint32(h[lastOffsetDeltaOffset:], uint32(b.Count-1))
	order.PutUint64(h[baseTimestampOffset:], uint64(baseTimestamp))
	order.PutUint64(h[maxTimestampOffset:], uint64(baseTimestamp+int64(b.lastTimestampDelta)))
	order.PutUint32(h[recordCountOffset:], uint32(b.Count))
}

// setProducerState completes the header with the producer ID, epoch, base sequence and CRC.
func (b *producerBatch) setProducerState(idAndEpoch producerIDAndEpoch, sequence int32) {
	h, order := b.data, binary.BigEndian
	order.PutUint64(h[producerIDOffset:], uint64(idAndEpoch.producerID))
	order.PutUint16(h[producerEpochOffset:], uint16(idAndEpoch.epoch))
	order.PutUint32(h[baseSequenceOffset:], uint32(sequence))
	order.PutUint32(h[crcOffset:], crc32.Checksum(h[attributesOffset:], castagnoli))
	b.hasSequence = true
}

// failureOutcome is the outcome of an unacknowledged batch that will not be retried.
func (b *producerBatch) failureOutcome() audit.Outcome {
	if b.mayBeWritten {
		return audit.Unknown
	}
	return audit.Failed
}
