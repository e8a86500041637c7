package workloads

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
	"ackbench/workloads/traffic"
)

// nativeLoad is the LoadGenerator that sends generated traffic with ackbench's own producer.
type nativeLoad struct {
	*producerSet
	sources []*traffic.Source
	env     *environment
	// sliceLength is the end of the first slice.
	sliceLength audit.Micros
}

func openNativeLoad(ctx context.Context, m *measurement, topics topicSet) (LoadGenerator, error) {
	l, producerCount := &nativeLoad{env: m.env}, m.env.Settings.Producers
	var configs []producer.Config
	var sources []producer.Source
	for id := range producerCount {
		source := newSource(m, id, producerCount, len(topics))
		l.sources, sources = append(l.sources, source), append(sources, source)
		configs = append(configs, newProducerConfig(m.env, id, topics))
	}
	var err error
	l.producerSet, err = openProducers(ctx, m, topics, configs, sources)
	return l, err
}

func (l *nativeLoad) Run(ctx context.Context, clock audit.Clock, end audit.Micros) error {
	// A slice ends with a whole transaction. So does the last one, unless a rate fixes the number of records.
	l.sliceLength = cmp.Or(l.sliceLength, end)
	window := l.env.getWindow()
	transactionEnd := window.Until
	if window.Rate == 0 && l.sliceLength < window.Until {
		transactionEnd += l.sliceLength
	}
	for _, source := range l.sources {
		source.SetEnd(end)
		source.SetTransactionEnd(transactionEnd)
	}
	return l.send(ctx, clock)
}

func (l *nativeLoad) Stop(ctx context.Context, end, elapsed audit.Micros) LoadStats {
	stats := l.stop(ctx, elapsed)
	for _, source := range l.sources {
		stats.UnsentCount += source.CountUnsent(end)
	}
	return stats
}

// producerSet is producers that run concurrently, each with its source.
type producerSet struct {
	producers []*producer.Producer
	sources   []producer.Source
	observer  producer.Observer
}

func newProducerConfig(env *environment, id int, topics topicSet) producer.Config {
	c := producer.Config{
		Producer: env.Settings.Producer, Dialer: env.Dialer, Admin: env.Admin, Topics: topics.listNames(),
		TrialID: env.trialID, ID: uint16(id), RecordIDInHeader: env.Traffic.HasRecordIDHeader(), Seed: env.Options.Seed,
		BufferPoolSize: env.Settings.BufferMemory / env.Settings.Producers, ClosedLoop: env.Rate == 0, Deadline: env.getSendDeadline(),
	}
	c.BatchSize = min(c.BatchSize, topics[0].getMaxMessageBytes())
	return c
}

// openProducers connects one producer per config. They are closed with the stream.
func openProducers(ctx context.Context, m *measurement, topics topicSet, configs []producer.Config, sources []producer.Source) (*producerSet, error) {
	const maxConcurrentOpens = 16
	env, set := m.env, &producerSet{producers: make([]*producer.Producer, len(configs)), sources: sources, observer: m}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentOpens)
	for i, c := range configs {
		group.Go(func() (err error) {
			if c.Transactions {
				c.TransactionalID = env.Resources.TransactionalID(strconv.Itoa(i))
			}
			if set.producers[i], err = producer.Open(ctx, c); err == nil && c.Transactions {
				return env.Resources.RecordTransactionalID(c.TransactionalID)
			}
			return explainProduceError(env, topics, err)
		})
	}
	err := group.Wait()
	for _, p := range set.producers {
		if p != nil {
			env.addCleanup(p.Close)
		}
	}
	return set, err
}

func (s *producerSet) send(ctx context.Context, clock audit.Clock) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, p := range s.producers {
		group.Go(func() error { return p.Send(ctx, clock, s.sources[i], s.observer) })
	}
	return group.Wait()
}

func (s *producerSet) StopSending() {
	for _, p := range s.producers {
		p.StopSending()
	}
}

func (s *producerSet) stop(ctx context.Context, elapsed audit.Micros) (total LoadStats) {
	var all []producer.Stats
	isInFlightLimited := true
	for _, p := range s.producers {
		stats := p.Stop(ctx)
		all = append(all, stats)
		total.MaxBusyTime = max(total.MaxBusyTime, stats.BusyTime)
		total.IsBufferPoolExhausted = total.IsBufferPoolExhausted || stats.BufferPoolExhausted
		total.LastError = cmp.Or(total.LastError, stats.LastError)
		isInFlightLimited = isInFlightLimited && stats.LimitingRoundTrip > 0
	}
	total.Wire, total.TransactionProtocol = producer.MergeStats(all, elapsed.Seconds()), all[0].TransactionProtocol
	if isInFlightLimited {
		total.LimitingRoundTrip = all[0].LimitingRoundTrip
	}
	return total
}

// sendReplicationProbes sends one record to each partition with acks=all, and waits for the responses.
func sendReplicationProbes(ctx context.Context, env *environment, topics topicSet) error {
	const timeout = 5 * time.Second
	c := producer.Config{
		Producer: config.Defaults().Producer, Dialer: env.Dialer, Admin: env.Admin, Topics: topics.listNames(),
		TrialID: ^env.trialID, RecordIDInHeader: true, BufferPoolSize: env.Settings.BufferMemory, Deadline: audit.ToMicros(timeout),
	}
	c.Idempotence, c.RequestTimeout = false, timeout
	p, err := producer.Open(ctx, c)
	if err != nil {
		return err
	}
	defer p.Close()
	// If the cluster rejects these records, it also rejects the load, which then reports the error.
	source := &probeSource{topics: topics}
	_, _ = p.Run(ctx, audit.StartClock(0), source, source)
	return nil
}

// probeSource is a producer.Source of one record per partition, and a producer.Observer that ignores their results.
type probeSource struct {
	topics topicSet
	next   producer.Record
}

func (s *probeSource) Fill(acc *producer.RecordAccumulator, now audit.Micros) (next audit.Micros, done bool) {
	r := &s.next
	for r.Key, r.ScheduledAt = []byte(traffic.KeyPrefix+"wake-up"), now; r.Topic < len(s.topics) && acc.Append(r); {
		if r.Partition++; int(r.Partition) == s.topics[r.Topic].Partitions {
			r.Topic, r.Partition = r.Topic+1, 0
		}
	}
	return audit.Never, r.Topic == len(s.topics)
}

func (*probeSource) OnBatchComplete(*audit.BatchResult)          {}
func (*probeSource) OnTransactionCommit(_, _, _, _ audit.Micros) {}
