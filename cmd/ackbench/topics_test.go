package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafka"
)

// These script commands act as other clients of the cluster in $B.

func newScriptAdmin(ts *testscript.TestScript) *kafka.Admin {
	dialer, err := kafka.NewDialer(strings.Split(ts.Getenv("B"), ","), kafka.Properties{})
	ts.Check(err)
	admin := kafka.NewAdmin(dialer)
	ts.Defer(admin.Close)
	return admin
}

func newScriptClient(ts *testscript.TestScript) *kgo.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(ts.Getenv("B"), ",")...), kgo.DisableClientMetrics())
	ts.Check(err)
	ts.Defer(client.Close)
	return client
}

func parseIntArgument(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

// create-topic TOPIC REPLICAS [KEY=VALUE...] creates a topic with one partition.
func createTopic(ts *testscript.TestScript, args []string) {
	spec := kafka.TopicSpec{Name: args[0], Partitions: 1, ReplicationFactor: parseIntArgument(ts, args[1]), Config: map[string]string{}}
	for _, pair := range args[2:] {
		key, value, _ := strings.Cut(pair, "=")
		spec.Config[key] = value
	}
	admin := newScriptAdmin(ts)
	ts.Check(admin.CreateTopic(context.Background(), spec))
	_, err := admin.WaitForTopic(context.Background(), spec.Name)
	ts.Check(err)
}

// produce-records TOPIC N produces N records without ackbench's record ID, and prints the log end offset.
func produceForeignRecords(ts *testscript.TestScript, args []string) {
	var records []*kgo.Record
	for i := range parseIntArgument(ts, args[1]) {
		records = append(records, &kgo.Record{Topic: args[0], Key: []byte("foreign"), Value: []byte(strings.Repeat("x", i%200))})
	}
	ts.Check(newScriptClient(ts).ProduceSync(context.Background(), records...).FirstErr())
	endOffsets, err := newScriptAdmin(ts).ListOffsets(context.Background(), args[0], kafka.LogEndOffset)
	ts.Check(err)
	fmt.Fprintln(ts.Stdout(), "log end offset", endOffsets[0])
}

// await-resources N PREFIX waits until exactly N topics and consumer groups have a name that starts with PREFIX.
func waitForResourceCount(ts *testscript.TestScript, args []string) {
	client := newScriptClient(ts)
	waitUntil(ts, args[0]+" topics and groups", func() bool {
		metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(context.Background(), client)
		ts.Check(err)
		groups, err := kmsg.NewPtrListGroupsRequest().RequestWith(context.Background(), client)
		ts.Check(err)
		var names []string
		for _, topic := range metadata.Topics {
			names = append(names, *topic.Topic)
		}
		for _, group := range groups.Groups {
			names = append(names, group.Group)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, args[1]) })
		return len(names) == parseIntArgument(ts, args[0])
	})
}

// await-open-transaction true|false TOPIC waits until the last stable offset is, or is not, below the high watermark.
func waitForOpenTransaction(ts *testscript.TestScript, args []string) {
	admin := newScriptAdmin(ts)
	waitUntil(ts, "the transaction", func() bool {
		highWatermarks, err := admin.ListOffsets(context.Background(), args[1], kafka.HighWatermark)
		ts.Check(err)
		lastStableOffsets, err := admin.ListOffsets(context.Background(), args[1], kafka.LastStableOffset)
		ts.Check(err)
		return strconv.FormatBool(lastStableOffsets[0] < highWatermarks[0]) == args[0]
	})
}
