package compare

import (
	"fmt"
	"slices"
	"strconv"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/xslices"
)

// Verdict classifies the change of one metric.
type Verdict string

// The verdicts.
const (
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	Same         Verdict = "same"
	Inconclusive Verdict = "inconclusive"
)

// minRepeats is the number of repeats of each side that a verdict usually needs.
const minRepeats = 3

// FilterByVerdict returns the changes that have verdict v.
func FilterByVerdict(changes []*Change, v Verdict) []*Change {
	return xslices.Filter(changes, func(c *Change) bool { return c.Verdict == v })
}

// assignVerdicts evaluates changes as one family of tests, with a family-wise false positive rate of at most 5%.
func assignVerdicts(changes []*Change) {
	var tested []*Change
	for _, c := range changes {
		c.Verdict, c.Remark = Inconclusive, c.ExplainIncomparable()
		if c.Remark != "" {
			continue
		}
		isBinary := c.Failure != nil && c.Failure.unit == repeatPercentUnit // each repeat is 0% or 100%
		if test, ok := c.runTest(); ok && !isBinary {
			// Welch's test is on geometric means, which From and To are not.
			test.WidenInterval(c.RelativeChange())
			c.Test = &test
			tested = append(tested, c)
			continue
		}
		switch {
		case c.Failure != nil:
			c.decideFailure(false)
		case c.HasCapacities():
			c.decideCapacity()
		case c.countRepeats() < 2:
			c.Remark, c.RepeatsNeeded = "needs 3 repeats or more", minRepeats
		default:
			c.Remark = "a repeat measured 0"
		}
	}
	significant := stats.ApplyHolmCorrection(xslices.Map(tested, func(c *Change) float64 { return c.Test.P }))
	for i, c := range tested {
		if c.Failure != nil {
			c.decideFailure(significant[i])
		} else {
			c.decidePerformance(significant[i], len(tested))
		}
	}
}

// ExplainIncomparable returns why no number of repeats could give a verdict, or "".
func (c *Change) ExplainIncomparable() string {
	switch {
	case c.Before.IsConsumeOnly() != c.After.IsConsumeOnly():
		return "only one row produces"
	case c.HasCapacities() && !haveEqualSLOs(c.Before.Run, c.After.Run):
		return "the targets differ"
	case c.loadsDiffer() && (c.Failure == nil || c.mayResultFromLoad()):
		return "loads differ"
	case c.Latency == nil:
		return ""
	case c.Before.EndsAtSocket(c.Latency) != c.After.EndsAtSocket(c.Latency):
		return "acks=0 has no ack"
	case c.Before.IsLowerBound() && c.After.IsLowerBound():
		return "both are lower bounds"
	default:
		return ""
	}
}

func (c *Change) decidePerformance(significant bool, tests int) {
	confirmed := c.Test.Confirms(c.RelativeChange())
	switch {
	case c.Latency != nil && (c.Before.IsLowerBound() || c.After.IsLowerBound()):
		// A lower bound can show that its own side is the slower one, and nothing else.
		c.Remark = "one is a lower bound"
		if c.After.IsLowerBound() == (c.RelativeChange() > 0) && confirmed && (significant || c.hasConsistentSaturation()) {
			c.Verdict = c.getDirection()
		}
	case confirmed && c.Latency == nil && !c.Test.Confirms(c.computeChangeAtEqualLoad()):
		c.Remark = "follows the offered rate"
	case significant && confirmed:
		c.Verdict = c.getDirection()
	case c.Test.IsNegligible() && significant && c.paired != nil:
		c.Verdict, c.Remark = Same, "differs by under 5%"
	case c.Test.IsNegligible():
		c.Verdict = Same
	default:
		c.RepeatsNeeded = c.Test.EstimateRequiredRepeats(tests)
		c.Remark = "needs about " + c.FormatRepeatsNeeded() + " repeats"
	}
}

// getDirection returns Better or Worse, by the sign of the change.
func (c *Change) getDirection() Verdict {
	if higherIsBetter := c.Latency == nil && c.Failure == nil; higherIsBetter == (c.RelativeChange() > 0) {
		return Better
	}
	return Worse
}

// hasConsistentSaturation reports whether one side was saturated and slower in each of at least minRepeats repeats. The
// latency of a growing backlog varies too much for the t test to detect that.
func (c *Change) hasConsistentSaturation() bool {
	always := func(r *analysis.Row) bool {
		return !slices.ContainsFunc(r.Trials, func(t *result.Trial) bool { return !t.Saturated })
	}
	return c.countRepeats() >= minRepeats &&
		(always(c.After) && c.To.Min() > c.From.Max() || always(c.Before) && c.From.Min() > c.To.Max())
}

// FormatRepeatsNeeded returns RepeatsNeeded, with a plus sign if it reached the limit of the estimate.
func (c *Change) FormatRepeatsNeeded() string {
	if c.RepeatsNeeded >= stats.MaxRepeats {
		return fmt.Sprintf("%d+", c.RepeatsNeeded)
	}
	return strconv.Itoa(c.RepeatsNeeded)
}

// getCapacityStep returns the least ratio of two capacities that is a change. Without intervals, it also allows for noise.
func (p pair) getCapacityStep() float64 {
	if !p.hasCapacityIntervals() && (p.Before.Capacity.IsNoisy || p.After.Capacity.IsNoisy) {
		return 1.25
	}
	return 1.05
}

func (p pair) hasCapacityIntervals() bool {
	return p.Before.Capacity.Interval != nil && p.After.Capacity.Interval != nil
}

// decideCapacity requires disjoint intervals. Without them it compares the two search brackets: noise can move a search
// by one step, so they must be a further step apart.
func (c *Change) decideCapacity() {
	before, after := c.Before.Capacity, c.After.Capacity
	step := c.getCapacityStep()
	below := func(a, b *result.Capacity) bool {
		switch {
		case a.IsLowerBound:
			return false
		case a.RecordsPerSec == 0:
			return b.RecordsPerSec > 0
		case c.hasCapacityIntervals():
			return a.Interval.High < b.Interval.Low && step*a.RecordsPerSec < b.RecordsPerSec
		}
		return step*a.FailedAt < b.RecordsPerSec
	}
	switch {
	case below(before, after):
		c.Verdict = Better
	case below(after, before):
		c.Verdict = Worse
	case before.IsLowerBound || after.IsLowerBound:
		c.Remark = "a capacity is only a lower bound"
	case before.IsNoisy || after.IsNoisy:
		c.Remark = "a capacity is only approximate"
	case max(before.RecordsPerSec, after.RecordsPerSec) <= step*min(before.RecordsPerSec, after.RecordsPerSec):
		c.Verdict = Same
	default:
		c.Remark = "within the search's resolution"
	}
}

// haveEqualSLOs compares the parsed conditions, so their order and spelling do not matter.
func haveEqualSLOs(a, b *result.Run) bool {
	conditions := func(run *result.Run) []string {
		var texts []string
		for _, target := range run.ListTargets() {
			slo, _ := result.ParseSLO(target.SLO) // NewDataset reports the error
			texts = append(texts, xslices.Map(slo, func(c result.Condition) string { return target.Name + " " + c.String() })...)
		}
		return slices.Sorted(slices.Values(texts))
	}
	return slices.Equal(conditions(a), conditions(b))
}
