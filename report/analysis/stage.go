package analysis

import (
	"gonum.org/v1/gonum/floats"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// Stage is one part of a record's latency.
type Stage struct {
	// ShortName fits a terminal column.
	ShortName, Name string
	GetMillis       func(*result.StageDurations) float64
}

// Stages lists the stages in the order in which a record passes them.
var Stages = []*Stage{
	{"behind", "behind schedule", func(s *result.StageDurations) float64 { return s.BehindSchedule }},
	{"batch", "in the batch", func(s *result.StageDurations) float64 { return s.Batching }},
	{"waiting", "waiting to be sent", func(s *result.StageDurations) float64 { return s.Waiting }},
	{"broker", "at the broker", func(s *result.StageDurations) float64 { return s.Broker }},
	{"commit", "waiting for the commit", func(s *result.StageDurations) float64 { return s.Commit }},
	{"delivery", "delivery to the consumer", func(s *result.StageDurations) float64 { return s.Delivery }},
}

func listStageMillis(split *result.StageDurations) []float64 {
	return xslices.Map(Stages, func(s *Stage) float64 { return s.GetMillis(split) })
}

// SumStages returns the total of split in milliseconds.
func SumStages(split *result.StageDurations) float64 { return floats.Sum(listStageMillis(split)) }

// Populations are the two sets of records whose latency is split into stages.
var Populations = []struct {
	Name, Title string
	GetSplit    func(*Row) *result.StageDurations
}{
	{"typical", "the typical record", func(r *Row) *result.StageDurations { return &r.Merged.Stages.Typical }},
	{"slowest", "the slowest 1%", func(r *Row) *result.StageDurations { return &r.Merged.Stages.Slowest }},
}
