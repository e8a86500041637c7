package plot

import (
	"slices"
	"testing"

	"ackbench/report/internal/chart"
)

func TestCircleNearestPoint(t *testing.T) {
	for at, expected := range map[float64]int{0: 0, 1.2: 1, 5: 2, 7: 2, 9: -1} {
		points := []chart.Point{{X: 0.5}, {X: 1.5}, {X: 6.5}}
		if circleNearestPoint(points, at); slices.IndexFunc(points, func(p chart.Point) bool { return p.IsCircled }) != expected {
			t.Errorf("at %v: got %+v, expected a ring on %d", at, points, expected)
		}
	}
}
