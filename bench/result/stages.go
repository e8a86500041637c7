package result

import (
	"maps"
	"slices"
)

// Stages splits mean latency into parts that add up to it.
type Stages struct {
	// Mean covers all records, Typical those between the 25th and 75th percentiles, Slowest the top 1%.
	Mean    StageDurations `json:"mean"`
	Typical StageDurations `json:"typical"`
	Slowest StageDurations `json:"slowest"`
	// Sums is the input of the fields above. It is kept only to merge shards, and is not saved.
	Sums StageSums `json:"-"`
}

// StageDurations is the mean time, in milliseconds, that a set of records spent in each stage.
type StageDurations struct {
	BehindSchedule float64 `json:"behind_schedule"`
	Batching       float64 `json:"in_batch"`
	Waiting        float64 `json:"waiting_to_send"` // for a request slot, or for the transaction to open
	Broker         float64 `json:"at_broker"`
	Commit         float64 `json:"waiting_for_commit"`
	Delivery       float64 `json:"delivery"`
}

// StageCount is the number of fields in StageDurations.
const StageCount = 6

// StageSums holds records by bucket of their total latency. Higher keys are slower.
type StageSums map[int]StageSum

// StageSum is a record count, and the total microseconds that those records spent in each stage.
type StageSum struct {
	Records float64
	Micros  [StageCount]float64
}

// Add adds more to a bucket.
func (s StageSums) Add(bucket int, more StageSum) {
	sum := s[bucket]
	sum.Records += more.Records
	for stage, micros := range more.Micros {
		sum.Micros[stage] += micros
	}
	s[bucket] = sum
}

// Stages computes the stage durations. It returns nil if s has no records.
func (s StageSums) Stages() *Stages {
	buckets := slices.Sorted(maps.Keys(s))
	var total float64
	for _, bucket := range buckets {
		total += s[bucket].Records
	}
	if total == 0 {
		return nil
	}
	// A bucket on the edge between two ranks counts in part.
	averageRanks := func(from, to float64) StageDurations {
		var ms [StageCount]float64
		var rank float64
		for _, bucket := range buckets {
			b := s[bucket]
			if overlap := min(rank+b.Records, to) - max(rank, from); overlap > 0 {
				for stage, micros := range b.Micros {
					ms[stage] += micros * overlap / b.Records / (to - from) / 1000
				}
			}
			rank += b.Records
		}
		return StageDurations{BehindSchedule: ms[0], Batching: ms[1], Waiting: ms[2], Broker: ms[3], Commit: ms[4], Delivery: ms[5]}
	}
	return &Stages{Mean: averageRanks(0, total), Typical: averageRanks(0.25*total, 0.75*total), Slowest: averageRanks(0.99*total, total), Sums: s}
}

// averageStages returns the mean of each duration, or nil if parts is empty. Saved trials have no Sums to merge.
func averageStages(parts []*Stages) *Stages {
	if len(parts) == 0 {
		return nil
	}
	count := float64(len(parts))
	add := func(mean *StageDurations, s StageDurations) {
		mean.BehindSchedule += s.BehindSchedule / count
		mean.Batching += s.Batching / count
		mean.Waiting += s.Waiting / count
		mean.Broker += s.Broker / count
		mean.Commit += s.Commit / count
		mean.Delivery += s.Delivery / count
	}
	mean := &Stages{}
	for _, part := range parts {
		add(&mean.Mean, part.Mean)
		add(&mean.Typical, part.Typical)
		add(&mean.Slowest, part.Slowest)
	}
	return mean
}
