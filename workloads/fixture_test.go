package workloads

import (
	"context"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
	"ackbench/workloads/traffic"
)

var unbounded = math.Inf(1)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectBetween(t *testing.T, name string, got, low, high float64) {
	t.Helper()
	if !(got >= low && got <= high) {
		t.Errorf("%s: got %v, expected %v to %v", name, got, low, high)
	}
}

func expectError(t *testing.T, err error, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if err == nil || !strings.Contains(err.Error(), substring) {
			t.Errorf("got %v, expected an error with %q", err, substring)
		}
	}
}

// fixture is a stream on its own mock cluster, and that stream's Resources.
type fixture struct {
	StreamConfig
	t *testing.T
	// namePrefix separates the resources of streams on one cluster.
	namePrefix string
}

func newFixture(t *testing.T, addresses []string, workload config.Workload, mode config.Mode) *fixture {
	dialer := must(kafka.NewDialer(addresses, kafka.Properties{}))
	f := &fixture{StreamConfig: StreamConfig{Settings: config.Defaults(), Dialer: dialer, Admin: kafka.NewAdmin(dialer), Log: io.Discard}, t: t}
	t.Cleanup(f.Admin.Close)
	// The duration of a trial that ends by count only sets how long its consumers may take.
	f.Resources, f.Options = f, config.Options{Seed: 1, NumRecords: 2000, Duration: time.Minute}
	s := &f.Settings
	s.Workload, s.FetchMaxWait, s.Probes = workload, 50*time.Millisecond, config.ProbesOff
	if s.SetMode(mode); s.Transactions {
		s.Isolation = config.ReadCommitted
	}
	return f
}

func newFakeFixture(t *testing.T, workload config.Workload, mode config.Mode, options ...kfake.Opt) (*fixture, *kfake.Cluster) {
	fake := must(kfake.NewCluster(options...))
	t.Cleanup(fake.Close)
	f := newFixture(t, fake.ListenAddrs(), workload, mode)
	f.IsPrimed = true
	return f, fake
}

func newDiscardFixture(t *testing.T, brokerConfig discard.Config, mode config.Mode) (*fixture, *discard.Broker) {
	broker := must(discard.Start(brokerConfig))
	t.Cleanup(broker.Close)
	f := newFixture(t, broker.Addrs(), config.Produce, mode)
	f.Settings.ReplicationFactor = 1 // no follower to wait for
	return f, broker
}

// pace makes the trial one of a fixed rate and length.
func (f *fixture) pace(rate float64, duration time.Duration) {
	f.Rate, f.Options.NumRecords, f.Options.Duration = rate, 0, duration
}

func (f *fixture) Topic(ctx context.Context, role string) (result.Topic, error) {
	topic := result.Topic{Name: f.namePrefix + "t-" + role, Partitions: f.Settings.Partitions, ReplicationFactor: f.Settings.ReplicationFactor, Config: map[string]string{"min.insync.replicas": "2"}}
	if topic.Existing = f.Settings.ExistingTopic; topic.Existing {
		return topic, nil
	}
	return topic, f.Admin.CreateTopic(ctx, kafka.TopicSpec{Name: topic.Name, Partitions: topic.Partitions, ReplicationFactor: 1})
}

func (f *fixture) ProbeTopic(ctx context.Context, _ result.Topic, assignment [][]int32) (string, error) {
	return f.namePrefix + "probes", f.Admin.CreateTopic(ctx, kafka.TopicSpec{Name: f.namePrefix + "probes", Assignment: assignment})
}

func (f *fixture) Group(role string) (string, error)  { return f.namePrefix + "g-" + role, nil }
func (f *fixture) TransactionalID(role string) string { return f.namePrefix + "tx-" + role }
func (f *fixture) RecordTransactionalID(string) error { return nil }

func (f *fixture) tryRun() (result.Trial, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	return Run(ctx, f.completeConfig())
}

func (f *fixture) completeConfig() StreamConfig {
	f.Traffic = must(traffic.New(f.Settings, f.Options, traffic.PayloadFiles{}))
	return f.StreamConfig
}

func (f *fixture) mustRun() result.Trial {
	f.t.Helper()
	trial, err := f.tryRun()
	if err != nil {
		f.t.Fatal(err)
	}
	return trial
}

func expectWarning(t *testing.T, trial result.Trial, kind result.WarningKind) {
	t.Helper()
	for _, w := range trial.Warnings {
		if w.Kind == kind && w.Advice != "" {
			return
		}
	}
	t.Errorf("no warning of kind %v in %+v", kind, trial.Warnings)
}

func delayOffsetCommits(fake *kfake.Cluster, delay time.Duration) {
	fake.ControlKey(kmsg.OffsetCommit.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.SleepControl(func() { time.Sleep(delay) })
		return nil, nil, false
	})
}
