package capacity

import (
	"cmp"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"ackbench/bench/result"
)

// model simulates a cluster that builds a backlog above limit, and has a P99 at any rate below it.
type model struct {
	limit float64
	p99   func(rate float64) float64
	// jitter is the standard deviation of each trial's log latency and log peak. stallProbability is per trial.
	jitter, stallProbability float64
	// stallRate is the stalls per second at limit. It is proportional to the square of the rate.
	stallRate float64
	// flippedTrial is the number of a trial whose outcome is inverted.
	flippedTrial int
	// peakShortfall is the fraction by which the closed loop's throughput is below limit.
	peakShortfall float64
}

const targetMillis = 50

func newStepModel(limit float64) model {
	return model{limit: limit, p99: func(float64) float64 { return 5 }}
}

// newSlopeModel reaches the SLO at fraction * limit. Doubling the rate multiplies its latency by 1.5.
func newSlopeModel(limit, fraction float64) model {
	return model{limit: limit, p99: func(rate float64) float64 { return targetMillis * math.Pow(rate/(fraction*limit), math.Log2(1.5)) }}
}

// noStallProbability returns the probability that stallRate causes no stall in a trial.
func (m model) noStallProbability(rate float64, length time.Duration) float64 {
	load := rate / m.limit
	return math.Exp(-m.stallRate * length.Seconds() * load * load)
}

// newSearch returns a search with the default plan's trial lengths and its own budget.
func newSearch(runProbe func(probe) outcome) *search {
	s := getInitialSearch()
	s.runProbe = runProbe
	return &s
}

var getInitialSearch = sync.OnceValue(func() search {
	s := search{Goal: testGoal, maxRecordRate: math.Inf(1), countScaledMembers: func(outcome) int { return 0 }}
	s.budget = planBudget(s)
	return s
})

func (m model) search(seed uint64) (a searchResult, stages map[result.SearchPhase]int) {
	random, count := rand.New(rand.NewPCG(seed, 7)), 0
	noise := func() float64 { return math.Exp(m.jitter * random.NormFloat64()) }
	stages = map[result.SearchPhase]int{}
	a, _ = newSearch(func(p probe) outcome {
		count++
		stages[p.phase]++
		o := outcome{probe: p, offeredRate: cmp.Or(p.rate, m.limit*(1-m.peakShortfall)*noise())}
		switch {
		case p.rate > m.limit:
			o.limit = result.ThroughputLimit
		case p.rate > 0 && (m.p99(p.rate)*noise() >= targetMillis || random.Float64() < m.stallProbability),
			m.stallRate > 0 && random.Float64() > m.noStallProbability(p.rate, p.duration):
			o.limit = result.LatencyLimit
		}
		if count == m.flippedTrial && o.passed() {
			o.limit = result.LatencyLimit
		} else if count == m.flippedTrial {
			o.limit = ""
		}
		return o
	}).run()
	return a, stages
}

var searchCount = flag.Uint64("searches", 100, "the number of simulated searches in each test of the interval")

func TestSteadyClusterGetsANarrowInterval(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	var probes []int
	for range *searchCount {
		limit, fraction := math.Pow(10, 2+5*random.Float64()), 0.1+0.9*random.Float64()
		for trueCapacity, m := range map[float64]model{limit: newStepModel(limit), fraction * limit: newSlopeModel(limit, fraction)} {
			a, stages := m.search(0)
			if actual := a.getRate(); actual > trueCapacity || actual < resolution*a.failure.offeredRate || a.failure.offeredRate < trueCapacity ||
				!a.interval.Contains(trueCapacity) || a.isNoisy() {
				t.Errorf("a capacity of %v of a peak of %v came out as %+v after %v", trueCapacity, limit, a.interval, stages)
			}
			probes = append(probes, stages[result.Probing])
		}
	}
	slices.Sort(probes)
	// Bisection needs about 8 probes. The others show that the cluster is steady, which a narrow interval requires.
	if median, maximum := probes[len(probes)/2], slices.Max(probes); median > 14 || maximum > 22 {
		t.Errorf("it took a median of %d short trials and up to %d, expected at most 14 and 22", median, maximum)
	}
}

func TestOneFlippedTrialDoesNotChangeCapacity(t *testing.T) {
	lowPeak := newStepModel(300_000)
	lowPeak.peakShortfall = 0.07
	for trueCapacity, m := range map[float64]model{300_000: lowPeak, 137_000: newStepModel(137_000), 60_000: newSlopeModel(200_000, 0.3), 170_000: newSlopeModel(200_000, 0.85)} {
		for m.flippedTrial = 2; m.flippedTrial < 26; m.flippedTrial++ {
			a, _ := m.search(0)
			if actual := a.getRate(); actual > trueCapacity || actual < resolution*trueCapacity || !a.interval.Contains(trueCapacity) || a.scaledPass != nil {
				t.Errorf("with trial %d wrong, a capacity of %v came out as %+v (client limit: %t)", m.flippedTrial, trueCapacity, a.interval, a.scaledPass != nil)
			}
		}
	}
}

// noisySearchCount is large enough to estimate the 2nd percentile of the results.
const noisySearchCount = 1000

func TestConvergesUnderNoise(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		model
		trueCapacity, low, high float64
	}{
		"cliff":        {newStepModel(137_000), 137_000, 0.90, 1},
		"gentle slope": {newSlopeModel(200_000, 0.6), 120_000, 0.70, 1.03},
	} {
		c.jitter, c.stallProbability = 0.05, 0.05
		var fractions []float64
		for seed := range uint64(noisySearchCount) {
			a, _ := c.search(seed)
			fractions = append(fractions, a.getRate()/c.trueCapacity)
		}
		slices.Sort(fractions)
		tail := len(fractions) / 50
		low, median, high := fractions[tail], fractions[len(fractions)/2], fractions[len(fractions)-1-tail]
		t.Logf("%s: the result is %.3f of the true capacity, and from %.3f to %.3f in 96%% of searches", name, median, low, high)
		if low < c.low || high > c.high {
			t.Errorf("%s: expected from %v to %v", name, c.low, c.high)
		}
	}
}

// Scaled clients gain nothing in this model, so a client limit is always a false positive.
func TestHeavyNoiseTerminatesWithoutClientLimit(t *testing.T) {
	t.Parallel()
	const searches = noisySearchCount
	m := newStepModel(300_000)
	m.jitter, m.stallRate = 0.1, 0.3
	var trials, clientLimited, passRate float64
	for seed := range uint64(searches) {
		a, stages := m.search(seed)
		for _, count := range stages {
			trials += float64(count) / searches
		}
		if a.scaledPass != nil {
			clientLimited += 1.0 / searches
		}
		passRate += m.noStallProbability(a.getRate(), 6*time.Second) / searches
	}
	t.Logf("%.1f trials; a client limit in %.1f%%; a new trial at the capacity passes in %.1f%%", trials, 100*clientLimited, 100*passRate)
	if trials > 30 || clientLimited > 0.05 || passRate < 0.68 {
		t.Error("expected at most 30 trials and 5%, and at least 68%")
	}
}

// The true capacity is the median, over the search's own time, of the rate that a probing trial would sustain.
func TestIntervalCoversCapacityWithinTheTimeLimit(t *testing.T) {
	t.Parallel()
	const seconds = 400
	// Each function returns the log of the cluster's speed in the next second.
	for name, newNoise := range map[string]func(*rand.Rand) func() float64{
		"independent": func(random *rand.Rand) func() float64 { return func() float64 { return 0.3 * random.NormFloat64() } },
		"drifting": func(random *rand.Rand) func() float64 {
			const correlation, deviation = 0.9, 0.25
			level := deviation * random.NormFloat64()
			return func() float64 {
				level = correlation*level + deviation*math.Sqrt(1-correlation*correlation)*random.NormFloat64()
				return level
			}
		},
		"trending": func(random *rand.Rand) func() float64 {
			level, slope := 0.0, 0.003*(2*random.Float64()-1)
			return func() float64 { level += slope; return level + 0.05*random.NormFloat64() }
		},
		"on and off": func(random *rand.Rand) func() float64 {
			level := 0.0
			return func() float64 {
				if random.Float64() < 0.2 {
					level = math.Log(0.5) - level
				}
				return level + 0.05*random.NormFloat64()
			}
		},
	} {
		var coveredCount, maxTimeRatio float64
		var widths []float64
		for seed := range *searchCount {
			random := rand.New(rand.NewPCG(seed, 3))
			speeds, noise := make([]float64, seconds), newNoise(random)
			for i := range speeds {
				speeds[i] = 100_000 * math.Exp(noise())
			}
			getSpeed := func(start, length time.Duration) float64 {
				return stat.Mean(speeds[start/time.Second:(start+length)/time.Second], nil)
			}
			var now time.Duration
			s := newSearch(func(p probe) outcome {
				o := outcome{probe: p, overhead: time.Duration((0.3 + 0.7*random.ExpFloat64()) * float64(time.Second))}
				now += o.overhead + p.warmup + p.duration
				speed := getSpeed(now-p.duration, p.duration)
				if o.offeredRate = cmp.Or(p.rate, 1.5*speed); p.rate > speed {
					o.limit = result.LatencyLimit
				}
				return o
			})
			a, _ := s.run()
			var sustainedRates []float64
			for start := time.Duration(0); start < now; start += time.Second {
				sustainedRates = append(sustainedRates, getSpeed(start, s.Duration))
			}
			slices.Sort(sustainedRates)
			if a.interval.HasBounds() && a.interval.Contains(sustainedRates[len(sustainedRates)/2]) {
				coveredCount++
			}
			widths = append(widths, a.interval.High/a.interval.Low)
			maxTimeRatio = max(maxTimeRatio, budgetFactor*now.Seconds()/s.budget.total.Seconds())
		}
		slices.Sort(widths)
		coverage, width := coveredCount/float64(*searchCount), widths[len(widths)/2]
		t.Logf("%s: coverage %.1f%%, median high/low %.2f, at most %.2f times the estimated time", name, 100*coverage, width, maxTimeRatio)
		if coverage < 0.9 || width > 2.2 || maxTimeRatio > 1.5 {
			t.Errorf("%s: expected at least 90%%, at most 2.2 and at most 1.5", name)
		}
	}
}

func TestRoundRateKeepsThreeDigits(t *testing.T) {
	for rate, expected := range map[float64]float64{133_575: 133_000, 4870: 4870, 0.12345: 0.123, 1000: 1000, 999.9: 999, 2.3: 2.3} {
		if actual := roundRate(rate); actual != expected {
			t.Errorf("round(%v) = %v, expected %v", rate, actual, expected)
		}
	}
}
