package estimate

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"ackbench/bench/result"
)

var isFullSimulation = flag.Bool("full-simulation", false, "simulate every design, with up to 3,000 runs each, which takes a few minutes")

// noise returns a function that yields the factor by which a row's next slice differs from its true throughput. It is
// called in the order in which the slices run.
type noise func(rng *rand.Rand, rowCount int) func(row int) float64

// newAutoregression returns a Gaussian process with the given standard deviation and correlation between steps.
func newAutoregression(rng *rand.Rand, deviation, correlation float64) func() float64 {
	state := rng.NormFloat64()
	return func() float64 {
		state = correlation*state + math.Sqrt(1-correlation*correlation)*rng.NormFloat64()
		return deviation * state
	}
}

// machineDrift is a speed that all rows share, plus independent noise.
func machineDrift(rng *rand.Rand, _ int) func(int) float64 {
	drift := newAutoregression(rng, 0.25, 0.97)
	return func(int) float64 { return math.Exp(drift() + 0.15*rng.NormFloat64()) }
}

// rowDrift is correlated between the neighbouring blocks of one row, so pairing does not remove it.
func rowDrift(rng *rand.Rand, rowCount int) func(int) float64 {
	drifts := make([]func() float64, rowCount)
	for i := range drifts {
		drifts[i] = newAutoregression(rng, 0.2, 0.5)
	}
	return func(row int) float64 { return math.Exp(drifts[row]()) }
}

// heavyTail stalls one slice in 20 almost completely.
func heavyTail(rng *rand.Rand, _ int) func(int) float64 {
	return func(int) float64 {
		if rng.IntN(20) == 0 {
			return 0.2 * rng.Float64()
		}
		return math.Exp(0.05 * rng.NormFloat64())
	}
}

// onOff halves the speed while another process runs, for 15 slices on average.
func onOff(rng *rand.Rand, _ int) func(int) float64 {
	speed := 0.5 + 0.5*float64(rng.IntN(2))
	return func(int) float64 {
		if rng.IntN(15) == 0 {
			speed = 1.5 - speed
		}
		return speed * math.Exp(0.1*rng.NormFloat64())
	}
}

// design describes a simulated run of two closed-loop rows, of which the second has trueRatio times the throughput of
// the first.
type design struct {
	name       string
	noise      noise
	blockCount int
	// trialEffect is the standard deviation of a factor that lasts for one trial.
	trialEffect float64
	// isContiguous drops the slices. isLinked puts each row in its own group, with a reference row.
	isContiguous, isLinked bool
}

const trueRatio = 0.8

type simulatedRun struct {
	design
	rng       *rand.Rand
	nextSpeed func(row int) float64
	trials    []result.Trial
}

func (d design) start(seed int) *simulatedRun {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	return &simulatedRun{design: d, rng: rng, nextSpeed: d.noise(rng, 3)}
}

func (r *simulatedRun) addRound() {
	const referenceRow = 2
	round := len(r.trials)/2 + 1
	groups := [][]int{{0, 1}}
	if r.isLinked {
		groups = [][]int{{0, referenceRow}, {1, referenceRow}}
	}
	for index, rows := range groups {
		var slices [3][]result.Slice
		rates := [3]float64{1e5, 1e5 * trueRatio, 5e4}
		for i := range rates {
			rates[i] *= math.Exp(r.trialEffect * r.rng.NormFloat64())
		}
		for range r.blockCount {
			for _, i := range r.rng.Perm(len(rows)) {
				row := rows[i]
				slices[row] = append(slices[row], result.Slice{Records: int64(0.2 * rates[row] * r.nextSpeed(row)), Seconds: 0.2})
			}
		}
		for _, row := range rows {
			if row == referenceRow {
				continue
			}
			t := newSlicedTrial(row, round, 2*round+index, slices[row])
			if r.isLinked {
				t.Slicing.Reference = &result.ReferenceSlices{Settings: result.Settings{"row": "2"}, Slices: slices[referenceRow]}
			} else if r.isContiguous {
				t.Slicing = nil
			}
			r.trials = append(r.trials, t)
		}
	}
}

func newSlicedTrial(row, round, group int, slices []result.Slice) result.Trial {
	t := result.Trial{Round: round, Settings: result.Settings{"row": strconv.Itoa(row)}, Slicing: &result.Slicing{Group: group, Slices: slices}}
	for _, s := range slices {
		t.Throughput.Seconds += s.Seconds
		t.Throughput.RecordsPerSec += float64(s.Records)
	}
	t.Throughput.RecordsPerSec /= t.Throughput.Seconds
	return t
}

func selectRow(trials []result.Trial, row int) (selected []*result.Trial) {
	for i := range trials {
		if trials[i].Settings["row"] == strconv.Itoa(row) {
			selected = append(selected, &trials[i])
		}
	}
	return selected
}

func compareRows(trials []result.Trial, metric Metric) Ratio {
	return New(trials).Compare(selectRow(trials, 1), selectRow(trials, 0), metric)
}

// listDesigns returns the first count designs, or all of them under -full-simulation.
func listDesigns(count int) []design {
	designs := []design{
		{name: "large trial effect", noise: machineDrift, blockCount: 20, trialEffect: 0.1},
		{name: "row drift", noise: rowDrift, blockCount: 20},
		{name: "heavy tail", noise: heavyTail, blockCount: 20},
		{name: "on and off", noise: onOff, blockCount: 20},
		{name: "linked", noise: machineDrift, blockCount: 20, isLinked: true},
		{name: "contiguous", noise: machineDrift, blockCount: 10, trialEffect: 0.1, isContiguous: true},
		{name: "machine drift", noise: machineDrift, blockCount: 20},
		{name: "small trial effect", noise: machineDrift, blockCount: 20, trialEffect: 0.03},
	}
	if *isFullSimulation {
		return designs
	}
	return designs[:count]
}

// checkCoverage fails unless the intervals of runCount seeded runs contain expected in low to high percent of them.
func checkCoverage(t *testing.T, runCount int, expected, low, high float64, simulate func(seed int) Interval) {
	t.Helper()
	if *isFullSimulation {
		runCount = min(3000, 8*runCount)
	} else { // the sampling error of fewer runs is about one point
		low, high = low-1, high+1
	}
	coveredCount, halfWidthSum := 0, 0.0
	for seed := range runCount {
		interval := simulate(seed)
		if !interval.HasBounds() {
			t.Fatalf("seed %d gave no interval", seed)
		}
		if halfWidthSum += interval.RelativeHalfWidth(); interval.Contains(expected) {
			coveredCount++
		}
	}
	coverage := 100 * float64(coveredCount) / float64(runCount)
	t.Logf("coverage %.1f%%, mean half-width %.1f%%", coverage, 100*halfWidthSum/float64(runCount))
	if coverage < low || coverage > high {
		t.Errorf("coverage is %.1f%%, expected %v to %v%%", coverage, low, high)
	}
}

func (d design) simulate(seed, roundCount int) []result.Trial {
	run := d.start(seed)
	for range roundCount {
		run.addRound()
	}
	return run.trials
}

func (d design) checkFixedRounds(t *testing.T, roundCount int) {
	checkCoverage(t, 1000, trueRatio, 93, 97, func(seed int) Interval {
		return compareRows(d.simulate(seed, roundCount), Throughput).Interval
	})
}

func (d design) checkUnderPrecision(t *testing.T) {
	halfWidth := compareRows(d.simulate(0, 200), Throughput).RelativeHalfWidth() * math.Sqrt(200.0/12) // about fifteen rounds, where stopping early does the most harm
	checkCoverage(t, 400, trueRatio, 93, 97, func(seed int) Interval {
		run := d.start(seed)
		for !IsPrecise(run.trials, halfWidth) {
			run.addRound()
		}
		interval := compareRows(run.trials, Throughput).Interval
		if interval.RelativeHalfWidth() > halfWidth {
			t.Errorf("seed %d stopped at %+v, expected a half-width of at most %v", seed, interval, halfWidth)
		}
		return interval
	})
}

func TestThroughputRatioCoverage(t *testing.T) {
	roundCounts := []int{3}
	if *isFullSimulation {
		roundCounts = []int{3, 5, 10}
	}
	for _, d := range listDesigns(4) {
		for _, roundCount := range roundCounts {
			t.Run(fmt.Sprintf("%s/%d rounds", d.name, roundCount), func(t *testing.T) {
				t.Parallel()
				d.checkFixedRounds(t, roundCount)
			})
		}
	}
}

// One or two rounds give the provisional table, whose intervals are approximate.
func TestCoverageOfFewRounds(t *testing.T) {
	d := design{noise: onOff, blockCount: 20}
	for roundCount := 1; roundCount <= 2; roundCount++ {
		checkCoverage(t, 300, trueRatio, 93, 99.5, func(seed int) Interval { return compareRows(d.simulate(seed, roundCount), Throughput).Interval })
	}
}

// The drift lasts from one round into the next, which no interval of a single row can allow for.
func TestCoverageOfOneRow(t *testing.T) {
	d := design{noise: onOff, blockCount: 20}
	expected := 1e5 * 0.75 * math.Exp(0.1*0.1/2)
	checkCoverage(t, 600, expected, 90, 97, func(seed int) Interval {
		trials := d.simulate(seed, 3)
		return New(trials).Measure(selectRow(trials, 0), Throughput)
	})
}

func TestCoverageUnderPrecision(t *testing.T) {
	for _, d := range listDesigns(1) {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			d.checkUnderPrecision(t)
		})
	}
}

// TestLatencyRatioCoverage compares identical rows, whose slices are drawn from one set of encoded histograms.
func TestLatencyRatioCoverage(t *testing.T) {
	if !*isFullSimulation {
		t.Skip("decoding the histograms takes minutes; use -full-simulation")
	}
	for _, c := range []struct{ stallFraction, percentile, low, high float64 }{
		{0, 50, 93, 97}, {0, 99, 93, 97}, {0.06, 50, 93, 98}, {0.06, 99, 90, 99.5}, {0.2, 99, 90, 99.5}, {0.2, 99.9, 85, 99.5},
	} {
		t.Run(fmt.Sprintf("P%v with stalls in %v of the slices", c.percentile, c.stallFraction), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(1, 1))
			population := make([]result.Slice, 500)
			for i := range population {
				stallMicros := 0.0
				if float64(i) < c.stallFraction*float64(len(population)) {
					stallMicros = 25_000 * math.Exp(0.8*rng.NormFloat64())
				}
				population[i] = newLatencySlice(t, newLatencies(rng, 3000*math.Exp(0.2*rng.NormFloat64()), stallMicros))
			}
			checkCoverage(t, 100, 1, c.low, c.high, func(int) Interval {
				var trials []result.Trial
				for i := range 6 {
					slices := make([]result.Slice, 20)
					for j := range slices {
						slices[j] = population[rng.IntN(len(population))]
					}
					trials = append(trials, newSlicedTrial(i%2, 1+i/2, i/2, slices))
				}
				return compareRows(trials, Metric{result.AckTag, c.percentile}).Interval
			})
		})
	}
}
