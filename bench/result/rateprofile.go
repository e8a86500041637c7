package result

import (
	"cmp"
	"slices"
)

// RateProfile describes a trial under --rate-profile. Its times count from the end of the warm-up.
// Trial.OfferedRate is the profile's mean.
type RateProfile struct {
	PeakRate float64 `json:"peak_records_per_sec"`
	// Offered is the rate over time, in at most MaxPoints points.
	Offered  []RatePoint `json:"offered"`
	Segments []Segment   `json:"segments"`
	Bursts   []Burst     `json:"bursts,omitempty"`
}

// RatePoint is the offered rate at one time.
type RatePoint struct {
	Second        float64 `json:"second"`
	RecordsPerSec float64 `json:"records_per_sec"`
}

// Segment is the time between two points of a profile, or several such times if it has many points.
type Segment struct {
	From  float64 `json:"from_second"`
	Until float64 `json:"until_second"`
	// OfferedRate counts the records that were scheduled in the segment, and AchievedRate those acknowledged in it.
	OfferedRate  float64 `json:"offered_records_per_sec"`
	AchievedRate float64 `json:"achieved_records_per_sec"`
	// Latency is that of the records that were scheduled in the segment, whenever they completed.
	Latency Latencies `json:"latency_ms"`
	// MaxBacklog is the most records that were scheduled and had no outcome, and MaxLag the most that were
	// acknowledged and not consumed, per group.
	MaxBacklog int64 `json:"max_backlog"`
	MaxLag     int64 `json:"max_lag"`
}

// Burst is a period of high load that ends before the trial does.
type Burst struct {
	From     float64 `json:"from_second"`
	Until    float64 `json:"until_second"`
	PeakRate float64 `json:"peak_records_per_sec"`
	// RecoverySeconds is from Until to the completion of the last late record. It is a lower bound unless Recovered
	// is set, which means that this was before the next burst and the end of the trial.
	RecoverySeconds float64 `json:"recovery_seconds"`
	Recovered       bool    `json:"recovered"`
}

// Clone returns a copy of p whose slices can be modified. p may be nil.
func (p *RateProfile) Clone() *RateProfile {
	if p == nil {
		return nil
	}
	return &RateProfile{p.PeakRate, slices.Clone(p.Offered), slices.Clone(p.Segments), slices.Clone(p.Bursts)}
}

// ListHistograms returns pointers to the histograms of the segments. p may be nil.
func (p *RateProfile) ListHistograms() (fields []**Histogram) {
	for i := range cmp.Or(p, &RateProfile{}).Segments {
		fields = append(fields, &p.Segments[i].Latency.Ack, &p.Segments[i].Latency.EndToEnd)
	}
	return fields
}

// mergeProfiles adds the rates and backlogs of shards. Of repeats it takes the mean rates and the highest backlogs.
// A burst has its longest recovery. The result is nil unless every trial has the same segments and bursts.
func (mode MergeMode) mergeProfiles(trials []*Trial) (*RateProfile, error) {
	merged := trials[0].RateProfile.Clone()
	if slices.ContainsFunc(trials, func(t *Trial) bool {
		p := t.RateProfile
		return p == nil || len(p.Offered) != len(merged.Offered) || len(p.Segments) != len(merged.Segments) || len(p.Bursts) != len(merged.Bursts)
	}) {
		return nil, nil
	}
	for index, t := range trials[1:] {
		mergeRate := func(sum *float64, rate float64) { *sum += rate }
		mergeCount := func(sum *int64, count int64) { *sum += count }
		if mode == Sequential {
			mergeRate = func(mean *float64, rate float64) { *mean += (rate - *mean) / float64(index+2) }
			mergeCount = func(highest *int64, count int64) { *highest = max(*highest, count) }
		}
		mergeRate(&merged.PeakRate, t.RateProfile.PeakRate)
		for i, point := range t.RateProfile.Offered {
			mergeRate(&merged.Offered[i].RecordsPerSec, point.RecordsPerSec)
		}
		for i, segment := range t.RateProfile.Segments {
			sum := &merged.Segments[i]
			mergeRate(&sum.OfferedRate, segment.OfferedRate)
			mergeRate(&sum.AchievedRate, segment.AchievedRate)
			mergeCount(&sum.MaxBacklog, segment.MaxBacklog)
			mergeCount(&sum.MaxLag, segment.MaxLag)
		}
		for i, burst := range t.RateProfile.Bursts {
			sum := &merged.Bursts[i]
			mergeRate(&sum.PeakRate, burst.PeakRate)
			sum.RecoverySeconds, sum.Recovered = max(sum.RecoverySeconds, burst.RecoverySeconds), sum.Recovered && burst.Recovered
		}
	}
	return merged, mergeHistogramFields(merged.ListHistograms(), trials, func(t *Trial) []**Histogram { return t.RateProfile.ListHistograms() })
}
