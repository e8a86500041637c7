package producer

import (
	kafkago "github.com/segmentio/kafka-go"

	"ackbench/bench/audit"
)

// maxBytesPerIteration limits the bytes appended before the event loop sends requests and handles responses again.
const maxBytesPerIteration = 512 << 10

// Source supplies a producer's records. The producer calls it from one goroutine.
type Source interface {
	// Fill appends the records that are scheduled up to now, until acc rejects one. next is the scheduled time of the
	// next record, or audit.Never to wait for Producer.Wake; done means that there are no more records.
	Fill(acc *RecordAccumulator, now audit.Micros) (next audit.Micros, done bool)
}

// backpressureReason is why the RecordAccumulator stopped accepting records in this iteration.
type backpressureReason int

const (
	noBackpressure backpressureReason = iota
	iterationLimitReached
	inFlightLimitReached
	bufferPoolExhausted
	transactionFull
)

// RecordAccumulator encodes records directly into their partitions' batches.
type RecordAccumulator struct {
	producer *Producer
	now      audit.Micros
	// remainingRecords is how many more records the transaction accepts; appendedBytes counts this iteration's bytes.
	remainingRecords int64
	appendedBytes    int
	// backpressureAt is the value of remainingRecords from which a closed loop appends only what it can send.
	backpressureAt int64
	backpressure   backpressureReason
	resumedAt      audit.Micros
	// sleepWindow is the sleep that preceded this iteration; sleepLimit is the latest end that the source allows for
	// the next.
	sleepWindow sleepWindow
	sleepLimit  audit.Micros
}

// Append copies r into a batch. It returns false under backpressure; the caller must then retry r in a later Fill call.
func (acc *RecordAccumulator) Append(r *Record) bool {
	if acc.remainingRecords == 0 {
		return acc.rejectRecord(transactionFull)
	}
	t := acc.producer.topics[r.Topic]
	tp, hasFixedPartition := t.stickyPartition, true
	if r.Partition != AnyPartition {
		tp = t.partitions[r.Partition]
	} else if r.Key != nil {
		tp = t.partitions[kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: r.Key}, t.indexes...)]
	} else {
		hasFixedPartition = false
	}

	idInHeader := acc.producer.RecordIDInHeader
	contentSize := r.contentSize(idInHeader)
	for {
		if b := tp.openBatch; b != nil {
			scheduledAt := r.resolveScheduledTime(acc.now)
			timestampDelta := max(b.lastTimestampDelta, int(acc.sleepWindow.appendTime(scheduledAt, acc.now)-b.createdAt)/1000)
			bodySize := deltasSize(timestampDelta, b.Count) + contentSize
			size := len(b.data) + varintSize(bodySize) + bodySize
			if size <= b.maxSize {
				if size > cap(b.data) && !acc.growBuffer(b, size) {
					return false
				}
				recordID := audit.RecordID{TrialID: acc.producer.TrialID, Producer: acc.producer.ID, Sequence: tp.recordCount, ScheduledAt: scheduledAt}
				b.appendRecord(r, bodySize, timestampDelta, recordID, idInHeader)
				b.addScheduledTime(scheduledAt, acc.sleepWindow.lateness(scheduledAt, acc.now))
				b.ResumedAt = acc.resumedAt
				tp.recordCount++
				acc.remainingRecords--
				acc.appendedBytes += bodySize
				return true
			}
			acc.producer.closeBatch(tp, acc.now)
		}
		if acc.appendedBytes >= maxBytesPerIteration {
			return acc.rejectRecord(iterationLimitReached)
		}
		mayQueue := !acc.producer.ClosedLoop || acc.remainingRecords > acc.backpressureAt
		if !hasFixedPartition {
			tp = acc.producer.selectStickyPartition(t, mayQueue)
		}
		if tp == nil || !mayQueue && tp.openBatch == nil && len(tp.queue) > 1 {
			return acc.rejectRecord(inFlightLimitReached)
		}
		if tp.openBatch == nil && !acc.openBatch(tp, r) {
			return false
		}
	}
}

// AppendRepeated appends up to limit copies of r, the record that Append has just accepted, with consecutive slices of
// payload as their values. r must have no key, no explicit partition and its RecordID in its value. It returns the
// number appended, stopping where Append would have to grow a buffer or start a batch.
func (acc *RecordAccumulator) AppendRepeated(r *Record, payload []byte, limit int64) int64 {
	tp := acc.producer.topics[r.Topic].stickyPartition
	b, before := tp.openBatch, len(tp.openBatch.data)
	recordID := audit.RecordID{TrialID: acc.producer.TrialID, Producer: acc.producer.ID, Sequence: tp.recordCount, ScheduledAt: b.Spans[len(b.Spans)-1].ScheduledAt}
	added := b.appendRepeated(r, payload, min(limit, acc.remainingRecords), recordID)
	tp.recordCount += added
	acc.remainingRecords -= added
	acc.appendedBytes += len(b.data) - before
	return added
}

// IsTransactionOpen reports whether a transaction has begun and accepts records.
func (acc *RecordAccumulator) IsTransactionOpen() bool {
	return acc.producer.transaction.state == stateAppending
}

// RequestCommit ends the current transaction early. A source calls it when it expects no more records soon.
func (acc *RecordAccumulator) RequestCommit() {
	acc.producer.transaction.maybeStartFlush(acc.now, true)
}

func (acc *RecordAccumulator) rejectRecord(reason backpressureReason) bool {
	acc.backpressure = reason
	return false
}

// maxBatchSize is the uncompressed size at which a batch of topic t is full.
func (p *Producer) maxBatchSize(t *topic) int {
	if p.codec.encode == nil {
		return p.BatchSize
	}
	return t.compressionRatio.maxUncompressedSize(p.BatchSize)
}

// openBatch starts a batch for tp that can hold at least the record first.
func (acc *RecordAccumulator) openBatch(tp *topicPartition, first *Record) bool {
	p := acc.producer
	size := first.SingleRecordBatchSize(p.RecordIDInHeader)
	limit := max(p.maxBatchSize(tp.topic), size)
	capacity := min(max(size, tp.sizeHint), limit)
	if !p.bufferPool.canAllocate(capacity) {
		if p.bufferPool.allocatedBytes > 0 {
			return acc.rejectRecord(bufferPoolExhausted)
		}
		capacity = size
	}
	acc.now = p.clock.Now()
	b := p.newBatch()
	b.SequenceRange = audit.SequenceRange{ProducerPartition: tp.auditKey, First: tp.recordCount, BaseOffset: -1}
	b.partition, b.ReadyAt, b.maxSize = tp, audit.Never, limit
	b.createdAt = acc.sleepWindow.appendTime(first.resolveScheduledTime(acc.now), acc.now)
	b.data = p.bufferPool.allocate(capacity)[:batchHeaderSize]
	tp.queue, tp.openBatch = append(tp.queue, b), b
	p.enqueuePartition(tp)
	p.transaction.addPartition(tp, b.createdAt)
	return true
}

func (acc *RecordAccumulator) growBuffer(b *producerBatch, size int) bool {
	pool := &acc.producer.bufferPool
	if !pool.canAllocate(size) {
		return acc.rejectRecord(bufferPoolExhausted)
	}
	oldBuffer := b.data
	b.data = append(pool.allocate(size), oldBuffer...)
	pool.release(oldBuffer)
	return true
}

// closeBatch closes tp's open batch for appends.
func (p *Producer) closeBatch(tp *topicPartition, now audit.Micros) {
	b := tp.openBatch
	b.ReadyAt = min(now, b.Spans[0].AppendedAt()+p.linger)
	tp.openBatch, tp.sizeHint = nil, len(b.data)
	if t := tp.topic; t.stickyPartition == tp {
		t.stickyBytes += int(float64(len(b.data)) * float64(t.compressionRatio))
	}
}
