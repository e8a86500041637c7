package workloads

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/metrics"
	"ackbench/workloads/traffic"
)

// consumeStats accumulates what one pass over some topics has consumed. The members of a group share one.
type consumeStats struct {
	env          *environment
	topics       topicSet
	topicsByName map[string]topic
	// meter receives the latencies of group groupIndex. It is nil if the pass only counts.
	meter      *metrics.Meter
	groupIndex int

	mu sync.Mutex
	// nextOffsets and leaderEpochs are by partition index. The epoch is that of the partition's first record.
	nextOffsets  []int64
	leaderEpochs []int32
	consumed     audit.ConsumedRecords
	// transformedInputs has the inputs whose output was consumed. It is nil except in a transform.
	transformedInputs *audit.ConsumedRecords
	// recordCounts is by topic, and includes foreign records.
	recordCounts                              map[string]int64
	byteCount, foreignCount, redeliveredCount int64
	lastConsumedAt                            audit.Micros
	// lastLateAt is when a record last had a latency above lateThreshold.
	lastLateAt, lateThreshold audit.Micros
	// mayBeTruncated is set if a leader changed, so that consumed records may since have been removed from the log.
	mayBeTruncated bool
	lastError      error
	// sharedOffsets has the delivered offsets by partition index. It is nil except for a share group, whose nextOffsets
	// may be ahead of offsets that it has yet to deliver.
	sharedOffsets []audit.OffsetSet
	// abortedFillCount is the number of records that were aborted while the consume workload filled the topics.
	abortedFillCount int64

	// addRecords reuses these.
	ranges          []audit.SequenceRange
	spans           []audit.Span
	firstDeliveries []*kgo.Record
}

func newConsumeStats(env *environment, topics topicSet, meter *metrics.Meter, groupIndex int) *consumeStats {
	s := &consumeStats{env: env, topics: topics, meter: meter, groupIndex: groupIndex, topicsByName: map[string]topic{}, recordCounts: map[string]int64{}}
	for _, topic := range topics {
		s.topicsByName[topic.Name] = topic
		s.nextOffsets = append(s.nextOffsets, topic.startOffsets...)
	}
	s.leaderEpochs = make([]int32, len(s.nextOffsets))
	if env.Settings.Workload.Descriptor().Transforms {
		s.transformedInputs = &audit.ConsumedRecords{}
	}
	return s
}

// readRecordID returns r's RecordID, and whether this stream produced r.
func (e *environment) readRecordID(r *kgo.Record) (audit.RecordID, bool) {
	encoded := r.Value
	if e.Traffic.HasRecordIDHeader() {
		if len(r.Headers) == 0 || r.Headers[0].Key != audit.RecordIDHeader {
			return audit.RecordID{}, false
		}
		encoded = r.Headers[0].Value
	}
	id, isOwn := audit.ReadRecordID(encoded, e.trialID)
	return id, isOwn && int(id.Producer) <= e.Settings.Producers
}

// addRecords accounts for records of one partition that were polled at polledAt and processed at now.
func (s *consumeStats) addRecords(records []*kgo.Record, polledAt, now audit.Micros) {
	if len(records) == 0 {
		return
	}
	last := records[len(records)-1]
	topic := s.topicsByName[last.Topic]
	if int(last.Partition) >= topic.Partitions {
		return // added since the stream was opened
	}
	partition := topic.firstIndex + last.Partition
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nextOffsets[partition] == topic.startOffsets[last.Partition] {
		s.leaderEpochs[partition] = records[0].LeaderEpoch
	}
	s.mayBeTruncated = s.mayBeTruncated || last.LeaderEpoch != s.leaderEpochs[partition]

	ranges, spans, nextOffset := s.ranges[:0], s.spans[:0], s.nextOffsets[partition]
	minOffset := nextOffset
	if s.sharedOffsets != nil {
		minOffset = topic.startOffsets[last.Partition]
		records = s.takeFirstDeliveries(records, partition, minOffset)
	}
	var recordCount, byteCount int
	for _, r := range records {
		if r.Attrs.IsControl() {
			continue
		} else if r.Offset < minOffset {
			s.redeliveredCount++
			continue
		}
		recordCount++
		byteCount += traffic.CountLogicalBytes(r)
		id, isOwn := s.env.readRecordID(r)
		if !isOwn {
			s.foreignCount++
			continue
		}
		ranges = appendToRanges(ranges, audit.ProducerPartition{Producer: id.Producer, Partition: partition}, id.Sequence, r.Offset)
		if n := len(spans); n > 0 && spans[n-1].ScheduledAt == id.ScheduledAt {
			spans[n-1].Count++
		} else {
			spans = append(spans, audit.Span{ScheduledAt: id.ScheduledAt, Count: 1})
		}
		if s.transformedInputs != nil {
			s.transformedInputs.Add(identifyInput(r))
		}
	}
	s.ranges, s.spans, s.nextOffsets[partition] = ranges, spans, max(nextOffset, last.Offset+1)
	s.recordCounts[topic.Name] += int64(recordCount)
	s.byteCount += int64(byteCount)
	s.lastConsumedAt = max(s.lastConsumedAt, now)
	if len(spans) > 0 && now-spans[0].ScheduledAt > s.lateThreshold {
		s.lastLateAt = now
	}
	for _, r := range ranges {
		s.consumed.Add(r)
	}
	if s.meter != nil {
		s.meter.OnRecordsConsumed(s.groupIndex, now, ranges, spans)
		if s.env.Settings.HasProcessingTime() || s.env.Settings.MaxOutstanding > 0 {
			s.meter.OnRecordsProcessed(s.groupIndex, polledAt, now, spans)
		}
	}
}

// appendToRanges extends the last range with a record if it is consecutive, and otherwise starts a new range.
func appendToRanges(ranges []audit.SequenceRange, key audit.ProducerPartition, sequence, offset int64) []audit.SequenceRange {
	if n := len(ranges); n > 0 {
		if last := &ranges[n-1]; last.ProducerPartition == key && last.First+last.Count == sequence && last.BaseOffset+last.Count == offset {
			last.Count++
			return ranges
		}
	}
	return append(ranges, audit.SequenceRange{ProducerPartition: key, First: sequence, Count: 1, BaseOffset: offset})
}

func (s *consumeStats) getNextOffset(topicName string, partition int32) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if topic := s.topicsByName[topicName]; int(partition) < topic.Partitions {
		return s.nextOffsets[topic.firstIndex+partition]
	}
	return 0
}

// getLag returns how many offsets remain before endOffsets.
func (s *consumeStats) getLag(endOffsets []int64) (lag int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sharedOffsets != nil {
		return s.getShareLag(endOffsets)
	}
	for partition, endOffset := range endOffsets {
		lag += max(0, endOffset-s.nextOffsets[partition])
	}
	return lag
}

func (s *consumeStats) countRecords() (total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, recordCount := range s.recordCounts {
		total += recordCount
	}
	return total
}

func (s *consumeStats) recordError(err error) {
	_, isDataLoss := errors.AsType[*kgo.ErrDataLoss](err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastError, s.mayBeTruncated = err, s.mayBeTruncated || isDataLoss
}

// setLateThreshold starts tracking the records whose latency exceeds threshold.
func (s *consumeStats) setLateThreshold(threshold audit.Micros) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastLateAt, s.lateThreshold = 0, threshold
}

func (s *consumeStats) getLastLateTime() audit.Micros {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastLateAt
}

// explainNoRecords returns the error of a stopped pass that consumed nothing.
func (s *consumeStats) explainNoRecords() error {
	if s.lastError != nil {
		return fmt.Errorf("the consumers received nothing: %w", explainConsumeError(s.env, s.topics, s.lastError))
	}
	return fmt.Errorf("the consumers received nothing from topic %s: it is empty, has too few replicas in sync, or has an open transaction that blocks consumers", s.topics[0].Name)
}

// describeLogs describes each partition of a stopped pass to the audit. logStartOffsets may be nil if no record is missing.
func (s *consumeStats) describeLogs(logStartOffsets, endOffsets []int64) (logs []audit.PartitionLog, isComplete bool) {
	isComplete = true
	for _, topic := range s.topics {
		for partition, startOffset := range topic.startOffsets {
			i := len(logs)
			log := audit.PartitionLog{
				Topic: topic.Name, Partition: int32(partition), TrialStartOffset: startOffset, EndOffset: endOffsets[i],
				Compacted: strings.Contains(topic.Config["cleanup.policy"], "compact"),
			}
			if logStartOffsets != nil {
				log.StartOffset = logStartOffsets[i]
			}
			log.ReadToEnd = max(s.nextOffsets[i], log.StartOffset) >= log.EndOffset
			logs, isComplete = append(logs, log), isComplete && log.ReadToEnd
		}
	}
	return logs, isComplete
}
