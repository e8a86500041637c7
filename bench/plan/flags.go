package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/config"

	"github.com/spf13/pflag"
)

// GroupAnnotation is the key under which each flag carries its help group, one of HelpGroups.
const GroupAnnotation = "ackbench-group"

// ValuesAnnotation is the key under which an enumerated flag carries its values, for shell completion.
const ValuesAnnotation = "ackbench-values"

// Flags holds the unparsed command line. Parsing waits for Resolve, because pflag quotes an invalid value in its
// error, and the value may be secret.
type Flags struct {
	values map[string]*flagValue
}

// flagValue is a pflag.Value that collects every occurrence of one flag.
type flagValue struct {
	texts                     []string
	defaultValue, placeholder string
}

func (v *flagValue) Set(text string) error { v.texts = append(v.texts, text); return nil }
func (v *flagValue) String() string        { return v.defaultValue }
func (v *flagValue) Type() string          { return v.placeholder }

// AddFlags registers the axes, the options, --plan and kafka-producer-perf-test's flags on fs.
func AddFlags(fs *pflag.FlagSet) *Flags {
	f := &Flags{values: map[string]*flagValue{}}
	add := func(name, shorthand, placeholder, defaultValue, group, help string, choices ...string) {
		value := &flagValue{defaultValue: defaultValue, placeholder: placeholder}
		f.values[name] = value
		flag := fs.VarPF(value, name, shorthand, help)
		flag.Annotations = map[string][]string{GroupAnnotation: {group}}
		if len(choices) > 0 {
			flag.Annotations[ValuesAnnotation] = choices
		}
		if placeholder == "" {
			value.placeholder, flag.NoOptDefVal = "bool", "true"
		}
	}
	add("plan", "", "FILE", "quick", groupRun, "quick, publish, or a YAML file whose keys are these flags")
	for _, o := range options {
		add(o.name, o.shorthand, o.placeholder, o.defaultValue, o.group, o.help, o.choices...)
	}
	add("command-property", "", "KEY=VALUE", "", groupCluster, "client properties that override --command-config")
	add(brokerConfigFlag, "", "KEY=VALUE", "", groupCluster, "a setting of the local brokers; may be repeated")
	add(brokerMetricsFlag, "", "URL", "", groupCluster, "a broker's Jolokia or Prometheus endpoint, or off; may be repeated; never saved")
	for _, a := range axes {
		add(a.name, "", a.placeholder, a.defaultValue, a.group, a.help, a.choices...)
	}
	add(topicConfigFlag, "", "KEY=VALUES", "", groupTopic, "a topic setting to sweep; may be repeated; key=[a,b] is one value")
	add(faultCommandFlag, "", "COMMAND", "", groupFaults, "shell command that --fault command runs; never saved")
	add(healCommandFlag, "", "COMMAND", "", groupFaults, "shell command that reverts --fault-command, also after Ctrl-C; never saved")
	for _, a := range aliases {
		add(a.name, "", a.placeholder, "", groupPerfTest, a.help)
	}
	return f
}

// getLastValue returns the value of the last occurrence of a flag.
func (f *Flags) getLastValue(name string) (string, bool) {
	texts := f.values[name].texts
	if len(texts) == 0 {
		return "", false
	}
	return texts[len(texts)-1], true
}

// buildLayer returns the settings on the command line, with each alias under its target's name.
func (f *Flags) buildLayer() (layer, error) {
	l := layer{}
	for _, name := range listSettingNames() {
		if texts := f.values[name].texts; len(texts) > 0 {
			l[name] = entry{texts: texts, origin: fromFlag, location: "--" + name}
		}
	}
	for _, flag := range []string{topicConfigFlag, brokerConfigFlag} {
		for _, pair := range f.values[flag].texts {
			key, text := cutPair(pair)
			name, e, err := newConfigEntry(flag, key, entry{texts: []string{text}, origin: fromFlag, location: "--" + flag})
			if err != nil {
				return nil, err
			}
			e.texts, e.isSecret = slices.Concat(l[name].texts, e.texts), e.isSecret || l[name].isSecret
			l[name] = e
		}
	}
	return l, cmp.Or(l.expandClusterAxis(), f.addAliases(l))
}

// listSettingNames lists the axes and options.
func listSettingNames() []string {
	var names []string
	for _, o := range options {
		names = append(names, o.name)
	}
	for _, a := range axes {
		names = append(names, a.name)
	}
	return names
}

// parseProperties returns the client properties on the command line.
func (f *Flags) parseProperties() (map[string]string, error) {
	properties := map[string]string{}
	for _, flag := range propertyFlags {
		for i, pair := range f.values[flag].texts {
			key, text := cutPair(pair)
			if !configKeyPattern.matches(key) {
				return nil, fmt.Errorf("--%s: argument %d is not key=value; quote a value that contains spaces", flag, i+1)
			}
			// In a file these keys may be a template's placeholders. On the command line,
			// an empty value means an unset shell variable.
			if text == "" && slices.ContainsFunc(options, func(o option) bool { return slices.Contains(o.propertyKeys, trimClientPrefix(key)) }) {
				return nil, fmt.Errorf("--%s: %s has an empty value: set one, or remove the key", flag, key)
			}
			properties[key] = text
		}
	}
	return properties, CheckProperties(properties)
}

// ResolveConnection returns the connection file and properties that the run will use, so that the caller can load them before
// Resolve. saved is Sources.Saved.
func (f *Flags) ResolveConnection(saved string) (commandConfig string, properties map[string]string, err error) {
	input, err := f.readInputs(saved)
	if err != nil {
		return "", nil, err
	}
	commandConfig, err = mergeLayers(input.saved, input.plan, input.flags).parseConnectionFile()
	return commandConfig, input.properties, err
}

// KeepsConnectionFile reports whether the command uses the same connection file as the plan at the path saved, or neither has one.
func (f *Flags) KeepsConnectionFile(saved string) bool {
	input, _ := f.readInputs(saved) // ResolveConnection reports the error
	savedFile, err := input.saved.parseConnectionFile()
	file, _, _ := f.ResolveConnection(saved)
	return err == nil && file == savedFile
}

// parseConnectionFile returns the absolute path of the layer's command-config, or "".
func (l layer) parseConnectionFile() (string, error) {
	var o config.Options
	if e, ok := l["command-config"]; ok {
		opt, _ := findOption("command-config")
		v, err := opt.parseEntry(e)
		if err != nil {
			return "", err
		}
		v.assign(&o)
	}
	return o.CommandConfig, nil
}

// userInput is every source of settings except the connection file.
type userInput struct {
	saved, plan, flags layer
	properties         map[string]string
}

func (f *Flags) readInputs(saved string) (input userInput, err error) {
	if input.flags, err = f.buildLayer(); err != nil {
		return input, err
	}
	if input.properties, err = f.parseProperties(); err != nil {
		return input, err
	}
	if saved != "" {
		if input.saved, err = readPlan(saved, fromSavedRun); err != nil {
			return input, err
		}
		// These two describe the saved run only.
		maps.DeleteFunc(input.saved, func(name string, _ entry) bool { return name == "title" || name == "note" })
	}
	if plans := f.values["plan"].texts; len(plans) > 1 {
		return input, fmt.Errorf("--plan was given %d times (%s): give one", len(plans), strings.Join(plans, ", "))
	} else if len(plans) == 1 {
		input.plan, err = loadPlan(plans[0])
	}
	return input, err
}
