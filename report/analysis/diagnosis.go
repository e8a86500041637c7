package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"ackbench/bench/diagnostics"
	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// FindBottleneck returns the bottleneck that most of r's repeats have, with their number unless that is all of them.
func FindBottleneck(r *Row) result.Bottleneck {
	bottlenecks := xslices.Map(r.Trials, func(t *result.Trial) result.Bottleneck {
		if t.Bottleneck == nil { // an earlier version saved the trial
			return *diagnostics.FindBottleneck(t)
		}
		return *t.Bottleneck
	})
	groups := xslices.GroupBy(bottlenecks, func(b result.Bottleneck) string { return fmt.Sprint(b.Cause, *cmp.Or(b.Broker, new(int32(-1)))) })
	largest := slices.MaxFunc(groups, func(a, b []result.Bottleneck) int { return cmp.Compare(len(a), len(b)) })
	if len(groups) > 1 {
		largest[0].Evidence += fmt.Sprintf(" (In %d of %d repeats.)", len(largest), len(bottlenecks))
	}
	return largest[0]
}

// ComputeBrokerSkew returns the slowest broker's mean response time over the median of the others', or 0 if fewer than
// two brokers received requests.
func ComputeBrokerSkew(w *result.Wire) float64 {
	slowest, median := diagnostics.FindSlowestBroker(w)
	return Ratio(slowest.MeanMillis, median)
}
