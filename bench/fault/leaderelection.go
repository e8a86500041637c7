package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

// leaderElection moves the leadership of each partition of Topics[0] to its next replica. No data is copied.
var leaderElection = Fault{Name: config.LeaderElection, injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
	topic, err := ic.Admin.WaitForTopic(ctx, ic.Topics[0])
	if err != nil {
		return "", err
	}
	var originalReplicas, rotatedReplicas [][]int32
	for _, p := range topic.Partitions {
		if len(p.Replicas) < 2 {
			return "", errors.New("a partition with one replica has no other leader to elect")
		}
		next := slices.Index(p.Replicas, p.Leader) + 1
		originalReplicas, rotatedReplicas = append(originalReplicas, p.Replicas), append(rotatedReplicas, slices.Concat(p.Replicas[next:], p.Replicas[:next]))
	}
	ic.undo = func(ctx context.Context) error { return ic.moveLeaders(ctx, originalReplicas) }
	if err := ic.moveLeaders(ctx, rotatedReplicas); err != nil {
		if brokerErr, isBrokerErr := errors.AsType[kafka.BrokerError](err); isBrokerErr && !kerr.IsRetriable(brokerErr) {
			ic.undo = nil // the request to move the leaders back would be rejected too
		}
		if errors.Is(err, kerr.ClusterAuthorizationFailed) {
			err = fmt.Errorf("%w; it needs the ACL Alter on the cluster", err)
		}
		return "", err
	}
	_ = wait.Sleep(ctx, min(time.Second, time.Until(ic.LoadEndTime)/4)) // lets clients discover the new leaders before undo moves them back
	return fmt.Sprintf("The leaders of %d partitions moved to other replicas, and back.", len(rotatedReplicas)), nil
}}

// moveLeaders assigns replicas to Topics[0], and waits until each partition's first replica is its leader.
func (ic *InjectionContext) moveLeaders(ctx context.Context, replicas [][]int32) error {
	topic := ic.Topics[0]
	if err := ic.reassignPartitions(ctx, topic, replicas); err != nil {
		return err
	}
	partitions := make([]int32, len(replicas))
	for i := range partitions {
		partitions[i] = int32(i)
	}
	if err := ic.ElectLeaders(ctx, PreferredElection, topic, partitions...); err != nil {
		return err
	}
	return WaitUntil(ctx, "the leaders of "+topic+" to move", func(ctx context.Context) bool {
		metadata, err := ic.Admin.FetchMetadata(ctx, topic)
		return err == nil && slices.EqualFunc(metadata.Topics[topic].Partitions, replicas, func(p kafka.Partition, assigned []int32) bool { return p.Leader == assigned[0] })
	})
}
