package main

import (
	"encoding/json"
	"flag"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafkatest/discard"
)

// TestScripts needs no Java: a script that needs a cluster starts a discard broker or a kfake cluster.
func TestScripts(t *testing.T) {
	t.Parallel()
	examples, err := filepath.Abs(filepath.Join("..", "..", "examples"))
	if err != nil {
		t.Fatal(err)
	}
	runScripts(t, "fake", map[string]string{"EXAMPLES": examples, "JAVA_HOME": "no-java"}, map[string]scriptCommand{
		"discard": startDiscardBroker, "check-counts": checkDiscardCounts, "kfake": startFakeCluster, "select-closed-port": selectClosedPort,
	})
}

// discard [FLAGS] starts a broker that only counts records, and sets $B to its address. FLAGS set fields of discard.Config.
func startDiscardBroker(ts *testscript.TestScript, args []string) {
	flags := flag.NewFlagSet("discard", flag.ContinueOnError)
	var config discard.Config
	flags.DurationVar(&config.Delay, "delay", 0, "")
	flags.DurationVar(&config.StallAfter, "stall-after", 0, "")
	flags.DurationVar(&config.StallFor, "stall-for", 0, "")
	flags.DurationVar(&config.DisconnectAfter, "disconnect-after", 0, "")
	flags.DurationVar(&config.DisconnectFor, "disconnect-for", 0, "")
	flags.Float64Var(&config.MaxRecordsPerSec, "limit", 0, "")
	errorCode := flags.Int("reject", 0, "")
	ts.Check(flags.Parse(args))
	config.ErrorCode = int16(*errorCode)
	broker, err := discard.Start(config)
	ts.Check(err)
	ts.Defer(broker.Close)
	ts.Setenv("B", broker.Addrs()[0])
	ts.Value(scriptStateKey{}).(*scriptState).discard = broker
}

// check-counts CONDITION... requires the discard broker's Counts to match every condition.
func checkDiscardCounts(ts *testscript.TestScript, args []string) {
	counts, err := json.Marshal(ts.Value(scriptStateKey{}).(*scriptState).discard.Counts())
	ts.Check(err)
	if !flattenJSON(ts, counts).matchesAll(ts, args) {
		ts.Fatalf("the broker counted %s", counts)
	}
}

// kfake [REPLICAS] starts three brokers that store records, and sets $B to their addresses.
// REPLICAS is the only replication factor that their topic creation policy allows.
func startFakeCluster(ts *testscript.TestScript, args []string) {
	cluster, err := kfake.NewCluster(kfake.ClusterID(ts.Name() + strings.Join(args, "")))
	ts.Check(err)
	ts.Defer(cluster.Close)
	ts.Setenv("B", strings.Join(cluster.ListenAddrs(), ","))
	if len(args) == 0 {
		return
	}
	allowed := int16(parseIntArgument(ts, args[0]))
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{
			Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("replication factor must be " + args[0]),
		}}
		return response, nil, topic.ReplicationFactor != allowed
	})
}

// select-closed-port sets $B to a loopback address on which nothing listens.
func selectClosedPort(ts *testscript.TestScript, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv("B", listener.Addr().String())
	ts.Check(listener.Close())
}
