package producer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/kafkatest/discard"
)

// failProduce fails the nth Produce request, counted from 1, with err.
func failProduce(fake *kfake.Cluster, nth int, err *kerr.Error) {
	seen := map[kmsg.Request]bool{} // kfake calls When several times per request
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: err, When: func(request kmsg.Request) bool {
		seen[request] = true
		return len(seen) == nth
	}})
}

// disconnectingListener's connections close instead of writing the next response once dropNextResponse is set.
type disconnectingListener struct {
	net.Listener
	dropNextResponse *atomic.Bool
}

type disconnectingConn struct {
	net.Conn
	dropNextResponse *atomic.Bool
}

func (l disconnectingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return disconnectingConn{conn, l.dropNextResponse}, err
}

func (c disconnectingConn) Write(response []byte) (int, error) {
	if c.dropNextResponse.Swap(false) {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return c.Conn.Write(response)
}

func TestIdempotenceUnderRandomFaults(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			var dropNextResponse atomic.Bool
			fake := startFakeCluster(t, kfake.NumBrokers(2), kfake.ListenFn(func(network, address string) (net.Listener, error) {
				listener, err := net.Listen(network, address)
				return disconnectingListener{listener, &dropNextResponse}, err
			}))
			f := newFixture(t, fake.ListenAddrs(), 1+int(seed%3))
			f.Seed, f.BatchSize, f.ClosedLoop = seed, 400, seed%4 == 2
			if seed%2 == 1 {
				f.enableTransactions(100)
			}
			errorRandom, eventRandom := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			draws := map[kmsg.Request]int{}
			// kfake returns the first two errors after it has appended the batch.
			for i, err := range []*kerr.Error{kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotEnoughReplicas, kerr.NotLeaderForPartition} {
				fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: err, Count: -1, When: func(request kmsg.Request) bool {
					if _, drawn := draws[request]; !drawn {
						draws[request] = errorRandom.IntN(20)
					}
					return draws[request] == i
				}})
			}
			f.afterBatch = func() {
				switch eventRandom.IntN(100) {
				case 0:
					fake.ShufflePartitionLeaders()
				case 1, 2:
					dropNextResponse.Store(true)
				}
			}
			const count = 600
			stats := f.mustRun(count)
			dropNextResponse.Store(false)
			f.expectOutcome(audit.Acked, count)
			f.expectCleanAudit()
			if len(stats.Retries) < 2 || stats.EpochBumps > 0 || stats.Records != count {
				t.Errorf("got %+v", stats)
			}
		})
	}
}

func TestLostAckDuplicatesWithoutIdempotence(t *testing.T) {
	t.Parallel()
	fake := startFakeCluster(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	f.Idempotence, f.MaxInFlight = false, 1
	failProduce(fake, 3, kerr.RequestTimedOut)
	stats := f.mustRun(10)
	if found := f.auditLog(); found.Duplicated != 1 || found.Lost+found.Reordered > 0 || stats.Retries["REQUEST_TIMED_OUT"] != 1 {
		t.Errorf("got %+v and %+v", found, stats)
	}
}

func TestSequenceGapBumpsEpoch(t *testing.T) {
	t.Parallel()
	fake := startFakeCluster(t)
	f := newFixture(t, fake.ListenAddrs(), 1)
	failProduce(fake, 3, kerr.InvalidRecord)
	if stats := f.mustRun(20); stats.EpochBumps != 1 || stats.Errors["INVALID_RECORD"] != 1 {
		t.Errorf("got %+v", stats)
	}
	f.expectOutcome(audit.Acked, 19)
	f.expectOutcome(audit.Failed, 1)
	f.expectCleanAudit()
}

func TestOutcomeOfUnacknowledgedRecord(t *testing.T) {
	noRetries := func(c *producer.Config) { c.Retries = 0 }
	shortDeliveryTimeout := func(c *producer.Config) { c.DeliveryTimeout = 60 * time.Millisecond }
	for _, c := range []struct {
		brokerConfig discard.Config
		configure    func(*producer.Config)
		outcome      audit.Outcome
		cause        string
		minElapsed   time.Duration
	}{
		{discard.Config{ErrorCode: kerr.MessageTooLarge.Code}, shortDeliveryTimeout, audit.Failed, "MESSAGE_TOO_LARGE", 0},
		{discard.Config{ErrorCode: kerr.RequestTimedOut.Code}, noRetries, audit.Unknown, "REQUEST_TIMED_OUT", 0},
		{discard.Config{ErrorCode: kerr.NotEnoughReplicas.Code}, shortDeliveryTimeout, audit.Failed, "NOT_ENOUGH_REPLICAS", 60 * time.Millisecond},
		{discard.Config{ErrorCode: kerr.NotEnoughReplicasAfterAppend.Code}, shortDeliveryTimeout, audit.Unknown, "NOT_ENOUGH_REPLICAS_AFTER_APPEND", 60 * time.Millisecond},
		{
			discard.Config{Delay: time.Hour}, func(c *producer.Config) { c.Retries, c.RequestTimeout = 1, 40*time.Millisecond },
			audit.Unknown, "no response within the request timeout", 80 * time.Millisecond,
		},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			f, _ := newDiscardFixture(t, c.brokerConfig)
			c.configure(&f.Config)
			stats := f.mustRun(1)
			f.expectOutcome(c.outcome, 1)
			if elapsed := f.results[0].CompletedAt.Duration(); stats.Errors[c.cause] != 1 || elapsed < c.minElapsed {
				t.Errorf("completed after %v with stats %+v, expected one %q error after at least %v", elapsed, stats, c.cause, c.minElapsed)
			}
		})
	}
}

func TestProducerStopsWhenEveryBatchFails(t *testing.T) {
	t.Parallel()
	const unlimited = 1 << 30
	f, _ := newDiscardFixture(t, discard.Config{ErrorCode: kerr.TopicAuthorizationFailed.Code})
	if _, err := f.tryRun(t.Context(), unlimited); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v", err)
	}
	f, _ = newDiscardFixture(t, discard.Config{ErrorCode: kerr.InvalidRecord.Code})
	if stats := f.mustRun(unlimited); !errors.Is(stats.LastError, kerr.InvalidRecord) {
		t.Errorf("got %+v", stats)
	}
}

// recordingListener sends each accepted connection to the accepted channel.
type recordingListener struct {
	net.Listener
	accepted chan net.Conn
}

func (l recordingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.accepted <- conn
	}
	return conn, err
}

func TestClosedIdleConnectionCausesNoRetry(t *testing.T) {
	t.Parallel()
	accepted := make(chan net.Conn, 100)
	fake := startFakeCluster(t, kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return recordingListener{listener, accepted}, err
	}))
	f := newFixture(t, fake.ListenAddrs(), 1)
	f.Retries = 0
	f.afterBatch = func() {
		for len(accepted) > 0 {
			_ = (<-accepted).Close()
		}
	}
	f.fill = func(acc *producer.RecordAccumulator, _ audit.Micros) (audit.Micros, bool) {
		// A new connection, for the metadata refresh, shows that the producer has detected the disconnect.
		if (f.appendedCount == 0 || len(f.results) == 1 && len(accepted) > 0) && acc.Append(f.newRecord(f.appendedCount)) {
			f.appendedCount++
		}
		return audit.Never, f.appendedCount == 2
	}
	f.mustRun(2)
	f.expectOutcome(audit.Acked, 2)
}
