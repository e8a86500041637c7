package fault

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"ackbench/bench/config"
)

// Proxy forwards Kafka requests on the loopback interface, and applies its rules and its emulated network to each.
type Proxy struct {
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	network    atomic.Pointer[config.Network]

	mu    sync.Mutex
	rules []*Rule
	// lastRequests holds the most recent request on each open connection.
	lastRequests map[*proxyConn]Request
}

// route is the destination of one proxy listener. sourceID is set only on routes to the controller, where each
// broker has its own listener.
type route struct {
	sourceID, destinationID int32
	address                 string
}

// newProxy returns a proxy without listeners.
func newProxy() *Proxy {
	p := &Proxy{lastRequests: map[*proxyConn]Request{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.SetNetwork(config.Network{})
	return p
}

// listenForBroker opens a listener that forwards to broker at address, and returns the listener's address.
func (p *Proxy) listenForBroker(broker int32, address string) (string, error) {
	return p.listen(route{destinationID: broker, address: address})
}

// listenForController opens the listener through which broker reaches the controller at address.
func (p *Proxy) listenForController(broker int32, address string) (string, error) {
	return p.listen(route{sourceID: broker, destinationID: controllerID, address: address})
}

// Close closes every listener and connection.
func (p *Proxy) Close() {
	p.cancel()
	p.goroutines.Wait()
}

// Disconnect closes the connections whose most recent request matches. They carry no more data after it returns.
func (p *Proxy) Disconnect(matches func(Request) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn, request := range p.lastRequests {
		if matches(request) {
			conn.close()
		}
	}
}

func (p *Proxy) listen(via route) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(p.ctx, func() { _ = listener.Close() })
	p.goroutines.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.goroutines.Go(func() { p.serveConn(client, via) })
		}
	})
	return listener.Addr().String(), nil
}

// matchRule records request as conn's most recent, and returns the first rule whose action is not Pass, or nil.
func (p *Proxy) matchRule(conn *proxyConn, request Request) (*Rule, Action) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastRequests[conn] = request
	for _, rule := range p.rules {
		if action := rule.selectAction(request); action != Pass {
			return rule, action
		}
	}
	return nil, Pass
}

// proxyConn is a client connection and its upstream connection to the broker.
type proxyConn struct {
	client, broker net.Conn
	cancel         context.CancelFunc
	// sourceID is Request.sourceID of the connection's first request.
	sourceID atomic.Int32
}

// pendingResponse is a response that the client is waiting for. Kafka responds in request order.
type pendingResponse struct {
	rule *Rule
	kind actionKind
	// errorResponse, if not nil, is sent instead of a response from the broker.
	errorResponse []byte
}

func (conn *proxyConn) close() {
	conn.cancel()
	_ = conn.client.Close()
	_ = conn.broker.Close()
}

func (p *Proxy) serveConn(client net.Conn, via route) {
	const queueCapacity = 1024
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	broker, err := new(net.Dialer).DialContext(ctx, "tcp", via.address)
	if err != nil {
		_ = client.Close()
		return
	}
	conn := &proxyConn{client: client, broker: broker, cancel: cancel}
	context.AfterFunc(ctx, conn.close)
	pendingResponses, responses := make(chan pendingResponse, queueCapacity), make(chan []byte, queueCapacity)
	p.goroutines.Go(func() { p.readResponses(ctx, conn, via, responses) })
	p.goroutines.Go(func() { conn.forwardResponses(ctx, pendingResponses, responses) })
	p.forwardRequests(ctx, conn, via, pendingResponses)

	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.lastRequests, conn)
}

// forwardRequests applies the rules to each client request, until a read or write fails or an action closes conn.
func (p *Proxy) forwardRequests(ctx context.Context, conn *proxyConn, via route, pendingResponses chan<- pendingResponse) {
	isFirstFrame := true
	getDelay := func(frame []byte) (delay time.Duration) {
		if isFirstFrame {
			request, _ := parseRequest(frame, via) // the loop below handles the error
			conn.sourceID.Store(request.sourceID)
			// The kernel has completed the TCP handshake without delay, so the first request waits for its round trip.
			isFirstFrame, delay = false, p.getRoundTripTime(request.sourceID, via)
		}
		return delay + p.getRoundTripTime(conn.sourceID.Load(), via)/2
	}
	for frame := range p.readDelayed(ctx, conn.client, getDelay) {
		request, err := parseRequest(frame, via)
		if err != nil {
			return
		}
		rule, action := p.matchRule(conn, request)
		pending := pendingResponse{rule: rule, kind: action.kind}
		switch action.kind {
		case actionPass, actionDropResponse, actionHoldResponse:
			if _, err := conn.broker.Write(frame); err != nil {
				return
			}
		case actionDropRequest:
			rule.interceptCount.Add(1)
		case actionReject, actionCloseConnection:
			rule.interceptCount.Add(1)
			if action.kind == actionCloseConnection || request.produce == nil || !request.expectsResponse() {
				return
			}
			pending.errorResponse = request.encodeErrorResponse(action.errorCode)
		}
		if request.expectsResponse() && !sendContext(ctx, pendingResponses, pending) {
			return
		}
	}
}

// readResponses reads from the broker even when no response is pending, so that a broker disconnect closes the
// client connection immediately.
func (p *Proxy) readResponses(ctx context.Context, conn *proxyConn, via route, responses chan<- []byte) {
	defer conn.close()
	getDelay := func([]byte) time.Duration { return p.getRoundTripTime(conn.sourceID.Load(), via) / 2 }
	for frame := range p.readDelayed(ctx, conn.broker, getDelay) {
		if !sendContext(ctx, responses, frame) {
			return
		}
	}
}

// forwardResponses writes one response per pendingResponse, in request order.
func (conn *proxyConn) forwardResponses(ctx context.Context, pendingResponses <-chan pendingResponse, responses <-chan []byte) {
	defer conn.close()
	for {
		pending, ok := receiveContext(ctx, pendingResponses)
		if !ok {
			return
		}
		if pending.kind == actionDropRequest {
			receiveContext(ctx, pending.rule.removed)
			return
		}
		frame := pending.errorResponse
		if frame == nil {
			if frame, ok = receiveContext(ctx, responses); !ok {
				return
			}
		}
		switch pending.kind {
		case actionDropResponse:
			pending.rule.interceptCount.Add(1)
			return
		case actionHoldResponse:
			pending.rule.interceptCount.Add(1)
			receiveContext(ctx, pending.rule.removed)
		}
		if _, err := conn.client.Write(frame); err != nil || ctx.Err() != nil {
			return
		}
	}
}

func sendContext[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func receiveContext[T any](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok
}
