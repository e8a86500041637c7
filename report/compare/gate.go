package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// DescribeMetrics names each row that has metrics with verdict v, and those metrics.
func (c *Comparison) DescribeMetrics(v Verdict) []string {
	return xslices.Map(groupByPair(FilterByVerdict(c.Changes, v)), func(changes []*Change) string {
		return fmt.Sprintf("%s (%s)", changes[0].After.FullName(), strings.Join(xslices.Map(changes, (*Change).MetricName), ", "))
	})
}

// DescribeUnevaluatedRows names each row in which a regression could have gone undetected, with the reason.
func (c *Comparison) DescribeUnevaluatedRows() []string {
	var reasons []string
	for _, run := range c.Runs[1:] {
		reasons = append(reasons, c.describeMissingResults(run)...)
	}
	for _, changes := range groupByPair(c.Changes) {
		if reason := explainUnevaluatedPair(changes); reason != "" {
			reasons = append(reasons, fmt.Sprintf("%s (%s)", changes[0].After.FullName(), reason))
		}
	}
	return xslices.Unique(reasons)
}

func groupByPair(changes []*Change) [][]*Change {
	return xslices.GroupBy(changes, func(c *Change) pair { return c.pair })
}

// listUnpairedRows returns the rows of the baseline and of a later run that are not paired with a row of the other.
func (c *Comparison) listUnpairedRows(later *result.Run) []*analysis.Row {
	paired := map[*analysis.Row]bool{}
	for _, p := range xslices.Filter(c.pairs, func(p pair) bool { return p.After.Run == later }) {
		paired[p.Before], paired[p.After] = true, true
	}
	return xslices.Filter(slices.Concat(c.FilterRows(c.Runs[0]), c.FilterRows(later)), func(r *analysis.Row) bool { return !paired[r] })
}

// describeMissingResults names the rows and trials without which later cannot be checked against the baseline.
func (c *Comparison) describeMissingResults(later *result.Run) (reasons []string) {
	baseline := c.Runs[0]
	for _, r := range c.listUnpairedRows(later) {
		if r.Run == baseline {
			reasons = append(reasons, fmt.Sprintf("%s is missing from %s", r.FullName(), later.Dir))
		} else if c.IsIncomplete(baseline) {
			reasons = append(reasons, fmt.Sprintf("%s is missing from %s, which is incomplete", r.FullName(), baseline.Dir))
		}
	}
	// The baseline's row may have paired with another row in place of the refused one.
	for _, rejection := range later.Rejections {
		wasMeasured := slices.ContainsFunc(baseline.Trials, func(t result.Trial) bool { return t.Mode == rejection.Mode })
		wasRefused := slices.ContainsFunc(baseline.Rejections, func(r result.Rejection) bool { return r.Settings.Key() == rejection.Settings.Key() })
		if wasMeasured && !wasRefused && !later.IsSearch() {
			reasons = append(reasons, fmt.Sprintf("the cluster refused %s in %s (%s)", rejection.Mode, later.Dir, rejection.Reason))
		}
	}
	if c.IsIncomplete(later) {
		reasons = append(reasons, later.Dir+" lacks planned trials, so finish it with --resume")
	}
	return reasons
}

// explainUnevaluatedPair returns why the changes of one pair do not count as evaluated, or "" if they do.
func explainUnevaluatedPair(changes []*Change) string {
	first := changes[0]
	if audit := first.After.Merged.Audit; audit != nil && audit.Verdict == result.Inconclusive {
		return "the audit is inconclusive"
	}
	if first.HasCapacities() {
		return cmp.Or(first.ExplainIncomparable(), first.explainUnevaluatedCapacity())
	}
	performance := xslices.Filter(changes, func(c *Change) bool { return c.Failure == nil })
	if !slices.ContainsFunc(performance, func(c *Change) bool { return c.Test != nil }) {
		return first.Remark
	}
	for _, c := range FilterByVerdict(performance, Inconclusive) {
		// Few or uneven repeats, or a lower bound in the baseline, leave even a large regression without a verdict.
		if c.isFarWorseInEveryRepeat() {
			return fmt.Sprintf("%s changed by %s without a verdict: %s", c.MetricName(), textfmt.SignedPercent(c.RelativeChange()), c.Remark)
		}
	}
	return ""
}

// explainUnevaluatedCapacity accepts a lower bound only if the later run confirmed the baseline's rate.
func (p pair) explainUnevaluatedCapacity() string {
	before, after := p.Before.Capacity, p.After.Capacity
	switch {
	case before.RecordsPerSec == 0 && after.RecordsPerSec == 0:
		return "no rate met the target in either run"
	case (before.IsLowerBound || after.IsLowerBound) && p.getCapacityStep()*after.RecordsPerSec < before.RecordsPerSec:
		return "the capacity fell, and one value is only a lower bound"
	default:
		return ""
	}
}

func (c *Change) isFarWorseInEveryRepeat() bool {
	switch {
	case c.Latency == nil:
		return materialFactor*c.To.Max() < c.From.Min()
	case c.Percentile.Rank == analysis.P50.Rank:
		return c.To.Min() > materialFactor*c.From.Max()
	default: // noise alone can double a tail percentile
		return c.To.Min() > 2*materialFactor*c.From.Max()
	}
}
