package plan

import (
	"fmt"
	"slices"

	"ackbench/bench/config"
)

// modeSettings holds one row per element of config.Modes, with only the mode's fields set.
var modeSettings = func() []config.Settings {
	rows := make([]config.Settings, len(config.Modes))
	for i, mode := range config.Modes {
		rows[i].SetMode(mode)
	}
	return rows
}()

// getModeIndex returns the index of the mode of s in modeSettings, or -1 if the combination is invalid.
func getModeIndex(s *config.Settings) int {
	return slices.IndexFunc(modeSettings, func(m config.Settings) bool {
		return m.Acks == s.Acks && m.Idempotence == s.Idempotence && m.Transactions == s.Transactions
	})
}

func listModeAxes() []axis {
	return slices.DeleteFunc(slices.Clone(axes), func(a axis) bool { return a.group != groupMode })
}

func (p *Plan) listModeDimensions() []*dimension {
	return slices.DeleteFunc(slices.Clone(p.dimensions), func(d *dimension) bool { return d.group != groupMode })
}

// findConflicts returns the dimensions that do not list their value in mode.
func findConflicts(mode config.Settings, dimensions []*dimension) []*dimension {
	return slices.DeleteFunc(slices.Clone(dimensions), func(d *dimension) bool { return d.has(d.format(&mode)) })
}

func filterModes(dimensions []*dimension) []config.Settings {
	return slices.DeleteFunc(slices.Clone(modeSettings), func(m config.Settings) bool { return len(findConflicts(m, dimensions)) > 0 })
}

// listModes returns the modes that the sweep includes.
func (p *Plan) listModes() []config.Settings {
	return slices.DeleteFunc(filterModes(p.listModeDimensions()), func(m config.Settings) bool { return !p.includesMode(&m) })
}

// expandModeAxes adds values to mode axes of lower precedence, so that they do not exclude a value of higher
// precedence.
// --acks 1 with an idempotent plan thus selects acks=1 instead of failing.
func (p *Plan) expandModeAxes() {
	dimensions := p.listModeDimensions()
	slices.SortStableFunc(dimensions, func(a, b *dimension) int { return int(b.origin - a.origin) })
	for _, d := range dimensions {
		for _, v := range d.values {
			mode, ok := findNearestMode(d, v.text, dimensions)
			if !ok || d.origin == fromDefault {
				continue
			}
			for _, weaker := range findConflicts(mode, dimensions) {
				added, _ := weaker.parse(weaker.format(&mode)) // a canonical value parses
				weaker.values = append(weaker.values, added)
				p.addNote("%s=%s needs %s=%s, so that is used too.", d.name, v.text, weaker.name, added.text)
			}
		}
	}
}

// findNearestMode returns the mode in which d has the value text and the fewest other dimensions conflict. All of
// those must have an origin of lower precedence than d's.
func findNearestMode(d *dimension, text string, dimensions []*dimension) (nearest config.Settings, found bool) {
	minConflictCount := len(dimensions)
	for _, mode := range modeSettings {
		conflicts := findConflicts(mode, dimensions)
		hasStrongerConflict := slices.ContainsFunc(conflicts, func(o *dimension) bool { return o.origin >= d.origin })
		if d.format(&mode) == text && !hasStrongerConflict && len(conflicts) < minConflictCount {
			nearest, found, minConflictCount = mode, true, len(conflicts)
		}
	}
	return nearest, found
}

func (p *Plan) newModeConflictError() error {
	acks, idempotence, transactions := p.getDimension("acks"), p.getDimension("idempotence"), p.getDimension("transactions")
	switch {
	case transactions.has("off"):
		return fmt.Errorf("idempotence needs acks=all, not %s: use --acks all or --idempotence off", acks.formatList())
	case idempotence.has("on"):
		return fmt.Errorf("transactions need acks=all, not %s: use --acks all or --transactions off", acks.formatList())
	default:
		return fmt.Errorf("transactions need idempotence, which is %s: use --idempotence on with --acks all, or --transactions off", idempotence.formatList())
	}
}
