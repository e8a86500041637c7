package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/kafka"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/result"
)

const (
	// cleanupTimeout bounds each cleanup step. It outlasts a coordinator's failover, which takes
	// broker.session.timeout.ms (9 s by default).
	cleanupTimeout = 15 * time.Second
	// maxConcurrentRemovals limits the groups, or the transactional ids, that are removed at once.
	maxConcurrentRemovals = 16
)

// cleanupStep removes one kind of resource. Its value completes "waiting to ...".
type cleanupStep string

const (
	abortTransactions cleanupStep = "abort open transactions"
	deleteGroups      cleanupStep = "delete consumer groups"
	deleteTopics      cleanupStep = "delete topics"
)

var cleanupSteps = []cleanupStep{deleteTopics, deleteGroups, abortTransactions}

// stepErrors holds the error of each cleanup step that failed.
type stepErrors map[cleanupStep]error

// errStepTimeout marks the error of a cleanup step that reached its timeout.
var errStepTimeout = errors.New("timed out")

func (e stepErrors) join() error {
	var errs []error
	for _, step := range cleanupSteps {
		errs = append(errs, e[step])
	}
	return errors.Join(errs...)
}

// DeleteAll aborts the open transactions and deletes the groups and topics, even if ctx is cancelled.
// What it cannot remove stays in the list.
func (o *OwnedResources) DeleteAll(ctx context.Context, t *Target) error {
	if !o.IsEmpty() && o.ClusterID != t.Info.ID {
		flag := "-b"
		if t.Info.Name != "" {
			flag = "--cluster " + t.Info.Name + "=HOST:PORT"
		}
		return fmt.Errorf("the run used cluster %s and this is cluster %s, so nothing was removed: name the right one with %s", o.ClusterID, t.Info.ID, flag)
	}
	errs := o.runSteps(ctx, t, cleanupSteps, func(cleanupStep) time.Duration { return cleanupTimeout })
	return errors.Join(errs.join(), o.save())
}

// runSteps runs the steps concurrently, each with its own timeout, so that one that hangs delays no other.
// The caller saves the list.
func (o *OwnedResources) runSteps(ctx context.Context, t *Target, steps []cleanupStep, getTimeout func(cleanupStep) time.Duration) stepErrors {
	errs := stepErrors{}
	var mu sync.Mutex
	var running sync.WaitGroup
	for _, step := range steps {
		timeout := getTimeout(step)
		running.Go(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
			defer cancel()
			defer LogIfSlow(ctx, fmt.Sprintf("Cleaning up: waiting up to %v to %s.", timeout, step))()
			err := o.runStep(ctx, t, step)
			if err == nil {
				return
			} else if ctx.Err() != nil {
				err = fmt.Errorf("%w waiting to %s: %w", errStepTimeout, step, err)
			}
			mu.Lock()
			defer mu.Unlock()
			errs[step] = err
		})
	}
	running.Wait()
	return errs
}

// runStep writes only the step's own field of o.
func (o *OwnedResources) runStep(ctx context.Context, t *Target, step cleanupStep) (err error) {
	switch step {
	case abortTransactions:
		o.TransactionalIDs, err = removeEach(o.TransactionalIDs, func(id string) error {
			if t.lacksStateTopic(ctx, transactionStateTopic, transactionStateReplicationKey) {
				return nil
			}
			return producer.FenceTransactionalID(ctx, t.Dialer, t.Admin, id)
		})
	case deleteGroups:
		o.Groups, err = removeEach(o.Groups, func(id string) error {
			if t.lacksStateTopic(ctx, "__consumer_offsets", "offsets.topic.replication.factor") {
				return nil
			}
			if _, err := t.Admin.FindCoordinator(ctx, kafka.GroupCoordinator, id); !o.inherited && errors.Is(err, kerr.GroupAuthorizationFailed) {
				return nil // this process cannot have used a group that it may not look up
			} else if err != nil {
				return err
			}
			if err := deleteGroup(ctx, t.Admin, id); err != nil || !slices.Contains(o.ShareGroups, id) {
				return err
			}
			if err := t.Admin.DeleteShareGroupConfig(ctx, id); o.inherited || !errors.Is(err, kerr.GroupAuthorizationFailed) {
				return err
			}
			return nil // this process cannot have set a config that it may not delete
		})
		o.ShareGroups = slices.DeleteFunc(o.ShareGroups, func(id string) bool { return !slices.Contains(o.Groups, id) })
	case deleteTopics:
		if err = t.Admin.DeleteTopics(ctx, o.Topics...); err == nil {
			o.Topics = nil
		}
	}
	return err
}

// deleteGroup deletes a group even if it still lists members that died without leaving.
func deleteGroup(ctx context.Context, admin *kafka.Admin, id string) error {
	if err := admin.DeleteGroups(ctx, id); !errors.Is(err, kerr.NonEmptyGroup) {
		return err
	}
	if err := admin.RemoveGroupMembers(ctx, id); err != nil {
		return err
	}
	return admin.DeleteGroups(ctx, id)
}

// removeEach returns the names for which remove failed, and the first error.
func removeEach(names []string, remove func(name string) error) (remaining []string, _ error) {
	errs := make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(maxConcurrentRemovals)
	for i, name := range names {
		group.Go(func() error {
			errs[i] = remove(name)
			return errs[i]
		})
	}
	_ = group.Wait() // errs has the same errors, in a fixed order
	for i, name := range names {
		if errs[i] != nil {
			remaining = append(remaining, name)
		}
	}
	return remaining, cmp.Or(errs...)
}

// CheckTransactionCoordinator fails if the cluster has too few brokers to create its transaction state topic.
func (t *Target) CheckTransactionCoordinator(ctx context.Context) error {
	if !t.lacksStateTopic(ctx, transactionStateTopic, transactionStateReplicationKey) {
		return nil
	}
	return fmt.Errorf("the cluster has no transaction coordinator: %s exceeds the number of brokers, %d", transactionStateReplicationKey, len(t.Info.Brokers))
}

const transactionStateTopic, transactionStateReplicationKey = "__transaction_state", "transaction.state.log.replication.factor"

// lacksStateTopic reports whether the internal topic of a kind of coordinator does not exist and cannot be
// created, because its replication factor exceeds the broker count. No such coordinator has then stored
// anything. The topic's absence alone is no proof: a Kafka-compatible broker may store that state elsewhere.
func (t *Target) lacksStateTopic(ctx context.Context, topic, replicationFactorKey string) bool {
	if !slices.ContainsFunc(t.Info.Brokers, func(b result.Broker) bool {
		replicationFactor, _ := strconv.Atoi(b.Config[replicationFactorKey]) // 0 if the configuration is unreadable
		return replicationFactor > len(t.Info.Brokers)
	}) {
		return false
	}
	metadata, err := t.Admin.FetchMetadata(ctx, topic)
	return err == nil && errors.Is(metadata.Topics[topic].Err, kerr.UnknownTopicOrPartition)
}
