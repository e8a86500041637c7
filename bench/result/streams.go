package result

import (
	"slices"
	"strings"
)

const (
	// StreamAxis is the setting that names a trial's stream.
	StreamAxis = "stream"
	// OtherStreamPrefix begins the axes that hold another stream's setting, such as streams:batch:linger.
	OtherStreamPrefix = "streams:"
)

// Stream is one of the workloads that a run sent at the same time.
type Stream struct {
	Name string `json:"name"`
	// SLO is the stream's latency target, for ParseSLO. It may be empty.
	SLO string `json:"slo,omitempty"`
}

// StreamName returns the trial's stream, which is empty in a run without streams.
func (s Settings) StreamName() string { return s[StreamAxis] }

// ListTargets returns the streams that have a latency target. A run without streams has at most one, without a name.
func (r *Run) ListTargets() []Stream {
	return slices.DeleteFunc(append([]Stream{{SLO: r.SLO}}, r.Streams...), func(s Stream) bool { return s.SLO == "" })
}

// DescribeSLO returns the run's latency targets, as in "p99<20ms for payments, p99<1s for clicks", or "".
func (r *Run) DescribeSLO() string {
	var texts []string
	for _, s := range r.ListTargets() {
		if s.Name != "" {
			s.SLO += " for " + s.Name
		}
		texts = append(texts, s.SLO)
	}
	return strings.Join(texts, ", ")
}

// ScenarioCapacity describes all streams at a Capacity, whose rates are those of the first scaled stream.
type ScenarioCapacity struct {
	// Scaled names the streams whose rates the search varied.
	Scaled []string `json:"scaled"`
	// Factor is their rate over that in the plan. It is 0 for a stream whose planned rate is max.
	Factor float64 `json:"factor,omitempty"`
	// TotalRecordsPerSec is the sum of the offered rates.
	TotalRecordsPerSec float64 `json:"total_records_per_sec"`
	// Failing names the streams that failed at Capacity.FailedAt.
	Failing []string `json:"failing,omitempty"`
	// OtherTrials holds the Trial.Number of each trial that ran together with one of Capacity.Trials.
	OtherTrials []int `json:"other_trials"`
}
