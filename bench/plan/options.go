package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"ackbench/bench/config"
)

// An option declares one field of config.Options, as an axis does for config.Settings.
type option struct {
	name, shorthand, help, group string
	// defaultValue is in flag syntax. An option without one is unset by default.
	defaultValue string
	// affectsResults is set if a comparison of two runs must report a difference in this option.
	affectsResults bool
	// isList is set if several values form one setting, not a sweep.
	isList       bool
	propertyKeys []string
	// applies, if set, must match some row for the option to have an effect.
	applies condition
	field[config.Options]
}

const defaultPrefix = "ackbench-"

var options = []option{
	{
		name: "bootstrap-server", shorthand: "b", group: groupCluster, isList: true, propertyKeys: []string{"bootstrap.servers", "metadata.broker.list"},
		help:  "brokers of your cluster; without any, a local cluster is started",
		field: addressesType.bind(func(o *config.Options) *[]string { return &o.Bootstrap }),
	},
	{
		name: "command-config", group: groupCluster, help: "Java or librdkafka client properties",
		field: pathType.bind(func(o *config.Options) *string { return &o.CommandConfig }),
	},
	{
		name: "send-buffer", group: groupCluster, affectsResults: true, propertyKeys: []string{"send.buffer.bytes", "socket.send.buffer.bytes"},
		help:  "each socket's send buffer; without it, or at -1, the operating system tunes it",
		field: socketBufferType().bind(func(o *config.Options) *int { return &o.SendBuffer }),
	},
	{
		name: "receive-buffer", group: groupCluster, affectsResults: true, propertyKeys: []string{"receive.buffer.bytes", "socket.receive.buffer.bytes"},
		help:  "each socket's receive buffer; without it, or at -1, the operating system tunes it",
		field: socketBufferType().bind(func(o *config.Options) *int { return &o.ReceiveBuffer }),
	},
	{
		name: "kafka-version", group: groupCluster, affectsResults: true, help: "Kafka version of the local cluster",
		field: patternType("VERSION", newTextPattern(`^\d+\.\d+(\.\d+)?$`, 20), "write a version like 3.9.2").bind(func(o *config.Options) *string { return &o.KafkaVersion }),
	},
	{
		name: "topic-prefix", group: groupCluster, defaultValue: defaultPrefix, help: "prefix of the topics that a run creates",
		field: patternType("TEXT", newTextPattern(`^[\w.-]+$`, 150), "write up to 150 letters, digits, dots, dashes and underscores").
			bind(func(o *config.Options) *string { return &o.TopicPrefix }),
	},
	{
		name: "group-prefix", group: groupCluster, applies: consumes, defaultValue: defaultPrefix, propertyKeys: []string{groupIDKey}, help: "prefix of the consumer group ids",
		field: idPrefixType.bind(func(o *config.Options) *string { return &o.GroupPrefix }),
	},
	{
		name: "transactional-id-prefix", group: groupCluster, applies: isTransactional, defaultValue: defaultPrefix, propertyKeys: []string{transactionalIDKey}, help: "prefix of the transactional ids",
		field: idPrefixType.bind(func(o *config.Options) *string { return &o.TransactionalIDPrefix }),
	},
	{
		name: "topic", group: groupTopic, affectsResults: true, help: "use this existing topic instead of creating topics",
		field: patternType("NAME", newTextPattern(`^[\w.-]+$`, 249), "name one topic, in letters, digits, dots, dashes and underscores").
			bind(func(o *config.Options) *string { return &o.Topic }),
	},
	{
		name: "duration", group: groupRun, defaultValue: "3s", affectsResults: true, help: "measured time of each trial",
		field: durationType(time.Millisecond, 30*day).bind(func(o *config.Options) *time.Duration { return &o.Duration }),
	},
	{
		name: "num-records", group: groupRun, affectsResults: true, help: "end each trial after this many records instead",
		field: countType[int64](1, maxRecords).bind(func(o *config.Options) *int64 { return &o.NumRecords }),
	},
	{
		name: "warmup", group: groupRun, defaultValue: "1s", affectsResults: true, help: "unmeasured start of each trial; 0 also disables priming",
		field: durationType(0, day).bind(func(o *config.Options) *time.Duration { return &o.Warmup }),
	},
	{
		name: "repeat", group: groupRun, defaultValue: "3", affectsResults: true, help: "number of trials per row, interleaved",
		field: countType(1, MaxTrials).bind(func(o *config.Options) *int { return &o.Repeat }),
	},
	{
		name: "slice", group: groupRun, affectsResults: true, help: "length of the slices in which rows take turns, such as 400ms, or off",
		field: withKeyword("off", config.SliceOff, withZeroKeyword(auto, durationType(10*time.Millisecond, time.Hour))).
			bind(func(o *config.Options) *time.Duration { return &o.Slice }),
	},
	{
		name: "precision", group: groupRun, help: "add rounds until every ratio's interval is this narrow, such as 5%",
		field: percentType(0.5).bind(func(o *config.Options) *float64 { return &o.Precision }),
	},
	{
		name: "max-duration", group: groupRun, help: "start no round that would end after this time; 10m with --precision",
		field: durationType(time.Second, 30*day).bind(func(o *config.Options) *time.Duration { return &o.MaxDuration }),
	},
	{
		name: "seed", group: groupRun, defaultValue: "1", affectsResults: true, help: "random seed; the same seed gives the same traffic",
		field: seedType.bind(func(o *config.Options) *uint64 { return &o.Seed }),
	},
	{
		name: "max-rate", group: groupRun, affectsResults: true, help: "cap on all load, priming included",
		field: maxRateType.bind(func(o *config.Options) *config.Rate { return &o.MaxRate }),
	},
	{
		name: "peak", group: groupRun, applies: hasRelativeRate, help: "records/s that a percentage --rate refers to; measured if not given",
		field: recordRateType.bind(func(o *config.Options) *float64 { return &o.Peak }),
	},
	{
		name: "slo", group: groupRun, isList: true, help: "latency target, such as 'p99<50ms'",
		field: sloType.bind(func(o *config.Options) *string { return &o.SLO }),
	},
	{
		name: "title", group: groupRun, help: "title of the report",
		field: textType.bind(func(o *config.Options) *string { return &o.Title }),
	},
	{
		name: "note", group: groupRun, help: "free text, shown in the report",
		field: textType.bind(func(o *config.Options) *string { return &o.Note }),
	},
	{
		name: "mode", group: groupMode, isList: true, applies: writesRecords,
		help:  "modes to measure, instead of --acks, --idempotence and --transactions",
		field: modeListType().bind(func(o *config.Options) *[]config.Mode { return &o.Modes }),
	},
	{
		name: "payload-format", group: groupTraffic, defaultValue: auto, affectsResults: true, applies: hasPayloadFile,
		help: "records of --payload-file: lines, json (one per document) or binary (the whole file)",
		field: withZeroKeyword(auto, enumType(enumString(config.PayloadLines), enumString(config.PayloadJSON), enumString(config.PayloadBinary))).
			bind(func(o *config.Options) *config.PayloadFormat { return &o.PayloadFormat }),
	},
	{
		name: "warmup-records", group: groupPerfTest, affectsResults: true, help: "leave this many of --num-records unmeasured",
		field: countType[int64](0, maxRecords).bind(func(o *config.Options) *int64 { return &o.WarmupRecords }),
	},
	{
		name: "payload-delimiter", group: groupPerfTest, affectsResults: true, applies: hasPayloadFile, help: "regular expression between the records of --payload-file",
		field: withZeroKeyword(`\n`, delimiterType).bind(func(o *config.Options) *string { return &o.PayloadDelimiter }),
	},
	{
		name: "payload-monotonic", group: groupPerfTest, affectsResults: true, applies: writesRecords, help: "make each value the record's index",
		field: switchType().bind(func(o *config.Options) *bool { return &o.PayloadMonotonic }),
	},
}

const (
	maxRecords = 1e15
	day        = 24 * time.Hour
)

func findOption(name string) (option, bool) {
	i := slices.IndexFunc(options, func(o option) bool { return o.name == name })
	if i < 0 {
		return option{}, false
	}
	return options[i], true
}

// parseEntry parses e. If the flag was repeated, the last value is used.
func (o option) parseEntry(e entry) (value[config.Options], error) {
	text := e.texts[len(e.texts)-1]
	switch {
	case o.isList:
		text = strings.Join(e.texts, ",")
	case o.isPath:
		text = e.resolvePath(text)
	}
	v, err := o.parse(text)
	if err != nil {
		return v, e.wrapError(text, err)
	}
	return v, nil
}

// formatIfSet returns the option's canonical value, and false if it is unset or does not apply.
func (o option) formatIfSet(values *config.Options) (string, bool) {
	if o.name == "duration" && values.NumRecords > 0 {
		return "", false
	}
	text := o.format(values)
	return text, o.defaultValue != "" || text != o.format(&config.Options{})
}

// FormatOptions returns the options that affect results, by flag name.
func (p *Plan) FormatOptions() map[string]string {
	saved := map[string]string{}
	for _, o := range options {
		if text, ok := o.formatIfSet(&p.Options); ok && o.affectsResults {
			saved[o.name] = text
		}
	}
	if p.PayloadFormat == "" || p.PayloadFormat == config.PayloadLines {
		delete(saved, "payload-format") // in a saved result, no value means lines
	}
	for key, text := range p.getPublicBrokerConfig() {
		saved[brokerConfigPrefix+key] = text
	}
	for _, c := range p.namedClusters {
		for _, s := range c.listOwnSettings() {
			if !c.HasExternalCluster() { // an external cluster is identified by its id
				saved[s.name] = s.texts[0]
			}
		}
	}
	for _, s := range p.listEffectiveSettings() {
		if strings.HasPrefix(s.name, streamsKey+":") && !strings.HasSuffix(s.name, ":slo") {
			saved[s.name] = strings.Join(s.texts, ",")
		}
	}
	return saved
}

func (p *Plan) getPublicBrokerConfig() map[string]string {
	settings := maps.Clone(p.BrokerConfig)
	maps.DeleteFunc(settings, config.LooksSecret)
	return settings
}
