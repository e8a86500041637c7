package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// unsupportedProperties lists the client properties that affect results and have no axis, with the actual behaviour. A
// key written as key=value is accepted with that value, which matches the behaviour.
var unsupportedProperties = []struct {
	keys   []string
	reason string
}{
	{[]string{"partitioner.class", "partitioner=murmur2_random", "partitioner.ignore.keys=false", "partitioner.adaptive.partitioning.enable=true",
		"partitioner.availability.timeout.ms=0", "sticky.partitioning.linger.ms"}, "records are partitioned as Java's default partitioner does"},
	{[]string{"interceptor.classes", "plugin.library.paths"}, "plug-ins are not loaded"},
	{[]string{"compression.level=-1", "compression.gzip.level=-1", "compression.lz4.level", "compression.zstd.level=3"}, "each codec runs at its default level"},
	{[]string{"socket.nagle.disable=true"}, "Nagle's algorithm is always off"},
	{[]string{"batch.num.messages"}, "batches are bounded in bytes; use --batch-size"},
	{[]string{"queue.buffering.max.messages", "queue.buffering.backpressure.threshold"}, "the buffer is bounded in bytes; use --buffer-memory"},
	{[]string{"max.block.ms"}, "a send blocks while the buffer is full, and that time counts as latency"},
	{[]string{"retry.backoff.max.ms=1000", "reconnect.backoff.ms", "reconnect.backoff.max.ms"}, "only the initial backoff can be set; use --retry-backoff"},
	{[]string{"enable.gapless.guarantee=false", "transaction.two.phase.commit.enable=false"}, "the producer has no such feature"},
	{[]string{"fetch.max.bytes", "queued.min.messages", "queued.max.messages.kbytes", "fetch.queue.backoff.ms"},
		"consumers prefetch one response per broker; use --max-partition-fetch-bytes"},
	{[]string{"auto.commit.interval.ms=5000"}, "automatic commits keep their default interval"},
	{[]string{"check.crcs=true"}, "consumers always check CRCs"},
	{[]string{"partition.assignment.strategy", "group.remote.assignor", "group.instance.id"}, "static membership and assignors are not configurable"},
}

var plainValuePattern = newTextPattern(`^[\w.,$-]+$`, 200)

// addIgnoredProperty reports a property as not honoured. It includes the value only if that matches plainValuePattern.
func (p *Plan) addIgnoredProperty(key, text, reason string) {
	if plainValuePattern.matches(text) {
		key += "=" + text
	}
	p.IgnoredProperties = append(p.IgnoredProperties, key+" is not honoured: "+reason)
}

func (p *Plan) noteUnsupportedProperties(properties map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		text := strings.TrimSpace(properties[key])
		for _, u := range unsupportedProperties {
			for _, known := range u.keys {
				if name, supportedValue, _ := strings.Cut(known, "="); name == trimClientPrefix(key) && text != "" && normalize(text) != supportedValue {
					p.addIgnoredProperty(key, text, u.reason)
				}
			}
		}
	}
}

// noteUnknownProperties reports each property that has no effect: in IgnoredProperties if it is on the command line, and in
// Notes if it is in the file and belongs to no Kafka client, serializer or interceptor.
func (p *Plan) noteUnknownProperties(properties map[string]string) {
	var unknown []string
	bareWordCount := 0
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		_, isOnCommandLine := p.Properties[key]
		switch bare := trimClientPrefix(key); {
		case slices.Contains(listEffectiveKeys(), bare) && !isReadWithPrefix(key):
			p.addIgnoredProperty(key, "", "the setting is not read with that prefix; write "+bare)
		case slices.Contains(listKnownKeys(), bare):
		case isOnCommandLine:
			p.addIgnoredProperty(key, "", "no setting has that name") // the value may be secret
		case unusedKey.MatchString(bare):
		case strings.Contains(key, "."):
			unknown = append(unknown, key)
		default:
			bareWordCount++
		}
	}
	if bareWordCount > 0 { // a bare word may be part of a secret
		unknown = append(unknown, fmt.Sprintf("%d without a dot in the name", bareWordCount))
	}
	if len(unknown) > 0 {
		p.addNote("These keys of the connection file have no effect: %.300s.", strings.Join(unknown, ", "))
	}
}

// isReadWithPrefix reports whether an effective key has no prefix, or that of the client to which its setting belongs.
func isReadWithPrefix(key string) bool {
	bare := trimClientPrefix(key)
	isConsumer := slices.ContainsFunc(axes, func(a axis) bool { return a.group == groupConsumers && slices.Contains(a.propertyKeys, bare) }) ||
		slices.ContainsFunc(options, func(o option) bool { return o.isConsumerSetting() && slices.Contains(o.propertyKeys, bare) })
	return key == bare || key == getClientPrefix(isConsumer)+bare
}
