package producer

import (
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/audit"
)

// producerIDAndEpoch, with a sequence number, lets a broker detect a retried batch.
type producerIDAndEpoch struct {
	producerID int64
	epoch      int16
}

var noProducerID = producerIDAndEpoch{-1, -1}

// topicPartition keeps one partition's batches in order across retries. It does no I/O.
type topicPartition struct {
	topic    *topic
	index    int32
	auditKey audit.ProducerPartition
	leader   *broker
	// enqueued is set while the partition is in leader.queuedPartitions.
	enqueued bool

	// queue is the batches that wait to be sent, oldest first. openBatch is its last element while that accepts
	// records.
	queue     []*producerBatch
	openBatch *producerBatch
	// recordCount is the next RecordID.Sequence, and sizeHint the final size of the previous batch.
	recordCount int64
	sizeHint    int

	inFlightCount  int
	inFlightBroker *broker
	// retryInFlight is set while a retry is in flight. Later batches could evict it from the five that the broker
	// caches for duplicate detection.
	retryInFlight bool

	idAndEpoch   producerIDAndEpoch
	nextSequence int32
	// hasBrokerState is set once the broker has acknowledged a batch. Until then it accepts any sequence number, so a
	// second in-flight batch could be appended before a first that must be retried.
	hasBrokerState bool
	// hasSequenceGap is set when the broker expects a sequence number that no remaining batch has.
	hasSequenceGap bool

	txnState partitionTxnState
}

// peekSendable returns the batch that may be sent to the leader now, or nil.
func (tp *topicPartition) peekSendable() *producerBatch {
	if len(tp.queue) == 0 || tp.txnState == pendingAdd {
		return nil
	}
	next := tp.queue[0]
	if tp.inFlightCount > 0 {
		oneAtATime := tp.idAndEpoch != noProducerID && (next.attempts > 0 || tp.retryInFlight || !tp.hasBrokerState)
		if oneAtATime || tp.hasSequenceGap || tp.inFlightBroker != tp.leader {
			return nil
		}
	}
	return next
}

// drainBatch dequeues the oldest batch, which must be sealed, marks it in flight and assigns its sequence number if
// it has none.
func (tp *topicPartition) drainBatch() *producerBatch {
	b := tp.dequeue()
	switch {
	case b.hasSequence:
	case tp.idAndEpoch == noProducerID:
		b.setProducerState(noProducerID, -1)
	default:
		b.setProducerState(tp.idAndEpoch, tp.nextSequence)
		tp.nextSequence = int32((int64(tp.nextSequence) + b.Count) & math.MaxInt32)
	}
	b.attempts++
	tp.retryInFlight = b.attempts > 1
	tp.inFlightCount++
	tp.inFlightBroker = tp.leader
	return b
}

func (tp *topicPartition) dequeue() *producerBatch {
	b := tp.queue[0]
	if len(tp.queue) == 1 {
		tp.queue, tp.openBatch = tp.queue[:0], nil
	} else {
		tp.queue = tp.queue[1:]
	}
	return b
}

// reenqueue inserts b into the queue before all batches that were created after it.
func (tp *topicPartition) reenqueue(b *producerBatch) {
	index, _ := slices.BinarySearchFunc(tp.queue, b.First, func(other *producerBatch, first int64) int { return int(other.First - first) })
	tp.queue = slices.Insert(tp.queue, index, b)
}

// resetSequence restarts at sequence 0 with a new producer ID or epoch. No batch may be in flight.
func (tp *topicPartition) resetSequence(idAndEpoch producerIDAndEpoch) {
	tp.hasBrokerState = tp.hasBrokerState && idAndEpoch.producerID == tp.idAndEpoch.producerID
	tp.idAndEpoch, tp.nextSequence, tp.hasSequenceGap = idAndEpoch, 0, false
	for _, b := range tp.queue {
		b.hasSequence = false
	}
}

// batchAction is what to do with a batch after an attempt.
type batchAction int

const (
	acknowledgeBatch batchAction = iota
	retryBatch
	failBatch
	// failProducer is failBatch for an error that every later batch would also get.
	failProducer
)

// completeAttempt returns the action for the in-flight batch b, whose attempt ended with err. A transactional
// producer cannot recover from a sequence gap without aborting.
func (tp *topicPartition) completeAttempt(b *producerBatch, err error, transactional bool) batchAction {
	tp.inFlightCount--
	if err == nil || errors.Is(err, kerr.DuplicateSequenceNumber) {
		tp.hasBrokerState = true
		return acknowledgeBatch
	}
	b.lastError = err
	b.mayBeWritten = b.mayBeWritten || mayHaveWritten(err)
	switch {
	case isAnyError(err, kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID):
		if followsRetry := len(tp.queue) > 0 && tp.queue[0].First < b.First; followsRetry {
			return retryBatch
		}
		if transactional {
			return failBatch
		}
		tp.hasSequenceGap = true
		return retryBatch
	case isRetriable(err):
		return retryBatch
	case isFatal(err):
		return failProducer
	}
	return failBatch
}
