package experiments

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/audit"
	"ackbench/bench/fault"
	"ackbench/bench/kafka"
)

// topic is a single-partition topic, with the send outcomes of all its producers.
type topic struct {
	*harness
	name string
	sent audit.SentRecords
}

// createTopic creates a topic with three replicas and min.insync.replicas=2. settings are key=value overrides.
func (h *harness) createTopic(settings ...string) *topic {
	t := h.newTopicHandle(h.newUniqueName())
	spec := kafka.TopicSpec{Name: t.name, Assignment: [][]int32{{brokerA, brokerB, brokerC}}, Config: map[string]string{"min.insync.replicas": "2"}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		spec.Config[key] = value
	}
	failOnError(h.Admin.CreateTopic(h.ctx, spec))
	h.createdTopics = append(h.createdTopics, t.name)
	require(must(h.Admin.WaitForTopic(h.ctx, t.name)).Partitions[0].Leader == brokerA, "a new topic did not start with its assigned leader")
	// A client may request metadata from any broker, so all of them must know the topic.
	for _, broker := range spec.Assignment[0] {
		failOnError(h.WithBrokerView(broker, func(viaBroker *fault.Cluster) error { return viaBroker.WaitForFullISR(h.ctx, t.name) }))
	}
	return t
}

func (h *harness) newTopicHandle(name string) *topic { return &topic{harness: h, name: name} }

// newUniqueName returns a name for a topic, a consumer group or a transactional ID.
func (h *harness) newUniqueName() string {
	return h.experimentName + "-" + strings.ToLower(rand.Text()[:8])
}

// describePartition returns the partition's metadata from an arbitrary broker.
func (t *topic) describePartition() kafka.Partition {
	described := must(t.Admin.FetchMetadata(t.ctx, t.name)).Topics[t.name]
	failOnError(described.Err)
	return described.Partitions[0]
}

func (t *topic) fetchOffset(position kafka.OffsetKind) int64 {
	return must(t.Admin.ListOffsets(t.ctx, t.name, position))[0]
}

// waitForHighWatermark waits until all in-sync replicas hold at least recordCount records.
func (t *topic) waitForHighWatermark(recordCount int64) {
	t.waitUntil(fmt.Sprintf("%d records to be replicated", recordCount), func() bool { return t.fetchOffset(kafka.HighWatermark) >= recordCount })
}

// waitForLogEndOffset waits until the leader holds at least recordCount records.
func (t *topic) waitForLogEndOffset(recordCount int64) {
	t.waitUntil(fmt.Sprintf("%d records to reach the leader", recordCount), func() bool { return t.fetchOffset(kafka.LogEndOffset) >= recordCount })
}

func (t *topic) waitForPartitionState(description string, condition func(kafka.Partition) bool) {
	must(t.WaitForPartition(t.ctx, t.name, 0, description, condition))
}

// waitForISR waits until the ISR equals brokers, which must be in ascending order.
func (t *topic) waitForISR(brokers ...int32) {
	t.waitForPartitionState(fmt.Sprint("the in-sync replicas ", brokers), func(p kafka.Partition) bool {
		return slices.Equal(slices.Sorted(slices.Values(p.ISR)), brokers)
	})
}

// waitForFailover waits until the leader is a broker other than brokerA.
func (t *topic) waitForFailover() {
	t.waitForPartitionState("another leader", func(p kafka.Partition) bool { return p.Leader >= 0 && p.Leader != brokerA })
}
