package analysis

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// property is a setting or an environment value of a run. If it had several values, value lists them.
type property struct{ scope, name, value string }

// The scopes of properties.
const (
	SettingScope = "setting"
	OptionScope  = "run"
	TopicScope   = "topic"
	BrokerScope  = "broker"
	clusterScope = "cluster"
	machineScope = "machine"
)

// valueSet holds the distinct values of each name.
type valueSet map[string][]string

func (s valueSet) add(values map[string]string) {
	for name, value := range values {
		if !slices.Contains(s[name], value) {
			s[name] = append(s[name], value)
		}
	}
}

func (s valueSet) toProperties(scope string) []property {
	return xslices.Map(slices.Sorted(maps.Keys(s)), func(name string) property {
		return property{scope, name, strings.Join(slices.Sorted(slices.Values(s[name])), ", ")}
	})
}

// identitySettingPattern matches the broker settings that identify a node or cluster and do not affect performance.
var identitySettingPattern = regexp.MustCompile(`^((advertised\.)?(listeners|host\.name|port)|(metadata\.)?log\.dirs?|(broker|node|cluster)\.id|` +
	`controller\.quorum\.(voters|bootstrap\.servers)|zookeeper\.connect|broker\.rack)$`)

// listRunProperties describes a run, without what differs between any two clusters: addresses, directories, IDs and
// names.
func listRunProperties(run *result.Run) []property {
	settings, options, topics := valueSet{}, valueSet{}, valueSet{}
	options.add(run.Options)
	for _, t := range run.Trials {
		if t.Search != nil {
			t.Settings = t.Search.Row
		}
		settings.add(t.Settings)
		topics.add(dropSizeBounds(t.Topic))
	}

	var properties []property
	for _, axis := range MergeAxes([]*result.Run{run}) {
		if used := xslices.Filter(axis.Values, func(v string) bool { return slices.Contains(settings[axis.Name], v) }); len(used) > 0 {
			properties = append(properties, property{SettingScope, axis.Name, strings.Join(used, ",")})
		}
	}
	return slices.Concat(properties, options.toProperties(OptionScope), listEnvironmentProperties(run),
		topics.toProperties(TopicScope), mergeClusterProperties(run, listBrokerProperties))
}

func listBrokerProperties(c result.Cluster) []property {
	brokers := valueSet{}
	for _, b := range c.Brokers {
		brokers.add(b.Config)
	}
	maps.DeleteFunc(brokers, func(name string, _ []string) bool { return identitySettingPattern.MatchString(name) })
	return brokers.toProperties(BrokerScope)
}

// dropSizeBounds returns a topic's configuration without the limits that ackbench derives from the free disk
// space, which differ between any two runs. A value from --topic-config is among the trial's settings.
func dropSizeBounds(topic result.Topic) map[string]string {
	config := maps.Clone(topic.Config)
	if !topic.Existing {
		delete(config, "retention.bytes")
		delete(config, "segment.bytes")
	}
	return config
}

func listClusterProperties(c result.Cluster, run *result.Run) []property {
	trials := xslices.Filter(run.Trials, func(t result.Trial) bool { return run.GetCluster(t.Settings).Name == c.Name })
	properties := []property{
		{clusterScope, "Kafka version", c.Version},
		{clusterScope, "brokers", strconv.Itoa(len(c.Brokers))},
		{clusterScope, "location", DescribeLocation(c)},
		{clusterScope, "racks", textfmt.JoinNonEmpty(", ",
			slices.Sorted(slices.Values(xslices.Distinct(c.Brokers, func(b result.Broker) string { return b.Rack })))...)},
		{clusterScope, "security", c.Security},
		{clusterScope, "JVM flags", strings.Join(c.JVMFlags, " ")},
		{clusterScope, "transaction protocol", textfmt.JoinNonEmpty(", ", xslices.Distinct(trials, FormatTransactionProtocol)...)},
	}
	for _, feature := range slices.Sorted(maps.Keys(c.Features)) {
		properties = append(properties, property{clusterScope, feature, strconv.Itoa(c.Features[feature])})
	}
	return properties
}

func listEnvironmentProperties(run *result.Run) []property {
	m := run.Machine
	properties := append(mergeClusterProperties(run, func(c result.Cluster) []property { return listClusterProperties(c, run) }),
		property{machineScope, "system", textfmt.JoinNonEmpty("/", m.OS, m.Arch)},
		property{machineScope, "CPU", m.CPU},
		property{machineScope, "cores", strconv.Itoa(m.Cores)},
		property{machineScope, "memory", textfmt.UnlessZero(m.MemoryBytes, humanize.IBytes)},
		property{machineScope, "Go", m.Go},
		property{machineScope, "ackbench", run.Version})
	return xslices.Filter(properties, func(f property) bool { return f.value != "" })
}

// FormatTransactionProtocol returns "v1" or "v2", or "" if t has no transactions.
func FormatTransactionProtocol(t result.Trial) string {
	return textfmt.Prefixed("v", textfmt.UnlessZero(t.TransactionProtocol, strconv.Itoa))
}

// DescribeLocation says where the cluster ran, relative to the generator.
func DescribeLocation(c result.Cluster) string {
	switch {
	case c.Local:
		return "started by ackbench on the generator's machine"
	case c.SharesMachine:
		return "on the generator's machine"
	default:
		return "at " + strings.Join(c.Bootstrap, ",")
	}
}

// Property is a setting or an environment value, with one value per run. The value is empty if a run lacks it.
type Property struct {
	Scope  string   `json:"scope"`
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// IsEnvironment reports whether the property describes the cluster or the generator's machine.
func (l Property) IsEnvironment() bool { return l.Scope == clusterScope || l.Scope == machineScope }

// ListProperties returns the properties of all runs, grouped by scope.
func (d *Dataset) ListProperties() []Property {
	var lines []Property
	indexes := map[property]int{}
	for i, run := range d.Runs {
		for _, f := range listRunProperties(run) {
			key := property{scope: f.scope, name: f.name}
			if _, seen := indexes[key]; !seen {
				indexes[key] = len(lines)
				lines = append(lines, Property{f.scope, f.name, make([]string, len(d.Runs))})
			}
			lines[indexes[key]].Values[i] = f.value
		}
	}
	return slices.Concat(xslices.GroupBy(lines, func(l Property) string { return l.Scope })...)
}

// ListTopicOverrides returns the names of the topic settings that ackbench set.
func (d *Dataset) ListTopicOverrides() []string {
	return xslices.Unique(slices.Concat(xslices.Map(d.Rows, func(r *Row) []string { return r.Trials[0].Topic.Overrides })...))
}
