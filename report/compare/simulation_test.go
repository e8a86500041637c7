package compare

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
)

// simulation compares whole default runs: five modes, closed-loop and paced, so twenty metrics with independent noise.
// That is the hardest case, since real percentiles are correlated.
type simulation struct {
	repeats int
	// noise is relative, and if uneven it ranges from a third to three times as much across modes.
	noise  float64
	uneven bool
	// throughputChange and latencyChange (of P99) are relative changes in the last mode.
	throughputChange, latencyChange float64
}

// mergePercentile returns the percentile of the repeats' merged histograms if each has a Pareto tail of index 3.
// It is then exactly the cubic mean of the repeats' percentiles.
func mergePercentile(r *analysis.Row, p analysis.Percentile) float64 {
	var sum float64
	for _, t := range r.Trials {
		sum += math.Pow(p.Get(t.Latency.EndToEnd), 3)
	}
	return math.Cbrt(sum / float64(len(r.Trials)))
}

// measureRate returns the fraction of comparisons in which test is true for some change.
func (s simulation) measureRate(test func(*Change) bool) float64 {
	const comparisons = 2000
	random := rand.New(rand.NewPCG(1, 2))
	newRow := func(mode int, offered, speed, delay float64) *analysis.Row {
		noise := func() float64 {
			if s.uneven {
				return math.Exp(s.noise * math.Pow(3, float64(mode)/2-1) * random.NormFloat64())
			}
			return math.Exp(s.noise * random.NormFloat64())
		}
		r := &analysis.Row{Mode: config.Modes[mode]}
		for range s.repeats {
			r.Trials = append(r.Trials, &result.Trial{
				OfferedRate: offered, Throughput: result.Throughput{RecordsPerSec: cmp.Or(offered, speed*noise())},
				Latency: result.Latencies{EndToEnd: &result.Histogram{P50: noise(), P99: delay * noise(), P999: noise()}},
			})
		}
		r.Merged = result.Trial{OfferedRate: offered, Latency: result.Latencies{EndToEnd: &result.Histogram{
			P50: mergePercentile(r, analysis.P50), P99: mergePercentile(r, analysis.P99), P999: mergePercentile(r, analysis.P999),
		}}}
		return r
	}
	hits := 0
	for range comparisons {
		var pairs []pair
		for mode := range config.Modes {
			speed, delay := 1.0, 1.0
			if config.Modes[mode] == config.ModeTransactional {
				speed, delay = 1+s.throughputChange, 1+s.latencyChange
			}
			pairs = append(pairs, pair{newRow(mode, 0, 1, 1), newRow(mode, 0, speed, 1)}, pair{newRow(mode, 1, 1, 1), newRow(mode, 1, 1, delay)})
		}
		changes := listAllChanges(pairs)
		assignVerdicts(changes)
		if slices.ContainsFunc(changes, test) {
			hits++
		}
	}
	return float64(hits) / comparisons
}

func TestFalsePositiveRate(t *testing.T) {
	t.Parallel()
	for _, s := range []simulation{
		{repeats: 3, noise: 0.05}, {repeats: 6, noise: 0.05}, {repeats: 10, noise: 0.05}, {repeats: 3, noise: 0.2, uneven: true},
	} {
		rate := s.measureRate(func(c *Change) bool { return c.Verdict == Better || c.Verdict == Worse })
		if t.Logf("%+v: false positives in %.1f%%", s, 100*rate); rate > 0.05 {
			t.Error("that is over 5%")
		}
	}
}

func TestRegressionsAreDetected(t *testing.T) {
	t.Parallel()
	for _, s := range []simulation{
		{repeats: 6, noise: 0.05, throughputChange: -0.2}, {repeats: 6, noise: 0.05, latencyChange: 0.2},
		{repeats: 3, noise: 0.05, throughputChange: -0.5}, {repeats: 3, noise: 0.05, latencyChange: 1},
	} {
		planted := "throughput"
		if s.latencyChange != 0 {
			planted = "p99"
		}
		rate := s.measureRate(func(c *Change) bool {
			return c.After.Mode == config.ModeTransactional && c.MetricKey() == planted && c.Verdict == Worse
		})
		if t.Logf("%+v: caught in %.1f%%", s, 100*rate); rate < 0.95 {
			t.Error("that is under 95%")
		}
	}
}
