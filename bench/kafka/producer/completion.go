package producer

import (
	"cmp"
	"slices"

	"ackbench/bench/audit"
)

const (
	// expiryCheckInterval is the minimum time between timeout checks, and the event loop's maximum sleep.
	expiryCheckInterval = audit.Micros(50_000)
	// maxInitialFailures is how many batches may fail before the first acknowledgement; then the producer stops.
	maxInitialFailures = 32
)

// finishBatch releases b's buffer and reports its outcome. The report of an acknowledged transactional batch is
// deferred until the transaction ends.
func (p *Producer) finishBatch(b *producerBatch, outcome audit.Outcome, now audit.Micros) {
	p.bufferPool.release(b.data)
	p.incompleteBatches--
	b.data, b.Outcome = nil, outcome
	switch outcome {
	case audit.Acked:
		p.lastAckAt, p.hasAck = now, true
		p.transaction.handleAck(b.partition, b.Count, now)
		if p.Transactions {
			p.transaction.ackedBatches = append(p.transaction.ackedBatches, b)
			return
		}
	case audit.Unsent:
		// A pipeline must not commit the offsets of input whose output was never sent.
		p.transaction.mustAbort = p.transaction.mustAbort || p.Pipeline != nil
	default:
		p.stats.Errors[classifyError(b.lastError)] += b.Count
		p.transaction.mustAbort = true
		if p.failedBatches++; p.failedBatches >= maxInitialFailures && !p.hasAck {
			p.Deadline = min(p.Deadline, now)
		}
	}
	p.reportBatch(b, now)
}

// reportBatch passes b's BatchResult to the observer, and adds b to freeBatches.
func (p *Producer) reportBatch(b *producerBatch, now audit.Micros) {
	b.CompletedAt = now
	p.observer.OnBatchComplete(&b.BatchResult)
	p.freeBatches = append(p.freeBatches, b)
}

func (p *Producer) newBatch() *producerBatch {
	p.incompleteBatches++
	b := popOrAllocate(&p.freeBatches)
	*b = producerBatch{BatchResult: audit.BatchResult{Spans: b.Spans[:0]}}
	return b
}

func (p *Producer) newRequest() *produceRequest { return popOrAllocate(&p.freeRequests) }

func popOrAllocate[T any](freeList *[]*T) *T {
	last := len(*freeList) - 1
	if last < 0 {
		return new(T)
	}
	item := (*freeList)[last]
	*freeList = (*freeList)[:last]
	return item
}

// checkTimeouts closes connections whose oldest request exceeds RequestTimeout, and fails queued batches that exceed
// DeliveryTimeout. After Deadline, or if the transaction must abort, it finishes all queued batches.
func (p *Producer) checkTimeouts(now audit.Micros) {
	pastDeadline := now >= p.Deadline
	aborting := p.Transactions && p.transaction.mustAbort
	if now < p.nextExpiryCheck && !pastDeadline && !aborting {
		return
	}
	p.nextExpiryCheck = now + expiryCheckInterval
	p.inputClosed = p.inputClosed || pastDeadline
	timeout := audit.ToMicros(p.DeliveryTimeout)
	for _, b := range p.brokers {
		if len(b.inFlightRequests) > 0 && now-b.inFlightRequests[0].sentAt > audit.ToMicros(p.RequestTimeout) {
			b.sender.closeConnection(errRequestTimeout)
		}
	}
	for _, tp := range p.partitions {
		for len(tp.queue) > 0 && (pastDeadline || aborting || now-tp.queue[0].createdAt > timeout) {
			b := tp.dequeue()
			switch {
			case pastDeadline && b.attempts == 0:
				p.finishBatch(b, audit.Unsent, now)
				continue
			case aborting:
				b.lastError = cmp.Or(b.lastError, errTransactionAborted)
			case now-p.lastAckAt > timeout:
				p.Deadline = min(p.Deadline, now) // no acknowledgement for a whole DeliveryTimeout: the cluster is unavailable
			}
			b.lastError = cmp.Or(b.lastError, errDeliveryTimeout)
			p.finishBatch(b, b.failureOutcome(), now)
		}
	}
	for _, b := range p.brokers {
		b.queuedPartitions = slices.DeleteFunc(b.queuedPartitions, func(tp *topicPartition) bool {
			tp.enqueued = len(tp.queue) > 0
			return !tp.enqueued
		})
	}
}

// abortIncompleteBatches finishes every remaining batch when the producer stops early. No sender may be running.
func (p *Producer) abortIncompleteBatches(now audit.Micros) {
	for _, b := range p.brokers {
		for _, r := range b.inFlightRequests {
			for _, batch := range r.batches {
				batch.lastError = cmp.Or(p.fatalErr, errMissingPartition)
				p.finishBatch(batch, audit.Unknown, now)
			}
		}
		b.inFlightRequests = nil
	}
	p.Deadline = 0
	p.checkTimeouts(now)
	outcome := audit.Aborted
	if p.transaction.state == stateEnding {
		outcome = audit.Unknown
	}
	p.completeTransaction(outcome, now)
}
