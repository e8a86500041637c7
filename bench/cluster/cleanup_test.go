package cluster

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// cleanupFixture is one run's resources on a kfake broker whose coordinators can be made unavailable.
type cleanupFixture struct {
	*ResourceManager
	t                   *testing.T
	run                 *result.Run
	hasCoordinators     atomic.Bool
	coordinatorRequests atomic.Int64
}

func newCleanupFixture(t *testing.T, options ...kfake.Opt) *cleanupFixture {
	t.Parallel()
	f := &cleanupFixture{t: t}
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	f.requireNoError(err)
	t.Cleanup(cluster.Close)
	cluster.ControlKey(kmsg.FindCoordinator.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		f.coordinatorRequests.Add(1)
		response := request.ResponseKind().(*kmsg.FindCoordinatorResponse)
		response.ErrorCode = kerr.CoordinatorNotAvailable.Code
		return response, nil, !f.hasCoordinators.Load()
	})
	dialer, err := kafka.NewDialer(cluster.ListenAddrs(), kafka.Properties{})
	f.requireNoError(err)
	target, err := Connect(t.Context(), dialer)
	f.requireNoError(err)
	t.Cleanup(func() { _ = target.Close() })
	f.run = &result.Run{ID: "20260101-120000-abcd", Dir: t.TempDir()}
	f.ResourceManager, err = NewResourceManager(target, &plan.Plan{}, f.run)
	f.requireNoError(err)
	return f
}

func (f *cleanupFixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// addResources records a topic, a group and a transactional id, and creates the topic.
func (f *cleanupFixture) addResources() (topic string) {
	name := f.NewTrialResources(schedule.Step{}, nil).formatName("", "0")
	f.requireNoError(errors.Join(f.recordOwnership(&f.owned.Topics, name), f.recordOwnership(&f.owned.Groups, name), f.recordOwnership(&f.owned.TransactionalIDs, name),
		f.target.Admin.CreateTopic(f.t.Context(), kafka.TopicSpec{Name: name, Partitions: 1, ReplicationFactor: 1})))
	return name
}

// requireRecord checks the number of topics, groups and transactional ids in owned.json.
func (f *cleanupFixture) requireRecord(expectedCounts ...int) {
	f.t.Helper()
	owned, err := LoadOwnedResources(f.run.Dir, f.run.ID, "")
	f.requireNoError(err)
	if !slices.Equal([]int{len(owned.Topics), len(owned.Groups), len(owned.TransactionalIDs)}, expectedCounts) {
		f.t.Fatalf("the record has %q, expected the counts %v", owned, expectedCounts)
	}
}

func (f *cleanupFixture) requireDeleted(topic string) {
	f.t.Helper()
	metadata, err := f.target.Admin.FetchMetadata(f.t.Context(), topic)
	f.requireNoError(err)
	if !errors.Is(metadata.Topics[topic].Err, kerr.UnknownTopicOrPartition) {
		f.t.Fatalf("topic %s still exists", topic)
	}
}

// setDefaultReplicationFactors makes the broker report Kafka's default for both internal topics.
func (f *cleanupFixture) setDefaultReplicationFactors() {
	f.target.Info.Brokers[0].Config = map[string]string{"transaction.state.log.replication.factor": "3", "offsets.topic.replication.factor": "3"}
}

func TestHangingCleanupStepsStarveNoOther(t *testing.T) {
	f := newCleanupFixture(t)
	f.target.Info.Brokers[0].Config, f.stepTimeout = nil, 2*time.Second
	topic := f.addResources()
	f.CleanUpTrial(t.Context())
	f.requireDeleted(topic)
	f.requireRecord(0, 1, 1)

	// If the next trial waited for stepTimeout again, the test would time out.
	f.stepTimeout = time.Hour
	topic = f.addResources()
	f.CleanUpTrial(t.Context())
	f.requireDeleted(topic)
	if len(f.ListWarnings()) != 1 {
		t.Errorf("got the warnings %v, expected one", f.ListWarnings())
	}

	f.hasCoordinators.Store(true)
	f.requireNoError(f.Close(t.Context()))
	f.requireRecord(0, 0, 0)
	if len(f.ListWarnings()) != 0 {
		t.Errorf("got the warnings %v, expected none", f.ListWarnings())
	}
}

func TestLastCleanupDoesNotRepeatAFullTimeout(t *testing.T) {
	f := newCleanupFixture(t)
	f.target.Info.Brokers[0].Config, f.stepTimeout = nil, 200*time.Millisecond
	f.addResources()
	f.CleanUpTrial(t.Context())
	f.stepTimeout = time.Hour // the test would time out
	f.requireNoError(f.Close(t.Context()))
	f.requireRecord(0, 1, 1)
}

func TestNamesWithoutAPossibleCoordinatorAreNoLeftovers(t *testing.T) {
	f := newCleanupFixture(t)
	f.setDefaultReplicationFactors()
	topic := f.addResources()
	owned, err := LoadOwnedResources(f.run.Dir, f.run.ID, "")
	f.requireNoError(err)
	f.requireNoError(owned.DeleteAll(t.Context(), f.target))
	f.requireDeleted(topic)
	f.requireRecord(0, 0, 0)
	if count := f.coordinatorRequests.Load(); count > 0 {
		t.Errorf("%d FindCoordinator requests, expected none", count)
	}
}

// With brokers down, the replication factor also exceeds the broker count, but a transaction may be open.
func TestNamesWithAnUnavailableCoordinatorStayInTheRecord(t *testing.T) {
	f := newCleanupFixture(t, kfake.SeedTopics(1, "__transaction_state", "__consumer_offsets"))
	f.setDefaultReplicationFactors()
	f.stepTimeout = 200 * time.Millisecond
	f.addResources()
	f.CleanUpTrial(t.Context())
	f.requireNoError(f.Close(t.Context()))
	f.requireRecord(0, 1, 1)
}
