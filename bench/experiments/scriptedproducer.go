package experiments

import (
	"cmp"
	"context"
	"sync"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/kafka/producer"
)

const (
	// scenarioTrialID is the TrialID of every audit.RecordID. A constant suffices, because each case has its own topics.
	scenarioTrialID  = 1
	smallRecordBytes = 100
)

// scriptedProducer sends records and commits when the scenario calls its methods. Each record has its ID in a header.
type scriptedProducer struct {
	*harness
	producer *producer.Producer
	topics   []*topic
	// batchCompleted is signalled, without blocking, whenever a batch completes.
	batchCompleted chan struct{}

	// stats and err are set once stopped is closed.
	stopped chan struct{}
	stats   producer.Stats
	err     error

	mu                              sync.Mutex
	queue                           []producer.Record
	pendingCount                    int64
	outcomeCounts                   map[audit.Outcome]int64
	commitRequested, closeRequested bool
	// offsets are committed with the next transaction, if openPipelineProducer opened the producer.
	offsets producer.Offsets
}

// openProducer opens a producer for topics. Every producer uses scenarioTrialID and starts at sequence
// number 0, so the audit counts a second producer's records on a topic as duplicates of the first's.
func (h *harness) openProducer(profile producerProfile, topics ...*topic) *scriptedProducer {
	return h.startProducer(profile, false, topics)
}

// openPipelineProducer opens a producer whose transactions also commit a consumer's offsets.
func (h *harness) openPipelineProducer(profile producerProfile, t *topic) *scriptedProducer {
	return h.startProducer(profile, true, []*topic{t})
}

func (h *harness) startProducer(profile producerProfile, commitsOffsets bool, topics []*topic) *scriptedProducer {
	p := &scriptedProducer{
		harness: h, topics: topics, outcomeCounts: map[audit.Outcome]int64{},
		batchCompleted: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	config := producer.Config{
		Producer: profile.Producer, Dialer: h.Dialer, Admin: h.Admin,
		TrialID: scenarioTrialID, RecordIDInHeader: true, BufferPoolSize: profile.BufferMemory, Deadline: audit.Never,
	}
	for _, t := range topics {
		config.Topics = append(config.Topics, t.name)
	}
	if profile.Transactions {
		config.TransactionalID = cmp.Or(profile.transactionalID, h.newUniqueName())
	}
	if commitsOffsets {
		config.Pipeline = p
	}
	p.producer = must(producer.Open(h.ctx, config))
	h.goroutines.Go(func() {
		defer close(p.stopped)
		defer p.producer.Close()
		p.stats, p.err = p.producer.Run(h.ctx, audit.Clock{Start: time.Now()}, p, p)
	})
	return p
}

// send enqueues recordCount identical records of smallRecordBytes for the first topic, as one batch.
func (p *scriptedProducer) send(recordCount int) *scriptedProducer {
	return p.sendToTopic(0, recordCount, make([]byte, smallRecordBytes))
}

func (p *scriptedProducer) sendToTopic(topicIndex, recordCount int, value []byte) *scriptedProducer {
	p.updateAndWake(func() {
		for range recordCount {
			p.queue = append(p.queue, producer.Record{Topic: topicIndex, Value: value, ScheduledAt: producer.ScheduledOnAppend})
		}
		p.pendingCount += int64(recordCount)
	})
	return p
}

// flush commits the open transaction, if any, and waits until every record has a send outcome.
func (p *scriptedProducer) flush() *scriptedProducer {
	p.updateAndWake(func() { p.commitRequested = true })
	for p.countPending() > 0 {
		select {
		case <-p.batchCompleted: // bounded by the delivery timeout
		case <-p.stopped:
			failOnError(p.err)
			return p
		}
	}
	return p
}

func (p *scriptedProducer) countPending() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pendingCount
}

// flushAndClose flushes and stops the producer. A broker error is an observation; any other error stops the scenario.
func (p *scriptedProducer) flushAndClose() *scriptedProducer {
	p.updateAndWake(func() { p.closeRequested = true })
	p.waitUntil("the producer to finish", func() bool { return isClosed(p.stopped) })
	if p.brokerErrorName() == "" {
		failOnError(p.err)
	}
	return p
}

// countOutcome returns the number of records that completed with outcome.
func (p *scriptedProducer) countOutcome(outcome audit.Outcome) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outcomeCounts[outcome]
}

func (p *scriptedProducer) countAcked() int64 { return p.countOutcome(audit.Acked) }

// updateAndWake calls update with mu held, then wakes the producer's event loop.
func (p *scriptedProducer) updateAndWake(update func()) {
	p.mu.Lock()
	update()
	p.mu.Unlock()
	p.producer.Wake()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Fill implements producer.Source.
func (p *scriptedProducer) Fill(accumulator *producer.RecordAccumulator, _ audit.Micros) (next audit.Micros, done bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; len(p.queue) > 0; p.queue = p.queue[1:] {
		if !accumulator.Append(&p.queue[0]) {
			return audit.Never, false
		}
	}
	if p.commitRequested {
		accumulator.RequestCommit()
		p.commitRequested = false
	}
	return audit.Never, p.closeRequested
}

// OnBatchComplete implements producer.Observer.
func (p *scriptedProducer) OnBatchComplete(r *audit.BatchResult) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pendingCount -= r.Count
	p.outcomeCounts[r.Outcome] += r.Count
	run := r.SequenceRange
	run.Partition = 0 // each topic has its own audit, with one partition
	p.topics[r.Partition].sent.Add(run, r.Outcome)
	select {
	case p.batchCompleted <- struct{}{}:
	default:
	}
}

// OnTransactionCommit implements producer.Observer.
func (*scriptedProducer) OnTransactionCommit(_, _, _, _ audit.Micros) {}

// ConsumedOffsets implements producer.Pipeline.
func (p *scriptedProducer) ConsumedOffsets() producer.Offsets {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.offsets
}

// OnTransactionEnd implements producer.Pipeline. The commitStrategy decides whether to seek back after an abort.
func (*scriptedProducer) OnTransactionEnd(context.Context, bool) error { return nil }
