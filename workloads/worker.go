package workloads

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"sync/atomic"

	"ackbench/bench/kafka/consumer"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/kafka/producer"
	"ackbench/workloads/traffic"
)

// The workers' topics, as indexes into their producers' configuration.
const (
	outputTopic = iota
	deadLetterTopic
)

// identifyInput returns the input record of an output record. Both have the same partition number.
func identifyInput(output *kgo.Record) audit.SequenceRange {
	offset := binary.BigEndian.Uint64(output.Headers[len(output.Headers)-1].Value)
	return audit.SequenceRange{ProducerPartition: audit.ProducerPartition{Partition: output.Partition}, First: int64(offset), Count: 1, BaseOffset: output.Offset}
}

// worker is one member of a consume-transform-produce group, as the source of its own producer.
// Rebalances are blocked from its first poll until the end of a transaction, so that it never
// commits for a partition that it has lost.
type worker struct {
	*pipeline
	ctx      context.Context
	consumer *consumer.Consumer
	wake     func()

	polled     chan kgo.Fetches
	cancelPoll context.CancelFunc
	pending    []*kgo.Record
	output     producer.Record
	// positions has the partitions polled since the last rebalance or rewind, and uncommittedCount counts the records taken from them.
	positions        map[int32]position
	uncommittedCount int64
	isRebalancing    atomic.Bool
}

// position is the next offset of a partition as of the last commit, and as of now.
type position struct{ committed, next int64 }

func (w *worker) listConsumerOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsCallbackBlocked(func(context.Context, *kgo.Client) {
			w.isRebalancing.Store(true)
			w.wake()
		}),
	}
}

// Fill implements producer.Source.
func (w *worker) Fill(acc *producer.RecordAccumulator, _ audit.Micros) (next audit.Micros, done bool) {
	if w.isRebalancing.Load() {
		if w.uncommittedCount > 0 {
			acc.RequestCommit()
			return audit.Never, false
		}
		w.rewind()
	}
	if len(w.pending) == 0 {
		w.poll()
	}
	before := w.uncommittedCount
	for len(w.pending) > 0 && acc.Append(w.transformRecord(w.pending[0])) {
		r := w.pending[0]
		w.positions[r.Partition] = position{w.positions[r.Partition].committed, r.Offset + 1}
		w.pending = w.pending[1:]
		w.uncommittedCount++
	}
	w.appendedInputs.Add(w.uncommittedCount - before)
	if len(w.pending) == 0 {
		if w.poll(); len(w.pending) > 0 {
			return 0, false
		} else if w.isInputSent.Load() && w.appendedInputs.Load() >= w.ackedInputs.Load() {
			acc.RequestCommit()
		}
	}
	return audit.Never, w.isInputCommitted.Load()
}

// poll collects the records of a completed background poll, or starts one.
func (w *worker) poll() {
	if w.polled == nil {
		ctx, cancel := context.WithCancel(w.ctx)
		polled := make(chan kgo.Fetches, 1)
		w.polled, w.cancelPoll = polled, cancel
		go func() {
			polled <- w.consumer.PollFetches(ctx)
			w.wake()
		}()
	} else if len(w.polled) > 0 {
		if w.stopPolling(); len(w.pending) == 0 && w.ctx.Err() == nil {
			w.poll()
		}
	}
}

// stopPolling cancels the background poll and keeps any records that it returned.
func (w *worker) stopPolling() {
	if w.polled == nil {
		return
	}
	w.cancelPoll()
	(<-w.polled).EachPartition(func(p kgo.FetchTopicPartition) {
		if consumer.IsAccessDenied(p.Err) {
			w.env.fail(explainConsumeError(w.env, topicSet{w.input}, p.Err))
		}
		if _, isKnown := w.positions[p.Partition]; !isKnown && len(p.Records) > 0 {
			w.positions[p.Partition] = position{p.Records[0].Offset, p.Records[0].Offset}
		}
		w.pending = append(w.pending, p.Records...)
	})
	w.polled = nil
}

// transformRecord copies an input to the output topic or, if it is a poison record, to the dead-letter topic.
func (w *worker) transformRecord(input *kgo.Record) *producer.Record {
	id, _ := w.env.readRecordID(input)
	out := &w.output
	out.Topic, out.Partition, out.Key, out.Value, out.ScheduledAt = outputTopic, input.Partition, input.Key, input.Value, id.ScheduledAt
	// Multiples of the golden ratio spread evenly, and give the same result after a rewind.
	if _, fraction := math.Modf(float64(input.Offset+1) * math.Phi); fraction < w.env.Settings.PoisonRate {
		out.Topic = deadLetterTopic
	}
	out.Headers.Reset()
	for _, h := range input.Headers {
		if h.Key != audit.RecordIDHeader {
			out.Headers.Add(h.Key, h.Value)
		}
	}
	var offset [8]byte
	binary.BigEndian.PutUint64(offset[:], uint64(input.Offset))
	out.Headers.Add(traffic.InputOffsetHeader, offset[:])
	return out
}

// ConsumedOffsets implements producer.Pipeline.
func (w *worker) ConsumedOffsets() producer.Offsets {
	offsets := producer.Offsets{Group: w.group, Topic: w.input.Name, Next: map[int32]int64{}}
	offsets.Member, offsets.Generation = w.consumer.GroupMetadata()
	for partition, pos := range w.positions {
		offsets.Next[partition] = pos.next
	}
	return offsets
}

// OnTransactionEnd implements producer.Pipeline.
func (w *worker) OnTransactionEnd(ctx context.Context, written bool) error {
	if written && !w.env.Settings.Transactions {
		var last []*kgo.Record
		for partition, pos := range w.positions {
			last = append(last, &kgo.Record{Topic: w.input.Name, Partition: partition, Offset: pos.next - 1, LeaderEpoch: -1})
		}
		err := w.consumer.CommitRecords(ctx, last...)
		if errors.Is(err, kerr.GroupAuthorizationFailed) {
			return explainConsumeError(w.env, topicSet{w.input}, err)
		}
		written = err == nil // at least once: input whose offsets were not committed is transformed again
	}
	if !written {
		w.appendedInputs.Add(-w.uncommittedCount)
		w.uncommittedCount = 0
		w.rewind()
		return nil
	}
	w.uncommittedCount = 0
	w.mu.Lock()
	defer w.mu.Unlock()
	for partition, pos := range w.positions {
		w.positions[partition] = position{pos.next, pos.next}
		w.committedOffsets[partition] = max(w.committedOffsets[partition], pos.next)
	}
	return nil
}

// rewind discards the records polled since the last commit, seeks to the committed offsets, and allows a rebalance.
// Without the seek, the next commit would skip the aborted input.
func (w *worker) rewind() {
	w.stopPolling()
	offsets := map[int32]kgo.EpochOffset{}
	for partition, pos := range w.positions {
		offsets[partition] = kgo.EpochOffset{Epoch: -1, Offset: pos.committed}
	}
	w.consumer.SetOffsets(map[string]map[int32]kgo.EpochOffset{w.input.Name: offsets})
	w.pending = nil
	clear(w.positions)
	w.isRebalancing.Store(false)
	w.consumer.AllowRebalance()
}
