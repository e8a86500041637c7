package producer

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"ackbench/bench/audit"
	"ackbench/bench/config"
)

// sendReadyBatches sends each broker its ready batches, and reports whether it sent any request.
func (p *Producer) sendReadyBatches(now audit.Micros) (sent bool) {
	if heldUntil := p.transaction.heldUntil; now < heldUntil {
		p.scheduleWakeUp(heldUntil)
		return false
	}
	for _, b := range p.brokers {
		if b.mutedUntil > now {
			p.scheduleWakeUp(b.mutedUntil)
			continue
		}
		if b.sender == nil && !b.connecting && (len(b.queuedPartitions) > 0 || p.ClosedLoop && p.countLedPartitions(b) > 0) {
			p.reconnect(b)
		}
		for b.sender != nil && len(b.inFlightRequests) < p.MaxInFlight && p.fatalErr == nil && p.hasReadyBatch(b, now) {
			p.sendRequest(b, now)
			sent = true
		}
	}
	return sent
}

func (p *Producer) countLedPartitions(b *broker) (count int) {
	for _, tp := range p.partitions {
		if tp.leader == b {
			count++
		}
	}
	return count
}

// hasReadyBatch reports whether a batch for b is full, has waited for linger.ms or must be flushed.
func (p *Producer) hasReadyBatch(b *broker, now audit.Micros) bool {
	mustFlush := p.inputClosed || p.accumulator.backpressure >= bufferPoolExhausted || p.transaction.state == stateFlushing
	for _, tp := range b.queuedPartitions {
		batch := tp.peekSendable()
		if batch == nil {
			continue
		}
		readyAt := batch.retryAt
		if batch == tp.openBatch && !mustFlush {
			readyAt = batch.createdAt + p.linger
		}
		if readyAt <= now {
			return true
		}
		p.scheduleWakeUp(readyAt)
	}
	return false
}

// sendRequest drains one batch from each of b's queued partitions, ready or not, as the Java producer does.
func (p *Producer) sendRequest(b *broker, now audit.Micros) {
	r := p.newRequest()
	size := 0
	for _, tp := range b.queuedPartitions {
		batch := tp.peekSendable()
		if batch == nil || batch.retryAt > now {
			continue
		}
		if size > 0 && size+p.estimateWireSize(batch) > p.MaxRequestSize {
			break
		}
		if p.fatalErr = errors.Join(p.sealBatch(batch, now), p.bumpEpoch(tp)); p.fatalErr != nil {
			return
		}
		size += len(batch.data)
		r.batches = append(r.batches, tp.drainBatch())
		tp.enqueued = false
	}
	// Drained partitions move to the end of the queue, so that max.request.size starves no partition.
	b.queuedPartitions = slices.DeleteFunc(b.queuedPartitions, func(tp *topicPartition) bool { return !tp.enqueued })
	slices.SortFunc(r.batches, func(x, y *producerBatch) int { return cmp.Compare(x.Partition, y.Partition) })

	b.correlationID++
	r.correlationID, r.version = b.correlationID, b.sender.version
	r.encode(p.requestConfig)
	r.sentAt = p.clock.Now()
	for _, batch := range r.batches {
		if len(batch.partition.queue) > 0 {
			p.enqueuePartition(batch.partition)
		}
		if p.Acks != config.AcksNone {
			batch.responseErr = errMissingPartition
		}
		if batch.attempts == 1 {
			batch.WrittenAt = r.sentAt
			p.stats.addBatch(batch)
			b.stats.records += batch.Count
		}
	}
	p.transaction.handleRequestSent(r.sentAt)
	b.stats.requests++
	b.inFlightRequests = append(b.inFlightRequests, r)
	b.sender.requests <- r
}

func (p *Producer) estimateWireSize(b *producerBatch) int {
	if b.sealed {
		return len(b.data)
	}
	return int(float64(len(b.data)) * float64(b.partition.topic.compressionRatio))
}

// sealBatch closes b for appends, compresses it and writes its header.
func (p *Producer) sealBatch(b *producerBatch, now audit.Micros) error {
	if b.sealed {
		return nil
	}
	if b.partition.openBatch == b {
		p.closeBatch(b.partition, now)
	}
	if p.codec.encode != nil {
		uncompressedSize := len(b.data)
		if err := p.codec.compressBatch(b, &p.bufferPool); err != nil {
			return err
		}
		b.partition.topic.compressionRatio.update(float64(len(b.data)) / float64(uncompressedSize))
	}
	attributes := p.codec.id
	if p.Transactions {
		attributes |= transactionalBit
	}
	b.writeHeader(attributes, p.clock.Start.Add(b.createdAt.Duration()).UnixMilli())
	b.sealed, b.WireBytes = true, int64(len(b.data))
	return nil
}

// bumpEpoch increments tp's epoch if tp has a sequence gap, so that the broker expects sequence 0. Brokers track
// epochs per partition, so other partitions keep their epoch and their duplicate detection.
func (p *Producer) bumpEpoch(tp *topicPartition) error {
	if !tp.hasSequenceGap {
		return nil
	}
	if tp.idAndEpoch.epoch == math.MaxInt16-1 {
		return errors.New("the producer epoch reached its maximum: the brokers repeatedly lost its sequence numbers")
	}
	tp.resetSequence(producerIDAndEpoch{tp.idAndEpoch.producerID, tp.idAndEpoch.epoch + 1})
	p.stats.EpochBumps++
	return nil
}

// handleResponse handles the response to r, which is b's oldest in-flight request.
func (p *Producer) handleResponse(b *broker, r *produceRequest) {
	b.inFlightRequests = slices.Delete(b.inFlightRequests, 0, 1)
	b.reconnectBackoff = initialReconnectBackoff
	r.completedAt -= p.clockOffset
	roundTrip := r.completedAt - r.sentAt
	if b.stats.responses == 0 || roundTrip < b.stats.minRoundTrip {
		b.stats.minRoundTrip = roundTrip
	}
	p.minRoundTrip = min(cmp.Or(p.minRoundTrip, roundTrip), roundTrip)
	b.stats.totalRoundTrip += roundTrip
	b.stats.responses++

	if throttle := r.throttleTime; throttle > 0 {
		b.stats.throttleTime += max(0, r.completedAt+throttle-max(b.mutedUntil, r.completedAt))
		b.mutedUntil = max(b.mutedUntil, r.completedAt+throttle)
	}
	for _, batch := range r.batches {
		p.completeBatch(batch, batch.responseErr, r.completedAt)
	}
	r.batches = r.batches[:0]
	p.freeRequests = append(p.freeRequests, r)
}

// completeBatch finishes or reenqueues the in-flight batch b, whose attempt ended with err.
func (p *Producer) completeBatch(b *producerBatch, err error, now audit.Micros) {
	tp := b.partition
	action := tp.completeAttempt(b, err, p.Transactions)
	if action == acknowledgeBatch {
		b.AckedAt = now
		p.finishBatch(b, audit.Acked, now)
		return
	}
	if needsMetadataRefresh(err) {
		p.refreshMetadata()
	}
	p.stats.LastError = err
	if action == failProducer {
		p.fatalErr = err
	}
	if action != retryBatch || b.attempts > p.Retries || p.Acks == config.AcksNone {
		p.finishBatch(b, b.failureOutcome(), now)
		return
	}
	p.stats.Retries[classifyError(err)]++
	b.retryAt = now + p.computeRetryBackoff(b.attempts)
	tp.reenqueue(b)
	p.enqueuePartition(tp)
}

// computeRetryBackoff doubles retry.backoff.ms per attempt up to maxBackoff, with 20% jitter, as Java does.
func (p *Producer) computeRetryBackoff(attempts int) audit.Micros {
	initial := audit.ToMicros(p.RetryBackoff)
	jitter := 0.8 + 0.4*p.random.Float64()
	return min(audit.Micros(float64(initial<<min(attempts-1, 10))*jitter), max(initial, maxBackoff))
}
