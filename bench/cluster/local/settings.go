package local

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// defaultSettings returns the overrides of Kafka's defaults. Config.Settings takes precedence over them.
func defaultSettings(brokers int) map[string]string {
	replicas, inSync := strconv.Itoa(min(brokers, 3)), strconv.Itoa(min(brokers, 2))
	cores := max(runtime.GOMAXPROCS(0), 2)
	return map[string]string{
		// Size the cluster for one machine.
		"num.io.threads":                                   strconv.Itoa(min(cores, 8)),
		"num.network.threads":                              strconv.Itoa(min(cores, 3)),
		"log.cleaner.dedupe.buffer.size":                   strconv.Itoa(8 << 20),
		"offsets.topic.num.partitions":                     "3",
		"offsets.topic.replication.factor":                 replicas,
		"transaction.state.log.num.partitions":             "3",
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.min.isr":                    inSync,
		"share.coordinator.state.topic.num.partitions":     "3",
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.min.isr":            inSync,

		// Brokers start before the controller, and beside those of other clusters. Wait as long as waitUntilServing does.
		"initial.broker.registration.timeout.ms": "180000",

		// Free a deleted topic's disk space promptly. With a delay of 0, the deletion thread would busy-loop.
		"log.segment.delete.delay.ms": "100",
		"log.initial.task.delay.ms":   "100",

		// Detect and recover from faults within a short trial, and disable automatic leader rebalancing.
		"broker.session.timeout.ms":                                   "6000",
		"broker.heartbeat.interval.ms":                                "500",
		"replica.lag.time.max.ms":                                     "10000",
		"replica.fetch.backoff.ms":                                    "100",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
		"group.initial.rebalance.delay.ms":                            "0",
		"group.min.session.timeout.ms":                                "2000",
		"auto.leader.rebalance.enable":                                "false",

		// The brokers time the members of consumer and share groups. These values match those of the classic members.
		"group.consumer.heartbeat.interval.ms":     "250",
		"group.consumer.min.heartbeat.interval.ms": "250",
		"group.consumer.session.timeout.ms":        "6000",
		"group.consumer.min.session.timeout.ms":    "2000",
		"group.consumer.assignment.interval.ms":    "0",
		"group.share.heartbeat.interval.ms":        "250",
		"group.share.min.heartbeat.interval.ms":    "250",
		"group.share.session.timeout.ms":           "6000",
		"group.share.min.session.timeout.ms":       "2000",
		"group.share.assignment.interval.ms":       "0",
	}
}

func (n *Node) buildSettings() map[string]string {
	c := n.cluster
	var bound, advertised, security []string
	for _, e := range n.endpoints {
		bound = append(bound, e.Name+"://"+e.bound)
		advertised = append(advertised, e.Name+"://"+e.advertised)
	}
	for _, l := range append([]Listener{controllerListener, plaintextListener}, c.config.Listeners...) {
		security = append(security, l.Name+":"+l.Protocol)
	}

	s := defaultSettings(c.config.BrokerCount)
	const selectorKey = "replica.selector.class"
	if c.config.HasFollowerFetching || c.config.Settings[selectorKey] != "" {
		s[selectorKey], s["broker.rack"] = "org.apache.kafka.common.replica.RackAwareReplicaSelector", fmt.Sprintf("rack-%d", n.id)
	}
	maps.Copy(s, c.config.Settings)
	maps.Copy(s, map[string]string{
		"node.id":                        fmt.Sprint(n.id),
		"process.roles":                  "controller",
		"log.dirs":                       n.LogDir(),
		"listeners":                      strings.Join(bound, ","),
		"listener.security.protocol.map": strings.Join(security, ","),
		"controller.listener.names":      controllerListener.Name,
		"controller.quorum.voters":       fmt.Sprintf("%d@%s", controllerID, n.controllerAddress),
	})
	if n.id != controllerID {
		s["process.roles"] = "broker"
		s["advertised.listeners"] = strings.Join(advertised, ",")
	}
	return s
}

// log4jSettings are for Log4j 1, which logs nothing without a configuration.
var log4jSettings = map[string]string{
	"log4j.rootLogger":                            "WARN, out",
	"log4j.appender.out":                          "org.apache.log4j.ConsoleAppender",
	"log4j.appender.out.layout":                   "org.apache.log4j.PatternLayout",
	"log4j.appender.out.layout.ConversionPattern": "%d [%t] %p %c - %m%n",
}

func (n *Node) writeConfigFiles() error {
	err := errors.Join(
		os.MkdirAll(n.LogDir(), 0o700),
		writeProperties(n.path(settingsFile), n.buildSettings()),
		writeProperties(n.path(log4jSettingsFile), log4jSettings),
	)
	if err != nil || n.id == controllerID {
		return err
	}
	// StorageTool writes only this file for a broker, so writing it here saves one JVM start per broker.
	return writeProperties(n.path(logDirName, "meta.properties"), map[string]string{
		"version": "1", "cluster.id": n.cluster.id, "node.id": fmt.Sprint(n.id),
	})
}

func writeProperties(path string, properties map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		text.WriteString(name + "=" + escapePropertyValue(properties[name]) + "\n")
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

// escapePropertyValue encodes value in printable ASCII, because Kafka reads properties files as Latin-1. The properties
// library is unsuitable: it writes é as UTF-8, and an emoji as a question mark.
func escapePropertyValue(value string) string {
	var text strings.Builder
	for i, unit := range utf16.Encode([]rune(value)) {
		if unit < ' ' || unit > '~' || unit == '\\' || unit == ' ' && i == 0 {
			fmt.Fprintf(&text, `\u%04x`, unit)
		} else {
			text.WriteByte(byte(unit))
		}
	}
	return text.String()
}

// newClusterID returns a random UUID in Kafka's base64 format.
func newClusterID() string {
	var id [16]byte
	_, _ = rand.Read(id[1:]) // never fails; the zero first byte prevents a leading dash, which would parse as a flag
	return base64.RawURLEncoding.EncodeToString(id[:])
}
