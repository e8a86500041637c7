package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

// BrokerError is an error code in a broker's response. errors.Is matches it with kerr's values.
type BrokerError struct {
	Code    int16
	Message string
}

// ErrorForCode returns the BrokerError for a response's error code and message, or nil if code is 0.
func ErrorForCode(code int16, message string) error {
	if code == 0 {
		return nil
	}
	return BrokerError{Code: code, Message: message}
}

// Name returns Kafka's name for the code, such as NOT_ENOUGH_REPLICAS.
func (e BrokerError) Name() string {
	if known := kerr.TypedErrorForCode(e.Code); known != nil && known.Code == e.Code {
		return known.Message
	}
	return fmt.Sprintf("ERROR_CODE_%d", e.Code)
}

func (e BrokerError) Error() string {
	if isAuthorizationError(e) && (e.Message == "" || strings.HasSuffix(e.Message, "uthorization failed.")) {
		return e.Name() // the message adds nothing to the name
	}
	known := cmp.Or(kerr.TypedErrorForCode(e.Code), kerr.UnknownServerError)
	return e.Name() + ": " + cmp.Or(e.Message, known.Description)
}

func (e BrokerError) Unwrap() error { return kerr.ErrorForCode(e.Code) }

// Step is one stage of connecting to a cluster.
type Step int

// The steps, in execution order.
const (
	StepAddress Step = iota
	StepTLS
	StepAuthentication
	StepAdvertisedListeners
)

func (s Step) String() string {
	return [...]string{"address", "TLS", "login", "advertised listeners"}[s]
}

// StepError reports which connection step failed, the cause and a suggested fix.
type StepError struct {
	Step Step
	// Address is the host and port that was dialled.
	Address string

	diagnosis string
	permanent bool
	cause     error
}

func (e *StepError) Error() string { return e.diagnosis }

func (e *StepError) Unwrap() error { return e.cause }

// newRetriableStepError returns a StepError that may not recur on the next dial. Its message starts with address.
func newRetriableStepError(step Step, address string, cause error, format string, args ...any) *StepError {
	return &StepError{Step: step, Address: address, cause: cause, diagnosis: address + " " + fmt.Sprintf(format, args...)}
}

// newPermanentStepError returns a StepError that recurs until the settings change.
func newPermanentStepError(step Step, address string, cause error, format string, args ...any) *StepError {
	e := newRetriableStepError(step, address, cause, format, args...)
	e.permanent = true
	return e
}

// errUnsupportedAPI means that the broker and this client have no version of an API in common.
var errUnsupportedAPI = errors.New("the broker does not support this request")

// IsPermanent reports whether err will recur on the next dial, as with an authentication failure, an untrusted
// certificate or the file descriptor limit.
func IsPermanent(err error) bool {
	if isDescriptorLimit(err) {
		return true
	}
	if step, ok := errors.AsType[*StepError](err); ok {
		return step.permanent
	}
	return errors.Is(err, errUnsupportedAPI) || errors.Is(err, kerr.SaslAuthenticationFailed) ||
		errors.Is(err, kerr.UnsupportedSaslMechanism)
}

// addACLHint appends the required ACL to an authorization error. It returns any other err unchanged.
func addACLHint(err error, operation, resource string) error {
	if !isAuthorizationError(err) {
		return err
	}
	return fmt.Errorf("%w (needs an ACL that allows %s on %s)", err, operation, resource)
}

func isAuthorizationError(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.GroupAuthorizationFailed) ||
		errors.Is(err, kerr.ClusterAuthorizationFailed) || errors.Is(err, kerr.TransactionalIDAuthorizationFailed)
}
