package result

import (
	"slices"

	"ackbench/bench/config"
)

// Search describes a trial's role in a capacity search.
type Search struct {
	// Row identifies the row being searched. It has no rate.
	Row   Settings    `json:"row"`
	Phase SearchPhase `json:"stage"`
	// Seconds is the requested measurement time. A trial with an unrecoverable backlog ends sooner.
	Seconds float64 `json:"seconds"`
	// FollowsTrial is false for the first trial after a run starts or resumes. The time before it is not the search's.
	FollowsTrial bool `json:"follows_trial,omitempty"`
}

// SearchPhase is the phase of the search to which a trial belongs.
type SearchPhase string

// The phases, in execution order.
const (
	// MeasuringPeak is a closed loop, from whose throughput the probed rates are derived.
	MeasuringPeak SearchPhase = "scouting"
	Probing       SearchPhase = "probing"
	Confirming    SearchPhase = "confirming"
	// ScalingClients retries a rate that failed with more producers and partitions.
	ScalingClients SearchPhase = "widening"
)

// Capacity is the highest rate at which one row met the latency target.
type Capacity struct {
	Mode     config.Mode `json:"mode"`
	Settings Settings    `json:"settings"`
	// RecordsPerSec is the offered rate that was confirmed, or 0 if no rate met the target.
	RecordsPerSec float64 `json:"records_per_sec"`
	BytesPerSec   float64 `json:"bytes_per_sec"`
	// Interval is nil if no higher rate failed, and in a run saved by version 0.1.0.
	Interval *CapacityInterval `json:"interval,omitempty"`
	// FailedAt is the nearest higher rate that failed, or 0 if none did.
	FailedAt float64 `json:"failed_at_records_per_sec,omitempty"`
	// IsLowerBound is set if something other than the cluster set the limit.
	IsLowerBound bool `json:"at_least"`
	// IsNoisy is set if the search ended with a wide interval, or before it had confirmed the rate.
	IsNoisy bool  `json:"rough"`
	Limit   Limit `json:"limit"`
	// Reason describes in sentences what was observed at the limit, and how to measure higher rates.
	Reason string `json:"reason"`
	// Trials holds the Trial.Number of each trial that confirmed the rate or, if none did, of the one at the lowest rate.
	Trials []int   `json:"trials"`
	Sizing *Sizing `json:"sizing,omitempty"`
	// Scenario is nil in a run without streams.
	Scenario *ScenarioCapacity `json:"streams,omitempty"`
}

// CapacityInterval is the 95% interval of the rate at which half of the trials pass, in records/s. It is widened to
// contain Estimate, which is Capacity.RecordsPerSec, and Capacity.FailedAt.
type CapacityInterval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

// Bracket is the state of a search that has not confirmed a capacity.
type Bracket struct {
	Mode     config.Mode `json:"mode"`
	Settings Settings    `json:"settings"`
	// PassedAt is the best rate that passed, and FailedAt the nearest higher rate that failed. Either may be 0.
	PassedAt float64 `json:"passed_at_records_per_sec,omitempty"`
	FailedAt float64 `json:"failed_at_records_per_sec,omitempty"`
}

// FormatRange returns the bracket with each rate formatted by formatRate.
func (b Bracket) FormatRange(formatRate func(float64) string) string {
	switch {
	case b.FailedAt == 0:
		return "at least " + formatRate(b.PassedAt)
	case b.PassedAt == 0:
		return "below " + formatRate(b.FailedAt)
	}
	return formatRate(b.PassedAt) + " to " + formatRate(b.FailedAt)
}

// Limit is the factor that limited a capacity.
type Limit string

// The limits.
const (
	LatencyLimit    Limit = "latency"
	ThroughputLimit Limit = "throughput"
	ErrorLimit      Limit = "errors"
	QuotaLimit      Limit = "quota"
	ConsumerLimit   Limit = "readers"
	ClientLimit     Limit = "client"
	MaxRateLimit    Limit = "max-rate"
	TimeLimit       Limit = "time"
)

// Sizing compares a capacity with a planned load.
type Sizing struct {
	TargetRecordsPerSec float64 `json:"target_records_per_sec"`
	// MeanRecordsPerSec is set if the target is the peak of a rate profile.
	MeanRecordsPerSec float64 `json:"mean_records_per_sec,omitempty"`
	// Headroom is the fraction of capacity to leave unused.
	Headroom         float64 `json:"headroom"`
	RetentionSeconds float64 `json:"retention_seconds"`

	// Fit and Margin, which is capacity / target - 1, are measured.
	Fit    Fit     `json:"carries"`
	Margin float64 `json:"margin"`
	// WireBytesPerRecord is measured too: framed and compressed.
	WireBytesPerRecord float64 `json:"wire_bytes_per_record"`

	// The remaining fields are extrapolated.
	FitWithOneBrokerDown Fit `json:"carries_with_one_broker_down"`
	// Brokers and Partitions are 0 if they cannot be extrapolated from the trials.
	Brokers    int `json:"brokers,omitempty"`
	Partitions int `json:"partitions,omitempty"`
	// Members is the fewest members of a group that can process the target. Both are 0 without --processing-time.
	Members             int `json:"members,omitempty"`
	MembersWithHeadroom int `json:"members_with_headroom,omitempty"`
	// Provisional is set on a count from trials too short to exhaust the page cache and burst credits.
	Provisional bool      `json:"provisional"`
	PerBroker   PerBroker `json:"per_broker"`
	// Notes explain omitted or uncertain values. Method gives the formulas and their assumptions.
	Notes  []string `json:"notes,omitempty"`
	Method []string `json:"method"`
}

// Fit says whether a cluster can sustain a load.
type Fit string

// The fits.
const (
	Fits Fit = "yes"
	// FitsTightly is within the capacity, but uses the headroom.
	FitsTightly Fit = "tight"
	DoesNotFit  Fit = "no"
	// MayFit is above a capacity that is only a lower bound.
	MayFit Fit = "unknown"
)

// PerBroker is the resources that each of BrokerCount brokers needs for the planned load.
type PerBroker struct {
	BrokerCount    int     `json:"of_brokers"`
	DiskBytes      float64 `json:"disk_bytes"`
	InBytesPerSec  float64 `json:"network_in_bytes_per_sec"`
	OutBytesPerSec float64 `json:"network_out_bytes_per_sec"`
	// CPUCores is the mean number of busy cores. It is 0 without broker metrics.
	CPUCores float64 `json:"cpu_cores,omitempty"`
}

// IsSearch reports whether the run is a capacity search.
func (r *Run) IsSearch() bool {
	return slices.ContainsFunc(slices.Concat(r.Trials, r.Unfinished), func(t Trial) bool { return t.Search != nil })
}
