package metrics

import (
	"math"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

const (
	bucketsPerOctave = 16
	// maxUnmatched bounds the memory used for consumers that are far behind: about 20 MB.
	maxUnmatched = 300_000
)

// stages sums the time that records spend in each stage, by bucket of their total latency.
// A record's acknowledgement and its delivery come in either order, and the later one completes it.
type stages struct {
	groups         []map[audit.ProducerPartition]*unmatchedRecords
	unmatchedCount int
	// hasOverflowed is set when maxUnmatched was exceeded, so that the sums are incomplete.
	hasOverflowed bool
	buckets       stageBuckets
}

type stageBuckets [32 * bucketsPerOctave]result.StageSum

// stageTimestamps describes the records of one batch that were scheduled within a millisecond, with the end of each stage but the last.
type stageTimestamps struct {
	first, end      int64
	isMeasured      bool
	meanScheduledAt float64
	ends            [result.StageCount - 1]audit.Micros
}

func (t *stageTimestamps) canInclude(sinceFirst audit.Micros, isMeasured bool) bool {
	return 0 <= sinceFirst && sinceFirst < 1000 && isMeasured == t.isMeasured
}

type delivery struct {
	first, end int64
	at         audit.Micros
}

type unmatchedRecords struct {
	acked     []stageTimestamps
	delivered []delivery
}

func newStages(groupCount int) *stages {
	s := &stages{}
	for range groupCount {
		s.groups = append(s.groups, map[audit.ProducerPartition]*unmatchedRecords{})
	}
	return s
}

func (s *stages) addBatch(r *audit.BatchResult, warmupEnd audit.Micros) {
	next := r.First
	for spans := r.Spans; len(spans) > 0 && !s.hasOverflowed; {
		first := spans[0].ScheduledAt
		t := stageTimestamps{first: next, isMeasured: first >= warmupEnd}
		var totalLateness audit.Micros
		for ; len(spans) > 0 && t.canInclude(spans[0].ScheduledAt-first, spans[0].ScheduledAt >= warmupEnd); spans = spans[1:] {
			t.meanScheduledAt += float64(spans[0].ScheduledAt) * float64(spans[0].Count)
			totalLateness += audit.Micros(spans[0].LatenessMicros) * audit.Micros(spans[0].Count)
			next += int64(spans[0].Count)
		}
		t.end = next
		t.meanScheduledAt /= float64(t.end - t.first)
		appendedAt := audit.Micros(t.meanScheduledAt) + totalLateness/audit.Micros(t.end-t.first)
		t.ends = [...]audit.Micros{appendedAt, r.ReadyAt, r.WrittenAt, r.AckedAt, r.CompletedAt}
		if len(s.groups) == 0 {
			s.addToBucket(t, t.end-t.first, r.CompletedAt)
		}
		for group := range s.groups {
			u := s.getUnmatched(group, r.ProducerPartition)
			u.acked = append(u.acked, t)
			s.matchRecords(u)
		}
	}
}

func (s *stages) addDelivery(group int, sequences audit.SequenceRange, at audit.Micros) {
	if !s.hasOverflowed {
		u := s.getUnmatched(group, sequences.ProducerPartition)
		u.delivered = append(u.delivered, delivery{sequences.First, sequences.First + sequences.Count, at})
		s.matchRecords(u)
	}
}

func (s *stages) getUnmatched(group int, key audit.ProducerPartition) *unmatchedRecords {
	u := s.groups[group][key]
	if u == nil {
		u = &unmatchedRecords{}
		s.groups[group][key] = u
	}
	return u
}

// matchRecords joins acknowledged and delivered records after one addition to u. Lost and aborted records have no
// counterpart, and are skipped when later ones arrive.
func (s *stages) matchRecords(u *unmatchedRecords) {
	s.unmatchedCount++
	for len(u.acked) > 0 && len(u.delivered) > 0 {
		t, d := u.acked[0], u.delivered[0]
		if overlap := min(t.end, d.end) - max(t.first, d.first); overlap > 0 {
			s.addToBucket(t, overlap, d.at)
		}
		if t.end <= d.end {
			u.acked = dropFirst(u.acked)
			s.unmatchedCount--
		}
		if d.end <= t.end {
			u.delivered = dropFirst(u.delivered)
			s.unmatchedCount--
		}
	}
	if s.unmatchedCount > maxUnmatched {
		s.hasOverflowed = true
	}
}

// dropFirst keeps the slice's memory when it empties, which it nearly always does.
func dropFirst[T any](queue []T) []T {
	if len(queue) == 1 {
		return queue[:0]
	}
	return queue[1:]
}

// addToBucket adds records whose latency ended at endedAt. A consumer can receive a record before its producer
// has the acknowledgement, so every stage is truncated there.
func (s *stages) addToBucket(t stageTimestamps, records int64, endedAt audit.Micros) {
	if !t.isMeasured {
		return
	}
	index := int(math.Log2(max(float64(endedAt)-t.meanScheduledAt, 1)) * bucketsPerOctave)
	b := &s.buckets[min(index, len(s.buckets)-1)]
	b.Records += float64(records)
	from := t.meanScheduledAt
	for stage := range b.Micros {
		to := float64(endedAt)
		if stage < len(t.ends) {
			to = min(to, max(from, float64(t.ends[stage])))
		}
		b.Micros[stage] += (to - from) * float64(records)
		from = to
	}
}

func (s *stages) summarize() *result.Stages { return s.summarizeSince(&stageBuckets{}) }

// summarizeSince leaves out the records of earlier, which is a copy of s.buckets.
func (s *stages) summarizeSince(earlier *stageBuckets) *result.Stages {
	sums := result.StageSums{}
	for i, b := range s.buckets {
		if b.Records -= earlier[i].Records; b.Records > 0 && !s.hasOverflowed {
			for stage := range b.Micros {
				b.Micros[stage] -= earlier[i].Micros[stage]
			}
			sums.Add(i, b)
		}
	}
	return sums.Stages()
}
