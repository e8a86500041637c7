package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// streamsKey is the plan key that defines streams, and enabledKey the key that includes one in a scenario.
	streamsKey = "streams"
	enabledKey = "enabled"
	maxStreams = 100
)

// streamNamePattern accepts every topic name, which is what ackbench capture calls a stream.
var streamNamePattern = newTextPattern(`^[\w.-]+$`, 249)

// A streamDefinition holds what a plan file says of one stream.
type streamDefinition struct {
	name string
	own  layer
	// enabled holds the distinct values of enabledKey, with off first.
	enabled []string
}

func (d streamDefinition) isAlwaysEnabled() bool { return !slices.Contains(d.enabled, "off") }

// isStreamSetting reports whether streams may differ in a setting.
func isStreamSetting(name string) bool {
	if a, isAxis := findAxis(name); isAxis {
		return a.group != groupCluster || name == "probes"
	}
	return name == "mode" || name == "slo" || name == "topic" || strings.HasPrefix(name, topicConfigPrefix)
}

// addStreams reads a mapping from each name to its settings.
func (p planFile) addStreams(l layer, node *yaml.Node, e entry) error {
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 {
		return fmt.Errorf("%s needs a mapping from names to settings, like 'payments: {rate: 2k}'", e.location)
	} else if len(node.Content) > 2*maxStreams {
		return fmt.Errorf("%s defines more than %d streams, the limit", e.location, maxStreams)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, position, settings := pair[0].Value, p.formatPosition(pair[0]), resolveAlias(pair[1])
		switch {
		case !streamNamePattern.matches(name):
			return errors.New(position + "a stream's name has up to 249 letters, digits, dots, dashes and underscores")
		case slices.ContainsFunc(e.streams, func(d streamDefinition) bool { return d.name == name }):
			return fmt.Errorf("%sstream %s is defined twice: keep one", position, name)
		case settings.Kind != yaml.MappingNode && !isNull(settings):
			return fmt.Errorf("%sstream %s needs a mapping of settings, like '%[2]s: {rate: 2k}'", position, name)
		}
		d, err := p.readStream(name, settings, e.dir)
		if err != nil {
			return err
		}
		e.streams = append(e.streams, d)
	}
	return l.addOnce(streamsKey, e)
}

func (p planFile) readStream(name string, settings *yaml.Node, dir string) (d streamDefinition, err error) {
	d = streamDefinition{name: name, own: layer{}}
	for pair := range slices.Chunk(settings.Content, 2) {
		key, node := normalizeKey(pair[0].Value), resolveAlias(pair[1])
		e := entry{origin: p.origin, location: p.formatPosition(pair[0]) + key, dir: dir, isStreamOwn: true}
		switch {
		case key == topicConfigFlag:
			err = p.addConfig(d.own, key, node, e)
		case key == enabledKey || isStreamSetting(key) && !strings.HasPrefix(key, topicConfigPrefix):
			err = p.addSetting(d.own, key, node, e)
		case slices.Contains(append(listSettingNames(), brokerConfigFlag, clustersKey, streamsKey), key):
			err = fmt.Errorf("%s is the same for all streams: move it to the top level of the plan", e.location)
		default:
			err = errors.New(p.formatPosition(pair[0]) + describeUnknownKey(key))
		}
		if err != nil {
			return d, err
		}
	}
	e, isGiven := d.own[enabledKey]
	if delete(d.own, enabledKey); !isGiven {
		e.texts = []string{"on"}
	}
	for _, text := range splitList(strings.Join(e.texts, ",")) {
		isEnabled, err := boolType.parse(strings.TrimSpace(text))
		if err != nil {
			return d, e.wrapError(text, err)
		}
		d.enabled = append(d.enabled, boolType.format(isEnabled))
	}
	d.enabled = slices.Compact(slices.Sorted(slices.Values(d.enabled)))
	return d, nil
}
