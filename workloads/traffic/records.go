package traffic

import (
	"math/rand/v2"
	"strconv"

	"ackbench/bench/kafka/producer"
)

// RecordGenerator generates one producer's records by overwriting its embedded Record.
type RecordGenerator struct {
	*Traffic
	producer.Record
	trafficContent
	random     *rand.Rand
	drawKey    func() uint64
	sampler    payloadSampler
	sizes      *sizeSampler
	topicCount int
	textOffset int
	nextIndex  int64
	// isUniform is set if the records differ only in which slice of the text they hold.
	isUniform bool
}

// NewRecordGenerator returns a generator that holds the producer's first record. Records rotate over topicCount topics.
func (t *Traffic) NewRecordGenerator(producerID, topicCount int) *RecordGenerator {
	random := rand.New(rand.NewPCG(t.seed, uint64(producerID)<<8|2))
	r := &RecordGenerator{Traffic: t, trafficContent: t.getContent(), random: random, drawKey: newKeySampler(t.settings, random), topicCount: topicCount}
	if r.text != nil {
		r.sizes = newSizeSampler(t.settings.RecordSize.Buckets)
		r.textOffset = random.IntN(len(r.text))
		r.isUniform = !t.recordIDInHeader && r.drawKey == nil && topicCount == 1 && !t.hasVariableSize()
	}
	r.Partition, r.Key, r.Headers = producer.AnyPartition, newKey(t.settings), r.largest.Headers
	r.Advance()
	return r
}

// Advance replaces the record with the next one.
func (r *RecordGenerator) Advance() {
	switch {
	case r.text != nil:
		size := r.settings.RecordSize.Min
		if spread := r.settings.RecordSize.Max - size; spread > 0 {
			if r.sizes == nil {
				size += r.random.IntN(spread + 1)
			} else {
				size = r.sizes.drawSize(r.random)
			}
		}
		if r.textOffset+size > len(r.text) {
			r.textOffset = 0
		}
		r.Value = r.text[r.textOffset : r.textOffset+size]
		r.textOffset += size
	case r.monotonic != nil:
		r.Value = strconv.AppendInt(r.Value[:0], r.nextIndex, 10)
		r.nextIndex++
	default:
		r.Value = r.sampler.drawRecord(r.file, r.random)
	}
	if r.drawKey != nil {
		setKeyNumber(r.Key, uint32(r.drawKey()))
	}
	if r.Topic++; r.Topic >= r.topicCount {
		r.Topic = 0
	}
}
