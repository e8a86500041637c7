package plan

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// clusterAxis is the flag that defines and selects clusters, and clustersKey the plan key that defines them.
	clusterAxis = "cluster"
	clustersKey = "clusters"
	// localKeyword defines a local cluster that has no settings of its own.
	localKeyword = "local"
	// noCluster is the value of clusterAxis in a run without named clusters.
	noCluster   = "none"
	maxClusters = 8
)

// clusterOptions are the options that a named cluster may set, in addition to --broker-config.
var clusterOptions = []string{"bootstrap-server", "command-config", "kafka-version"}

var clusterNamePattern = newTextPattern(`^[a-z0-9][a-z0-9._-]*$`, 40)

// A clusterDefinition holds the settings that one origin gives a named cluster.
type clusterDefinition struct {
	name     string
	origin   origin
	settings layer
}

// defineCluster returns the settings of the named cluster in l, which are empty on the first call.
func (l layer) defineCluster(name string, e entry) (layer, error) {
	if !clusterNamePattern.matches(name) || name == noCluster {
		return nil, fmt.Errorf("%s: begin with a name of up to 40 letters, digits, dots, dashes and underscores, as in old=b1:9092", e.location)
	}
	e.clusters = l[clustersKey].clusters
	if i := slices.IndexFunc(e.clusters, func(d clusterDefinition) bool { return d.name == name }); i >= 0 {
		return e.clusters[i].settings, nil
	} else if len(e.clusters) == maxClusters {
		return nil, fmt.Errorf("%s defines more than %d clusters, the limit", e.location, maxClusters)
	}
	settings := layer{}
	e.clusters = append(e.clusters, clusterDefinition{name, e.origin, settings})
	l[clustersKey] = e
	return settings, nil
}

// addClusterSetting adds one of: local, a list of addresses, or key=value for one of clusterOptions or a broker setting.
func (l layer) addClusterSetting(text string, e entry) error {
	name, value := cutPair(text)
	switch name = normalize(name); {
	case normalize(text) == localKeyword:
		name = localKeyword
	case !strings.Contains(text, "="):
		name, value = "bootstrap-server", text
	case slices.Contains(clusterOptions, name):
		e.location += " " + name
	case configKeyPattern.matches(name) && strings.Contains(name, "."):
		e.texts = []string{value}
		name, e, err := newConfigEntry(brokerConfigFlag, name, e)
		if err != nil {
			return err
		}
		return l.addOnce(name, e)
	default:
		return fmt.Errorf("%s: write host:port, local, command-config=FILE, kafka-version=VERSION or a broker setting such as num.io.threads=8, each in its own --cluster", e.location)
	}
	e.texts = []string{value}
	return l.addOnce(name, e)
}

// expandClusterAxis moves each NAME=SETTING of the axis cluster to the definitions. The axis remains, with every name
// that it mentions, only if some name has no setting and is thus a selection.
func (l layer) expandClusterAxis() error {
	axis := l[clusterAxis]
	delete(l, clusterAxis)
	var names []string
	isSelection := false
	for _, text := range axis.texts {
		name, setting, isDefinition := strings.Cut(text, "=")
		if name = normalize(name); !isDefinition {
			names, isSelection = append(names, splitList(trimBrackets(name))...), true
			continue
		}
		settings, err := l.defineCluster(name, axis)
		if err != nil {
			return err
		}
		e := axis
		e.location += " " + name
		if err := settings.addClusterSetting(setting, e); err != nil {
			return err
		}
		names = append(names, name)
	}
	if axis.texts = names; isSelection {
		l[clusterAxis] = axis
	}
	return nil
}

// addClusters reads a mapping from each name to its settings, or to one setting in the syntax of --cluster.
func (p planFile) addClusters(l layer, node *yaml.Node, e entry) error {
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 {
		return fmt.Errorf("%s needs a mapping from names to settings, like 'old: {kafka-version: 3.9.2}'", e.location)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name := normalize(pair[0].Value)
		e.location = p.formatPosition(pair[0]) + clustersKey
		settings, err := l.defineCluster(name, e)
		if err != nil {
			return err
		}
		if e.location += " " + name; len(settings) > 0 {
			return fmt.Errorf("%s is defined twice: keep one", e.location)
		}
		if err := p.addClusterSettings(settings, resolveAlias(pair[1]), e); err != nil {
			return err
		}
	}
	return nil
}

func (p planFile) addClusterSettings(settings layer, node *yaml.Node, e entry) error {
	switch {
	case node.Kind == yaml.ScalarNode && !isNull(node):
		return settings.addClusterSetting(node.Value, e)
	case node.Kind == yaml.SequenceNode:
		return p.addSetting(settings, "bootstrap-server", node, e)
	case len(node.Content) == 0:
		return settings.addClusterSetting(localKeyword, e)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, add := normalizeKey(pair[0].Value), p.addSetting
		if name == brokerConfigFlag {
			add = p.addConfig
		} else if !slices.Contains(clusterOptions, name) {
			return fmt.Errorf("%sa cluster has only the keys %s and %s", p.formatPosition(pair[0]), strings.Join(clusterOptions, ", "), brokerConfigFlag)
		}
		e.location = p.formatPosition(pair[0]) + name
		if err := add(settings, name, resolveAlias(pair[1]), e); err != nil {
			return err
		}
	}
	return nil
}
