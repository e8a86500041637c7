package traffic

import (
	"cmp"
	"math"
	"slices"

	"ackbench/bench/result"
)

// The most segments and bursts that a trial reports.
const maxSegments, maxBursts = 12, 6

// Outline returns the offered load between two times: a result.RateProfile without measurements.
func (t Timeline) Outline(from, until float64) *result.RateProfile {
	points := t.listPoints(from, until)
	p := &result.RateProfile{Offered: points, PeakRate: findPeakRate(points), Bursts: findBursts(points, t.ComputeMeanRate(from, until))}
	var bounds []float64
	for _, point := range points {
		bounds = append(bounds, point.Second)
	}
	bounds = slices.Compact(bounds)
	last := len(bounds) - 1
	for i, segmentCount := 0, min(last, maxSegments); i < segmentCount; i++ {
		start, end := bounds[i*last/segmentCount], bounds[(i+1)*last/segmentCount]
		p.Segments = append(p.Segments, result.Segment{From: start, Until: end, OfferedRate: t.ComputeMeanRate(from+start, from+end)})
	}
	if len(points) > result.MaxPoints {
		p.Offered = make([]result.RatePoint, result.MaxPoints)
		for i, step := 0, (until-from)/result.MaxPoints; i < result.MaxPoints; i++ {
			start := float64(i) * step
			p.Offered[i] = result.RatePoint{Second: start + step/2, RecordsPerSec: t.ComputeMeanRate(from+start, from+start+step)}
		}
	}
	return p
}

// listPoints returns the knots between two times and a point at each, in seconds since from, to the microsecond.
func (t Timeline) listPoints(from, until float64) []result.RatePoint {
	const resolution = 1e-6
	points := []result.RatePoint{{RecordsPerSec: t.getRate(from, from+resolution)}}
	for _, knot := range t {
		if knot.Second > from+resolution && knot.Second < until-resolution {
			points = append(points, result.RatePoint{Second: roundToMillionth(knot.Second - from), RecordsPerSec: knot.Rate})
		}
	}
	return append(points, result.RatePoint{Second: roundToMillionth(until - from), RecordsPerSec: t.getRate(until, until-resolution)})
}

func roundToMillionth(value float64) float64 { return math.Round(value*1e6) / 1e6 }

func findPeakRate(points []result.RatePoint) float64 {
	return slices.MaxFunc(points, func(a, b result.RatePoint) int { return cmp.Compare(a.RecordsPerSec, b.RecordsPerSec) }).RecordsPerSec
}

// findBursts returns the periods in which the rate exceeds its mean by over a quarter of the distance to its peak.
// Of more than maxBursts it keeps the highest.
func findBursts(points []result.RatePoint, meanRate float64) (bursts []result.Burst) {
	threshold := meanRate + (findPeakRate(points)-meanRate)/4
	burst := result.Burst{PeakRate: points[0].RecordsPerSec}
	for i, point := range points[1:] {
		previous := points[i]
		if isAbove := point.RecordsPerSec > threshold; isAbove != (previous.RecordsPerSec > threshold) {
			fraction := (threshold - previous.RecordsPerSec) / (point.RecordsPerSec - previous.RecordsPerSec)
			if crossing := roundToMillionth(previous.Second + fraction*(point.Second-previous.Second)); isAbove {
				burst = result.Burst{From: crossing}
			} else {
				burst.Until = crossing
				bursts = append(bursts, burst)
			}
		}
		burst.PeakRate = max(burst.PeakRate, point.RecordsPerSec)
	}
	slices.SortStableFunc(bursts, func(a, b result.Burst) int { return cmp.Compare(b.PeakRate, a.PeakRate) })
	bursts = bursts[:min(len(bursts), maxBursts)]
	slices.SortFunc(bursts, func(a, b result.Burst) int { return cmp.Compare(a.From, b.From) })
	return bursts
}
