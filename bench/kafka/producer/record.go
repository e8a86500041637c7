package producer

import (
	"encoding/binary"
	"math/bits"

	"ackbench/bench/audit"
)

const (
	// ScheduledOnAppend is Record.ScheduledAt in a closed loop: the scheduled time is the time of the append.
	ScheduledOnAppend audit.Micros = -1
	// AnyPartition lets the partitioner choose the partition.
	AnyPartition int32 = -1
)

// Record is the argument of RecordAccumulator.Append, which copies it, so a source can reuse one Record.
type Record struct {
	// Topic is an index into Config.Topics.
	Topic     int
	Partition int32
	// Key may be nil. The RecordID overwrites the start of Value's copy, unless Config.RecordIDInHeader is set.
	Key, Value  []byte
	Headers     Headers
	ScheduledAt audit.Micros
}

func (r *Record) resolveScheduledTime(now audit.Micros) audit.Micros {
	if r.ScheduledAt == ScheduledOnAppend {
		return now
	}
	return r.ScheduledAt
}

// Headers are a record's headers, encoded once.
type Headers struct {
	count, logicalBytes int
	encoded             []byte
}

// Add appends a header.
func (h *Headers) Add(key string, value []byte) {
	h.count++
	h.logicalBytes += len(key) + len(value)
	h.encoded = append(appendVarint(h.encoded, len(key)), key...)
	h.encoded = append(appendVarint(h.encoded, len(value)), value...)
}

// Reset removes the headers and keeps their memory.
func (h *Headers) Reset() { *h = Headers{encoded: h.encoded[:0]} }

// LogicalBytes is the size of the key, value and headers without Kafka's framing.
func (r *Record) LogicalBytes() int { return len(r.Key) + len(r.Value) + r.Headers.logicalBytes }

// recordIDHeader is the encoded header for a RecordID. Its last RecordIDSize bytes are a placeholder.
var recordIDHeader = func() []byte {
	var h Headers
	h.Add(audit.RecordIDHeader, make([]byte, audit.RecordIDSize))
	return h.encoded
}()

// contentSize is the encoded size of the key, value and headers, which does not depend on the record's index in its
// batch.
func (r *Record) contentSize(idInHeader bool) int {
	return computeContentSize(len(r.Key), len(r.Value), r.Headers.count, len(r.Headers.encoded), idInHeader)
}

func computeContentSize(keySize, valueSize, headerCount, encodedHeadersSize int, idInHeader bool) int {
	size := varintSize(keySize) + keySize + varintSize(valueSize) + valueSize + encodedHeadersSize
	if idInHeader {
		return size + varintSize(headerCount+1) + len(recordIDHeader)
	}
	return size + varintSize(headerCount)
}

// deltasSize is the encoded size of a record's attributes, timestamp delta and offset delta.
func deltasSize(timestampDelta int, index int64) int {
	return 1 + varintSize(timestampDelta) + varintSize(int(index))
}

// SingleRecordBatchSize is the size of a batch that holds only r.
func (r *Record) SingleRecordBatchSize(idInHeader bool) int {
	return computeSingleRecordBatchSize(r.contentSize(idInHeader))
}

func computeSingleRecordBatchSize(contentSize int) int {
	bodySize := deltasSize(0, 0) + contentSize
	return batchHeaderSize + varintSize(bodySize) + bodySize
}

// RecordLayout gives the sizes of a Record without allocating its data.
type RecordLayout struct {
	KeySize, ValueSize                                  int
	headerCount, logicalHeadersSize, encodedHeadersSize int
}

// AddHeader accounts for one call of Headers.Add.
func (l *RecordLayout) AddHeader(keySize, valueSize int) {
	l.headerCount++
	l.logicalHeadersSize += keySize + valueSize
	l.encodedHeadersSize += varintSize(keySize) + keySize + varintSize(valueSize) + valueSize
}

// AllocateHeaders returns empty Headers with the capacity for the layout's headers.
func (l *RecordLayout) AllocateHeaders() Headers {
	return Headers{encoded: make([]byte, 0, l.encodedHeadersSize)}
}

// LogicalBytes is Record.LogicalBytes for a record of this layout.
func (l *RecordLayout) LogicalBytes() int { return l.KeySize + l.ValueSize + l.logicalHeadersSize }

// SingleRecordBatchSize is Record.SingleRecordBatchSize for a record of this layout.
func (l *RecordLayout) SingleRecordBatchSize(idInHeader bool) int {
	return computeSingleRecordBatchSize(computeContentSize(l.KeySize, l.ValueSize, l.headerCount, l.encodedHeadersSize, idInHeader))
}

// The exclusive upper bounds of one-byte and two-byte varints. Values are never negative, and nearly all are that
// small.
const oneByteVarintLimit, twoByteVarintLimit = 1 << 6, 1 << 13

func appendVarint(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)<<1) }

func varintSize(n int) int {
	if n < oneByteVarintLimit {
		return 1
	} else if n < twoByteVarintLimit {
		return 2
	}
	return (bits.Len(uint(n)) + 7) / 7
}

// putVarint writes n at b[position:], and returns the position after it.
func putVarint(b []byte, position, n int) int {
	for n <<= 1; n >= 0x80; n >>= 7 {
		b[position] = byte(n) | 0x80
		position++
	}
	b[position] = byte(n)
	return position + 1
}
