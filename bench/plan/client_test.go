package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"
)

func newClientSources(pairs string) Sources {
	client := map[string]string{}
	for pair := range strings.FieldsSeq(pairs) {
		key, text := cutPair(pair)
		client[key] = text
	}
	return Sources{Client: client}
}

func TestClientFileGivesDefaults(t *testing.T) {
	for _, c := range []struct{ pairs, line, show, expected, note string }{
		{"acks=all enable.idempotence=true", "", "", allModes, "acks=all, enable.idempotence=true does not select the mode"},
		{"transactional.id=app", "", "", allModes, "transactional.id does not select"},
		{"acks=0", "--command-property acks=1", "", "acks=1", ""},
		{"linger.ms=1 producer.linger.ms=2", "--acks 1", "linger request-timeout", "acks=1/2ms/30s", ""},
		{"queue.buffering.max.ms=0.5 compression.codec=LZ4 queue.buffering.max.kbytes=1048576", "--acks 1", "linger compression buffer-memory", "acks=1/500us/lz4/1GiB", ""},
		{"consumer.isolation.level=read_committed fetch.wait.max.ms=100 enable.auto.commit=true", "--acks 1", "isolation fetch-max-wait offset-commit", "acks=1/read_committed/100ms/auto", ""},
		{"max.in.flight=1000000", "--acks all --transactions off", "max-in-flight", "acks=all/5 idempotent/5", "add --max-in-flight 1000000"},
		{"max.in.flight=1000000", "--acks 1", "max-in-flight", "acks=1/1000000", ""},
		{"retries=0", "", "", allModes, "retries=0 excludes idempotence"},
		{"request.timeout.ms=200000", "--acks 1", "delivery-timeout", "acks=1/200005ms", "--delivery-timeout is"},
		{"message.timeout.ms=10000", "--acks 1", "request-timeout", "acks=1/9995ms", "--request-timeout is"},
	} {
		p := mustResolve(t, newClientSources(c.pairs), "--rate max "+c.line)
		if got := formatRows(p, strings.Fields(c.show)...); got != c.expected || len(p.IgnoredProperties) > 0 {
			t.Errorf("%s: %s, ignoring %q", c.pairs, got, p.IgnoredProperties)
		}
		assertNote(t, p, c.note)
	}
}

func TestClientFileGivesPrefixesAndReportsTheRest(t *testing.T) {
	p := mustResolve(t, newClientSources("group.id=app transactional.id=tx schema.registry.url=x "+
		"partitioner.class=com.x.Y check.crcs=true message.timeout.ms=0 consumer.client.rack=a "+
		"linger.ms=1 queue.buffering.max.ms=2 retries=3 message.send.max.retries=3 audit.level=5"), "--command-property audit.level=5")
	if p.GroupPrefix != "app-" || p.TransactionalIDPrefix != "tx-" {
		t.Errorf("%+v", p.Options)
	}
	var ignored []string
	for _, line := range p.IgnoredProperties {
		setting, _, _ := strings.Cut(line, " is not honoured: ")
		ignored = append(ignored, setting)
	}
	if expected := []string{"partitioner.class=com.x.Y", "queue.buffering.max.ms=2", "message.timeout.ms=0", "audit.level"}; !slices.Equal(ignored, expected) {
		t.Errorf("ignored %q", p.IgnoredProperties)
	}
}

func TestAnUnreadablePropertyStopsTheRun(t *testing.T) {
	for _, c := range []struct{ key, text, expected string }{
		{"linger.ms", "20 # tuned", "linger.ms is followed by a # comment"},
		{"batch.size", "65,536", "batch.size: write one number"},
		{"producer.compression.type", "${CODEC}", "producer.compression.type: write one of"},
		{"send.buffer.bytes", "large", "send.buffer.bytes: write a size"},
	} {
		_, err := resolve(t, Sources{Client: map[string]string{c.key: c.text}}, "")
		assertError(t, err, c.expected)
	}
}

func TestSocketBuffers(t *testing.T) {
	for pairs, expected := range map[string]string{
		"": "/", "send.buffer.bytes=-1 socket.receive.buffer.bytes=0": "/",
		"send.buffer.bytes=131072 receive.buffer.bytes=1 consumer.receive.buffer.bytes=65536": "128KiB/64KiB",
		"socket.send.buffer.bytes=1000000": "1MB/",
	} {
		p := mustResolve(t, newClientSources(pairs), "")
		if got := p.FormatOptions()["send-buffer"] + "/" + p.FormatOptions()["receive-buffer"]; got != expected || len(p.IgnoredProperties) > 0 {
			t.Errorf("%q is recorded as %s, ignoring %q", pairs, got, p.IgnoredProperties)
		}
	}
	edited := newClientSources("send.buffer.bytes=1048576")
	edited.Saved = savePlan(t, mustResolve(t, newClientSources("send.buffer.bytes=131072"), ""))
	assertNote(t, mustResolve(t, edited, ""), "is overridden by the plan's 128KiB; to use it, add --send-buffer 1MiB")
}

func TestPlanOverridesPerfTestDefaults(t *testing.T) {
	saved := Sources{Saved: savePlan(t, mustResolve(t, Sources{}, "--num-records 9 --throughput 50 --producer-props acks=1"))}
	for line, expected := range map[string]string{
		"--producer-props linger.ms=9": "acks=1/50",
		"--throughput 70":              "acks=1/70",
		"--producer-props acks=all":    "idempotent/50",
		"--transactional-id x":         "transactional/50",
	} {
		if got := formatRows(mustResolve(t, saved, line), "rate"); got != expected {
			t.Errorf("%s: got %s, expected %s", line, got, expected)
		}
	}
	p := mustResolve(t, Sources{}, "--throughput 5 --plan", writePlan(t, "acks: 0\nworkload: end-to-end\nrepeat: 4\n"))
	if got := formatRows(p, "workload"); got != "acks=0/end-to-end" || p.Repeat != 4 {
		t.Errorf("got %s, %d times", got, p.Repeat)
	}
}

func TestPerfTestCommandLines(t *testing.T) {
	const start = "--topic t --num-records 5000 --record-size 64 "
	for _, c := range []struct{ file, line, show, expected string }{
		{"", "--throughput -1 --producer-props bootstrap.servers=a:1", "rate compressibility", "idempotent/max/letters"},
		{"", "--producer-props acks=1 linger.ms=10 batch.size=32768 --throughput 0.5", "rate linger batch-size", "acks=1/0.5/10ms/32KiB"},
		{"acks=0", "--throughput 100 --producer.config c.properties", "", "acks=0"},
		{"acks=0", "--throughput 100 --command-property acks=-1 enable.idempotence=false", "", "acks=all"},
		{"retries=0", "--throughput 100", "retries", "acks=all/0"},
		{"", "--throughput 100 --producer-props=max.in.flight.requests.per.connection=9 acks=all", "max-in-flight", "acks=all/9"},
		{"", "--throughput -1 --transactional-id x", "commit-interval", "transactional/3s"},
		{"", "--throughput -1 --transaction-duration-ms 250", "commit-interval", "transactional/250ms"},
		{"", "--throughput -1 --transaction-duration-ms 0", "", "idempotent"},
		{"transactional.id=x", "--throughput -1", "commit-interval", "transactional/3s"},
		{"", "--throughput -1 --key-distribution random --record-key-range 50", "keys key-count", "idempotent/uniform/50"},
		{"", "--throughput -1 --acks 1", "", "acks=1"},
	} {
		p := mustResolve(t, newClientSources(c.file), start+c.line)
		if got := formatRows(p, strings.Fields(c.show)...); got != c.expected {
			t.Errorf("%s: got %s, expected %s", c.line, got, c.expected)
		}
		if s := p.Rows()[0]; s.Workload != config.Produce || s.RecordSize.Max != 64 || p.Warmup != 0 || p.Repeat != 1 || p.NumRecords != 5000 || p.Topic != "t" {
			t.Errorf("%s is not one unprimed produce trial: %+v", c.line, p.Options)
		}
	}

	p := mustResolve(t, Sources{}, `--bootstrap-server b:2 --command-property bootstrap.servers=a:1 --num-records 9 --throughput 5 --payload-monotonic `+
		`--print-metrics --warmup-records 3 --reporting-interval 250 --random-seed 4 --payload-delimiter \n --transactional-id x`)
	if !p.PrintMetrics || !p.PayloadMonotonic || p.WarmupRecords != 3 || p.ReportingInterval != 250*time.Millisecond ||
		p.Seed != 4 || p.PayloadDelimiter != "" || p.TransactionalIDPrefix != "x-" || !slices.Equal(p.Bootstrap, []string{"b:2"}) {
		t.Errorf("%+v", p)
	}

	for line, expected := range map[string]string{
		"--producer-props acks=1 enable.idempotence=true": "idempotence needs acks=all",
		"--producer-props acks=1 --transactional-id x":    "transactions need acks=all",
		"--producer.config a --command-config b":          "same setting",
		"--producer-props --print-metrics":                "key=value",
		"--payload-monotonic --payload-file a":            "give one",
	} {
		_, err := resolve(t, Sources{}, line)
		assertError(t, err, expected)
	}
	if p := mustResolve(t, Sources{}, "--num-records 5 --command-property linger.ms=1 --rate max"); formatRows(p) != allModes {
		t.Errorf("flags that ackbench also has selected %s", formatRows(p))
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	const secret = "hunter2"
	p := mustResolve(t, newClientSources("schema.registry.url=https://u:hunter2@h interceptor.classes=password=hunter2"),
		"--command-property sasl.password=hunter2 --broker-config ssl.key.password=hunter2 --broker-config x.url=https://u:hunter2@h "+
			"--topic-config vendor.secret=hunter2,hunter2b --topic-config other=token=hunter2 --broker-config plugin.pass=hunter2")
	plan, err := p.EncodeYAML()
	if err != nil {
		t.Fatal(err)
	}
	s := p.Rows()[0]
	if all := fmt.Sprint(string(plan), p.Command(), p.Notes, p.IgnoredProperties, p.Axes(), p.FormatOptions(), FormatSettings(s)); strings.Contains(all, secret) {
		t.Errorf("leaked in %s", all)
	}
	if p.Properties["sasl.password"] != secret || p.BrokerConfig["ssl.key.password"] != secret || s.TopicConfig["vendor.secret"] != "hunter2,hunter2b" {
		t.Errorf("the run itself lacks a secret: %+v, %v", p.Options, s.TopicConfig)
	}
	assertNote(t, p, "ssl.key.password looks secret")

	for _, args := range [][]string{
		{"--command-property", "sasl.password=", secret},
		{"--producer-props", "linger.ms=5 sasl.password=" + secret},
		{"--broker-config", secret},
		{"-b", "user:" + secret + "@host:9092"},
		{"--plan", writePlan(t, "sasl.password="+secret+": x\n")},
	} {
		if _, err := resolve(t, Sources{}, "", args...); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: %v", args, err)
		}
	}
}
