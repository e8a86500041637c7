package workloads

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"ackbench/bench/kafka"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

// topic is a topic as one stream uses it.
type topic struct {
	result.Topic
	// firstIndex is the index of its partition 0 among all partitions of its topicSet.
	firstIndex int32
	// startOffsets has each partition's offset when the stream was opened.
	startOffsets []int64
}

// getMaxMessageBytes returns the topic's max.message.bytes, or Kafka's default if that is unknown.
func (t topic) getMaxMessageBytes() int {
	const kafkaDefault = 1048588
	limit, _ := strconv.Atoi(t.Config["max.message.bytes"])
	return cmp.Or(limit, kafkaDefault)
}

// topicSet is topics that are produced to or consumed together. The result describes the first.
type topicSet []topic

// createLoadTopics creates the --topics topics over which the load is spread.
func createLoadTopics(ctx context.Context, env *environment) (topicSet, error) {
	roles := make([]string, max(env.Settings.Topics, 1))
	for i := range roles {
		roles[i] = strconv.Itoa(i)
	}
	return createTopics(ctx, env, roles...)
}

// createTopics creates one topic per role.
func createTopics(ctx context.Context, env *environment, roles ...string) (topics topicSet, _ error) {
	var firstIndex int32
	for _, role := range roles {
		description, err := env.Resources.Topic(ctx, role)
		if err != nil {
			return nil, err
		}
		startOffsets := make([]int64, description.Partitions)
		if description.Existing {
			if startOffsets, err = env.Admin.ListOffsets(ctx, description.Name, kafka.HighWatermark); err != nil {
				return nil, err
			}
		}
		topics = append(topics, topic{description, firstIndex, startOffsets})
		firstIndex += int32(description.Partitions)
	}
	if first := topics[0]; !first.Existing && first.ReplicationFactor > 1 {
		return topics, topics.waitForReplication(ctx, env)
	}
	return topics, nil
}

// waitForReplication waits until the followers fetch new topics. A follower adds a partition only when its current
// fetch ends; until then acks=all stalls, and acks=1 runs without replication traffic. One acknowledged record per
// partition proves that they do. If no such record may be sent, it waits for the default replica.fetch.wait.max.ms.
func (topics topicSet) waitForReplication(ctx context.Context, env *environment) error {
	const followerFetchWait = 550 * time.Millisecond
	if !env.IsPrimed {
		return wait.Sleep(ctx, followerFetchWait)
	}
	if err := sendReplicationProbes(ctx, env, topics); err != nil {
		return err
	}
	endOffsets, err := topics.listOffsets(ctx, env.Admin, kafka.LogEndOffset)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		copy(topic.startOffsets, endOffsets[topic.firstIndex:])
	}
	return nil
}

func (topics topicSet) listNames() []string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Name
	}
	return names
}

// listOffsets returns one offset for every partition, by partition index.
func (topics topicSet) listOffsets(ctx context.Context, admin *kafka.Admin, kind kafka.OffsetKind) ([]int64, error) {
	var all []int64
	for _, topic := range topics {
		offsets, err := admin.ListOffsets(ctx, topic.Name, kind)
		if err != nil {
			return nil, err
		}
		all = append(all, offsets[:min(len(offsets), topic.Partitions)]...)
	}
	return all, nil
}
