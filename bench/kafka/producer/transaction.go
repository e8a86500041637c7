package producer

import (
	"cmp"
	"context"
	"math"

	"ackbench/bench/audit"
)

// Pipeline is a source whose records come from a consumer whose offsets must be committed. Its methods are called
// from a background goroutine, never concurrently with Source.Fill.
type Pipeline interface {
	// ConsumedOffsets returns the input offsets to commit in the transaction.
	ConsumedOffsets() Offsets
	// OnTransactionEnd is called with written set if all records since the previous call are acknowledged or committed.
	// Otherwise the source must seek back to its committed offsets. Without transactions, the source commits its
	// offsets here.
	OnTransactionEnd(ctx context.Context, written bool) error
}

// Offsets is a group member's position in one topic.
type Offsets struct {
	Group, Member, Topic string
	Generation           int32
	// Next is the next offset to read, by partition.
	Next map[int32]int64
}

// bufferingInterval is the time between a closed loop's appends while a transaction opens.
const bufferingInterval = audit.Micros(2000)

type transactionState int

const (
	stateIdle      transactionState = iota
	stateAppending                  // accepts records
	stateFlushing                   // waits for its batches to be acknowledged
	stateEnding                     // waits for the coordinator
)

// partitionTxnState is whether a partition is part of the current transaction.
type partitionTxnState uint8

const (
	notInTransaction partitionTxnState = iota
	pendingAdd                         // transactions v1 needs AddPartitionsToTxn before the first Produce request
	inTransaction
	hasAcknowledgement
)

// transactionManager decides when transactions begin and end. It does no I/O. A pipeline without transactions uses
// the same states, to flush before it commits its offsets.
type transactionManager struct {
	transactionConfig
	state transactionState
	// startedAt is the time of the first append, firstRequestAt of the first Produce request and firstAckAt of the
	// first acknowledgement. addPartitionsLatency is that of the first AddPartitionsToTxn request (v1 only).
	startedAt, firstRequestAt, firstAckAt, addPartitionsLatency audit.Micros
	recordCount, ackedCount                                     int64
	// lastOpenAt is the latest of the partitions' first acknowledgements.
	lastOpenAt audit.Micros
	// followsPause is set for the first transaction of a Send call. No batch is sent before heldUntil.
	followsPause bool
	heldUntil    audit.Micros
	// mustAbort is set when a batch has failed, so that the transaction cannot commit.
	mustAbort bool
	// partitions are the transaction's partitions. AddPartitionsToTxn has been sent for
	// partitions[:requestedPartitions].
	partitions          []*topicPartition
	requestedPartitions int
	ackedBatches        []*producerBatch
	// startedCount is the number of transactions started so far.
	startedCount int64
	// lastEndedAt is when the previous transaction ended, or 0.
	lastEndedAt audit.Micros
	budget      transactionBudget
}

type transactionConfig struct {
	enabled, needsAddPartitions, closedLoop bool
	commitInterval                          audit.Micros
	commitRecords                           int64
	abortRate                               float64
}

// addPartition adds tp to the transaction, and starts the transaction if the state is stateIdle.
func (t *transactionManager) addPartition(tp *topicPartition, now audit.Micros) {
	if !t.enabled || tp.txnState != notInTransaction {
		return
	}
	if t.state == stateIdle {
		t.state, t.startedAt, t.firstRequestAt, t.firstAckAt = stateAppending, now, audit.Never, audit.Never
		t.startedCount++
		if t.heldUntil = now; t.followsPause {
			t.heldUntil += t.budget.getResumeDelay()
		}
	}
	tp.txnState = inTransaction
	if t.needsAddPartitions {
		tp.txnState = pendingAdd
	}
	t.partitions = append(t.partitions, tp)
}

func (t *transactionManager) handleRequestSent(now audit.Micros) {
	t.firstRequestAt = min(t.firstRequestAt, now)
}

func (t *transactionManager) handleAck(tp *topicPartition, records int64, now audit.Micros) {
	if tp.txnState == inTransaction {
		tp.txnState, t.lastOpenAt = hasAcknowledgement, now
	}
	t.firstAckAt, t.ackedCount = min(t.firstAckAt, now), t.ackedCount+records
}

// remainingRecords is how many more records the transaction accepts at time now. In a closed loop it can increase
// again with an acknowledgement. roundTrip is the shortest time that a flush can take.
func (t *transactionManager) remainingRecords(now, roundTrip audit.Micros) int64 {
	switch {
	case t.state > stateAppending:
		return 0
	case t.enabled && t.commitRecords > 0:
		return t.commitRecords - t.recordCount
	case t.state == stateIdle:
		return t.budget.getRecordLimit(t.commitInterval+roundTrip, 0, 0)
	}
	openTime := min(now, t.firstAckAt) - t.startedAt
	return max(0, t.budget.getRecordLimit(max(t.commitInterval+roundTrip, openTime), now-t.startedAt, t.ackedCount)-t.recordCount)
}

// isOpening reports whether a closed loop waits for the first acknowledgement of a transaction that it can buffer for.
func (t *transactionManager) isOpening() bool {
	return t.state == stateAppending && t.firstAckAt == audit.Never && t.budget.hasThroughput()
}

// countBufferable returns how many records a closed loop may append although they cannot be sent yet. While a
// transaction opens, they arrive at the recent throughput, as those of an application would.
func (t *transactionManager) countBufferable(now audit.Micros) int64 {
	if !t.isOpening() {
		return 0
	}
	return max(0, t.budget.countRecordsIn(flushAllowance*float64(now-t.startedAt))-t.recordCount)
}

// appendDeadline is when the transaction stops accepting records. A closed loop has no backlog that would fill the
// next transaction, so it continues at least until this one has opened.
func (t *transactionManager) appendDeadline() audit.Micros {
	if t.state != stateAppending || t.commitRecords > 0 || t.closedLoop && t.firstAckAt == audit.Never {
		return audit.Never
	}
	return t.startedAt + t.commitInterval
}

// updateBudget adds a closed loop's transaction, whose last batch was acknowledged at now, to the budget.
func (t *transactionManager) updateBudget(now audit.Micros) {
	b := &t.budget
	b.records.add(float64(t.recordCount))
	b.duration.add(float64(now - t.startedAt))
	b.minDuration.add(float64(t.lastOpenAt - t.startedAt))
	if openTime := float64(t.firstAckAt - t.heldUntil); !t.followsPause {
		b.warmOpen.add(openTime)
	} else if t.startedCount > 1 { // the first transaction also waits for the brokers to load the producer's state
		b.coldOpen.add(openTime)
	}
}

// maybeStartFlush enters stateFlushing if the transaction is full, is past appendDeadline or must abort, or if force
// is set.
func (t *transactionManager) maybeStartFlush(now audit.Micros, force bool) {
	isFull := t.commitRecords > 0 && t.recordCount >= t.commitRecords
	if t.state == stateAppending && (isFull || now >= t.appendDeadline() || t.mustAbort || force) {
		t.state = stateFlushing
	}
}

// isPlannedAbort spaces aborts evenly, so that even a short trial matches abortRate.
func (t *transactionManager) isPlannedAbort() bool {
	const epsilon = 1e-9
	countAborts := func(count int64) float64 { return math.Floor(float64(count)*t.abortRate + epsilon) }
	return countAborts(t.startedCount) > countAborts(t.startedCount-1)
}

func (t *transactionManager) reset(now audit.Micros) {
	for _, tp := range t.partitions {
		tp.txnState = notInTransaction
	}
	*t = transactionManager{
		transactionConfig: t.transactionConfig, startedCount: t.startedCount, lastEndedAt: now, budget: t.budget,
		partitions: t.partitions[:0], ackedBatches: t.ackedBatches[:0],
	}
}

// advanceTransaction starts the transaction's next coordinator request, unless one is in flight.
func (p *Producer) advanceTransaction(now audit.Micros) {
	t := &p.transaction
	p.scheduleWakeUp(t.appendDeadline())
	if t.isOpening() {
		p.scheduleWakeUp(now + bufferingInterval)
	}
	switch {
	case p.coordinatorBusy:
	case t.state == stateFlushing && p.incompleteBatches == 0:
		p.endTransaction(now)
	case t.needsAddPartitions && t.requestedPartitions < len(t.partitions):
		newPartitions := t.partitions[t.requestedPartitions:]
		t.requestedPartitions = len(t.partitions)
		p.callCoordinator(func(ctx context.Context) func() {
			err := p.coordinator.addPartitions(ctx, newPartitions)
			return func() {
				if err != nil {
					p.fatalErr = err
				}
				t.addPartitionsLatency = cmp.Or(t.addPartitionsLatency, p.clock.Now()-now)
				for _, tp := range newPartitions {
					tp.txnState = inTransaction
				}
			}
		})
	}
}

func (p *Producer) endTransaction(now audit.Micros) {
	t := &p.transaction
	t.state = stateEnding
	if t.closedLoop && !t.mustAbort && t.ackedCount > 0 {
		t.updateBudget(now)
	}
	action := commitTransaction
	if t.mustAbort || len(t.ackedBatches) == 0 && p.Transactions {
		action = abortAndReinit
	} else if p.Transactions && t.isPlannedAbort() {
		action = abortTransaction
	}
	p.callCoordinator(func(ctx context.Context) func() {
		outcome, err := audit.Acked, error(nil)
		if p.Transactions {
			outcome, err = p.coordinator.endTransaction(ctx, action, p.Pipeline)
		} else if action != commitTransaction {
			outcome = audit.Aborted
		}
		endedAt := p.clock.Now()
		if p.Pipeline != nil && err == nil {
			err = p.Pipeline.OnTransactionEnd(ctx, outcome == audit.Acked)
		}
		return func() {
			if err != nil {
				p.fatalErr = err
			}
			if p.Transactions {
				p.handleTransactionEnd(outcome, now, endedAt)
			}
			p.completeTransaction(outcome, endedAt)
		}
	})
}

func (p *Producer) handleTransactionEnd(outcome audit.Outcome, requestedAt, endedAt audit.Micros) {
	t := &p.transaction
	p.stats.Transactions++
	if outcome == audit.Acked {
		openLatency := max(t.addPartitionsLatency, t.heldUntil-t.startedAt) + t.firstAckAt - t.firstRequestAt
		p.observer.OnTransactionCommit(endedAt, openLatency, endedAt-requestedAt, endedAt-cmp.Or(t.lastEndedAt, t.startedAt))
	}
	if t.mustAbort {
		p.stats.EpochBumps++
	}
	if idAndEpoch := p.coordinator.idAndEpoch; idAndEpoch != p.partitions[0].idAndEpoch {
		p.resetSequences(idAndEpoch)
	}
}

func (p *Producer) completeTransaction(outcome audit.Outcome, now audit.Micros) {
	for _, b := range p.transaction.ackedBatches {
		b.Outcome = outcome
		p.reportBatch(b, now)
	}
	p.transaction.reset(now)
}

func (p *Producer) callCoordinator(call func(context.Context) func()) {
	p.coordinatorBusy = true
	p.runInBackground(func(ctx context.Context) func() {
		callback := call(ctx)
		return func() {
			p.coordinatorBusy = false
			callback()
		}
	})
}
