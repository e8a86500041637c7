// Package producer is the Kafka producer that all five delivery modes use.
//
// It works on batches, not records: a Source encodes records directly into per-partition buffers, and one
// acknowledgement completes a whole batch. One goroutine, the event loop in Send, owns all state. Blocking calls run
// in background goroutines and post an event to the loop.
package producer

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
)

// maxInFlightLimit caps max.in.flight at more requests than any socket buffers; librdkafka's default is 1000000.
const maxInFlightLimit = 4096

// Config describes one producer.
type Config struct {
	config.Producer
	Dialer *kafka.Dialer
	Admin  *kafka.Admin
	Topics []string
	// TrialID and ID are part of every RecordID.
	TrialID          uint32
	ID               uint16
	RecordIDInHeader bool
	// TransactionalID is empty without transactions.
	TransactionalID string
	// BufferPoolSize is this producer's share of buffer.memory, in bytes.
	BufferPoolSize int
	Seed           uint64
	// ClosedLoop appends records only as fast as they can be sent, except while a transaction opens.
	ClosedLoop bool
	// Deadline is when the producer stops sending and only waits for the responses to in-flight requests.
	Deadline audit.Micros
	// Pipeline is set if the Source has consumer offsets to commit.
	Pipeline Pipeline
}

// Observer receives the result of every batch and the latencies of every committed transaction.
type Observer interface {
	OnBatchComplete(*audit.BatchResult)
	// OnTransactionCommit reports a commit that returned at time at, the latencies of opening and committing the
	// transaction, and the period since the producer's previous transaction ended.
	OnTransactionCommit(at, openLatency, commitLatency, period audit.Micros)
}

// Producer sends the records of one Source.
type Producer struct {
	Config
	linger        audit.Micros
	requestConfig requestConfig
	codec         codec
	random        *rand.Rand
	clock         audit.Clock
	observer      Observer
	// senderClock is the clock of the first Send, which the senders keep. It is clockOffset ahead of clock.
	senderClock audit.Clock
	clockOffset audit.Micros

	topics              []*topic
	partitions          []*topicPartition
	brokers             []*broker
	refreshingMetadata  bool
	metadataRefreshedAt time.Time
	// initialConns holds the connections that Open made until Send starts their senders.
	initialConns map[*broker]*kafka.Conn

	accumulator  RecordAccumulator
	bufferPool   bufferPool
	freeBatches  []*producerBatch
	freeRequests []*produceRequest
	// incompleteBatches counts the batches that are queued or in flight.
	incompleteBatches int
	// inputClosed is set once the current Send will append no more records.
	inputClosed bool

	transaction     transactionManager
	coordinator     *coordinatorClient
	coordinatorBusy bool

	backgroundCtx                      context.Context
	cancelBackground                   context.CancelFunc
	background                         sync.WaitGroup
	events                             chan event
	wakeAt, nextExpiryCheck, lastAckAt audit.Micros
	// minRoundTrip is the shortest Produce round trip to any broker, or 0 before the first response.
	minRoundTrip  audit.Micros
	hasAck        bool
	failedBatches int
	isStopped     bool
	fatalErr      error
	stats         Stats
}

// event is a completed request, the callback of background work or, if it is the zero value, only a wake-up.
type event struct {
	broker   *broker
	request  *produceRequest
	callback func()
}

// Run is one call of Send followed by Stop.
func (p *Producer) Run(ctx context.Context, clock audit.Clock, source Source, observer Observer) (Stats, error) {
	err := p.Send(ctx, clock, source, observer)
	return p.Stop(ctx), err
}

// Send runs the event loop until source is done and every record has an outcome. It leaves no transaction open, and
// under acks=0 no request in a socket buffer. If it fails, it stops the producer.
//
// Send may be called again: connections, the producer ID and sequence numbers persist. All timeouts are measured on
// clock, so a later clock.Start excludes the pause from them.
func (p *Producer) Send(ctx context.Context, clock audit.Clock, source Source, observer Observer) error {
	isFirstCall := p.observer == nil
	p.clock, p.observer, p.inputClosed, p.transaction.followsPause = clock, observer, false, true
	if isFirstCall {
		p.startSenders()
	} else {
		p.clockOffset, p.accumulator.resumedAt = audit.ToMicros(clock.Start.Sub(p.senderClock.Start)), clock.Now()
		p.handlePendingEvents() // such as a connection that the broker closed during the pause
	}
	if p.runEventLoop(ctx, source); p.fatalErr != nil {
		p.Stop(ctx)
	} else if p.Acks == config.AcksNone {
		p.flushSockets(ctx)
	}
	return p.fatalErr
}

func (p *Producer) startSenders() {
	p.senderClock, p.lastAckAt = p.clock, p.clock.Now()
	for b, conn := range p.initialConns {
		if err := p.startSender(b, conn); err != nil {
			p.fatalErr = err
		}
	}
	if slices.ContainsFunc(p.partitions, func(tp *topicPartition) bool { return tp.leader == nil }) {
		p.refreshMetadata()
	}
}

func (p *Producer) runEventLoop(ctx context.Context, source Source) {
	defer context.AfterFunc(ctx, p.Wake)()
	timer := time.NewTimer(0)

	for timerDeadline := audit.Never; p.fatalErr == nil; {
		startedAt := p.clock.Now()
		more := p.runOnce(source, startedAt)
		now := p.clock.Now()
		p.stats.BusyTime += now - startedAt
		if p.inputClosed && p.incompleteBatches == 0 && p.transaction.state == stateIdle {
			break
		}
		if !more && len(p.events) == 0 {
			// A timer that fires early costs one idle iteration; resetting it in every iteration would cost more.
			if p.wakeAt < timerDeadline {
				timerDeadline = p.wakeAt
				timer.Reset((timerDeadline - now).Duration())
			}
			select {
			case e := <-p.events:
				p.handleEvent(e)
			case <-timer.C:
				timerDeadline = audit.Never
			}
		}
		p.handlePendingEvents()
		if p.fatalErr == nil {
			p.fatalErr = ctx.Err()
		}
	}
}

// runOnce runs one non-blocking iteration of the event loop, and reports whether another could make progress.
func (p *Producer) runOnce(source Source, now audit.Micros) (more bool) {
	acc := &p.accumulator
	p.checkTimeouts(now)
	p.wakeAt = now + expiryCheckInterval
	p.pollSource(source, now)
	p.transaction.maybeStartFlush(acc.now, p.inputClosed)
	sent := p.sendReadyBatches(acc.now)
	p.advanceTransaction(acc.now)
	acc.sleepWindow.end = min(acc.sleepWindow.end, p.wakeAt)
	return acc.backpressure == iterationLimitReached || sent && acc.backpressure == inFlightLimitReached
}

// pollSource lets source append the records that are scheduled up to now.
func (p *Producer) pollSource(source Source, now audit.Micros) {
	acc, t := &p.accumulator, &p.transaction
	if acc.backpressure > iterationLimitReached {
		acc.resumedAt = now
	}
	acc.now, acc.backpressure, acc.appendedBytes, acc.sleepLimit = now, noBackpressure, 0, 0
	acc.remainingRecords = t.remainingRecords(now, p.minRoundTrip)
	acc.backpressureAt = acc.remainingRecords - t.countBufferable(now)
	acc.sleepWindow.start = max(acc.sleepWindow.start, now-p.linger)
	next := audit.Never
	if remainingRecords := acc.remainingRecords; remainingRecords == 0 {
		acc.backpressure = transactionFull
	} else if !p.inputClosed {
		next, p.inputClosed = source.Fill(acc, now)
		t.recordCount += remainingRecords - acc.remainingRecords
		// Once there is a budget, buffering can exhaust a pool that is large enough for the in-flight requests.
		if p.ClosedLoop && acc.backpressure == bufferPoolExhausted && !t.budget.hasThroughput() {
			p.stats.BufferPoolExhausted = true
		}
	}
	if acc.sleepWindow = noSleepWindow; acc.backpressure == noBackpressure {
		p.planSleep(next, now)
	}
}

func (p *Producer) scheduleWakeUp(at audit.Micros) { p.wakeAt = min(p.wakeAt, at) }

// Wake makes the event loop call Source.Fill. Any goroutine may call it.
func (p *Producer) Wake() {
	select {
	case p.events <- event{}:
	default: // p.events is full, so the loop wakes anyway
	}
}

// StopSending expires Config.Deadline immediately. Any goroutine may call it.
func (p *Producer) StopSending() { p.postEvent(event{callback: func() { p.Deadline = 0 }}) }

func (p *Producer) postEvent(e event) {
	select {
	case p.events <- e:
	default:
		select {
		case p.events <- e:
		case <-p.backgroundCtx.Done():
		}
	}
}

func (p *Producer) handlePendingEvents() {
	for len(p.events) > 0 {
		p.handleEvent(<-p.events)
	}
}

func (p *Producer) handleEvent(e event) {
	if e.request != nil {
		p.handleResponse(e.broker, e.request)
	} else if e.callback != nil {
		e.callback()
	}
}

// runInBackground runs work in a new goroutine, and then the callback that work returns in the event loop.
func (p *Producer) runInBackground(work func(context.Context) (callback func())) {
	p.background.Go(func() { p.postEvent(event{callback: work(p.backgroundCtx)}) })
}

// Stop ends the background work, reports an outcome for every remaining record, and returns the totals of all calls of
// Send. It may be called repeatedly, but not during Send.
func (p *Producer) Stop(ctx context.Context) Stats {
	if !p.isStopped {
		p.isStopped = true
		p.shutdownProducer(ctx)
		p.stats = p.collectStats()
	}
	return p.stats
}

func (p *Producer) shutdownProducer(ctx context.Context) {
	p.cancelBackground()
	p.background.Wait()
	if p.Transactions && p.fatalErr != nil {
		// An open transaction would block every read_committed consumer until it timed out.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		p.coordinator.close()
		_, _ = p.coordinator.endTransaction(ctx, abortAndReinit, nil)
	}
	p.abortIncompleteBatches(p.clock.Now())
}

// Close releases the connections.
func (p *Producer) Close() {
	p.cancelBackground()
	p.coordinator.close()
	for _, conn := range p.initialConns {
		_ = conn.Close()
	}
}
