package plan

import (
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/config"
)

// modeListType is the value of --mode, in the order of config.Modes.
func modeListType() valueType[[]config.Mode] {
	mode := enumType(enumString(config.ModeAcksNone), enumString(config.ModeAcksLeader), enumString(config.ModeAcksAll, "acks=-1"),
		enumString(config.ModeIdempotent, "idempotence"), enumString(config.ModeTransactional, "transactions"))
	return valueType[[]config.Mode]{
		parse: func(text string) ([]config.Mode, error) {
			isListed := map[config.Mode]bool{}
			for _, item := range splitList(trimBrackets(text)) {
				m, err := mode.parse(item)
				if err != nil {
					return nil, err
				}
				isListed[m] = true
			}
			return slices.DeleteFunc(slices.Clone(config.Modes), func(m config.Mode) bool { return !isListed[m] }), nil
		},
		format: func(modes []config.Mode) string {
			var names []string
			for _, m := range modes {
				names = append(names, mode.format(m))
			}
			return strings.Join(names, ",")
		},
		valueSyntax: mode.valueSyntax,
	}
}

// includesMode reports whether --mode admits s. The three mode axes alone cannot select acks=0 and transactional
// without the modes between them.
func (p *Plan) includesMode(s *config.Settings) bool {
	return p.Modes == nil || !s.WritesRecords() || slices.Contains(p.Modes, s.Mode())
}

// applyModeList gives each mode axis the values that --mode implies, unless the axis has a higher precedence.
func (p *Plan) applyModeList() error {
	if p.Modes == nil {
		return nil
	}
	list := p.merged["mode"]
	modes := slices.DeleteFunc(slices.Clone(modeSettings), func(m config.Settings) bool { return !p.includesMode(&m) })
	for _, a := range listModeAxes() {
		implied := entry{origin: list.origin, location: list.location}
		for _, m := range modes {
			implied.texts = slices.Compact(append(implied.texts, a.format(&m)))
		}
		given := p.merged[a.name]
		if given.origin < min(list.origin, fromProperty) {
			p.merged[a.name] = implied
			continue
		}
		values, err := a.parseList(given)
		if err != nil {
			return err
		}
		switch d := (dimension{values: values}); {
		case slices.Equal(slices.Sorted(slices.Values(d.listTexts())), implied.texts): // every mode axis ascends with config.Modes
		case given.origin <= list.origin:
			return fmt.Errorf("%s %s conflicts with %s, which implies --%s %s: leave out one of the two",
				given.location, d.formatList(), list.location, a.name, strings.Join(implied.texts, ","))
		default:
			p.addNote("%s overrides %s.", given.location, list.location)
			p.Modes = nil
		}
	}
	return nil
}
