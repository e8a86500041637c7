// Package kafka is the Kafka client layer. It reads client properties files, opens and authenticates connections for
// the producer, the consumers and Admin, and diagnoses connection failures.
//
// No error or printable value of this package contains a password, token or key.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"ackbench/bench/config"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
)

const (
	// dialTimeout covers every step from DNS lookup to authentication.
	dialTimeout = 7 * time.Second
	// raceTimeout limits raceAddresses, and includes the time to diagnose the first address.
	raceTimeout = dialTimeout + probeTimeout + fallbackDelay
	// fallbackDelay is how long raceAddresses waits for one address before it also tries the next.
	fallbackDelay = 500 * time.Millisecond
)

// Dialer opens connections to one cluster. It is safe for concurrent use.
type Dialer struct {
	bootstrap []string
	clientID  string
	tls       *tlsSettings   // nil without TLS
	mechanism sasl.Mechanism // nil without SASL
	buffers   SocketBuffers
	secrets   secretSet
	// authFailureHint is a probable mistake in the properties. It is reported only if authentication fails.
	authFailureHint string
	// verifiedAddresses is the set of addresses that Dial has connected to. A later failure of one is not caused by the
	// settings, so it is not probed.
	verifiedAddresses *sync.Map
	// descriptorLimit is cancelled by the first dial that finds no free file descriptor.
	descriptorLimit       context.Context
	reportDescriptorLimit context.CancelCauseFunc
}

// NewDialer validates the addresses and loads the certificates and credentials that p refers to, without network I/O.
// If bootstrap is empty, it uses p's bootstrap.servers.
func NewDialer(bootstrap []string, p Properties) (*Dialer, error) {
	d := &Dialer{clientID: cmp.Or(p.get("client.id"), "ackbench"), secrets: newSecretSet(), verifiedAddresses: new(sync.Map)}
	d.descriptorLimit, d.reportDescriptorLimit = context.WithCancelCause(context.Background())
	if config.LooksSecret("", d.clientID) {
		return nil, errors.New("client.id seems to hold a secret: check for a backslash at the end of its line")
	}
	if err := d.configureSecurity(p); err != nil {
		return nil, err
	}
	if len(bootstrap) == 0 {
		bootstrap = []string{p.get("bootstrap.servers", "metadata.broker.list")}
	}
	var err error
	if d.bootstrap, err = parseAddresses(bootstrap, d.securityProtocol()); err != nil {
		return nil, err
	}
	return d, nil
}

// BootstrapServers returns the bootstrap addresses as host:port.
func (d *Dialer) BootstrapServers() []string { return slices.Clone(d.bootstrap) }

// ClientID returns the client.id of these connections, by which brokers apply quotas.
func (d *Dialer) ClientID() string { return d.clientID }

// Security returns the security protocol and SASL mechanism, such as "SASL_SSL SCRAM-SHA-512".
func (d *Dialer) Security() string {
	if d.mechanism == nil {
		return d.securityProtocol()
	}
	return d.securityProtocol() + " " + d.mechanism.Name()
}

func (d *Dialer) securityProtocol() string {
	return formatSecurityProtocol(d.tls != nil, d.mechanism != nil)
}

// ClientOptions returns the options that give a franz-go client d's addresses, client.id, TLS and SASL settings.
func (d *Dialer) ClientOptions() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(d.bootstrap...),
		kgo.ClientID(d.clientID),
		kgo.DisableClientMetrics(),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			c, err := d.openConn(ctx, address, d.tls)
			if err != nil {
				return nil, err
			}
			return c.socket, nil
		}),
	}
	if d.mechanism != nil {
		options = append(options, kgo.SASL(d.mechanism))
	}
	return options
}

// Dial connects and authenticates to one broker. An error is a *StepError unless ctx was cancelled or no file
// descriptor is free.
func (d *Dialer) Dial(ctx context.Context, address string) (*Conn, error) {
	attempt, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c, err := d.openConn(attempt, address, d.tls)
	if err == nil {
		if err = c.initSession(attempt); err == nil {
			d.verifiedAddresses.Store(address, true)
			return c, nil
		}
		_ = c.Close()
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	if undiagnosed, ok := errors.AsType[*undiagnosedError](err); ok {
		return nil, d.diagnoseFailure(ctx, address, undiagnosed)
	}
	return nil, err
}

// DialAny connects to the first bootstrap address that responds.
func (d *Dialer) DialAny(ctx context.Context) (*Conn, error) {
	return raceAddresses(ctx, d.bootstrap, d.Dial, func(c *Conn) { _ = c.Close() })
}

// openConn opens a TCP connection and, if settings is not nil, performs the TLS handshake.
func (d *Dialer) openConn(ctx context.Context, address string, settings *tlsSettings) (*Conn, error) {
	tcp, err := (&net.Dialer{Control: d.buffers.applyToSocket}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, cmp.Or(d.checkDescriptorLimit(err), explainDialFailure(address, err))
	}
	c := &Conn{dialer: d, address: address, tcp: tcp, socket: tcp}
	if settings == nil {
		return c, nil
	}
	host, _, _ := net.SplitHostPort(address) // DialContext has already parsed address
	tlsConn := tls.Client(tcp, settings.newConfig(host, func() { c.clientCertRequested = true }))
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		_ = c.Close()
		return nil, c.explainTLSFailure(err)
	}
	c.socket = tlsConn
	return c, nil
}

// initSession negotiates API versions on a new connection and authenticates it.
func (c *Conn) initSession(ctx context.Context) error {
	if err := c.negotiateVersions(ctx); err != nil {
		return &undiagnosedError{stage: stageAPIVersions, clientCertRequested: c.clientCertRequested, cause: err}
	}
	if c.MaxVersion(int16(protocol.Metadata)) < 0 {
		return newPermanentStepError(StepAddress, c.address, nil, "is a KRaft controller, not a broker: use a broker's client port")
	}
	if c.dialer.mechanism != nil {
		return c.authenticate(ctx)
	}
	if _, isVerified := c.dialer.verifiedAddresses.Load(c.address); !isVerified {
		// A SASL listener responds to ApiVersions without authentication, and disconnects on the next request.
		if _, err := c.roundTrip(ctx, newMetadataRequest()); err != nil {
			return &undiagnosedError{stage: stageMetadata, cause: err}
		}
	}
	return nil
}

// raceAddresses calls try for each address in order and returns the first success. It starts the next attempt after a
// failure or after fallbackDelay, so a healthy first address is the only one contacted and an unresponsive one costs
// little. Later successes are passed to discard.
func raceAddresses[T any](ctx context.Context, addresses []string, try func(context.Context, string) (T, error), discard func(T)) (T, error) {
	attempts, cancel := context.WithTimeout(ctx, raceTimeout)
	defer cancel()
	type attemptResult struct {
		index int
		value T
		err   error
	}
	results, done := make(chan attemptResult), make(chan struct{})
	defer close(done)
	attempt := func(i int) {
		value, err := try(attempts, addresses[i])
		select {
		case results <- attemptResult{i, value, err}:
		case <-done:
			if err == nil {
				discard(value)
			}
		}
	}

	errs := make([]error, len(addresses))
	for started, failed := 0, 0; failed < len(addresses); {
		if started < len(addresses) {
			go attempt(started)
			started++
		}
		select {
		case <-time.After(fallbackDelay):
		case result := <-results:
			if result.err == nil {
				return result.value, nil
			}
			errs[result.index] = result.err
			failed++
		}
	}
	var zero T
	// A permanent error is more informative than that of a broker that is down.
	err := errs[max(0, slices.IndexFunc(errs, IsPermanent))]
	if len(errs) > 1 && !IsPermanent(err) && ctx.Err() == nil {
		err = fmt.Errorf("none of %d brokers could be reached; %w", len(errs), err)
	}
	return zero, err
}
