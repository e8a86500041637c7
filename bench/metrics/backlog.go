package metrics

// Backlog describes the records that waited for the producers, or for the consumers, of a trial.
type Backlog struct {
	// Trend is how long they waited in each quarter of the window.
	Trend Trend
	// DrainSeconds is how long the backlog lasted after its last record had entered it or, if that is longer,
	// the time of the slowest request that was outstanding then.
	DrainSeconds float64
	// PathDelaySeconds is the part of that time which a long network path explains.
	PathDelaySeconds float64
	// AbandonedCount is the number of records that were still waiting when the trial ended.
	AbandonedCount int64
}

// IsSaturated is the one test of whether a load was sustained, for every kind of trial. A stall
// that has cleared by the end is never saturation.
func (b Backlog) IsSaturated() bool {
	const (
		maxDrainSeconds, maxDrainFraction   = 0.5, 0.05
		maxGrowthSeconds, maxGrowthFraction = 0.05, 0.005
	)
	length, wait := b.Trend.Seconds, b.Trend.Latency
	queued := b.DrainSeconds - b.PathDelaySeconds
	if b.AbandonedCount > 0 || queued > max(maxDrainSeconds, maxDrainFraction*length) {
		return true
	}
	// A queue that is offered 1% more than it serves delays each record by 1% of the time so far. The last
	// two quarters may be in either order, because transactions and large batches are served at once.
	lower, higher := min(wait[2], wait[3]), max(wait[2], wait[3])
	growth := higher - wait[0]
	rising := b.Trend.Records[0] > 0 && min(lower-wait[0], higher-wait[1]) > growth/10
	return rising && growth > max(maxGrowthSeconds, maxGrowthFraction*length*3/4) && queued > growth/2
}
