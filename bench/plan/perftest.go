package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"ackbench/bench/config"
)

// An alias is a flag of kafka-producer-perf-test that is not itself an axis or option.
type alias struct {
	name, placeholder, help string
	// target is the equivalent setting. translate, if set, converts the value to that setting's syntax.
	target    string
	translate func(string) (string, error)
}

var aliases = []alias{
	{"throughput", "N", "records/s; -1 is max", "rate", convertThroughputToRate},
	{"producer-props", "KEY=VALUE", "the same as --command-property", "", nil},
	{"producer.config", "FILE", "the same as --command-config", "command-config", nil},
	{"transactional-id", "ID", "use transactions, with ids that begin with this", "transactional-id-prefix", convertIDToPrefix},
	{"transaction-duration-ms", "N", "use transactions, each of this length (3000 if not given)", "commit-interval", nil},
	{"record-key-range", "N", "the same as --key-count", "key-count", nil},
	{"key-distribution", "NAME", "none, or random or range for uniform keys", "keys", convertKeyDistribution},
	{"random-seed", "N", "the same as --seed", "seed", nil},
	{"reporting-interval", "N", "milliseconds between lines of progress", "", nil},
	{"print-metrics", "", "also print the latency of each stage", "", nil},
}

var propertyFlags = []string{"producer-props", "command-property"}

func convertThroughputToRate(text string) (string, error) {
	if n, err := strconv.ParseFloat(normalize(text), 64); err == nil && n < 0 {
		return "max", nil
	}
	_, err := config.ParseRate(text)
	return text, err
}

// convertIDToPrefix prevents a run from using an application's id, which would fence its producer or move its offsets.
func convertIDToPrefix(id string) (string, error) { return id + "-", nil }

func convertKeyDistribution(text string) (string, error) {
	return enumType(enumSpelled("none", "none"), enumSpelled("uniform", "random"), enumSpelled("uniform", "range")).parse(text)
}

// ExpandPropertyArguments rewrites "--producer-props a=1 b=2" as one flag per argument, which pflag requires. Like Kafka's
// tool, it takes every argument up to the next flag.
func ExpandPropertyArguments(args []string) []string {
	var joined []string
	currentFlag := "" // the property flag whose arguments are being read
	for i, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return append(joined, args[i:]...)
		case strings.HasPrefix(name, "--") && slices.Contains(propertyFlags, name[2:]):
			currentFlag = name
			if hasValue {
				joined = append(joined, arg)
			} else if i+1 == len(args) || strings.HasPrefix(args[i+1], "-") {
				joined = append(joined, name+"=")
			}
		case currentFlag != "" && !strings.HasPrefix(arg, "-"):
			joined = append(joined, currentFlag+"="+arg)
		default:
			currentFlag, joined = "", append(joined, arg)
		}
	}
	return joined
}

func (f *Flags) addAliases(l layer) error {
	for _, a := range aliases {
		text, typed := f.getLastValue(a.name)
		// Older versions of the tool took a duration of 0 to mean no transactions.
		if !typed || a.target == "" || a.target == "commit-interval" && normalize(text) == "0" {
			continue
		}
		if other, exists := l[a.target]; exists {
			return fmt.Errorf("--%s and %s are the same setting: give one", a.name, other.location)
		}
		e := entry{texts: []string{text}, origin: fromFlag, location: "--" + a.name, alias: a.name}
		if a.translate != nil {
			var err error
			if e.texts[0], err = a.translate(text); err != nil {
				return e.wrapError(text, err)
			}
		}
		l[a.target] = e
	}
	return nil
}

// independentAliases affect only their own setting or the output. They do not select kafka-producer-perf-test's
// defaults, because every command line of that tool also has --throughput.
var independentAliases = []string{"record-key-range", "key-distribution", "random-seed", "reporting-interval", "print-metrics"}

// findPerfTestFlag returns a given flag that selects kafka-producer-perf-test's defaults, or "" if there is none.
func (f *Flags) findPerfTestFlag() string {
	for _, a := range aliases {
		if _, typed := f.getLastValue(a.name); typed && !slices.Contains(independentAliases, a.name) {
			return a.name
		}
	}
	for _, o := range options {
		if _, typed := f.getLastValue(o.name); typed && o.group == groupPerfTest {
			return o.name
		}
	}
	return ""
}

// notePerfTestDefaults reports the flag that selected the tool's defaults, and the defaults that are in effect.
func (p *Plan) notePerfTestDefaults(f *Flags) {
	var arguments []string
	for _, s := range p.listEffectiveSettings() {
		if p.merged[s.name].origin == fromPerfTest {
			arguments = append(arguments, s.formatArguments()...)
		}
	}
	if len(arguments) > 0 {
		p.addNote("--%s selects the defaults of kafka-producer-perf-test: %s.", f.findPerfTestFlag(), strings.Join(arguments, " "))
	}
}

// perfTestDefaults reproduces the default behaviour of kafka-producer-perf-test.
var perfTestDefaults = map[string]string{
	"workload": string(config.Produce), "rate": "max", "warmup": "0", "repeat": "1", "compressibility": "letters", "commit-interval": "3s",
	"payload-format": string(config.PayloadLines),
}

func newPerfTestLayer() layer {
	l := layer{}
	for name, text := range perfTestDefaults {
		l[name] = entry{texts: []string{text}, origin: fromPerfTest, location: name}
	}
	return l
}

// inferJavaMode returns the mode that Java's producer derives from the client properties: idempotent unless they
// exclude it, and transactional if an id or a duration is set. isTyped reports whether the command line affected the
// mode, in which case it overrides a plan's.
func inferJavaMode(file, properties, flags layer) (mode config.Settings, isOnCommandLine bool) {
	client := mergeLayers(file, properties)
	mode = getBaseSettings()
	for _, a := range axes {
		if e, ok := client[a.name]; ok {
			values, _ := a.parseList(e) // readProperties kept only valid entries
			values[0].assign(&mode)
		}
	}
	hasTransactionFlag := flags["transactional-id-prefix"].alias != "" || flags["commit-interval"].alias != ""
	mode.Transactions = hasTransactionFlag || client.has("transactional-id-prefix")
	if !client.has("idempotence") && !mode.Transactions {
		mode.Idempotence = mode.Acks == config.AcksAll && allowsIdempotence(mode)
	}
	return mode, hasTransactionFlag || slices.ContainsFunc([]string{"acks", "idempotence", "transactional-id-prefix"}, properties.has)
}

func newModeLayer(mode config.Settings, from origin) layer {
	l := layer{}
	for _, a := range listModeAxes() {
		l[a.name] = entry{texts: []string{a.format(&mode)}, origin: from, location: a.name}
	}
	return l
}

// readPerfTestOutput parses the aliases that affect only the output.
func (p *Plan) readPerfTestOutput(f *Flags) (err error) {
	if text, typed := f.getLastValue("print-metrics"); typed {
		if p.PrintMetrics, err = boolType.parse(text); err != nil {
			return errors.New("--print-metrics takes no value")
		}
	}
	if text, typed := f.getLastValue("reporting-interval"); typed {
		if p.ReportingInterval, err = millisType(time.Millisecond, day).parse(text); err != nil {
			return entry{location: "--reporting-interval"}.wrapError(text, err)
		}
	}
	if text, _ := f.getLastValue("key-distribution"); normalize(text) == "range" {
		p.addNote("--key-distribution range: keys are drawn uniformly at random from the range, not in sequence.")
	}
	return nil
}
