package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/cluster/local"
	"ackbench/bench/kafkatest/secured"
)

// TestCommandsOnKafka has every test of this package that needs real Kafka. Each subtest has one cluster at a time.
// prove is first because `make test` runs other packages' clusters beside it, and it has no fixed durations.
func TestCommandsOnKafka(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real Kafka")
	}
	t.Run("prove", testProve)
	t.Run("three brokers", testThreeBrokerCluster)
	t.Run("secured", testSecuredCluster)

	// In the remaining subtests, ackbench starts the cluster itself.
	t.Run("older", func(t *testing.T) {
		env := getKafkaEnv()
		delete(env, "KAFKA_HOME")
		runScripts(t, "older", env, nil)
	})
	t.Run("main", func(t *testing.T) {
		runScripts(t, "main", getKafkaEnv(), map[string]scriptCommand{"check-no-java": checkNoJavaProcess, "kill-java": killJavaProcess})
	})
	t.Run("faults with acks=1", testFaultsWithLeaderAcks)
	t.Run("faults with acks=all", testFaultsWithAllAcks)
}

// getKafkaEnv returns the environment variables with which a script finds Java and Kafka's jars.
func getKafkaEnv() map[string]string {
	env := map[string]string{}
	for _, name := range []string{"HOME", "USERPROFILE", "LocalAppData", "XDG_CACHE_HOME", "JAVA_HOME", "KAFKA_HOME"} {
		env[name] = os.Getenv(name)
	}
	return env
}

func startSharedCluster(t *testing.T, config secured.Config) *secured.Cluster {
	cluster, err := secured.Start(t.Context(), t.TempDir(), config)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, cluster.Close()) })
	return cluster
}

// listJavaProcesses returns the Java processes that a script started. They inherit its $WORK.
func listJavaProcesses(ts *testscript.TestScript) []*process.Process {
	processes, err := process.Processes()
	ts.Check(err)
	return slices.DeleteFunc(processes, func(p *process.Process) bool {
		name, _ := p.Name()
		variables, _ := p.Environ()
		return !strings.HasPrefix(name, "java") || !strings.Contains(strings.Join(variables, "\n"), ts.Getenv("WORK"))
	})
}

// check-no-java requires every Java process of the script to have exited.
func checkNoJavaProcess(ts *testscript.TestScript, _ []string) {
	if remaining := listJavaProcesses(ts); len(remaining) > 0 {
		ts.Fatalf("processes %v outlived the run", remaining)
	}
}

// kill-java kills one Java process of the script.
func killJavaProcess(ts *testscript.TestScript, _ []string) {
	ts.Check(listJavaProcesses(ts)[0].Kill())
}

// testThreeBrokerCluster runs the tests that can share a cluster. On its plaintext listener, clients are super users.
func testThreeBrokerCluster(t *testing.T) {
	cluster := startSharedCluster(t, secured.Config{BrokerCount: 3, Authorizer: true, Settings: map[string]string{
		// Compaction and retention must take effect within a trial.
		"log.retention.check.interval.ms": "100", "log.initial.task.delay.ms": "0", "log.cleaner.backoff.ms": "100",
	}})
	t.Run("scripts", func(t *testing.T) {
		env := getKafkaEnv()
		env["B"] = strings.Join(cluster.BootstrapServers(), ",")
		runScripts(t, "kafka", env, map[string]scriptCommand{
			"dump-log": func(ts *testscript.TestScript, args []string) { dumpLog(ts, cluster.Cluster, args[0]) },
		})
	})
	t.Run("shards", func(t *testing.T) { testShardsOnCluster(t, cluster) })
	t.Run("fault command", func(t *testing.T) { testFaultCommands(t, cluster.BootstrapServers()[0]) })
}

var dumpedBatchPattern = regexp.MustCompile(`count: (\d+) baseSequence: (-?\d+) .* producerId: (-?\d+) .* isTransactional: (\w+) isControl: (\w+)|endTxnMarker: (\w+)`)

// dumpLog prints as JSON what Kafka's own DumpLogSegments finds in a topic's only partition: the records by
// kind, the producer ids, the markers, and the batches whose sequence does not follow the last.
func dumpLog(ts *testscript.TestScript, cluster *local.Cluster, topic string) {
	var segments []string
	for _, broker := range cluster.Brokers() {
		found, err := filepath.Glob(filepath.Join(broker.LogDir(), topic+"-0", "*.log"))
		ts.Check(err)
		segments = append(segments, found...)
	}
	tool, err := local.NewToolCommand(context.Background(), "", "org.apache.kafka.tools.DumpLogSegments", "--deep-iteration", "--files", strings.Join(segments, ","))
	ts.Check(err)
	output, err := tool.CombinedOutput()
	if err != nil {
		ts.Fatalf("%v: %s", err, output)
	}
	counts, nextSequence := map[string]int{}, map[string]int{}
	for _, m := range dumpedBatchPattern.FindAllStringSubmatch(string(output), -1) {
		id, transactional, control, marker := m[3], m[4] == "true", m[5] == "true", m[6]
		switch {
		case marker != "":
			counts[marker]++
		case control:
			nextSequence[id] = 0 // under transactions v2, each transaction has an epoch of its own
		case id == "-1":
			counts["plain"] += parseIntArgument(ts, m[1])
		default:
			if parseIntArgument(ts, m[2]) != nextSequence[id] {
				counts["gaps"]++
			}
			nextSequence[id] += parseIntArgument(ts, m[1])
			counts[map[bool]string{false: "idempotent", true: "transactional"}[transactional]] += parseIntArgument(ts, m[1])
		}
	}
	fmt.Fprintf(ts.Stdout(), `{"plain": %d, "idempotent": %d, "transactional": %d, "commits": %d, "aborts": %d, "gaps": %d, "ids": %d}`,
		counts["plain"], counts["idempotent"], counts["transactional"], counts["COMMIT"], counts["ABORT"], counts["gaps"], len(nextSequence))
}

// testSecuredCluster has one broker, short SASL sessions, and a user who has only the ACLs that a script adds.
func testSecuredCluster(t *testing.T) {
	cluster := startSharedCluster(t, secured.Config{
		SessionLifetime: 3 * time.Second, Authorizer: true, Settings: map[string]string{"quota.window.num": "2"},
	})
	env := getKafkaEnv()
	env["B"], env["FILES"], env["PASSWORD"] = cluster.BootstrapServers()[0], cluster.Dir, secured.Password
	env["TLS"], env["CLEAR"] = cluster.Addresses(secured.ListenerTLS)[0], cluster.Addresses(secured.ListenerSASLPlaintext)[0]
	runScripts(t, "secured", env, map[string]scriptCommand{
		// add-acl RESOURCE PREFIX OPERATION...
		"add-acl": func(ts *testscript.TestScript, args []string) {
			resource, err := kmsg.ParseACLResourceType(args[0])
			ts.Check(err)
			for _, name := range args[2:] {
				operation, err := kmsg.ParseACLOperation(name)
				ts.Check(err)
				ts.Check(cluster.AddACL(t.Context(), operation, resource, args[1]))
			}
		},
		// check-no-secrets DIR [TEXT...] is check-absent for TEXT and the cluster's secrets.
		"check-no-secrets": func(ts *testscript.TestScript, args []string) {
			checkTextAbsent(ts, append(args, cluster.Secrets()...))
		},
		"set-quota": setClientQuota,
	})
}

// set-quota CLIENT KEY BYTES sets the byte rate quota KEY of a client id.
func setClientQuota(ts *testscript.TestScript, args []string) {
	request := kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: &args[0]}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: args[1], Value: float64(parseIntArgument(ts, args[2]))}},
	}}}
	response, err := request.RequestWith(context.Background(), newScriptClient(ts))
	ts.Check(err)
	ts.Check(kerr.ErrorForCode(response.Entries[0].ErrorCode))
}
