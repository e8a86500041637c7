package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// RemoveGroupMembers removes every member from a group. A group cannot be deleted while it has
// members, and the coordinator keeps those of a killed process until their session.timeout.ms has passed.
func (a *Admin) RemoveGroupMembers(ctx context.Context, id string) error {
	err := a.sendToCoordinator(ctx, id, func(ctx context.Context, address string) error {
		if err := a.removeHeartbeatMembers(ctx, address, id); err != nil {
			return err
		}
		described, err := sendKmsgRequest[*kmsg.DescribeGroupsResponse](ctx, a, address, requestTimeout, &kmsg.DescribeGroupsRequest{Groups: []string{id}}, 0, 5)
		if err != nil {
			return err
		} else if len(described.Groups) != 1 {
			return errIncompleteResponse
		}
		group, request := described.Groups[0], &kmsg.LeaveGroupRequest{Group: id}
		if err := ErrorForCode(group.ErrorCode, ""); err != nil || len(group.Members) == 0 {
			return err
		}
		for _, member := range group.Members {
			request.Members = append(request.Members, kmsg.LeaveGroupRequestMember{MemberID: member.MemberID, InstanceID: member.InstanceID})
		}
		// Version 3 is the first with a list of members. A member's own error code is ignored: it may have left since.
		response, err := sendKmsgRequest[*kmsg.LeaveGroupResponse](ctx, a, address, requestTimeout, request, 3, 5)
		if err != nil {
			return err
		}
		return ErrorForCode(response.ErrorCode, "")
	})
	return wrapError(addACLHint(err, "Read", "group "+id), "removing the members of group %s", id)
}
