package fault

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// proxyFixture is one client connection through a proxy to a fake broker 2, whose responses hold only the correlation ID.
type proxyFixture struct {
	t           *testing.T
	proxy       *Proxy
	conn        net.Conn
	receivedIDs chan int32
}

func newProxyFixture(t *testing.T) *proxyFixture {
	f := &proxyFixture{t: t, proxy: newProxy(), receivedIDs: make(chan int32, 16)}
	t.Cleanup(f.proxy.Close)
	broker := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = broker.Close() })
	go func() {
		defer close(f.receivedIDs)
		conn, err := broker.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for frame, err := readFrame(conn); err == nil; frame, err = readFrame(conn) {
			request, _ := parseRequest(frame, route{})
			if f.receivedIDs <- request.correlationID; request.expectsResponse() {
				_, _ = conn.Write(kbin.AppendInt32([]byte{0, 0, 0, 4}, request.correlationID))
			}
		}
	}()
	f.conn = must(net.Dial("tcp", must(f.proxy.listenForBroker(2, broker.Addr().String()))(t)))(t)
	t.Cleanup(func() { _ = f.conn.Close() })
	_ = f.conn.SetDeadline(time.Now().Add(30 * time.Second))
	return f
}

func encodeRequest(clientID string, correlationID int32, request kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, request, correlationID)
}

func newProduceRequest(version, acks int16) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: acks, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: 4}}},
	}}
}

// sendRequests sends requests in one write, with correlation IDs from 1.
func (f *proxyFixture) sendRequests(clientID string, requests ...kmsg.Request) {
	var frames []byte
	for i, request := range requests {
		frames = append(frames, encodeRequest(clientID, int32(i+1), request)...)
	}
	must(f.conn.Write(frames))(f.t)
}

// readResponseIDs returns the correlation IDs of up to n responses, stopping early if the connection closes.
func (f *proxyFixture) readResponseIDs(n int) (ids []int32) {
	for range n {
		frame, err := readFrame(f.conn)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			f.t.Fatal("timed out waiting for a response")
		} else if err != nil {
			break
		}
		ids = append(ids, int32(binary.BigEndian.Uint32(frame[sizePrefixBytes:])))
	}
	return ids
}

// closeAndListForwarded closes the connection, and returns the correlation IDs that the broker received.
func (f *proxyFixture) closeAndListForwarded() (ids []int32) {
	_ = f.conn.Close()
	for id := range f.receivedIDs {
		ids = append(ids, id)
	}
	return ids
}

func applyToFirstRequest(action Action) func(Request) Action {
	return func(r Request) Action {
		if r.correlationID == 1 {
			return action
		}
		return Pass
	}
}

func TestActions(t *testing.T) {
	for name, c := range map[string]struct {
		action                    Action
		acks                      []int16
		forwardedIDs, responseIDs []int32
	}{
		"drop request":                  {DropRequest, []int16{1}, nil, nil},
		"drop request acks=0":           {DropRequest, []int16{0, 1}, []int32{2}, []int32{2}},
		"drop response":                 {DropResponse, []int16{1}, []int32{1}, nil},
		"hold response":                 {HoldResponse, []int16{1, 0, 1}, []int32{1, 2, 3}, []int32{1, 3}},
		"reject":                        {Reject(kerr.NotEnoughReplicas), []int16{-1, -1}, []int32{2}, []int32{1, 2}},
		"reject acks=0":                 {Reject(kerr.NotEnoughReplicas), []int16{0}, nil, nil},
		"close with pipelined requests": {CloseConnection, []int16{1, 1}, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := newProxyFixture(t)
			rule := f.proxy.AddRule(applyToFirstRequest(c.action))
			var requests []kmsg.Request
			for _, acks := range c.acks {
				requests = append(requests, newProduceRequest(9, acks))
			}
			f.sendRequests("app", requests...)
			if err := rule.WaitForIntercepts(t.Context(), 1); err != nil {
				t.Fatal(err)
			}
			rule.Remove()
			responseIDs := f.readResponseIDs(max(len(c.responseIDs), 1))
			if forwardedIDs := f.closeAndListForwarded(); !slices.Equal(forwardedIDs, c.forwardedIDs) || !slices.Equal(responseIDs, c.responseIDs) || rule.InterceptCount() != 1 {
				t.Errorf("forwarded IDs %v, response IDs %v, intercept count %d; expected %v, %v and 1", forwardedIDs, responseIDs, rule.InterceptCount(), c.forwardedIDs, c.responseIDs)
			}
		})
	}
}

func TestProduceIsParsedAndRejectedInEachVersion(t *testing.T) {
	for version := int16(3); version <= 12; version++ {
		request := must(parseRequest(encodeRequest("app", 1, newProduceRequest(version, 1)), route{destinationID: 2}))(t)
		if !request.IsProduceTo("other", "orders") || request.IsProduceTo("other") {
			t.Errorf("v%d: parsed %+v; expected a Produce request for only the topic orders", version, request)
		}
		response := kmsg.ProduceResponse{Version: version}
		body := request.encodeErrorResponse(kerr.NotEnoughReplicas.Code)[sizePrefixBytes+4:]
		if response.IsFlexible() {
			body = body[1:]
		}
		if err := response.ReadFrom(body); err != nil || response.Topics[0].Partitions[0].Partition != 4 || response.Topics[0].Partitions[0].ErrorCode != kerr.NotEnoughReplicas.Code {
			t.Errorf("v%d: response %+v, error %v; expected NOT_ENOUGH_REPLICAS for partition 4", version, response, err)
		}
	}
}

func TestBlockingRulesCloseOnlyMatchingConnections(t *testing.T) {
	for name, c := range map[string]struct {
		addRule  func(*Proxy) *Rule
		clientID string
		closed   bool
	}{
		"a follower":                      {func(p *Proxy) *Rule { return p.BlockReplication(2) }, "broker-3-fetcher-0", true},
		"another leader's follower":       {func(p *Proxy) *Rule { return p.BlockReplication(1) }, "broker-3-fetcher-0", false},
		"a coordinator":                   {func(p *Proxy) *Rule { return p.BlockReplication(2) }, "broker-3-txn-marker-sender", false},
		"to the isolated broker":          {func(p *Proxy) *Rule { return p.isolateBroker(2) }, "broker-3-txn-marker-sender", true},
		"from the isolated broker":        {func(p *Proxy) *Rule { return p.isolateBroker(3) }, "broker-3-fetcher-0", true},
		"between other brokers":           {func(p *Proxy) *Rule { return p.isolateBroker(1) }, "broker-3-fetcher-0", false},
		"a client of the isolated broker": {func(p *Proxy) *Rule { return p.isolateBroker(2) }, "app", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newProxyFixture(t)
			f.sendRequests(c.clientID, kmsg.NewPtrFetchRequest())
			f.readResponseIDs(1)
			c.addRule(f.proxy)
			_, _ = f.conn.Write(encodeRequest(c.clientID, 2, kmsg.NewPtrFetchRequest()))
			if closed := len(f.readResponseIDs(1)) == 0; closed != c.closed {
				t.Errorf("connection closed: %v; expected %v", closed, c.closed)
			}
		})
	}
}

func TestWaitUntilTimeoutNamesCondition(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := WaitUntil(ctx, "a leader", func(context.Context) bool { return false }); err == nil || !strings.HasSuffix(err.Error(), "waiting for a leader") {
		t.Errorf("error %v; expected a timeout that names the condition", err)
	}
}
