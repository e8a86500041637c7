package analysis

import (
	"cmp"
	"slices"

	"ackbench/bench/estimate"
	"ackbench/report/internal/xslices"
)

// Relative is a row's metric divided by that of Base. Base is nil if the row has no such ratio.
type Relative struct {
	Row, Base *Row
	estimate.Ratio
}

// HasOtherBase reports whether the row was compared with a row other than itself.
func (r Relative) HasOtherBase() bool { return r.Base != nil && r.Base != r.Row }

// IsTestable reports whether both rows have the repeats to distinguish their difference from noise.
func (r Relative) IsTestable() bool {
	return r.Base != nil && r.Row.IsRepeated() && r.Base.IsRepeated()
}

// NewRelative divides metric of r by that of base, which is in the same run.
func NewRelative(r, base *Row, metric func(*Row) Estimate) Relative {
	if metric(base).Value <= 0 {
		return Relative{Row: r}
	}
	return Relative{r, base, metric(r).Divide(metric(base))}
}

// FindBest returns the row whose metric is the lowest if direction is 1, and the highest if it is -1. It compares ratios,
// which for linked rows are free of the drift between their groups.
func FindBest(rows []*Row, metric func(*Row) Estimate, direction int) *Row {
	largest := slices.MaxFunc(rows, func(a, b *Row) int { return cmp.Compare(metric(a).Value, metric(b).Value) })
	ratios := xslices.Map(rows, func(r *Row) Relative { return NewRelative(r, largest, metric) })
	return slices.MinFunc(ratios, func(a, b Relative) int { return direction * cmp.Compare(a.Estimate, b.Estimate) }).Row
}

// CompareWithFastest returns the throughput of r relative to the fastest of peers, which include r.
func CompareWithFastest(r *Row, peers []*Row) Relative {
	return NewRelative(r, FindBest(peers, (*Row).Throughput, -1), (*Row).Throughput)
}

// HasComparableLatency reports whether the row's primary latency can be part of a ratio: it is measured at a paced rate,
// ends with a response from the cluster, and is not a lower bound.
func (r *Row) HasComparableLatency() bool {
	return r.IsPaced() && r.HasPrimaryLatency() && !r.EndsAtSocket(r.PrimaryLatency()) && !r.IsLowerBound()
}

// CompareWithWeakest returns percentile p of the primary latency of r, relative to the peer with the weakest guarantee
// whose latency is comparable. peers include r, and are in the order of Dataset.Rows.
func CompareWithWeakest(r *Row, peers []*Row, p Percentile) Relative {
	if !r.HasComparableLatency() {
		return Relative{Row: r}
	}
	l := r.PrimaryLatency()
	base := xslices.Filter(peers, func(peer *Row) bool { return peer.HasComparableLatency() && peer.PrimaryLatency() == l })[0]
	return NewRelative(r, base, func(r *Row) Estimate { return r.Percentile(l, p) })
}

// CompareModesWith applies compare to each of rows that has a peer in another mode, and returns the ratios that exist.
func CompareModesWith(rows []*Row, compare func(r *Row, peers []*Row) Relative) (ratios []Relative) {
	findPeers := NewPeerFinder(rows)
	for _, r := range rows {
		if peers := findPeers(r); len(peers) > 1 {
			ratios = append(ratios, compare(r, peers))
		}
	}
	return xslices.Filter(ratios, func(r Relative) bool { return r.Base != nil })
}
