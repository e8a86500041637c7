package plan

import (
	"fmt"
	"slices"
)

// otherTools holds the flags of Kafka's other tools, each with the flag that is nearest in meaning here, if any.
var otherTools = []struct {
	name, advice string
	flags        map[string]string
}{
	{"kafka-consumer-perf-test", "use ackbench consumer-perf-test, or ackbench run --workload consume --topic NAME", map[string]string{
		"consumer.config": "command-config", "messages": "num-records", "broker-list": "bootstrap-server", "group": "group-prefix",
		"fetch-size": "max-partition-fetch-bytes", "socket-buffer-size": "receive-buffer", "threads": "members", "num-fetch-threads": "",
		"include": "", "timeout": "", "date-format": "", "from-latest": "", "show-detailed-stats": "", "hide-header": "",
	}},
	{"kafka-e2e-latency", "use ackbench e2e-latency, or ackbench run --workload end-to-end", map[string]string{
		"producer-acks": "acks", "num-headers": "headers", "record-header-size": "header-size", "record-header-key-size": "", "record-key-size": "",
	}},
	{"kafka-console-consumer", "to read a topic, use ackbench run --workload consume --topic NAME", map[string]string{
		"consumer-property": "command-property", "max-messages": "num-records", "isolation-level": "isolation", "from-beginning": "",
	}},
	{"kafka-console-producer", "to write to a topic, use ackbench run --workload produce", map[string]string{
		"producer-property": "command-property", "request-required-acks": "acks", "compression-codec": "compression",
	}},
}

// CheckOtherToolFlag returns an error that names the Kafka tool to which a flag belongs, or nil if it belongs to none.
func CheckOtherToolFlag(name string) error {
	for _, tool := range otherTools {
		if equivalent, found := tool.flags[name]; found {
			if equivalent != "" {
				equivalent = " (the nearest here is --" + equivalent + ")"
			}
			return fmt.Errorf("--%s is a flag of %s%s; %s", name, tool.name, equivalent, tool.advice)
		}
	}
	return nil
}

// The keys that only OpenMessaging Benchmark's files have.
var (
	openMessagingWorkloadKeys = []string{
		"partitionsPerTopic", "messageSize", "subscriptionsPerTopic", "consumerPerSubscription", "producersPerTopic",
		"producerRate", "consumerBacklogSizeGB", "testDurationMinutes", "warmupDurationMinutes", "keyDistributor",
	}
	openMessagingDriverKeys = []string{"driverClass", "commonConfig", "producerConfig", "consumerConfig"}
)

const ombAdvice = "convert it with ackbench import omb WORKLOAD DRIVER"

// checkOpenMessagingKey returns an error if a plan's key shows that the file is OpenMessaging Benchmark's.
func checkOpenMessagingKey(key string) error {
	switch {
	case slices.Contains(openMessagingWorkloadKeys, key):
		return fmt.Errorf("%s belongs to an OpenMessaging Benchmark workload file, which is not a plan: "+ombAdvice, key)
	case slices.Contains(openMessagingDriverKeys, key):
		return fmt.Errorf("%s belongs to an OpenMessaging Benchmark driver file, which is not a plan: "+ombAdvice, key)
	}
	return nil
}
