package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A later key replaces an earlier one, so each case appends its differences to these.
const (
	ombWorkload = `name: "orders: 1 topic"
topics: 1
partitionsPerTopic: 12
messageSize: 512
payloadFile: "payload/512b.data"
subscriptionsPerTopic: 1
consumerPerSubscription: 2
producersPerTopic: 1
producerRate: 30000
consumerBacklogSizeGB: 0
testDurationMinutes: 4
`
	ombDriver = `name: brokers
driverClass: io.openmessaging.benchmark.driver.kafka.KafkaBenchmarkDriver
replicationFactor: 3
topicConfig: |
  min.insync.replicas=2
commonConfig: |
  bootstrap.servers=SECRET.example:9092
  sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required
    password="SECRET";
    SECRET.continued
  basic.auth.user.info=user:SECRET
producerConfig: |
  acks=all
  linger.ms=2
consumerConfig: |
  auto.offset.reset=earliest
  enable.auto.commit=false
`
)

// ombCases list text that the plan must contain, or the error.
var ombCases = []struct {
	name, workload, driver, expectedError string
	expected                              []string
}{
	{name: "highest rate", workload: "producerRate: 0\n", expected: []string{
		"\nrate: max\n", "\nduration: 4m\n", "\nwarmup: 1m\n", "\nrecord-size: 512\n", "\nmembers: 2\n", "\nidempotence: on\n", "\noffset-commit: async\n",
		"- payloadFile:", "- bootstrap.servers, sasl.jaas.config: give connection", "consumer.auto.offset.reset",
	}},
	{name: "backlog", workload: "consumerBacklogSizeGB: 60\nproducerRate: 65536\nsubscriptionsPerTopic: 2\n",
		expected: []string{"\nworkload: catch-up\n", "\nduration: 32m\n", "\ngroups: 2\n"}},
	{name: "randomized payloads",
		workload: "useRandomizedPayloads: true\nrandomBytesRatio: 0.3\nrandomizedPayloadPoolSize: 500\nproducersPerTopic: 4\nkeyDistributor: RANDOM_NANO\n",
		expected: []string{"\ncompressibility: 70%\n", "\nproducers: 4\n", "\nbuffer-memory: 128MiB\n", "\nkeys: uniform\n", "- randomizedPayloadPoolSize"}},
	{name: "a million topics", workload: "topics: 1000000\npartitionsPerTopic: 1\n", expectedError: `--topics "1000000": it must be from 1 to 10000`},
	{name: "flush", driver: "topicConfig: |\n  flush.messages=1\n  flush.ms=0\n  cleanup.policy=compact,delete\nproducerConfig: |\n  batch.size=1048576\n  acks=1\n",
		expected: []string{"\n  flush.messages: 1\n  flush.ms: 0\n", "'[compact,delete]'", "\nbatch-size: 1MiB\n", "\nacks: 1\nidempotence: off\n"}},
	{name: "long request timeout", driver: "commonConfig: |\n  request.timeout.ms=900000\n  send.buffer.bytes=65536\n",
		expected: []string{"\nrequest-timeout: 15m\n", "\ndelivery-timeout: 900002ms\n", "\nsend-buffer: 64KiB\n"}},
	{name: "rates by time of day", workload: "testDurationMinutes: 1800\nproducerRateList: [[2, 0, 100], [12, 0, 1100], [22, 0, 500]]\n",
		expected: []string{"0s:300,2h:100,12h:1100,22h:500,26h:100,30h:500\n", "\nduration: 30h\n"}},
	{name: "lists per topic", workload: "topics: 3\npartitionsPerTopicList: [4, 50, 4]\nproducersPerTopicList: [1, 8, 1]\nwarmupDurationMinutes: 0\nrandomTopicNames: false\n",
		expected: []string{"\nwarmup: 0\n", "  topics-1:\n    rate: 6000\n    topics: 2\n    partitions: 4\n", "  topics-2:\n    rate: 24k\n", "- randomTopicNames"}},
	{name: "template", driver: "name: {{ service }}\nreplicationFactor: 1 # remote storage\ntopicConfig: |\n  # a comment\n  diskless.enable=true\n  x.token=SECRET\n" +
		"commonConfig: |\n  bootstrap.servers={{ uri }}\n  client.id=a,zone={zone.id}\nconsumerConfig: |\n  client.rack={zone.id}\n  fetch.max.bytes=9000000\n  fetch.min.bytes=2000000\n",
		expected: []string{"\nreplication-factor: 1\n", "diskless.enable: true", "\nfetch-min-bytes: 2MB\n", "- consumer.client.rack: its value is a placeholder", "fetch.max.bytes=9000000 is not honoured"}},
	{name: "transactions", driver: "driverClass: io.openmessaging.benchmark.driver.redpanda.tx.Driver\nreset: true\nrequestsPerTransaction: 5\ntopicConfig: |\n",
		expected: []string{"\ntransactions: on\n", "\ncommit-records: 5\n", "\nisolation: read_uncommitted\n", "- reset:"}},

	{name: "size distribution", workload: "messageSizeDistribution: {0-255: 8, 1kb-3KB: 2, 1MB-2MB: 0}\n", expected: []string{"\nrecord-size: 127:8+2KiB:2\ncompressibility: 100%\n"}},
	{name: "rates from the start", workload: "producerRateList: [[0, 0], [2, 1000], [10, 1000]]\n", expected: []string{"0s:500,1m:1000,4m:1000\n"}},
	{name: "stages", workload: "stages: [{durationMinutes: 1, targetRate: 10}, {durationMinutes: 0, targetRate: 50}, {durationMinutes: 2, targetRate: 0}]\n",
		expected: []string{"0s:10,1m:10,1m:50,3m:0\n", "\nduration: 3m\n"}},
	{name: "other rates", workload: "warmupProducerRate: 5\nbacklogProducerRate: -1\nsubscriptionsPerTopic: 0\n", expected: []string{"\nworkload: produce\n", "- warmupProducerRate"}},
	{name: "idle members", workload: "consumerPerSubscription: 20\n", expected: []string{"\nmembers: 12\n", "its total of 20 is reduced to 12"}},
	{name: "keys stay text", workload: "\"x\\ntopic: orders\": 1\nname: \"a\\ntopic: orders\"\n", expected: []string{"# - x topic: orders"}},
	{name: "another protocol", driver: "driverClass: a.pulsar.Driver\n", expectedError: "not a driver for Kafka"},
	{name: "swapped files", workload: ombDriver, expectedError: "give the workload file first"},
	{name: "placeholder", workload: "producerRate: {{ rate }}\n", expectedError: "workload.yaml:12: producerRate must be a number"},
	{name: "short list", workload: "topics: 2\nproducersPerTopicList: [1]\n", expectedError: "has 1 entries, and topics is 2"},
	{name: "malformed property", driver: "producerConfig: linger.ms=SECRET\n", expectedError: "producer.linger.ms"},
}

func importOMBText(workloadText, driverText string) (*Draft, error) {
	workload, workloadErr := parseOMBFile("workload.yaml", []byte(workloadText))
	driver, driverErr := parseOMBFile("driver.yaml", []byte(driverText))
	if err := cmp.Or(workloadErr, driverErr); err != nil {
		return nil, err
	}
	return convertOMB(workload, driver)
}

// loadDraft returns the text of a draft, after checking that it loads as a plan that names no cluster or existing topic.
func loadDraft(t *testing.T, draft *Draft) string {
	t.Helper()
	text, err := draft.EncodeYAML()
	if err != nil {
		t.Fatal(err)
	}
	if p, err := resolve(t, Sources{}, "--plan", writePlan(t, string(text))); err != nil || p.Topic != "" || p.HasExternalCluster() {
		t.Fatalf("got the error %v, or a plan with a cluster or a topic:\n%s", err, text)
	}
	return string(text)
}

func TestImportOMB(t *testing.T) {
	for _, c := range ombCases {
		t.Run(c.name, func(t *testing.T) {
			draft, err := importOMBText(ombWorkload+c.workload, ombDriver+c.driver)
			var text string
			if c.expectedError != "" || err != nil {
				assertError(t, err, cmp.Or(c.expectedError, "no error"))
				text = cmp.Or(err, os.ErrInvalid).Error()
			} else {
				text = loadDraft(t, draft)
			}
			for _, expected := range c.expected {
				if !strings.Contains(text, expected) {
					t.Errorf("expected %q in:\n%s", expected, text)
				}
			}
			if strings.Contains(text, "SECRET") {
				t.Errorf("found a secret in:\n%s", text)
			}
		})
	}
}

func TestImportOMBFindsThePayloadFile(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"workloads/w.yaml": "\ufeff" + strings.ReplaceAll(ombWorkload, "\n", "\r\n"), "driver.yaml": ombDriver, "payload/512b.data": strings.Repeat("x", 512),
	} {
		path := filepath.Join(root, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	draft, err := ImportOMB(filepath.Join(root, "workloads/w.yaml"), filepath.Join(root, "driver.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if text := loadDraft(t, draft); !strings.Contains(text, "512b.data\npayload-format: binary\n") {
		t.Errorf("expected the payload file in:\n%s", text)
	}
}

func FuzzImportOMB(f *testing.F) {
	for _, c := range ombCases {
		f.Add(ombWorkload+c.workload, ombDriver+c.driver)
	}
	f.Fuzz(func(t *testing.T, workload, driver string) {
		if draft, err := importOMBText(workload, driver); err == nil {
			loadDraft(t, draft)
		}
	})
}
