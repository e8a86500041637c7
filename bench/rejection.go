package bench

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/shard"
	"ackbench/workloads"
)

// rejectionError means that the cluster did not accept one row. The run continues with the other rows.
type rejectionError struct {
	reason string
	// isExpected is set if the cause is the cluster's configuration, such as an ACL, and not a failure.
	isExpected bool
}

func (e *rejectionError) Error() string { return e.reason }

var expectedBrokerErrors = []*kerr.Error{
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed,
	kerr.PolicyViolation, kerr.UnsupportedVersion, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat,
}

// asRejection returns the rejection that a trial's error represents, or nil if there is no error or it ends the run.
func asRejection(ctx context.Context, err error) *rejectionError {
	if ctx.Err() != nil || errors.Is(err, shard.ErrIncomplete) {
		return nil
	}
	if rejection, ok := errors.AsType[*rejectionError](err); ok {
		return &rejectionError{err.Error(), rejection.isExpected}
	}
	if brokerErr, ok := errors.AsType[*kerr.Error](err); ok {
		return &rejectionError{err.Error(), slices.Contains(expectedBrokerErrors, brokerErr)}
	}
	if errors.Is(err, workloads.ErrNothingAcknowledged) {
		return &rejectionError{reason: err.Error()}
	}
	return nil
}
