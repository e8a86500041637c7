package cluster

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

// The topic settings that limit what a log holds.
const (
	retentionMsKey    = "retention.ms"
	retentionBytesKey = "retention.bytes"
	segmentBytesKey   = "segment.bytes"
	cleanupPolicyKey  = "cleanup.policy"
)

const (
	// minRetention lets even a killed run's data expire.
	minRetention = time.Hour
	// defaultBrokerBudget is what a trial's topics retain on a broker that does not report its free space.
	defaultBrokerBudget = 8 << 30
	// minSegmentBytes keeps segment rolls rare. defaultSegmentBytes is Kafka's default.
	minSegmentBytes, defaultSegmentBytes = 16 << 20, 1 << 30
)

// needsWholeLog reports whether a trial reads its records long after writing them.
func needsWholeLog(s config.Settings) bool {
	return s.Workload.Descriptor().ReadsBacklog || s.Fault.IsSet()
}

// PlanRetention returns the retention settings for a step that sends traffic, at most at maxRate.
func (t *Target) PlanRetention(step schedule.Step, trafficSpec *traffic.Traffic, maxRate config.Rate, shardCount int) map[string]string {
	return t.getRetentionConfig(step, estimateTrial(step, trafficSpec, maxRate), shardCount)
}

// getRetentionConfig returns the retention settings of the topics that each of shardCount shards creates for a
// step. It omits those that the user set.
func (t *Target) getRetentionConfig(step schedule.Step, volume trialVolume, shardCount int) map[string]string {
	s, retention := step.Settings, minRetention
	if needsWholeLog(s) {
		retention = max(retention, 3*volume.duration)
	}
	topicConfig := map[string]string{retentionMsKey: strconv.FormatInt(retention.Milliseconds(), 10)}
	if _, isUserSet := s.TopicConfig[retentionBytesKey]; !isUserSet {
		minSegment := max(minSegmentBytes, 2*float64(s.MaxRequestSize))
		limit := max(t.getRetentionBytes(step, volume, shardCount), 2*minSegment)
		topicConfig[retentionBytesKey] = strconv.FormatInt(int64(limit), 10)
		// Only whole segments are deleted, so a large one would defeat the limit.
		if limit/2 < t.getBrokerSetting("log.segment.bytes", defaultSegmentBytes) {
			topicConfig[segmentBytesKey] = strconv.FormatInt(int64(limit/2), 10)
		}
	}
	for key := range s.TopicConfig {
		delete(topicConfig, key)
	}
	return topicConfig
}

// getRetentionBytes returns a partition's limit. It is a power of two, so that it rarely differs between runs.
func (t *Target) getRetentionBytes(step schedule.Step, volume trialVolume, shardCount int) float64 {
	layout := t.placement.getLayout(step.Settings)
	// capacity is what one partition of one shard may hold if all grow at the same rate.
	capacity, wholeDisk := math.Inf(1), math.Inf(1)
	for _, d := range t.disks {
		capacity, wholeDisk = min(capacity, d.getHeadroom()/layout.countDiskReplicas(d.brokerCount)), min(wholeDisk, d.getHeadroom())
	}
	limit := defaultBrokerBudget / layout.countDiskReplicas(1)
	if len(t.disks) == 0 {
		capacity, wholeDisk = limit, maxDiskBytesPerSec*step.LoadDuration().Seconds()
	} else {
		limit = (capacity - t.estimateUndeletedBytes(volume)/float64(layout.partitionCount)) / 2 // the rest is for the active segment
	}
	limit = math.Exp2(math.Floor(math.Log2(max(limit/float64(shardCount), 1))))

	// A log that is consumed must retain every record if possible, even if every record goes to one partition.
	fits := volume.bytes/float64(layout.partitionCount) <= capacity
	if needsWholeLog(step.Settings) || fits && step.Settings.Workload.Descriptor().Consumes() {
		const batchFraming, maxLimit = 4, 1 << 60 // a batch of one small record takes several times the record's size
		whole := volume.bytes * batchFraming
		if math.IsInf(whole, 1) {
			whole = wholeDisk
		}
		limit = max(limit, math.Exp2(math.Ceil(math.Log2(min(max(whole, 1), maxLimit)))))
	}
	return limit
}

// estimateUndeletedBytes is what a paced trial writes between a segment's expiry and its deletion.
func (t *Target) estimateUndeletedBytes(volume trialVolume) float64 {
	if !volume.paced {
		return 0
	}
	delayMs := t.getBrokerSetting("log.retention.check.interval.ms", 300_000) + t.getBrokerSetting("log.segment.delete.delay.ms", 60_000)
	return min(volume.bytesPerSec*delayMs/1000, volume.bytes)
}

// estimateStoredBytes is the most that topics with a config hold of a volume at one time, before replication.
func (t *Target) estimateStoredBytes(volume trialVolume, topicConfig map[string]string, partitionCount int) float64 {
	retained := parseLimit(topicConfig[retentionBytesKey], math.Inf(1)) * float64(partitionCount)
	if volume.paced {
		retained = min(retained, volume.bytesPerSec*parseLimit(topicConfig[retentionMsKey], math.Inf(1))/1000)
	}
	segments := parseLimit(topicConfig[segmentBytesKey], t.getBrokerSetting("log.segment.bytes", defaultSegmentBytes)) * float64(partitionCount)
	return min(volume.bytes, retained+segments+t.estimateUndeletedBytes(volume))
}

func (t *Target) getBrokerSetting(key string, defaultValue float64) float64 {
	return parseLimit(t.Info.Brokers[0].Config[key], defaultValue)
}

// parseLimit returns defaultValue for a setting that is missing or, as -1, disabled.
func parseLimit(text string, defaultValue float64) float64 {
	if limit, err := strconv.ParseFloat(text, 64); err == nil && limit >= 0 {
		return limit
	}
	return defaultValue
}

func isCompacted(topicConfig map[string]string) bool {
	return strings.Contains(topicConfig[cleanupPolicyKey], "compact")
}

// DescribeRemoval says whether writing to a topic with a config could remove the records that it holds.
func DescribeRemoval(topicConfig map[string]string) string {
	if topicConfig == nil {
		return "its configuration cannot be read, so compaction or retention.bytes could remove existing records"
	}
	var risks []string
	if isCompacted(topicConfig) {
		risks = append(risks, "compaction could remove existing records")
	}
	deletes := strings.Contains(cmp.Or(topicConfig[cleanupPolicyKey], "delete"), "delete")
	if limit := parseLimit(topicConfig[retentionBytesKey], -1); deletes && limit >= 0 {
		risks = append(risks, fmt.Sprintf("retention.bytes=%.0f could remove existing records", limit))
	}
	return cmp.Or(strings.Join(risks, ", and "), "neither compaction nor retention.bytes applies")
}

// MarkUnaudited makes an audit inconclusive if ackbench's own retention settings deleted records before
// it read them, since a loss among those would not be detected.
func MarkUnaudited(trial *result.Trial, s config.Settings) {
	audit := trial.Audit
	isUserSet := s.TopicConfig[retentionMsKey] != "" || s.TopicConfig[retentionBytesKey] != "" || isCompacted(s.TopicConfig) || isCompacted(trial.Topic.Config)
	if audit == nil || audit.Removed == 0 || audit.Verdict == result.Broken || trial.Topic.Existing || isUserSet {
		return
	}
	audit.Verdict = result.Inconclusive
	audit.Reason = fmt.Sprintf("retention deleted %d records before the audit read them: shorten the trial, or set --topic-config retention.bytes and retention.ms", audit.Removed)
}
