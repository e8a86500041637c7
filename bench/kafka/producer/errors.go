package producer

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench/kafka"
)

var (
	errRequestTimeout     = errors.New("no response within the request timeout")
	errDeliveryTimeout    = errors.New("not sent within the delivery timeout")
	errMissingPartition   = errors.New("the response left out a partition")
	errTransactionAborted = errors.New("an earlier batch of the transaction failed")
)

func isAnyError(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func asBrokerError(err error) (kafka.BrokerError, bool) {
	return errors.AsType[kafka.BrokerError](err)
}

// isRetriable reports whether a retry may succeed. Network errors are retriable.
func isRetriable(err error) bool {
	if kafka.IsPermanent(err) {
		return false
	}
	brokerErr, ok := asBrokerError(err)
	return !ok || kerr.IsRetriable(kerr.ErrorForCode(brokerErr.Code)) || errors.Is(err, kerr.ConcurrentTransactions)
}

// isFatal reports whether err will also fail every later request of this producer.
func isFatal(err error) bool {
	return isAnyError(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.ProducerFenced, kerr.UnsupportedVersion,
		kerr.InvalidRequiredAcks, kerr.UnsupportedCompressionType)
}

// mayHaveWritten reports whether a request that failed with err may still have taken effect. A broker that loses
// leadership while it waits for its followers has already appended the batch.
func mayHaveWritten(err error) bool {
	_, isBrokerError := asBrokerError(err)
	return !isBrokerError || isAnyError(err, kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotLeaderForPartition,
		kerr.UnknownTopicOrPartition, kerr.KafkaStorageError, kerr.NetworkException, kerr.UnknownServerError)
}

// needsMetadataRefresh reports whether err can mean that the partition's leader has changed.
func needsMetadataRefresh(err error) bool {
	_, isBrokerError := asBrokerError(err)
	return !isBrokerError || isAnyError(err, kerr.NotLeaderForPartition, kerr.LeaderNotAvailable, kerr.UnknownTopicOrPartition,
		kerr.KafkaStorageError, kerr.FencedLeaderEpoch)
}

// classifyError returns a constant name for err, used as a key of Stats.Retries and Stats.Errors.
func classifyError(err error) string {
	if brokerErr, ok := asBrokerError(err); ok {
		return brokerErr.Name()
	}
	for _, sentinel := range []error{errRequestTimeout, errDeliveryTimeout, errMissingPartition, errTransactionAborted} {
		if errors.Is(err, sentinel) {
			return sentinel.Error()
		}
	}
	return "connection lost"
}
