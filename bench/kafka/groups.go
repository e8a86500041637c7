package kafka

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go/protocol/deletegroups"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/twmb/franz-go/pkg/kerr"
)

// CoordinatorKind is the key type of a FindCoordinator request, with its wire values.
type CoordinatorKind int8

// The kinds of coordinator.
const (
	GroupCoordinator CoordinatorKind = iota
	TransactionCoordinator
)

func (k CoordinatorKind) formatResource(key string) string {
	if k == TransactionCoordinator {
		return "transactional id " + key
	}
	return "group " + key
}

// FindCoordinator returns the address of the coordinator of a group or a transactional id. It retries while none is
// available, as on a cluster that has not yet created the internal topic.
func (a *Admin) FindCoordinator(ctx context.Context, kind CoordinatorKind, key string) (address string, err error) {
	err = a.retry(ctx, 0, func(ctx context.Context) (err error) {
		address, err = a.findCoordinator(ctx, kind, key)
		return err
	})
	// Both operations imply Describe, which is all that FindCoordinator requires.
	operation := "Read"
	if kind == TransactionCoordinator {
		operation = "Write"
	}
	return address, wrapError(addACLHint(err, operation, kind.formatResource(key)), "finding the coordinator of %s", kind.formatResource(key))
}

func (a *Admin) findCoordinator(ctx context.Context, kind CoordinatorKind, key string) (string, error) {
	response, err := sendToAnyBroker[*findcoordinator.Response](ctx, a, requestTimeout, &findcoordinator.Request{Key: key, KeyType: int8(kind)})
	if err != nil {
		return "", err
	}
	if err := ErrorForCode(response.ErrorCode, a.dialer.secrets.redact(response.ErrorMessage)); err != nil {
		return "", err
	}
	return joinAddress(response.Host, response.Port), nil
}

// DeleteGroups deletes the groups and continues after an error. A group that does not exist is not an error.
func (a *Admin) DeleteGroups(ctx context.Context, ids ...string) error {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	var errs []error
	for _, id := range ids {
		err := a.retry(ctx, 0, func(ctx context.Context) error { return a.deleteGroup(ctx, id) })
		if !errors.Is(err, kerr.GroupIDNotFound) {
			errs = append(errs, wrapError(addACLHint(err, "Delete", "group "+id), "deleting group %s", id))
		}
	}
	return errors.Join(errs...)
}

func (a *Admin) deleteGroup(ctx context.Context, id string) error {
	address, err := a.findCoordinator(ctx, GroupCoordinator, id)
	if err != nil {
		return err
	}
	response, err := sendRequest[*deletegroups.Response](ctx, a, address, slowRequestTimeout, &deletegroups.Request{GroupIDs: []string{id}})
	if err != nil {
		return err
	}
	if len(response.Responses) != 1 {
		return errIncompleteResponse
	}
	return ErrorForCode(response.Responses[0].ErrorCode, "")
}
