package producer

import (
	"math"

	"ackbench/bench/audit"
)

// flushAllowance is how much longer than its commit interval a closed loop's transaction may take to be acknowledged.
const flushAllowance = 1.0625

// transactionBudget sizes the transactions of a closed loop from the recent ones. A closed loop has no schedule, so
// nothing else limits what it buffers while a transaction opens, and thereby how long the flush takes.
type transactionBudget struct {
	// records and duration average the transactions from their first append to their last acknowledgement.
	records, duration movingAverage
	// minDuration averages the time until every partition had an acknowledgement. Fewer records would not shorten it,
	// so a lower target would shrink the transactions towards one record.
	minDuration movingAverage
	// warmOpen averages the time to the first acknowledgement of transactions that directly follow a commit, and
	// coldOpen that of transactions that follow a pause.
	warmOpen, coldOpen movingAverage
}

// movingAverage is an exponentially weighted mean. It is 0 before the first value.
type movingAverage float64

func (a *movingAverage) add(value float64) {
	const weight = 0.5
	if *a == 0 {
		*a = movingAverage(value)
	}
	*a += weight * (movingAverage(value) - *a)
}

func (b *transactionBudget) hasThroughput() bool { return b.duration > 0 }

// countRecordsIn returns the records of the given time at the recent throughput.
func (b *transactionBudget) countRecordsIn(micros float64) int64 {
	return int64(math.Ceil(float64(b.records/b.duration) * micros))
}

// getRecordLimit returns how many records a transaction of the given age may hold to be acknowledged within
// flushAllowance times target: those of that time at the recent throughput, plus any by which ackedCount is ahead of it.
func (b *transactionBudget) getRecordLimit(target, age audit.Micros, ackedCount int64) int64 {
	if !b.hasThroughput() {
		return math.MaxInt64
	}
	return b.countRecordsIn(flushAllowance*max(float64(target), float64(b.minDuration))) + max(0, ackedCount-b.countRecordsIn(float64(age)))
}

// getResumeDelay returns the time that a pause saves the next transaction, which without it would wait for the
// previous one's markers.
func (b *transactionBudget) getResumeDelay() audit.Micros {
	return audit.Micros(max(0, b.warmOpen-b.coldOpen))
}
