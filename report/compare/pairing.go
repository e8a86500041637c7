package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/xslices"
)

// pairRows pairs the rows of two runs, each only with a row of the same stream.
func pairRows(before, after []*analysis.Row) []pair {
	findEarlier := analysis.NewIndex(before, (*analysis.Row).StreamName)
	return slices.Concat(xslices.Map(xslices.GroupBy(after, (*analysis.Row).StreamName), func(rows []*analysis.Row) []pair {
		return pairNearestRows(findEarlier(rows[0]), rows)
	})...)
}

// pairNearestRows pairs each row with the nearest row of the other run. Paired rows may differ in a setting only if it was
// changed between the runs, so that one of its two values is missing from the other run.
func pairNearestRows(before, after []*analysis.Row) []pair {
	t := newSettingsDiff(before, after)
	var pairs []pair
	var changed []*analysis.Row
	isPaired := map[*analysis.Row]bool{}
	earlier := analysis.NewIndex(before, t.buildPairingKey)
	for _, a := range after {
		if p, found := t.findNearest(xslices.Map(earlier(a), func(b *analysis.Row) pair { return pair{b, a} })); found {
			pairs, isPaired[p.Before] = append(pairs, p), true
			if t.computeDistance(p) >= 1 {
				changed = append(changed, a)
			}
		}
	}
	// One new value may replace several old ones, and is then compared with each.
	later := analysis.NewIndex(changed, func(r *analysis.Row) string { return t.buildPairingKey(r) + r.Settings.RateText() })
	for _, b := range xslices.Filter(before, func(b *analysis.Row) bool { return !isPaired[b] }) {
		if p, found := t.findNearest(xslices.Map(later(b), func(a *analysis.Row) pair { return pair{b, a} })); found {
			pairs = append(pairs, p)
		}
	}
	return pairs
}

// settingsDiff describes how the settings changed from one run to another.
type settingsDiff struct {
	before, after valueSets
	// isModeChanged is set if the runs have no mode in common.
	isModeChanged bool
	// fixedAxes apply to every row, and have the same values in both runs.
	fixedAxes []string
}

// valueSets holds the values that each axis has in some rows.
type valueSets map[string]map[string]bool

func collectValues(rows []*analysis.Row) valueSets {
	values := valueSets{}
	for _, r := range rows {
		for axis, value := range r.Settings {
			if values[axis] == nil {
				values[axis] = map[string]bool{}
			}
			values[axis][value] = true
		}
	}
	return values
}

func newSettingsDiff(before, after []*analysis.Row) settingsDiff {
	t := settingsDiff{before: collectValues(before), after: collectValues(after)}
	both := slices.Concat(before, after)
	modes := func(rows []*analysis.Row) int {
		return len(xslices.Distinct(rows, func(r *analysis.Row) config.Mode { return r.Mode }))
	}
	t.isModeChanged = modes(both) == modes(before)+modes(after)
	t.fixedAxes = xslices.Filter(analysis.FindSharedAxes(both, func(r *analysis.Row) result.Settings { return r.Settings }), func(axis string) bool {
		return analysis.IsVariantAxis(axis) && maps.Equal(t.before[axis], t.after[axis])
	})
	return t
}

// buildPairingKey returns a key that is equal for any two rows that can be paired.
func (t settingsDiff) buildPairingKey(r *analysis.Row) string {
	mode := r.Mode
	if t.isModeChanged {
		mode = ""
	}
	return fmt.Sprint(r.IsPaced(), mode, analysis.BuildSettingsKey(r.Settings, t.fixedAxes))
}

// computeDistance returns 1 for each changed setting plus less than 1 for a different rate, or +Inf if the rows cannot
// be paired.
func (t settingsDiff) computeDistance(p pair) float64 {
	var settings, rate float64
	for axis, newValue := range p.After.Settings {
		oldValue, applies := p.Before.Settings[axis]
		switch {
		case !applies || oldValue == newValue || axis == analysis.RateAxis && p.HasCapacities():
		case axis == analysis.RateAxis:
			// Equal percentage rates pair first. Otherwise the nearest offered rate is preferred.
			rate = 0.5 + 0.1*math.Tanh(math.Abs(math.Log((1+p.After.Merged.OfferedRate)/(1+p.Before.Merged.OfferedRate))))
		case analysis.IsVariantAxis(axis) && t.before[axis][newValue] && t.after[axis][oldValue]:
			return math.Inf(1)
		default:
			settings++
		}
	}
	return settings + rate
}

func (t settingsDiff) findNearest(candidates []pair) (best pair, found bool) {
	minDistance := math.Inf(1)
	for _, p := range candidates {
		if d := t.computeDistance(p); d < minDistance {
			best, minDistance, found = p, d, true
		}
	}
	return best, found
}
