// Package discard is a fake Kafka cluster with configurable delays and faults, for tests and benchmarks.
//
// It counts the records that it receives and stores none, at so little CPU cost that the load generator remains the
// bottleneck. It validates neither checksums, sequence numbers, epochs nor leadership, so it cannot verify a
// producer's correctness. Requests unrelated to producing are forwarded to franz-go's kfake.
package discard

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Config sets the brokers' behaviour. The zero value is one broker that acknowledges every request immediately.
// StallFor, DisconnectFor and MaxRecordsPerSec also apply under acks=0.
type Config struct {
	// BrokerCount is the number of brokers, whose ids start at 0.
	BrokerCount int
	// Delay is added to every Produce response. Like network latency, it overlaps for pipelined requests.
	Delay time.Duration
	// ExtraDelayByBroker is added to Delay, by broker ID.
	ExtraDelayByBroker map[int32]time.Duration
	// From StallAfter after the first Produce request, the brokers process no Produce request for StallFor.
	StallAfter, StallFor time.Duration
	// From DisconnectAfter after the first Produce request, and for DisconnectFor, the brokers close any connection
	// that sends one.
	DisconnectAfter, DisconnectFor time.Duration
	// MaxRecordsPerSec caps the combined throughput of all brokers; 0 means unlimited.
	MaxRecordsPerSec float64
	// ThrottleMillis is reported in every Produce response. The brokers do not enforce it.
	ThrottleMillis int32
	// ErrorCode, if not 0, fails every Produce request. Under acks=0 the connection is closed, as Kafka does.
	ErrorCode int16
	// TransactionOpenDelay is added to the first Produce request of each transaction.
	TransactionOpenDelay time.Duration
	// MarkerDelay is how long after an EndTxn request the brokers process no Produce request of that producer.
	MarkerDelay time.Duration
	// TransactionsV1 advertises the API versions of Kafka 3.9, which lacks transactions v2.
	TransactionsV1 bool
	// TLS, if set, is the configuration of every broker's listener.
	TLS *tls.Config
	// OnProduce, if set, is called for each Produce request, on its connection's goroutine.
	OnProduce func(records int64)
	// OnAcknowledge, if set, is called just before a successful response is written and, under acks=0,
	// when a request is appended. Calls may be concurrent.
	OnAcknowledge func(Acknowledgement)
}

// Acknowledgement is the argument of Config.OnAcknowledge: batches that were appended, or a transaction that was
// committed.
type Acknowledgement struct {
	At              time.Time
	TransactionalID string
	// Batches are encoded record batches. A commit has none.
	Batches [][]byte
}

// Broker is a running fake cluster of Config.BrokerCount brokers.
type Broker struct {
	config      Config
	fake        *kfake.Cluster
	addrs       []string
	admission   admissionController
	counters    *counters
	coordinator *transactionCoordinator

	cancel     context.CancelFunc
	goroutines sync.WaitGroup
}

// maxProduceVersion is the last version that identifies topics by name; later ones use topic IDs.
const maxProduceVersion = 12

// Start starts the brokers on free loopback ports.
func Start(config Config) (*Broker, error) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), maxProduceVersion)
	if config.TransactionsV1 {
		versions = kversion.V3_9_0()
	}

	var listeners []*pipeListener
	fake, err := kfake.NewCluster(
		kfake.NumBrokers(max(config.BrokerCount, 1)),
		kfake.MaxVersions(versions),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			socket, err := net.Listen(network, address)
			if err != nil {
				return nil, err
			}
			if config.TLS != nil {
				socket = tls.NewListener(socket, config.TLS)
			}
			listener := &pipeListener{Listener: socket, pipes: make(chan net.Conn), closed: make(chan struct{})}
			listeners = append(listeners, listener)
			return listener, nil
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("starting the discard broker: %w", err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	b := &Broker{
		config:      config,
		fake:        fake,
		addrs:       fake.ListenAddrs(),
		counters:    newCounters(),
		coordinator: newTransactionCoordinator(),
		cancel:      cancel,
	}
	for id, listener := range listeners {
		b.goroutines.Go(func() { b.acceptConnections(ctx, int32(id), listener) })
	}
	return b, nil
}

// Addrs returns each broker's address, in the order of their ids.
func (b *Broker) Addrs() []string { return b.addrs }

// Counts returns a snapshot of the counters.
func (b *Broker) Counts() Counts { return b.counters.snapshot() }

// Close closes every connection and stops the brokers. Counts may still be called.
func (b *Broker) Close() {
	b.cancel()
	b.fake.Close()
	b.goroutines.Wait()
}
