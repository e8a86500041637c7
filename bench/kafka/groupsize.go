package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CountGroupMembers returns the number of members of an existing group with the classic or the consumer protocol.
func (a *Admin) CountGroupMembers(ctx context.Context, id string) (memberCount int, _ error) {
	err := a.retry(ctx, 0, func(ctx context.Context) error {
		address, err := a.findCoordinator(ctx, GroupCoordinator, id)
		if err != nil {
			return err
		}
		// Up to version 5, DescribeGroups reports a group of another protocol as one without members.
		classic, err := sendKmsgRequest[*kmsg.DescribeGroupsResponse](ctx, a, address, requestTimeout, &kmsg.DescribeGroupsRequest{Groups: []string{id}}, 0, 5)
		if err != nil {
			return err
		} else if len(classic.Groups) != 1 {
			return errIncompleteResponse
		}
		if memberCount = len(classic.Groups[0].Members); memberCount > 0 || classic.Groups[0].ErrorCode != 0 {
			return ErrorForCode(classic.Groups[0].ErrorCode, "")
		}
		consumer, err := sendKmsgRequest[*kmsg.ConsumerGroupDescribeResponse](ctx, a, address, requestTimeout, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{id}}, 0, 1)
		if err != nil {
			return err
		} else if len(consumer.Groups) != 1 {
			return errIncompleteResponse
		}
		memberCount = len(consumer.Groups[0].Members)
		return ErrorForCode(consumer.Groups[0].ErrorCode, "")
	})
	if errors.Is(err, errUnsupportedAPI) || errors.Is(err, kerr.UnsupportedVersion) || errors.Is(err, kerr.GroupIDNotFound) {
		return 0, nil // an empty classic group
	}
	return memberCount, wrapError(addACLHint(err, "Describe", "group "+id), "describing group %s", id)
}
