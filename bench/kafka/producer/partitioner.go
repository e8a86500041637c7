package producer

import "math"

// topic holds a topic's partitions and the sticky partitioner's state for records without a key.
type topic struct {
	name             string
	partitions       []*topicPartition
	indexes          []int
	compressionRatio ratioEstimate
	stickyPartition  *topicPartition
	// stickyBytes is the estimated compressed size of stickyPartition's closed batches since it was selected.
	stickyBytes int
}

// selectStickyPartition returns the partition for a new batch of records without keys. Unless mayQueue is set, it
// must be idle.
func (p *Producer) selectStickyPartition(t *topic, mayQueue bool) *topicPartition {
	if !mayQueue {
		return p.selectIdlePartition(t)
	}
	// Like the Java producer, switch partitions after batch.size bytes, and prefer short queues.
	if t.stickyBytes >= p.BatchSize {
		candidate, other := t.partitions[p.random.IntN(len(t.partitions))], t.partitions[p.random.IntN(len(t.partitions))]
		if other.queueLength() < candidate.queueLength() {
			candidate = other
		}
		t.stickyPartition, t.stickyBytes = candidate, 0
	}
	return t.stickyPartition
}

func (tp *topicPartition) queueLength() int {
	if tp.leader == nil {
		return math.MaxInt
	}
	return len(tp.queue)
}

// selectIdlePartition switches to the next partition whose batch could be sent immediately, so that a closed loop
// queues nothing beyond the in-flight requests. It returns nil if there is none.
func (p *Producer) selectIdlePartition(t *topic) *topicPartition {
	index := int(t.stickyPartition.index)
	for range t.partitions {
		if index++; index == len(t.partitions) {
			index = 0
		}
		tp := t.partitions[index]
		if b := tp.leader; b != nil && len(tp.queue) == 0 && p.canSendMore(b) &&
			(len(b.queuedPartitions) == 0 || (len(b.queuedPartitions)+1)*p.BatchSize <= p.MaxRequestSize) {
			t.stickyPartition = tp
			return tp
		}
	}
	return nil
}
