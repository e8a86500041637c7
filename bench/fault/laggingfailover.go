package fault

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/wait"
)

// followerPauseDuration is far below replica.lag.time.max.ms, so the followers stay in the ISR and can be elected.
const followerPauseDuration = time.Second

// laggingFailover kills a leader whose log is ahead of its followers', which loses records with acks=1.
var laggingFailover = Fault{Name: config.LaggingFailover, injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
	for _, id := range ic.followerIDs() {
		if err := ic.Local.Broker(id).Pause(); err != nil {
			return "", err
		}
	}
	if wait.Sleep(ctx, followerPauseDuration) != nil {
		return "", context.Cause(ctx)
	}
	logEndOffset, err := ic.fetchTargetOffset(ctx, debuggingReplicaID)
	if err != nil {
		return "", err
	}
	highWatermark, err := ic.fetchTargetOffset(ctx, consumerReplicaID)
	if err != nil {
		return "", err
	}
	ic.targetBroker().Kill()
	for _, id := range ic.followerIDs() {
		if err := ic.Local.Broker(id).Resume(); err != nil {
			return "", err
		}
	}
	leaderChange, err := ic.waitForLeaderChange(ctx, ic.Cluster)
	return fmt.Sprintf("The followers stalled for %v and broker %d was killed, about %d records ahead of them; %s.",
		followerPauseDuration, ic.target.Leader, max(logEndOffset-highWatermark, 0), leaderChange), err
}}

// ListOffsets returns the high watermark to consumerReplicaID, and the log end offset to debuggingReplicaID.
const consumerReplicaID, debuggingReplicaID = -1, -2

// fetchTargetOffset returns the target partition's latest offset for replicaID. It queries only the target broker,
// because the other brokers may be paused.
func (ic *InjectionContext) fetchTargetOffset(ctx context.Context, replicaID int32) (int64, error) {
	const version, latest = 2, -1
	conn, err := ic.Dialer.Dial(ctx, ic.targetBroker().Address())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	response, err := conn.Request(ctx, &kmsg.ListOffsetsRequest{Version: version, ReplicaID: replicaID, Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: ic.Topics[0], Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: ic.Partition, Timestamp: latest}}},
	}})
	if err != nil {
		return 0, err
	}
	for _, topic := range response.(*kmsg.ListOffsetsResponse).Topics {
		for _, p := range topic.Partitions {
			return p.Offset, toBrokerError(p.ErrorCode, nil)
		}
	}
	return 0, errors.New("the leader returned no offset")
}
