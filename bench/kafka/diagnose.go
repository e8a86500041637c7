package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// probeTimeout limits the additional connections that detect which protocol a port uses.
const probeTimeout = 2 * time.Second

// dialStage is the handshake or request at which a new connection failed.
type dialStage int

const (
	stageTLSHandshake dialStage = iota
	stageAPIVersions
	stageMetadata
)

// undiagnosedError is a disconnect, a timeout or a malformed response. Every protocol mismatch has one of these
// symptoms, so diagnoseFailure probes for the cause.
type undiagnosedError struct {
	stage               dialStage
	clientCertRequested bool
	cause               error
}

func (e *undiagnosedError) Error() string { return "the broker " + describeSymptom(e.cause) }

func (e *undiagnosedError) Unwrap() error { return e.cause }

// describeSymptom describes the peer's behaviour that caused err, as a verb phrase.
func describeSymptom(err error) string {
	if broker, ok := errors.AsType[BrokerError](err); ok {
		return "returned " + broker.Name()
	}
	if alert := findTLSAlert(err); alert != nil {
		return "sent the alert " + strings.TrimPrefix(alert.Error(), "tls: ")
	}
	if isTimeout(err) {
		return "did not respond"
	}
	return "disconnected"
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}

// findTLSAlert returns the peer's TLS alert if err wraps one, and otherwise nil.
func findTLSAlert(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return op.Err
	}
	return nil
}

// explainDialFailure returns the StepError for a failed TCP connect.
func explainDialFailure(address string, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return newRetriableStepError(StepAddress, address, err, "has a host name that does not resolve (%s): check its spelling, and this machine's DNS or VPN", dns.Err)
	}
	if isTimeout(err) {
		return newRetriableStepError(StepAddress, address, err, "did not accept a connection in time: check the address, and any firewall or VPN in between")
	}
	reason := err
	for errors.Unwrap(reason) != nil {
		reason = errors.Unwrap(reason)
	}
	return newRetriableStepError(StepAddress, address, err, "cannot be reached (%v): the broker may be down; if it is running, check the host and port", reason)
}

// explainAdvertisedFailure explains why a broker could not be reached at its advertised address. A broker stays in the
// metadata for some seconds after it fails, so a wrong address is the less likely cause.
func explainAdvertisedFailure(brokerID int32, step *StepError) *StepError {
	diagnosis := fmt.Sprintf("the cluster responds, but the address that broker %d advertises is not usable from this machine: %s", brokerID, step.diagnosis)
	if _, isLookup := errors.AsType[*net.DNSError](step); step.Step == StepAddress && (isLookup || step.permanent) {
		diagnosis += "; its advertised.listeners may be wrong for this network"
	} else if step.Step == StepAddress {
		diagnosis = fmt.Sprintf("the cluster responds, but broker %d may be down, or else its advertised.listeners may be wrong for this network: %s",
			brokerID, step.diagnosis)
	}
	return &StepError{Step: StepAdvertisedListeners, Address: step.Address, diagnosis: diagnosis, permanent: step.permanent, cause: step}
}

// explainTLSFailure returns a StepError if the broker's certificate failed verification, and otherwise an
// undiagnosedError.
func (c *Conn) explainTLSFailure(err error) error {
	if wrongName, ok := errors.AsType[x509.HostnameError](err); ok {
		return newPermanentStepError(StepTLS, c.address, err, "has a certificate for another host name (%s): connect with a name in the certificate, or disable host name verification with an empty ssl.endpoint.identification.algorithm",
			strings.TrimPrefix(wrongName.Error(), "x509: "))
	}
	if untrusted, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return newPermanentStepError(StepTLS, c.address, err, "has a certificate that is not trusted (issued by %q): name its CA certificate in ssl.truststore.location or ssl.ca.location",
			untrusted.Cert.Issuer.String())
	}
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return newPermanentStepError(StepTLS, c.address, err, "has a certificate that is not valid (%s): have it renewed, or check this machine's clock",
			strings.TrimPrefix(invalid.Err.Error(), "x509: "))
	}
	return &undiagnosedError{stage: stageTLSHandshake, clientCertRequested: c.clientCertRequested, cause: err}
}

// diagnoseFailure determines the cause of e. Its probes connect only to address and send no credentials.
func (d *Dialer) diagnoseFailure(ctx context.Context, address string, e *undiagnosedError) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, isVerified := d.verifiedAddresses.Load(address)
	_, notTLS := errors.AsType[tls.RecordHeaderError](e.cause)
	hasAlert, usesSASL := findTLSAlert(e.cause) != nil, d.mechanism != nil
	switch {
	case isVerified:
		return newRetriableStepError(StepAddress, address, e.cause, "accepted the connection but %s: the broker may be stopping, unresponsive or at its connection limit", describeSymptom(e.cause))
	case e.stage == stageMetadata:
		if offered := d.probeSASL(ctx, address); offered != "" {
			return newPermanentStepError(StepAuthentication, address, e.cause, "requires SASL authentication (it offers %s): give --command-config a file with security.protocol=%s and the credentials",
				offered, formatSecurityProtocol(d.tls != nil, true))
		}
	case e.clientCertRequested && !isTimeout(e.cause) && !errors.Is(e.cause, errNotKafka):
		problem := "needs a client certificate: name one in ssl.keystore.location, or in ssl.certificate.location and ssl.key.location"
		if len(d.tls.clientCertificates()) > 0 {
			problem = "did not accept the client certificate: check that it is current, and issued by a CA that the broker trusts"
		}
		diagnosis := newRetriableStepError(StepTLS, address, e.cause, "%s", problem)
		// Without an alert, the cause may be a broker with ssl.client.auth=requested that was shutting down.
		diagnosis.permanent = hasAlert || d.probeTLS(ctx, address)
		return diagnosis
	case hasAlert:
		return newPermanentStepError(StepTLS, address, e.cause, "%s during the TLS handshake: check that it offers TLS 1.2 or 1.3 under this host name", describeSymptom(e.cause))
	case e.stage == stageTLSHandshake && d.probePlaintext(ctx, address):
		return newPermanentStepError(StepTLS, address, e.cause, "is a plaintext port, but the connection file asks for TLS: set security.protocol=%s, or use the cluster's TLS port",
			formatSecurityProtocol(false, usesSASL))
	case d.tls == nil && d.probeTLS(ctx, address):
		return newPermanentStepError(StepTLS, address, e.cause, "expects TLS: give --command-config a file with security.protocol=%s, or use the cluster's plaintext port",
			formatSecurityProtocol(true, usesSASL))
	case notTLS, errors.Is(e.cause, errNotKafka):
		return newPermanentStepError(StepAddress, address, e.cause, "responds, but not as a Kafka broker: check the port, which is often 9092")
	}
	return newRetriableStepError(StepAddress, address, e.cause, "accepted the connection but %s: check that it is a Kafka broker's client port, and that the broker is healthy", describeSymptom(e.cause))
}

// probeTLS reports whether address starts a TLS handshake. The root CA pool is empty, so the handshake never completes.
func (d *Dialer) probeTLS(ctx context.Context, address string) bool {
	_, err := d.openConn(ctx, address, &tlsSettings{rootCAs: x509.NewCertPool(), clientCertificates: func() []tls.Certificate { return nil }})
	_, presentedCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return presentedCertificate || findTLSAlert(err) != nil
}

// probePlaintext reports whether address responds to ApiVersions without TLS.
func (d *Dialer) probePlaintext(ctx context.Context, address string) bool {
	c, err := d.openConn(ctx, address, nil)
	if err != nil {
		return false
	}
	defer c.Close()
	return c.negotiateVersions(ctx) == nil
}

// probeSASL returns the SASL mechanisms that address has enabled, by requesting one that does not exist.
func (d *Dialer) probeSASL(ctx context.Context, address string) (offered string) {
	c, err := d.openConn(ctx, address, d.tls)
	if err != nil {
		return ""
	}
	defer c.Close()
	if c.negotiateVersions(ctx) != nil {
		return ""
	}
	if offered, err := c.sendSASLHandshake(ctx, "NONE"); errors.Is(err, kerr.UnsupportedSaslMechanism) {
		return offered
	}
	return ""
}
