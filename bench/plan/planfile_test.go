package plan

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func assertSameRun(t *testing.T, how string, got, expected *Plan) {
	t.Helper()
	if !reflect.DeepEqual(got.Rows(), expected.Rows()) {
		t.Errorf("%s gives other rows:\n%+v\nexpected\n%+v", how, got.Rows(), expected.Rows())
	}
	a, b := got.Options, expected.Options
	a.Properties, a.Title, a.Note = b.Properties, b.Title, b.Note
	if !reflect.DeepEqual(a, b) {
		t.Errorf("%s gives other options:\n%+v\nexpected\n%+v", how, a, b)
	}
}

func TestPlanEncodingsAndSpellings(t *testing.T) {
	const clean = "acks: [0, 1, all]\nidempotence: on\nlinger: [0, 5ms]\nkafka-version: 3.10\ntopic-config:\n  flush.messages: [1, 10]\n"
	expected := mustResolve(t, Sources{}, "--idempotence on --linger 0,5 --kafka-version 3.10 --topic-config flush.messages=1,10")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "UTF-16 with CRLF": utf16, "capitals": strings.ToUpper(clean),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"markers":         "---\n# why\n" + clean + "---\n",
		"other spellings": "--acks: 0,1,-1\nIdempotence: true\nlinger:\n- 0\n- '5'\nkafka_version: '3.10'\ntitle:\n" +
			"topic-config: flush.messages=1,10\n",
		"JSON": `{"idempotence": true, "linger": [0,5], "kafka-version": "3.10", "topic-config": ["flush.messages=1,10"]}`,
	} {
		assertSameRun(t, name, mustResolve(t, Sources{}, "--plan", writePlan(t, content)), expected)
	}
}

func TestBadPlans(t *testing.T) {
	for content, expected := range map[string]string{
		"acks: 1\nlingr: 5\n":                        `plan.yaml:2: unknown key "lingr": did you mean linger?`,
		"compression.type: lz4\n":                    "did you mean compression?",
		"throughput: 5\n":                            "did you mean rate?",
		"linger: 5\nacks: 1\nLinger: 6\n":            "plan.yaml:3: linger is set twice",
		"topic-config:\n  a.b: 1\n  A.B: 2\n":        "set twice",
		"\nlinger: soon\n":                           `plan.yaml:2: linger "soon"`,
		"linger:\n":                                  "needs a value",
		"linger: []\n":                               "needs a value",
		"linger: &a [*a]\n":                          "needs a value",
		"rate: [1,000]\n":                            "thousands",
		"batch-size: [16,384]\n":                     "write 16384",
		"duration: [1s, 2s]\n":                       "takes one value",
		"duration: 1s\nnum-records: 5\n":             "both end a trial",
		"# nothing\n":                                "is empty",
		"linger.ms=5\n":                              "a plan is lines like",
		"acks: [0, 1\n":                              "not valid YAML",
		"acks: 0\n---\nacks: 1\n":                    "second plan",
		"command-property: a=b\n":                    "may contain secrets",
		"topic: orders\n":                            "add --topic orders",
		"topic: orders\nworkload: consume,produce\n": "add --topic orders",
		"broker-config: {log.dirs: 1}\n":             "add --broker-config log.dirs",
		"broker-config: {metric.reporters: a.B}\n":   "a file alone may not",
		"broker-config: {num.io.threads: [2, 4]}\n":  "one value for each key",
		"note: " + strings.Repeat("x", maxPlanBytes): "the limit for a plan",
	} {
		_, err := resolve(t, Sources{}, "--plan", writePlan(t, content))
		assertError(t, err, expected)
	}
}

func TestSettingsAllowedInPlanFile(t *testing.T) {
	for content, line := range map[string]string{
		"topic: orders\npartitions: 6\n":                              "--topic orders",
		"topic: orders\nworkload: consume\n":                          "",
		"broker-config: {num.io.threads: 2, compression.type: lz4}\n": "",
		"broker-config: {log.dirs: theirs}\n":                         "--broker-config log.dirs=mine",
	} {
		if p := mustResolve(t, Sources{Saved: writePlan(t, content)}, line); p.BrokerConfig["log.dirs"] == "theirs" {
			t.Errorf("%q: %v", content, p.BrokerConfig)
		}
	}
	_, err := resolve(t, Sources{Saved: writePlan(t, "topic: orders\nworkload: consume\n")}, "--workload produce")
	assertError(t, err, "add --topic orders")
	assertNote(t, mustResolve(t, Sources{}, "--plan", writePlan(t, "bootstrap-server: [a:1, b:2]\n")), "The cluster, a:1,b:2, is named by")
}

func TestPathsAreRelativeToPlanFile(t *testing.T) {
	file := writePlan(t, "payload-file: [none, 'data\\a,b.txt']\ncommand-config: client.properties\n")
	dir := filepath.Dir(file)
	payload := filepath.Join(dir, "data", "a,b.txt")
	if err := os.MkdirAll(filepath.Dir(payload), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(payload, []byte("x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(dir))
	p := mustResolve(t, Sources{}, "--acks 1 --rate max --plan", filepath.Join(filepath.Base(dir), "plan.yaml"))
	if rows := p.Rows(); len(rows) != 2 || rows[0].PayloadFile != "" || rows[1].PayloadFile != payload {
		t.Fatal(formatRows(p, "payload-file"))
	}
	t.Chdir(t.TempDir())
	saved := savePlan(t, p)
	assertSameRun(t, "the saved plan", mustResolve(t, Sources{Saved: saved}, ""), p)
	assertSameRun(t, "the command", mustResolve(t, Sources{}, "", p.Command()[2:]...), p)
	config, properties, err := parseFlags(t, []string{"--command-property", "a=b=c", "d="}).ResolveConnection(saved)
	if config != filepath.Join(dir, "client.properties") || !reflect.DeepEqual(properties, map[string]string{"a": "b=c", "d": ""}) || err != nil {
		t.Errorf("Connection = %q, %v, %v", config, properties, err)
	}
}

func TestPrecedence(t *testing.T) {
	p := mustResolve(t, Sources{
		Client: map[string]string{"linger.ms": "1", "batch.size": "1", "retries": "1", "retry.backoff.ms": "1"},
		Saved:  writePlan(t, "linger: 2\nbatch-size: 2\nretries: 2\nproducers: 1\nrepeat: 3\n"),
	}, "--acks 1 --rate max --linger 4 --partitions auto --plan", writePlan(t, "linger: 3\nbatch-size: 3\n"))
	if got := formatRows(p, "linger", "batch-size", "retries", "retry-backoff", "max-in-flight"); got != "acks=1/4ms/3/2/1ms/5" {
		t.Error(got)
	}
	assertNote(t, p, "batch.size=1 is overridden by the plan's 3")
	for name, expected := range map[string]bool{
		"linger": true, "batch-size": true, "retries": true, "retry-backoff": true,
		"producers": false, "repeat": false, "duration": false, "partitions": false, "topic-config": false,
	} {
		if p.IsGiven(name) != expected {
			t.Errorf("Given(%s) is not %v", name, expected)
		}
	}
}

func TestASavedPlanAndCommandRepeatTheRun(t *testing.T) {
	client := map[string]string{"linger.ms": "20", "acks": "all", "max.in.flight": "1000000", "message.timeout.ms": "9000", "group.id": "app"}
	for _, line := range []string{
		"", "--acks 1", "--acks 0,all --transactions off", "--transactions on --commit-records 0,10 --abort-rate 0.333",
		"--plan publish --num-records 1M --max-rate 5MB/s --seed -7 --slo p99<5ms",
		"--rate 1/s,500/s,0.5,20MiB/s,12.5% --batch-size 16B,384B --linger 5",
		"-b a:1 -b b:2 --topic orders --workload consume,produce --title null --note x:#y",
		"--topic-config cleanup.policy=[compact,delete],delete --topic-config a=[] --broker-config num.io.threads=2 --kafka-version 3.9.2",
		"--topic t --num-records 9 --throughput -1 --record-size 0 --producer-props bootstrap.servers=a:1 acks=1 linger.ms=5",
		"--num-records 9 --warmup-records 3 --payload-monotonic --transactional-id x --commit-interval 100",
		"--commit-interval 2m", "--plan publish --num-records 9 --warmup-records 3",
		"--payload-file a.txt --payload-delimiter ~ --compression lz4,none --repeat 3 --workload end-to-end",
	} {
		for _, sources := range []Sources{{}, {Client: client}} {
			t.Run(line, func(t *testing.T) {
				p := mustResolve(t, sources, line)
				p.Peak = 123456.789
				assertSameRun(t, strings.Join(p.Command(), " "), mustResolve(t, sources, "", p.Command()[2:]...), p)
				again := "--plan " + savePlan(t, p)
				if p.Topic != "" {
					again += " --topic " + p.Topic
				}
				repeated := mustResolve(t, Sources{}, again)
				assertSameRun(t, "the saved plan", repeated, p)
				if repeated.Title != p.Title || repeated.Note != p.Note {
					t.Errorf("title %q, note %q", repeated.Title, repeated.Note)
				}
			})
		}
	}
}

func TestCommandRepeatsRandomRuns(t *testing.T) {
	arguments := []string{
		"--acks 1", "--acks 0,all", "--idempotence off", "--transactions on", "--rate max", "--rate 5k,50%", "--linger 5", "--retries 0",
		"--num-records 100", "--duration 3s", "--warmup 0", "--warmup-records 5", "--repeat 3", "--plan publish", "--throughput 10",
		"--payload-monotonic", "--payload-file a.txt", "--payload-delimiter ~", "--record-size 100", "--workload consume,end-to-end",
		"--fault lost-acks", "--transactional-id x", "--commit-records 0,5", "--command-property linger.ms=0", "--topic t",
	}
	client := newClientSources("linger.ms=20 max.in.flight=9 message.timeout.ms=9000 group.id=app").Client
	random := rand.New(rand.NewPCG(1, 2))
	drawLine := func() string {
		var selected []string
		for _, i := range random.Perm(len(arguments))[:random.IntN(5)] {
			selected = append(selected, arguments[i])
		}
		return strings.Join(selected, " ")
	}
	validCount := 0
	for i := range 200 {
		var sources Sources
		if i%2 == 0 {
			sources.Client = client
		}
		withBaseline, baselineLine, line := sources, drawLine(), drawLine()
		if baseline, err := resolve(t, sources, baselineLine); err == nil && i%3 == 0 {
			withBaseline.Saved = savePlan(t, baseline)
		}
		if p, err := resolve(t, withBaseline, line); err == nil {
			validCount++
			assertSameRun(t, fmt.Sprintf("%q after %q, repeated as %q,", line, baselineLine, p.Command()), mustResolve(t, sources, "", p.Command()[2:]...), p)
		}
	}
	if validCount < 100 {
		t.Errorf("only %d command lines were valid", validCount)
	}
}

func TestCommandListsGivenAndResolvedSettings(t *testing.T) {
	for line, expected := range map[string]string{
		"--acks 1 --idempotence off --transactions off --linger 0.005s": "--acks 1 --idempotence off --transactions off --linger 5ms",
		"--acks all --idempotence on --transactions on --title x":       "--acks all --idempotence on --transactions on",
		"--fault lost-acks":                           "--duration 10s --repeat 1 --rate 20k --fault lost-acks",
		"--acks 0 --retries 3 --bootstrap-server a:1": "-b a:1 --acks 0",
	} {
		if got := strings.Join(mustResolve(t, Sources{}, line).Command(), " "); got != "ackbench run "+expected {
			t.Errorf("%s: %s", line, got)
		}
	}
}

func TestFlagsOverrideSavedRun(t *testing.T) {
	const idempotent = "--acks all --idempotence on --transactions off"
	for _, c := range []struct{ before, after, show, expected string }{
		{"", "--acks 1", "", "acks=1"},
		{"--acks 1", "--acks all", "", "acks=all idempotent transactional"},
		{"--acks 1", "--transactions on", "", "transactional"},
		{"--transactions on", "--acks 1", "", "acks=1"},
		{"--transactions on", "--transactions off --idempotence off --acks all", "", "acks=all"},
		{idempotent, "--acks 0", "", "acks=0"},
		{idempotent, "--idempotence off", "", "acks=all"},
		{idempotent, "--transactions off,on", "", "idempotent transactional"},
		{"--acks 1 --idempotence off --transactions off", "--transactions on", "", "transactional"},
		{"--acks 1", "--rate 25%", "rate", "acks=1/25%"},
		{"--acks 1 --payload-file a.txt", "--record-size 50", "record-size", "acks=1/50"},
		{"--transactions on --commit-records 5", "--commit-interval 1s", "commit-interval", "transactional/1s"},
		{"--transactions on --commit-records 0,5", "--commit-interval 1s", "commit-interval", "transactional/1s transactional/-"},
		{"--acks 1 --kafka-version 3.9.2", "-b a:1", "", "acks=1"},
		{"--acks 1 --kafka-version 3.9.2", "--command-config c", "", "acks=1"},
	} {
		before := mustResolve(t, Sources{}, "--rate 50% --seed 9 --title Before "+c.before)
		before.Peak = 1234.5
		after := mustResolve(t, Sources{Saved: savePlan(t, before)}, c.after)
		if got := formatRows(after, strings.Fields(c.show)...); got != c.expected || after.Peak != 1234.5 || after.Seed != 9 || after.Title+after.KafkaVersion != "" {
			t.Errorf("%s, then %s: %s with %+v", c.before, c.after, got, after.Options)
		}
	}
	counted := mustResolve(t, Sources{Saved: savePlan(t, mustResolve(t, Sources{}, "--plan publish"))}, "--num-records 5")
	timed := mustResolve(t, Sources{Saved: savePlan(t, counted)}, "--duration 9s")
	if counted.NumRecords != 5 || counted.Warmup == 0 || counted.Repeat != 10 || timed.NumRecords != 0 || timed.Duration != 9*time.Second {
		t.Errorf("counted %+v\ntimed %+v", counted.Options, timed.Options)
	}
}

func TestExamplesFitTheLocalCluster(t *testing.T) {
	for name, rows := range map[string]int{"batching": 12, "compression": 10, "transaction-size": 10, "partitions": 6, "fsync": 8} {
		p := mustResolve(t, Sources{}, "--plan", filepath.Join("..", "..", "examples", name+".yaml"))
		if err := p.ResolveForCluster(3); err != nil || len(p.Rows()) != rows || len(p.Notes) > 0 {
			t.Errorf("%s: %d rows, notes %q, %v", name, len(p.Rows()), p.Notes, err)
		}
	}
}

func FuzzPlanFile(f *testing.F) {
	f.Add("acks: [0,1]\nlinger: &a 5\nretries: *a\ntopic-config: {a.b: '[c,d]'}\n")
	f.Add("broker-config:\n- a=1\n---\n")
	f.Add("rate: [2,5k]\nlinger: [0,1,5ms]\nbroker-config: {num.io.threads: [2,8]}\n")
	f.Add("name: workload\nproducerRate: 5\n")
	f.Fuzz(func(t *testing.T, content string) {
		p, err := resolve(t, Sources{}, "--plan", writePlan(t, content))
		if err == nil && len(p.Rows()) == 0 {
			t.Error("no error and no rows")
		}
	})
}
