package traffic

import (
	"math"
	"strconv"
	"testing"

	"ackbench/bench/config"
)

func TestMaxRateIsDividedAmongStreams(t *testing.T) {
	for _, c := range []struct{ rates, expected []float64 }{
		{[]float64{100, 300}, []float64{250, 750}},
		{[]float64{300, 700}, []float64{300, 700}},
		{[]float64{400, 0, 0}, []float64{500, 250, 250}},
		{[]float64{900, 0}, []float64{950, 50}},
		{[]float64{600, 600}, nil},
		{[]float64{1000, 0}, nil},
	} {
		var scenario config.Scenario
		for i, rate := range c.rates {
			s := config.Defaults()
			s.Stream.Name, s.Rate.Records = strconv.Itoa(i), rate
			scenario = append(scenario, s)
		}
		for i, row := range scenario {
			part, err := DivideMaxRate(row, scenario, config.Options{MaxRate: config.Rate{Records: 1000}}, nil)
			if (err != nil) != (c.expected == nil) || err == nil && (math.Abs(part.Records-c.expected[i]) > 1e-6 || part.Records < row.Rate.Records) {
				t.Errorf("stream %d of %v: got %v and the error %v, expected %v", i, c.rates, part.Records, err, c.expected)
			}
		}
	}
}
