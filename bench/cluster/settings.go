package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

// ResolveSettings replaces the auto values of p with those for the cluster, and fails if its topics could not be
// used or created. It sends no load and changes nothing on the cluster.
func (t *Target) ResolveSettings(ctx context.Context, p *plan.Plan) error {
	brokerCount := len(t.Info.Brokers)
	if err := p.ResolveForCluster(brokerCount); err != nil {
		return err
	}
	if err := t.checkGroupProtocols(p.Rows()); err != nil {
		return err
	}
	t.placement = Placement{BrokerCount: brokerCount}
	var err error
	if p.Topic != "" {
		if t.placement.Existing, err = t.DescribeExistingTopic(ctx, p.Topic); errors.Is(err, errTopicMissing) && t.mayAutoCreate(p) {
			err = nil
		}
	}
	onlyTopic := t.placement.Existing
	if err == nil && len(listCreatingRows(p)) > 0 {
		onlyTopic, err = kafka.Topic{}, t.resolveReplication(ctx, p)
	}
	if err == nil {
		t.disks, err = t.findDisks(ctx, onlyTopic)
	}
	return err
}

// listCreatingRows returns the rows of p that create their topics.
func listCreatingRows(p *plan.Plan) []config.Settings {
	return slices.DeleteFunc(p.Rows(), func(row config.Settings) bool { return row.ExistingTopic })
}

// mayAutoCreate reports whether a missing --topic is left to the broker, as kafka-producer-perf-test leaves it.
func (t *Target) mayAutoCreate(p *plan.Plan) bool {
	writes := slices.ContainsFunc(p.Rows(), func(row config.Settings) bool { return schedule.Step{Settings: row}.WritesRecords() })
	return p.IsPerfTest && writes && t.Info.Brokers[0].Config["auto.create.topics.enable"] != "false"
}

// resolveReplication validates the creation of the first row's topic. If a policy rejects it, it searches for a
// replication factor and min.insync.replicas that the policy accepts, where the user has not set them.
func (t *Target) resolveReplication(ctx context.Context, p *plan.Plan) error {
	brokerCount := len(t.Info.Brokers)
	validate := func() error {
		spec := newTopicSpec(p.TopicPrefix+strings.ToLower(rand.Text()), listCreatingRows(p)[0])
		spec.ValidateOnly = true
		return t.Admin.CreateTopic(ctx, spec)
	}
	isRejected := func(err error) bool { return isPolicyViolation(err) || errors.Is(err, kerr.InvalidReplicationFactor) }
	rejection := validate()
	if !isRejected(rejection) {
		return explainCreateTopicError(rejection)
	}
	for _, replicas := range []int{3, 2, 4, 5, 6, 1} {
		for _, minInSync := range slices.Compact([]int{min(2, replicas), max(replicas-1, 1), 1}) {
			p.TopicPolicy.Replicas, p.TopicPolicy.MinInSync = replicas, minInSync
			if replicas > brokerCount || p.ResolveForCluster(brokerCount) != nil {
				continue
			}
			if err := validate(); !isRejected(err) {
				row := listCreatingRows(p)[0]
				p.Notes = append(p.Notes, fmt.Sprintf("The cluster's policy requires %d replicas with %d in sync.", row.ReplicationFactor, row.MinInSyncReplicas))
				return err
			}
		}
	}
	return fmt.Errorf("%w: set --replication-factor, --partitions or --topic-config to suit it, or name an existing topic with --topic", rejection)
}

// CheckDisks fails if a step would fill a disk that ResolveSettings found. What a timed closed loop writes, and
// what compression or compaction saves, is not known beforehand, so only Guard covers those cases.
func (t *Target) CheckDisks(ctx context.Context, p *plan.Plan, steps []schedule.Step, payloads traffic.PayloadFiles) error {
	if len(t.disks) == 0 {
		return nil
	}
	volumes, err := estimateTrials(p, steps, payloads)
	if err != nil {
		return err
	}
	var existingConfig map[string]string
	if p.Topic != "" && !t.IsTopicMissing() {
		existingConfig, _ = t.Admin.DescribeTopicConfig(ctx, p.Topic) // without it, no retention is assumed
	}
	var accumulated float64
	neededBytes := make([]float64, len(t.disks)) // of the steps that run at the same time
	for i, step := range steps {
		volume, layout, topicConfig := volumes[i], t.placement.getLayout(step.Settings), existingConfig
		if !step.FollowsInScenario() {
			clear(neededBytes)
		}
		if !step.Settings.ExistingTopic {
			topicConfig = t.getRetentionConfig(step, volume, max(len(step.Scenario), 1))
			maps.Copy(topicConfig, step.Settings.TopicConfig)
		}
		if !step.WritesRecords() {
			continue
		}
		var stored float64
		if volume.exact && step.Settings.Compression == config.Uncompressed && !isCompacted(topicConfig) {
			if step.Settings.ExistingTopic { // an existing topic keeps the records of the earlier trials
				accumulated += volume.bytes
				volume.bytes = accumulated
			}
			stored = t.estimateStoredBytes(volume, topicConfig, layout.partitionCount)
		}
		for j, d := range t.disks {
			neededBytes[j] += stored * layout.countDiskReplicas(d.brokerCount) / float64(layout.partitionCount)
			if needed := neededBytes[j]; needed > d.getHeadroom() {
				return fmt.Errorf("a trial (%s) would store %s on %s, which has %s free, of which %s is reserved: shorten the run, lower the rate or free some space",
					step, humanize.SIWithDigits(needed, 1, "B"), d.name, humanize.Bytes(uint64(d.usableBytes)), humanize.Bytes(uint64(d.reserveBytes)))
			}
		}
	}
	return nil
}
