package compare

import (
	"slices"
	"strings"

	"ackbench/bench/estimate"
	"ackbench/report/analysis"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/xslices"
)

// loadTolerance is the maximum relative difference between two offered rates whose latencies are compared.
const loadTolerance = 0.10

// pair is two rows to compare, both paced or both closed-loop.
type pair struct{ Before, After *analysis.Row }

func (p pair) loadsDiffer() bool {
	a, b := p.Before.Merged.OfferedRate, p.After.Merged.OfferedRate
	return !p.HasCapacities() && max(a, b) > (1+loadTolerance)*min(a, b)*(1+1e-9)
}

// Change is one metric of a pair, with its verdict.
type Change struct {
	pair
	// Latency and Failure are both nil for throughput and capacity.
	Latency    *analysis.Latency
	Percentile analysis.Percentile
	Failure    *failureMetric
	From, To   analysis.Estimate

	// paired is To divided by From, for throughput and latency within one run.
	paired *estimate.Ratio

	// Test is nil if the repeats could not be tested.
	Test    *stats.Difference
	Verdict Verdict
	// Remark qualifies Verdict. RepeatsNeeded estimates the repeats that would resolve an inconclusive one, if known.
	Remark        string
	RepeatsNeeded int
}

// listChanges returns the performance and failure metrics of p, without verdicts.
func (p pair) listChanges() []*Change {
	return append(p.listPerformanceChanges(), p.listFailureChanges()...)
}

// listPerformanceChanges returns capacity after a search, throughput for a closed loop, and latency at a paced rate.
// Paced rows also get throughput if either has a failure. Otherwise both delivered the offered rate.
func (p pair) listPerformanceChanges() []*Change {
	if p.HasCapacities() {
		return []*Change{{pair: p, From: analysis.Estimate{Value: p.Before.Capacity.RecordsPerSec},
			To: analysis.Estimate{Value: p.After.Capacity.RecordsPerSec}}}
	}
	throughput := &Change{pair: p, From: p.Before.Throughput(), To: p.After.Throughput()}
	for _, l := range []*analysis.Latency{analysis.EndToEnd, analysis.Ack} {
		if p.After.IsPaced() && len(analysis.FilterByLatency(l, []*analysis.Row{p.Before, p.After})) == 2 {
			changes := xslices.Map(analysis.Percentiles, func(pc analysis.Percentile) *Change { return p.newLatencyChange(l, pc) })
			if p.Before.HasFailures || p.After.HasFailures {
				changes = append(changes, throughput)
			}
			return changes
		}
	}
	return []*Change{throughput}
}

func (p pair) newLatencyChange(l *analysis.Latency, pc analysis.Percentile) *Change {
	return &Change{pair: p, Latency: l, Percentile: pc, From: p.Before.Percentile(l, pc), To: p.After.Percentile(l, pc)}
}

func listAllChanges(pairs []pair) []*Change {
	return slices.Concat(xslices.Map(pairs, pair.listChanges)...)
}

// countRepeats returns the number of repeats on the side that has fewer.
func (c *Change) countRepeats() int { return min(len(c.From.Repeats), len(c.To.Repeats)) }

// MetricKey returns the metric's name in JSON and CSV.
func (c *Change) MetricKey() string {
	if c.Latency == nil {
		return c.MetricName()
	}
	return strings.ToLower(c.Percentile.Name)
}

// MetricName returns the metric's name in sentences.
func (c *Change) MetricName() string {
	switch {
	case c.Failure != nil:
		return c.Failure.name
	case c.HasCapacities():
		return "capacity"
	case c.Latency == nil:
		return "throughput"
	default:
		return c.Latency.Name + " " + c.Percentile.Name
	}
}

// GetUnit returns the unit of From and To.
func (c *Change) GetUnit() string {
	switch {
	case c.Failure != nil:
		return c.Failure.unit
	case c.Latency != nil:
		return "ms"
	default:
		return "records/s"
	}
}

// HasRelativeChange is false if From is 0.
func (c *Change) HasRelativeChange() bool { return c.From.Value > 0 }

// RelativeChange returns To/From - 1, corrected for drift if the rows are linked by a reference row.
func (c *Change) RelativeChange() float64 {
	if c.paired != nil {
		return c.paired.Estimate - 1
	}
	return c.To.Value/c.From.Value - 1
}

// runTest reports false if the data are too few. Slices say nothing about the noise between runs, so there each repeat
// is one sample. Nor do they show the noise between trials, so a single repeat is never tested.
func (c *Change) runTest() (stats.Difference, bool) {
	if c.paired != nil && c.Before.IsRepeated() && c.After.IsRepeated() {
		return stats.NewPairedDifference(*c.paired, c.countRepeats())
	}
	return stats.RunWelchTest(c.From.Repeats, c.To.Repeats)
}

// computeChangeAtEqualLoad returns the relative change in throughput that the offered rates do not explain.
func (c *Change) computeChangeAtEqualLoad() float64 {
	if !c.After.IsPaced() {
		return c.RelativeChange()
	}
	return (1+c.RelativeChange())*c.Before.Merged.OfferedRate/c.After.Merged.OfferedRate - 1
}

// HasCapacities reports whether both rows are results of a capacity search.
func (p pair) HasCapacities() bool { return p.Before.HasCapacity() && p.After.HasCapacity() }
