package plan

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
)

func TestDecimalCommasAreRefused(t *testing.T) {
	for _, c := range []struct{ name, text, expected string }{
		{"rate", "2,5k", "write 2.5k for one value, or '2, 5k' with a space for two"},
		{"rate", "max,12,5%", "write 12.5%"},
		{"rate", "1,25MB/s", "write 1.25MB/s"},
		{"rate", "1k,2,50k", "write 2.50k"},
		{"record-size", "1,5KB", "write 1.5KB"},
		{"record-size", "0,5 KiB", "write 0.5 KiB"},
		{"record-size", "1,5KB-2KB", "write 1.5KB-2KB"},
		{"commit-interval", "1,5s", "write 1.5s"},
		{"abort-rate", "0,5%", "write 0.5%"},
		{"key-count", "1,5M", "write 1.5M"},
	} {
		for _, arguments := range [][]string{
			{"--" + c.name, c.text},
			{"--plan", writePlan(t, c.name+": "+c.text)},
			{"--plan", writePlan(t, c.name+": ["+c.text+"]")},
		} {
			_, err := resolve(t, Sources{}, "", arguments...)
			assertError(t, err, c.expected)
		}
	}
}

func TestThousandsSeparatorsAreRefusedOnEveryAxis(t *testing.T) {
	for text, expected := range map[string]string{
		"1,000": "thousands separators", "4,096": "thousands separators", "1,100,000": "thousands separators",
		"1,500": "write 1500 for one value, or '1, 500' with a space for two", "12,500": "write 12500", "500,1,500": "write 1500",
		"8,192": "write 8192", "16,384": "write 16384", "65,536": "write 65536", "102,400": "write 102400",
		"524,288": "write 524288", "536,870,912": "write 536870912",
	} {
		for _, name := range []string{"rate", "record-size", "batch-size", "linger", "producers", "partitions", "retries"} {
			_, err := resolve(t, Sources{}, "--"+name, text)
			assertError(t, err, expected)
		}
		_, err := resolve(t, Sources{}, "--topic-config segment.bytes="+text)
		assertError(t, err, expected)
	}
}

func TestEnumeratedFlagsListTheirValues(t *testing.T) {
	fs := pflag.NewFlagSet("run", pflag.ContinueOnError)
	AddFlags(fs)
	for name, expected := range map[string]string{
		"workload": "end-to-end produce consume catch-up transform", "acks": "0 1 all", "idempotence": "off on",
		"isolation": "auto read_committed read_uncommitted", "payload-format": "auto lines json binary",
		"partitions": "", "linger": "", "payload-monotonic": "",
	} {
		if got := strings.Join(fs.Lookup(name).Annotations[ValuesAnnotation], " "); got != expected {
			t.Errorf("--%s: got %q, expected %q", name, got, expected)
		}
	}
}

func TestUnambiguousListsAreKept(t *testing.T) {
	for _, c := range []struct{ name, text, expected string }{
		{"linger", "0,5ms", "0,5ms"},
		{"linger", "1,5,20ms", "1ms,5ms,20ms"},
		{"linger", "10,50,1s", "10ms,50ms,1s"},
		{"record-size", "64,1KiB", "64,1KiB"},
		{"batch-size", "16,64KiB", "16,64KiB"},
		{"rate", "2, 5k", "2,5000"},
		{"rate", "2, 50k", "2,50k"},
		{"rate", "500,5k", "500,5000"},
		{"rate", "2k,5k", "2000,5000"},
		{"record-size", "100,1KiB", "100,1KiB"},
		{"batch-size", "0,16KiB", "0,16KiB"},
		{"producers", "2,5", "2,5"},
		{"producers", "1,100", "1,100"},
		{"producers", "1,10,200", "1,10,200"},
		{"producers", "1, 500", "1,500"},
		{"partitions", "3,12", "3,12"},
		{"record-size", "100,200", "100,200"},
		{"record-size", "100,512", "100,512"},
		{"record-size", "100,1000", "100,1000"},
		{"record-size", "64,128,256,512", "64,128,256,512"},
		{"record-size", "512,256", "512,256"},
		{"linger", "0,5,200", "0,5ms,200ms"},
		{"rate", "500,2k", "500,2000"},
	} {
		p := mustResolve(t, Sources{}, "--"+c.name, c.text)
		if got := p.getDimension(c.name).formatList(); got != c.expected {
			t.Errorf("--%s %s: got %s, expected %s", c.name, c.text, got, c.expected)
		}
		assertSameRun(t, "the command", mustResolve(t, Sources{}, "", p.Command()[2:]...), p)
		assertSameRun(t, "the saved plan", mustResolve(t, Sources{Saved: savePlan(t, p)}, ""), p)
		assertSameRun(t, "a YAML list", mustResolve(t, Sources{}, "--plan", writePlan(t, c.name+": ["+c.text+"]")), p)
	}
}

// FuzzList checks that whatever list is accepted is written back in a form that gives the same values.
func FuzzList(f *testing.F) {
	for _, text := range []string{"2, 5k", "0,5ms", "1,2,5k", "16, 384", "1,5KB", "12, 50%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, a := range axes {
			values, err := a.parseList(entry{texts: []string{text}})
			if err != nil || a.isPath {
				continue
			}
			expected := (&dimension{values: values}).listTexts()
			written := effectiveSetting{name: a.name, texts: expected}.formatArguments()[1:]
			values, err = a.parseList(entry{texts: written})
			if got := (&dimension{values: values}).listTexts(); err != nil || !slices.Equal(got, expected) {
				t.Errorf("--%s %q is written as %q, which gives %q, %v", a.name, text, written, got, err)
			}
		}
	})
}

func TestBrokerConfigIsNotSwept(t *testing.T) {
	for line, expected := range map[string]string{
		"--broker-config num.io.threads=2,8":                                "num.io.threads is not a list",
		"--broker-config num.io.threads=[2,8]":                              "is not a list",
		"--broker-config num.io.threads=2 --broker-config num.io.threads=8": "is not a list",
		"--broker-config min.insync.replicas=1,2":                           "is not a list",
		"--broker-config compression.type=lz4,zstd":                         "is not a list",
		"--broker-config num.io.threads=2,num.network.threads=2":            "its own --broker-config",
		"--broker-config num.io.threads=":                                   "empty value",
		"--broker-config KAFKA_NUM_IO_THREADS=2":                            "write num.io.threads",
		"--topic-config retention-ms=2":                                     "write retention.ms",
	} {
		_, err := resolve(t, Sources{}, line)
		assertError(t, err, expected)
	}
	for _, pair := range []string{"log.cleanup.policy=compact,delete", "max.connections.per.ip.overrides=127.0.0.1:5,a:6", "metric.reporters="} {
		key, expected := cutPair(pair)
		if got, isSet := mustResolve(t, Sources{}, "--broker-config "+pair).BrokerConfig[key]; got != expected || !isSet {
			t.Errorf("%s: got %q", pair, got)
		}
	}
}

func TestBrokerConfigIsCheckedAgainstTheBroker(t *testing.T) {
	described := map[string]string{"num.io.threads": "2"}
	assertError(t, mustResolve(t, Sources{}, "--broker-config num.io.thread=2").CheckBrokerConfig(described), "write num.io.threads")
	p := mustResolve(t, Sources{}, "--broker-config num.io.threads=2 --broker-config audit.level=1")
	if err := p.CheckBrokerConfig(described); err != nil || len(p.Notes) != 1 {
		t.Errorf("got %v and the notes %q, expected one note", err, p.Notes)
	}
	assertNote(t, p, "audit.level is not a setting")
}

func TestIndependentAliasesKeepTheDefaults(t *testing.T) {
	for line, equivalent := range map[string]string{
		"--reporting-interval 1000": "", "--print-metrics": "", "--random-seed 7": "--seed 7",
		"--key-distribution random --record-key-range 50": "--keys uniform --key-count 50",
	} {
		p := mustResolve(t, Sources{}, line)
		assertSameRun(t, line, p, mustResolve(t, Sources{}, equivalent))
		if p.IsPerfTest || len(p.Notes) > 0 {
			t.Errorf("%s: got PerfTest %v and the notes %q", line, p.IsPerfTest, p.Notes)
		}
	}
	if p := mustResolve(t, Sources{}, "--reporting-interval 1000 --print-metrics"); p.ReportingInterval != time.Second || !p.PrintMetrics {
		t.Errorf("got the interval %v and PrintMetrics %v", p.ReportingInterval, p.PrintMetrics)
	}
}

func TestUnusedInputGetsANote(t *testing.T) {
	for line, expected := range map[string]string{
		"--duration 1s --duration 2s":                               "--duration was given 2 times",
		"--throughput 1 --throughput 2":                             "--throughput was given 2 times",
		"--command-property linger.ms=1 linger.ms=2":                "linger.ms was given 2 times",
		"--command-property linger.ms=1 --linger 2":                 "--linger overrides the property linger.ms",
		"--command-property bootstrap.servers=a:1 -b b:1":           "overrides the property bootstrap.servers",
		"--command-property fetch.min.bytes=9 --workload produce":   "fetch.min.bytes has no effect",
		"--acks 1,all --transactions on":                            "--acks 1 is in no row",
		"--payload-delimiter ,":                                     "--payload-delimiter has no effect",
		"--peak 5k --rate 1k":                                       "--peak has no effect",
		"--transactional-id-prefix a --acks 1":                      "--transactional-id-prefix has no effect",
		"--plan publish --num-records 5":                            "warmup only enables priming",
		"--payload-monotonic --rate 5 --repeat 2":                   "--payload-monotonic selects the defaults of kafka-producer-perf-test: --warmup 0 --workload produce",
		"--workload consume --topic t --payload-monotonic --acks 1": "--payload-monotonic has no effect",
	} {
		assertNote(t, mustResolve(t, Sources{}, line), expected)
	}
	if p := mustResolve(t, Sources{}, "--duration 1s --duration 1s --linger 0 --linger 1 -b a:1 -b b:1"); len(p.Notes) > 0 {
		t.Errorf("unexpected notes %q", p.Notes)
	}
}

func TestAnExistingTopicHasOneRole(t *testing.T) {
	for _, c := range []struct{ line, plan, expected string }{
		{"--workload transform", "{}", "separate input, output and dead-letter topics"},
		{"--workload produce,transform", "{}", "separate input, output and dead-letter topics"},
		{"", "workload: transform", "separate input, output and dead-letter topics"},
		{"--topics 2", "{}", "--topics configures"},
		{"", "topics: 2", "topics configures"},
	} {
		_, err := resolve(t, Sources{}, "--topic orders "+c.line, "--plan", writePlan(t, c.plan))
		assertError(t, err, c.expected)
	}
}

func TestPlansOfOtherToolsAndBlankKeysAreRefused(t *testing.T) {
	for content, expected := range map[string]string{
		"name: one topic\ntopics: 1\npartitionsPerTopic: 16\n": "plan.yaml:3: partitionsPerTopic belongs to an OpenMessaging Benchmark workload",
		"name: Kafka\ndriverClass: a.B\n":                      "OpenMessaging Benchmark driver",
		"consumer.config: a\n":                                 "kafka-consumer-perf-test",
		"slo:\n":                                               "slo needs a value",
		"bootstrap-server:\n":                                  "bootstrap-server needs a value",
	} {
		_, err := resolve(t, Sources{}, "--plan", writePlan(t, content))
		assertError(t, err, expected)
	}
}

func TestOtherToolsFlagsAreNotRegistered(t *testing.T) {
	ours := parseFlags(t, nil).values
	for _, tool := range otherTools {
		for name, equivalent := range tool.flags {
			if ours[name] != nil || equivalent != "" && ours[equivalent] == nil {
				t.Errorf("%s: --%s is a flag here, or --%s is not", tool.name, name, equivalent)
			}
		}
	}
}

func TestResumeRestoresAutoValues(t *testing.T) {
	for _, c := range []struct {
		line                        string
		brokersBefore, brokersAfter int
	}{
		{"", 2, 3}, {"", 1, 3}, {"", 4, 5}, {"", 5, 4},
		{"--replication-factor 1,auto", 2, 3},
		{"--replication-factor auto,2", 2, 3},
		{"--replication-factor 1,2 --min-insync-replicas auto,2", 2, 4},
		{"--partitions 9,auto", 4, 5},
		{"--topic orders --workload consume", 2, 3},
	} {
		before := mustResolve(t, Sources{}, "--acks 1 "+c.line)
		if err := before.ResolveForCluster(c.brokersBefore); err != nil {
			t.Fatal(err)
		}
		after := mustResolve(t, Sources{Saved: savePlan(t, before)}, "")
		after.RestoreAutoValues(before.Axes())
		if err := after.ResolveForCluster(c.brokersAfter); err != nil || !reflect.DeepEqual(after.Rows(), before.Rows()) || !reflect.DeepEqual(after.Axes(), before.Axes()) {
			t.Errorf("%+v: got %s, %v", c, formatRows(after, "partitions", "replication-factor", "min-insync-replicas"), err)
		}
	}
}
