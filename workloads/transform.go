package workloads

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/consumer"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/result"
	"ackbench/bench/wait"
	"ackbench/workloads/traffic"
)

// transform produces to an input topic, from which workers write one output record per input record. The mode applies
// to the workers. Latency starts at the input's scheduled time.
type transform struct{ *loadWorkload }

func openTransform(ctx context.Context, env *environment) (workload, error) {
	topics, err := createTopics(ctx, env, "output", "dead-letters", "input")
	if err != nil {
		return nil, err
	}
	outputs, input := topics[:2], topics[2]
	p := &pipeline{input: input, committedOffsets: slices.Clone(input.startOffsets)}
	w, err := openLoadWorkload(ctx, env, outputs, p.open, consumerPlan{groupCount: 1, memberCount: 1, offsetCommit: config.CommitNever})
	if err != nil {
		return nil, err
	}
	w.reconcile, w.trial.Consumption.JoinSeconds = p.reconcile, p.joinTime.Seconds()
	return transform{w}, nil
}

func (w transform) finish(ctx context.Context, end audit.Micros) (result.Trial, error) {
	w.trial.Consumption.DeadLetters = w.consumers.groups[0].stats.recordCounts[w.topics[deadLetterTopic].Name]
	return w.loadWorkload.finish(ctx, end)
}

// pipeline is the LoadGenerator of a transform: the input producer and the workers. Only the workers are measured.
type pipeline struct {
	*measurement
	input         topic
	inputProducer *producer.Producer
	inputSource   *traffic.Source

	outputs         topicSet
	group           string
	workers         []*worker
	workerProducers *producerSet
	joinTime        time.Duration

	// appendedInputs counts the input records that workers have appended to a batch, less those that they rewound.
	ackedInputs, failedInputs, appendedInputs atomic.Int64
	// isInputSent is set when the slice has no more input, and isInputCommitted when the workers have finished all of it.
	isInputSent, isInputCommitted atomic.Bool

	mu sync.Mutex
	// committedOffsets is by input partition.
	committedOffsets []int64
}

// open is a loadOpener.
func (p *pipeline) open(ctx context.Context, m *measurement, outputs topicSet) (_ LoadGenerator, err error) {
	p.measurement, p.outputs = m, outputs
	if err := p.openWorkers(ctx); err != nil {
		return nil, err
	}
	// The input producer is the same in every mode, so that rows differ only in their workers.
	c, defaults := newProducerConfig(p.env, p.env.Settings.Producers, topicSet{p.input}), config.Defaults()
	c.SetMode(config.ModeIdempotent)
	c.Retries, c.MaxInFlight = defaults.Retries, defaults.MaxInFlight
	if p.inputProducer, err = producer.Open(ctx, c); err != nil {
		return nil, explainProduceError(p.env, outputs, err)
	}
	p.env.addCleanup(p.inputProducer.Close)
	if p.inputSource = newSource(m, 0, 1, 1); p.env.Rate == 0 {
		// In a closed loop the input stays just far enough ahead that the workers never wait for it.
		maxLead := int64(max(4<<20/max(p.env.Traffic.MeanSize(), 1), float64(16*p.input.Partitions)))
		p.inputSource.RemainingLead = func(appendedCount int64) int64 { return maxLead - (appendedCount - p.appendedInputs.Load()) }
	}
	return p, nil
}

func (p *pipeline) openWorkers(ctx context.Context) (err error) {
	env, input := p.env, topicSet{p.input}
	if p.group, err = env.Resources.Group("workers"); err != nil {
		return err
	}
	var producerConfigs []producer.Config
	var consumerConfigs []consumer.Config
	var sources []producer.Source
	for id := range env.Settings.Producers {
		w := &worker{pipeline: p, ctx: ctx, positions: map[int32]position{}}
		producerConfig := newProducerConfig(env, id, p.outputs)
		producerConfig.Pipeline = w
		consumerConfig := newConsumerConfig(env, input, env.Settings.Producers, config.CommitNever)
		consumerConfig.Group, consumerConfig.Options = p.group, append(consumerConfig.Options, w.listConsumerOptions()...)
		consumerConfig.GetStartOffset = func(_ string, partition int32) int64 { return p.input.startOffsets[partition] }
		p.workers, sources = append(p.workers, w), append(sources, w)
		producerConfigs, consumerConfigs = append(producerConfigs, producerConfig), append(consumerConfigs, consumerConfig)
	}
	if p.workerProducers, err = openProducers(ctx, p.measurement, p.outputs, producerConfigs, sources); err != nil {
		return err
	}
	for i, w := range p.workers {
		w.wake = p.workerProducers.producers[i].Wake
	}
	startedAt := time.Now()
	consumers, err := consumer.Join(ctx, env.Admin, consumerConfigs...)
	if err != nil {
		return explainConsumeError(env, input, err)
	}
	p.joinTime = time.Since(startedAt)
	for i, w := range p.workers {
		w.consumer = consumers[i]
	}
	env.addCleanup(func() {
		for _, w := range p.workers {
			w.stopPolling()
		}
		consumer.CloseAll(consumers...)
	})
	return nil
}

func (p *pipeline) Run(ctx context.Context, clock audit.Clock, end audit.Micros) error {
	p.inputSource.SetEnd(end)
	p.isInputSent.Store(false)
	p.isInputCommitted.Store(false)
	defer startTasks(ctx, func(ctx context.Context) { p.sendInput(ctx, clock) })()
	return p.workerProducers.send(ctx, clock)
}

// sendInput sends one slice of the input, and tells the workers when they have committed it. ctx ends if they stop first.
func (p *pipeline) sendInput(ctx context.Context, clock audit.Clock) {
	defer p.notifyWorkers(&p.isInputCommitted)
	err := p.inputProducer.Send(ctx, clock, p.inputSource, inputObserver{p})
	p.notifyWorkers(&p.isInputSent)
	var endOffsets []int64
	if err == nil {
		endOffsets, err = topicSet{p.input}.listOffsets(ctx, p.env.Admin, kafka.LogEndOffset)
	}
	if err == nil {
		wait.Until(ctx, (p.env.getSendDeadline() - clock.Now()).Duration(), func() bool { return slices.Equal(p.getCommittedOffsets(), endOffsets) })
	} else if ctx.Err() == nil && !errors.Is(err, context.Canceled) { // Send repeats the cancellation of an earlier slice
		p.env.fail(explainProduceError(p.env, p.outputs, err))
	}
}

func (p *pipeline) notifyWorkers(flag *atomic.Bool) {
	flag.Store(true)
	for _, w := range p.workers {
		w.wake()
	}
}

func (p *pipeline) StopSending() { p.workerProducers.StopSending() }

// Stop counts every input record without an output as unsent.
func (p *pipeline) Stop(ctx context.Context, end, elapsed audit.Micros) LoadStats {
	p.inputProducer.Stop(ctx)
	stats := p.workerProducers.stop(ctx, elapsed)
	outputs := p.meter.Records()
	stats.UnsentCount = p.inputSource.CountUnsent(end) + p.failedInputs.Load() + max(0, p.ackedInputs.Load()-outputs.Acked-outputs.Unsent)
	return stats
}

func (p *pipeline) getCommittedOffsets() []int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.committedOffsets)
}

// inputObserver counts the input records, and keeps them out of the measurement.
type inputObserver struct{ pipeline *pipeline }

func (o inputObserver) OnBatchComplete(r *audit.BatchResult) {
	if r.Outcome == audit.Acked {
		o.pipeline.ackedInputs.Add(r.Count)
	} else {
		o.pipeline.failedInputs.Add(r.Count)
	}
}

func (inputObserver) OnTransactionCommit(_, _, _, _ audit.Micros) {}

// reconcile audits the outputs, and also checks that each committed input has exactly one.
func (p *pipeline) reconcile(stats *consumeStats, logs []audit.PartitionLog) result.Audit {
	var inputs audit.SentRecords
	inputLogs := slices.Clone(logs)
	for partition, end := range p.getCommittedOffsets() {
		if start := p.input.startOffsets[partition]; end > start {
			inputs.Add(audit.SequenceRange{ProducerPartition: audit.ProducerPartition{Partition: int32(partition)}, First: start, Count: end - start, BaseOffset: -1}, audit.Acked)
		}
		inputLogs[partition].ReadToEnd = logs[partition].ReadToEnd && logs[p.input.Partitions+partition].ReadToEnd
	}
	found, byInput := audit.Reconcile(p.sent, &stats.consumed, logs), audit.Reconcile(&inputs, stats.transformedInputs, inputLogs)
	raiseCount := func(kind string, count *int64, inputCount int64) {
		if inputCount <= *count {
			return
		}
		*count = inputCount
		isOtherKind := func(e result.Example) bool { return e.Kind != kind }
		found.Examples = append(found.Examples, slices.DeleteFunc(slices.Clone(byInput.Examples), isOtherKind)...)
	}
	if found.Removed == 0 { // a compacted or expired output cannot be traced to its input
		raiseCount("lost", &found.Lost, byInput.Lost)
	}
	raiseCount("duplicated", &found.Duplicated, byInput.Duplicated)
	return found
}
