package kafka

import (
	"context"
	"errors"
	"math"

	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrAuthorizationUnknown means that the broker does not report the authorized operations.
var ErrAuthorizationUnknown = errors.New("the broker does not report authorized operations")

// CheckTopicAuthorization returns the errors that writing to and reading from a topic would cause. It uses the
// authorized operations in the metadata, and neither produces nor fetches.
func (a *Admin) CheckTopicAuthorization(ctx context.Context, name string) (write, read error) {
	request := newMetadataRequest(name)
	request.IncludeTopicAuthorizedOperations = true
	var authorizedOperations int32
	err := a.retry(ctx, 0, func(ctx context.Context) error {
		response, err := sendToAnyBroker[*metadata.Response](ctx, a, requestTimeout, request)
		if err != nil {
			return err
		} else if len(response.Topics) != 1 {
			return errIncompleteResponse
		}
		authorizedOperations = response.Topics[0].TopicAuthorizedOperations
		return ErrorForCode(response.Topics[0].ErrorCode, "")
	})
	checkOperation := func(operation kmsg.ACLOperation, operationName string) error {
		switch {
		case err != nil:
			return addACLHint(err, operationName, "topic "+name)
		case authorizedOperations == 0, authorizedOperations == math.MinInt32: // not reported: a successful response implies at least Describe
			return ErrAuthorizationUnknown
		case authorizedOperations&(1<<operation) == 0:
			return addACLHint(ErrorForCode(kerr.TopicAuthorizationFailed.Code, ""), operationName, "topic "+name)
		}
		return nil
	}
	return checkOperation(kmsg.ACLOperationWrite, "Write"), checkOperation(kmsg.ACLOperationRead, "Read")
}
