package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWelchAgreesWithATableOfT(t *testing.T) {
	// The logarithms are -1, 0, 1 and 2, 3, 4: a shift of 3, a standard error of √(2/3), and four
	// degrees of freedom, for which the 97.5th percentile of t is 2.7764.
	exp := math.Exp
	d, ok := RunWelchTest([]float64{exp(-1), 1, exp(1)}, []float64{exp(2), exp(3), exp(4)})
	margin := 2.7764 * math.Sqrt(2.0/3)
	actual := []float64{math.Log1p(d.Change), math.Log1p(d.Low), math.Log1p(d.High), d.P}
	expected := []float64{3, 3 - margin, 3 + margin, 0.02131}
	if !ok || !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestWelchAtTheEdges(t *testing.T) {
	for _, sample := range [][]float64{nil, {1}, {1, 0}} {
		if _, ok := RunWelchTest(sample, []float64{1, 2}); ok {
			t.Errorf("%v was tested", sample)
		}
	}
	if d, _ := RunWelchTest([]float64{5, 5, 5}, []float64{5, 5, 5}); d.P != 1 || !d.IsNegligible() {
		t.Errorf("equal constants gave %+v", d)
	}
}

func TestHolm(t *testing.T) {
	// The bounds are 0.0125, 0.0167, 0.025 and 0.05. The third fails, so the fourth is not tried.
	if actual := ApplyHolmCorrection([]float64{0.04, 0.016, 0.03, 0.01}); !slices.Equal(actual, []bool{false, true, false, true}) {
		t.Errorf("got %v", actual)
	}
}

func TestMedian(t *testing.T) {
	if odd, even := Median([]float64{9, 1, 2}), Median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v", odd, even)
	}
}

func TestEstimatedRepeatsReachThePower(t *testing.T) {
	const shift, noise, tests, tries = 0.12, 0.08, 20, 500
	exp := math.Exp
	d, _ := RunWelchTest([]float64{exp(-noise), 1, exp(noise)}, []float64{exp(shift - noise), exp(shift), exp(shift + noise)})
	n, random, significantCount := d.EstimateRequiredRepeats(tests), rand.New(rand.NewPCG(1, 1)), 0
	for range tries {
		var before, after []float64
		for range n {
			before, after = append(before, exp(noise*random.NormFloat64())), append(after, exp(shift+noise*random.NormFloat64()))
		}
		if again, _ := RunWelchTest(before, after); again.P <= Alpha/tests {
			significantCount++
		}
	}
	if fraction := float64(significantCount) / tries; fraction < 0.72 || fraction > 0.92 {
		t.Errorf("%d repeats settled %v of the tries, expected about %v", n, fraction, power)
	}
}
