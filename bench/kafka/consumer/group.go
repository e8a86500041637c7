package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

const (
	// joinTimeout is how long consumers may take to get their partitions and start fetching.
	joinTimeout = 45 * time.Second
	// leaveTimeout bounds a member's last offset commit and its LeaveGroup request, which franz-go would retry
	// for a minute on unresponsive brokers. Cleanup removes a member that could not leave.
	leaveTimeout = 5 * time.Second
)

// ErrJoinTimeout means that the consumers neither started fetching nor received an error.
var ErrJoinTimeout = fmt.Errorf("the consumers did not start fetching within %v", joinTimeout)

// Join starts one member per Config and waits until they fetch every partition. The configs may differ only in Options.
// It sets the group configs of a share group, so the caller must own that group.
func Join(ctx context.Context, admin *kafka.Admin, configs ...Config) (members []*Consumer, err error) {
	if first := configs[0]; first.isShareMember() {
		if err := admin.ConfigureShareGroup(ctx, first.Group, first.Settings.Isolation); err != nil {
			return nil, err
		}
	} else if partitionCount := first.countPartitions(); len(configs) > partitionCount {
		return nil, fmt.Errorf("%d members cannot share %d partitions: use fewer", len(configs), partitionCount)
	}
	for _, cfg := range configs {
		member, err := New(cfg)
		if err != nil {
			CloseAll(members...)
			return nil, err
		}
		members = append(members, member)
	}
	if err := WaitUntilFetching(ctx, admin, members); err != nil {
		CloseAll(members...)
		return nil, err
	}
	return members, nil
}

// WaitUntilFetching waits until every partition is assigned to one of members, and every leader has a Fetch request.
func WaitUntilFetching(ctx context.Context, admin *kafka.Admin, members []*Consumer) error {
	cfg := members[0].config
	if cfg.hasServerSideAssignment() {
		if err := waitForAssignment(ctx, admin, members); err != nil {
			return err
		}
	}
	leaderCount, err := countLeaders(ctx, admin, slices.Collect(maps.Keys(cfg.PartitionCounts)))
	if err != nil {
		return err
	}
	var groupErr error
	isSettled := wait.Until(ctx, joinTimeout, func() bool {
		assignedCount, areAllFetching, fetchedBrokers := 0, true, map[int32]bool{}
		for _, m := range members {
			m.mu.Lock()
			assignedCount += m.partitionCount
			areAllFetching = areAllFetching && len(m.fetchedBrokers) > 0
			groupErr = cmp.Or(m.groupErr, groupErr)
			maps.Copy(fetchedBrokers, m.fetchedBrokers)
			m.mu.Unlock()
			if IsAccessDenied(groupErr) {
				return true
			}
		}
		return areAllFetching && (cfg.isShareMember() || assignedCount == cfg.countPartitions()) && len(fetchedBrokers) >= leaderCount
	})
	switch {
	case isSettled && !IsAccessDenied(groupErr):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case groupErr != nil:
		return groupErr
	}
	return cmp.Or(members[0].PollFetches(nil).Err(), ErrJoinTimeout) //nolint:staticcheck // a nil context means not to block
}

func countLeaders(ctx context.Context, admin *kafka.Admin, topics []string) (int, error) {
	metadata, err := admin.FetchMetadata(ctx, topics...)
	leaders := map[int32]bool{}
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			if partition.Leader >= 0 {
				leaders[partition.Leader] = true
			}
		}
	}
	return len(leaders), err
}

// CloseAll closes consumers concurrently. Group members leave their group within leaveTimeout, or are killed.
func CloseAll(consumers ...*Consumer) {
	var closing sync.WaitGroup
	for _, c := range consumers {
		closing.Go(func() {
			defer time.AfterFunc(leaveTimeout, c.cancel).Stop()
			c.CloseAllowingRebalance()
		})
	}
	closing.Wait()
}

// IsAccessDenied reports whether err is an authentication or authorization failure, which no retry can fix.
func IsAccessDenied(err error) bool {
	return errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.SaslAuthenticationFailed)
}

func (c *Consumer) listGroupOptions() []kgo.Opt {
	options := []kgo.Opt{
		kgo.ConsumerGroup(c.config.Group),
		kgo.ConsumeTopics(slices.Collect(maps.Keys(c.config.PartitionCounts))...),
		kgo.Balancers(kgo.RoundRobinBalancer()),
		kgo.HeartbeatInterval(250 * time.Millisecond), // a member learns of a rebalance only from a heartbeat response
		kgo.OnPartitionsAssigned(c.onPartitionsAssigned),
		kgo.OnPartitionsRevoked(c.onPartitionsRevoked),
		kgo.OnPartitionsLost(c.onPartitionsLost),
		kgo.AdjustFetchOffsetsFn(c.applyStartOffsets),
	}
	if c.config.hasServerSideAssignment() { // a sticky balancer selects the coordinator's uniform assignor
		options = append(options, kgo.Balancers(kgo.CooperativeStickyBalancer()), kgo.ServerSideBalancer())
	}
	if c.config.Settings.OffsetCommit != config.CommitAuto {
		options = append(options, kgo.DisableAutoCommit())
	}
	if c.config.Settings.HasProcessingTime() { // as in Java, a member rebalances only between polls
		options = append(options, kgo.BlockRebalanceOnPoll())
	}
	return options
}

func (c *Consumer) applyStartOffsets(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range offsets {
		for partition, offset := range partitions {
			if offset.EpochOffset().Offset < 0 {
				partitions[partition] = kgo.NewOffset().At(c.config.GetStartOffset(topic, partition))
			}
		}
	}
	return offsets, nil
}

func (c *Consumer) onPartitionsAssigned(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.AssignedAt = time.Now()
	for _, partitions := range topics {
		c.partitionCount += len(partitions)
	}
}

// onPartitionsRevoked first makes the last automatic commit, as Java and franz-go's default callback do.
func (c *Consumer) onPartitionsRevoked(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
	if c.config.Settings.OffsetCommit == config.CommitAuto {
		_ = client.CommitUncommittedOffsets(ctx) // if it fails, the next owner consumes those records again
	}
	c.onPartitionsLost(ctx, client, topics)
}

func (c *Consumer) onPartitionsLost(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, partitions := range topics {
		c.partitionCount -= len(partitions)
		clear(c.fetchedBrokers) // franz-go restarts every fetch
	}
}
