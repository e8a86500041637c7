package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// requestTimeout is how long a broker may take to respond before it is considered unresponsive.
	requestTimeout = 4 * time.Second
	// slowRequestTimeout replaces requestTimeout for requests that involve the controller or have large responses.
	slowRequestTimeout = 12 * time.Second
	// topicPropagationTimeout is how long a new topic may be missing from a broker's metadata.
	topicPropagationTimeout = 3 * time.Second
)

// Admin sends administrative requests and caches no responses. It is safe for concurrent use. Methods that wait or
// retry time out after defaultTimeout unless their context has a deadline.
type Admin struct {
	dialer *Dialer

	mu        sync.Mutex
	idleConns map[string][]*Conn // nil once closed
	// lastMetadataAddress and advertisedAddresses come from the latest Metadata response.
	lastMetadataAddress string
	advertisedAddresses []string
}

// NewAdmin returns an Admin that connects on first use.
func NewAdmin(d *Dialer) *Admin {
	return &Admin{dialer: d, idleConns: map[string][]*Conn{}}
}

// Close closes the idle connections. A connection in use is closed when its request completes.
func (a *Admin) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, conns := range a.idleConns {
		for _, c := range conns {
			_ = c.Close()
		}
	}
	a.idleConns = nil
}

func (a *Admin) takeIdleConn(address string) *Conn {
	a.mu.Lock()
	defer a.mu.Unlock()
	conns := a.idleConns[address]
	if len(conns) == 0 {
		return nil
	}
	a.idleConns[address] = conns[:len(conns)-1]
	return conns[len(conns)-1]
}

func (a *Admin) releaseConn(c *Conn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.idleConns == nil {
		_ = c.Close()
		return
	}
	a.idleConns[c.address] = append(a.idleConns[c.address], c)
}

// listCandidateAddresses returns every known broker address, starting with the one that responded last.
func (a *Admin) listCandidateAddresses() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var addresses []string
	for _, address := range slices.Concat([]string{a.lastMetadataAddress}, a.dialer.bootstrap, a.advertisedAddresses) {
		if address != "" && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (a *Admin) hasConnected() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastMetadataAddress != ""
}

// sendRequest sends an idempotent kafka-go request. If an idle connection turns out to be closed, it resends the
// request on another connection.
func sendRequest[Response protocol.Message](ctx context.Context, a *Admin, address string, timeout time.Duration, request protocol.Message) (Response, error) {
	return exchangeWithReconnect[Response](ctx, a, address, timeout, newRoundTrip(request))
}

// sendKmsgRequest is sendRequest for a franz-go request. It uses the broker's highest version from minVersion to
// maxVersion.
func sendKmsgRequest[Response kmsg.Response](ctx context.Context, a *Admin, address string, timeout time.Duration, request kmsg.Request, minVersion, maxVersion int16) (Response, error) {
	return exchangeWithReconnect[Response](ctx, a, address, timeout, func(ctx context.Context, c *Conn) (any, error) {
		version := min(c.MaxVersion(request.Key()), maxVersion)
		if version < minVersion {
			return nil, fmt.Errorf("%s on %s: %w", kmsg.NameForKey(request.Key()), address, errUnsupportedAPI)
		}
		request.SetVersion(version)
		return c.Request(ctx, request)
	})
}

// exchangeFunc sends one request on a connection and returns the response.
type exchangeFunc func(context.Context, *Conn) (any, error)

func newRoundTrip(request protocol.Message) exchangeFunc {
	return func(ctx context.Context, c *Conn) (any, error) { return c.RoundTrip(ctx, request) }
}

func exchangeWithReconnect[Response any](ctx context.Context, a *Admin, address string, timeout time.Duration, exchange exchangeFunc) (Response, error) {
	for {
		response, reused, err := exchangeOnce[Response](ctx, a, address, timeout, exchange)
		if err == nil || !reused || isTimeout(err) || ctx.Err() != nil {
			return response, err
		}
	}
}

func exchangeOnce[Response any](ctx context.Context, a *Admin, address string, timeout time.Duration, exchange exchangeFunc) (response Response, reused bool, err error) {
	c := a.takeIdleConn(address)
	if reused = c != nil; !reused {
		if c, err = a.dialer.Dial(ctx, address); err != nil {
			return response, false, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	message, err := exchange(ctx, c)
	if err != nil {
		_ = c.Close()
		return response, reused, err
	}
	a.releaseConn(c)
	return message.(Response), reused, nil
}

// retry calls operation with exponential backoff until it succeeds, fails with a non-retriable error or ctx ends.
// UNKNOWN_TOPIC_OR_PARTITION is retried only until unknownTopicTimeout has passed.
func (a *Admin) retry(ctx context.Context, unknownTopicTimeout time.Duration, operation func(context.Context) error) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	started := time.Now()
	var lastErr error
	for backoff := 5 * time.Millisecond; ; backoff = min(backoff*3/2, 200*time.Millisecond) {
		err := operation(ctx)
		brokerErr, isBrokerError := errors.AsType[BrokerError](err)
		switch {
		case err == nil, IsPermanent(err), !a.hasConnected(), isBrokerError && !kerr.IsRetriable(brokerErr),
			errors.Is(err, kerr.UnknownTopicOrPartition) && time.Since(started) > unknownTopicTimeout:
			return err
		case lastErr == nil || ctx.Err() == nil: // keep the previous error if ctx interrupted this attempt
			lastErr = err
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("timed out after %v: %w", time.Since(started).Round(100*time.Millisecond), lastErr)
		}
	}
}

// wrapError prefixes err with the formatted message. It returns nil if err is nil.
func wrapError(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
