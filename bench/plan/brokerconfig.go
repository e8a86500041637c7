package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// scalarKey matches the broker settings that take one number, boolean or name.
	scalarKey = regexp.MustCompile(`\.(threads|fetchers|requests|partitions|factor|messages|bytes|size|ms|seconds|minutes|hours|enabled?|type)$`)
	// scalarList matches a number or a boolean followed by a comma, which no list-valued broker setting begins with.
	scalarList = regexp.MustCompile(`(?i)^(-?\d+(\.\d+)?[a-z]{0,3}|true|false)\s*,`)
)

// readBrokerConfig sets BrokerConfig. Each key has one value and cannot be swept.
func (p *Plan) readBrokerConfig() error {
	for _, key := range p.merged.listKeysWithPrefix(brokerConfigPrefix) {
		e := p.merged[brokerConfigPrefix+key]
		text := e.texts[0]
		isList := !e.isSecret && (scalarList.MatchString(trimBrackets(text)) || scalarKey.MatchString(key) && strings.Contains(text, ","))
		switch {
		case isList && strings.Contains(text, "="):
			return fmt.Errorf("%s: give each key its own --%s", e.location, brokerConfigFlag)
		case isList || len(slices.Compact(slices.Clone(e.texts))) > 1:
			return fmt.Errorf("%s is not a list, and takes one value for each key: to compare broker settings, give each value a --cluster", e.location)
		case text == "" && scalarKey.MatchString(key):
			return fmt.Errorf("%s has an empty value: set one, or remove the key", e.location)
		}
		if p.BrokerConfig == nil {
			p.BrokerConfig = map[string]string{}
		}
		p.BrokerConfig[key] = text
	}
	return nil
}

// CheckBrokerConfig compares BrokerConfig with the settings that a started broker describes, because
// Kafka ignores a key that it does not know. A misspelt key is an error. Any other may be a plug-in's, and gets a note.
func (p *Plan) CheckBrokerConfig(described map[string]string) error {
	settings, describedKeys := p.getPublicBrokerConfig(), slices.Sorted(maps.Keys(described))
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if _, isKnown := described[key]; isKnown || settings[key] == "" || len(described) == 0 {
			continue
		}
		location := p.merged[brokerConfigPrefix+key].location
		if intended := findMisspeltKey(key, describedKeys); intended != "" {
			return fmt.Errorf("%s is not a setting of the local brokers: write %s", location, intended)
		}
		p.addNote("%s is not a setting of the local brokers, so it has no effect unless a plug-in reads it.", location)
	}
	return nil
}
