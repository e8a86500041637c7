package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Shift is a lasting change in a series.
type Shift struct {
	From, To float64
	// Step is the index of the first value after a sudden change. It is 0 for a gradual one.
	Step int
}

// FindShift looks for a step or a steady drift in positive values, and reports whether one exceeds the noise.
//
// Adjacent values are correlated, so a test on them would give false positives. It takes the medians
// of a few long blocks, which spikes do not move, and requires a change of many times their standard deviation.
func FindShift(values []float64) (Shift, bool) {
	const blocks, minBlockSize, minBlocksPerSide, minSignalToNoise = 16, 3, 2, 8
	if len(values) < blocks*minBlockSize {
		return Shift{}, false
	}
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	start := func(block int) int { return block * len(logs) / blocks }
	positions, medians := floats.Span(make([]float64, blocks), 0.5/blocks, 1-0.5/blocks), make([]float64, blocks)
	for i := range medians {
		medians[i] = Median(logs[start(i):start(i+1)])
	}

	from, slope := stat.LinearRegression(positions, medians, nil, false)
	to, step, squaredError := from+slope, 0, 0.0
	for i, m := range medians {
		residual := m - from - slope*positions[i]
		squaredError += residual * residual
	}
	for split := minBlocksPerSide; split <= blocks-minBlocksPerSide; split++ {
		before, after := medians[:split], medians[split:]
		if m := stat.Variance(before, nil)*float64(split-1) + stat.Variance(after, nil)*float64(blocks-split-1); m < squaredError {
			from, to, step, squaredError = stat.Mean(before, nil), stat.Mean(after, nil), start(split), m
		}
	}
	if step > 0 {
		step = findChangePoint(logs, from, to)
	}
	return Shift{math.Exp(from), math.Exp(to), step}, math.Abs(to-from) > minSignalToNoise*math.Sqrt(squaredError/(blocks-2))
}

// findChangePoint returns the index that best separates the values nearer to from and those nearer to to.
func findChangePoint(values []float64, from, to float64) (index int) {
	var score, best int
	for i, v := range values {
		if score--; math.Abs(v-from) < math.Abs(v-to) {
			score += 2
		}
		if score > best {
			index, best = i+1, score
		}
	}
	return min(index, len(values)-1)
}
