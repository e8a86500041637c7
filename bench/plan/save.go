package plan

import (
	"maps"
	"slices"
	"strings"
)

// An effectiveSetting is an option or axis that the run uses, with its canonical values.
type effectiveSetting struct {
	name, defaultValue string
	texts              []string
}

// listEffectiveSettings returns the settings that the run uses, except secrets. It reads the current Options, and so
// includes a Peak that was measured after Resolve.
func (p *Plan) listEffectiveSettings() []effectiveSetting {
	var all []effectiveSetting
	for _, o := range options {
		if text, ok := o.formatIfSet(&p.Options); ok && (o.name != "payload-format" || p.hasPayloadFile() || hasPayloadFile.matchesAny(p.rows)) {
			all = append(all, effectiveSetting{o.name, o.defaultValue, []string{text}})
		}
	}
	settings := p.getPublicBrokerConfig()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		all = append(all, effectiveSetting{name: brokerConfigPrefix + key, texts: []string{settings[key]}})
	}
	for _, c := range p.namedClusters {
		all = append(all, c.listOwnSettings()...)
	}
	for _, d := range p.dimensions {
		if d.name == clusterAxis || d.group == groupMode && p.Modes != nil { // the definitions and --mode imply these
			continue
		}
		if p.streams != nil && d.name == "rate" && d.origin == fromDefault { // no stream uses it
			continue
		}
		// A setting that applies only to skipped rows may be the reason that they are skipped.
		if (d.applies.matchesAny(p.rows) || d.applies.matchesAny(p.skippedRows)) && !d.has(redacted) {
			all = append(all, effectiveSetting{d.name, d.defaultValue, d.listTexts()})
		}
	}
	return append(all, p.listStreamSettings(all)...)
}

// EncodeYAML returns the plan file that repeats the run.
func (p *Plan) EncodeYAML() ([]byte, error) {
	var draft Draft
	draft.AddComment("To repeat this run: ackbench run --plan THIS_FILE")
	for _, s := range p.listEffectiveSettings() {
		draft.Set(s.name, s.texts...)
	}
	return draft.EncodeYAML()
}

// Command returns a command line that repeats the run. It lists the settings that were given and those that
// were resolved to other than their default, without secrets, --title or --note.
func (p *Plan) Command() []string {
	settings := p.listEffectiveSettings()
	// A flag of kafka-producer-perf-test selects that tool's defaults, so every setting must then be explicit.
	hasPerfTestFlag := slices.ContainsFunc(settings, func(s effectiveSetting) bool {
		o, _ := findOption(s.name)
		return o.group == groupPerfTest
	})
	command := []string{"ackbench", "run"}
	for _, s := range settings {
		switch {
		case s.name == "title" || s.name == "note":
		case strings.HasPrefix(s.name, streamsKey+":"):
			if !slices.Contains(command, "--plan") {
				command = append(command, "--plan", "plan.yaml") // that of the run directory
			}
		case s.name == "warmup" && p.NumRecords > 0 && p.Warmup > 0: // resolveTrialLength rejects the flag
			if hasPerfTestFlag {
				command = append(command, "--plan", "quick") // restores priming, which the tool's defaults disable
			}
		case hasPerfTestFlag || p.merged.has(s.name) || strings.Join(s.texts, ",") != s.defaultValue:
			command = append(command, s.formatArguments()...)
		}
	}
	return command
}

func (s effectiveSetting) formatArguments() []string {
	const maxArgumentLength = 1000
	list := strings.Join(s.texts, ",")
	flag, key, nested := strings.Cut(s.name, ":")
	a, _ := findAxis(s.name)
	o, isOption := findOption(s.name)
	if !isOption && a.checkSeparators(s.texts) != nil {
		list = strings.Join(s.texts, ", ")
	}
	switch {
	case flag == clustersKey:
		return formatClusterArguments(key, list)
	case nested:
		return []string{"--" + flag, key + "=" + list}
	case isOption && o.shorthand != "":
		return []string{"-" + o.shorthand, list}
	case isOption && o.placeholder == "":
		return []string{"--" + flag}
	case s.name == rateProfileFlag && len(list) > maxArgumentLength:
		return []string{"--plan", "plan.yaml"} // that of the run directory
	case (a.isPath || a.listValues != nil) && strings.Count(list, ",") >= len(s.texts):
		var arguments []string
		for _, text := range s.texts {
			arguments = append(arguments, "--"+flag, text)
		}
		return arguments
	}
	return []string{"--" + flag, list}
}
