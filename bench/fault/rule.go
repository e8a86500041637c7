package fault

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Action is what the proxy does with a request.
type Action struct {
	kind      actionKind
	errorCode int16
}

type actionKind int

const (
	actionPass actionKind = iota
	actionDropRequest
	actionDropResponse
	actionHoldResponse
	actionReject
	actionCloseConnection
)

// The actions. With acks=0 there is no response, so DropResponse and HoldResponse only forward the request.
var (
	// Pass defers to the next rule. If every rule passes, the request is forwarded.
	Pass = Action{kind: actionPass}
	// DropRequest neither forwards nor responds. If the request expects a response, the connection delivers no more
	// responses, and closes when the rule is removed.
	DropRequest = Action{kind: actionDropRequest}
	// DropResponse forwards the request, and closes the connection when the broker's response arrives.
	DropResponse = Action{kind: actionDropResponse}
	// HoldResponse forwards the request, and delays its response and all later ones until the rule is removed.
	HoldResponse = Action{kind: actionHoldResponse}
	// CloseConnection closes the connection without forwarding the request.
	CloseConnection = Action{kind: actionCloseConnection}
)

// Reject returns an action that responds to a Produce request with err, without forwarding it. For other requests,
// and with acks=0, the action closes the connection, as a broker does.
func Reject(err *kerr.Error) Action { return Action{kind: actionReject, errorCode: err.Code} }

// Rule selects an Action for each request through a proxy, until Remove is called.
type Rule struct {
	proxy          *Proxy
	selectAction   func(Request) Action
	interceptCount atomic.Int64
	removed        chan struct{}
}

// AddRule installs a rule. The oldest rule whose selectAction does not return Pass applies. selectAction runs with
// p.mu held, so it can keep state without a lock, but must not block or call p's methods.
func (p *Proxy) AddRule(selectAction func(Request) Action) *Rule {
	rule := &Rule{proxy: p, selectAction: selectAction, removed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, rule)
	return rule
}

// Remove uninstalls the rule. It is idempotent.
func (r *Rule) Remove() {
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	if i := slices.Index(r.proxy.rules, r); i >= 0 {
		r.proxy.rules = slices.Delete(r.proxy.rules, i, i+1)
		close(r.removed)
	}
}

// InterceptCount returns the number of requests that the rule has intercepted. DropResponse and HoldResponse count when
// the broker's response arrives.
func (r *Rule) InterceptCount() int { return int(r.interceptCount.Load()) }

// WaitForIntercepts waits until InterceptCount is at least n.
func (r *Rule) WaitForIntercepts(ctx context.Context, n int) error {
	return WaitUntil(ctx, fmt.Sprintf("the proxy to intercept %d requests", n), func(context.Context) bool { return r.InterceptCount() >= n })
}

// blockRequests drops every request that matches. It also closes the connections whose most recent request
// matches, because a Fetch that is waiting in the broker would otherwise still return records.
func (p *Proxy) blockRequests(matches func(Request) bool) *Rule {
	rule := p.AddRule(func(r Request) Action {
		if matches(r) {
			return DropRequest
		}
		return Pass
	})
	p.Disconnect(matches)
	return rule
}

// BlockReplication blocks every follower's fetches from leader, until the rule is removed.
func (p *Proxy) BlockReplication(leader int32) *Rule {
	return p.blockRequests(func(r Request) bool { return r.isReplication && r.destinationID == leader })
}

// isolateBroker blocks requests between broker and the other brokers or the controller, until the rule is removed.
// Client requests are still forwarded.
func (p *Proxy) isolateBroker(broker int32) *Rule {
	return p.blockRequests(func(r Request) bool { return r.sourceID != 0 && (r.sourceID == broker) != (r.destinationID == broker) })
}
