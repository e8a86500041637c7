package metrics

import (
	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// Interval is what a meter measured between two calls of LogInterval.
type Interval struct {
	Seconds float64
	// RecordCount is the number of records that throughput counts.
	RecordCount int64
	// Ack and EndToEnd are valid only during the call that receives them. EndToEnd is nil without consumers.
	Ack, EndToEnd *hdr.Histogram
	// Lag is the number of records acknowledged and not consumed at the interval's end, per group.
	Lag int64
	// Trial has the record counts so far, and the figures from which a bottleneck is found. Its stages are those of
	// the last few intervals.
	Trial result.Trial
}

// recentStages limits the stages to the last intervalsPerCheckpoint intervals, or up to twice as many.
type recentStages struct {
	older, newer  stageBuckets
	intervalCount int
}

const intervalsPerCheckpoint = 5

func (r *recentStages) summarize(s *stages) *result.Stages {
	summary := s.summarizeSince(&r.older)
	if r.intervalCount++; r.intervalCount%intervalsPerCheckpoint == 0 {
		r.older, r.newer = r.newer, s.buckets
	}
	return summary
}

// describeInterval must follow the swap of the histograms, and precede their addition to the totals.
func (m *Meter) describeInterval(from, until audit.Micros) Interval {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Unlike result.Summarize, this takes too little time to delay the callers that wait for the lock.
	getTail := func(h *hdr.Histogram) *result.Histogram {
		if h.TotalCount() == 0 {
			return nil
		}
		return &result.Histogram{Count: h.TotalCount(), Mean: h.Mean() / 1000, P99: result.Percentile(h, 99), P999: result.Percentile(h, 99.9)}
	}
	interval := Interval{
		Seconds: (until - from).Seconds(), RecordCount: m.ack.spare.TotalCount(), Ack: m.ack.spare,
		Trial: result.Trial{
			MeasuredSeconds: (until - m.window.From).Seconds(), Records: m.records, Stages: m.recentStages.summarize(m.stages),
			Latency: result.Latencies{Lateness: getTail(m.lateness), TransactionOpen: getTail(m.transactionOpen), Commit: getTail(m.commit.total)},
		},
	}
	if groupCount := int64(len(m.stages.groups)); groupCount > 0 {
		countSoFar := func(h *intervalHistogram) int64 { return h.total.TotalCount() + h.spare.TotalCount() }
		interval.EndToEnd, interval.Lag = m.endToEnd.spare, max(0, countSoFar(m.ack)-countSoFar(m.endToEnd)/groupCount)
	}
	return interval
}
