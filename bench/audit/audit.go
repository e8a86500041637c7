// Package audit assigns every record an ID and an outcome, and compares the produced records with the consumed ones.
// It stores sequence ranges, so its memory grows with the number of gaps, not of records.
package audit

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"ackbench/bench/result"
)

// maxExamplesPerKind caps result.Audit.Examples for each kind of anomaly. Counts are never capped.
const maxExamplesPerKind = 3

// SentRecords holds the outcomes that the producers reported. It is safe for concurrent use.
type SentRecords struct {
	mu       sync.Mutex
	outcomes map[ProducerPartition]*sendOutcomes
}

// sendOutcomes holds one ProducerPartition's sequences by outcome. rejected covers Failed, Aborted and Unsent.
// Unknown is omitted, because such records may or may not be in the log.
type sendOutcomes struct {
	acked, rejected intervalSet
	highestSequence int64
	// outOfOrder is set once a range completes after a later one, so that the log may be out of order.
	outOfOrder bool
}

// Add records the outcome of the records in r.
func (s *SentRecords) Add(r SequenceRange, outcome Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcomes := getOrCreate(&s.outcomes, r.ProducerPartition)
	outcomes.outOfOrder = outcomes.outOfOrder || r.First < outcomes.highestSequence
	outcomes.highestSequence = max(outcomes.highestSequence, r.First)
	switch outcome {
	case Acked:
		outcomes.acked.add(r)
	case Failed, Aborted, Unsent:
		outcomes.rejected.add(r)
	case Unknown:
	}
}

// ConsumedRecords holds the records that one pass over the log consumed. Each offset must be added at most once, and a
// partition's offsets in ascending order. It is not safe for concurrent use.
type ConsumedRecords struct {
	sequences             map[ProducerPartition]*intervalSet
	duplicated, reordered anomalies
}

// Add marks the records in r as consumed, and counts those that are duplicated or reordered.
func (s *ConsumedRecords) Add(r SequenceRange) {
	sequences := getOrCreate(&s.sequences, r.ProducerPartition)
	if highest := sequences.end(); r.First < highest {
		for part, present := range sequences.splitRange(r.First, min(r.First+r.Count, highest)) {
			kind := &s.reordered
			if present {
				kind = &s.duplicated
			}
			kind.add(part.size(), r.Partition, r.BaseOffset+part.first-r.First)
		}
	}
	sequences.add(r)
}

func getOrCreate[V any](m *map[ProducerPartition]*V, key ProducerPartition) *V {
	v := (*m)[key]
	if v == nil {
		if *m == nil {
			*m = map[ProducerPartition]*V{}
		}
		v = new(V)
		(*m)[key] = v
	}
	return v
}

// PartitionLog is the state of one partition at the end of the read-back.
type PartitionLog struct {
	Topic     string
	Partition int32
	// TrialStartOffset is the log end offset when the trial started. StartOffset and EndOffset are the current log
	// start and end offsets.
	TrialStartOffset, StartOffset, EndOffset int64
	Compacted                                bool
	// ReadToEnd is false if the consumer stopped before EndOffset, so that a missing record may still be in the log.
	ReadToEnd bool
}

type anomalies struct {
	count    int64
	examples []logPosition
}

type logPosition struct {
	partition int32
	offset    int64
}

func (a *anomalies) add(count int64, partition int32, offset int64) {
	a.count += count
	if len(a.examples) < maxExamplesPerKind {
		a.examples = append(a.examples, logPosition{partition, offset})
	}
}

// Reconcile counts lost, duplicated, reordered and aborted-but-consumed records. logs is indexed by
// ProducerPartition.Partition. SetVerdict then sets the verdict.
func Reconcile(sent *SentRecords, consumedRecords *ConsumedRecords, logs []PartitionLog) result.Audit {
	sent.mu.Lock()
	defer sent.mu.Unlock()
	var counts result.Audit
	var lost, abortedRead anomalies
	for _, key := range slices.SortedFunc(maps.Keys(sent.outcomes), compareProducerPartitions) {
		outcomes, consumed, log := sent.outcomes[key], *getOrCreate(&consumedRecords.sequences, key), logs[key.Partition]
		for _, acked := range outcomes.acked {
			for gap, present := range consumed.splitRange(acked.first, acked.end) {
				if present {
					continue
				}
				from, to := log.findGapOffsets(gap, consumed)
				removed := log.countRemoved(gap.size(), from, to)
				if outcomes.outOfOrder { // the adjacent sequences do not bound the gap's offsets
					removed = log.countRemoved(gap.size(), log.TrialStartOffset, log.EndOffset)
				}
				counts.Removed += removed
				if missing := gap.size() - removed; !log.ReadToEnd {
					counts.Unseen += missing
				} else if missing > 0 {
					if gap.first == acked.first && acked.firstOffset >= 0 {
						from = acked.firstOffset
					}
					lost.add(missing, key.Partition, from)
				}
			}
		}
		for _, rejected := range outcomes.rejected {
			for part, present := range consumed.splitRange(rejected.first, rejected.end) {
				if present {
					abortedRead.add(part.size(), key.Partition, max(part.firstOffset, rejected.firstOffset))
				}
			}
		}
	}
	addExamples := func(kind string, a anomalies) int64 {
		for _, p := range a.examples {
			log := logs[p.partition]
			counts.Examples = append(counts.Examples, result.Example{Kind: kind, Topic: log.Topic, Partition: log.Partition, Offset: p.offset})
		}
		return a.count
	}
	counts.Lost = addExamples("lost", lost)
	counts.Duplicated = addExamples("duplicated", consumedRecords.duplicated)
	counts.Reordered = addExamples("reordered", consumedRecords.reordered)
	counts.AbortedRead = addExamples("aborted_read", abortedRead)
	return counts
}

func compareProducerPartitions(a, b ProducerPartition) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Producer, b.Producer))
}

// findGapOffsets returns the offset range between the consumed records on either side of gap.
func (l PartitionLog) findGapOffsets(gap interval, consumed intervalSet) (from, to int64) {
	from, to = l.TrialStartOffset, l.EndOffset
	next := consumed.findFirstEndingAfter(gap.first)
	if next > 0 {
		from = consumed[next-1].endOffset
	}
	if next < len(consumed) {
		to = consumed[next].firstOffset
	}
	return from, to
}

// countRemoved returns how many missing records in the offsets [from, to) retention or compaction can explain. Both
// leave the records' offsets unused, whereas after a loss other records reuse them.
func (l PartitionLog) countRemoved(missing, from, to int64) int64 {
	if !l.Compacted {
		to = min(to, l.StartOffset)
	}
	return min(missing, max(0, to-from))
}
