package traffic

import (
	"math"
	"math/rand/v2"
)

// newZipfSampler returns a function that draws k from 0 to count-1 with a probability proportional to (k+1)^-exponent.
func newZipfSampler(random *rand.Rand, exponent float64, count uint64) func() uint64 {
	if exponent > 1 {
		return rand.NewZipf(random, exponent, 1, count-1).Uint64
	}
	// rand.Zipf requires an exponent above 1. This is rejection-inversion: a point is drawn under the curve x^-exponent,
	// and accepted if it lies within the last rank^-exponent of the area that rounds to its rank.
	power := max(1-exponent, 1e-9) // the integral's limit at the exponent 1 is the logarithm
	integrate := func(x float64) float64 { return math.Expm1(power*math.Log(x)) / power }
	low, high := integrate(1.5)-1, integrate(float64(count)+0.5)
	return func() uint64 {
		for {
			area := low + random.Float64()*(high-low)
			x := math.Exp(math.Log1p(power*area) / power)
			rank := min(max(math.Round(x), 1), float64(count))
			if x >= rank || area >= integrate(rank+0.5)-math.Pow(rank, -exponent) {
				return uint64(rank) - 1
			}
		}
	}
}
