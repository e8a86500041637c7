package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// defaultTimeout applies to a request or an Admin method whose context has no deadline.
	defaultTimeout = 30 * time.Second
	// maxFrameBytes exceeds the Metadata response of the largest clusters, and is less than the size that the first
	// four bytes of a text protocol or a TLS record decode to.
	maxFrameBytes = 256 << 20
)

// Conn is an authenticated connection to one broker, with negotiated API versions. It is not safe for concurrent use. A
// request that gets no response closes it.
type Conn struct {
	dialer  *Dialer
	address string
	// tcp is the transport under socket, which may be a TLS connection. Closing tcp never blocks; closing TLS can.
	tcp, socket      net.Conn
	apiVersions      *kmsg.ApiVersionsResponse
	correlationID    int32
	reauthenticateAt time.Time
	// clientCertRequested is set if the broker sent a CertificateRequest in the TLS handshake.
	clientCertRequested bool
}

// RoundTrip sends a kafka-go request at the highest version that both sides support.
func (c *Conn) RoundTrip(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	if err := c.reauthenticateIfDue(ctx); err != nil {
		return nil, err
	}
	return c.roundTrip(ctx, request)
}

// Request sends a franz-go request at the version that the caller set.
func (c *Conn) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if err := c.reauthenticateIfDue(ctx); err != nil {
		return nil, err
	}
	body, err := c.roundTripKmsg(ctx, request)
	if err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	if err := response.ReadFrom(body); err != nil {
		return nil, fmt.Errorf("reading the %s response from %s: %w", kmsg.NameForKey(request.Key()), c.address, err)
	}
	return response, nil
}

// MaxVersion returns the broker's highest version of an API, or -1 if it does not support the API.
func (c *Conn) MaxVersion(apiKey int16) int16 {
	_, highest := c.getVersionRange(apiKey)
	return highest
}

// Features returns the cluster's finalized feature levels, such as transaction.version.
func (c *Conn) Features() map[string]int {
	levels := map[string]int{}
	for _, feature := range c.apiVersions.FinalizedFeatures {
		levels[feature.Name] = int(feature.MaxVersionLevel)
	}
	return levels
}

// Socket returns the underlying connection, for a caller that pipelines its own frames between calls to the other
// methods. Conn sets no deadline on it and never reads ahead.
func (c *Conn) Socket() net.Conn { return c.socket }

// Close closes the connection. It may be called while another goroutine uses the socket.
func (c *Conn) Close() error { return c.tcp.Close() }

func (c *Conn) getVersionRange(apiKey int16) (lowest, highest int16) {
	for _, api := range c.apiVersions.ApiKeys {
		if api.ApiKey == apiKey {
			return api.MinVersion, api.MaxVersion
		}
	}
	return 0, -1
}

// negotiateVersions sends ApiVersions v3, the first version with feature levels. An older broker returns
// UNSUPPORTED_VERSION in the v0 format, and is then sent v0.
func (c *Conn) negotiateVersions(ctx context.Context) error {
	request := &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "ackbench", ClientSoftwareVersion: "1"}
	body, err := c.roundTripKmsg(ctx, request)
	if err == nil && (&kbin.Reader{Src: body}).Int16() == kerr.UnsupportedVersion.Code {
		request.Version = 0
		body, err = c.roundTripKmsg(ctx, request)
	}
	if err != nil {
		return err
	}
	c.apiVersions = request.ResponseKind().(*kmsg.ApiVersionsResponse)
	if c.apiVersions.ReadFrom(body) != nil {
		return errNotKafka
	}
	return ErrorForCode(c.apiVersions.ErrorCode, "")
}

func (c *Conn) roundTrip(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	key := request.ApiKey()
	lowest, highest := c.getVersionRange(int16(key))
	version := min(highest, key.MaxVersion())
	if version < max(lowest, key.MinVersion()) {
		return nil, fmt.Errorf("%v on %s: %w", key, c.address, errUnsupportedAPI)
	}
	if prepared, ok := request.(protocol.PreparedMessage); ok {
		prepared.Prepare(version)
	}
	c.correlationID++
	var frame bytes.Buffer
	if err := protocol.WriteRequest(&frame, version, c.correlationID, c.dialer.clientID, request); err != nil {
		return nil, err
	}
	responseFrame, err := c.exchangeFrame(ctx, key.String(), frame.Bytes())
	if err != nil {
		return nil, err
	}
	_, response, err := protocol.ReadResponse(bytes.NewReader(responseFrame), key, version)
	if err != nil {
		return nil, fmt.Errorf("reading the %v response from %s: %w", key, c.address, err)
	}
	return response, nil
}

// roundTripKmsg sends a franz-go request and returns the response body, without the header.
func (c *Conn) roundTripKmsg(ctx context.Context, request kmsg.Request) ([]byte, error) {
	c.correlationID++
	frame := kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.dialer.clientID)).AppendRequest(nil, request, c.correlationID)
	responseFrame, err := c.exchangeFrame(ctx, kmsg.NameForKey(request.Key()), frame)
	if err != nil {
		return nil, err
	}
	body := kbin.Reader{Src: responseFrame[8:]}
	// An ApiVersions response always has header v0, so that any client can read its error code.
	if request.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&body)
	}
	return body.Src, nil
}

// exchangeFrame writes a request frame and reads the response frame.
func (c *Conn) exchangeFrame(ctx context.Context, name string, frame []byte) (responseFrame []byte, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	// A caller of Socket may have left a deadline. If the socket is closed, Write reports it.
	_ = c.socket.SetDeadline(time.Time{})
	if _, err = c.socket.Write(frame); err == nil {
		responseFrame, err = c.readFrame()
	}
	switch {
	case !stop():
		return nil, fmt.Errorf("%s did not respond to %s in time: %w", c.address, name, ctx.Err())
	case err != nil:
		_ = c.Close()
		return nil, fmt.Errorf("the connection to %s was lost during %s: %w", c.address, name, err)
	}
	return responseFrame, nil
}

var errNotKafka = errors.New("the response is not in Kafka's protocol")

func (c *Conn) readFrame() ([]byte, error) {
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, c.socket, 8); err != nil {
		if frame.Len() > 0 { // for example a TLS alert, which is seven bytes
			return nil, fmt.Errorf("the response was truncated: %w", err)
		}
		return nil, err
	}
	size, correlation := binary.BigEndian.Uint32(frame.Bytes()), binary.BigEndian.Uint32(frame.Bytes()[4:])
	if size < 4 || size > maxFrameBytes || int32(correlation) != c.correlationID {
		return nil, errNotKafka
	}
	_, err := io.CopyN(&frame, c.socket, int64(size)-4)
	return frame.Bytes(), err
}

// withDefaultTimeout applies defaultTimeout unless ctx has a deadline.
func withDefaultTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, defaultTimeout)
}
