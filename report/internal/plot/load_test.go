package plot

import (
	"slices"
	"testing"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/xslices"
)

func TestKnee(t *testing.T) {
	for expected, latencies := range map[int][]float64{-1: {5, 6, 9}, 2: {9, 4, 7, 30, 900}, 3: {5, 80, 5, 6, 70}} {
		if actual := findKnee(xslices.Map(latencies, func(y float64) chart.Point { return chart.Point{Y: y} })); actual != expected {
			t.Errorf("%v: got %d, expected %d", latencies, actual, expected)
		}
	}
}

func TestKneeIsBelowEveryRateThatWasNotSustained(t *testing.T) {
	for crossedIndex, expected := range []int{-1, 0, 1} {
		points := []chart.Point{{Y: 5}, {Y: 5}, {Y: 6}, {Y: 90}}
		points[crossedIndex].IsCrossed = true
		if actual := findKnee(points); actual != expected {
			t.Errorf("with point %d crossed: got %d, expected %d", crossedIndex, actual, expected)
		}
	}
}

func TestMarkCapacity(t *testing.T) {
	confirmed := &analysis.Row{
		Capacity: &result.Capacity{RecordsPerSec: 85_000, FailedAt: 89_000},
		Merged:   result.Trial{Latency: result.Latencies{EndToEnd: &result.Histogram{P99: 2}}},
	}
	points := []chart.Point{{X: 42_500, Y: 2}, {X: 85_000, Y: 40}, {X: 90_100, Y: 2}}
	markCapacity(points, confirmed, analysis.EndToEnd, analysis.P99)
	if expected := []chart.Point{{X: 42_500, Y: 2}, {X: 85_000, Y: 2, IsCircled: true}, {X: 90_100, Y: 2, IsCrossed: true}}; !slices.Equal(points, expected) {
		t.Errorf("got %+v, expected %+v", points, expected)
	}
}
