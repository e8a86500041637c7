package traffic

import (
	"math"
	"sort"
	"time"

	"ackbench/bench/config"
)

// A Timeline is the offered rate of a paced trial over time, and its integral. Times are in seconds since the
// start of the warm-up. The rate is linear between the knots, and constant after the last.
type Timeline []Knot

// A Knot is a point of a Timeline.
type Knot struct {
	Second, Rate float64
	// count is the integral of the rate up to Second.
	count float64
}

// NewTimeline returns the timeline of t at peakRate records/s. The warm-up has the first rate of the profile.
func NewTimeline(t *config.Traffic, peakRate float64, warmup time.Duration) Timeline {
	if !t.HasRateProfile() {
		return Timeline{{Rate: peakRate}}
	}
	profile := t.RateProfile
	rateFactor, timeFactor := peakRate/profile.FindPeak().Magnitude(), t.GetProfileDuration().Seconds()/profile.GetDuration().Seconds()
	timeline := Timeline{{Rate: rateFactor * profile[0].Rate.Magnitude()}}
	for i, point := range profile {
		previous, knot := timeline[i], Knot{Second: warmup.Seconds() + timeFactor*point.At.Seconds(), Rate: rateFactor * point.Rate.Magnitude()}
		knot.count = previous.count + (previous.Rate+knot.Rate)/2*(knot.Second-previous.Second)
		timeline = append(timeline, knot)
	}
	return timeline
}

// getSlope returns the change of the rate per second after the knot at index. The next knot must be later.
func (t Timeline) getSlope(index int) float64 {
	if index == len(t)-1 {
		return 0
	}
	return (t[index+1].Rate - t[index].Rate) / (t[index+1].Second - t[index].Second)
}

// findKnot returns the index of the last knot that is not after second.
func (t Timeline) findKnot(second float64) int {
	return sort.Search(len(t)-1, func(i int) bool { return t[i+1].Second > second })
}

// getRate returns the rate at second. At a step it is that on the side of nearbySecond.
func (t Timeline) getRate(second, nearbySecond float64) float64 {
	index := t.findKnot(nearbySecond)
	return max(t[index].Rate+t.getSlope(index)*(second-t[index].Second), 0)
}

// CountBefore returns the integral of the rate from 0 to second.
func (t Timeline) CountBefore(second float64) float64 {
	index := t.findKnot(second)
	elapsed := max(second-t[index].Second, 0)
	if elapsed == 0 {
		return t[index].count
	}
	return t[index].count + (t[index].Rate+t.getSlope(index)*elapsed/2)*elapsed
}

// ComputeMeanRate returns the mean records/s between two times.
func (t Timeline) ComputeMeanRate(from, until float64) float64 {
	if len(t) == 1 || until <= from {
		return t[0].Rate
	}
	return roundToMillionth((t.CountBefore(until) - t.CountBefore(from)) / (until - from))
}

// findSecond returns the last time at which CountBefore is count, so that no record falls in a period of rate 0. It is
// +Inf if the load ends first. The search starts at the knot at index, and returns the index for a higher count.
func (t Timeline) findSecond(count float64, index int) (second float64, _ int) {
	// Without the tolerance, rounding could place a record at the start of a period of rate 0.
	const tolerance = 1e-14
	for index < len(t)-1 && t[index+1].count <= count*(1+tolerance) {
		index++
	}
	knot, slope := t[index], t.getSlope(index)
	remaining := count - knot.count
	switch {
	case knot.Rate == 0 && slope == 0:
		return math.Inf(1), index
	case remaining <= 0:
		return knot.Second, index
	}
	// This form of the root of rate*x + slope*x*x/2 = remaining is exact at slope 0.
	return knot.Second + 2*remaining/(knot.Rate+math.Sqrt(max(knot.Rate*knot.Rate+2*slope*remaining, 0))), index
}
