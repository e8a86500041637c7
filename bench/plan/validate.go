package plan

import (
	"fmt"
	"strings"

	"ackbench/bench/config"
)

const (
	// maxIdempotentInFlight is the number of batches that a broker caches per producer and partition for
	// deduplication.
	maxIdempotentInFlight = 5
	maxPartitions         = 100_000
)

func allowsIdempotence(s config.Settings) bool {
	return s.MaxInFlight <= maxIdempotentInFlight && s.Retries > 0
}

func hasLiveConsumerGroup(w *config.WorkloadDescriptor) bool {
	return w.ConsumesLive && w.HasConsumerGroups()
}

// estimateMaxRecordSize returns an upper bound on the size of a batch of one record. It omits the value if that comes
// from a payload file.
func estimateMaxRecordSize(s *config.Settings) int {
	const batchFraming, recordFraming, maxKeySize, headerFraming = 61, 31, 20, 16
	bytes := batchFraming + recordFraming + s.Headers*(headerFraming+s.HeaderSize)
	if s.Keys != config.NoKeys {
		bytes += max(maxKeySize, s.KeySize)
	}
	if generatesPayload.matches(s) {
		bytes += s.RecordSize.Max
	}
	return bytes
}

// A validationError is the reason that a row cannot run.
type validationError struct {
	// rule identifies the violated rule, so that it is reported once for all rows.
	rule    string
	message string
}

// validateRow returns the first rule that s violates. A count that is still auto violates none.
func validateRow(s *config.Settings) (validationError, bool) {
	newError := func(rule string, values ...any) (validationError, bool) {
		return validationError{rule, fmt.Sprintf(rule, values...)}, true
	}
	formatSize := func(n int) string { return config.FormatSize(int64(n)) }
	partitions := s.Partitions * s.Topics
	workload, fault := s.Workload.Descriptor(), s.Fault.Descriptor()
	if s.Stream.ObservesFault {
		fault = config.FaultDescriptor{}
	}
	isShared := s.GroupProtocol == config.ShareProtocol
	switch {
	case workload.NeedsPacedRate && s.Rate.IsMax():
		return newError("%s needs a paced rate, not max: use one like --rate 50%%", s.Workload)
	case s.Idempotence && s.MaxInFlight > maxIdempotentInFlight:
		return newError("idempotence allows at most %d requests in flight, not %d: lower --max-in-flight", maxIdempotentInFlight, s.MaxInFlight)
	case s.Idempotence && s.Retries == 0:
		return newError("idempotence needs retries: raise --retries above 0")
	case s.DeliveryTimeout < s.Linger+s.RequestTimeout:
		return newError("the delivery timeout (%s) is less than linger (%s) plus the request timeout (%s): raise --delivery-timeout or lower --request-timeout",
			config.FormatDuration(s.DeliveryTimeout), config.FormatDuration(s.Linger), config.FormatDuration(s.RequestTimeout))
	case commitsByTime.matches(s) && s.CommitInterval >= s.TransactionTimeout:
		return newError("a transaction of %s would reach its timeout (%s): lower --commit-interval or raise --transaction-timeout",
			config.FormatDuration(s.CommitInterval), config.FormatDuration(s.TransactionTimeout))
	case estimateMaxRecordSize(s) > s.MaxRequestSize:
		return newError("a record of %d bytes with its framing does not fit a request of %s: raise --max-request-size", estimateMaxRecordSize(s), formatSize(s.MaxRequestSize))
	case estimateMaxRecordSize(s) > s.BufferMemory:
		return newError("a record of %d bytes with its framing does not fit a buffer of %s: raise --buffer-memory", estimateMaxRecordSize(s), formatSize(s.BufferMemory))
	case s.BatchSize > s.BufferMemory:
		return newError("a batch of %s does not fit a buffer of %s: raise --buffer-memory or lower --batch-size", formatSize(s.BatchSize), formatSize(s.BufferMemory))
	case s.ReplicationFactor > 0 && s.MinInSyncReplicas > s.ReplicationFactor:
		return newError("%d replicas cannot be in sync out of %d: lower --min-insync-replicas or raise --replication-factor", s.MinInSyncReplicas, s.ReplicationFactor)
	case s.ReplicationFactor == 1 && fault.NeedsFollowers:
		return newError("the fault %s needs followers: raise --replication-factor above 1", s.Fault)
	case fault.NeedsConsumers && !hasLiveConsumerGroup(workload):
		return newError("the fault %s needs a live consumer group, which %s lacks: use --workload %s", s.Fault, s.Workload, describeWorkloads(hasLiveConsumerGroup, "or"))
	case partitions > maxPartitions:
		return newError("%d partitions in total exceed the limit of %d: lower --topics or --partitions", partitions, maxPartitions)
	case s.MaxOutstanding > 0 && s.MaxOutstanding < s.Producers*max(s.CommitRecords, 1):
		return newError("%d outstanding records are too few for a record or a transaction of each producer: raise --max-outstanding", s.MaxOutstanding)
	case isShared && s.ExistingTopic:
		return newError("a share group would start at the beginning of --topic, not where the trial does: leave out --topic, or use another --group-protocol")
	case isShared && s.ClientRack != "":
		return newError("a share group fetches only from leaders: leave out --client-rack, or use another --group-protocol")
	case isShared && strings.Contains(s.TopicConfig["cleanup.policy"], "compact"):
		return newError("the lag of a share group cannot be told from compacted offsets: leave out cleanup.policy=compact, or use another --group-protocol")
	case partitions > 0 && s.Members > partitions && !isShared:
		return newError("%d members cannot share %d partitions: raise --partitions or lower --members", s.Members, partitions)
	case partitions > 0 && workload.Transforms && s.Producers > partitions:
		return newError("%d transform workers cannot share %d partitions: raise --partitions or lower --producers", s.Producers, partitions)
	}
	return validationError{}, false
}
