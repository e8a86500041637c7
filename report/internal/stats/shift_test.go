package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// generateNoisySeries returns level with 20% autocorrelated noise, and tenfold spikes in 3% of the values.
func generateNoisySeries(seed uint64, n int, autocorrelation float64, level func(fraction float64) float64) []float64 {
	random, values := rand.New(rand.NewPCG(seed, 3)), make([]float64, n)
	noise := random.NormFloat64()
	for i := range values {
		noise = autocorrelation*noise + math.Sqrt(1-autocorrelation*autocorrelation)*random.NormFloat64()
		if values[i] = level(float64(i)/float64(n)) * math.Exp(0.2*noise); random.Float64() < 0.03 {
			values[i] *= 10
		}
	}
	return values
}

func TestNoiseIsNotAShift(t *testing.T) {
	for _, c := range []struct {
		n               int
		autocorrelation float64
	}{{60, 0}, {60, 0.5}, {240, 0}, {240, 0.8}} {
		falsePositives := 0
		for seed := range uint64(1000) {
			if _, found := FindShift(generateNoisySeries(seed, c.n, c.autocorrelation, func(float64) float64 { return 10 })); found {
				falsePositives++
			}
		}
		if falsePositives > 1 {
			t.Errorf("%+v: %d false positives in 1,000", c, falsePositives)
		}
	}
}

func TestFindsStepsAndDrift(t *testing.T) {
	for seed := range uint64(100) {
		step, found := FindShift(generateNoisySeries(seed, 240, 0, func(fraction float64) float64 { return 10 + 20*math.Floor(fraction+0.3) }))
		if !found || math.Abs(float64(step.Step)-168) > 3 || math.Abs(step.To/step.From-3) > 0.6 {
			t.Errorf("seed %d: a tripling at 168 gave %+v, %t", seed, step, found)
		}
		drift, found := FindShift(generateNoisySeries(seed, 240, 0, func(fraction float64) float64 { return 30 - 20*fraction }))
		if !found || drift.Step != 0 || math.Abs(drift.From/drift.To-3) > 0.6 {
			t.Errorf("seed %d: a fall to a third gave %+v, %t", seed, drift, found)
		}
	}
}
