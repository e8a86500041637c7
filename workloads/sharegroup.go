package workloads

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
)

// takeFirstDeliveries returns those of one partition's records that a share group has not delivered before, and counts
// the others. The group starts at the log start offset, so it also delivers what precedes startOffset.
func (s *consumeStats) takeFirstDeliveries(records []*kgo.Record, partition int32, startOffset int64) []*kgo.Record {
	s.firstDeliveries = s.firstDeliveries[:0]
	for _, r := range records {
		if r.Offset < startOffset {
			continue
		} else if s.sharedOffsets[partition].Add(r.Offset) {
			s.firstDeliveries = append(s.firstDeliveries, r)
		} else if !r.Attrs.IsControl() {
			s.redeliveredCount++
		}
	}
	return s.firstDeliveries
}

// getShareLag returns how many offsets before endOffsets a share group has yet to deliver. Under read_committed the
// brokers skip the offsets of aborted records.
func (s *consumeStats) getShareLag(endOffsets []int64) (lag int64) {
	for _, topic := range s.topics {
		for partition, startOffset := range topic.startOffsets {
			index := int(topic.firstIndex) + partition
			lag += s.sharedOffsets[index].CountMissing(startOffset, endOffsets[index])
		}
	}
	if s.env.Settings.Isolation == config.ReadCommitted {
		if lag -= s.abortedFillCount; s.meter != nil {
			lag -= s.meter.Records().Aborted
		}
	}
	return max(lag, 0)
}
