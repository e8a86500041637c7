package discard

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// pipeListener is the listener given to kfake. It has the real socket's address, which kfake advertises, but Accept
// returns in-memory pipes: this package serves the real connections and forwards only some requests.
type pipeListener struct {
	net.Listener
	pipes  chan net.Conn
	closed chan struct{}
}

func (listener *pipeListener) Accept() (net.Conn, error) {
	select {
	case pipe := <-listener.pipes:
		return pipe, nil
	case <-listener.closed:
		return nil, net.ErrClosed
	}
}

func (listener *pipeListener) Close() error {
	err := listener.Listener.Close()
	if err == nil {
		close(listener.closed)
	}
	return err
}

func (b *Broker) acceptConnections(ctx context.Context, id int32, listener *pipeListener) {
	for {
		client, err := listener.Listener.Accept()
		if err != nil {
			return
		}
		proxyEnd, fakeEnd := net.Pipe()
		select {
		case listener.pipes <- fakeEnd:
		case <-listener.closed:
			_ = proxyEnd.Close()
		}
		c := &connection{broker: b, brokerID: id, client: client, fake: proxyEnd}
		b.goroutines.Go(func() { c.serve(ctx) })
	}
}

// connection serves one client of one broker.
type connection struct {
	broker       *Broker
	brokerID     int32
	client, fake net.Conn
}

// pendingResponse is an encoded response and the earliest time at which it may be written.
type pendingResponse struct {
	frame   []byte
	writeAt time.Time
	// acknowledgement is nil unless the response is reported to Config.OnAcknowledge.
	acknowledgement *Acknowledgement
}

// serve reads requests without waiting for their responses, so that the delays of pipelined requests overlap.
func (c *connection) serve(ctx context.Context) {
	const maxPendingResponses, readBufferSize = 1024, 128 << 10
	ctx, closeConnection := context.WithCancel(ctx)
	defer closeConnection()
	c.broker.goroutines.Go(func() {
		<-ctx.Done()
		_ = c.client.Close()
		_ = c.fake.Close()
	})

	responses := make(chan pendingResponse, maxPendingResponses)
	defer close(responses)
	c.broker.goroutines.Go(func() {
		_ = c.writeResponses(ctx, responses) // an error only means that the client disconnected
		closeConnection()
	})

	in := bufio.NewReaderSize(c.client, readBufferSize)
	var frame []byte
	for {
		var err error
		if frame, err = readFrame(in, frame); err != nil {
			return
		}
		r, err := c.handleRequest(ctx, frame)
		if err != nil {
			return
		}
		if r.frame != nil {
			select {
			case responses <- r:
			case <-ctx.Done():
			}
		}
	}
}

// writeResponses writes each response at its writeAt time. Responses that are ready together share a system call.
func (c *connection) writeResponses(ctx context.Context, responses <-chan pendingResponse) error {
	out := bufio.NewWriter(c.client)
	for r := range responses {
		if time.Now().Before(r.writeAt) {
			if err := out.Flush(); err != nil {
				return err
			}
			sleepUntil(ctx, r.writeAt)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		c.broker.reportAcknowledgement(r.acknowledgement)
		_, err := out.Write(r.frame)
		if len(responses) == 0 {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handleRequest handles one request. An error closes the connection.
func (c *connection) handleRequest(ctx context.Context, frame []byte) (pendingResponse, error) {
	request, correlationID, err := decodeRequest(frame)
	if err != nil {
		return pendingResponse{}, err
	}
	var response kmsg.Response
	var writeAt time.Time
	var acknowledgement *Acknowledgement
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		response, writeAt, err = c.broker.handleProduce(ctx, c.brokerID, request)
		if err == nil {
			acknowledgement = c.broker.newAcknowledgement(request)
		}
	case *kmsg.ListOffsetsRequest:
		response = c.broker.handleListOffsets(request)
	case *kmsg.InitProducerIDRequest:
		response = c.broker.coordinator.handleInitProducerID(request)
	case *kmsg.AddPartitionsToTxnRequest:
		response = handleAddPartitionsToTxn(request)
	case *kmsg.EndTxnRequest:
		c.broker.counters.addTransaction(request.Commit)
		response = c.broker.coordinator.handleEndTxn(request)
		if request.Commit {
			acknowledgement = &Acknowledgement{TransactionalID: request.TransactionalID}
		}
	case *kmsg.CreateTopicsRequest:
		return c.createTopics(request, frame)
	default:
		return c.forwardRequest(frame)
	}
	if response == nil {
		c.broker.reportAcknowledgement(acknowledgement)
		return pendingResponse{}, err
	}
	return pendingResponse{frame: encodeResponse(response, correlationID), writeAt: writeAt, acknowledgement: acknowledgement}, nil
}

func (c *connection) forwardRequest(frame []byte) (pendingResponse, error) {
	if _, err := c.fake.Write(frame); err != nil {
		return pendingResponse{}, err
	}
	response, err := readFrame(c.fake, nil)
	return pendingResponse{frame: response}, err
}

// createTopics forwards the request to kfake, then replaces kfake's random leaders with a round-robin assignment.
func (c *connection) createTopics(request *kmsg.CreateTopicsRequest, frame []byte) (pendingResponse, error) {
	b := c.broker
	newTopics := slices.DeleteFunc(request.Topics, func(t kmsg.CreateTopicsRequestTopic) bool {
		return b.fake.TopicInfo(t.Topic) != nil
	})
	r, err := c.forwardRequest(frame)
	for _, t := range newTopics {
		for _, p := range b.fake.PartitionInfos(t.Topic) {
			b.counters.resetEndOffset(topicPartition{t.Topic, p.Partition})
			err = errors.Join(err, b.fake.MoveTopicPartition(t.Topic, p.Partition, p.Partition%int32(len(b.addrs))))
		}
	}
	return r, err
}

const (
	sizePrefixLength = 4
	// maxFrameSize is Kafka's default socket.request.max.bytes.
	maxFrameSize = 100 << 20
)

// readFrame reads one message, including its size prefix, into buffer.
func readFrame(r io.Reader, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], sizePrefixLength)[:sizePrefixLength]
	if _, err := io.ReadFull(r, buffer); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buffer)
	if size > maxFrameSize {
		return nil, fmt.Errorf("a message of %d bytes is too large", size)
	}
	buffer = slices.Grow(buffer, int(size))[:sizePrefixLength+size]
	_, err := io.ReadFull(r, buffer[sizePrefixLength:])
	return buffer, err
}

// decodeRequest parses frame. Records are not copied: they alias frame.
func decodeRequest(frame []byte) (request kmsg.Request, correlationID int32, err error) {
	r := kbin.Reader{Src: frame[sizePrefixLength:]}
	key, version, correlationID := r.Int16(), r.Int16(), r.Int32()
	r.UnsafeNullableString() // the client id
	if request = kmsg.RequestForKey(key); request == nil {
		return nil, 0, fmt.Errorf("unknown request %d", key)
	}
	request.SetVersion(version)
	if request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	return request, correlationID, request.ReadFrom(r.Src)
}

func encodeResponse(response kmsg.Response, correlationID int32) []byte {
	frame := kbin.AppendInt32(make([]byte, sizePrefixLength, 256), correlationID)
	if response.IsFlexible() {
		frame = append(frame, 0) // no tagged fields
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-sizePrefixLength))
	return frame
}

func sleepUntil(ctx context.Context, t time.Time) {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
