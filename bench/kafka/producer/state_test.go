package producer

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
)

func newBrokerError(e *kerr.Error) error { return kafka.ErrorForCode(e.Code, "") }

// newQueuedPartition returns an idempotent partition with hasBrokerState set and batchCount queued batches of ten
// records.
func newQueuedPartition(batchCount int64) (*topicPartition, []*producerBatch) {
	tp := &topicPartition{idAndEpoch: producerIDAndEpoch{producerID: 7}, hasBrokerState: true, leader: &broker{}}
	for i := range batchCount {
		b := &producerBatch{data: make([]byte, batchHeaderSize)}
		b.First, b.Count = 10*i, 10
		b.writeHeader(0, 0)
		tp.queue = append(tp.queue, b)
	}
	return tp, slices.Clone(tp.queue)
}

// expectSentSequences drains all sendable batches, and compares their base sequences with expected.
func expectSentSequences(t *testing.T, tp *topicPartition, expected ...int32) {
	t.Helper()
	var got []int32
	for tp.peekSendable() != nil {
		var header kmsg.RecordBatch
		if err := header.ReadFrom(tp.drainBatch().data); err != nil {
			t.Fatal(err)
		}
		got = append(got, header.FirstSequence)
	}
	if !slices.Equal(got, expected) {
		t.Fatalf("sent the base sequences %v, expected %v", got, expected)
	}
}

func TestSequencesWrap(t *testing.T) {
	tp, _ := newQueuedPartition(3)
	tp.nextSequence = math.MaxInt32 - 12
	expectSentSequences(t, tp, math.MaxInt32-12, math.MaxInt32-2, 7)
}

func TestRetriesKeepSequenceAndAreSentSerially(t *testing.T) {
	tp, b := newQueuedPartition(3)
	expectSentSequences(t, tp, 0, 10, 20)
	for i, brokerErr := range []*kerr.Error{kerr.NotEnoughReplicas, kerr.OutOfOrderSequenceNumber, kerr.OutOfOrderSequenceNumber} {
		expectSentSequences(t, tp)
		if tp.completeAttempt(b[i], newBrokerError(brokerErr), false) != retryBatch || tp.hasSequenceGap {
			t.Fatalf("%v: expected retryBatch without a sequence gap", brokerErr)
		}
		tp.reenqueue(b[i])
	}
	for _, next := range b {
		expectSentSequences(t, tp, int32(next.First))
		tp.completeAttempt(next, nil, false)
	}
}

// A broker caches five batches per producer. Later batches could evict the retried one, which would then be
// duplicated.
func TestInFlightRetryBlocksLaterBatches(t *testing.T) {
	tp, b := newQueuedPartition(3)
	tp.completeAttempt(tp.drainBatch(), newBrokerError(kerr.NotEnoughReplicasAfterAppend), false)
	tp.reenqueue(b[0])
	expectSentSequences(t, tp, 0)
	tp.completeAttempt(b[0], nil, false)
	expectSentSequences(t, tp, 10, 20)
}

func TestNewProducerIDHasOneBatchInFlight(t *testing.T) {
	tp, b := newQueuedPartition(3)
	tp.resetSequence(producerIDAndEpoch{producerID: 8})
	expectSentSequences(t, tp, 0)
	tp.completeAttempt(b[0], nil, false)
	expectSentSequences(t, tp, 10, 20)
}

func TestLeaderChangeWaitsForInFlightBatches(t *testing.T) {
	tp, b := newQueuedPartition(2)
	tp.drainBatch()
	tp.leader = &broker{}
	expectSentSequences(t, tp)
	tp.completeAttempt(b[0], nil, false)
	expectSentSequences(t, tp, 10)
}

func TestBatchActionByError(t *testing.T) {
	for _, c := range []struct {
		err            error
		transactional  bool
		action         batchAction
		hasSequenceGap bool
		failureOutcome audit.Outcome
	}{
		{newBrokerError(kerr.DuplicateSequenceNumber), false, acknowledgeBatch, false, audit.Failed},
		{io.EOF, false, retryBatch, false, audit.Unknown},
		{newBrokerError(kerr.RequestTimedOut), false, retryBatch, false, audit.Unknown},
		{newBrokerError(kerr.NotLeaderForPartition), false, retryBatch, false, audit.Unknown},
		{newBrokerError(kerr.CorruptMessage), false, retryBatch, false, audit.Failed},
		{newBrokerError(kerr.ConcurrentTransactions), true, retryBatch, false, audit.Failed},
		{newBrokerError(kerr.OutOfOrderSequenceNumber), false, retryBatch, true, audit.Failed},
		{newBrokerError(kerr.UnknownProducerID), false, retryBatch, true, audit.Failed},
		{newBrokerError(kerr.OutOfOrderSequenceNumber), true, failBatch, false, audit.Failed},
		{newBrokerError(kerr.InvalidRecord), false, failBatch, false, audit.Failed},
		{newBrokerError(kerr.TopicAuthorizationFailed), false, failProducer, false, audit.Failed},
	} {
		tp, b := newQueuedPartition(1)
		got := tp.completeAttempt(tp.drainBatch(), c.err, c.transactional)
		if got != c.action || tp.hasSequenceGap != c.hasSequenceGap || b[0].failureOutcome() != c.failureOutcome {
			t.Errorf("%+v: got action %d, hasSequenceGap %t, outcome %d", c, got, tp.hasSequenceGap, b[0].failureOutcome())
		}
	}
}

func TestTransactionFlushConditions(t *testing.T) {
	for name, c := range map[string]struct {
		config   transactionConfig
		records  int64
		now      audit.Micros
		expected transactionState
	}{
		"before the commit interval":      {transactionConfig{commitInterval: 100}, 9, 1099, stateAppending},
		"at the commit interval":          {transactionConfig{commitInterval: 100}, 9, 1100, stateFlushing},
		"by count, ignoring the interval": {transactionConfig{commitInterval: 100, commitRecords: 10}, 9, 9999, stateAppending},
		"by count, full":                  {transactionConfig{commitInterval: 100, commitRecords: 10}, 10, 1000, stateFlushing},
	} {
		tx := transactionManager{transactionConfig: c.config, recordCount: c.records}
		tx.enabled = true
		tx.addPartition(&topicPartition{}, 1000)
		tx.handleAck(&topicPartition{}, 1, 1070)
		if tx.maybeStartFlush(c.now, false); tx.state != c.expected || (tx.remainingRecords(c.now, 0) == 0) != (c.expected == stateFlushing) {
			t.Errorf("%s: got state %d with %d remaining records, expected state %d", name, tx.state, tx.remainingRecords(c.now, 0), c.expected)
		}
	}
}

func TestPlannedAbortsMatchAbortRate(t *testing.T) {
	for _, percent := range []int64{0, 1, 10, 33, 70, 99} {
		tx := transactionManager{transactionConfig: transactionConfig{abortRate: float64(percent) / 100}}
		for aborts := int64(0); tx.startedCount < 1000; {
			if tx.startedCount++; tx.isPlannedAbort() {
				aborts++
			}
			if aborts != tx.startedCount*percent/100 {
				t.Fatalf("%d%%: %d of %d transactions were aborted", percent, aborts, tx.startedCount)
			}
		}
	}
}

func TestBufferPoolRespectsLimitAndReusesBuffers(t *testing.T) {
	random, pool := rand.New(rand.NewPCG(1, 1)), bufferPool{totalBytes: 1 << 16}
	var allocated [][]byte
	for range 5000 {
		if size := 1 + random.IntN(1<<random.IntN(16)); pool.canAllocate(size) && random.IntN(3) > 0 {
			buffer := pool.allocate(size)
			if allocated = append(allocated, buffer); len(buffer) != 0 || cap(buffer) < size {
				t.Fatalf("allocate(%d) returned length %d and capacity %d", size, len(buffer), cap(buffer))
			}
		} else if len(allocated) > 0 {
			pool.release(append(allocated[0], 1))
			allocated = allocated[1:]
		}
		totalCapacity := 0
		for _, buffer := range slices.Concat(allocated, slices.Concat(pool.freeLists[:]...)) {
			totalCapacity += cap(buffer)
		}
		if totalCapacity > pool.totalBytes || totalCapacity != pool.allocatedBytes+pool.freeBytes {
			t.Fatalf("the buffers total %d bytes, but allocatedBytes+freeBytes is %d", totalCapacity, pool.allocatedBytes+pool.freeBytes)
		}
	}
	if allocations := testing.AllocsPerRun(100, func() { pool.release(pool.allocate(1000)) }); allocations > 0 {
		t.Errorf("%v allocations for a buffer that was just released", allocations)
	}
}

func TestLatenessExcludesOnlyPlannedSleep(t *testing.T) {
	planned := sleepWindow{start: 100, end: 500}
	for name, c := range map[string]struct {
		window                                 sleepWindow
		scheduledAt, now, appendTime, lateness audit.Micros
	}{
		"woken early":                         {planned, 200, 300, 200, 0},
		"scheduled within minSleepDuration":   {planned, 20, 510, 100, 80},
		"woken late":                          {planned, 200, 560, 200, 60},
		"scheduled after the planned wake-up": {planned, 540, 560, 540, 20},
		"limited by --max-rate":               {sleepWindow{start: 100}, 10, 130, 100, 120},
		"rejected in an earlier iteration":    {noSleepWindow, 200, 900, 900, 700},
	} {
		appendTime, lateness := c.window.appendTime(c.scheduledAt, c.now), c.window.lateness(c.scheduledAt, c.now)
		if appendTime != c.appendTime || lateness != c.lateness {
			t.Errorf("%s: got appendTime %d and lateness %d, expected %d and %d", name, appendTime, lateness, c.appendTime, c.lateness)
		}
	}
}

func TestClosedLoopTransactionBudget(t *testing.T) {
	const ms = 1000
	for name, c := range map[string]struct {
		firstAckAt, now, roundTrip                       audit.Micros
		ackedCount, expectedLimit, expectedBufferedCount int64
	}{
		"opening":                      {audit.Never, 40 * ms, 0, 0, 106_250, 42_500},
		"opening beyond the interval":  {audit.Never, 200 * ms, 0, 0, 212_500, 212_500},
		"behind the recent throughput": {50 * ms, 60 * ms, 0, 20_000, 106_250, 0},
		"ahead of it":                  {1 * ms, 60 * ms, 0, 100_000, 146_250, 0},
		"a flush takes one round trip": {50 * ms, 60 * ms, 20 * ms, 20_000, 127_500, 0},
	} {
		tx := transactionManager{transactionConfig: transactionConfig{enabled: true, closedLoop: true, commitInterval: 100 * ms}}
		tx.budget = transactionBudget{records: 1000, duration: ms}
		tx.addPartition(&topicPartition{}, 0)
		tx.handleAck(&topicPartition{}, c.ackedCount, c.firstAckAt)
		if limit, bufferedCount := tx.remainingRecords(c.now, c.roundTrip), tx.countBufferable(c.now); limit != c.expectedLimit || bufferedCount != c.expectedBufferedCount {
			t.Errorf("%s: got a limit of %d records and %d buffered, expected %+v", name, limit, bufferedCount, c)
		}
	}
}

func TestSlowPartitionDoesNotShrinkTransactions(t *testing.T) {
	const ms = 1000
	tx := transactionManager{transactionConfig: transactionConfig{enabled: true, closedLoop: true, commitInterval: 100 * ms}}
	fast, slow := &topicPartition{}, &topicPartition{}
	for range 50 {
		tx.addPartition(fast, 0)
		tx.addPartition(slow, 0)
		if tx.recordCount = min(1000, tx.remainingRecords(0, ms)); tx.recordCount < 1000 {
			t.Fatalf("transaction %d accepts %d records, although 1000 take no longer", tx.startedCount, tx.recordCount)
		}
		tx.handleAck(fast, 500, ms)
		tx.handleAck(slow, 500, 300*ms)
		tx.updateBudget(300 * ms)
		tx.reset(300 * ms)
	}
}
