package workloads

import (
	"context"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
	"ackbench/bench/metrics"
)

// logGrowth measures what the cluster accepted under acks=0, which only the log end offsets show.
// Its samplers run during every slice, and continue where the previous slice stopped them.
type logGrowth struct {
	*measurement
	topics topicSet
	// warmupEnd is zero without a warm-up.
	warmupEnd       logSample
	isWarmupSampled bool
	// unlogged is how many records of a paced load were written and not in the log, at the end of each quarter of the window.
	unlogged    [4]int64
	nextQuarter int
	// flushTime is how long after the last write the brokers had read their sockets.
	flushTime audit.Micros
	// loggedCount is the number of this stream's records in the log, and ownFraction their fraction of all new records.
	loggedCount int64
	ownFraction float64
}

type logSample struct {
	at          audit.Micros
	recordCount int64
}

func (g *logGrowth) sampleWarmupEnd(ctx context.Context) {
	const pollInterval = audit.Micros(5000)
	if g.isWarmupSampled || g.env.getWindow().From == 0 {
		return
	}
	for from := g.meter.Window().From; g.clock.Now() < from; from = g.meter.Window().From {
		if from == audit.Never {
			from = g.clock.Now() + pollInterval
		}
		if sleepUntil(ctx, g.clock, from) != nil {
			return
		}
	}
	var err error
	g.warmupEnd, err = g.takeSample(ctx) // without it, the throughput also covers the warm-up
	g.isWarmupSampled = err == nil || ctx.Err() == nil
}

// sampleUnlogged leaves the last quarter at 0 if the sockets were flushed before its end.
func (g *logGrowth) sampleUnlogged(ctx context.Context) {
	if g.env.Rate == 0 {
		return
	}
	from, until := g.env.getScheduledWindow()
	for ; g.nextQuarter < len(g.unlogged); g.nextQuarter++ {
		if sleepUntil(ctx, g.clock, from+(until-from)/4*audit.Micros(g.nextQuarter+1)) != nil {
			return
		}
		writtenCount := g.meter.Records().Acked
		if sample, err := g.takeSample(ctx); err == nil {
			g.unlogged[g.nextQuarter] = writtenCount - sample.recordCount
		}
	}
}

// takeSample is timed at the response, because a busy broker reads the offset just before it responds.
func (g *logGrowth) takeSample(ctx context.Context) (logSample, error) {
	endOffsets, err := g.topics.listOffsets(ctx, g.env.Admin, kafka.LogEndOffset)
	if err != nil {
		return logSample{}, err
	}
	sample := logSample{at: g.clock.Now()}
	for _, topic := range g.topics {
		for partition, startOffset := range topic.startOffsets {
			sample.recordCount += endOffsets[int(topic.firstIndex)+partition] - startOffset
		}
	}
	return sample, nil
}

// countLogged sets loggedCount once the producers have flushed their sockets.
func (g *logGrowth) countLogged(ctx context.Context, writtenCount int64) error {
	end, err := g.takeSample(ctx)
	// Other producers also move an existing topic's offsets. Their fraction is assumed to be constant.
	g.loggedCount = min(end.recordCount, writtenCount)
	g.ownFraction = float64(g.loggedCount) / float64(max(end.recordCount, 1))
	return err
}

// correctSnapshot replaces the meter's throughput and producer backlog, which under acks=0 end at the socket, with the log's.
func (g *logGrowth) correctSnapshot(s *metrics.Snapshot) {
	if rate := g.env.Rate; rate > 0 {
		var socketLag [4]float64
		for quarter, recordCount := range g.unlogged {
			lostCount := s.Records.Acked - g.loggedCount // these never arrive, so they are not backlog
			socketLag[quarter] = float64(max(recordCount-lostCount, 0)) / rate
		}
		socketLag[3] = max(socketLag[3], g.flushTime.Seconds())
		s.Producers.DrainSeconds = max(s.Producers.DrainSeconds, socketLag[3])
		for quarter, lag := range socketLag {
			s.Producers.Trend.Latency[quarter] += lag
		}
	}
	warmupRecords := float64(s.Records.Acked)
	if s.Latency.Ack != nil {
		warmupRecords -= float64(s.Latency.Ack.Count)
	}
	throughput := &s.Throughput
	if logged := g.ownFraction * float64(g.warmupEnd.recordCount); logged < warmupRecords { // the rest reached the log later
		warmupRecords, throughput.From = logged, g.warmupEnd.at
	}
	throughput.Seconds = max(throughput.Until-throughput.From, 1).Seconds()
	throughput.RecordsPerSec = max(float64(g.loggedCount)-warmupRecords, 0) / throughput.Seconds
}
