package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// settingsMatch reports whether a and b are equal on each axis that applies to both, ignoring the axis except.
func settingsMatch(a, b result.Settings, except string) bool {
	for axis, value := range a {
		if other, ok := b[axis]; ok && other != value && axis != except {
			return false
		}
	}
	return true
}

// NewMatcher returns a function that finds, for one of rows, the rows of its run that have the same kind and match it on
// every varying axis but except. The result is in the order of rows and includes the row itself.
func NewMatcher(rows []*Row, except string, kind func(*Row) string) func(*Row) []*Row {
	axes := xslices.Filter(FindSharedAxes(rows, func(r *Row) result.Settings { return r.variantSettings }),
		func(axis string) bool { return axis != except })
	candidates := NewIndex(rows, func(r *Row) string {
		return fmt.Sprintf("%p %q %s", r.Run, kind(r), BuildSettingsKey(r.variantSettings, axes))
	})
	return func(r *Row) []*Row {
		return xslices.Filter(candidates(r), func(other *Row) bool { return settingsMatch(r.variantSettings, other.variantSettings, except) })
	}
}

// NewIndex returns a function that finds the rows with the same key as its argument. A run can have thousands of rows,
// too many to compare pairwise.
func NewIndex(rows []*Row, key func(*Row) string) func(*Row) []*Row {
	byKey := map[string][]*Row{}
	for _, r := range rows {
		k := key(r)
		byKey[k] = append(byKey[k], r)
	}
	return func(r *Row) []*Row { return byKey[key(r)] }
}

// FindSharedAxes returns the axes that apply to all rows.
func FindSharedAxes(rows []*Row, settings func(*Row) result.Settings) []string {
	if len(rows) == 0 {
		return nil
	}
	return xslices.Filter(slices.Sorted(maps.Keys(settings(rows[0]))), func(axis string) bool {
		return !slices.ContainsFunc(rows, func(r *Row) bool { _, applies := settings(r)[axis]; return !applies })
	})
}

// BuildSettingsKey returns a map key for the values of settings on axes.
func BuildSettingsKey(settings result.Settings, axes []string) string {
	return fmt.Sprintf("%q", xslices.Map(axes, func(axis string) string { return settings[axis] }))
}

// NewPeerFinder returns a function that finds the rows that differ from its argument only in mode: the first of each
// other mode, and the row itself.
func NewPeerFinder(rows []*Row) func(*Row) []*Row {
	matching := NewMatcher(rows, "", func(r *Row) string { return r.Settings.RateText() })
	return func(r *Row) []*Row {
		peers := xslices.Filter(matching(r), func(other *Row) bool { return other == r || other.Mode != r.Mode })
		return xslices.Map(xslices.GroupBy(peers, func(r *Row) config.Mode { return r.Mode }), func(same []*Row) *Row { return same[0] })
	}
}

// RowPair is the closed-loop row and a paced row of the same settings. One of them may be nil.
type RowPair struct{ Peak, Paced *Row }

// Primary returns the paced row, or the closed-loop row if there is none.
func (l RowPair) Primary() *Row { return cmp.Or(l.Paced, l.Peak) }

// Rows returns the rows that are not nil.
func (l RowPair) Rows() []*Row {
	return xslices.Filter([]*Row{l.Peak, l.Paced}, func(r *Row) bool { return r != nil })
}

// PairPeakWithPaced returns a pair for each paced row, and for each closed-loop row without a paced counterpart.
func PairPeakWithPaced(rows []*Row) []RowPair {
	var lines []RowPair
	findSiblings := NewMatcher(rows, "", func(r *Row) string { return string(r.Mode) })
	for _, r := range rows {
		siblings := findSiblings(r)
		if r.IsPaced() {
			lines = append(lines, RowPair{Peak: cmp.Or(xslices.Filter(siblings, (*Row).IsClosedLoop)...), Paced: r})
		} else if !slices.ContainsFunc(siblings, (*Row).IsPaced) {
			lines = append(lines, RowPair{Peak: r})
		}
	}
	return lines
}
