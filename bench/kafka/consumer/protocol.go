package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

// hasServerSideAssignment reports whether the consumer is in a group whose coordinator assigns the partitions.
func (c Config) hasServerSideAssignment() bool {
	return c.Group != "" && (c.Settings.GroupProtocol == config.ConsumerProtocol || c.isShareMember())
}

func (c Config) isShareMember() bool { return c.Settings.GroupProtocol == config.ShareProtocol }

// listShareOptions configures a member of a share group. Each poll acknowledges the records of the previous one.
func (c *Consumer) listShareOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.ShareGroup(c.config.Group),
		kgo.ConsumeTopics(slices.Collect(maps.Keys(c.config.PartitionCounts))...),
		kgo.ShareMaxRecords(int32(c.config.Settings.GetMaxPollRecords())),
	}
}

// waitForAssignment waits until the coordinator reports that members have all partitions under their protocol.
// That also verifies the protocol, because franz-go falls back to the classic one without an error.
func waitForAssignment(ctx context.Context, admin *kafka.Admin, members []*Consumer) error {
	// A killed member keeps its partitions for the brokers' session timeout, which is joinTimeout by default.
	const timeout, pollInterval = 2 * joinTimeout, 20 * time.Millisecond
	cfg := members[0].config
	for startedAt := time.Now(); ; {
		// An assignment proves that the group exists, so it is read first.
		wasAssigned, groupErr := !members[0].GetStatus().AssignedAt.IsZero(), members[0].getGroupError()
		described, err := admin.DescribeGroupMembers(ctx, cfg.Settings.GroupProtocol, cfg.Group)
		switch isNotFound := errors.Is(err, kerr.GroupIDNotFound); {
		case isNotFound && wasAssigned:
			return fmt.Errorf("the consumers fell back from --group-protocol %s to classic: %w", cfg.Settings.GroupProtocol, kerr.UnsupportedVersion)
		case err != nil && !isNotFound:
			return err
		case isAssignmentComplete(described, len(members), cfg.countPartitions()):
			return nil
		case isJoinRefused(groupErr):
			return groupErr
		case time.Since(startedAt) > timeout:
			return errors.Join(fmt.Errorf("the group had no complete assignment within %v", timeout), groupErr)
		}
		if err := wait.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// isJoinRefused reports whether the coordinator will give the same error to every retry.
func isJoinRefused(err error) bool {
	return IsAccessDenied(err) || errors.Is(err, kerr.UnsupportedVersion) || errors.Is(err, kerr.GroupMaxSizeReached)
}

// isAssignmentComplete reports whether memberCount members are reconciled, each with a partition, and leave none out.
func isAssignmentComplete(members []kafka.GroupMember, memberCount, partitionCount int) bool {
	type topicPartition struct {
		topic     string
		partition int32
	}
	assigned := map[topicPartition]bool{}
	for _, m := range members {
		if m.IsReconciled && len(m.Partitions) > 0 {
			memberCount--
			for topic, partitions := range m.Partitions {
				for _, partition := range partitions {
					assigned[topicPartition{topic, partition}] = true
				}
			}
		}
	}
	return memberCount <= 0 && len(assigned) >= partitionCount
}

func (c *Consumer) getGroupError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.groupErr
}
