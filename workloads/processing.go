package workloads

import (
	"context"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/wait"
)

// isPacedByConsumers reports whether the stream is a closed loop that waits for its consumers. Producers that waited
// only for the brokers would report a rate that consumers with a processing time cannot follow.
func (c *StreamConfig) isPacedByConsumers() bool {
	return c.Rate == 0 && (c.Settings.HasProcessingTime() || c.Settings.MaxOutstanding > 0) && c.Settings.Workload.Descriptor().ConsumesLive
}

// getLeadTime returns a generous bound on the time from appending a record to polling it.
func (c *StreamConfig) getLeadTime() time.Duration {
	s := c.Settings
	leadTime := time.Second + s.Linger + c.getFetchDelay()
	if s.Transactions && s.CommitRecords == 0 {
		leadTime += 2 * s.CommitInterval
	}
	return leadTime
}

// newLeadLimit returns the traffic.SourceConfig.RemainingLead of one of producerCount producers. Without
// --max-outstanding it keeps them just so far ahead of the slowest group that no member waits for a record.
func newLeadLimit(m *measurement, producerCount int) func(appendedCount int64) int64 {
	const minRecordsPerMember = 2
	s := m.env.Settings
	recordsPerMember := max(int64(m.env.getLeadTime()/max(s.ProcessingTime.Mean(), 1)), minRecordsPerMember)
	if s.GroupProtocol == config.ShareProtocol { // a member holds the records of one poll, and prefetches the next
		recordsPerMember += 2 * min(int64(s.GetMaxPollRecords()), recordsPerMember)
	}
	maxLead := int64(s.Members)*recordsPerMember/int64(producerCount) + 1 + 2*int64(s.CommitRecords)
	if s.MaxOutstanding > 0 {
		maxLead = int64(s.MaxOutstanding / producerCount)
	}
	return func(appendedCount int64) int64 {
		records := m.meter.Records()
		finishedCount := m.meter.CountProcessed() + records.Failed + records.Unknown
		if s.Isolation == config.ReadCommitted {
			finishedCount += records.Aborted
		}
		return maxLead - (appendedCount - finishedCount/int64(producerCount))
	}
}

// stopOnConsumerStall stops sending once the slowest group has had records to process, and processed none, for a
// timeout. A lost record counts towards the lead forever, so a counted trial would otherwise never end.
func (l *load) stopOnConsumerStall(ctx context.Context) {
	env := l.env
	timeout := max(stallTimeout, env.getDrainTimeout()) + env.getLeadTime() + env.Settings.ProcessingTime.Max
	for lastCount, progressedAt := int64(0), time.Now(); wait.Sleep(ctx, time.Second) == nil; {
		records, count := l.meter.Records(), l.meter.CountProcessed()
		if env.Settings.Isolation != config.ReadCommitted {
			records.Acked += records.Aborted
		}
		if count > lastCount || count >= records.Acked {
			lastCount, progressedAt = count, time.Now()
		} else if time.Since(progressedAt) >= timeout {
			l.consumerStall = timeout
			l.generator.StopSending()
			return
		}
	}
}
