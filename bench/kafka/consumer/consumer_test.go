package consumer_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/consumer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startCluster returns a Config that starts at offset 2 of a topic with two partitions of three records each.
func startCluster(t *testing.T) (*kfake.Cluster, *kafka.Admin, consumer.Config) {
	cluster := must(kfake.NewCluster(kfake.SeedTopics(2, "t")))
	t.Cleanup(cluster.Close)
	dialer := must(kafka.NewDialer(cluster.ListenAddrs(), kafka.Properties{}))
	admin := kafka.NewAdmin(dialer)
	t.Cleanup(admin.Close)
	client := must(kgo.NewClient(append(dialer.ClientOptions(), kgo.RecordPartitioner(kgo.ManualPartitioner()))...))
	defer client.Close()
	for i := range int32(6) {
		must(client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: i % 2}).First())
	}
	return cluster, admin, consumer.Config{
		Dialer: dialer, Settings: config.Defaults().Consumer, PartitionCounts: map[string]int{"t": 2},
		GetStartOffset: func(string, int32) int64 { return 2 },
	}
}

func TestMembersConsumeFromTheStartOffset(t *testing.T) {
	for group, memberCount := range map[string]int{"": 1, "g": 2} {
		_, admin, cfg := startCluster(t)
		cfg.Group = group
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		members := must(consumer.Join(ctx, admin, slices.Repeat([]consumer.Config{cfg}, memberCount)...))
		var offsets []int64
		for i, member := range members {
			for len(offsets) < 2*(i+1)/memberCount && ctx.Err() == nil {
				member.PollFetches(ctx).EachRecord(func(r *kgo.Record) { offsets = append(offsets, r.Offset) })
			}
		}
		if expected := []int64{2, 2}; !slices.Equal(offsets, expected) {
			t.Errorf("group %q: got offsets %v, expected %v", group, offsets, expected)
		}
		consumer.CloseAll(members...)
		cancel()
	}
}

func TestJoinErrors(t *testing.T) {
	cluster, admin, cfg := startCluster(t)
	cfg.Group = "g"
	if _, err := consumer.Join(t.Context(), admin, cfg, cfg, cfg); err == nil || !strings.Contains(err.Error(), "3 members cannot share 2 partitions") {
		t.Errorf("with too many members: got %v", err)
	}
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	if _, err := consumer.Join(t.Context(), admin, cfg); !errors.Is(err, kerr.GroupAuthorizationFailed) {
		t.Errorf("without the group ACL: got %v", err)
	}
}
