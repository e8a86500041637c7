package analysis

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// CatchUps returns the catch-up results of the row's trials.
func (r *Row) CatchUps() []*result.CatchUp {
	all := xslices.Map(r.Trials, func(t *result.Trial) *result.CatchUp { return t.CatchUp })
	return xslices.Filter(all, func(c *result.CatchUp) bool { return c != nil })
}

// DrainSeconds returns the median time to consume the backlog.
func (r *Row) DrainSeconds() float64 {
	return MedianBy(r.CatchUps(), func(c *result.CatchUp) float64 { return c.DrainSeconds })
}

// IsDrained reports whether the consumers caught up in every repeat.
func (r *Row) IsDrained() bool {
	return r.Merged.CatchUp != nil && !slices.ContainsFunc(r.CatchUps(), func(c *result.CatchUp) bool { return !c.Drained })
}
