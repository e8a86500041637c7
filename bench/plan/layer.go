package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ackbench/bench/config"
)

// An origin is the source of a setting. A higher value takes precedence.
type origin int

const (
	fromDefault origin = iota
	fromClientFile
	fromPerfTest // kafka-producer-perf-test's defaults
	fromSavedRun
	fromPlan
	fromProperty
	fromFlag
)

func (o origin) isPlanFile() bool { return o == fromSavedRun || o == fromPlan }

// An entry is one unparsed setting.
type entry struct {
	texts  []string
	origin origin
	// location identifies the entry in a message: "--linger" or "plan.yaml:3: linger".
	location string
	// dir is the directory of the plan file that contains the entry.
	dir string
	// alias is the kafka-producer-perf-test flag that set the entry, if any.
	alias string
	// isSecret text is never split into a list and never printed.
	isSecret bool
	// clusters are the definitions in the entry clustersKey, in ascending order of precedence.
	clusters []clusterDefinition
	// streams are the definitions in the entry streamsKey, and isStreamOwn is set on the entries within them.
	streams     []streamDefinition
	isStreamOwn bool
}

// A layer is the settings from one origin, by flag name.
type layer map[string]entry

func (l layer) has(name string) bool {
	_, ok := l[name]
	return ok
}

// wrapError adds the entry's location to cause, and text too unless it may be secret.
func (e entry) wrapError(text string, cause error) error {
	if e.isSecret || config.LooksSecret("", text) {
		return fmt.Errorf("%s: %w", e.location, cause)
	}
	return fmt.Errorf("%s %.60q: %w", e.location, text, cause)
}

// resolvePath resolves a relative path against the plan file's directory. It accepts Windows separators.
func (e entry) resolvePath(file string) string {
	if e.dir == "" || file == "" || filepath.IsAbs(file) || normalize(file) == noFile {
		return file
	}
	return filepath.Join(e.dir, strings.ReplaceAll(file, `\`, "/"))
}

// displacedSettings maps a setting to those that would override it. They are removed from lower-precedence layers:
// --duration replaces a plan's num-records.
var displacedSettings = map[string][]string{
	"duration":          {"num-records", "warmup-records"},
	"num-records":       {"duration"},
	"record-size":       {"payload-file", "payload-monotonic"},
	"compressibility":   {"payload-file", "payload-monotonic"},
	"payload-file":      {"payload-monotonic"},
	"payload-monotonic": {"payload-file"},
	rateProfileFlag:     {"rate", "num-records", "warmup-records"},
	"commit-interval":   {"commit-records"},
}

// mergeLayers merges layers, which are in ascending order of precedence.
func mergeLayers(layers ...layer) layer {
	merged := layer{}
	for _, l := range layers {
		for name, e := range l {
			for _, displaced := range displacedSettings[name] {
				if !e.isSwitchedOff(name) && !merged[displaced].includesDefault(displaced) {
					delete(merged, displaced)
				}
			}
		}
		earlierClusters := merged[clustersKey].clusters
		maps.Copy(merged, l)
		if e, ok := l[clustersKey]; ok {
			e.clusters = slices.Concat(earlierClusters, e.clusters)
			merged[clustersKey] = e
		}
	}
	return merged
}

// isSwitchedOff reports whether the entry disables the named setting in some row, which then needs the displacedSettings.
func (e entry) isSwitchedOff(name string) bool {
	if name == "payload-monotonic" {
		isOn, _ := boolType.parse(e.texts[len(e.texts)-1]) // readOptions reports the error
		return !isOn
	}
	return name == rateProfileFlag && e.includesDefault(name)
}

// includesDefault reports whether the entry's values include the default of the named axis.
func (e entry) includesDefault(name string) bool {
	a, isAxis := findAxis(name)
	return isAxis && slices.ContainsFunc(splitList(strings.Join(e.texts, ",")), func(item string) bool { return normalize(item) == a.defaultValue })
}

// listKeysWithPrefix returns the layer's keys of --topic-config or --broker-config, sorted.
func (l layer) listKeysWithPrefix(prefix string) []string {
	var keys []string
	for name := range l {
		if key, ok := strings.CutPrefix(name, prefix); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

var configKeyPattern = newTextPattern(`^[\w.-]+$`, 200)

// newConfigEntry returns the setting name and the entry for one key of --topic-config or --broker-config.
func newConfigEntry(flag, key string, e entry) (string, entry, error) {
	key = normalize(key)
	if !configKeyPattern.matches(key) {
		return "", e, fmt.Errorf("%s: write each setting as key=value, with one of Kafka's keys", e.location)
	}
	if dotted := toDotted(key); !strings.Contains(key, ".") && dotted != key {
		return "", e, fmt.Errorf("%s %s: Kafka's keys have dots between their words, so write %s", e.location, key, strings.TrimPrefix(dotted, "kafka."))
	}
	e.location += " " + key
	e.isSecret = config.LooksSecret(key, strings.Join(e.texts, ","))
	if flag == topicConfigFlag && key == "min.insync.replicas" {
		return "min-insync-replicas", e, nil
	}
	return flag + ":" + key, e, nil
}

// cutPair splits key=value. Without an equals sign it returns nothing, because pair may be part of a secret.
func cutPair(pair string) (key, text string) {
	key, text, ok := strings.Cut(pair, "=")
	if !ok {
		return "", ""
	}
	return strings.TrimSpace(key), strings.TrimSpace(text)
}
