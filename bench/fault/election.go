package fault

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafka"
)

// ElectionType is the election type of an ElectLeaders request, with its wire value.
type ElectionType int8

const (
	// PreferredElection elects a partition's first replica, which must be in the ISR.
	PreferredElection ElectionType = iota
	// UncleanElection elects any live replica of a leaderless partition, even one outside the ISR.
	UncleanElection
)

// ElectLeaders sends an ElectLeaders request for partitions of topic. ELECTION_NOT_NEEDED is not an error.
func (c *Cluster) ElectLeaders(ctx context.Context, kind ElectionType, topic string, partitions ...int32) error {
	request := kmsg.NewPtrElectLeadersRequest()
	request.ElectionType = int8(kind)
	request.Topics = []kmsg.ElectLeadersRequestTopic{{Topic: topic, Partitions: partitions}}
	return c.sendElectLeaders(ctx, request)
}

// ElectPreferredLeaders runs a preferred leader election for every partition, so that the failovers of one trial do not skew
// the next.
func (c *Cluster) ElectPreferredLeaders(ctx context.Context) error {
	return c.sendElectLeaders(ctx, kmsg.NewPtrElectLeadersRequest())
}

func (c *Cluster) sendElectLeaders(ctx context.Context, request *kmsg.ElectLeadersRequest) error {
	return c.withClient(ctx, "electing leaders", func(client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				if err := toBrokerError(p.ErrorCode, p.ErrorMessage); err != nil && !errors.Is(err, kerr.ElectionNotNeeded) {
					return err
				}
			}
		}
		return toBrokerError(response.ErrorCode, nil)
	})
}

// reassignPartitions assigns replicas[i] to partition i of topic. The first replica becomes the preferred leader.
func (c *Cluster) reassignPartitions(ctx context.Context, topic string, replicas [][]int32) error {
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	requestTopic := kmsg.AlterPartitionAssignmentsRequestTopic{Topic: topic}
	for i, brokers := range replicas {
		requestTopic.Partitions = append(requestTopic.Partitions, kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: int32(i), Replicas: brokers})
	}
	request.Topics = append(request.Topics, requestTopic)
	return c.withClient(ctx, "reordering the replicas of "+topic, func(client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				if err := toBrokerError(p.ErrorCode, p.ErrorMessage); err != nil {
					return err
				}
			}
		}
		return toBrokerError(response.ErrorCode, response.ErrorMessage)
	})
}

// withClient calls fn with a temporary franz-go client, which finds the controller and negotiates API versions.
// It redacts any error and prefixes it with operation.
func (c *Cluster) withClient(ctx context.Context, operation string, fn func(*kgo.Client) error) error {
	client, err := kgo.NewClient(append(c.Dialer.ClientOptions(), kgo.WithContext(ctx))...)
	if err == nil {
		defer client.Close()
		err = fn(client)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", operation, c.Dialer.Redact(err))
	}
	return nil
}

func toBrokerError(code int16, message *string) error {
	if message == nil {
		return kafka.ErrorForCode(code, "")
	}
	return kafka.ErrorForCode(code, *message)
}
