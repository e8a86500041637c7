package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"ackbench/bench/config"
)

var (
	kafkaDriverClass = regexp.MustCompile(`(?i)kafka|redpanda|automq`)
	// printableKey excludes the lines of a secret that spans several, which parse as keys.
	printableKey = regexp.MustCompile(`^[a-z][a-z0-9]{0,19}(\.[a-z0-9]{1,20})+$`)
	// placeholder matches {{ name }}, ${NAME} and {zone.id}.
	placeholder = regexp.MustCompile(`\{.*\}`)
)

func (f *ombFile) readProperties(key string) map[string]string {
	node := f.unread[key]
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(f.readText(key) + "\n"))
	if err != nil { // err may quote a secret
		f.fail(node, "%s must be lines of key=value", key)
		return nil
	}
	return parsed.Map()
}

func (m *ombImport) convertDriver() error {
	f := m.driver
	if !f.has("driverClass") {
		f.fail(nil, "it has no driverClass: give the workload file first, and the driver file second")
	} else if node := f.unread["driverClass"]; !kafkaDriverClass.MatchString(f.readText("driverClass")) {
		f.fail(node, "driverClass is not a driver for Kafka's protocol, the only one that ackbench uses")
	}
	f.readNode("name")
	if f.readBool("reset") {
		m.addDifference("reset: it deletes existing topics. ackbench deletes only the topics that it creates.")
	}
	client, recordsPerTransaction := m.readClientProperties(), f.readCount("requestsPerTransaction")
	replicationFactor, topicConfig := f.readCount("replicationFactor"), f.readProperties("topicConfig")
	if f.err != nil {
		return f.err
	}
	if err := m.convertClient(client, recordsPerTransaction); err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	if replicationFactor > 0 {
		m.draft.Set("replication-factor", strconv.Itoa(replicationFactor))
	}
	for _, key := range slices.Sorted(maps.Keys(topicConfig)) {
		if text := strings.TrimSpace(topicConfig[key]); text == "" || config.LooksSecret(key, text) || placeholder.MatchString(text) {
			m.addDifference("topicConfig %s: it is empty, is a placeholder or looks secret.", formatPropertyKey(key))
		} else {
			m.draft.SetTopicConfig(key, text)
		}
	}
	return nil
}

func formatPropertyKey(key string) string {
	if printableKey.MatchString(key) {
		return key
	}
	return redacted
}

// readClientProperties returns the properties that may affect results, with their client's prefix. It lists the
// others by name, and drops their values.
func (m *ombImport) readClientProperties() map[string]string {
	client := map[string]string{}
	var connection, unused []string
	for _, block := range []struct{ key, prefix string }{{"commonConfig", ""}, {"producerConfig", "producer."}, {"consumerConfig", "consumer."}} {
		values := m.driver.readProperties(block.key)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			switch {
			case key == "bootstrap.servers" || slices.Contains(connectionKeys, key):
				connection = append(connection, key)
			case !slices.Contains(listKnownKeys(), key) || key == groupIDKey || slices.Contains(listEffectiveKeys(), key) && !isReadWithPrefix(block.prefix+key):
				unused = append(unused, block.prefix+formatPropertyKey(key))
			case key == transactionalIDKey: // only its presence matters
				client[block.prefix+key] = defaultPrefix
			case placeholder.MatchString(values[key]):
				m.addDifference("%s: its value is a placeholder.", block.prefix+key)
			default:
				client[block.prefix+key] = values[key]
			}
		}
	}
	slices.Sort(connection)
	slices.Sort(unused)
	if len(connection) > 0 {
		m.addDifference("%s: give connection settings with -b and --command-config.", strings.Join(slices.Compact(connection), ", "))
	}
	if len(unused) > 0 {
		m.addDifference("%.1000s: ackbench has no such client setting.", strings.Join(slices.Compact(unused), ", "))
	}
	return client
}

// convertClient writes the settings that a run derives from the same properties in a connection file.
func (m *ombImport) convertClient(client map[string]string, recordsPerTransaction int) error {
	var reader Plan
	given, err := reader.readProperties(client, fromClientFile)
	if err != nil {
		return err
	}
	for _, ignored := range reader.IgnoredProperties {
		m.addDifference("%s.", ignored)
	}
	s, _ := inferJavaMode(given, nil, nil)
	if s.CommitRecords = recordsPerTransaction; recordsPerTransaction > 0 {
		s.SetMode(config.ModeTransactional)
	}
	// The drivers commit asynchronously after each poll, unless enable.auto.commit is true.
	if s.OffsetCommit != config.CommitAuto {
		s.OffsetCommit = config.CommitAsync
	}
	if s.Isolation == "" {
		s.Isolation = config.ReadUncommitted
	}
	resolved, err := new(Draft).resolve(Sources{Client: client})
	if err != nil {
		return err
	}
	m.bufferMemory = s.BufferMemory
	for _, a := range axes {
		switch {
		case a.name == "buffer-memory": // it depends on the number of producers
		case a.name == "request-timeout" || a.name == "delivery-timeout": // adjustDefaultTimeouts may have changed them
			if text := resolved.getDimension(a.name).formatList(); text != a.defaultValue {
				m.draft.Set(a.name, text)
			}
		case given.has(a.name), a.group == groupMode, a.name == "offset-commit",
			a.name == "isolation" && s.Transactions, a.name == "commit-records" && s.CommitRecords > 0:
			m.draft.Set(a.name, a.format(&s))
		}
	}
	for _, o := range options {
		if text, isSet := o.formatIfSet(&resolved.Options); isSet && o.affectsResults && given.has(o.name) {
			m.draft.Set(o.name, text)
		}
	}
	return nil
}
