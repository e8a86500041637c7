package main

import (
	"context"
	"flag"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TestSafetyScripts covers what a run may do to a user's topics and disks.
func TestSafetyScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "safety", map[string]string{"JAVA_HOME": "no-java"}, map[string]scriptCommand{
		"start-brokers": startSafetyCluster, "commit-offsets": commitOffsets,
	})
}

// start-brokers [-free SIZE] [-shrink SIZE] [-forbid KEY] [-auto-create] [-transaction-replicas N] starts three kfake
// brokers and sets $B to their addresses.
// They report -free bytes of one shared disk, less -shrink for each produce request, or else deny DescribeLogDirs.
// Their policy rejects topics that set -forbid.
func startSafetyCluster(ts *testscript.TestScript, args []string) {
	var free atomic.Int64
	var shrink uint64
	flags := flag.NewFlagSet("brokers", flag.ContinueOnError)
	flags.Func("free", "", func(text string) error {
		size, err := humanize.ParseBytes(text)
		free.Store(int64(size))
		return err
	})
	flags.Func("shrink", "", func(text string) (err error) {
		shrink, err = humanize.ParseBytes(text)
		return err
	})
	forbiddenKey, autoCreate := flags.String("forbid", "", ""), flags.Bool("auto-create", false, "")
	transactionReplicas := flags.String("transaction-replicas", "", "")
	ts.Check(flags.Parse(args))
	var options []kfake.Opt
	if *transactionReplicas != "" {
		options = append(options, kfake.BrokerConfigs(map[string]string{"transaction.state.log.replication.factor": *transactionReplicas}))
	}
	if *autoCreate {
		options = append(options, kfake.AllowAutoTopicCreation(), kfake.BrokerConfigs(map[string]string{"auto.create.topics.enable": "true"}))
	}
	cluster, err := kfake.NewCluster(options...)
	ts.Check(err)
	ts.Defer(cluster.Close)
	ts.Setenv("B", strings.Join(cluster.ListenAddrs(), ","))

	denied := free.Load() == 0
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		switch request := request.(type) {
		case *kmsg.ProduceRequest:
			free.Add(-int64(shrink))
		case *kmsg.DescribeLogDirsRequest:
			response := request.ResponseKind().(*kmsg.DescribeLogDirsResponse)
			if denied || request.Topics == nil { // nil asks for every partition, which is too costly to poll
				response.ErrorCode = kerr.ClusterAuthorizationFailed.Code
			} else {
				response.Dirs = []kmsg.DescribeLogDirsResponseDir{{TotalBytes: 100e9, UsableBytes: max(free.Load(), 0)}}
			}
			return response, nil, true
		case *kmsg.CreateTopicsRequest:
			topic := request.Topics[0]
			response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
			response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code}}
			return response, nil, slices.ContainsFunc(topic.Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == *forbiddenKey })
		}
		return nil, nil, false
	})
}

// commit-offsets GROUP TOPIC makes a member of GROUP consume from TOPIC, commit its offsets and leave.
func commitOffsets(ts *testscript.TestScript, args []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(ts.Getenv("B"), ",")...), kgo.ConsumerGroup(args[0]), kgo.ConsumeTopics(args[1]))
	ts.Check(err)
	defer client.Close()
	ts.Check(client.CommitRecords(context.Background(), client.PollFetches(context.Background()).Records()...))
}

func TestShardsCheckTheTopicBeforeAnyWrites(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	client := mustSucceed(kgo.NewClient(kgo.SeedBrokers(r.brokers...)))(t)
	defer client.Close()
	mustSucceed((&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "orders", NumPartitions: 1, ReplicationFactor: 1}}}).RequestWith(r.ctx, client))(t)
	const line = "run --topic orders --workload produce --acks 1 --rate 1k --num-records 10 --warmup 0 --repeat 1 --topic-prefix "
	r.requireExit(exitSuccess, "", r.startShards(2, line+"first-")...)
	r.requireExit(exitSuccess, "", r.startShards(2, line+"second-")...) // it finds the records of both earlier shards
	mustSucceed(client.ProduceSync(r.ctx, &kgo.Record{Topic: "orders", Value: []byte("order")}).First())(t)
	allowed := r.startProcess("%sthird- --shard 0/2 --allow-nonempty-topic --shard-wait 1s", line)
	r.requireExit(exitUsage, "--allow-nonempty-topic", r.startProcess("%sthird- --shard 1/2", line))
	r.requireExit(exitInconclusive, "", allowed)
	if count := len(r.consumeAll("orders")); count != 21 {
		t.Errorf("the topic has %d records, expected 21", count)
	}
}
