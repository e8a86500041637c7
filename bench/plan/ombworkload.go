package plan

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"ackbench/bench/config"
)

// A topicSet is the topics of a workload that have the same number of partitions and of producers.
type topicSet struct{ topicCount, partitions, producersPerTopic int }

func (m *ombImport) convertWorkload() {
	f, draft := m.workload, m.draft
	sets, meanSize := m.readTopicSets(), m.convertPayload()
	m.convertKeys()
	groupCount, membersPerTopic := f.readCount("subscriptionsPerTopic"), f.readCount("consumerPerSubscription")
	load, workload := m.readLoad(), config.EndToEnd
	if groupCount == 0 || membersPerTopic == 0 {
		workload = config.Produce
	}
	if backlogBytes := f.readNumber("consumerBacklogSizeGB") * config.GiB; backlogBytes > 0 {
		if load.rate == 0 || workload == config.Produce || meanSize == 0 {
			f.fail(nil, "consumerBacklogSizeGB requires consumers, a messageSize and a constant producerRate above 0")
		}
		// The backlog is the sum over the groups, and catch-up builds it for half of the trial.
		seconds := min(math.Ceil(backlogBytes/(load.rate*meanSize*float64(groupCount))), config.MaxProfileDuration.Seconds())
		workload, load.duration = config.CatchUp, 2*time.Duration(seconds)*time.Second
		m.addDifference("testDurationMinutes: the trial builds the backlog for %v, and then has as long to drain it.", load.duration/2)
	}
	if f.err != nil {
		return
	}
	draft.Set("workload", string(workload))
	draft.Set("warmup", config.FormatDuration(load.warmup))
	draft.Set("duration", config.FormatDuration(load.duration))
	draft.Set("repeat", "1")

	var totalProducerCount float64
	for _, set := range sets {
		totalProducerCount += float64(set.topicCount * set.producersPerTopic)
	}
	for i, set := range sets {
		stream := draft
		if len(sets) > 1 {
			stream = draft.AddStream(fmt.Sprintf("topics-%d", i+1))
		}
		load.writeFraction(stream, float64(set.topicCount*set.producersPerTopic)/totalProducerCount) // every producer has the same rate
		m.writeProducers(stream, set)
		if workload != config.Produce {
			const maxMemberCount = 1000
			stream.Set("groups", strconv.Itoa(groupCount))
			stream.Set("members", strconv.Itoa(m.limitCount("consumerPerSubscription", set.topicCount*membersPerTopic, min(set.topicCount*set.partitions, maxMemberCount))))
		}
	}
}

func (m *ombImport) writeProducers(stream *Draft, set topicSet) {
	const maxProducerCount = 10_000
	if set.topicCount > 1 {
		m.addDifference("Clients per topic: their total is kept, but each producer and each group of ackbench uses all of its stream's topics.")
	}
	producerCount := m.limitCount("producersPerTopic", set.topicCount*set.producersPerTopic, maxProducerCount)
	stream.Set("topics", strconv.Itoa(set.topicCount))
	stream.Set("partitions", strconv.Itoa(set.partitions))
	stream.Set("producers", strconv.Itoa(producerCount))
	// --buffer-memory is shared by the producers, which are all in one process.
	bufferMemory := m.limitCount("buffer.memory", producerCount*m.bufferMemory, max(config.GiB, m.bufferMemory))
	stream.Set("buffer-memory", config.FormatSize(int64(bufferMemory)))
}

func (m *ombImport) limitCount(key string, total, limit int) int {
	if total > limit {
		m.addDifference("%s: its total of %d is reduced to %d.", key, total, limit)
	}
	return min(total, limit)
}

func (m *ombImport) readTopicSets() (sets []topicSet) {
	const maxSetCount = 100
	f := m.workload
	topicCount := f.readCount("topics")
	// readCounts returns one count for all topics, or one for each.
	readCounts := func(key string) []int {
		counts, list := []int{f.readCount(key)}, f.readNode(key+"List")
		if list != nil {
			counts = nil
			for _, item := range f.listItems(key+"List", list, yaml.SequenceNode, "a list of numbers") {
				counts = append(counts, f.parseCount(key+"List", item))
			}
			if len(counts) != topicCount {
				f.fail(list, "%sList has %d entries, and topics is %d", key, len(counts), topicCount)
			}
		}
		if topicCount == 0 || slices.Contains(counts, 0) {
			f.fail(list, "topics and %s must be at least 1", key)
		}
		return counts
	}
	partitionCounts, producerCounts := readCounts("partitionsPerTopic"), readCounts("producersPerTopic")
	entryCount := max(len(partitionCounts), len(producerCounts))
	for i := 0; i < entryCount && f.err == nil; i++ {
		partitions, producers := partitionCounts[i%len(partitionCounts)], producerCounts[i%len(producerCounts)]
		index := slices.IndexFunc(sets, func(set topicSet) bool { return set.partitions == partitions && set.producersPerTopic == producers })
		if index < 0 {
			index, sets = len(sets), append(sets, topicSet{0, partitions, producers})
		}
		if sets[index].topicCount += topicCount / entryCount; len(sets) > maxSetCount {
			f.fail(nil, "the topics have more than %d combinations of partitions and producers, the limit", maxSetCount)
		}
	}
	return sets
}

func (m *ombImport) convertKeys() {
	node := m.workload.unread["keyDistributor"]
	switch cmp.Or(m.workload.readText("keyDistributor"), "NO_KEY") {
	case "NO_KEY":
	case "KEY_ROUND_ROBIN":
		m.addDifference("keyDistributor: the keys are drawn at random, not in sequence.")
		fallthrough
	case "RANDOM_NANO":
		m.draft.Set("keys", string(config.UniformKeys))
		m.draft.Set("key-count", "10000")
		m.draft.Set("key-size", "10")
	default:
		m.workload.fail(node, "keyDistributor must be NO_KEY, KEY_ROUND_ROBIN or RANDOM_NANO")
	}
}

// convertPayload returns the mean size of a value.
func (m *ombImport) convertPayload() float64 {
	f := m.workload
	hasSize, size, file := f.has("messageSize"), f.readCount("messageSize"), f.readText("payloadFile")
	isRandomized, randomFraction := f.readBool("useRandomizedPayloads"), f.readNumber("randomBytesRatio")
	hasPool := f.readCount("randomizedPayloadPoolSize") > 0
	sizes, distribution := config.SizeRange{Min: size, Max: size}, f.readNode("messageSizeDistribution")
	if distribution != nil {
		sizes = f.parseSizeDistribution(distribution)
	} else if !hasSize {
		f.fail(nil, "it has neither messageSize nor messageSizeDistribution")
	}
	// The benchmark runs in the directory that contains workloads/, and sends the whole file as every record.
	if distribution == nil && !isRandomized && file != "" {
		path, _ := filepath.Abs(entry{dir: filepath.Join(filepath.Dir(f.name), "..")}.resolvePath(file))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == int64(size) {
			m.draft.Set("payload-file", path)
			m.draft.Set("payload-format", string(config.PayloadBinary))
			return sizes.Mean()
		}
		m.addDifference("payloadFile: %.200q is missing or not of messageSize bytes, so the values are generated and compress differently.", path)
	}
	m.draft.Set("record-size", weightedSizesType(config.GiB).format(sizes))
	switch {
	case isRandomized && randomFraction > 1:
		f.fail(nil, "randomBytesRatio must be from 0 to 1")
	case isRandomized:
		if m.draft.Set("compressibility", config.FormatPercent(1-randomFraction)); hasPool {
			m.addDifference("randomizedPayloadPoolSize: no value repeats within a batch.")
		}
	case distribution != nil: // zeros
		m.draft.Set("compressibility", "100%")
	}
	return sizes.Mean()
}

// parseSizeDistribution gives each range the one size at its middle, as the benchmark does. Its KB is 1024 bytes.
func (f *ombFile) parseSizeDistribution(node *yaml.Node) config.SizeRange {
	const key, shape = "messageSizeDistribution", `a map from size ranges to weights, like "1KB-4KB": 10`
	var buckets []config.SizeBucket
	for pair := range slices.Chunk(f.listItems(key, node, yaml.MappingNode, shape), 2) {
		bounds := ombSizeRange.FindStringSubmatch(normalize(pair[0].Value))
		if bounds == nil {
			f.fail(pair[0], "%s must be %s", key, shape)
			break
		}
		parseBound := func(digits, unit string) int {
			n, _ := strconv.Atoi(digits)
			return n * cmp.Or(map[string]int{"kb": config.KiB, "mb": config.MiB}[unit], 1)
		}
		low, high := parseBound(bounds[1], bounds[2]), parseBound(bounds[3], bounds[4])
		if weight := f.parseNumber(key, pair[1]); low > high {
			f.fail(pair[0], "a range of %s must have its smaller size first", key)
		} else if weight > 0 {
			buckets = append(buckets, config.SizeBucket{Min: (low + high) / 2, Max: (low + high) / 2, Weight: weight})
		}
	}
	if buckets == nil {
		f.fail(node, "%s needs a weight above 0", key)
		return config.SizeRange{}
	}
	return config.NewWeightedSizes(buckets)
}

var ombSizeRange = regexp.MustCompile(`^(\d{1,10}) *([km]?b)? *- *(\d{1,10}) *([km]?b)?$`)
