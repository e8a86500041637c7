package main

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafka"
	"ackbench/bench/kafkatest/secured"
	"ackbench/bench/result"
)

// listSamples lists a histogram's values one by one, in milliseconds.
func listSamples(t *testing.T, h *result.Histogram) (samples []float64) {
	for _, bar := range mustSucceed(h.Decode())(t).Distribution() {
		samples = append(samples, slices.Repeat([]float64{float64(bar.To) / 1000}, int(bar.Count))...)
	}
	return samples
}

// testShardsOnCluster connects as a user who may not delete topics, so that the trials' logs remain to be counted.
func testShardsOnCluster(t *testing.T, cluster *secured.Cluster) {
	for _, operation := range []kmsg.ACLOperation{kmsg.ACLOperationCreate, kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationDescribeConfigs} {
		requireNoError(t, cluster.AddACL(t.Context(), operation, kmsg.ACLResourceTypeTopic, "ackbench-"))
	}
	for _, resource := range []kmsg.ACLResourceType{kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeTransactionalId} {
		requireNoError(t, cluster.AddACL(t.Context(), kmsg.ACLOperationAll, resource, "ackbench-"))
	}
	r := newShardRun(t, cluster.BootstrapServers())
	r.connectionFlags = []string{"--command-config", cluster.PropertiesFile(secured.PlainWithoutTLS)}
	run := r.requireConsistentRun(exitSuccess, "", r.startShards(3, "run --acks 0,all --rate 1500 --duration 2s --warmup 0 --repeat 1")...)

	parts := map[int][]result.Trial{}
	for _, record := range r.consumeAll(shardControlTopic) {
		if m := decodeJSONAs[controlMessage](t, record.Value); m.Kind == "arrived" && m.Meeting.Trial > 0 && m.Data != nil {
			parts[m.Meeting.Trial] = append(parts[m.Meeting.Trial], decodeJSONAs[struct{ Trial result.Trial }](t, m.Data).Trial)
		}
	}
	if len(run.Trials) != 4 || len(run.Shards) != 3 {
		t.Fatalf("%d trials on %d shards, expected 4 on 3", len(run.Trials), len(run.Shards))
	}
	for _, merged := range run.Trials {
		var logged int64
		var acks, reads []float64
		for _, part := range parts[merged.Number] {
			logged += int64(len(r.consumeAll(part.Topic.Name)))
			acks, reads = append(acks, listSamples(t, part.Latency.Ack)...), append(reads, listSamples(t, part.Latency.EndToEnd)...)
		}
		if merged.Records.Acked != logged || merged.Records.Sent+merged.Records.Unsent != 3000 || merged.OfferedRate != 1500 || merged.Topic.Partitions != 9 {
			t.Errorf("%s: %+v at %v records/s on %d partitions, with %d in the logs", merged.Mode, merged.Records, merged.OfferedRate, merged.Topic.Partitions, logged)
		}
		if a := merged.Audit; a.Verdict != result.Held || a.Lost+a.Duplicated+a.Reordered+a.Foreign > 0 {
			t.Errorf("%s: audit %+v", merged.Mode, a)
		}
		for h, samples := range map[*result.Histogram][]float64{merged.Latency.Ack: acks, merged.Latency.EndToEnd: reads} {
			slices.Sort(samples)
			perMille := func(rank int) float64 { return samples[(rank*len(samples)+999)/1000-1] }
			got, expected := []float64{float64(h.Count), h.P50, h.P99, h.P999, h.Max}, []float64{float64(logged), perMille(500), perMille(990), perMille(999), perMille(1000)}
			if !slices.Equal(got, expected) {
				t.Errorf("%s: count, P50, P99, P99.9 and max are %v, and those of the pooled samples %v", merged.Mode, got, expected)
			}
		}
		var acked, read int64
		log := bytes.NewReader(mustSucceed(os.ReadFile(run.LogPath(merged.Number)))(t))
		for _, second := range mustSucceed(result.BuildSeries(log, 2, 1))(t) {
			acked, read = acked+second.Acked, read+second.Consumed
		}
		if acked != logged || read != logged {
			t.Errorf("%s: the merged log has %d acknowledgements and %d reads of %d records", merged.Mode, acked, read, logged)
		}
	}
}

const (
	shortShardRun = "run --acks 1 --rate 300 --warmup 0 --duration 500ms"
	longShardRun  = shortShardRun + " --repeat 500"
)

// Shard 0 normally publishes the merged run, so with it killed the collector must detect the missing shard itself.
func TestShardKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("the other shards wait 10 s for the killed shard to drain")
	}
	r := newShardRunOnFakeCluster(t)
	shards := r.startShards(3, longShardRun+" --shard-wait 8s")
	r.waitForTrialStart(2, 3)
	_ = shards[0].Process.Kill()
	_ = shards[0].Wait()
	for _, merged := range r.requireConsistentRun(exitInconclusive, "inconclusive: shard 0 did not respond", shards[1:]...).Trials {
		if len(merged.Shards) != 3 || merged.Records.Sent+merged.Records.Unsent != 150 {
			t.Errorf("trial %d has %+v from %d shards", merged.Number, merged.Records, len(merged.Shards))
		}
	}
	r.requireExit(exitSuccess, "", r.startProcess("clean"))
	if remaining := r.listTopics(); remaining != nil {
		t.Errorf("clean left %v", remaining)
	}
}

func TestShardsPrimeAndResolveRelativeRatesTogether(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	run := r.requireConsistentRun(exitSuccess, "", r.startShards(2, "run --acks 1 --rate max,50% --max-rate 2000 --warmup 100ms --duration 500ms --repeat 1")...)
	peak, paced := run.Trials[0].Throughput.RecordsPerSec, run.Trials[1].OfferedRate
	if run.Priming == nil || math.Abs(paced/peak-0.5) > 0.01 {
		t.Errorf("priming %v, and half of %v records/s resolved to %v", run.Priming, peak, paced)
	}
	if sent := run.Trials[0].Records.Sent; sent > 1300 {
		t.Errorf("%d records in 0.6 s: --max-rate must cap the shards together", sent)
	}
}

func TestShardsSearchForCapacity(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	const search = "capacity --acks 1 --slo p50<10s --max-duration 2m --max-rate 2000 --warmup 0 --duration 500ms --confirm 500ms --repeat 1 --target 20k"
	run := r.requireConsistentRun(exitSuccess, "", r.startShards(2, search)...)
	if len(run.Capacities) != 1 || run.Capacities[0].RecordsPerSec > 2200 || slices.ContainsFunc(run.Trials, func(t result.Trial) bool { return len(t.Shards) != 2 }) {
		t.Errorf("capacities %+v from %d trials", run.Capacities, len(run.Trials))
	}
}

func TestShardsSplitNumRecordsAndRejectAUsedRunID(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	const line = "run --acks 1 --num-records 1001 --warmup 0 --rate max --repeat 1"
	shards := r.startShards(2, line)
	r.requireExit(exitSuccess, "", shards...)
	r.requireExit(exitUsage, "choose a new --run-id", r.startProcess("%s --shard 1/2", line))
	merged := r.requireConsistentRun(exitSuccess, "", shards...).Trials[0] // the rejected shard has not changed the run
	if merged.Records.Acked != 1001 || merged.Shards[0].Records.Acked != 501 {
		t.Errorf("%+v, by shard %+v", merged.Records, merged.Shards)
	}
	r.requireExit(exitSuccess, "", r.startProcess("clean"))
	r.requireExit(exitFailure, "there is no run", r.startCollector())
}

// If the cluster rejects one shard's topic, all shards skip that row and continue with the next.
func TestShardsSkipARowWhoseTopicIsRejected(t *testing.T) {
	t.Parallel()
	cluster := mustSucceed(kfake.NewCluster(kfake.NumBrokers(1)))(t)
	defer cluster.Close()
	var rejectedTopic string
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		request := r.(*kmsg.CreateTopicsRequest)
		if request.ValidateOnly || request.Topics[0].Topic == shardControlTopic {
			return nil, nil, false
		}
		if rejectedTopic == "" {
			rejectedTopic = request.Topics[0].Topic
		}
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: request.Topics[0].Topic, ErrorCode: kerr.InvalidConfig.Code}}
		return response, nil, request.Topics[0].Topic == rejectedTopic
	})
	r := newShardRun(t, cluster.ListenAddrs())
	r.requireExit(exitFailure, "INVALID_CONFIG", r.startShards(2, shortShardRun+" --linger 0,1ms --repeat 1")...)
	if run := r.requireConsistentRun(exitSuccess, ""); len(run.Rejections) != 1 || len(run.Trials) != 1 || run.Trials[0].Records.Acked != 150 {
		t.Errorf("%d trials, and refused: %v", len(run.Trials), run.Rejections)
	}
}

func TestShardMissing(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	const line, expectedText = shortShardRun + " --shard-wait 6s --shard %d/3", "shard 2 did not arrive"
	r.requireExit(exitInconclusive, expectedText, r.startProcess(line, 0), r.startProcess(line, 1))
	r.requireExit(exitInconclusive, expectedText, r.startCollector(), r.startProcess(line, 2))
}

func TestShardStartedTwice(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	shards := r.startShards(2, longShardRun)
	r.waitForTrialStart(2, 2)
	const expectedText = "inconclusive: shard 1 was started twice"
	r.requireExit(exitInconclusive, expectedText, r.startProcess("%s --shard 1/2", longShardRun))
	r.requireConsistentRun(exitInconclusive, expectedText, shards...)
}

func TestShardsRejectDifferentSettings(t *testing.T) {
	// The copy is written before t.Parallel: a concurrent fork would inherit the open file, and exec would fail with ETXTBSY.
	executable := mustSucceed(os.Executable())(t)
	rebuilt := filepath.Join(t.TempDir(), filepath.Base(executable))
	if err := os.WriteFile(rebuilt, append(mustSucceed(os.ReadFile(executable))(t), 0), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	const search = "capacity --slo p99<1s --shard "
	for difference, lines := range map[string][2]string{
		"--linger":              {"run --shard 0/2", "run --shard 1/2 --linger 7ms"},
		"--target":              {search + "0/2", search + "1/2 --target 1M"},
		"the number of shards":  {"run --shard 0/2", "run --shard 1/3"},
		"the build of ackbench": {"run --shard 0/2", "run --shard 1/2"},
	} {
		t.Run(difference, func(t *testing.T) {
			r := newShardRunOnFakeCluster(t)
			other := r
			if lines[1] == "run --shard 1/2" {
				other.executable = rebuilt
			}
			r.requireExit(exitInconclusive, difference+" is ", r.startProcess("%s", lines[0]), other.startProcess("%s", lines[1]))
			r.requireExit(exitInconclusive, "on shard 1", r.startCollector())
		})
	}
}

func TestShardsDoNotModifyAForeignControlTopic(t *testing.T) {
	r := newShardRunOnFakeCluster(t)
	if err := r.admin.CreateTopic(r.ctx, kafka.TopicSpec{Name: shardControlTopic, Partitions: 1, ReplicationFactor: 1}); err != nil {
		t.Fatal(err)
	}
	client := mustSucceed(kgo.NewClient(kgo.SeedBrokers(r.brokers...)))(t)
	defer client.Close()
	mustSucceed(client.ProduceSync(r.ctx, &kgo.Record{Topic: shardControlTopic, Value: []byte(`{"order": 1}`)}).First())(t)
	r.requireExit(exitFailure, "not ackbench's", r.startProcess(shortShardRun), r.startCollector(), r.startProcess("clean"))
	if n := len(r.consumeAll(shardControlTopic)); n != 1 {
		t.Errorf("the topic now has %d records", n)
	}
}

func TestShardFlagsAreChecked(t *testing.T) {
	for line, expected := range map[string]string{
		"--shard 3/3":                        "i from 0 to N-1",
		"--shard 0/2":                        "needs --run-id",
		"--shard 0/2 --run-id x":             "name it with -b",
		"-b 127.0.0.1:1 --run-id a/b":        "letters, digits",
		"SHARD --num-records 1":              "for each shard",
		"SHARD --topic t":                    "its own partitions",
		"SHARD --topic t --workload produce": "--acks 1,all",
	} {
		args := strings.Fields("run --dry-run " + strings.Replace(line, "SHARD", "-b 127.0.0.1:1 --shard 0/2 --run-id x", 1))
		if code, _, stderr := runInProcess(t.Context(), args...); code != exitUsage || !strings.Contains(stderr, expected) {
			t.Errorf("%s: exit %d, %s", line, code, stderr)
		}
	}
}
