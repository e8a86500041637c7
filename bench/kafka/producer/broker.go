package producer

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

const (
	initialReconnectBackoff = audit.Micros(50_000)
	maxBackoff              = audit.Micros(1_000_000)
	minMetadataInterval     = 100 * time.Millisecond
)

// broker is the producer's state for one broker.
type broker struct {
	id      int32
	address string
	// queuedPartitions is the partitions that this broker leads and that have queued batches, in FIFO order.
	queuedPartitions []*topicPartition

	// sender is nil while there is no connection.
	sender           *sender
	connecting       bool
	reconnectBackoff audit.Micros
	// mutedUntil is the end of the reconnect backoff or of the broker's throttle time.
	mutedUntil       audit.Micros
	inFlightRequests []*produceRequest
	correlationID    int32

	stats brokerStats
}

func (p *Producer) canSendMore(b *broker) bool {
	return b.sender != nil && len(b.inFlightRequests) < p.MaxInFlight && b.mutedUntil <= p.accumulator.now
}

// enqueuePartition adds tp to its leader's queuedPartitions, or refreshes the metadata if tp has no leader.
func (p *Producer) enqueuePartition(tp *topicPartition) {
	if tp.leader == nil {
		p.refreshMetadata()
	} else if !tp.enqueued {
		tp.leader.queuedPartitions, tp.enqueued = append(tp.leader.queuedPartitions, tp), true
	}
}

// applyMetadata updates the brokers and leaders, and reports whether every partition has a leader.
func (p *Producer) applyMetadata(metadata kafka.Metadata) (complete bool) {
	byID := map[int32]*broker{}
	for _, b := range p.brokers {
		byID[b.id], b.queuedPartitions = b, b.queuedPartitions[:0]
	}
	complete = true
	for _, t := range p.topics {
		partitionMetadata := metadata.Topics[t.name].Partitions
		for i, tp := range t.partitions {
			previous := tp.leader
			tp.leader, tp.enqueued = nil, false
			if i >= len(partitionMetadata) || metadata.Brokers[partitionMetadata[i].Leader].Address == "" {
				complete = false
				continue
			}
			id := partitionMetadata[i].Leader
			if byID[id] == nil {
				byID[id] = &broker{id: id, reconnectBackoff: initialReconnectBackoff}
				p.brokers = append(p.brokers, byID[id])
			}
			tp.leader = byID[id]
			tp.leader.address = metadata.Brokers[id].Address
			if len(tp.queue) > 0 {
				p.enqueuePartition(tp)
				if tp.leader != previous {
					tp.queue[0].retryAt = 0 // the retry backoff applied to the previous leader
				}
			}
		}
	}
	return complete
}

// refreshMetadata fetches metadata in the background, and repeats that until every partition has a leader.
func (p *Producer) refreshMetadata() {
	if p.refreshingMetadata {
		return
	}
	p.refreshingMetadata = true
	notBefore := p.metadataRefreshedAt.Add(minMetadataInterval)
	p.runInBackground(func(ctx context.Context) func() {
		_ = wait.Sleep(ctx, time.Until(notBefore))
		metadata, err := p.Admin.FetchMetadata(ctx, p.Topics...)
		return func() {
			p.refreshingMetadata, p.metadataRefreshedAt = false, time.Now()
			if err != nil {
				p.stats.LastError = err
			}
			if err != nil || !p.applyMetadata(metadata) {
				p.refreshMetadata()
			}
		}
	})
}

// reconnect connects to b in the background.
func (p *Producer) reconnect(b *broker) {
	b.connecting = true
	address := b.address
	p.runInBackground(func(ctx context.Context) func() {
		conn, err := p.Dialer.Dial(ctx, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() }) // the callback does not run if the event loop has exited
		}
		return func() {
			b.connecting = false
			if err == nil {
				err = p.startSender(b, conn)
			}
			if kafka.IsPermanent(err) {
				p.fatalErr = err
			} else if err != nil {
				p.handleDisconnect(b, err)
			}
		}
	})
}

// selectProduceVersion returns the same version in every delivery mode, except that transactions v1 must stay below
// transactionsV2ProduceVersion.
func (p *Producer) selectProduceVersion(conn *kafka.Conn) (int16, error) {
	version := min(conn.MaxVersion(int16(kmsg.Produce)), transactionsV2ProduceVersion)
	if p.Transactions && !p.coordinator.transactionsV2 {
		version = min(version, transactionsV2ProduceVersion-1)
	}
	if version < minProduceVersion {
		return 0, fmt.Errorf("the broker supports Produce up to version %d, and ackbench requires %d (Kafka 0.11)", version, minProduceVersion)
	}
	return version, nil
}

// startSender starts b's sender on the new connection conn.
func (p *Producer) startSender(b *broker, conn *kafka.Conn) error {
	version, err := p.selectProduceVersion(conn)
	if err != nil {
		_ = conn.Close()
		return err
	}
	if p.ClosedLoop && p.Acks == 0 {
		// No response limits this loop, so it would queue megabytes in the socket, which take several slices to drain.
		const maxUnsentBytes = 128 << 10
		conn.LimitUnsentBytes(maxUnsentBytes)
	}
	ctx, closeConnection := context.WithCancelCause(p.backgroundCtx)
	s := &sender{
		conn: conn, version: version, clock: p.senderClock, closeConnection: closeConnection, expectsResponses: p.Acks != 0,
		requests: make(chan *produceRequest, p.MaxInFlight+1), flushed: make(chan struct{}, 1), stopped: make(chan struct{}),
		onComplete: func(r *produceRequest) { p.postEvent(event{broker: b, request: r}) },
	}
	b.sender = s
	p.runInBackground(func(context.Context) func() {
		err := s.run(ctx)
		closeConnection(nil)
		close(s.stopped)
		return func() { p.handleDisconnect(b, err) }
	})
	return nil
}

// flushSockets waits until the brokers have processed the acks=0 requests that are still in socket buffers. Otherwise
// the audit would count their records as lost.
func (p *Producer) flushSockets(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.RequestTimeout)
	defer cancel()
	for _, b := range p.brokers {
		if b.sender != nil {
			b.sender.flush(ctx)
		}
	}
}

// handleDisconnect retries or fails b's in-flight requests with err, and starts the reconnect backoff.
func (p *Producer) handleDisconnect(b *broker, err error) {
	now := p.clock.Now()
	err = fmt.Errorf("broker %d at %s: %w", b.id, b.address, err)
	p.stats.LastError = err
	for _, r := range b.inFlightRequests {
		for _, batch := range r.batches {
			p.completeBatch(batch, err, now)
		}
	}
	b.sender, b.inFlightRequests = nil, nil
	b.mutedUntil, b.reconnectBackoff = now+b.reconnectBackoff, min(2*b.reconnectBackoff, maxBackoff)
	p.refreshMetadata()
}
