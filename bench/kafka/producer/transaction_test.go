package producer_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"ackbench/bench/audit"
	"ackbench/bench/kafka/producer"
)

// forEachTransactionProtocol runs test under transactions v1 and v2, with ten records per transaction and three
// partitions.
func forEachTransactionProtocol(t *testing.T, test func(t *testing.T, f *fixture, fake *kfake.Cluster, protocol int)) {
	for i, versions := range []*kversion.Versions{kversion.V3_9_0(), kversion.Stable()} {
		t.Run(fmt.Sprint("v", i+1), func(t *testing.T) {
			fake := startFakeCluster(t, kfake.MaxVersions(versions))
			f := newFixture(t, fake.ListenAddrs(), 3)
			f.enableTransactions(10)
			test(t, f, fake, i+1)
		})
	}
}

func TestTransactionsByCountWithAborts(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, fake *kfake.Cluster, protocol int) {
		addPartitionsRequests := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.AddPartitionsToTxn}, Observe: true, Count: -1})
		f.AbortRate = 1.0 / 3
		stats := f.mustRun(95)
		f.expectOutcome(audit.Acked, 65)
		f.expectOutcome(audit.Aborted, 30)
		f.expectCleanAudit()
		if stats.TransactionProtocol != protocol || stats.Transactions != 10 || len(f.openLatencies) != 7 || (addPartitionsRequests.Hits() > 0) != (protocol == 1) {
			t.Errorf("%d commits, %d AddPartitionsToTxn requests, stats %+v", len(f.openLatencies), addPartitionsRequests.Hits(), stats)
		}
	})
}

func TestTransactionsByTime(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, _ *kfake.Cluster, _ int) {
		f.CommitRecords, f.CommitInterval, f.BatchSize, f.Linger = 0, 150*time.Millisecond, 16<<10, 100*time.Millisecond
		f.canFinish = func() bool { return len(f.results) > 0 }
		f.mustRun(5)
		f.expectOutcome(audit.Acked, 5)
		f.expectCleanAudit()
		b := f.results[0]
		if elapsed := (b.CompletedAt - b.Spans[0].AppendedAt()).Duration(); elapsed < f.CommitInterval {
			t.Errorf("committed after %v, expected at least %v", elapsed, f.CommitInterval)
		}
	})
}

func TestOpenLatencyExcludesLinger(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, _ *kfake.Cluster, _ int) {
		// Only a stall as long as the linger time could be mistaken for it.
		f.CommitRecords, f.CommitInterval, f.BatchSize, f.Linger = 0, 700*time.Millisecond, 16<<10, time.Hour
		f.canFinish = func() bool { return len(f.results) > 0 }
		f.mustRun(1)
		if b := f.results[0]; f.openLatencies[0] >= b.AckedAt-b.Spans[0].AppendedAt()-audit.ToMicros(f.CommitInterval)/10 {
			t.Errorf("the open latency %v includes the linger time of %+v", f.openLatencies[0].Duration(), b)
		}
	})
}

func TestOpenLatencyIncludesConcurrentTransactionsRetries(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, fake *kfake.Cluster, protocol int) {
		first := []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.Produce}[protocol-1]
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{first}, Err: kerr.ConcurrentTransactions, Count: 2})
		f.RetryBackoff = 20 * time.Millisecond
		stats := f.mustRun(1)
		f.expectOutcome(audit.Acked, 1)
		if stats.Retries["CONCURRENT_TRANSACTIONS"] != 2 || f.openLatencies[0].Duration() < 2*f.RetryBackoff {
			t.Errorf("open latencies %v µs, stats %+v", f.openLatencies, stats)
		}
	})
}

func TestFailedBatchAbortsOnlyItsTransaction(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, fake *kfake.Cluster, _ int) {
		f.editRecord = func(_ int, record *producer.Record) { record.Partition = 0 }
		failProduce(fake, 13, kerr.InvalidRecord)
		f.mustRun(40)
		f.expectOutcome(audit.Acked, 30)
		f.expectOutcome(audit.Aborted, 2)
		f.expectOutcome(audit.Failed, 8)
		f.expectCleanAudit()
	})
}

func TestFencedProducerStops(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, _ *kfake.Cluster, _ int) {
		f.editRecord = func(i int, _ *producer.Record) {
			if i == 25 {
				if err := producer.FenceTransactionalID(t.Context(), f.Dialer, f.Admin, f.TransactionalID); err != nil {
					t.Error(err)
				}
			}
		}
		if _, err := f.tryRun(t.Context(), 100); !errors.Is(err, kerr.ProducerFenced) && !errors.Is(err, kerr.InvalidProducerEpoch) {
			t.Errorf("got %v", err)
		}
		f.expectOutcome(audit.Acked, 20)
		f.expectCleanAudit()
	})
}

// singleOffsetPipeline is a Pipeline that has consumed one record.
type singleOffsetPipeline struct{}

func (singleOffsetPipeline) OnTransactionEnd(context.Context, bool) error { return nil }
func (singleOffsetPipeline) ConsumedOffsets() producer.Offsets {
	return producer.Offsets{Group: "g", Topic: "t", Generation: -1, Next: map[int32]int64{0: 1}}
}

func TestRejectedOffsetCommitLeavesNoTransactionOpen(t *testing.T) {
	t.Parallel()
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, fake *kfake.Cluster, _ int) {
		f.Pipeline = singleOffsetPipeline{}
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.GroupAuthorizationFailed})
		if _, err := f.tryRun(t.Context(), 10); !errors.Is(err, kerr.GroupAuthorizationFailed) {
			t.Errorf("got %v", err)
		}
		f.expectOutcome(audit.Aborted, 10)
		f.expectCleanAudit()
	})
}

// This test is not parallel, so that every producer goroutine in the profile belongs to it.
func TestCancellingLeavesNoTransactionOpenAndNoGoroutine(t *testing.T) {
	forEachTransactionProtocol(t, func(t *testing.T, f *fixture, fake *kfake.Cluster, _ int) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.CommitRecords = 1000
		f.editRecord = func(_ int, record *producer.Record) { record.Partition = 0 }
		f.canFinish = func() bool {
			if fake.PartitionInfo("t", 0).HighWatermark == int64(f.recordCount) {
				cancel()
			}
			return false
		}
		if _, err := f.tryRun(ctx, 5); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		if records := f.readCommitted()[0]; len(records) > 0 || f.outcomes[audit.Aborted]+f.outcomes[audit.Unknown] != 5 {
			t.Errorf("%d records were committed, and the counts by outcome are %v", len(records), f.outcomes)
		}
		functionPrefix := reflect.TypeFor[producer.Producer]().PkgPath() + "."
		for deadline := time.Now().Add(testTimeout); ; time.Sleep(time.Millisecond) {
			var stacks strings.Builder
			if err := pprof.Lookup("goroutine").WriteTo(&stacks, 1); err == nil && !strings.Contains(stacks.String(), functionPrefix) {
				return
			} else if time.Now().After(deadline) {
				t.Fatal(&stacks, err)
			}
		}
	})
}
