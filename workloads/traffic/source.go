package traffic

import (
	"math"
	"math/rand/v2"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
)

// SourceConfig describes one producer's part of a load.
type SourceConfig struct {
	ProducerID, ProducerCount, TopicCount int
	// Rate is the records/s of all producers, or 0 for a closed loop. MaxRate limits it, unless that is 0.
	Rate, MaxRate float64
	// MaxByteRate is MaxRate in bytes/s if --max-rate was given in bytes, and otherwise 0.
	MaxByteRate float64
	// RecordCount and WarmupRecordCount are totals of all producers, and 0 in a timed trial.
	RecordCount, WarmupRecordCount int64
	// OnWarmupEnd receives the scheduled time of the first record after WarmupRecordCount.
	OnWarmupEnd func(audit.Micros)
	// RemainingLead may be nil. It returns how many more records the source may be ahead of their consumer.
	RemainingLead func(appendedCount int64) int64
}

// Source is the producer.Source of generated records.
type Source struct {
	SourceConfig
	records *RecordGenerator
	// schedule is nil in a closed loop, and limiter without --max-rate.
	schedule *schedule
	limiter  *tokenBucket
	// limitsBytes is set if the limiter's tokens are bytes instead of records.
	limitsBytes bool
	// The source is done after quota records or at end, and ends the warm-up after warmupQuota records.
	appendedCount, quota, warmupQuota int64
	end, transactionEnd               audit.Micros
}

// NewSource returns a Source that appends nothing before a call of SetEnd.
func (t *Traffic) NewSource(c SourceConfig) *Source {
	id, producerCount := c.ProducerID, c.ProducerCount
	getQuota := func(total int64) int64 { return (total + int64(producerCount-1-id)) / int64(producerCount) }
	s := &Source{SourceConfig: c, records: t.NewRecordGenerator(id, c.TopicCount), quota: math.MaxInt64, warmupQuota: -1}
	if c.RecordCount > 0 {
		if s.quota = getQuota(c.RecordCount); c.WarmupRecordCount > 0 {
			s.warmupQuota = getQuota(c.WarmupRecordCount)
		}
	}
	if c.Rate > 0 {
		var arrivals *rand.Rand
		if t.settings.Arrivals == config.Poisson {
			arrivals = rand.New(rand.NewPCG(t.seed, uint64(id)<<8|3))
		}
		s.schedule = newSchedule(NewTimeline(&t.settings.Traffic, c.Rate, t.warmup), id, producerCount, arrivals)
	}
	if c.MaxRate > 0 {
		maxRate, tokensPerRecord := c.MaxRate, 1.0
		// A paced trial is limited at the mean size, or runs of large records would add to its latency.
		if s.limitsBytes = c.Rate == 0 && c.MaxByteRate > 0 && t.hasVariableSize(); s.limitsBytes {
			maxRate, tokensPerRecord = c.MaxByteRate, t.MeanSize()
		}
		s.limiter = &tokenBucket{tokensPerMicro: maxRate / 1e6 / float64(producerCount), tokens: 1}
		if c.Rate == 0 { // the producers start in turn, or their first records together would exceed a low limit
			s.limiter.tokens -= tokensPerRecord * float64(id) / float64(producerCount)
		}
	}
	return s
}

// SetEnd makes Fill append the records that are scheduled before end. A later call continues the same schedule.
func (s *Source) SetEnd(end audit.Micros) { s.end = end }

// SetTransactionEnd lets a transaction that is open at the end of SetEnd accept the records that are scheduled before
// transactionEnd, so that it has its full length.
func (s *Source) SetTransactionEnd(transactionEnd audit.Micros) { s.transactionEnd = transactionEnd }

func (s *Source) getEnd(acc *producer.RecordAccumulator) audit.Micros {
	if acc.IsTransactionOpen() {
		return max(s.end, s.transactionEnd)
	}
	return s.end
}

// CountUnsent returns how many records were scheduled before end and never appended.
func (s *Source) CountUnsent(end audit.Micros) int64 {
	switch {
	case s.RecordCount > 0:
		return s.quota - s.appendedCount
	case s.schedule != nil:
		return s.schedule.countRemaining(end)
	}
	return 0
}

// Fill implements producer.Source.
func (s *Source) Fill(acc *producer.RecordAccumulator, now audit.Micros) (next audit.Micros, done bool) {
	end := s.getEnd(acc)
	if s.schedule == nil && now >= end {
		return audit.Never, true
	}
	if s.appendedCount == s.warmupQuota {
		s.warmupQuota = -1
		if s.schedule != nil {
			s.OnWarmupEnd(s.schedule.nextTime())
		} else {
			s.OnWarmupEnd(now)
		}
	}

	limit := s.quota - s.appendedCount
	if s.warmupQuota > 0 {
		limit = s.warmupQuota - s.appendedCount
	}
	if s.RemainingLead != nil {
		limit = min(limit, s.RemainingLead(s.appendedCount))
	}
	var added, spentTokens int64
	if s.limitsBytes {
		added, spentTokens = s.appendBytes(acc, limit, s.limiter.refill(now))
	} else {
		if s.limiter != nil {
			limit = min(limit, s.limiter.refill(now))
		}
		added = s.appendRecords(acc, limit, min(now, end-1))
		spentTokens = added
	}
	s.appendedCount += added

	next, end = now, s.getEnd(acc)
	if s.schedule != nil {
		next = s.schedule.nextTime()
		// The producer must wake for the last record, because that one flushes the batches.
		last := min(limit-added, s.schedule.countRemaining(end)) - 1
		acc.AllowSleepUntil(s.schedule.earliestTimeAfter(max(0, min(last, acc.RemainingCapacity(&s.records.largest)))))
	}
	done = s.appendedCount == s.quota || next >= end
	if s.limiter != nil {
		next = max(next, s.limiter.spendTokens(spentTokens))
	}
	if s.RemainingLead != nil {
		const pollInterval = 1000
		next = max(next, now+pollInterval)
	}
	return next, done
}

// appendRecords offers up to limit records that are scheduled up to scheduledBy, and returns how many acc accepted.
func (s *Source) appendRecords(acc *producer.RecordAccumulator, limit int64, scheduledBy audit.Micros) (added int64) {
	r := s.records
	r.ScheduledAt = producer.ScheduledOnAppend
	for ; added < limit; added++ {
		if s.schedule != nil {
			if r.ScheduledAt = s.schedule.nextTime(); r.ScheduledAt > scheduledBy {
				break
			}
		}
		if !acc.Append(&r.Record) {
			break
		}
		if s.schedule != nil {
			s.schedule.advance()
		} else if r.isUniform {
			more := acc.AppendRepeated(&r.Record, r.text[r.textOffset:], limit-added-1)
			added, r.textOffset = added+more, r.textOffset+int(more)*len(r.Value)
		}
		r.Advance()
	}
	return added
}

// appendBytes offers up to limit records of a closed loop, and stops with the one that reaches byteLimit.
func (s *Source) appendBytes(acc *producer.RecordAccumulator, limit, byteLimit int64) (added, addedBytes int64) {
	r := s.records
	for r.ScheduledAt = producer.ScheduledOnAppend; added < limit && addedBytes < byteLimit && acc.Append(&r.Record); added++ {
		addedBytes += int64(r.LogicalBytes())
		r.Advance()
	}
	return added, addedBytes
}
