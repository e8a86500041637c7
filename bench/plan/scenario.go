package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// otherStreams replaces a stream's name in the axis of a top-level sweep that does not apply to a row.
const otherStreams = "(others)"

var errTooManyScenarios = fmt.Errorf("the streams' sweeps need more than %d trials, the limit: sweep fewer values, or split them into several runs", MaxTrials)

// Scenarios returns each combination of rows that run at the same time, or nil if the run has no streams.
func (p *Plan) Scenarios() []config.Scenario { return p.scenarios }

// A sweptValue is a row's value of a setting that has several.
type sweptValue struct {
	name, text string
	// index is the value's position in its list. Unlike text, it does not depend on what auto resolves to.
	index int
	// isShared is set if the list is at the top level, so that all streams that inherit it take the same value.
	isShared bool
}

// A streamChoice is what one stream does in a scenario. row is nil if the stream is disabled.
type streamChoice struct {
	stream string
	row    *row
	values []sweptValue
}

func (s stream) listChoices() (choices []streamChoice) {
	var enabled []sweptValue
	if !s.isAlwaysEnabled() {
		choices, enabled = []streamChoice{{s.name, nil, []sweptValue{{name: enabledKey, text: "off"}}}}, []sweptValue{{name: enabledKey, text: "on"}}
	}
	for i := range s.rows {
		r, values := &s.rows[i], slices.Clone(enabled)
		if len(s.Modes) > 1 && r.WritesRecords() {
			values = append(values, sweptValue{"mode", string(r.Mode()), getModeIndex(&r.Settings), !s.merged["mode"].isStreamOwn})
		}
		for j, d := range s.dimensions {
			if d.group != groupMode && len(d.values) > 1 && d.applies.matches(&r.Settings) {
				values = append(values, sweptValue{d.name, d.format(&r.Settings), r.valueIndexes[j], !s.merged[d.name].isStreamOwn})
			}
		}
		choices = append(choices, streamChoice{s.name, r, values})
	}
	return choices
}

// buildScenarios combines one choice of each stream in every way that agrees on the top-level sweeps.
func (p *Plan) buildScenarios() error {
	choices := make([][]streamChoice, len(p.streams))
	p.scenarios, p.rows, p.skippedRows, p.otherStreamAxes = nil, nil, nil, nil
	for i, s := range p.streams {
		choices[i], p.skippedRows = s.listChoices(), append(p.skippedRows, s.skippedRows...)
	}
	visitCount := 0
	var descend func(chosen []streamChoice, shared map[string]sweptValue) bool
	descend = func(chosen []streamChoice, shared map[string]sweptValue) bool {
		if len(chosen) == len(choices) {
			p.addScenario(chosen, shared)
			return len(p.rows)*p.Repeat <= MaxTrials
		}
		for _, c := range choices[len(chosen)] {
			extended, agrees := maps.Clone(shared), true
			for _, v := range c.values {
				if earlier, isSet := shared[v.name]; v.isShared {
					extended[v.name], agrees = v, agrees && (!isSet || earlier.index == v.index)
				}
			}
			if visitCount++; visitCount > maxStreams*MaxTrials || agrees && !descend(append(chosen, c), extended) {
				return false
			}
		}
		return true
	}
	if !descend(nil, map[string]sweptValue{}) {
		return errTooManyScenarios
	} else if len(p.scenarios) == 0 {
		return errors.New("no value of a top-level list is valid for all streams: give each stream its own")
	}
	return nil
}

// addScenario labels each enabled row with the swept values that its own settings do not show.
func (p *Plan) addScenario(chosen []streamChoice, shared map[string]sweptValue) {
	var scenario config.Scenario
	for _, c := range chosen {
		if c.row == nil {
			continue
		}
		r, labels := *c.row, map[string]string{}
		for _, other := range chosen {
			for _, v := range other.values {
				if other.stream != c.stream && !v.isShared {
					labels[p.addOtherStreamAxis(other.stream, v)] = v.text
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(shared)) {
			if !slices.ContainsFunc(c.values, func(v sweptValue) bool { return v.isShared && v.name == name }) {
				labels[p.addOtherStreamAxis(otherStreams, shared[name])] = shared[name].text
			}
		}
		r.Stream.OtherSettings = labels
		scenario, p.rows = append(scenario, r.Settings), append(p.rows, r)
	}
	if scenario != nil {
		p.scenarios = append(p.scenarios, scenario)
	}
}

// addOtherStreamAxis records v as a value of a stream's setting, and returns the name of its axis.
func (p *Plan) addOtherStreamAxis(stream string, v sweptValue) string {
	name := result.OtherStreamPrefix + stream + ":" + v.name
	p.otherStreamAxes = mergeAxis(p.otherStreamAxes, result.Axis{Name: name, Label: stream + " " + strings.TrimPrefix(v.name, topicConfigPrefix), Values: []string{v.text}})
	return name
}

// mergeAxis adds a, or those of its values that are new, to all.
func mergeAxis(all []result.Axis, a result.Axis) []result.Axis {
	i := slices.IndexFunc(all, func(earlier result.Axis) bool { return earlier.Name == a.Name })
	if i < 0 {
		return append(all, a)
	}
	for _, text := range a.Values {
		if !slices.Contains(all[i].Values, text) {
			all[i].Values = append(all[i].Values, text)
		}
	}
	return all
}

// listStreamAxes is Axes for a plan that has streams.
func (p *Plan) listStreamAxes() (all []result.Axis) {
	for _, s := range p.streams {
		for _, a := range append([]result.Axis{{Name: result.StreamAxis, Label: "Stream", Values: []string{s.name}}}, s.Axes()...) {
			all = mergeAxis(all, a)
		}
	}
	return append(all, p.otherStreamAxes...)
}

// IsSwept reports whether the user gave an axis several values, within one stream if the run has streams.
func (p *Plan) IsSwept(a result.Axis) bool {
	flag, _, _ := strings.Cut(a.Name, ":")
	if p.streams == nil || flag == streamsKey {
		return len(a.Values) > 1 && p.IsGiven(flag)
	}
	return slices.ContainsFunc(p.streams, func(s stream) bool {
		return slices.ContainsFunc(s.dimensions, func(d *dimension) bool { return d.name == a.Name && len(d.values) > 1 })
	})
}
