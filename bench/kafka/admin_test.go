package kafka

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func TestAdministration(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"2.3": kversion.V2_3_0(), "latest": kversion.Stable()} {
		t.Run(name, func(t *testing.T) {
			checkAdministration(t, newAdmin(t, startFakeCluster(t, kfake.NumBrokers(3), kfake.MaxVersions(versions)).ListenAddrs(), Properties{}))
		})
	}
}

// checkAdministration creates, uses and deletes a topic and a group. The cluster must have no others.
func checkAdministration(t *testing.T, a *Admin) {
	ctx := t.Context()
	spec := TopicSpec{Name: "lifecycle", Partitions: 4, ReplicationFactor: -1, Config: map[string]string{"retention.ms": "600000"}, ValidateOnly: true}
	requireNoError(t, a.CreateTopic(ctx, spec))
	m := must(a.FetchMetadata(ctx, "lifecycle"))
	if !errors.Is(m.Topics["lifecycle"].Err, kerr.UnknownTopicOrPartition) {
		t.Fatalf("ValidateOnly or a Metadata request created the topic: %+v", m)
	}
	requireNoError(t, a.DialAllBrokers(ctx, m))
	spec.ValidateOnly = false
	requireNoError(t, a.CreateTopic(ctx, spec))
	if topic := must(a.WaitForTopic(ctx, "lifecycle")); len(topic.Partitions) != 4 || topic.Partitions[3].Index != 3 {
		t.Errorf("got %+v", topic)
	}
	requireErrorContains(t, a.CreateTopic(ctx, spec), "TOPIC_ALREADY_EXISTS")
	requireErrorContains(t, a.CreateTopic(ctx, TopicSpec{Name: "wide", Partitions: 1, ReplicationFactor: 9}), "INVALID_REPLICATION_FACTOR")
	if config := must(a.DescribeTopicConfig(ctx, "lifecycle")); config["retention.ms"] != "600000" {
		t.Errorf("got the configuration %v", config)
	}
	if topics := must(a.FetchMetadata(ctx)).Topics; len(topics) != 0 {
		t.Errorf("a Metadata request for no topics returned %v", topics)
	}
	if health := must(a.DescribeHealth(ctx)); health.Partitions != 4 || health.Leaderless+health.UnderReplicated != 0 || len(health.Leaders) != len(m.Brokers) {
		t.Errorf("got %+v", health)
	}
	last := m.sortedBrokers()[len(m.Brokers)-1].ID
	requireNoError(t, a.CreateTopic(ctx, TopicSpec{Name: "assigned", Assignment: [][]int32{{last}, {last}}}))
	if topic := must(a.WaitForTopic(ctx, "assigned")); len(topic.Partitions) != 2 {
		t.Errorf("got %+v", topic)
	}

	for _, kind := range []CoordinatorKind{GroupCoordinator, TransactionCoordinator} {
		address := must(a.FindCoordinator(ctx, kind, "key"))
		if !slices.ContainsFunc(m.sortedBrokers(), func(b Broker) bool { return b.Address == address }) {
			t.Errorf("the coordinator %s is not a broker address", address)
		}
	}
	client := must(kgo.NewClient(append(a.dialer.ClientOptions(), kgo.MaxVersions(kversion.V3_9_0()),
		kgo.TransactionalID("key"), kgo.RecordPartitioner(kgo.ManualPartitioner()))...))
	defer client.Close()
	requireNoError(t, client.BeginTransaction())
	requireNoError(t, client.ProduceSync(ctx, &kgo.Record{Topic: "lifecycle", Partition: 2}, &kgo.Record{Topic: "lifecycle", Partition: 2}).FirstErr())
	for kind, expected := range map[OffsetKind][]int64{LogStartOffset: {0, 0, 0, 0}, HighWatermark: {0, 0, 2, 0}, LastStableOffset: {0, 0, 0, 0}} {
		if got := must(a.ListOffsets(ctx, "lifecycle", kind)); !slices.Equal(got, expected) {
			t.Errorf("offsets of kind %d during an open transaction are %v, expected %v", kind, got, expected)
		}
	}
	requireNoError(t, client.EndTransaction(ctx, kgo.TryCommit))

	commit := kmsg.NewPtrOffsetCommitRequest()
	commit.Group = "key"
	commit.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: "lifecycle", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: 2, Offset: 1, LeaderEpoch: -1}}}}
	countGroups := func() int { return len(must(kmsg.NewPtrListGroupsRequest().RequestWith(ctx, client)).Groups) }
	must(commit.RequestWith(ctx, client))
	before := countGroups()
	requireNoError(t, a.DeleteGroups(ctx, "key", "missing"))
	if after := countGroups(); before != 1 || after != 0 {
		t.Errorf("%d groups before deleting and %d after", before, after)
	}
	requireNoError(t, a.DeleteTopics(ctx, "lifecycle", "assigned", "lifecycle", "missing"))
	for deadline := time.Now().Add(10 * time.Second); must(a.FetchMetadata(ctx, "lifecycle")).Topics["lifecycle"].Err == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the topic still exists 10s after DeleteTopics")
		}
	}
}

// freezableListener accepts connections that discard their writes while frozen is set.
type freezableListener struct {
	net.Listener
	frozen *atomic.Bool
}

type freezableConn struct {
	net.Conn
	frozen *atomic.Bool
}

func (l freezableListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return freezableConn{conn, l.frozen}, err
}

func (c freezableConn) Write(data []byte) (int, error) {
	if c.frozen.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestAdminFailsOverFromFrozenBootstrapBroker(t *testing.T) {
	markSlowTest(t)
	var frozen atomic.Bool
	first := true
	cluster := startFakeCluster(t, kfake.NumBrokers(3), kfake.SeedTopics(1, "t"), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		if first {
			first, listener = false, freezableListener{listener, &frozen}
		}
		return listener, err
	}))
	requireNoError(t, cluster.MoveTopicPartition("t", 0, 0))
	a := newAdmin(t, cluster.ListenAddrs()[:1], Properties{})
	must(a.ListOffsets(t.Context(), "t", HighWatermark))

	frozen.Store(true)
	time.AfterFunc(time.Second, func() { _ = cluster.MoveTopicPartition("t", 0, 1) })
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if offsets, err := a.ListOffsets(t.Context(), "t", HighWatermark); err != nil || !slices.Equal(offsets, []int64{0}) {
				t.Errorf("got %v, %v", offsets, err)
			}
		})
	}
	callers.Wait()
	requireNoError(t, a.CreateTopic(t.Context(), TopicSpec{Name: "later", Partitions: 1, ReplicationFactor: 1}))
}

func TestOffsetsAreNeverNegative(t *testing.T) {
	cluster := startFakeCluster(t, kfake.SeedTopics(1, "t"))
	cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "t", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: -1}}}}
		return response, nil, true
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := newAdmin(t, cluster.ListenAddrs(), Properties{}).ListOffsets(ctx, "t", HighWatermark)
	requireErrorContains(t, err, "partition 0 returned no offset")
}

func TestCreateTopicAfterLostResponseClaimsOnlyNewTopic(t *testing.T) {
	for name, existed := range map[string]bool{"new": false, "old": true} {
		cluster := startFakeCluster(t)
		if existed {
			requireNoError(t, cluster.CreateTopic(name, 1, nil))
		}
		attempts := 0
		cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			if attempts++; attempts == 1 {
				return nil, errors.New("close the connection"), true
			}
			response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
			response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: name, ErrorCode: kerr.TopicAlreadyExists.Code}}
			return response, nil, true
		})
		err := newAdmin(t, cluster.ListenAddrs(), Properties{}).CreateTopic(t.Context(), TopicSpec{Name: name, Partitions: 1, ReplicationFactor: 1})
		if errors.Is(err, kerr.TopicAlreadyExists) != existed || (err == nil) == existed {
			t.Errorf("creating the %s topic: %v", name, err)
		}
	}
}

func TestDescribeClusterOmitsSecrets(t *testing.T) {
	nonSecret := map[string]string{
		"num.io.threads": "8", "delegation.token.max.lifetime.ms": "1000", "listeners": "PLAINTEXT://:9092,SSL://127.0.0.1:9093",
		"ssl.keystore.type": "JKS", "log.dirs": "/data/kafka",
	}
	all := map[string]string{
		"flagged": "planted", "plugin.db.password": "planted", "plugin.apiKey": "planted", "rsm.aws.secret.access.key": "planted",
		"plugin.url": "https://me:planted@127.0.0.1/", "plugin.jdbc": "jdbc:x://127.0.0.1/db?user=a&password=planted",
		"plugin.identity": "-----BEGIN PRIVATE KEY----- planted", "plugin.headers": "Bearer planted", "plugin.basic.auth.user.info": "planted",
		"plugin.blob": "https://127.0.0.1/c?sv=1&sig=planted", "plugin.login": "PlainLoginModule required user_a=planted;", "plugin.token": "planted",
	}
	maps.Copy(all, nonSecret)
	cluster := startFakeCluster(t, kfake.ClusterID("the-id"))
	cluster.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		var resource kmsg.DescribeConfigsResponseResource
		for name, value := range all {
			resource.Configs = append(resource.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: &value, IsSensitive: name == "flagged"})
		}
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = append(response.Resources, resource)
		return response, nil, true
	})
	got := must(newAdmin(t, cluster.ListenAddrs(), Properties{}).DescribeCluster(t.Context()))
	if !maps.Equal(got.Brokers[0].Config, nonSecret) || got.ID != "the-id" || !got.SharesMachine || got.Security != "PLAINTEXT" {
		t.Errorf("got %+v", got)
	}
}

func TestDialAllBrokersReportsAdvertisedAddress(t *testing.T) {
	cluster, closed := startFakeCluster(t), reserveClosedPort(t)
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		host, port, _ := net.SplitHostPort(closed)
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 7, Host: host, Port: int32(must(strconv.Atoi(port)))}}
		return response, nil, true
	})
	a := newAdmin(t, cluster.ListenAddrs(), Properties{})
	err := a.DialAllBrokers(t.Context(), must(a.FetchMetadata(t.Context())))
	requireErrorContains(t, err, "broker 7 may be down, or else its advertised.listeners")
	if step, ok := errors.AsType[*StepError](err); !ok || step.Step != StepAdvertisedListeners || step.Address != closed {
		t.Errorf("got %#v", err)
	}
}

func TestInferVersion(t *testing.T) {
	withMaxVersion := func(key kmsg.Key, version int16) *kversion.Versions {
		versions := kversion.V4_0_0()
		versions.SetMaxKeyVersion(key.Int16(), version)
		return versions
	}
	for expected, offered := range map[string]*kversion.Versions{
		"4.0": kversion.V4_0_0(), "compatible with 4.0": withMaxVersion(kmsg.DeleteRecords, -1),
		"newer than " + kversion.VersionStrings()[0][1:]: withMaxVersion(kmsg.Produce, 99),
	} {
		if got := inferVersion(offered); got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestHealthCountsUnderReplicatedAndLeaderlessPartitions(t *testing.T) {
	got := Metadata{Brokers: map[int32]Broker{1: {}, 2: {}}, Topics: map[string]Topic{"t": {Partitions: []Partition{
		{Leader: 1, Replicas: []int32{1, 2}, ISR: []int32{1, 2}},
		{Leader: 1, Replicas: []int32{1, 3}, ISR: []int32{1}},
		{Leader: -1, Replicas: []int32{3}, ISR: []int32{3}},
	}}}}.computeHealth()
	if got.Partitions != 3 || got.UnderReplicated != 1 || got.Leaderless != 1 || !maps.Equal(got.Leaders, map[int32]int{1: 2, 2: 0}) {
		t.Errorf("got %+v", got)
	}
}
