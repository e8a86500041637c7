package kafka

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/twmb/franz-go/pkg/kerr"
)

// minReauthenticationInterval exceeds the one second that Kafka requires between authentications on a connection.
const minReauthenticationInterval = 1100 * time.Millisecond

// ReauthenticateAt returns the time at which 85% of the SASL session lifetime has passed, or zero if the session does
// not expire.
func (c *Conn) ReauthenticateAt() time.Time { return c.reauthenticateAt }

// Reauthenticate starts a new SASL session on the same socket, which must have no request in flight. It does nothing if
// the session does not expire. A failure closes the connection.
func (c *Conn) Reauthenticate(ctx context.Context) error {
	if c.reauthenticateAt.IsZero() {
		return nil
	}
	err := c.authenticate(ctx)
	if err != nil {
		_ = c.Close()
	}
	return err
}

func (c *Conn) reauthenticateIfDue(ctx context.Context) error {
	if time.Now().Before(c.reauthenticateAt) {
		return nil
	}
	return c.Reauthenticate(ctx)
}

func (c *Conn) authenticate(ctx context.Context) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	mechanism := c.dialer.mechanism
	offered, err := c.sendSASLHandshake(ctx, mechanism.Name())
	switch {
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return newPermanentStepError(StepAuthentication, c.address, err, "does not offer the mechanism %s: set sasl.mechanism to one of %s", mechanism.Name(), offered)
	case errors.Is(err, errUnsupportedAPI), errors.Is(err, kerr.IllegalSaslState) && c.reauthenticateAt.IsZero():
		return newPermanentStepError(StepAuthentication, c.address, err, "does not use SASL authentication: set security.protocol=%s, or use the cluster's SASL port",
			formatSecurityProtocol(c.dialer.tls != nil, false))
	case err != nil:
		return c.explainAuthInterruption(err)
	}

	started := time.Now()
	session, message, err := mechanism.Authenticate(ctx, c.address)
	if err != nil {
		return c.explainCredentialsFailure(err)
	}
	var lifetime time.Duration
	for done := false; !done || len(message) > 0; {
		reply, err := c.roundTrip(ctx, &saslauthenticate.Request{AuthBytes: message})
		if err != nil {
			return c.explainAuthInterruption(err)
		}
		response := reply.(*saslauthenticate.Response)
		if err := ErrorForCode(response.ErrorCode, c.dialer.secrets.redact(response.ErrorMessage)); err != nil {
			return c.explainAuthRejection(err)
		}
		lifetime = time.Duration(min(response.SessionLifetimeMs, maxSessionLifetime.Milliseconds())) * time.Millisecond
		if done {
			break
		}
		if done, message, err = session.Challenge(response.AuthBytes); err != nil {
			return c.explainAuthRejection(c.dialer.Redact(err))
		}
	}
	c.reauthenticateAt = time.Time{}
	if lifetime > 0 {
		c.reauthenticateAt = started.Add(max(lifetime/100*85, minReauthenticationInterval))
	}
	return nil
}

// maxSessionLifetime prevents the lifetime of a non-expiring token from overflowing a time.Duration.
const maxSessionLifetime = 365 * 24 * time.Hour

// transientCredentialsError is a retriable failure to obtain credentials.
type transientCredentialsError string

func (e transientCredentialsError) Error() string { return string(e) }

func (c *Conn) explainCredentialsFailure(cause error) error {
	e := newPermanentStepError(StepAuthentication, c.address, cause, "requires authentication, but %v", cause)
	if strings.Contains(cause.Error(), "cannot determine the region") {
		e.diagnosis += ": set AWS_REGION"
	}
	if _, isTransient := errors.AsType[transientCredentialsError](cause); isTransient {
		e.permanent = false
	}
	return e
}

// sendSASLHandshake requests mechanism and returns the broker's enabled mechanisms, comma-separated.
func (c *Conn) sendSASLHandshake(ctx context.Context, mechanism string) (offered string, err error) {
	reply, err := c.roundTrip(ctx, &saslhandshake.Request{Mechanism: mechanism})
	if err != nil {
		return "", err
	}
	response := reply.(*saslhandshake.Response)
	return strings.Join(response.Mechanisms, ", "), ErrorForCode(response.ErrorCode, "")
}

func (c *Conn) explainAuthRejection(cause error) error {
	name := c.dialer.mechanism.Name()
	hint := "check the user name and password in the connection file"
	switch name {
	case mechanismOAuth:
		hint = "check the token's scope, audience and extensions in the connection file"
	case mechanismIAM:
		hint = "check the AWS credentials, and that their policy allows kafka-cluster:Connect"
	}
	return newPermanentStepError(StepAuthentication, c.address, cause, "rejected %s authentication (%v): %s", name, cause, cmp.Or(c.dialer.authFailureHint, hint))
}

func (c *Conn) explainAuthInterruption(cause error) error {
	return newRetriableStepError(StepAuthentication, c.address, cause, "%s during %s authentication: %s",
		describeSymptom(cause), c.dialer.mechanism.Name(), cmp.Or(c.dialer.authFailureHint, "check the credentials and the broker's log"))
}
