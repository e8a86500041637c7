package estimate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Resolution is the relative precision of a histogram, and so a lower limit on a standard error.
const Resolution = 0.001

// variance is the variance of a log estimate, with its degrees of freedom. Those are 0 if it is unknown.
type variance struct{ value, freedom float64 }

// combineSamples returns the product of numerators divided by the product of denominators.
func combineSamples(numerators, denominators []*sample) Ratio {
	ratio := Ratio{Estimate: 1, P: 1}
	var rounds influenceSums[roundID]
	var groups influenceSums[trialID]
	roundCount, isSliced := math.MaxInt, true
	for i, s := range slices.Concat(numerators, denominators) {
		sign := 1.0
		if i >= len(numerators) {
			sign = -1
		}
		if s.value <= 0 {
			return Ratio{P: 1}
		}
		ratio.Estimate *= math.Pow(s.value, sign)
		roundCount = min(roundCount, len(s.trials))
		for _, t := range s.trials {
			rounds.add(t.id.round, sign, t.influence)
			groups.add(t.id, sign, t.batches...)
			isSliced = isSliced && len(t.batches) > 0
		}
	}
	var betweenRounds, withinTrials variance
	if roundCount > 1 {
		betweenRounds = variance{computeVarianceOfSum(slices.Concat(rounds.sums...)), float64(roundCount - 1)}
	}
	// Drift does not cancel in a single row, whose batches therefore understate the variance. They are only a substitute
	// for too few rounds.
	if isSliced && roundCount > 0 && (len(denominators) > 0 || roundCount < 3) {
		for _, batches := range groups.sums {
			withinTrials.value += computeVarianceOfSum(batches)
			withinTrials.freedom += float64(len(batches) - 1)
		}
		// Unpaired trials add variance, and the degrees of freedom of one row are then the safe choice.
		withinTrials.freedom *= float64(roundCount) / float64(len(groups.sums))
	}
	v := combineVariances(betweenRounds, withinTrials)
	if v.freedom == 0 {
		return ratio
	}
	distribution := distuv.StudentsT{Sigma: max(math.Sqrt(v.value), Resolution), Nu: v.freedom}
	if roundCount >= MinPrecisionRounds {
		distribution.Sigma *= stoppingMargin
	}
	if factor := math.Exp(distribution.Quantile(1 - Alpha/2)); !math.IsInf(ratio.Estimate*factor, 0) {
		ratio.Low, ratio.High = ratio.Estimate/factor, ratio.Estimate*factor
		ratio.P, ratio.Error = 2*distribution.Survival(math.Abs(math.Log(ratio.Estimate))), distribution
	}
	return ratio
}

// combineVariances combines two estimates of one variance. Only betweenRounds contains the effect of the trial itself,
// such as its topic's leaders, but a few rounds can agree or differ by chance. withinTrials therefore counts as a
// fraction of one more round, and as less the more betweenRounds exceeds it. The weights were chosen by simulation, to
// keep the coverage of three rounds or more between 93% and 97% for a trial effect of any size.
func combineVariances(betweenRounds, withinTrials variance) variance {
	b, w := betweenRounds, withinTrials
	if b.freedom == 0 {
		return w
	} else if w.value == 0 {
		return b
	}
	weight := min(1, w.value/b.value) / b.freedom
	return variance{(b.freedom*b.value + weight*w.value/2) / (b.freedom + weight), b.freedom + weight}
}

func computeVarianceOfSum(influences []float64) float64 {
	return float64(len(influences)) * stat.Variance(influences, nil)
}

// influenceSums adds the influences of several rows by key. It keeps the keys in order, so that results are repeatable.
type influenceSums[K comparable] struct {
	indexes map[K]int
	sums    [][]float64
}

func (s *influenceSums[K]) add(key K, sign float64, influences ...float64) {
	index, isKnown := s.indexes[key]
	if !isKnown {
		if s.indexes == nil {
			s.indexes = map[K]int{}
		}
		index, s.indexes[key] = len(s.sums), len(s.sums)
		s.sums = append(s.sums, nil)
	}
	(*totals)(&s.sums[index]).grow(len(influences))
	floats.AddScaled(s.sums[index][:len(influences)], sign, influences)
}
