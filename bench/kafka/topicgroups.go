package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// ListTopicGroups returns the consumer groups that have committed offsets for topic or subscribe to it. Brokers omit
// the groups that the principal may not describe. With an error, the list may be incomplete.
func (a *Admin) ListTopicGroups(ctx context.Context, topic Topic) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, slowRequestTimeout)
	defer cancel()
	// The client routes each group to its coordinator. Later versions of OffsetFetch take topic ids.
	client, err := kgo.NewClient(append(a.dialer.ClientOptions(), kgo.MaxVersions(kversion.V3_9_0()))...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	listed, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, client)
	if err == nil {
		err = ErrorForCode(listed.ErrorCode, "")
	}
	if err != nil || len(listed.Groups) == 0 {
		return nil, wrapError(err, "listing consumer groups")
	}
	var all []string
	for _, group := range listed.Groups {
		all = append(all, group.Group)
	}
	committed, committedErr := filterCommittedGroups(ctx, client, all, topic)
	subscribed, subscribedErr := filterSubscribedGroups(ctx, client, all, topic.Name)
	groups := slices.Compact(slices.Sorted(slices.Values(append(committed, subscribed...))))
	return groups, wrapError(errors.Join(committedErr, subscribedErr), "describing consumer groups")
}

func filterCommittedGroups(ctx context.Context, client *kgo.Client, groups []string, topic Topic) (matching []string, err error) {
	partitions := kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Name}
	for _, p := range topic.Partitions {
		partitions.Partitions = append(partitions.Partitions, p.Index)
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	for _, name := range groups {
		group := kmsg.NewOffsetFetchRequestGroup()
		group.Group, group.Topics = name, []kmsg.OffsetFetchRequestGroupTopic{partitions}
		request.Groups = append(request.Groups, group)
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	isCommitted := func(p kmsg.OffsetFetchResponseGroupTopicPartition) bool { return p.ErrorCode == 0 && p.Offset >= 0 }
	for _, group := range response.Groups {
		if len(group.Topics) > 0 && slices.ContainsFunc(group.Topics[0].Partitions, isCommitted) {
			matching = append(matching, group.Group)
		}
	}
	return matching, nil
}

func filterSubscribedGroups(ctx context.Context, client *kgo.Client, groups []string, topic string) (matching []string, err error) {
	response, err := (&kmsg.DescribeGroupsRequest{Groups: groups}).RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	isSubscribed := func(member kmsg.DescribeGroupsResponseGroupMember) bool {
		var subscription kmsg.ConsumerMemberMetadata
		return subscription.ReadFrom(member.ProtocolMetadata) == nil && slices.Contains(subscription.Topics, topic)
	}
	for _, group := range response.Groups {
		if slices.ContainsFunc(group.Members, isSubscribed) {
			matching = append(matching, group.Group)
		}
	}
	return matching, nil
}
