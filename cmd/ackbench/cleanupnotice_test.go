package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/cluster"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// cleanupCluster is a kfake cluster that can be made to deny DeleteTopics, or to respond to no request.
type cleanupCluster struct {
	*kfake.Cluster
	t                              *testing.T
	deniesDeletion, isUnresponsive atomic.Bool
	produceRequestCount            atomic.Int64
	commitRequestCount             atomic.Int64
}

func startCleanupCluster(t *testing.T) *cleanupCluster {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	c := &cleanupCluster{Cluster: fake, t: t}
	c.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		switch request := request.(type) {
		case *kmsg.ProduceRequest:
			c.produceRequestCount.Add(1)
		case *kmsg.OffsetCommitRequest:
			c.commitRequestCount.Add(1)
		case *kmsg.DeleteTopicsRequest:
			if c.deniesDeletion.Load() {
				response := request.ResponseKind().(*kmsg.DeleteTopicsResponse)
				for _, name := range request.TopicNames {
					response.Topics = append(response.Topics, kmsg.DeleteTopicsResponseTopic{Topic: &name, ErrorCode: kerr.TopicAuthorizationFailed.Code})
				}
				return response, nil, true
			}
		}
		return nil, nil, c.isUnresponsive.Load() // a handled request without a response is never answered
	})
	return c
}

// buildRunArgs returns the command line of one trial at 100 records/s. With --slo it uses a closed loop, because
// CPU contention can saturate a short paced trial, which then misses any SLO.
func (c *cleanupCluster) buildRunArgs(extraArgs ...string) []string {
	rateArgs := []string{"--rate", "100"}
	if slices.Contains(extraArgs, "--slo") {
		rateArgs = []string{"--rate", "max", "--max-rate", "100"}
	}
	return slices.Concat([]string{"run", "-b", c.ListenAddrs()[0], "--warmup", "0", "--repeat", "1"}, rateArgs, extraArgs)
}

func (c *cleanupCluster) listTopics() (names []string) {
	c.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.DisableClientMetrics())
	if err != nil {
		c.t.Fatal(err)
	}
	defer client.Close()
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(c.t.Context(), client)
	if err != nil {
		c.t.Fatal(err)
	}
	for _, topic := range metadata.Topics {
		names = append(names, *topic.Topic)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "__") })
}

func (c *cleanupCluster) requireTopicCount(expected int) []string {
	c.t.Helper()
	names := c.listTopics()
	if len(names) != expected {
		c.t.Fatalf("the cluster has topics %q, expected %d", names, expected)
	}
	return names
}

func requireFiles(t *testing.T, directory string, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(directory, name)); err != nil {
			t.Fatal(err)
		}
	}
}

func requireSubstrings(t *testing.T, text string, expected ...string) {
	t.Helper()
	for _, substring := range expected {
		if !strings.Contains(text, substring) {
			t.Fatalf("expected %q in:\n%s", substring, text)
		}
	}
}

func TestLeftoverNoticeHasConnectionSettingsWithoutSecrets(t *testing.T) {
	flagSet := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := plan.AddFlags(flagSet)
	if err := flagSet.Parse([]string{
		"--command-property", "security.protocol=SASL_PLAINTEXT", "--command-property", "sasl.password=hunter2", "--command-property", "linger.ms=5",
	}); err != nil {
		t.Fatal(err)
	}
	const expected = "To clean up, fill in each SECRET and run: ackbench clean 'my run' " +
		"--command-property sasl.password=SECRET --command-property security.protocol=SASL_PLAINTEXT"
	if actual := formatCleanAdvice(cluster.ResourceLocations{}, flags, "my run"); actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestOnlyAnInitialisedTransactionalIDIsALeftover(t *testing.T) {
	t.Parallel()
	for name, isInitialised := range map[string]bool{"denied from the start": false, "denied after the first write": true} {
		t.Run(name, func(t *testing.T) {
			cluster := startCleanupCluster(t)
			cluster.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				response := request.ResponseKind().(*kmsg.InitProducerIDResponse)
				response.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
				return response, nil, !isInitialised || cluster.produceRequestCount.Load() > 0
			})
			var output syncBuffer
			runWithWriters(t.Context(), &output, &output, cluster.buildRunArgs("--transactions", "on", "--duration", "200ms", "--out", t.TempDir())...)
			if strings.Contains(output.String(), "Left on the cluster: any open transaction") != isInitialised {
				t.Errorf("expected a leftover: %v, got:\n%s", isInitialised, &output)
			}
		})
	}
}

func TestLeftoversAreNamedAfterPanic(t *testing.T) {
	const runID = "20270101-000000-abcd"
	directory := t.TempDir()
	if err := result.WriteJSON(filepath.Join(directory, "owned.json"), map[string][]string{"topics": {"t-" + runID}}); err != nil {
		t.Fatal(err)
	}
	var stderr syncBuffer
	defer func() {
		if recover() == nil {
			t.Error("the panic was not propagated")
		}
		requireSubstrings(t, stderr.String(), "Left on the cluster: topic t-"+runID)
	}()
	_ = runWithCleanupNotice(t.Context(), console{err: &stderr}, plan.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError)), "", func(ctx context.Context) error {
		cluster.TrackLocations(ctx, func(at *cluster.ResourceLocations) {
			at.Directory, at.RunID, at.ClusterNames = directory, runID, []string{""}
		})
		panic(errors.New("injected"))
	})
}
