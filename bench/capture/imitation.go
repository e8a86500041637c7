package capture

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/workloads/traffic"
)

// An imitation chooses the settings for one topic, and writes each below a comment with the observation behind it.
type imitation struct {
	*observation
	draft    *plan.Draft
	settings config.Settings
}

func imitateTopic(draft *plan.Draft, o *observation) error {
	m := &imitation{o, draft, config.Defaults()}
	m.describeSample()
	m.chooseRate()
	m.chooseSizes()
	m.chooseKeys()
	m.chooseHeaders()
	m.chooseMode()
	if err := m.chooseBatching(); err != nil {
		return err
	}
	m.chooseTopic()
	m.chooseConsumers()
	return nil
}

// writeAxes writes the named axes of m.settings, except those that do not apply.
func (m *imitation) writeAxes(names ...string) {
	texts := plan.FormatSettings(m.settings)
	for _, name := range names {
		if text, found := texts[name]; found {
			m.draft.Set(name, text)
		}
	}
}

func formatNumber(x float64) string { return humanize.Commaf(roundSignificant(x)) }

func formatPercentage(fraction float64) string { return formatNumber(100*fraction) + "%" }

func (m *imitation) describeSample() {
	const minRecordCount, minRemovedFraction = 1000, 0.01
	s := m.sample
	m.draft.AddComment("Topic %q: %s records were sampled.", m.topic.Name, humanize.Comma(int64(len(s.records))))
	if len(s.records) < minRecordCount {
		m.draft.AddComment("So few records give imprecise estimates: raise --window or --sample-size.")
	}
	if s.unreadPartitionCount > 0 {
		m.draft.AddComment("Not observed: %d partitions, because --sample-size was reached.", s.unreadPartitionCount)
	}
	if s.removedFraction > minRemovedFraction {
		m.draft.AddComment("Not observed: the %s of the records that compaction has removed. The rate includes them, and the key skew is too low.", formatPercentage(s.removedFraction))
	}
	if fraction := s.computeFraction(func(r *record) bool { return r.isGenerated }); fraction > 0 {
		m.draft.AddComment("ackbench wrote %s of the records.", formatPercentage(fraction))
	}
}

func (m *imitation) chooseRate() {
	r := m.rate
	mean, period := formatNumber(r.mean), r.period.Round(time.Millisecond)
	switch {
	case r.mean == 0:
		m.draft.AddComment("Not observed: the rate, because no record arrived and the timestamps in --window span no time. This one is a placeholder.")
		m.settings.Rate.Records = 1
		m.writeAxes("rate")
		return
	case r.latest.IsZero():
		m.draft.AddComment("Observed: %s records/s during %v of the capture. Not observed: earlier rates, because the timestamps are not arrival times.", mean, period)
	default:
		m.draft.AddComment("Observed: a mean of %s records/s in the %v up to the latest timestamp, %s.", mean, period, r.latest.UTC().Format(time.RFC3339))
		if r.isUnordered {
			m.draft.AddComment("Not observed: changes of the rate, because the timestamps are out of order. The mean may be wrong too.")
		} else if !r.isCurrent {
			m.draft.AddComment("The topic was idle during the capture.")
		}
	}
	if m.settings.Rate = roundRate(r.mean); len(r.profile) == 0 {
		m.writeAxes("rate")
		return
	}
	m.draft.AddComment("The peak was %s records/s. To replay the profile faster, add --profile-duration.", formatNumber(r.profile.FindPeak().Records))
	m.draft.Set("rate-profile", r.profile.String())
}

func (m *imitation) chooseSizes() {
	sizes := buildHistogram(m.sample, func(r *record) int { return int(r.valueSize) })
	m.draft.AddComment("Observed: values with a mean of %s bytes, a P99 of %d and a maximum of %d.",
		formatNumber(m.sample.computeMean(func(r *record) float64 { return float64(r.valueSize) })), sizes.findQuantile(0.99), sizes.findQuantile(2))
	if fraction := m.sample.computeFraction(func(r *record) bool { return r.isTombstone }); fraction > 0 {
		m.draft.AddComment("%s of the records are tombstones. The plan sends empty values for them, which delete no key.", formatPercentage(fraction))
	}
	m.settings.RecordSize = fitSizes(sizes)
	m.writeAxes("record-size")
}

func (m *imitation) chooseKeys() {
	s, hasKey := &m.settings, func(r *record) bool { return r.hasKey }
	keyedFraction := m.sample.computeFraction(hasKey)
	m.draft.AddComment("Observed: %s of the records have a key.", formatPercentage(keyedFraction))
	if keyedFraction >= 0.5 {
		keyed := m.sample.filter(hasKey)
		keys := buildHistogram(keyed, func(r *record) uint64 { return r.keyHash })
		topFraction, meanSize := keys[keys.findMostFrequent()], keyed.computeMean(func(r *record) float64 { return float64(r.keySize) })
		m.draft.AddComment("The sample has %s distinct keys with a mean of %s bytes, and the most frequent has %s of the records.",
			humanize.Comma(int64(len(keys))), formatNumber(meanSize), formatPercentage(topFraction))
		s.Keys, s.KeySize = config.ZipfKeys, int(math.Round(meanSize))
		if s.KeyCount, s.KeySkew = fitKeys(len(keyed.records), len(keys), topFraction); s.KeySkew == 0 {
			s.Keys = config.UniformKeys
		}
	}
	m.writeAxes("keys", "key-count", "key-skew", "key-size")
}

func (m *imitation) chooseHeaders() {
	const maxHeaderCount = 1000
	meanCount := m.sample.computeMean(func(r *record) float64 { return float64(r.headerCount) })
	meanBytes := m.sample.computeMean(func(r *record) float64 { return float64(r.headerBytes) })
	m.draft.AddComment("Observed: a mean of %s headers per record, with %s bytes in their keys and values.", formatNumber(meanCount), formatNumber(meanBytes))
	s := &m.settings
	if s.Headers = min(int(math.Round(meanCount)), maxHeaderCount); s.Headers > 0 {
		s.HeaderSize = max(int(math.Round(meanBytes/float64(s.Headers)))-len(traffic.FormatHeaderKey(0)), 0)
	}
	m.writeAxes("headers", "header-size")
}

func (m *imitation) chooseMode() {
	const maxProducerCount = 1000
	s := &m.settings
	idempotentFraction := m.sample.computeFraction(func(r *record) bool { return r.producerID >= 0 })
	transactionalFraction := m.sample.computeFraction(func(r *record) bool { return r.isTransactional })
	m.draft.AddComment("Observed: %s of the records are idempotent, and %s are transactional.", formatPercentage(idempotentFraction), formatPercentage(transactionalFraction))
	if s.Idempotence, s.Transactions = idempotentFraction >= 0.5, transactionalFraction >= 0.5; s.Idempotence {
		m.draft.AddComment("Not observed: acks, which the log does not record. Idempotence requires all.")
	} else {
		m.draft.AddComment("Not observed: acks, which the log does not record. It may be 0, 1 or all.")
	}
	m.writeAxes("acks", "idempotence", "transactions")

	if gaps := m.sample.commitGaps; s.Transactions && len(gaps) > 0 {
		// A partition has no marker of the transactions that did not write to it, so most gaps are too long.
		s.CommitInterval = min(max(gaps[len(gaps)/10], time.Millisecond), s.TransactionTimeout/2)
		s.AbortRate = min(math.Round(m.sample.abortFraction*1000)/1000, 0.99)
		m.draft.AddComment("Estimated from the transaction markers. The rate includes aborted records.")
		m.writeAxes("commit-interval", "abort-rate")
	} else if s.Transactions {
		m.draft.AddComment("Not observed: the length of a transaction, because the sample has too few markers.")
		m.writeAxes("commit-interval")
	}

	if s.Idempotence {
		producerCount := m.sample.countConcurrentProducers()
		s.Producers = min(producerCount, maxProducerCount)
		m.draft.AddComment("Observed: up to %d producer ids at a time.", producerCount)
	} else {
		m.draft.AddComment("Not observed: the number of producers, which have no producer id.")
	}
	m.writeAxes("producers")
}

// codecs is indexed by the codec id in a batch's attributes.
var codecs = []config.Compression{config.Uncompressed, config.Gzip, config.Snappy, config.LZ4, config.Zstd}

func (m *imitation) chooseBatching() error {
	const batchHeaderBytes, maxBatchSize, maxLinger, maxFraming = 61, 1_000_000, 250 * time.Millisecond, 200
	s := &m.settings
	recordsPerBatch := 1 / m.sample.computeMean(func(r *record) float64 { return 1 / float64(r.batch.NumRecords) })
	batchSizes := buildHistogram(m.sample.filter(func(r *record) bool { return r.batch.NumRecords > 1 }), // one record may exceed batch.size
		func(r *record) int { return batchHeaderBytes + r.batch.CompressedBytes })
	s.BatchSize = min(max(1<<bits.Len(uint(max(batchSizes.findQuantile(0.95)-1, 0))), s.BatchSize), maxBatchSize)
	m.draft.AddComment("Observed: batches with a mean of %s records and %s bytes.", formatNumber(recordsPerBatch),
		formatNumber(batchHeaderBytes+recordsPerBatch*m.sample.computeMean(getCompressedBytes)))

	// Records without keys fill one batch at a time, and others one per partition.
	ratePerBatch := m.rate.computeTypicalRate() / float64(s.Producers)
	if s.Keys != config.NoKeys {
		ratePerBatch /= float64(min(len(m.topic.Partitions), s.KeyCount))
	}
	if m.rate.mean > 0 {
		s.Linger = time.Duration(min((recordsPerBatch-1)/ratePerBatch, maxLinger.Seconds()) * float64(time.Second)).Round(100 * time.Microsecond)
		if s.Linger > 5*time.Millisecond {
			s.Linger = s.Linger.Round(time.Millisecond)
		}
		recordsPerBatch = 1 + ratePerBatch*s.Linger.Seconds()
		m.draft.AddComment("Not observed: linger and batch.size. These give batches of about %s records. Linger adds to latency, so set yours.", formatNumber(recordsPerBatch))
	} else {
		m.draft.AddComment("Not observed: linger and batch.size.")
	}
	m.writeAxes("batch-size", "linger")
	if size := s.RecordSize.Max + s.KeySize + maxFraming + s.Headers*(s.HeaderSize+maxFraming); size > s.MaxRequestSize {
		s.MaxRequestSize, s.BufferMemory = 1<<bits.Len(uint(size)), max(s.BufferMemory, 2<<bits.Len(uint(size)))
		m.writeAxes("max-request-size", "buffer-memory")
	}
	return m.chooseCompression(int(math.Round(recordsPerBatch)))
}

// getCompressedBytes returns a record's part of its batch.
func getCompressedBytes(r *record) float64 {
	return float64(r.batch.CompressedBytes) / float64(r.batch.NumRecords)
}

func (m *imitation) chooseCompression(recordsPerBatch int) (err error) {
	s, fractions := &m.settings, buildHistogram(m.sample, func(r *record) uint8 { return r.batch.CompressionType })
	codec := fractions.findMostFrequent()
	if s.Compression = codecs[codec]; s.Compression == config.Uncompressed {
		m.draft.AddComment("Observed: %s of the records are uncompressed. Not observed: how well they would compress.", formatPercentage(fractions[codec]))
		m.writeAxes("compression")
		return nil
	}
	observedRatio := m.sample.computeMean(func(r *record) float64 { return float64(r.batch.UncompressedBytes) / float64(r.batch.NumRecords) }) /
		m.sample.computeMean(getCompressedBytes)
	var ratio float64
	if s.Compressibility, ratio, err = fitCompressibility(*s, recordsPerBatch, observedRatio); err != nil {
		return err
	}
	m.draft.AddComment("Observed: %s in %s of the records, and a compression ratio of %s. These settings give about %s.",
		s.Compression, formatPercentage(fractions[codec]), formatNumber(observedRatio), formatNumber(ratio))
	if topicCodec := cmp.Or(m.config["compression.type"], "producer"); topicCodec != "producer" {
		m.draft.AddComment("Not observed: the producers' codec, because the topic's compression.type is %s.", topicCodec)
	}
	m.writeAxes("compression", "compressibility")
	return nil
}

// copiedTopicSettings are the settings that affect a trial, each with Kafka's default. Retention is left to the run,
// whose audit must be able to read every record.
var copiedTopicSettings = []struct{ key, defaultValue string }{
	{"cleanup.policy", "delete"}, {"compression.type", "producer"}, {"flush.messages", maxInt64Text}, {"flush.ms", maxInt64Text},
	{"max.message.bytes", "1048588"}, {"message.timestamp.type", "CreateTime"}, {"min.cleanable.dirty.ratio", "0.5"}, {"min.compaction.lag.ms", "0"},
	{"segment.bytes", "1073741824"}, {"segment.ms", "604800000"}, {"unclean.leader.election.enable", "false"},
}

const maxInt64Text = "9223372036854775807"

func (m *imitation) chooseTopic() {
	s := &m.settings
	s.Partitions, s.ReplicationFactor = len(m.topic.Partitions), math.MaxInt
	for _, partition := range m.topic.Partitions { // a partition has more replicas while it is reassigned
		s.ReplicationFactor = min(s.ReplicationFactor, len(partition.Replicas))
	}
	if m.configErr != nil {
		m.draft.AddComment("Not observed: the topic's configuration: %v.", m.configErr)
	} else {
		m.draft.AddComment("Observed: the topic's configuration. Not copied: retention.ms=%s and retention.bytes=%s.", m.config["retention.ms"], m.config["retention.bytes"])
	}
	minInSync, _ := strconv.Atoi(m.config["min.insync.replicas"]) // 0 is auto
	s.MinInSyncReplicas = min(minInSync, s.ReplicationFactor)
	m.writeAxes("partitions", "replication-factor", "min-insync-replicas")
	for _, setting := range copiedTopicSettings {
		// A compacted topic rejects records without keys, which it can hold from before it was compacted.
		if text := m.config[setting.key]; text != "" && text != setting.defaultValue && (setting.key != "cleanup.policy" || s.Keys != config.NoKeys) {
			m.draft.SetTopicConfig(setting.key, text)
		}
	}
}

func (m *imitation) chooseConsumers() {
	const maxCount, maxListedCount = 1000, 10
	s := &m.settings
	if m.groupsErr != nil {
		m.draft.AddComment("Not observed: some consumer groups or their members: %v.", m.groupsErr)
	}
	if len(m.groups) == 0 {
		m.draft.AddComment("Observed: no consumer group that this user may describe. To add consumers, set the workload end-to-end.")
		s.Workload = config.Produce
		m.writeAxes("workload")
		return
	}
	var descriptions []string
	memberCount := 0
	for _, g := range m.groups {
		descriptions, memberCount = append(descriptions, fmt.Sprintf("%.100q: %d", g.id, g.memberCount)), memberCount+max(g.memberCount, 1)
	}
	if len(descriptions) > maxListedCount {
		descriptions = append(descriptions[:maxListedCount], fmt.Sprintf("and %d more groups", len(descriptions)-maxListedCount))
	}
	m.draft.AddComment("Observed: these consumer groups and member counts: %s.", strings.Join(descriptions, ", "))
	m.draft.AddComment("Not observed: their processing time and fetch settings. Each group of the plan has the mean member count.")
	s.Groups, s.Members = min(len(m.groups), maxCount), min((memberCount+len(m.groups)/2)/len(m.groups), s.Partitions, maxCount)
	s.OffsetCommit = config.CommitAuto
	m.writeAxes("workload", "groups", "members", "offset-commit")
}
