package producer

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

// maxResponseSize far exceeds any Produce response. A larger size prefix means that the framing is corrupt.
const maxResponseSize = 64 << 20

// maxCoalescedWriteSize is the size beyond which no more requests are added to one write. No response is handled
// until the whole write returns, so a large write would add to its first request's latency.
const maxCoalescedWriteSize = 72 << 10

// sender pipelines requests over one connection, so that the event loop never blocks on a socket. It shares only the
// requests with the loop, and owns each from the requests channel until onComplete.
type sender struct {
	conn    *kafka.Conn
	version int16
	// A nil request sets isFlushRequested, and flushed then receives a value once the broker has read the socket.
	requests         chan *produceRequest
	isFlushRequested bool
	flushed          chan struct{}
	// onComplete is called with each request after its response or, unless expectsResponses, after it is written.
	onComplete       func(*produceRequest)
	expectsResponses bool
	// pendingResponses counts the requests that are written and have no response yet.
	pendingResponses atomic.Int32
	clock            audit.Clock
	closeConnection  context.CancelCauseFunc
	stopped          chan struct{}
}

// run sends requests until ctx is done or the connection fails. After it returns, the sender accesses no request.
func (s *sender) run(ctx context.Context) error {
	defer s.conn.Close()
	for {
		if err := s.serveSession(ctx); err != nil {
			return err
		}
		if !s.isFlushRequested {
			if err := s.conn.Reauthenticate(ctx); err != nil {
				return err
			}
			continue
		}
		// A broker processes a connection's requests in order, so this response follows the last append.
		if _, err := s.conn.RoundTrip(ctx, &apiversions.Request{}); err != nil {
			return err
		}
		s.isFlushRequested = false
		s.flushed <- struct{}{}
	}
}

// flush waits until the broker has processed every written request, and closes the connection if ctx ends first.
// No request may be in flight.
func (s *sender) flush(ctx context.Context) {
	s.requests <- nil
	select {
	case <-s.flushed:
	case <-s.stopped:
	case <-ctx.Done():
		s.closeConnection(errRequestTimeout)
		<-s.stopped
	}
}

// serveSession returns nil, with no request in flight, when a flush is requested or the SASL session must be renewed.
func (s *sender) serveSession(parent context.Context) error {
	conn := s.conn.Socket()
	socket := newSocket(conn)
	group, ctx := errgroup.WithContext(parent)
	// Only an error may close the socket; the errgroup's context is also cancelled on success.
	closeOnError := func(err error) error {
		if err != nil {
			_ = conn.Close()
		}
		return err
	}
	defer context.AfterFunc(parent, func() { _ = conn.Close() })()

	written := make(chan *produceRequest, cap(s.requests))
	group.Go(func() error { return closeOnError(s.readResponses(socket, written)) })
	group.Go(func() error {
		defer close(written)
		err := s.writeRequests(ctx, socket, written)
		for err == nil && s.pendingResponses.Load() > 0 {
			err = wait.Sleep(ctx, time.Millisecond)
		}
		if err == nil {
			err = conn.SetReadDeadline(time.Now()) // makes readResponses return
		}
		return closeOnError(err)
	})
	if err := group.Wait(); parent.Err() != nil {
		return context.Cause(parent)
	} else if err != nil {
		return err
	}
	return conn.SetReadDeadline(time.Time{})
}

func (s *sender) writeRequests(ctx context.Context, socket socket, written chan<- *produceRequest) error {
	var renewalTimer <-chan time.Time
	if renewAt := s.conn.ReauthenticateAt(); !renewAt.IsZero() {
		renewalTimer = time.After(time.Until(renewAt))
	}
	var (
		requests        []*produceRequest
		buffers, unsent net.Buffers
		size            int
	)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-renewalTimer:
			return nil
		case r := <-s.requests:
			if s.isFlushRequested = r == nil; s.isFlushRequested {
				return nil
			}
			// Queued requests share one system call, which is most of a small request's cost.
			requests, buffers = append(requests[:0], r), r.appendBuffers(buffers[:0])
			for size = r.size; size < maxCoalescedWriteSize && len(s.requests) > 0; size += r.size {
				r = <-s.requests
				requests, buffers = append(requests, r), r.appendBuffers(buffers)
			}
		}
		unsent = buffers // writing consumes the slice
		if err := socket.write(&unsent, size); err != nil {
			return err
		}
		for _, r := range requests {
			if s.expectsResponses {
				s.pendingResponses.Add(1)
				written <- r
			} else {
				r.completedAt = s.clock.Now()
				s.onComplete(r)
			}
		}
	}
}

// readResponses also runs under acks=0, to detect a closed connection: brokers close idle connections, and under
// acks=0 closing is their only way to report an error.
func (s *sender) readResponses(socket io.Reader, written <-chan *produceRequest) error {
	reader := bufio.NewReaderSize(socket, 1024)
	var (
		prefix   [4]byte
		frame    []byte
		response kmsg.ProduceResponse
	)
	for {
		if _, err := io.ReadFull(reader, prefix[:]); errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the connection was closed: %w", err)
		}
		size := binary.BigEndian.Uint32(prefix[:])
		if size > maxResponseSize {
			return fmt.Errorf("the broker announced a response of %d bytes", size)
		}
		frame = slices.Grow(frame[:0], int(size))[:size]
		if _, err := io.ReadFull(reader, frame); err != nil {
			return err
		}
		receivedAt := s.clock.Now()
		r := <-written
		if r == nil || !r.decodeResponse(frame, &response) {
			return errors.New("the broker's response does not match the request")
		}
		r.completedAt = receivedAt
		s.onComplete(r)
		s.pendingResponses.Add(-1)
	}
}
