package local

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("starts real Kafka")
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// requireErrorContains checks that err is one line that contains each of parts.
func requireErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, expected one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, expected one line with %q", err, part)
		}
	}
}

func waitUntil(t *testing.T, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", description)
		}
	}
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func startCluster(t *testing.T, config Config) *Cluster {
	t.Helper()
	skipIfShort(t)
	c, err := Start(t.Context(), config)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, c.Close()) })
	return c
}

func newClient(t *testing.T, addresses []string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(addresses...), kgo.MetadataMinAge(100*time.Millisecond))...)
	requireNoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func fetchAdvertisedHosts(t *testing.T, broker kmsg.Requestor) (hosts []string) {
	t.Helper()
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), broker)
	requireNoError(t, err)
	for _, b := range response.Brokers {
		hosts = append(hosts, b.Host)
	}
	return hosts
}

func TestClusterLifecycleOnKafka(t *testing.T) {
	const password = "pä ss🔑"
	c := startCluster(t, Config{
		Listeners: []Listener{{Name: "LOGIN", Protocol: "SASL_PLAINTEXT"}}, HasMetricsAgent: true,
		Settings: map[string]string{
			"num.partitions": "2", "default.replication.factor": "3", "sasl.enabled.mechanisms": "PLAIN",
			"listener.name.login.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule required\n" +
				`user_bench="` + password + `";`,
		},
	})
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	client := newClient(t, c.BootstrapServers())
	for _, broker := range client.SeedBrokers() {
		if hosts := fetchAdvertisedHosts(t, broker); !slices.Equal(hosts, slices.Repeat([]string{"127.0.0.1"}, 3)) {
			t.Errorf("immediately after Start, a broker's metadata has the hosts %v", hosts)
		}
	}

	t.Run("the metrics agent is read-only", func(t *testing.T) { checkAgentIsReadOnly(t, c) })

	t.Run("the controller has the user's settings", func(t *testing.T) {
		create := kmsg.NewPtrCreateTopicsRequest()
		create.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "t", NumPartitions: -1, ReplicationFactor: -1}}
		created, err := create.RequestWith(ctx, client)
		requireNoError(t, err)
		if got := created.Topics[0]; got.NumPartitions != 2 || got.ReplicationFactor != 3 {
			t.Fatalf("created %+v", got)
		}
	})

	t.Run("a transaction commits through an extra listener", func(t *testing.T) {
		saslClient := newClient(t, c.Addresses("LOGIN"), kgo.SASL(plain.Auth{User: "bench", Pass: password}.AsMechanism()), kgo.TransactionalID("x"))
		requireNoError(t, saslClient.BeginTransaction())
		requireNoError(t, saslClient.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: []byte("kept across restarts")}).FirstErr())
		requireNoError(t, saslClient.EndTransaction(ctx, kgo.TryCommit))
	})

	broker := c.Broker(2)
	t.Run("a paused broker does not respond", func(t *testing.T) {
		requireNoError(t, broker.Pause())
		waitUntil(t, "the broker stops responding", func() bool { return !broker.isServing(ctx, nil) })
		requireNoError(t, broker.Resume())
		waitUntil(t, "the broker responds", func() bool { return broker.isServing(ctx, nil) })
	})

	t.Run("a broker stops cleanly and starts again", func(t *testing.T) {
		requireNoError(t, broker.Stop(ctx))
		if clean := pathExists(filepath.Join(broker.LogDir(), ".kafka_cleanshutdown")); !clean || broker.IsRunning() || broker.PID() != 0 {
			t.Errorf("clean shutdown %t, running %t, pid %d", clean, broker.IsRunning(), broker.PID())
		}
		requireNoError(t, c.Err())
		requireErrorContains(t, broker.Pause(), "broker 2", "not running")
		requireNoError(t, broker.Start(ctx))
		if !broker.isServing(ctx, c.Brokers()) {
			t.Error("the restarted broker does not list all brokers")
		}
	})

	t.Run("DumpLogSegments finds the record", func(t *testing.T) {
		segments, err := filepath.Glob(filepath.Join(broker.LogDir(), "t-*", "*.log"))
		requireNoError(t, err)
		cmd, err := NewToolCommand(ctx, "", "org.apache.kafka.tools.DumpLogSegments", "--print-data-log", "--files", strings.Join(segments, ","))
		requireNoError(t, err)
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "kept across restarts") {
			t.Errorf("%v: %s", err, output)
		}
	})

	t.Run("a deleted topic frees its disk space", func(t *testing.T) {
		remove := kmsg.NewPtrDeleteTopicsRequest()
		remove.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: new("t")}}
		removed, err := remove.RequestWith(ctx, client)
		requireNoError(t, err)
		requireNoError(t, kerr.ErrorForCode(removed.Topics[0].ErrorCode))
		waitUntil(t, "the partition directories are deleted", func() bool {
			remaining, err := filepath.Glob(filepath.Join(c.DataDir(), "*", logDirName, "t-*"))
			return err == nil && len(remaining) == 0
		})
	})

	t.Run("only an unexpected exit is an error", func(t *testing.T) {
		broker.Kill()
		requireNoError(t, c.Err())
		other, err := os.FindProcess(c.Broker(3).PID())
		requireNoError(t, err)
		requireNoError(t, other.Kill())
		waitUntil(t, "Err reports the exit", func() bool { return c.Err() != nil })
		requireErrorContains(t, c.Err(), "broker 3")
	})

	requireNoError(t, c.Close())
	if pathExists(c.DataDir()) || slices.ContainsFunc(c.nodes(), (*Node).IsRunning) {
		t.Error("Close left data or a process")
	}
	requireErrorContains(t, broker.Start(ctx), "closed")
}

func TestStartRetriesWhenPortIsInUseOnKafka(t *testing.T) {
	var boundAddresses []string
	c := startCluster(t, Config{BrokerCount: 1, AdvertisedAddress: func(_ int32, bound string) (string, error) {
		if boundAddresses = append(boundAddresses, bound); len(boundAddresses) == 1 {
			conflictingListener, err := net.Listen("tcp", bound)
			requireNoError(t, err)
			t.Cleanup(func() { requireNoError(t, conflictingListener.Close()) })
		}
		return strings.Replace(bound, "127.0.0.1", "localhost", 1), nil
	}})
	if len(boundAddresses) < 2 {
		t.Errorf("ports were selected only once: %v", boundAddresses)
	}
	hosts := fetchAdvertisedHosts(t, newClient(t, c.BootstrapServers()))
	if !slices.Equal(hosts, []string{"localhost"}) || !strings.HasPrefix(c.BootstrapServers()[0], "localhost:") {
		t.Errorf("the broker advertises %v, and its bootstrap address is %v", hosts, c.BootstrapServers())
	}
}

func TestStartReportsInvalidBrokerSettingOnKafka(t *testing.T) {
	skipIfShort(t)
	_, err := Start(t.Context(), Config{BrokerCount: 1, Settings: map[string]string{"num.io.threads": "many"}})
	requireErrorContains(t, err, "Invalid value many for configuration num.io.threads", "check the broker settings")
}
