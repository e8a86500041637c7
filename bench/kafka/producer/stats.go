package producer

import (
	"slices"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/result"
)

// Stats holds the counters of one producer.
type Stats struct {
	// Wire lacks Seconds and PartitionSkew, which MergeStats sets.
	result.Wire
	// TransactionProtocol is 1 or 2, or 0 without transactions.
	TransactionProtocol int
	// BusyTime is the time that the event loop spent running rather than waiting.
	BusyTime audit.Micros
	// BufferPoolExhausted is set if a closed loop exhausted the buffer pool before it reached max.in.flight.
	BufferPoolExhausted bool
	// LimitingRoundTrip is the mean request time if max.in.flight limited the throughput, and otherwise 0.
	LimitingRoundTrip audit.Micros
	// LastError is the most recent error, which explains a producer without any acknowledged record.
	LastError error
	// partitionRecords counts records per partition of the first topic. Other topics get the same traffic, or only
	// dead letters.
	partitionRecords []int64
}

// brokerStats holds one producer's counters for one broker.
type brokerStats struct {
	requests, responses, records int64
	totalRoundTrip, throttleTime audit.Micros
	minRoundTrip                 audit.Micros
}

// addBatch counts a batch on its first attempt.
func (s *Stats) addBatch(b *producerBatch) {
	s.Batches++
	s.Records += b.Count
	s.LogicalBytes += b.LogicalBytes
	s.WireBytes += b.WireBytes
	if int(b.Partition) < len(s.partitionRecords) {
		s.partitionRecords[b.Partition] += b.Count
	}
}

// collectStats returns p.stats plus the coordinator's retries and the per-broker counters.
func (p *Producer) collectStats() Stats {
	s := p.stats
	result.AddCounts(s.Retries, p.coordinator.retries)
	for _, b := range p.brokers {
		s.Requests += b.stats.requests
		s.ThrottleSeconds += b.stats.throttleTime.Seconds() / float64(len(p.brokers))
		s.Brokers = append(s.Brokers, result.BrokerLoad{
			ID: b.id, LeaderCount: p.countLedPartitions(b), Requests: b.stats.requests, Records: b.stats.records,
			MeanMillis: float64(b.stats.totalRoundTrip) / 1000 / float64(max(b.stats.responses, 1)),
		})
	}
	s.LimitingRoundTrip = p.findLimitingRoundTrip()
	return s
}

// findLimitingRoundTrip returns the mean round trip if the connections were mostly at max.in.flight and the mean is
// close to minRoundTrip, and otherwise 0. If a broker is the bottleneck, requests queue there and the mean is higher.
func (p *Producer) findLimitingRoundTrip() audit.Micros {
	const roundTripThreshold, maxSlowdown, minOccupancy = audit.Micros(2000), 1.5, 0.5
	var totalRoundTrip, totalMinRoundTrip audit.Micros
	var responses, inFlightCapacity int64
	for _, b := range p.brokers {
		if b.stats.responses > 0 {
			totalRoundTrip += b.stats.totalRoundTrip
			totalMinRoundTrip += b.stats.minRoundTrip * audit.Micros(b.stats.responses)
			responses += b.stats.responses
			inFlightCapacity += int64(p.MaxInFlight)
		}
	}
	if p.Acks == config.AcksNone || responses < 2*inFlightCapacity || responses == 0 ||
		totalMinRoundTrip < roundTripThreshold*audit.Micros(responses) ||
		float64(totalRoundTrip) > maxSlowdown*float64(totalMinRoundTrip) ||
		float64(totalRoundTrip) < minOccupancy*float64(inFlightCapacity)*float64(p.lastAckAt) {
		return 0
	}
	return totalRoundTrip / audit.Micros(responses)
}

// MergeStats sums the traffic of producers that ran concurrently for the given number of seconds.
func MergeStats(all []Stats, seconds float64) (w *result.Wire) {
	partitions, records := make([]int64, len(all[0].partitionRecords)), int64(0)
	for _, s := range all {
		w = result.AddWire(w, &s.Wire)
		for i, count := range s.partitionRecords {
			partitions[i] += count
			records += count
		}
	}
	w.Seconds, w.ThrottleSeconds = seconds, w.ThrottleSeconds/float64(len(all))
	w.PartitionSkew = float64(slices.Max(partitions)) * float64(len(partitions)) / float64(max(records, 1))
	return w
}
