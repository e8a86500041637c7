package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

func mustSucceed[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// shardRun is a sharded run in which each shard is a child process.
type shardRun struct {
	*testing.T
	ctx        context.Context
	brokers    []string
	admin      *kafka.Admin
	executable string
	// connectionFlags tell the child processes how to connect.
	connectionFlags []string
}

const shardControlTopic = "ackbench-control-x"

func newShardRun(t *testing.T, brokers []string) shardRun {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	admin := kafka.NewAdmin(mustSucceed(kafka.NewDialer(brokers, kafka.Properties{}))(t))
	t.Cleanup(func() { cancel(); admin.Close() })
	return shardRun{t, ctx, brokers, admin, mustSucceed(os.Executable())(t), []string{"-b", strings.Join(brokers, ",")}}
}

func newShardRunOnFakeCluster(t *testing.T) shardRun {
	t.Parallel()
	cluster := mustSucceed(kfake.NewCluster(kfake.NumBrokers(1)))(t)
	t.Cleanup(cluster.Close)
	return newShardRun(t, cluster.ListenAddrs())
}

type shardProcess struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// startProcess runs a command line on the run's cluster, in an empty directory.
func (r shardRun) startProcess(format string, args ...any) *shardProcess {
	arguments := slices.Concat(strings.Fields(fmt.Sprintf(format, args...)), []string{"--run-id", "x"}, r.connectionFlags)
	p := &shardProcess{Cmd: exec.CommandContext(r.ctx, r.executable, arguments...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = r.TempDir(), append(os.Environ(), "ACKBENCH_CHILD=1"), &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		r.Fatal(err)
	}
	return p
}

func (r shardRun) startShards(count int, line string) (all []*shardProcess) {
	for i := range count {
		all = append(all, r.startProcess("%s --out out --shard %d/%d", line, i, count))
	}
	return all
}

func (r shardRun) startCollector() *shardProcess { return r.startProcess("report --out out") }

// requireExit requires each process to exit with code, and its last line on stderr to contain expectedText.
func (r shardRun) requireExit(code int, expectedText string, processes ...*shardProcess) {
	r.Helper()
	for _, p := range processes {
		_ = p.Wait()
		lines := strings.Split(strings.TrimSpace(p.stderr.String()), "\n")
		if p.ProcessState.ExitCode() != code || !strings.Contains(lines[len(lines)-1], expectedText) {
			r.Fatalf("%v: %v, expected exit code %d and %q:\n%s", p.Args[1:], p.ProcessState, code, expectedText, &p.stderr)
		}
	}
}

// requireConsistentRun collects the run, and checks that it equals the run that each of shards saved.
func (r shardRun) requireConsistentRun(code int, expectedText string, shards ...*shardProcess) *result.Run {
	r.Helper()
	r.requireExit(code, expectedText, shards...)
	collector := r.startCollector()
	r.requireExit(code, expectedText, collector)
	load := func(p *shardProcess) *result.Run {
		run, damaged, err := result.Load(filepath.Join(p.Dir, "out"))
		if err != nil || damaged != nil || run.Unfinished != nil {
			r.Fatalf("%v saved no valid run: %v %v", p.Args[1:], err, damaged)
		}
		hasWarning := slices.ContainsFunc(run.Warnings, func(w result.Warning) bool { return w.Kind == result.ShardMissing })
		if stdout := collapseWhitespace(p.stdout.String()); hasWarning != (code == exitInconclusive) || hasWarning && !strings.Contains(stdout, "The run is "+expectedText) {
			r.Errorf("%v exited %d with the warnings %v, and printed:\n%s", p.Args[1:], code, run.Warnings, &p.stdout)
		}
		return run
	}
	merged := load(collector)
	for _, p := range shards {
		if shardCopy := load(p); !reflect.DeepEqual(shardCopy.Trials, merged.Trials) || !reflect.DeepEqual(shardCopy.Capacities, merged.Capacities) || !reflect.DeepEqual(shardCopy.Priming, merged.Priming) {
			r.Errorf("%v saved results that differ from the collected run", p.Args[1:])
		}
	}
	return merged
}

// consumeUntil passes a topic's records, control records included, to isLast until it returns true.
func (r shardRun) consumeUntil(topic string, isLast func(*kgo.Record) bool) {
	client := mustSucceed(kgo.NewClient(kgo.SeedBrokers(r.brokers...), kgo.ConsumeTopics(topic), kgo.KeepControlRecords(),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.MetadataMaxAge(200*time.Millisecond)))(r.T)
	defer client.Close()
	for !slices.ContainsFunc(client.PollFetches(r.ctx).Records(), isLast) {
		if r.ctx.Err() != nil {
			r.Fatalf("timed out consuming topic %s", topic)
		}
	}
}

// consumeAll returns all records of a topic except transaction markers.
func (r shardRun) consumeAll(topic string) (consumeAll []*kgo.Record) {
	var remaining int64
	for _, end := range mustSucceed(r.admin.ListOffsets(r.ctx, topic, kafka.HighWatermark))(r.T) {
		remaining += end
	}
	r.consumeUntil(topic, func(record *kgo.Record) bool {
		if remaining--; !record.Attrs.IsControl() {
			consumeAll = append(consumeAll, record)
		}
		return remaining == 0
	})
	return consumeAll
}

func (r shardRun) listTopics() (names []string) {
	client := mustSucceed(kgo.NewClient(kgo.SeedBrokers(r.brokers...)))(r.T)
	defer client.Close()
	for _, topic := range mustSucceed(kmsg.NewPtrMetadataRequest().RequestWith(r.ctx, client))(r.T).Topics {
		names = append(names, *topic.Topic)
	}
	return names
}

// controlMessage is a record of the control topic.
type controlMessage struct {
	Kind    string
	Meeting struct{ Trial, Step int }
	Data    []byte
}

func decodeJSONAs[T any](t *testing.T, data []byte) (value T) {
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// waitForTrialStart returns once shardCount shards have reached the start barrier of trial.
func (r shardRun) waitForTrialStart(trial, shardCount int) {
	r.consumeUntil(shardControlTopic, func(record *kgo.Record) bool {
		if m := decodeJSONAs[controlMessage](r.T, record.Value); m.Meeting.Trial == trial && m.Meeting.Step == 0 {
			shardCount--
		}
		return shardCount == 0
	})
}
