// Package consumer creates, joins and closes Kafka consumers. They are franz-go clients, so that a mistake in the
// producer's encoder cannot hide from the audit.
package consumer

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
)

// Config describes one consumer.
type Config struct {
	Dialer *kafka.Dialer
	// Settings gives the isolation level and the fetch settings. Offsets are committed automatically, every 5 s as in
	// Java, only if its OffsetCommit is config.CommitAuto.
	Settings config.Consumer
	// FetchMaxBytes is fetch.max.bytes. It is raised to the fetch sizes of Settings if it is below them.
	FetchMaxBytes int
	// PartitionCounts has the number of partitions of each topic to consume.
	PartitionCounts map[string]int
	// GetStartOffset returns the first offset of a partition that has no committed offset. A share group starts at
	// the log start offsets instead.
	GetStartOffset func(topic string, partition int32) int64
	// Group is empty for a consumer that assigns itself all partitions.
	Group string
	// Options override the franz-go options that the other fields set.
	Options []kgo.Opt
}

func (c Config) countPartitions() (count int) {
	for _, partitionCount := range c.PartitionCounts {
		count += partitionCount
	}
	return count
}

// Consumer is a franz-go client that tracks its assignment and its fetches. Its polls include control records.
type Consumer struct {
	*kgo.Client
	config Config
	// ctx is cancelled by Kill.
	ctx    context.Context
	cancel context.CancelFunc

	mu             sync.Mutex
	status         Status
	partitionCount int
	// fetchedBrokers has the brokers to which a Fetch request was sent since the last assignment.
	fetchedBrokers map[int32]bool
	groupErr       error
}

// Status is a snapshot of a Consumer.
type Status struct {
	// AssignedAt is the time of the last assignment, and FetchedAt that of the last Fetch response.
	AssignedAt, FetchedAt time.Time
	// IsThrottled is set once any response had a throttle time.
	IsThrottled bool
	// FetchedBytes and FollowerBytes are as in result.Consumption.
	FetchedBytes, FollowerBytes int64
}

// New starts a consumer, which joins its group and fetches in the background. The caller must call CloseAll or Kill.
func New(cfg Config) (*Consumer, error) {
	c := &Consumer{config: cfg, fetchedBrokers: map[int32]bool{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	s, isolation := cfg.Settings, kgo.ReadUncommitted()
	if s.Isolation == config.ReadCommitted {
		isolation = kgo.ReadCommitted()
	}
	options := append(cfg.Dialer.ClientOptions(),
		kgo.WithContext(c.ctx),
		kgo.WithHooks(hooks{c}),
		kgo.FetchIsolationLevel(isolation),
		kgo.KeepControlRecords(), // they occupy offsets, so a consumer needs them to reach the log end offset
		kgo.FetchMinBytes(int32(s.FetchMinBytes)),
		kgo.FetchMaxWait(s.FetchMaxWait),
		kgo.FetchMaxPartitionBytes(int32(s.MaxPartitionFetchBytes)),
		kgo.FetchMaxBytes(int32(max(cfg.FetchMaxBytes, s.MaxPartitionFetchBytes, s.FetchMinBytes))),
		kgo.BrokerMaxReadBytes(1<<30),
		kgo.MetadataMinAge(100*time.Millisecond), // the default of 5 s would add to every failover
	)
	if s.ClientRack != "" {
		options = append(options, kgo.Rack(s.ClientRack), kgo.WithHooks(&rackHooks{c: c}))
	}
	switch {
	case cfg.Group == "":
		options = append(options, c.assignAllPartitions())
	case cfg.isShareMember():
		options = append(options, c.listShareOptions()...)
	default:
		options = append(options, c.listGroupOptions()...)
	}
	var err error
	if c.Client, err = kgo.NewClient(append(options, cfg.Options...)...); err != nil {
		c.cancel()
		return nil, err
	}
	return c, nil
}

func (c *Consumer) assignAllPartitions() kgo.Opt {
	offsets := map[string]map[int32]kgo.Offset{}
	for topic, partitionCount := range c.config.PartitionCounts {
		offsets[topic] = map[int32]kgo.Offset{}
		for partition := range int32(partitionCount) {
			offsets[topic][partition] = kgo.NewOffset().At(c.config.GetStartOffset(topic, partition))
		}
	}
	c.partitionCount, c.status.AssignedAt = c.config.countPartitions(), time.Now()
	return kgo.ConsumePartitions(offsets)
}

// GetStatus returns the current Status.
func (c *Consumer) GetStatus() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// Kill closes c without a commit or a LeaveGroup request, as if its process had crashed.
func (c *Consumer) Kill() {
	c.cancel()
	c.CloseAllowingRebalance()
}

// AfterKill calls f in its own goroutine when c is killed, like context.AfterFunc.
func (c *Consumer) AfterKill(f func()) (stop func() bool) { return context.AfterFunc(c.ctx, f) }

// hooks keeps franz-go's callbacks out of Consumer's exported methods.
type hooks struct{ c *Consumer }

func isFetch(key int16) bool { return key == int16(kmsg.Fetch) || key == int16(kmsg.ShareFetch) }

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (h hooks) OnBrokerWrite(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if isFetch(key) && err == nil {
		h.c.mu.Lock()
		defer h.c.mu.Unlock()
		if h.c.status.AssignedAt.IsZero() { // a share group has no assignment callback
			h.c.status.AssignedAt = time.Now()
		}
		h.c.fetchedBrokers[broker.NodeID] = true
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (h hooks) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if isFetch(key) && err == nil {
		h.c.mu.Lock()
		defer h.c.mu.Unlock()
		h.c.status.FetchedAt = time.Now()
	}
}

// OnBrokerThrottle implements kgo.HookBrokerThrottle.
func (h hooks) OnBrokerThrottle(kgo.BrokerMetadata, time.Duration, bool) {
	h.c.mu.Lock()
	defer h.c.mu.Unlock()
	h.c.status.IsThrottled = true
}

// OnGroupManageError implements kgo.HookGroupManageError.
func (h hooks) OnGroupManageError(err error) {
	h.c.mu.Lock()
	defer h.c.mu.Unlock()
	h.c.groupErr = err
}
