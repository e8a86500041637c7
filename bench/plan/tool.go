package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// A Tool is a Kafka tool whose command line translates to the flags of a run.
type Tool struct {
	// Name is the tool's without "kafka-".
	Name, Summary, Example string
	// Positional names the flags that its old syntax gave as arguments, in order. The last is optional.
	Positional []string

	aliases  []alias
	required []string
	// defaults are name and value of the flags that reproduce the tool, unless the command line has them.
	defaults [][2]string
}

// The tools that have a command.
var (
	ConsumerPerfTest = Tool{
		Name: "consumer-perf-test", Summary: "run a command line of kafka-consumer-perf-test",
		Example:  "ackbench consumer-perf-test --bootstrap-server b1:9092 --topic orders --num-records 1000000",
		required: []string{"bootstrap-server", "topic", "num-records"},
		aliases: []alias{
			{"messages", "N", "the same as --num-records", "num-records", nil},
			{"broker-list", "HOSTS", "the same as --bootstrap-server", "bootstrap-server", nil},
			{"consumer.config", "FILE", "the same as --command-config", "command-config", nil},
			{"group", "ID", "consume in a new group whose id begins with this, so that no offset of that group moves", "group-prefix", convertIDToPrefix},
			{"fetch-size", "N", "the same as --max-partition-fetch-bytes", "max-partition-fetch-bytes", nil},
			{"socket-buffer-size", "N", "the same as --receive-buffer", "receive-buffer", nil},
			{"include", "REGEX", "not supported", "", refuseWith("name one topic with --topic")},
			{"from-latest", "", "not supported", "", refuseWith("the topic is read from its start; --workload end-to-end of ackbench run measures new records")},
			{"threads", "N", "the tool ignored it too; --members adds consumers", "", nil},
			{"num-fetch-threads", "N", "the tool ignored it too", "", nil},
			{"timeout", "N", "a trial ends after 15 s without a record", "", nil},
			{"show-detailed-stats", "", "--reporting-interval prints progress", "", nil},
			{"hide-header", "", "--format selects the output", "", nil},
			{"date-format", "FORMAT", "--format selects the output", "", nil},
		},
		defaults: [][2]string{{"workload", "consume"}, {"max-partition-fetch-bytes", "1MiB"}, {"receive-buffer", "2MiB"}, {"warmup", "0"}, {"repeat", "1"}},
	}
	EndToEndLatency = Tool{
		Name: "e2e-latency", Summary: "run a command line of kafka-e2e-latency",
		Example:    "ackbench e2e-latency --bootstrap-server b1:9092 --topic test --num-records 10000 --producer-acks all --record-size 100\nackbench e2e-latency b1:9092 test 10000 all 100",
		Positional: []string{"bootstrap-server", "topic", "num-records", "producer-acks", "record-size", "command-config"},
		required:   []string{"bootstrap-server", "topic", "num-records", "producer-acks", "record-size"},
		aliases: []alias{
			{"producer-acks", "ACKS", "1, or all with idempotence", "acks", enumType(enumSpelled("1", "1"), enumSpelled("all", "all", "-1")).parse},
			{"num-headers", "N", "the same as --headers", "headers", nil},
			{"record-header-size", "N", "the same as --header-size; -1 is an empty value", "header-size", convertNullSize},
			{"record-header-key-size", "N", "header keys have a fixed size", "", nil},
			{"record-key-size", "N", "records have no key unless --keys is given", "", nil},
		},
		defaults: [][2]string{
			{"rate", "max"}, {"max-outstanding", "1"}, {"transactions", "off"}, {"linger", "0"}, {"fetch-max-wait", "10ms"},
			{"compressibility", "letters"}, {"warmup", "0"}, {"repeat", "1"},
		},
	}
)

func refuseWith(advice string) func(string) (string, error) {
	return func(string) (string, error) { return "", errors.New("it is not supported: " + advice) }
}

func convertNullSize(text string) (string, error) {
	if normalize(text) == "-1" {
		return "0", nil
	}
	return text, nil
}

// AddToolFlags registers t's own flags on fs, beside those of AddFlags.
func (f *Flags) AddToolFlags(t Tool, fs *pflag.FlagSet) {
	for _, a := range t.aliases {
		f.values[a.name] = &flagValue{placeholder: cmp.Or(a.placeholder, "bool")}
		flag := fs.VarPF(f.values[a.name], a.name, "", a.help)
		if a.placeholder == "" {
			flag.NoOptDefVal = "true"
		}
	}
}

// ApplyTool rewrites the tool's parsed command line as the flags of a run, and returns a note for each flag without an
// effect.
func (f *Flags) ApplyTool(t Tool, args []string) (notes []string, err error) {
	if len(args) > 0 && (len(args) < len(t.Positional)-1 || len(args) > len(t.Positional)) {
		return nil, fmt.Errorf("%s takes flags, or the arguments %s; found %d arguments", t.Name, strings.Join(t.Positional, " "), len(args))
	}
	setOnce := func(name, text, source string) error {
		if _, typed := f.getLastValue(name); typed {
			return fmt.Errorf("%s and --%s are the same setting: give one", source, name)
		}
		return f.values[name].Set(text)
	}
	for i, text := range args {
		if err := setOnce(t.Positional[i], text, fmt.Sprintf("argument %d", i+1)); err != nil {
			return nil, err
		}
	}
	for _, a := range t.aliases {
		text, typed := f.getLastValue(a.name)
		if typed && a.translate != nil {
			if text, err = a.translate(text); err != nil {
				return nil, fmt.Errorf("--%s: %w", a.name, err)
			}
		}
		if typed && a.target == "" {
			notes = append(notes, fmt.Sprintf("--%s has no effect: %s.", a.name, a.help))
		} else if typed {
			if err := setOnce(a.target, text, "--"+a.name); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range t.required {
		if _, typed := f.getLastValue(name); !typed {
			return nil, fmt.Errorf("%s needs --%s", t.Name, name)
		}
	}
	defaults := t.defaults
	if acks, typed := f.getLastValue("acks"); typed { // Java's producer is idempotent where acks allows it
		defaults = append([][2]string{{"idempotence", boolType.format(acks == "all")}}, defaults...)
	}
	if _, typed := f.getLastValue("headers"); typed {
		defaults = append([][2]string{{"header-size", "0"}}, defaults...)
	}
	for _, pair := range defaults {
		_ = setOnce(pair[0], pair[1], "") // the command line takes precedence
	}
	return notes, nil
}
