package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

const (
	// defaultWaitTimeout applies to a wait whose context has no deadline.
	defaultWaitTimeout = 90 * time.Second
	// pollInterval is the delay between evaluations of a wait's condition.
	pollInterval = 50 * time.Millisecond
)

// WaitUntil polls condition until it returns true or ctx is done. If ctx has no deadline, it times out after
// defaultWaitTimeout. The timeout error includes description.
func WaitUntil(ctx context.Context, description string, condition func(context.Context) bool) error {
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultWaitTimeout)
		defer cancel()
	}
	startTime := time.Now()
	for !condition(ctx) {
		if wait.Sleep(ctx, pollInterval) != nil {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("timed out after %v waiting for %s", time.Since(startTime).Round(time.Second), description)
			}
			return context.Cause(ctx)
		}
	}
	return nil
}

// WaitForPartition waits until any broker's metadata for the partition satisfies condition, and returns that metadata.
func (c *Cluster) WaitForPartition(ctx context.Context, topic string, index int32, description string, condition func(kafka.Partition) bool) (p kafka.Partition, err error) {
	err = WaitUntil(ctx, fmt.Sprintf("partition %d of %s to have %s", index, topic, description), func(ctx context.Context) bool {
		metadata, err := c.Admin.FetchMetadata(ctx, topic)
		if err != nil || int(index) >= len(metadata.Topics[topic].Partitions) {
			return false
		}
		p = metadata.Topics[topic].Partitions[index]
		return condition(p)
	})
	return p, err
}

// WaitForFullISR waits until every partition of topics has a leader and all its replicas in the ISR. If topics is
// empty, it waits for every partition of the cluster, including those of internal topics.
func (c *Cluster) WaitForFullISR(ctx context.Context, topics ...string) error {
	return WaitUntil(ctx, "all replicas to be in sync", func(ctx context.Context) bool {
		if len(topics) == 0 {
			health, err := c.Admin.DescribeHealth(ctx)
			return err == nil && health.UnderReplicated == 0 && health.Leaderless == 0
		}
		metadata, err := c.Admin.FetchMetadata(ctx, topics...)
		return err == nil && !slices.ContainsFunc(topics, func(name string) bool {
			topic := metadata.Topics[name]
			return topic.Err != nil || slices.ContainsFunc(topic.Partitions, func(p kafka.Partition) bool {
				return p.Leader < 0 || len(p.ISR) < len(p.Replicas)
			})
		})
	})
}

// Restore resumes or starts every local broker, and waits until each one's metadata shows all replicas in sync.
// Every broker is queried because one that was isolated may have stale metadata.
func (c *Cluster) Restore(ctx context.Context) error {
	var group errgroup.Group
	for _, broker := range c.Local.Brokers() {
		group.Go(func() error {
			_ = broker.Resume() // fails if the broker is not running, or the operating system cannot pause processes
			return broker.Start(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, broker := range c.Local.Brokers() {
		if err := c.WithBrokerView(broker.ID(), func(view *Cluster) error { return view.WaitForFullISR(ctx) }); err != nil {
			return err
		}
	}
	return nil
}
