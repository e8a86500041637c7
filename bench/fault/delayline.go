package fault

import (
	"bufio"
	"context"
	"io"
	"iter"
	"time"

	"golang.org/x/sync/semaphore"

	"ackbench/bench/config"
)

// A delay line holds at most this much of one direction of one connection, and then applies backpressure, as a TCP
// window does. maxDelayedBytes is Linux's default limit on a send buffer.
const (
	maxDelayedBytes  = 4 * config.MiB
	maxDelayedFrames = 4096
)

// SetNetwork sets the round-trip times of all connections, for the frames that arrive from now on.
func (p *Proxy) SetNetwork(network config.Network) { p.network.Store(&network) }

// getRoundTripTime returns the emulated round-trip time between sourceID, which is 0 for a client, and the destination of via.
func (p *Proxy) getRoundTripTime(sourceID int32, via route) time.Duration {
	switch sourceID {
	case 0:
		return p.network.Load().ClientRTT
	case via.destinationID: // a transaction coordinator sends markers to its own broker
		return 0
	}
	return p.network.Load().BrokerRTT
}

// readDelayed yields each frame of source, in order, getDelay(frame) after it arrived. It reads on meanwhile, so the
// delay limits neither pipelining nor bandwidth. The caller must close source and cancel ctx afterwards.
func (p *Proxy) readDelayed(ctx context.Context, source io.Reader, getDelay func(frame []byte) time.Duration) iter.Seq[[]byte] {
	type delayedFrame struct {
		frame   []byte
		dueTime time.Time
	}
	queue, window := make(chan delayedFrame, maxDelayedFrames), semaphore.NewWeighted(maxDelayedBytes)
	getWeight := func(frame []byte) int64 { return int64(min(len(frame), maxDelayedBytes)) }
	p.goroutines.Go(func() {
		defer close(queue)
		in := bufio.NewReader(source)
		for {
			frame, err := readFrame(in)
			if err != nil || window.Acquire(ctx, getWeight(frame)) != nil || !sendContext(ctx, queue, delayedFrame{frame, time.Now().Add(getDelay(frame))}) {
				return
			}
		}
	})
	return func(yield func([]byte) bool) {
		var timer preciseTimer
		defer timer.close()
		for next := range queue {
			if timer.sleep(time.Until(next.dueTime)) != nil || ctx.Err() != nil || !yield(next.frame) {
				return
			}
			window.Release(getWeight(next.frame))
		}
	}
}
