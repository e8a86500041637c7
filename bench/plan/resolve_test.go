package plan

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/config"

	"github.com/spf13/pflag"
)

func parseFlags(t *testing.T, args []string) *Flags {
	t.Helper()
	fs := pflag.NewFlagSet("run", pflag.ContinueOnError)
	f := AddFlags(fs)
	if err := fs.Parse(ExpandPropertyArguments(args)); err != nil || fs.NArg() > 0 {
		t.Fatalf("parsing %q: %v, with %q left over", args, err, fs.Args())
	}
	return f
}

func resolve(t *testing.T, sources Sources, line string, more ...string) (*Plan, error) {
	t.Helper()
	return parseFlags(t, append(strings.Fields(line), more...)).Resolve(sources)
}

func mustResolve(t *testing.T, sources Sources, line string, more ...string) *Plan {
	t.Helper()
	p, err := resolve(t, sources, line, more...)
	if err != nil {
		t.Fatalf("%s %q: %v", line, more, err)
	}
	return p
}

func assertError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, expected one line with %q", err, expected)
	}
}

func assertNote(t *testing.T, p *Plan, expected string) {
	t.Helper()
	if !strings.Contains(strings.Join(p.Notes, "\n"), expected) {
		t.Errorf("got notes %q, expected one with %q", p.Notes, expected)
	}
}

func writePlan(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func savePlan(t *testing.T, p *Plan) string {
	t.Helper()
	data, err := p.EncodeYAML()
	if err != nil {
		t.Fatal(err)
	}
	return writePlan(t, string(data))
}

func formatFields(s config.Settings) string { return fmt.Sprintf("%#v", s) }

// formatRows writes each row as its mode and the named settings, with "-" for one that is absent.
func formatRows(p *Plan, names ...string) string {
	var rows []string
	for _, s := range p.Rows() {
		cells := []string{string(s.Mode())}
		for _, name := range names {
			text, ok := FormatSettings(s)[name]
			if !ok {
				text = "-"
			}
			cells = append(cells, text)
		}
		rows = append(rows, strings.Join(cells, "/"))
	}
	return strings.Join(rows, " ")
}

const allModes = "acks=0 acks=1 acks=all idempotent transactional"

func TestDefaultPlan(t *testing.T) {
	if got := resolveAuto(getBaseSettings(), 3); got.Partitions != 3 || got.ReplicationFactor != 3 || got.MinInSyncReplicas != 2 ||
		got.Isolation != config.ReadUncommitted || !reflect.DeepEqual(got.Producer, config.Defaults().Producer) {
		t.Errorf("got %+v on 3 brokers", got)
	}
	p := mustResolve(t, Sources{}, "")
	if got := p.FormatOptions(); !maps.Equal(got, map[string]string{"duration": "3s", "warmup": "1s", "repeat": "3", "seed": "1"}) {
		t.Errorf("options: %v", got)
	}
	if len(p.Notes) > 0 || len(p.Rows()) != 10 || !slices.Equal(p.Command(), []string{"ackbench", "run"}) {
		t.Errorf("notes %q, rows %s, command %q", p.Notes, formatRows(p), p.Command())
	}
	if quick := mustResolve(t, Sources{}, "--plan Quick"); !reflect.DeepEqual(quick.Options, p.Options) {
		t.Errorf("quick is not the default: %+v", quick.Options)
	}
}

func TestEachFieldHasOneAxis(t *testing.T) {
	const notAxes = 5 // TopicConfig, ExistingTopic, MonotonicPayload, EmulatedNetwork and Stream
	isEmbedded := func(field reflect.StructField) bool { return field.Anonymous }
	if fields := len(slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[config.Settings]()), isEmbedded)); len(axes) != fields-notAxes {
		t.Errorf("%d axes for %d fields", len(axes), fields-notAxes)
	}
	for _, a := range axes {
		if values, err := a.parseList(entry{texts: []string{a.defaultValue}}); err != nil || (&dimension{values: values}).formatList() != a.defaultValue {
			t.Errorf("the default of --%s, %s, is not canonical: %v", a.name, a.defaultValue, err)
		}
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct{ line, show, expected, note string }{
		{"--rate max", "", allModes, ""},
		{"--rate max --acks all,1,0", "", allModes, ""},
		{"--rate max --acks all", "", "acks=all idempotent transactional", ""},
		{"--acks 0,1 --rate 50%,max", "rate", "acks=0/50% acks=1/50% acks=0/max acks=1/max", ""},
		{"--acks 1 --rate max --linger 5,5ms,0.005s --linger 0", "linger", "acks=1/5ms acks=1/0", ""},
		{"--acks 0,1 --rate max --retries 3,0", "retries retry-backoff", "acks=0/-/- acks=1/3/100ms acks=1/0/-", ""},
		{"--idempotence on --rate max --commit-interval 10ms,1s", "commit-interval isolation",
			"idempotent/-/read_uncommitted transactional/10ms/read_committed transactional/1s/read_committed", ""},
		{"--transactions on --rate max --commit-records 0,50 --commit-interval 10,20", "commit-records commit-interval",
			"transactional/0/10ms transactional/0/20ms transactional/50/-", ""},
		{"--transactions on --rate max --isolation auto,read_committed", "isolation", "transactional/read_committed", ""},
		{"--acks 1 --rate max,10 --arrivals steady,poisson", "arrivals", "acks=1/- acks=1/steady acks=1/poisson", ""},
		{"--acks 1 --rate max --keys none,zipf --key-count 5,50", "key-count", "acks=1/- acks=1/5 acks=1/50", ""},
		{"--acks 1 --rate max --payload-file a.txt --record-size 10,20", "record-size", "acks=1/-", "--record-size has no effect"},
		{"--acks 1 --rate max --workload produce --groups 1,2", "groups isolation", "acks=1/-/-", "--groups has no effect"},
		{"--acks 0,1 --workload consume", "rate", "acks=0/- acks=1/-", ""},
		{"--workload consume --topic orders --linger 0,5", "acks linger partitions members", "idempotent/-/-/-/1", "--linger has no effect"},
		{"--acks 1 --workload catch-up", "rate", "acks=1/50%", "catch-up needs a paced rate"},
		{"--rate max --workload transform --groups 1,2 --topics 1,2", "", allModes, "--topics has no effect"},
		{"--rate max --max-in-flight 10", "", "acks=0 acks=1 acks=all", "at most 5 requests in flight"},
		{"--acks 1 --rate max --topic-config Cleanup.Policy=delete,[compact,delete] --topic-config flush.ms=5", "topic-config:cleanup.policy topic-config:flush.ms",
			"acks=1/delete/5 acks=1/[compact,delete]/5", ""},
		{"--acks 1 --rate max --topic-config min.insync.replicas=1,2", "min-insync-replicas", "acks=1/1 acks=1/2", ""},
		{"--acks 1 --rate max --linger 0,100 --record-size 100,200", "linger record-size", "acks=1/0/100 acks=1/100ms/100 acks=1/0/200 acks=1/100ms/200", ""},
		{"--acks 1 --rate 50,100,200", "rate", "acks=1/50 acks=1/100 acks=1/200", ""},
		{"--acks 1 --rate max --record-size 10,100,1000", "record-size", "acks=1/10 acks=1/100 acks=1/1000", ""},
		{"--acks 1 --rate max --record-size 64,512", "record-size", "acks=1/64 acks=1/512", ""},
	} {
		t.Run(c.line, func(t *testing.T) {
			p := mustResolve(t, Sources{}, c.line)
			if got := formatRows(p, strings.Fields(c.show)...); got != c.expected {
				t.Errorf("got  %s\nexpected %s", got, c.expected)
			}
			if assertNote(t, p, c.note); c.note == "" && len(p.Notes) > 0 {
				t.Errorf("unexpected notes %q", p.Notes)
			}
		})
	}
}

func TestAnAxisThatDoesNotApplyHoldsItsDefault(t *testing.T) {
	s := mustResolve(t, Sources{}, "--acks 0 --workload consume --rate 5 --abort-rate 30% --retries 1").Rows()[0]
	if !s.Rate.IsMax() || s.AbortRate != 0 || s.Retries != config.Defaults().Retries {
		t.Errorf("%+v", s)
	}
}

func TestUsageErrors(t *testing.T) {
	for line, expected := range map[string]string{
		"--acks 1 --idempotence on":                         "idempotence needs acks=all",
		"--acks 0,1 --transactions on":                      "transactions need acks=all",
		"--idempotence off --transactions on":               "transactions need idempotence",
		"--acks 2":                                          `--acks "2": write one of 0, 1, all`,
		"--rate 1,000":                                      "thousands separators",
		"--rate max,12,500":                                 "write 12500",
		"--rate 0":                                          "above 0",
		"--rate 100Mbps":                                    "20MB/s",
		"--batch-size 16,384":                               "write 16384",
		"--record-size 262,144":                             "write 262144",
		"--record-size 100-1,500":                           "write 1500",
		"--linger 1,000":                                    "thousands separators",
		"--linger 0,,5":                                     "missing",
		"--topic-config segment.bytes=1,048,576":            "thousands separators",
		"--topic-config a=1,b=2":                            "its own --topic-config",
		"--topic-config retention":                          "key=value",
		"--record-size 1.5":                                 "whole number",
		"--record-size 1-4":                                 "",
		"--record-size 9-4":                                 "smaller size first",
		"--record-size 1MiB":                                "raise --max-request-size",
		"--record-size 64KiB --buffer-memory 32KiB":         "does not fit a buffer",
		"--batch-size 64MiB":                                "a batch of 64MiB",
		"--abort-rate 30":                                   "30%",
		"--producers 0":                                     "from 1 to 10000",
		"--idempotence on --retries 0":                      "needs retries",
		"--delivery-timeout 5s":                             "lower --request-timeout",
		"--transactions on --commit-interval 1m":            "would reach its timeout",
		"--replication-factor 2 --min-insync-replicas 3":    "cannot be in sync",
		"--group-protocol share --topic orders":             "leave out --topic",
		"--group-protocol share --client-rack a":            "only from leaders",
		"--processing-time 5ms-1ms":                         "shorter time first",
		"--partitions 2 --members 3":                        "3 members cannot share 2 partitions",
		"--workload transform --partitions 2 --producers 3": "3 transform workers",
		"--workload catch-up --rate max":                    "paced rate",
		"--topics 1000 --partitions 1000":                   "limit",
		"--topic orders --partitions 6":                     "--partitions configures",
		"--topic orders --topic-config flush.ms=1":          "--topic-config flush.ms configures",
		"--topic a,b":                                       "one topic",
		"--duration 10":                                     "with its unit",
		"--num-records 10 --duration 1s":                    "both end a trial",
		"--num-records 10 --warmup 1s":                      "no timed warm-up",
		"--num-records 10 --warmup-records 10":              "must be larger",
		"--max-rate 50%":                                    "cannot be a percentage",
		"--slo fast":                                        "p99<50ms",
		"--repeat 1001":                                     "more than 10000 trials",
		"--repeat 1000":                                     "",
		"-b b1:9092 --kafka-version 3.9.2":                  "local cluster",
		"--command-config c --broker-config a=1":            "--command-config names another",
		"--kafka-version ../x":                              "like 3.9.2",
		"--rate 5 --throughput 5":                           "same setting",
		"--plan publsh":                                     "quick or publish",
	} {
		t.Run(line, func(t *testing.T) {
			_, err := resolve(t, Sources{}, line)
			if expected != "" {
				assertError(t, err, expected)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAHugeSweepIsRefusedWithoutBeingBuilt(t *testing.T) {
	var hundred []string
	for i := range 100 {
		hundred = append(hundred, fmt.Sprint(i+1))
	}
	var args []string
	for _, name := range []string{"linger", "producers", "partitions", "groups", "headers", "retries", "topics", "batch-size", "rate", "members"} {
		args = append(args, "--"+name, strings.Join(hundred, ", "))
	}
	_, err := resolve(t, Sources{}, "", args...) // 10^20 rows
	assertError(t, err, "more than 10000 trials")
}

func TestForCluster(t *testing.T) {
	for _, c := range []struct {
		line     string
		brokers  int
		expected string
	}{
		{"", 1, "acks=1/3/1/1"},
		{"", 2, "acks=1/3/2/2"},
		{"", 6, "acks=1/6/3/2"},
		{"--replication-factor 1,3,auto", 3, "acks=1/3/1/1 acks=1/3/3/2"},
		{"--topic orders", 3, "acks=1/-/-/-"},
		{"--replication-factor 1,3", 2, "the cluster has 2"},
		{"--min-insync-replicas 2", 1, "cannot be in sync"},
		{"--members 4", 3, "4 members"},
	} {
		p := mustResolve(t, Sources{}, "--acks 1 --rate max "+c.line)
		if err := p.ResolveForCluster(c.brokers); !strings.HasPrefix(c.expected, "acks") {
			assertError(t, err, c.expected)
		} else if got := formatRows(p, "partitions", "replication-factor", "min-insync-replicas"); got != c.expected || err != nil {
			t.Errorf("%s on %d brokers: %s, %v", c.line, c.brokers, got, err)
		}
	}
}

func TestAxesDescribeWhatIsSaved(t *testing.T) {
	p := mustResolve(t, Sources{}, "--linger 1s,0.5 --record-size 100-300 --rate max,20k --abort-rate 7% --topic-config flush.messages=10,1")
	described := map[string]string{}
	for _, a := range p.Axes() {
		described[a.Name] = a.Unit + ":" + strings.Join(a.Values, ",")
	}
	for name, expected := range map[string]string{"linger": "ms:1s,500us", "acks": ":0,1,all", "topic-config:flush.messages": ":10,1", "key-count": ""} {
		if described[name] != expected {
			t.Errorf("%s is described as %q, expected %q", name, described[name], expected)
		}
	}
	rows := p.Rows()
	for _, s := range rows {
		for name := range FormatSettings(s) {
			if described[name] == "" {
				t.Fatalf("%s is saved and not described", name)
			}
		}
	}
	numbers := ListQuantities(rows[len(rows)-1])
	for name, expected := range map[string]float64{"linger": 0.5, "record-size": 200, "rate": 20_000, "abort-rate": 7, "topic-config:flush.messages": 1} {
		if numbers[name] != expected {
			t.Errorf("the number of %s is %v, expected %v", name, numbers[name], expected)
		}
	}
	if _, ok := ListQuantities(rows[0])["rate"]; ok || rows[0].TopicConfig["flush.messages"] != "10" {
		t.Errorf("first row: %v, %v", ListQuantities(rows[0]), rows[0].TopicConfig)
	}
}
