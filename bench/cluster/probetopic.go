package cluster

import (
	"context"
	"maps"
	"slices"

	"ackbench/bench/result"
)

// writePathKeys are the settings of an existing topic that determine how long a small write takes.
var writePathKeys = []string{"min.insync.replicas", "flush.messages", "flush.ms", "compression.type"}

// ProbeTopic creates a topic with the configuration of load, and one partition for each list of replicas in
// assignment. It is a new topic even if load is an existing one.
func (r TrialResources) ProbeTopic(ctx context.Context, load result.Topic, assignment [][]int32) (name string, err error) {
	spec := newTopicSpec(r.formatName(r.plan.TopicPrefix, "probes"), r.step.Settings)
	if spec.Assignment = assignment; load.Existing {
		spec.Config = maps.Clone(load.Config)
		maps.DeleteFunc(spec.Config, func(key, _ string) bool { return !slices.Contains(writePathKeys, key) })
	}
	if err := r.createTopic(ctx, &spec); err != nil {
		return "", err
	}
	_, err = r.target.Admin.WaitForTopic(ctx, spec.Name)
	return spec.Name, err
}
