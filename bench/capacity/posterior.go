package capacity

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"ackbench/bench/estimate"
)

const (
	// gridStep is the logarithm of the ratio of two neighbouring candidate capacities.
	gridStep = 0.01
	// The candidates range from about 1/3000 of the peak to 7 times the peak.
	stepsBelowPeak, gridSize = 800, 1000
	// Whatever its rate, a trial fails with stallProbability and passes with falsePassProbability.
	stallProbability, falsePassProbability = 0.06, 0.005
)

// noiseScales are the candidate scales of a trial's logistic noise in log rate, from a steady cluster to one whose
// speed varies severalfold.
var noiseScales = [...]float64{0.001, 0.002, 0.005, 0.015, 0.04, 0.08, 0.16, 0.32}

// getPassProbabilities returns, for each noise scale, the probability that a trial passes. The index is gridSize plus
// the number of steps by which the capacity exceeds the trial's rate.
var getPassProbabilities = sync.OnceValue(func() (table *[len(noiseScales)][2 * gridSize]float64) {
	table = new([len(noiseScales)][2 * gridSize]float64)
	for i, scale := range noiseScales {
		for j := range table[i] {
			margin := (float64(j-gridSize) + 0.5) * gridStep
			table[i][j] = falsePassProbability + (1-stallProbability-falsePassProbability)/(1+math.Exp(-margin/scale))
		}
	}
	return table
})

// posterior is the joint distribution of the noise scale and of the rate at which half of the trials pass, given the
// outcomes so far. It stays valid however the rates were chosen and whenever the search stops.
type posterior struct {
	peak    float64
	weights [len(noiseScales)][gridSize]float64
	// marginal sums weights over the noise scales.
	marginal [gridSize]float64
}

// newPosterior returns a prior that is uniform in log rate up to peak, and falls steeply above it.
func newPosterior(peak float64) *posterior {
	const decayExponent = 4
	p := &posterior{peak: peak}
	for i := range gridSize {
		p.weights[0][i] = math.Exp(-decayExponent * gridStep * float64(max(0, i-stepsBelowPeak)))
	}
	for i := range p.weights {
		p.weights[i] = p.weights[0]
	}
	p.normalize()
	return p
}

func (p *posterior) normalize() {
	clear(p.marginal[:])
	for i := range p.weights {
		floats.Add(p.marginal[:], p.weights[i][:])
	}
	factor := 1 / floats.Sum(p.marginal[:])
	floats.Scale(factor, p.marginal[:])
	for i := range p.weights {
		floats.Scale(factor, p.weights[i][:])
	}
}

func (p *posterior) findIndex(rate float64) int {
	return min(max(stepsBelowPeak+int(math.Round(math.Log(rate/p.peak)/gridStep)), 1), gridSize-1)
}

// listPassProbabilities returns the probability that a trial at rate passes, for each candidate capacity.
func (p *posterior) listPassProbabilities(scaleIndex int, rate float64) []float64 {
	return getPassProbabilities()[scaleIndex][gridSize-p.findIndex(rate):][:gridSize]
}

func (p *posterior) addOutcome(o outcome) {
	var passWeights [gridSize]float64
	for i := range p.weights {
		weights := p.weights[i][:]
		floats.MulTo(passWeights[:], weights, p.listPassProbabilities(i, o.offeredRate))
		if o.passed() {
			copy(weights, passWeights[:])
		} else {
			floats.Sub(weights, passWeights[:])
		}
		if o.isConclusive() {
			clear(weights[p.findIndex(o.offeredRate):])
		}
	}
	p.normalize()
}

// predictPass returns the probability that another trial at rate passes.
func (p *posterior) predictPass(rate float64) (probability float64) {
	for i := range p.weights {
		probability += floats.Dot(p.weights[i][:], p.listPassProbabilities(i, rate))
	}
	return probability
}

// findQuantile returns the rate below which the capacity lies with the given probability.
func (p *posterior) findQuantile(probability float64) float64 {
	for index := 0; ; index++ {
		weight := p.marginal[index]
		if weight >= probability || index == gridSize-1 {
			return p.peak * math.Exp((float64(index-stepsBelowPeak)+min(probability/weight, 1))*gridStep)
		}
		probability -= weight
	}
}

func (p *posterior) computeInterval() estimate.Interval {
	return estimate.Interval{Estimate: p.findQuantile(0.5), Low: p.findQuantile(estimate.Alpha / 2), High: p.findQuantile(1 - estimate.Alpha/2)}
}
