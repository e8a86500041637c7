package fault

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ackbench/bench/config"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/cluster/local"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/producer"
)

var (
	sequenceCount = flag.Int("sequences", 0, "how many random sequences of faults TestChaosOnKafka runs; with 0, it injects each fault once")
	firstSeed     = flag.Uint64("first-seed", 1, "the seed of the first sequence")
)

const (
	chaosPartitionCount = 3
	// chaosTimeout limits each fault injection, and each producer's shutdown and read-back.
	chaosTimeout = 4 * time.Minute
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// faultStep is one fault of a sequence. It targets the leader of partition, or the transaction coordinator.
type faultStep struct {
	fault              Fault
	partition          int32
	targetsCoordinator bool
}

// listBrokerFaults omits Rebalance, which affects only consumers, and UserCommand, which has no effect of its own.
// The tests of cmd/ackbench inject those two.
func listBrokerFaults() []Fault {
	return slices.DeleteFunc(slices.Clone(All), func(f Fault) bool {
		return f.UnsupportedReason != "" || f.Name == config.Rebalance || f.Name == config.UserCommand
	})
}

// listEveryFaultStep returns each broker fault once. KillLeader targets the transaction coordinator.
func listEveryFaultStep() (steps []faultStep) {
	for i, f := range listBrokerFaults() {
		steps = append(steps, faultStep{f, int32(i % chaosPartitionCount), f.Name == config.KillLeader})
	}
	return steps
}

// generateFaultSteps returns two or three random faults. With an odd seed, one of them kills the transaction coordinator.
func generateFaultSteps(seed uint64) (steps []faultStep) {
	random := rand.New(rand.NewPCG(seed, 0))
	choices := listBrokerFaults()
	for range 2 + random.IntN(2) {
		f := choices[random.IntN(len(choices))]
		hasTargetBroker := f.Name != config.LostAcks && f.Name != config.LeaderElection
		steps = append(steps, faultStep{f, random.Int32N(chaosPartitionCount), hasTargetBroker && random.IntN(3) == 0})
	}
	if seed%2 == 1 {
		steps[random.IntN(len(steps))] = faultStep{fault: killLeader, targetsCoordinator: true}
	}
	return steps
}

func TestChaosOnKafka(t *testing.T) {
	if testing.Short() {
		t.Skip("starts real Kafka")
	}
	c := must(StartProxiedCluster(t.Context(), local.Config{Settings: map[string]string{"broker.session.timeout.ms": "3000"}}))(t)
	defer c.Close()
	if *sequenceCount == 0 {
		runFaultSequence(t, c, *firstSeed, listEveryFaultStep())
	}
	for seed := *firstSeed; seed < *firstSeed+uint64(*sequenceCount); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runFaultSequence(t, c, seed, generateFaultSteps(seed)) })
	}
}

func runFaultSequence(t *testing.T, c *Cluster, seed uint64, steps []faultStep) {
	idempotent, transactional := startChaosProducer(t, c, seed, false), startChaosProducer(t, c, seed, true)
	topics := []string{idempotent.topic, transactional.topic}
	for _, step := range steps {
		slices.Reverse(topics)
		injection := InjectionContext{Cluster: c, Topics: topics, Partition: step.partition, LoadEndTime: time.Now().Add(chaosTimeout), OnInject: func() {}}
		if step.targetsCoordinator {
			injection.Topics, injection.Partition = findCoordinatorPartition(t, c, transactional.topic)
		}
		outcome := must(step.fault.Inject(t.Context(), injection))(t)
		t.Logf("%s on %s: %s", step.fault.Name, injection.Topics[0], outcome.Description)
		if !outcome.Observed {
			t.Error("the injected fault was not observed")
		}
		idempotent.waitForAck(t)
		transactional.waitForAck(t)
	}
	idempotent.stopAndAudit(t, c)
	transactional.stopAndAudit(t, c)
	if err := cmp.Or(c.Admin.DeleteTopics(t.Context(), topics...), c.ElectPreferredLeaders(t.Context()), c.Local.Err()); err != nil {
		t.Error(err)
	}
}

// findCoordinatorPartition returns a partition of __transaction_state that the coordinator of transactionalID leads.
func findCoordinatorPartition(t *testing.T, c *Cluster, transactionalID string) ([]string, int32) {
	const log = "__transaction_state"
	address := must(c.Admin.FindCoordinator(t.Context(), kafka.TransactionCoordinator, transactionalID))(t)
	metadata := must(c.Admin.FetchMetadata(t.Context(), log))(t)
	i := slices.IndexFunc(metadata.Topics[log].Partitions, func(p kafka.Partition) bool { return metadata.Brokers[p.Leader].Address == address })
	if i < 0 {
		t.Fatalf("the coordinator at %s leads no partition of %s", address, log)
	}
	return []string{log}, int32(i)
}

// chaosProducer sends 500 records/s to its own topic until stopRequested is set.
type chaosProducer struct {
	topic         string
	tag           uint32
	record        producer.Record
	stopRequested atomic.Bool
	runErr        chan error
	stats         producer.Stats // set before runErr receives its value
	sent          audit.SentRecords
	outcomeCounts [audit.Unsent + 1]atomic.Int64
}

func startChaosProducer(t *testing.T, c *Cluster, seed uint64, transactions bool) *chaosProducer {
	config := producer.Config{Producer: config.Defaults().Producer, Dialer: c.Dialer, Admin: c.Admin, TrialID: uint32(seed), Seed: seed, BufferPoolSize: 32 << 20, Deadline: audit.Never}
	config.Transactions = transactions
	cp := &chaosProducer{topic: fmt.Sprintf("%s-%d", config.Mode(), seed), tag: config.TrialID, runErr: make(chan error, 1)}
	cp.record.Value = make([]byte, 100)
	if config.Topics = []string{cp.topic}; transactions {
		config.TransactionalID, config.AbortRate = cp.topic, 0.1
	}
	spec := kafka.TopicSpec{Name: cp.topic, Partitions: chaosPartitionCount, ReplicationFactor: 3, Config: map[string]string{"min.insync.replicas": "2"}}
	if err := c.Admin.CreateTopic(t.Context(), spec); err != nil {
		t.Fatal(err)
	}
	must(c.Admin.WaitForTopic(t.Context(), cp.topic))(t)
	p := must(producer.Open(t.Context(), config))(t)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		defer p.Close()
		var err error
		cp.stats, err = p.Run(t.Context(), audit.Clock{Start: time.Now()}, cp, cp)
		cp.runErr <- err
	})
	cp.waitForAck(t)
	return cp
}

func (cp *chaosProducer) Fill(accumulator *producer.RecordAccumulator, now audit.Micros) (next audit.Micros, done bool) {
	const intervalMicros = 2000
	r := &cp.record
	for r.ScheduledAt <= now && accumulator.Append(r) {
		r.ScheduledAt, r.Partition = r.ScheduledAt+intervalMicros, (r.Partition+1)%chaosPartitionCount
	}
	return r.ScheduledAt, cp.stopRequested.Load()
}

func (cp *chaosProducer) OnBatchComplete(r *audit.BatchResult) {
	cp.sent.Add(r.SequenceRange, r.Outcome)
	cp.outcomeCounts[r.Outcome].Add(r.Count)
}

func (*chaosProducer) OnTransactionCommit(_, _, _, _ audit.Micros) {}

func (cp *chaosProducer) waitForAck(t *testing.T) {
	t.Helper()
	before := cp.outcomeCounts[audit.Acked].Load()
	err := WaitUntil(t.Context(), cp.topic+" to have another record acknowledged", func(context.Context) bool {
		return cp.outcomeCounts[audit.Acked].Load() > before || len(cp.runErr) > 0
	})
	if len(cp.runErr) > 0 {
		t.Fatalf("the producer for %s stopped: %v", cp.topic, <-cp.runErr)
	} else if err != nil {
		t.Fatal(err)
	}
}

// stopAndAudit stops the producer, and checks that the log holds exactly the acknowledged records.
func (cp *chaosProducer) stopAndAudit(t *testing.T, c *Cluster) {
	ctx, cancel := context.WithTimeout(t.Context(), chaosTimeout)
	defer cancel()
	cp.stopRequested.Store(true)
	if err, ended := receiveContext(ctx, cp.runErr); !ended || err != nil {
		t.Fatalf("%s: producer stopped: %v, error: %v; expected true and nil", cp.topic, ended, err)
	}
	seen, logs, readCount := cp.readBack(ctx, t, c)
	auditResult, acked := audit.Reconcile(&cp.sent, seen, logs), cp.outcomeCounts[audit.Acked].Load()
	undelivered := cp.outcomeCounts[audit.Failed].Load() + cp.outcomeCounts[audit.Unknown].Load() + cp.outcomeCounts[audit.Unsent].Load()
	t.Logf("%s: %d acknowledged, %d aborted, %d undelivered, %d read", cp.topic, acked, cp.outcomeCounts[audit.Aborted].Load(), undelivered, readCount)
	if auditResult.Lost+auditResult.Duplicated+auditResult.Reordered+auditResult.AbortedRead > 0 || readCount != acked {
		t.Errorf("%s: the audit found %+v", cp.topic, auditResult)
	}
	if undelivered > 0 {
		t.Errorf("%s: records were not delivered because of errors %v; retries: %v", cp.topic, cp.stats.Errors, cp.stats.Retries)
	}
}

func (cp *chaosProducer) readBack(ctx context.Context, t *testing.T, c *Cluster) (seen *audit.ConsumedRecords, logs []audit.PartitionLog, readCount int64) {
	endOffsets := must(c.Admin.ListOffsets(ctx, cp.topic, kafka.LogEndOffset))(t)
	client := must(kgo.NewClient(append(c.Dialer.ClientOptions(),
		kgo.ConsumeTopics(cp.topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))...))(t)
	defer client.Close()
	seen = &audit.ConsumedRecords{}
	next := make([]int64, len(endOffsets))
	for !slices.EqualFunc(next, endOffsets, func(next, end int64) bool { return next >= end }) {
		if ctx.Err() != nil {
			t.Fatalf("timed out reading %s at offsets %v; expected %v", cp.topic, next, endOffsets)
		}
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			next[r.Partition] = r.Offset + 1
			if recordID, valid := audit.ReadRecordID(r.Value, cp.tag); valid {
				seen.Add(audit.SequenceRange{ProducerPartition: audit.ProducerPartition{Partition: r.Partition}, First: recordID.Sequence, Count: 1, BaseOffset: r.Offset})
				readCount++
			}
		})
	}
	for i, end := range endOffsets {
		logs = append(logs, audit.PartitionLog{Topic: cp.topic, Partition: int32(i), EndOffset: end, ReadToEnd: true})
	}
	return seen, logs, readCount
}
