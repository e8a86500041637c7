package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// formatScenarios writes each row as its stream, its mode, the named settings and those of the other streams.
func formatScenarios(p *Plan, names ...string) string {
	var scenarios []string
	for _, scenario := range p.Scenarios() {
		var rows []string
		for _, s := range scenario {
			cells := []string{s.Stream.Name, string(s.Mode())}
			for _, name := range names {
				cells = append(cells, FormatSettings(s)[name])
			}
			for _, name := range slices.Sorted(maps.Keys(s.Stream.OtherSettings)) {
				cells = append(cells, strings.TrimPrefix(name, "streams:")+"="+s.Stream.OtherSettings[name])
			}
			rows = append(rows, strings.Join(cells, "/"))
		}
		scenarios = append(scenarios, strings.Join(rows, " "))
	}
	return strings.Join(scenarios, " | ")
}

func TestScenarios(t *testing.T) {
	for _, c := range []struct{ plan, line, axis, expected string }{
		{"rate: 5\nstreams: {a: , B.b: {rate: 1MB/s, acks: 1}}", "", "rate", "a/idempotent/5 B.b/acks=1/1MB/s"},
		{"streams: {a: {rate: 1, linger: 0}, b: {rate: max}}", "--linger 9", "linger", "a/idempotent/0 b/idempotent/9ms"},
		{"rate: 1\nstreams: {a: , b: {enabled: [on, off], linger: [1, 2]}}", "", "linger",
			"a/idempotent/5ms/b:enabled=off | a/idempotent/5ms/b:enabled=on/b:linger=1ms b/idempotent/1ms | a/idempotent/5ms/b:enabled=on/b:linger=2ms b/idempotent/2ms"},
		{"rate: 1\nlinger: [1, 2]\nstreams: {a: , b: , c: {linger: 7}, d: {enabled: off}}", "", "linger",
			"a/idempotent/1ms b/idempotent/1ms c/idempotent/7ms/(others):linger=1ms | a/idempotent/2ms b/idempotent/2ms c/idempotent/7ms/(others):linger=2ms"},
		{"rate: 1\ncommit-interval: [1s, 2s]\nstreams: {a: , b: {transactions: on}}", "", "commit-interval",
			"a/idempotent//(others):commit-interval=1s b/transactional/1s | a/idempotent//(others):commit-interval=2s b/transactional/2s"},
		{"rate: 1\nstreams: {a: , b: {idempotence: off}}", "--acks 1,all", "rate",
			"a/acks=1/1/b:mode=acks=1 b/acks=1/1/(others):mode=acks=1 | a/acks=1/1/b:mode=acks=all b/acks=all/1/(others):mode=acks=1 | " +
				"a/idempotent/1/b:mode=acks=1 b/acks=1/1/(others):mode=idempotent | a/idempotent/1/b:mode=acks=all b/acks=all/1/(others):mode=idempotent"},
		{"rate: 1\nmode: transactional\nstreams: {a: , b: {acks: 0}, c: {transactions: off}}", "", "rate", "a/transactional/1 b/acks=0/1 c/idempotent/1"},
		{"rate: [1, 2]\nstreams: {a: {rate-profile: '0s:1k,9s:3k'}, b: {workload: consume}}", "", "rate", "a/idempotent/3000 b/idempotent/"},
		{"rate: 1\nstreams: {a: {workload: produce}, b: {fault: [none, rebalance]}}", "", "fault",
			"a/idempotent/none b/idempotent/none | a/idempotent/rebalance b/idempotent/rebalance"},
		{"rate: 1\nstreams: {a: {topic-config: {flush.ms: 5}}, b: {topic: t}}", "--topic t", "topic-config:flush.ms", "a/idempotent/5 b/idempotent/"},
	} {
		p := mustResolve(t, Sources{}, c.line, "--plan", writePlan(t, c.plan))
		command := p.Command()[2:]
		command[slices.Index(command, "plan.yaml")] = savePlan(t, p)
		repeated := []*Plan{mustResolve(t, Sources{}, "", command...), mustResolve(t, Sources{Saved: savePlan(t, p)}, c.line)}
		if got := formatScenarios(p, c.axis); got != c.expected {
			t.Errorf("%q with %q:\ngot      %s\nexpected %s", c.plan, c.line, got, c.expected)
		}
		for _, other := range repeated {
			if fmt.Sprint(p.Scenarios(), p.FormatOptions(), p.Streams()) != fmt.Sprint(other.Scenarios(), other.FormatOptions(), other.Streams()) {
				t.Errorf("%q is not repeated by %q: got %v, expected %v", c.plan, command, other.FormatOptions(), p.FormatOptions())
			}
		}
		keys := map[string]bool{}
		for _, row := range p.Rows() {
			keys[FormatSettings(row).Key()] = true
		}
		if len(keys) != len(p.Rows()) {
			t.Errorf("%q: %d rows have %d keys", c.plan, len(p.Rows()), len(keys))
		}
	}
}

func TestStreamsShareTheLongestDurationAndInheritTheTarget(t *testing.T) {
	p := mustResolve(t, Sources{}, "--slo p99<9ms --plan", writePlan(t, "streams: {a: {rate: 1}, b: {rate: max}, c: {rate-profile: '0s:1,40s:2', slo: p50<1s}}"))
	if got := fmt.Sprint(p.Streams()); got != "[{a p99<9ms} {b p99<9ms} {c p50<1s}]" || p.Duration != 40*time.Second || p.Repeat != 1 {
		t.Errorf("got the streams %s, the duration %v and %d repeats", got, p.Duration, p.Repeat)
	}
}

func TestDisabledStreamDoesNotPassOnItsTopic(t *testing.T) {
	p := mustResolve(t, Sources{}, "--topic orders --plan", writePlan(t, "streams: {a: {topic: orders, rate: 10, enabled: off}, b: {rate: max}}"))
	if p.Topic != "" || p.Rows()[0].ExistingTopic {
		t.Errorf("stream b writes to the topic %q", p.Topic)
	}
}

func TestInvalidStreams(t *testing.T) {
	var exponential strings.Builder
	for i := range maxStreams {
		fmt.Fprintf(&exponential, "s%d: {linger: [1, 2]}, ", i)
	}
	for streams, expected := range map[string]string{
		"[a, b]":                             "needs a mapping from names",
		"{a b: }":                            "a stream's name has",
		"{a: , a: }":                         "stream a is defined twice",
		"{a: 5}":                             "stream a needs a mapping",
		"{a: {lingr: 1}}":                    "did you mean linger",
		"{a: {duration: 1s}}":                "move it to the top level",
		"{a: {client-rtt: 1}}":               "move it to the top level",
		"{a: {fault-command: x}}":            "a plan cannot run a command",
		"{a: {fault: command}}":              "a file alone may not do",
		"{a: {enabled: maybe}}":              `enabled "maybe"`,
		"{a: {enabled: off}}":                "all disabled",
		"{a: {rate: 50%}}":                   "stream a: a rate cannot be a percentage",
		"{a: {rate-profile: '0s:1%,1s:5%'}}": "cannot be a percentage",
		"{a: {acks: 1, transactions: on}}":   "exclude every mode",
		"{a: {slo: fast}}":                   "stream a: ",
		"{a: {members: 9, partitions: 3}}":   "stream a: 9 members cannot share 3 partitions",
		"{a: {topic: orders}}":               "to confirm, add --topic orders",
		"{a: {fault: lost-acks}, b: {fault: lost-acks}}":    "a scenario has one fault",
		"{a: {fault: lost-acks}, b: {rate: max}}":           "applies to every stream",
		"{a: {}}\nnum-records: 5":                           "run for one --duration",
		"{" + exponential.String() + "}":                    "more than 10000 trials",
		"{" + exponential.String() + "last: }":              "more than 100 streams",
		"{a: {topic: x}, b: {topic: y}}\nworkload: consume": "one existing topic",
	} {
		_, err := resolve(t, Sources{}, "--plan", writePlan(t, "rate: 1\nstreams: "+streams))
		assertError(t, err, expected)
	}
	_, err := resolve(t, Sources{}, "--plan", writePlan(t, "streams: {a: {linger: 1}}"))
	assertError(t, err, "stream a: it has no rate")
	_, err = resolve(t, Sources{}, "--rate 1 --topic t --plan", writePlan(t, "streams: {a: , b: }"))
	assertError(t, err, "2 streams would write to topic t")
	_, err = resolve(t, Sources{}, "--rate 1 --topic other --plan", writePlan(t, "streams: {a: {topic: t}}"))
	assertError(t, err, "a file alone may not do")
	_, err = resolve(t, Sources{}, "--workload consume --topic t --plan", writePlan(t, "streams: {a: {workload: produce, rate: max}}"))
	assertError(t, err, "--workload only consumes")
	_, err = resolve(t, Sources{}, "--rate 1 -b k:1 --plan", writePlan(t, "streams: {a: {fault: leader-election}}"))
	assertError(t, err, "a file alone may not do")
}

func TestStreamExamplesFitTheLocalCluster(t *testing.T) {
	for name, scenarioCount := range map[string]int{"interference": 2, "burst": 2, "failover": 1} {
		p := mustResolve(t, Sources{}, "--plan", filepath.Join("..", "..", "examples", "streams-"+name+".yaml"))
		if err := p.ResolveForCluster(3); err != nil || len(p.Scenarios()) != scenarioCount || len(p.Notes) > 0 {
			t.Errorf("%s: %d scenarios, notes %q, %v", name, len(p.Scenarios()), p.Notes, err)
		}
	}
}
