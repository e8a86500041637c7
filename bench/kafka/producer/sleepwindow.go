package producer

import "ackbench/bench/audit"

// minSleepDuration lets records with close scheduled times share one wake-up, which costs more CPU than 1000 records.
// An idle Go program cannot wake sooner anyway.
const minSleepDuration = audit.Micros(1000)

// sleepWindow is a period in which the event loop sleeps although records are scheduled. Their batches would still be
// lingering, so appending them later delays no request. At low rates, one wake-up per record would be most of the
// producer's CPU time.
type sleepWindow struct {
	// start is when the producer would have woken for the first record, and end its planned wake-up time.
	start, end audit.Micros
}

var noSleepWindow = sleepWindow{start: audit.Never}

// appendTime is the time at which a record that is appended at now counts as appended, and starts to linger.
func (w sleepWindow) appendTime(scheduledAt, now audit.Micros) audit.Micros {
	return min(now, max(scheduledAt, w.start))
}

// lateness is the greater of appendTime's delay after scheduledAt and the wake-up's delay after w.end.
func (w sleepWindow) lateness(scheduledAt, now audit.Micros) audit.Micros {
	return max(0, w.appendTime(scheduledAt, now)-scheduledAt, now-max(scheduledAt, w.end))
}

// RemainingCapacity returns how many records fit before a batch fills, the buffer pool empties or a transaction begins or ends.
// No record may be larger than largest.
func (acc *RecordAccumulator) RemainingCapacity(largest *Record) int64 {
	p := acc.producer
	if t := &p.transaction; t.enabled && (t.state != stateAppending || t.needsAddPartitions) {
		return 0
	}
	freeBytes := p.BatchSize
	for _, t := range p.topics {
		freeBytes = min(freeBytes, p.maxBatchSize(t)-batchHeaderSize)
	}
	for _, b := range p.brokers {
		for _, tp := range b.queuedPartitions {
			if tp.openBatch != nil {
				freeBytes = min(freeBytes, tp.openBatch.maxSize-len(tp.openBatch.data))
			}
		}
	}
	const maxVarintGrowth = 6
	size := largest.SingleRecordBatchSize(p.RecordIDInHeader) - batchHeaderSize + maxVarintGrowth
	return max(0, min(acc.remainingRecords-1, int64(freeBytes/size), int64(p.bufferPool.countAllocatable(p.BatchSize))))
}

// AllowSleepUntil lets the producer sleep through the records that are scheduled before until. Their number must not exceed
// RemainingCapacity.
func (acc *RecordAccumulator) AllowSleepUntil(until audit.Micros) { acc.sleepLimit = until }

// planSleep sets the sleepWindow and the wake-up time for a source whose next record is scheduled at next.
func (p *Producer) planSleep(next, now audit.Micros) {
	acc := &p.accumulator
	if now < next && next < audit.Never {
		start := max(next, now+minSleepDuration)
		acc.sleepWindow = sleepWindow{start: start, end: min(acc.sleepLimit, start+p.linger)}
		next = max(start, acc.sleepWindow.end)
	}
	p.scheduleWakeUp(next)
}
