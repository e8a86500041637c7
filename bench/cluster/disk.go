package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"ackbench/bench/kafka"
)

// diskReserve is what a run leaves free on a disk: a few seconds of writing at full speed.
const diskReserve = 2 << 30

// maxDiskReserve keeps the reserve of a very large disk from refusing a small run.
const maxDiskReserve = 32 << 30

// disk is a volume that the run's records are written to.
type disk struct {
	// name completes "on" in a message.
	name string
	// brokerCount is how many brokers share the disk.
	brokerCount int
	// usableBytes is the free space before the run, of which reserveBytes must remain.
	usableBytes, reserveBytes int64
	readUsable                func(context.Context) (int64, error)
}

// getHeadroom is how many bytes the run may store.
func (d disk) getHeadroom() float64 { return float64(d.usableBytes - d.reserveBytes) }

// findDisks returns the disks of the brokers that get records, without those that do not report their space.
func (t *Target) findDisks(ctx context.Context, existing kafka.Topic) ([]disk, error) {
	if t.Local != nil {
		readUsable := func(context.Context) (int64, error) {
			free, err := t.Local.FreeDiskBytes()
			return int64(free), err
		}
		usable, err := readUsable(ctx)
		return []disk{{"the local cluster's disk (" + t.Local.DataDir() + ")", len(t.Info.Brokers), usable, diskReserve, readUsable}}, err
	}
	spaces := make([]kafka.DiskSpace, len(t.Info.Brokers))
	var requests sync.WaitGroup
	for i, broker := range t.Info.Brokers {
		hasReplica := func(p kafka.Partition) bool { return slices.Contains(p.Replicas, broker.ID) }
		if len(existing.Partitions) == 0 || slices.ContainsFunc(existing.Partitions, hasReplica) {
			requests.Go(func() { spaces[i], _ = t.Admin.DescribeDiskSpace(ctx, broker.Address) })
		}
	}
	requests.Wait()

	var disks []disk
	for i, broker := range t.Info.Brokers {
		space := spaces[i]
		if space.Total == 0 {
			continue
		}
		d := disk{name: fmt.Sprintf("the disk of broker %d", broker.ID), usableBytes: space.Usable, reserveBytes: max(min(diskReserve, space.Total/4), min(space.Total/50, maxDiskReserve))}
		if t.Info.Name != "" {
			d.name += " of cluster " + t.Info.Name
		}
		for j, other := range spaces { // brokers on this machine share a volume if they report the same size
			if j == i || t.Info.SharesMachine && other.Total == space.Total {
				d.brokerCount++
			}
		}
		d.readUsable = func(ctx context.Context) (int64, error) {
			space, err := t.Admin.DescribeDiskSpace(ctx, broker.Address)
			return space.Usable, err
		}
		disks = append(disks, d)
	}
	return disks, ctx.Err()
}

// GetMinUsableBytes returns the free space of the fullest disk before the run. known is false if no broker reports it.
func (t *Target) GetMinUsableBytes() (usable int64, known bool) {
	for _, d := range t.disks {
		if !known || d.usableBytes < usable {
			usable, known = d.usableBytes, true
		}
	}
	return usable, known
}
