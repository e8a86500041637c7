// Package stats tests whether two sets of repeats differ. Between runs the trial is the sample, and within one run the
// test is that of package estimate.
//
// It works on logarithms, because noise in throughput and latency grows with their size and
// because the result is a ratio.
package stats

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"ackbench/bench/estimate"
)

const (
	// Alpha is the maximum false positive rate of one family of tests.
	Alpha = estimate.Alpha
	// Threshold is the smallest relative change that counts as a difference.
	Threshold = 0.05
	// MaxRepeats is the upper limit of EstimateRequiredRepeats.
	MaxRepeats = 100

	// power is the probability that the estimated number of repeats gives a verdict.
	power = 0.8
)

// Median is the middle value, or the mean of the middle two. It is 0 without values.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Difference is a t test on the logarithm of a ratio.
type Difference struct {
	// Change is the tested ratio minus one: -0.2 is 20% less.
	// Low and High bound it with at least 95% confidence.
	Change, Low, High float64
	// P is the p-value.
	P float64

	repeats   int
	variances [2]float64
	// paired is the distribution of the error of a paired test, which has no variances.
	paired distuv.StudentsT
}

// NewPairedDifference returns the test of a ratio within one run of the given number of repeats. It reports false if
// ratio has no bounds.
func NewPairedDifference(ratio estimate.Ratio, repeats int) (Difference, bool) {
	return Difference{Change: ratio.Estimate - 1, Low: ratio.Low - 1, High: ratio.High - 1, P: ratio.P, repeats: repeats, paired: ratio.Error}, ratio.HasBounds()
}

// RunWelchTest compares the geometric means of two samples. It reports false unless each has two values or more, all positive.
func RunWelchTest(before, after []float64) (Difference, bool) {
	d := Difference{repeats: min(len(before), len(after))}
	if d.repeats < 2 || slices.Min(before) <= 0 || slices.Min(after) <= 0 {
		return Difference{}, false
	}
	var means [2]float64
	for i, sample := range [][]float64{before, after} {
		logs := make([]float64, len(sample))
		for n, value := range sample {
			logs[n] = math.Log(value)
		}
		means[i], d.variances[i] = stat.MeanVariance(logs, nil)
		d.variances[i] = max(d.variances[i], estimate.Resolution*estimate.Resolution)
	}
	shift := means[1] - means[0]
	stdErr, t := d.computeSamplingDistribution(len(before), len(after))
	margin := t.Quantile(1-Alpha/2) * stdErr
	d.Change, d.Low, d.High = math.Expm1(shift), math.Expm1(shift-margin), math.Expm1(shift+margin)
	d.P = 2 * t.Survival(math.Abs(shift)/stdErr)
	return d, true
}

// computeSamplingDistribution returns the standard error of the shift, and its distribution, for the given sample
// sizes.
func (d Difference) computeSamplingDistribution(before, after int) (float64, distuv.StudentsT) {
	if growth := float64(after) / float64(d.repeats); d.paired.Nu > 0 {
		return d.paired.Sigma / math.Sqrt(growth), distuv.StudentsT{Sigma: 1, Nu: (d.paired.Nu+1)*growth - 1}
	}
	a, b := d.variances[0]/float64(before), d.variances[1]/float64(after)
	degreesOfFreedom := (a + b) * (a + b) / (a*a/float64(before-1) + b*b/float64(after-1))
	// With three repeats, Welch's estimate often falls toward 2 only because one side's repeats happened
	// to agree, and then even a doubling is inconclusive. The floor is one below Student's value,
	// which is exact for runs that do not differ.
	degreesOfFreedom = max(degreesOfFreedom, float64(2*min(before, after)-3))
	return math.Sqrt(a + b), distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}
}

// WidenInterval widens the interval to contain another estimate of the same change.
func (d *Difference) WidenInterval(change float64) {
	d.Low, d.High = min(d.Low, change), max(d.High, change)
}

// Confirms reports whether another estimate of the change has the same sign, and both are as large as Threshold.
func (d Difference) Confirms(change float64) bool {
	return d.IsMaterial() && math.Abs(change) >= Threshold && (change > 0) == (d.Change > 0)
}

// IsMaterial reports whether the change is as large as Threshold.
func (d Difference) IsMaterial() bool { return math.Abs(d.Change) >= Threshold }

// IsNegligible reports whether the whole interval lies within Threshold.
func (d Difference) IsNegligible() bool { return d.Low > -Threshold && d.High < Threshold }

// EstimateRequiredRepeats returns the repeats per side, at most MaxRepeats, that would give a verdict in a family of
// the given number of tests, if the change and the variances stayed the same.
func (d Difference) EstimateRequiredRepeats(tests int) int {
	shift := math.Log1p(d.Change)
	distance, alpha := math.Abs(shift), Alpha/float64(tests)
	if !d.IsMaterial() {
		distance, alpha = min(math.Log1p(Threshold)-shift, shift-math.Log1p(-Threshold)), Alpha
	}
	return sort.Search(MaxRepeats, func(n int) bool {
		if n <= d.repeats {
			return false
		}
		stdErr, t := d.computeSamplingDistribution(n, n)
		return 2*t.Survival(distance/stdErr-distuv.UnitNormal.Quantile(power)) <= alpha
	})
}

// ApplyHolmCorrection reports which p-values are significant, at a family-wise false positive rate of Alpha.
func ApplyHolmCorrection(p []float64) []bool {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	significant := make([]bool, len(p))
	for rank, i := range order {
		if p[i] > Alpha/float64(len(p)-rank) {
			break
		}
		significant[i] = true
	}
	return significant
}
