package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/config"
)

// modeKeys are the settings that select modes.
var modeKeys = []string{"mode", "acks", "idempotence", "transactions"}

// A modeFilter is the modes that some settings admit, and the mode axes that they mention.
type modeFilter struct {
	modes []config.Settings
	axes  []axis
}

// A modeCandidate is a mode, and the axes on which a setting has asked for its value.
type modeCandidate struct {
	config.Settings
	chosenAxes []axis
}

// selectStreamModes replaces the mode keys of l by one list of modes. A key of lower precedence, and finally the
// default of idempotent, only chooses among the modes that the others leave open: acks [1, all] gives acks=1 and idempotent.
func (l layer) selectStreamModes() error {
	byPrecedence, list := map[origin]layer{}, entry{origin: fromPlan, location: "--mode"}
	for _, name := range modeKeys {
		if e, ok := l[name]; ok {
			precedence := e.origin
			if e.isStreamOwn {
				precedence, list.isStreamOwn = fromFlag+1, true
			}
			byPrecedence[precedence] = mergeLayers(byPrecedence[precedence], layer{name: e})
			delete(l, name)
		}
	}
	var layers []layer
	for _, precedence := range slices.Backward(slices.Sorted(maps.Keys(byPrecedence))) {
		layers = append(layers, byPrecedence[precedence])
	}
	defaults := config.Defaults()
	for _, a := range listModeAxes() {
		layers = append(layers, layer{a.name: {texts: []string{a.format(&defaults)}}})
	}
	var selected []modeCandidate
	for _, m := range modeSettings {
		selected = append(selected, modeCandidate{Settings: m})
	}
	for _, keys := range layers {
		filter, err := keys.readModeFilter()
		if err != nil {
			return err
		}
		selected = filter.narrow(selected)
	}
	for _, m := range selected {
		list.texts = append(list.texts, string(m.Mode()))
	}
	l["mode"] = list
	return nil
}

// readModeFilter returns the modes that every key of l admits. l must have only modeKeys.
func (l layer) readModeFilter() (modeFilter, error) {
	filter, locations := modeFilter{modes: slices.Clone(modeSettings)}, []string{}
	if e, ok := l["mode"]; ok {
		text := strings.Join(e.texts, ",")
		modes, err := modeListType().parse(text)
		if err != nil {
			return filter, e.wrapError(text, err)
		}
		filter.modes = slices.DeleteFunc(filter.modes, func(m config.Settings) bool { return !slices.Contains(modes, m.Mode()) })
		filter.axes, locations = listModeAxes(), append(locations, e.location)
	}
	for _, a := range listModeAxes() {
		if e, ok := l[a.name]; ok {
			values, err := a.parseList(e)
			if err != nil {
				return filter, err
			}
			filter.modes = slices.DeleteFunc(filter.modes, func(m config.Settings) bool { return !(&dimension{values: values}).has(a.format(&m)) })
			filter.axes, locations = append(filter.axes, a), append(locations, e.location)
		}
	}
	if len(filter.modes) == 0 {
		return filter, fmt.Errorf("%s exclude every mode: idempotence needs acks=all, and transactions need idempotence", joinNames(locations, "and"))
	}
	return filter, nil
}

// narrow removes each candidate that f excludes, if f admits another that has the same values on its chosenAxes.
func (f modeFilter) narrow(candidates []modeCandidate) (kept []modeCandidate) {
	isAdmitted := func(c modeCandidate) bool {
		return slices.ContainsFunc(f.modes, func(m config.Settings) bool { return m.Mode() == c.Mode() })
	}
	for _, c := range candidates {
		canReplace := func(other modeCandidate) bool {
			return isAdmitted(other) && !slices.ContainsFunc(c.chosenAxes, func(a axis) bool { return a.format(&c.Settings) != a.format(&other.Settings) })
		}
		if isAdmitted(c) {
			kept = append(kept, modeCandidate{c.Settings, slices.Concat(c.chosenAxes, f.axes)})
		} else if !slices.ContainsFunc(candidates, canReplace) {
			kept = append(kept, c)
		}
	}
	return kept
}
