package producer

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// Open connects to the leaders and gets a producer ID, so that neither is measured. The caller must call Close.
func Open(ctx context.Context, c Config) (*Producer, error) {
	p := &Producer{
		Config:        c,
		linger:        audit.ToMicros(c.Linger),
		requestConfig: requestConfig{clientID: c.Dialer.ClientID(), acks: int16(c.Acks), timeoutMillis: int32(c.RequestTimeout.Milliseconds())},
		codec:         codecs[c.Compression],
		random:        rand.New(rand.NewPCG(c.Seed, uint64(c.ID))),
		bufferPool:    bufferPool{totalBytes: c.BufferPoolSize},
		initialConns:  map[*broker]*kafka.Conn{},
		events:        make(chan event, 256),
		stats:         Stats{Wire: result.Wire{Retries: map[string]int64{}, Errors: map[string]int64{}}},
	}
	p.accumulator, p.MaxInFlight = RecordAccumulator{producer: p, sleepWindow: noSleepWindow}, min(c.MaxInFlight, maxInFlightLimit)
	p.backgroundCtx, p.cancelBackground = context.WithCancel(context.WithoutCancel(ctx))
	p.coordinator = newCoordinatorClient(&c)
	if err := p.connect(ctx); err != nil {
		p.Close()
		return nil, err
	}
	p.resetSequences(p.coordinator.idAndEpoch)
	p.transaction.transactionConfig = transactionConfig{
		enabled: c.Transactions || c.Pipeline != nil, needsAddPartitions: c.Transactions && !p.coordinator.transactionsV2, closedLoop: c.ClosedLoop,
		commitInterval: audit.ToMicros(c.CommitInterval), commitRecords: int64(c.CommitRecords), abortRate: c.AbortRate,
	}
	return p, nil
}

func (p *Producer) connect(ctx context.Context) error {
	metadata, err := p.Admin.FetchMetadata(ctx, p.Topics...)
	if err != nil {
		return err
	}
	for _, name := range p.Topics {
		if err := p.addTopic(name, metadata.Topics[name]); err != nil {
			return err
		}
	}
	p.stats.partitionRecords = make([]int64, len(p.topics[0].partitions))
	p.applyMetadata(metadata)

	v2 := len(p.brokers) > 0
	for _, b := range p.brokers {
		conn, err := p.Dialer.Dial(ctx, b.address)
		if err != nil {
			return err
		}
		p.initialConns[b] = conn
		v2 = v2 && conn.Features()["transaction.version"] >= 2 &&
			conn.MaxVersion(int16(kmsg.Produce)) >= transactionsV2ProduceVersion && conn.MaxVersion(int16(kmsg.EndTxn)) >= transactionsV2Version
	}
	if p.Transactions {
		p.requestConfig.transactionalID, p.coordinator.transactionsV2, p.stats.TransactionProtocol = &p.TransactionalID, v2, 1
		if v2 {
			p.stats.TransactionProtocol = 2
		}
	}
	if !p.Idempotence {
		return nil
	}
	defer clear(p.coordinator.retries) // retries during setup do not count towards the trial
	return p.coordinator.initProducerID(ctx)
}

func (p *Producer) addTopic(name string, metadata kafka.Topic) error {
	if metadata.Err != nil {
		return fmt.Errorf("topic %s: %w", name, metadata.Err)
	} else if len(metadata.Partitions) == 0 {
		return fmt.Errorf("topic %s has no partitions", name)
	}
	t := &topic{name: name, compressionRatio: 1}
	for i := range metadata.Partitions {
		tp := &topicPartition{topic: t, index: int32(i), auditKey: audit.ProducerPartition{Producer: p.ID, Partition: int32(len(p.partitions))}}
		t.partitions, t.indexes, p.partitions = append(t.partitions, tp), append(t.indexes, i), append(p.partitions, tp)
	}
	t.stickyPartition = t.partitions[p.random.IntN(len(t.partitions))]
	p.topics = append(p.topics, t)
	return nil
}

func (p *Producer) resetSequences(idAndEpoch producerIDAndEpoch) {
	for _, tp := range p.partitions {
		tp.resetSequence(idAndEpoch)
	}
}
