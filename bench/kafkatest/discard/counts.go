package discard

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"
)

// Counts is what the brokers accepted. Rejected requests count only in Requests.
type Counts struct {
	Records  int64 `json:"records"`
	Batches  int64 `json:"batches"`
	Requests int64 `json:"requests"`
	// Bytes is the size of the record batches as they were sent.
	Bytes int64 `json:"bytes"`
	// ByMode and ByCodec break down Records. The codecs are none, gzip, snappy, lz4 and zstd.
	ByMode  map[Mode]int64   `json:"by_mode"`
	ByCodec map[string]int64 `json:"by_codec"`
	// Commits and Aborts count transactions.
	Commits int64 `json:"commits"`
	Aborts  int64 `json:"aborts"`
}

// Mode is a delivery mode as observed in Produce requests.
type Mode struct {
	Acks          int16 // 0, 1, or -1 for all
	HasProducerID bool
	Transactional bool
}

// MarshalText lets a Mode be a JSON key.
func (m Mode) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "acks=%d producer_id=%t transactional=%t", m.Acks, m.HasProducerID, m.Transactional), nil
}

// batchHeader holds the decoded fields of a record batch's header.
type batchHeader struct {
	bytes, records int64
	producerID     int64
	codec          string
	transactional  bool
}

var codecs = [...]string{"none", "gzip", "snappy", "lz4", "zstd"}

// readBatchHeader decodes the header of a partition's records, which Kafka requires to be exactly one batch of format
// 2.
func readBatchHeader(records []byte) (batchHeader, error) {
	const (
		lengthOffset, lengthEnd = 8, 12
		magicOffset             = 16
		attributesOffset        = 21
		producerIDOffset        = 43
		recordCountOffset       = 57
		headerSize              = 61

		codecBits        = 0x07
		transactionalBit = 0x10
	)
	if len(records) < headerSize || records[magicOffset] != 2 ||
		int(binary.BigEndian.Uint32(records[lengthOffset:])) != len(records)-lengthEnd {
		return batchHeader{}, errors.New("not exactly one record batch of format 2")
	}
	attributes := binary.BigEndian.Uint16(records[attributesOffset:])
	if int(attributes&codecBits) >= len(codecs) {
		return batchHeader{}, errors.New("unknown codec")
	}
	return batchHeader{
		bytes:         int64(len(records)),
		records:       int64(binary.BigEndian.Uint32(records[recordCountOffset:])),
		producerID:    int64(binary.BigEndian.Uint64(records[producerIDOffset:])),
		codec:         codecs[attributes&codecBits],
		transactional: attributes&transactionalBit != 0,
	}, nil
}

type topicPartition struct {
	topic string
	index int32
}

// counters holds the Counts and each partition's log end offset.
type counters struct {
	mu         sync.Mutex
	counts     Counts
	endOffsets map[topicPartition]int64
}

func newCounters() *counters {
	return &counters{
		counts:     Counts{ByMode: map[Mode]int64{}, ByCodec: map[string]int64{}},
		endOffsets: map[topicPartition]int64{},
	}
}

// addBatch counts a batch and returns its base offset.
func (c *counters) addBatch(p topicPartition, acks int16, b batchHeader) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.Records += b.records
	c.counts.Batches++
	c.counts.Bytes += b.bytes
	c.counts.ByMode[Mode{Acks: acks, HasProducerID: b.producerID >= 0, Transactional: b.transactional}] += b.records
	c.counts.ByCodec[b.codec] += b.records
	base := c.endOffsets[p]
	c.endOffsets[p] = base + b.records
	return base
}

func (c *counters) addRequest() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.Requests++
}

func (c *counters) addTransaction(committed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if committed {
		c.counts.Commits++
	} else {
		c.counts.Aborts++
	}
}

func (c *counters) endOffset(p topicPartition) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endOffsets[p]
}

func (c *counters) resetEndOffset(p topicPartition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.endOffsets, p)
}

func (c *counters) snapshot() Counts {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.counts
	counts.ByMode, counts.ByCodec = maps.Clone(counts.ByMode), maps.Clone(counts.ByCodec)
	return counts
}
