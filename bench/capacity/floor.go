package capacity

import (
	"slices"

	"ackbench/bench/estimate"
	"ackbench/bench/result"
)

// latencyFloor is a percentile that is above its limit whatever the load.
type latencyFloor struct {
	condition result.Condition
	// millis covers the trials from minRate to maxRate.
	millis           estimate.Interval
	minRate, maxRate float64
}

// findLatencyFloor examines a search in which no rate has passed. It returns a condition that at least minTrialCount
// trials missed significantly, and the lowest rate by nearly as much as the highest, or nil.
func (s *search) findLatencyFloor(minTrialCount int) *latencyFloor {
	const minLatencyRatio = 0.75
	var trials []*result.Trial
	for _, o := range s.history {
		if o.limit == result.LatencyLimit && o.trial != nil {
			trials = append(trials, o.trial)
		}
	}
	if len(trials) < minTrialCount {
		return nil
	}
	// The highest rates may have queued, so they do not show the floor.
	trials = trials[len(trials)-minTrialCount:]
	highest, lowest := trials[0], trials[len(trials)-1]
	estimator := estimate.New(nil)
	for _, c := range s.SLO {
		metric := estimate.NewPrimaryLatency(lowest, c.Percentile)
		if tag, isNamed := map[string]string{"ack": result.AckTag, "end-to-end": result.EndToEndTag}[c.Latency]; isNamed {
			metric.Latency = tag
		}
		millis := estimator.Measure(trials, metric)
		ratio := estimator.Compare([]*result.Trial{lowest}, []*result.Trial{highest}, metric)
		if millis.Low >= 1000*c.Limit.Seconds() && ratio.Estimate >= minLatencyRatio {
			return &latencyFloor{c, millis, lowest.OfferedRate, highest.OfferedRate}
		}
	}
	return nil
}

// countRequiredRecords returns the records that a trial must schedule for every percentile of slo, if abortRate of
// them have no latency. A maximum needs no particular count.
func countRequiredRecords(slo result.SLO, abortRate float64) float64 {
	const margin = 1.05 // for Poisson arrivals, and a rate that --max-rate lowers
	var count int64
	for _, c := range slices.DeleteFunc(slices.Clone(slo), func(c result.Condition) bool { return c.Percentile == 100 }) {
		count = max(count, result.RequiredSampleCount(c.Percentile))
	}
	return margin * float64(count) / (1 - abortRate)
}
