package plan

import (
	"fmt"
	"maps"
	"slices"

	"ackbench/bench/config"
)

func (p *Plan) addNote(format string, values ...any) {
	if note := fmt.Sprintf(format, values...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// noteUnusedSettings reports each given setting that applies to no row.
func (p *Plan) noteUnusedSettings() {
	const format = "%s has no effect: it applies only %s."
	for _, d := range p.dimensions {
		isOnCommandLine := d.origin == fromFlag || d.origin == fromProperty && d.group != groupMode
		if (isOnCommandLine || d.origin == fromPlan && d.formatList() != d.defaultValue) && !d.applies.matchesAny(p.rows) && !p.inherits(d.name) {
			p.addNote(format, p.merged[d.name].location, d.applies.description)
		}
	}
	for _, o := range options {
		e := p.merged[o.name]
		isChosen := e.origin >= fromProperty || e.origin == fromPlan && o.affectsResults && o.format(&p.Options) != o.defaultValue
		if isChosen && o.applies.matches != nil && !o.applies.matchesAny(p.rows) && !p.inherits(o.name) {
			p.addNote(format, e.location, o.applies.description)
		}
	}
}

// inherits reports whether p is a stream that has a setting from the top level, where it may apply to another stream.
func (p *Plan) inherits(name string) bool {
	return p.baseStream.Name != "" && !p.merged[name].isStreamOwn
}

// noteUnusedModeValues reports each given value of a mode axis that the other two axes exclude.
func (p *Plan) noteUnusedModeValues() {
	for _, d := range p.listModeDimensions() {
		for _, text := range d.listTexts() {
			isUsed := slices.ContainsFunc(p.listModes(), func(mode config.Settings) bool { return d.format(&mode) == text })
			if !isUsed && (d.origin == fromFlag || d.origin == fromPlan && d.formatList() != d.defaultValue) {
				p.addNote("%s %s is in no row: idempotence needs acks=all, and transactions need idempotence.", p.merged[d.name].location, text)
			}
		}
	}
}

func (p *Plan) noteUnsavedSecrets() {
	for _, flag := range []string{topicConfigFlag, brokerConfigFlag} {
		for _, key := range p.merged.listKeysWithPrefix(flag + ":") {
			if p.merged[flag+":"+key].isSecret {
				p.addNote("--%s %s looks secret, so it is not saved: give it again to repeat the run.", flag, key)
			}
		}
	}
}

// noteRepeatedFlags reports each single-valued flag or command-line property that was given different values. This is not
// an error, so that a script can append an override.
func (p *Plan) noteRepeatedFlags(f *Flags) {
	values := map[string][]string{}
	for name, typed := range f.values {
		_, isAxis := findAxis(name)
		switch o, _ := findOption(name); {
		case slices.Contains(propertyFlags, name):
			for _, pair := range typed.texts {
				key, text := cutPair(pair)
				values["The property "+key] = append(values["The property "+key], text)
			}
		case !isAxis && !o.isList && name != topicConfigFlag && name != brokerConfigFlag && name != brokerMetricsFlag:
			values["--"+name] = slices.Clone(typed.texts)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if count := len(values[name]); len(slices.Compact(values[name])) > 1 {
			p.addNote("%s was given %d times, and takes one value: only the last is used.", name, count)
		}
	}
}

// noteOverriddenProperties reports each command-line property that a flag overrides.
func (p *Plan) noteOverriddenProperties(properties, flags layer) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if flag, isOnCommandLine := flags[name]; isOnCommandLine && !slices.Equal(flag.texts, properties[name].texts) {
			p.addNote("%s overrides the property %s.", flag.location, properties[name].location)
		}
	}
}
