package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// topicTimeout bounds the creation of a topic and the election of its leaders.
const topicTimeout = time.Minute

// errTopicMissing marks a --topic that does not exist.
var errTopicMissing = errors.New("does not exist")

// Topic creates a topic for role, or returns the topic that --topic names.
func (r TrialResources) Topic(ctx context.Context, role string) (result.Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, topicTimeout)
	defer cancel()
	admin := r.target.Admin
	topic := result.Topic{Name: r.plan.Topic, Existing: r.step.Settings.ExistingTopic}
	var described kafka.Topic
	var err error
	if topic.Existing {
		described, err = r.target.DescribeExistingTopic(ctx, topic.Name)
	} else {
		spec := newTopicSpec(r.formatName(r.plan.TopicPrefix, role), r.step.Settings)
		if err := r.createTopic(ctx, &spec); err != nil {
			return topic, err
		}
		topic.Name, topic.Overrides = spec.Name, slices.Sorted(maps.Keys(spec.Config))
		described, err = admin.WaitForTopic(ctx, spec.Name)
	}
	if err != nil {
		return topic, err
	}
	topic.Partitions, topic.ReplicationFactor = len(described.Partitions), len(described.Partitions[0].Replicas)
	for _, p := range described.Partitions {
		topic.ReplicationFactor = min(topic.ReplicationFactor, len(p.Replicas))
	}
	if topic.Config, err = admin.DescribeTopicConfig(ctx, topic.Name); err != nil && ctx.Err() == nil {
		r.recordRestriction(topicConfigUnreadable, "The topic's configuration could not be read, so its delivery guarantee is unknown.", "Grant the ACL DescribeConfigs on the topic.")
	}
	return topic, ctx.Err()
}

// DescribeExistingTopic returns the metadata of the topic that --topic names.
func (t *Target) DescribeExistingTopic(ctx context.Context, name string) (kafka.Topic, error) {
	metadata, err := t.Admin.FetchMetadata(ctx, name)
	if err != nil {
		return kafka.Topic{}, err
	}
	topic := metadata.Topics[name]
	switch {
	case errors.Is(topic.Err, kerr.UnknownTopicOrPartition), topic.Err == nil && len(topic.Partitions) == 0:
		return topic, fmt.Errorf("topic %s %w: create it, or leave out --topic to use new topics", name, errTopicMissing)
	case topic.Err != nil:
		return topic, fmt.Errorf("topic %s: %w", name, topic.Err)
	}
	return topic, nil
}

// CreateMissingTopic lets the broker auto-create a --topic that ResolveSettings found missing. The topic is then the
// user's, so no run records or deletes it.
func (t *Target) CreateMissingTopic(ctx context.Context, name string) error {
	if !t.IsTopicMissing() {
		return nil
	}
	if err := t.Admin.AutoCreateTopic(ctx, name); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	_, err := t.DescribeExistingTopic(ctx, name)
	return err
}

// IsTopicMissing reports whether ResolveSettings left --topic for CreateMissingTopic to create.
func (t *Target) IsTopicMissing() bool {
	return t.placement.Existing.Name != "" && len(t.placement.Existing.Partitions) == 0
}

func newTopicSpec(name string, s config.Settings) kafka.TopicSpec {
	topicConfig := map[string]string{"min.insync.replicas": strconv.Itoa(s.MinInSyncReplicas)}
	maps.Copy(topicConfig, s.TopicConfig)
	return kafka.TopicSpec{Name: name, Partitions: s.Partitions, ReplicationFactor: s.ReplicationFactor, Config: topicConfig}
}

// retentionFallbacks lists the retention settings to omit in each attempt to create a topic.
var retentionFallbacks = [][]string{
	{}, {segmentBytesKey}, {retentionMsKey}, {segmentBytesKey, retentionMsKey},
	{segmentBytesKey, retentionBytesKey}, {segmentBytesKey, retentionBytesKey, retentionMsKey},
}

// createWithRetention creates a topic with as many of the retention settings as the cluster accepts, and
// adds those to spec.
func createWithRetention(ctx context.Context, admin *kafka.Admin, spec *kafka.TopicSpec, retention map[string]string) (err error) {
	required := spec.Config
	for _, omitted := range retentionFallbacks {
		spec.Config = maps.Clone(retention)
		maps.DeleteFunc(spec.Config, func(key, _ string) bool { return slices.Contains(omitted, key) })
		maps.Copy(spec.Config, required)
		if err = admin.CreateTopic(ctx, *spec); !isPolicyViolation(err) && !errors.Is(err, kerr.InvalidConfig) {
			break
		}
	}
	return err
}

// createTopic records and creates a topic. A retention setting that a policy rejects keeps the broker default.
func (r TrialResources) createTopic(ctx context.Context, spec *kafka.TopicSpec) error {
	if err := r.recordOwnership(&r.owned.Topics, spec.Name); err != nil {
		return err
	}
	err := createWithRetention(ctx, r.target.Admin, spec, r.retention)
	if err == nil && spec.Config[retentionMsKey] == "" {
		r.recordRestriction(retentionMsRejected, "A policy rejected the topics' retention.ms, so a killed run's data would be retained longer.", "Set one that it allows with --topic-config retention.ms=N.")
	}
	if err == nil && spec.Config[retentionBytesKey] == "" {
		r.recordRestriction(retentionBytesRejected, "A policy rejected retention.bytes, so the size of the topics is not limited.", "Set a limit that it allows with --topic-config retention.bytes=N.")
	}
	if brokerErr, ok := errors.AsType[*kerr.Error](err); ok && !brokerErr.Retriable { // the topic was not created, so it is not owned
		r.mu.Lock()
		defer r.mu.Unlock()
		r.owned.Topics = slices.DeleteFunc(r.owned.Topics, func(name string) bool { return name == spec.Name })
		return errors.Join(explainCreateTopicError(err), r.owned.save())
	}
	return err
}

func isPolicyViolation(err error) bool { return errors.Is(err, kerr.PolicyViolation) }

func explainCreateTopicError(err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return fmt.Errorf("%w: grant it, choose a --topic-prefix that you may use, or name an existing topic with --topic", err)
	}
	return err
}
