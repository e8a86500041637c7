package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// A stream is the plan of one of a run's streams: the top-level settings, overridden by its own.
type stream struct {
	streamDefinition
	*Plan
}

// Streams returns the streams of the run in the order given, or nil if it has none.
func (p *Plan) Streams() (streams []result.Stream) {
	for _, s := range p.streams {
		streams = append(streams, result.Stream{Name: s.name, SLO: s.SLO})
	}
	return streams
}

// resolveStreams completes a plan that has streams. p keeps the options and the top-level dimensions, and gets the
// rows of all scenarios.
func (p *Plan) resolveStreams() error {
	if p.IsPerfTest || p.merged.has("num-records") || p.merged.has("payload-monotonic") {
		return fmt.Errorf("%s run for one --duration: leave out --num-records and the flags of kafka-producer-perf-test", p.merged[streamsKey].location)
	}
	definitions := slices.DeleteFunc(slices.Clone(p.merged[streamsKey].streams), func(d streamDefinition) bool { return !slices.Contains(d.enabled, "on") })
	if len(definitions) == 0 {
		return fmt.Errorf("%s are all disabled: set %s: on in one", p.merged[streamsKey].location, enabledKey)
	}
	if err := cmp.Or(p.readClusters(), p.moveFaultToTopLevel(definitions)); err != nil {
		return err
	}
	inherited := maps.Clone(p.merged)
	if err := runSteps(p.merged.selectStreamModes, p.readOptions, p.applyModeList, p.readAxes, p.checkClusters, p.checkBrokerMetrics, p.checkNetwork); err != nil {
		return err
	}
	if slices.ContainsFunc(p.merged[streamsKey].streams, func(d streamDefinition) bool { return d.own.has("topic") }) {
		delete(inherited, "topic") // it only confirms theirs
	}
	rowCount := 0
	for _, d := range definitions {
		s, err := p.newStream(d, inherited)
		if err != nil {
			return fmt.Errorf("stream %s: %w", d.name, err)
		} else if rowCount += len(s.rows); rowCount > MaxTrials {
			return errTooManyScenarios
		}
		p.streams = append(p.streams, s)
	}
	if err := cmp.Or(p.adoptStreamOptions(), p.buildScenarios()); err != nil {
		return err
	}
	p.noteUnusedSettings()
	p.noteUnsavedSecrets()
	return nil
}

// moveFaultToTopLevel makes every stream inherit the fault that one of them sets, and chooses p.faultStream.
func (p *Plan) moveFaultToTopLevel(definitions []streamDefinition) error {
	for _, d := range definitions {
		e, hasFault := d.own["fault"]
		if !hasFault {
			continue
		} else if p.faultStream != "" || !d.isAlwaysEnabled() {
			return fmt.Errorf("%s: a scenario has one fault, so set it in only one stream that is always enabled", e.location)
		}
		if p.faultStream, e.isStreamOwn = d.name, false; e.origin >= p.merged["fault"].origin {
			p.merged["fault"] = e
		}
	}
	if i := slices.IndexFunc(definitions, streamDefinition.isAlwaysEnabled); i >= 0 {
		p.faultStream = cmp.Or(p.faultStream, definitions[i].name)
	}
	return nil
}

func (p *Plan) newStream(d streamDefinition, inherited layer) (stream, error) {
	own := maps.Clone(d.own)
	delete(own, "fault")
	s := stream{d, &Plan{
		Options: config.Options{FaultCommand: p.FaultCommand, HealCommand: p.HealCommand}, merged: mergeLayers(inherited, own),
		namedClusters: p.namedClusters, clientFile: p.clientFile, baseStream: config.Stream{Name: d.name, ObservesFault: d.name != p.faultStream},
	}}
	if e := s.merged["topic"]; e.isStreamOwn && p.merged["topic"].origin == fromFlag && e.texts[0] == p.Topic {
		e.origin = fromFlag
		s.merged["topic"] = e
	}
	if err := runSteps(s.merged.selectStreamModes, s.readOptions, s.applyModeList, s.readAxes, s.checkRate); err != nil {
		return s, err
	}
	if !s.hasPayloadFile() {
		s.PayloadFormat = "" // it is that of another stream's file
	}
	if err := runSteps(s.resolvePayload, s.checkTopic, s.checkFaults, s.applyFaultDefaults, s.applyProfileDefaults, s.resolveRows); err != nil {
		return s, err
	}
	if len(s.listRequestedFaults()) > 0 && (p.faultStream == "" || slices.ContainsFunc(s.rows, func(r row) bool { return !allowsFaults.matches(&r.Settings) })) {
		return s, fmt.Errorf("%s applies to every stream, of which one must always be enabled, and only %s", s.merged["fault"].location, allowsFaults.description)
	}
	if e := inherited["workload"]; s.Topic != "" && e.origin == fromFlag && p.hasOnlyReadingWorkloads() && writesRecords.matchesAny(s.rows) {
		return s, fmt.Errorf("it would write to the existing topic %s, and %s only consumes: to confirm, leave out %[2]s", s.Topic, e.location)
	}
	s.noteUnusedSettings()
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if e := inherited[name]; e.origin == fromFlag {
			s.addNote("%s is only a default, and stream %s sets its own.", e.location, d.name)
		}
	}
	return s, nil
}

func (p *Plan) hasOnlyReadingWorkloads() bool {
	return !slices.ContainsFunc(p.getDimension("workload").listSettings(), func(s config.Settings) bool { return producesLoad.matches(&s) })
}

// checkRate requires a rate that does not depend on a measured peak.
func (s stream) checkRate() error {
	rate := s.getDimension("rate")
	producesLoad := slices.ContainsFunc(s.getDimension("workload").listSettings(), func(w config.Settings) bool { return producesLoad.matches(&w) })
	hasRelativeRate := slices.ContainsFunc(s.getDimension(rateProfileFlag).listSettings(), func(r config.Settings) bool {
		return r.HasRateProfile() && r.RateProfile.FindPeak().PeakFraction > 0
	})
	switch {
	case !producesLoad:
	case rate.origin == fromDefault && s.getDimension(rateProfileFlag).has(noProfile):
		return errors.New("it has no rate: add one such as 'rate: 10k' or 'rate: max', or a rate-profile")
	case hasRelativeRate, rate.origin != fromDefault && slices.ContainsFunc(rate.listSettings(), func(r config.Settings) bool { return r.Rate.PeakFraction > 0 }):
		return errors.New("a rate cannot be a percentage, because a peak depends on the other streams: write records/s or bytes/s")
	}
	return nil
}

// adoptStreamOptions gives p the options that its streams have set or changed.
func (p *Plan) adoptStreamOptions() error {
	writerCount := 0
	p.Duration, p.PayloadFormat = 0, ""
	if !slices.ContainsFunc(p.streams, func(s stream) bool { return s.Topic != "" }) {
		p.Topic = "" // it confirmed the topic of a disabled stream
	}
	for _, s := range p.streams {
		p.Duration, p.Repeat, p.PayloadFormat = max(p.Duration, s.Duration), min(p.Repeat, s.Repeat), cmp.Or(p.PayloadFormat, s.PayloadFormat)
		p.profileNotes = append(p.profileNotes, s.profileNotes...)
		if p.AddNotes(s.Notes); s.Topic == "" {
			continue
		}
		if p.Topic = cmp.Or(p.Topic, s.Topic); p.Topic != s.Topic {
			return fmt.Errorf("a run can use one existing topic, and this one names %s and %s: let the other streams create their topics", p.Topic, s.Topic)
		}
		if writesRecords.matchesAny(s.rows) {
			writerCount++
		}
	}
	if writerCount > 1 {
		return fmt.Errorf("%d streams would write to topic %s, and could not be counted separately: set 'topic: %[2]s' in only one", writerCount, p.Topic)
	}
	return nil
}

// resolveStreamsForCluster is ResolveForCluster for a plan that has streams.
func (p *Plan) resolveStreamsForCluster(brokerCount int) error {
	for _, s := range p.streams {
		s.TopicPolicy, s.BrokerCounts, s.Notes = p.TopicPolicy, p.BrokerCounts, nil
		if err := s.ResolveForCluster(brokerCount); err != nil {
			return fmt.Errorf("stream %s: %w", s.name, err)
		}
		p.AddNotes(s.Notes)
	}
	return p.buildScenarios()
}

// listStreamSettings returns the settings in which each stream differs from topLevel, each named streams:NAME:SETTING.
func (p *Plan) listStreamSettings(topLevel []effectiveSetting) (all []effectiveSetting) {
	for _, s := range p.streams {
		own := slices.DeleteFunc(s.listEffectiveSettings(), func(e effectiveSetting) bool {
			isInherited := !s.merged[e.name].isStreamOwn &&
				slices.ContainsFunc(topLevel, func(t effectiveSetting) bool { return t.name == e.name && slices.Equal(t.texts, e.texts) })
			if e.name == "fault" {
				return s.name != p.faultStream || len(s.Faults()) == 0
			}
			return !isStreamSetting(e.name) || isInherited
		})
		for _, e := range append(own, effectiveSetting{name: enabledKey, texts: s.enabled}) {
			e.name = strings.Join([]string{streamsKey, s.name, e.name}, ":")
			all = append(all, e)
		}
	}
	return all
}
