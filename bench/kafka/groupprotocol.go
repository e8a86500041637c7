package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
)

// GroupMember is a member of a group whose coordinator assigns the partitions.
type GroupMember struct {
	ID string
	// IsReconciled is set once the member has its assignment for the group's current epoch.
	IsReconciled bool
	// Partitions is its assignment, by topic.
	Partitions map[string][]int32
}

// DescribeGroupMembers lists the members of a group of config.ConsumerProtocol or config.ShareProtocol. It fails with
// GROUP_ID_NOT_FOUND if the group has another protocol.
func (a *Admin) DescribeGroupMembers(ctx context.Context, protocol config.GroupProtocol, id string) (members []GroupMember, err error) {
	describe := a.describeConsumerGroup
	if protocol == config.ShareProtocol {
		describe = a.describeShareGroup
	}
	err = a.sendToCoordinator(ctx, id, func(ctx context.Context, address string) (err error) {
		members, err = describe(ctx, address, id)
		return err
	})
	return members, wrapError(err, "describing group %s as a %s group", id, protocol)
}

// sendToCoordinator retries send with the address of the coordinator of group id.
func (a *Admin) sendToCoordinator(ctx context.Context, id string, send func(ctx context.Context, address string) error) error {
	return a.retry(ctx, 0, func(ctx context.Context) error {
		address, err := a.findCoordinator(ctx, GroupCoordinator, id)
		if err != nil {
			return err
		}
		return send(ctx, address)
	})
}

func (a *Admin) describeConsumerGroup(ctx context.Context, address, id string) (members []GroupMember, _ error) {
	response, err := sendKmsgRequest[*kmsg.ConsumerGroupDescribeResponse](ctx, a, address, requestTimeout, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{id}}, 0, 1)
	if err != nil {
		return nil, err
	} else if len(response.Groups) != 1 {
		return nil, errIncompleteResponse
	}
	group := response.Groups[0]
	for _, m := range group.Members {
		member := GroupMember{ID: m.MemberID, IsReconciled: m.MemberEpoch == group.Epoch, Partitions: map[string][]int32{}}
		for _, topic := range m.Assignment.TopicPartitions {
			member.Partitions[topic.Topic] = topic.Partitions
		}
		members = append(members, member)
	}
	return members, ErrorForCode(group.ErrorCode, "")
}

func (a *Admin) describeShareGroup(ctx context.Context, address, id string) (members []GroupMember, _ error) {
	response, err := sendKmsgRequest[*kmsg.ShareGroupDescribeResponse](ctx, a, address, requestTimeout, &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{id}}, 1, 1)
	if err != nil {
		return nil, err
	} else if len(response.Groups) != 1 {
		return nil, errIncompleteResponse
	}
	group := response.Groups[0]
	for _, m := range group.Members {
		member := GroupMember{ID: m.MemberID, IsReconciled: m.MemberEpoch == group.GroupEpoch, Partitions: map[string][]int32{}}
		for _, topic := range m.Assignment.TopicPartitions {
			member.Partitions[topic.Topic] = topic.Partitions
		}
		members = append(members, member)
	}
	return members, ErrorForCode(group.ErrorCode, "")
}

// removeHeartbeatMembers sends the last heartbeat of each member of a consumer or share group. It does nothing to a
// classic group. A member's own error code is ignored: it may have left since.
func (a *Admin) removeHeartbeatMembers(ctx context.Context, address, id string) error {
	const leaveEpoch = -1
	consumers, consumerErr := a.describeConsumerGroup(ctx, address, id)
	shareConsumers, shareErr := a.describeShareGroup(ctx, address, id)
	var requests []kmsg.Request
	for _, m := range consumers {
		requests = append(requests, &kmsg.ConsumerGroupHeartbeatRequest{Group: id, MemberID: m.ID, MemberEpoch: leaveEpoch, RebalanceTimeoutMillis: -1})
	}
	for _, m := range shareConsumers {
		requests = append(requests, &kmsg.ShareGroupHeartbeatRequest{GroupID: id, MemberID: m.ID, MemberEpoch: leaveEpoch})
	}
	for _, request := range requests {
		if _, err := sendKmsgRequest[kmsg.Response](ctx, a, address, requestTimeout, request, 1, 1); err != nil {
			return err
		}
	}
	for _, err := range []error{consumerErr, shareErr} {
		if kerr.IsRetriable(err) {
			return err
		}
	}
	return nil
}

// The group configs that ConfigureShareGroup sets.
const shareOffsetResetKey, shareIsolationKey = "share.auto.offset.reset", "share.isolation.level"

// ConfigureShareGroup makes a new share group start at the log start offsets, with the given isolation level. It returns
// when every broker has that configuration, which outlives the group until DeleteShareGroupConfig.
func (a *Admin) ConfigureShareGroup(ctx context.Context, id string, isolation config.Isolation) error {
	const earliest = "earliest"
	if err := a.alterShareGroupConfig(ctx, id, kmsg.IncrementalAlterConfigOpSet, new(earliest), new(string(isolation))); err != nil {
		return err
	}
	m, err := a.FetchMetadata(ctx)
	for _, broker := range m.sortedBrokers() {
		err = errors.Join(err, a.retry(ctx, 0, func(ctx context.Context) error {
			values, err := a.describeConfig(ctx, broker.Address, kmsg.ConfigResourceTypeGroupConfig, id)
			if err == nil && values[shareOffsetResetKey] != earliest {
				return fmt.Errorf("broker %d lacks %s=%s", broker.ID, shareOffsetResetKey, earliest)
			}
			return err
		}))
	}
	return wrapError(addACLHint(err, "DescribeConfigs", "group "+id), "configuring share group %s", id)
}

// DeleteShareGroupConfig undoes ConfigureShareGroup.
func (a *Admin) DeleteShareGroupConfig(ctx context.Context, id string) error {
	return a.alterShareGroupConfig(ctx, id, kmsg.IncrementalAlterConfigOpDelete, nil, nil)
}

func (a *Admin) alterShareGroupConfig(ctx context.Context, id string, op kmsg.IncrementalAlterConfigOp, offsetReset, isolation *string) error {
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: id,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: shareOffsetResetKey, Op: op, Value: offsetReset}, {Name: shareIsolationKey, Op: op, Value: isolation}},
	}}}
	err := a.sendToCoordinator(ctx, id, func(ctx context.Context, address string) error {
		response, err := sendKmsgRequest[*kmsg.IncrementalAlterConfigsResponse](ctx, a, address, slowRequestTimeout, request, 0, 1)
		if err != nil {
			return err
		} else if len(response.Resources) != 1 {
			return errIncompleteResponse
		}
		return ErrorForCode(response.Resources[0].ErrorCode, "")
	})
	return wrapError(addACLHint(err, "AlterConfigs", "group "+id), "changing the configuration of share group %s", id)
}
