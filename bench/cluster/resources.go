package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// cleanupRetryTimeout replaces cleanupTimeout between trials for a step whose last attempt timed out.
const cleanupRetryTimeout = time.Second

// restriction identifies an operation that the cluster did not allow. A run warns once about each, in this order.
type restriction int

const (
	cleanupFailed restriction = iota
	topicConfigUnreadable
	retentionBytesRejected
	retentionMsRejected
)

// ResourceManager creates and deletes the topics, consumer groups and transactional ids of a run's trials.
type ResourceManager struct {
	target *Target
	plan   *plan.Plan
	// namespace is part of every name. It is the run id plus a random suffix, which differs when the run is resumed.
	namespace  string
	trialCount int
	// openTrialCount counts the trials since the last cleanup.
	openTrialCount int
	// activeFaults counts the faults from which the cluster has not recovered. A trial waits for its own, unless it panics.
	activeFaults sync.WaitGroup

	mu           sync.Mutex
	owned        *OwnedResources
	restrictions map[restriction]result.Warning

	// stepTimeout is cleanupTimeout, except in tests.
	stepTimeout time.Duration
	// stepErrors has the error of each cleanup step whose last attempt failed.
	stepErrors stepErrors
	// exhaustedSteps are the steps whose last attempt reached stepTimeout.
	exhaustedSteps []cleanupStep
}

// NewResourceManager takes over what an earlier attempt of run left on target. The caller must call Close.
func NewResourceManager(target *Target, p *plan.Plan, run *result.Run) (*ResourceManager, error) {
	owned, err := LoadOwnedResources(run.Dir, run.ID, target.Info.Name)
	if err != nil {
		return nil, err
	}
	if owned.ClusterID != target.Info.ID { // an earlier local cluster, which was deleted with its data
		if err := owned.Clear(); err != nil {
			return nil, err
		}
	}
	owned.ClusterID = target.Info.ID
	return &ResourceManager{
		target: target, plan: p, namespace: run.ID + strings.ToLower(rand.Text()[:4]),
		owned: owned, restrictions: map[restriction]result.Warning{}, stepTimeout: cleanupTimeout, stepErrors: stepErrors{},
	}, nil
}

// recordOwnership adds name to names, a field of r.owned, and saves it. It must precede the creation of the resource.
func (r *ResourceManager) recordOwnership(names *[]string, name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(*names, name) {
		return nil
	}
	*names = append(*names, name)
	return r.owned.save()
}

func (r *ResourceManager) recordRestriction(kind restriction, message, advice string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.restrictions[kind] = result.Warning{Kind: result.Restricted, Message: message, Advice: advice}
}

// ListWarnings returns a warning for each operation that the cluster did not allow.
func (r *ResourceManager) ListWarnings() (warnings []result.Warning) {
	for _, kind := range slices.Sorted(maps.Keys(r.restrictions)) {
		warnings = append(warnings, r.restrictions[kind])
	}
	return warnings
}

// CleanUpTrial deletes the resources of all open trials, even if ctx is cancelled. The next call retries what fails.
func (r *ResourceManager) CleanUpTrial(ctx context.Context) {
	r.openTrialCount = 0
	r.runCleanup(ctx, cleanupSteps, func(step cleanupStep) time.Duration {
		if errors.Is(r.stepErrors[step], errStepTimeout) {
			return min(cleanupRetryTimeout, r.stepTimeout)
		}
		return r.stepTimeout
	})
}

// Close waits for the recovery from any fault, and makes the run's last cleanup attempt, even if ctx is cancelled.
// It skips the steps that have just had their full timeout.
func (r *ResourceManager) Close(ctx context.Context) error {
	r.activeFaults.Wait()
	if r.target.Local != nil { // the local cluster is deleted with its data
		delete(r.restrictions, cleanupFailed)
		return r.owned.Clear()
	}
	steps := slices.DeleteFunc(slices.Clone(cleanupSteps), func(step cleanupStep) bool { return slices.Contains(r.exhaustedSteps, step) })
	r.runCleanup(ctx, steps, func(cleanupStep) time.Duration { return r.stepTimeout })
	return nil
}

// runCleanup runs the steps, and keeps a warning for as long as any resource remains.
func (r *ResourceManager) runCleanup(ctx context.Context, steps []cleanupStep, getTimeout func(cleanupStep) time.Duration) {
	errs := r.owned.runSteps(ctx, r.target, steps, getTimeout)
	r.exhaustedSteps = nil
	for _, step := range steps {
		if errors.Is(errs[step], errStepTimeout) && getTimeout(step) == r.stepTimeout {
			r.exhaustedSteps = append(r.exhaustedSteps, step)
		}
		r.stepErrors[step] = errs[step]
	}
	_ = r.owned.save() // a stale file only lists too much, and deleting a resource twice is harmless
	err := r.stepErrors.join()
	if err == nil {
		delete(r.restrictions, cleanupFailed)
		return
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	message := fmt.Sprintf("Cleanup left %s, %s and %s on the cluster: %s.", english.Plural(len(r.owned.Topics), "topic", ""),
		english.Plural(len(r.owned.Groups), "consumer group", ""), english.Plural(len(r.owned.TransactionalIDs), "transactional id", ""), strings.TrimSuffix(cause, "."))
	r.recordRestriction(cleanupFailed, message, "Fix the cause, then run ackbench clean on the run's directory.")
}

// TrialResources implements workloads.Resources for one trial.
type TrialResources struct {
	*ResourceManager
	step        schedule.Step
	trialNumber int
	// openIndex is the trial's index among those that are open together.
	openIndex int
	// retention holds the retention settings of the trial's topics.
	retention map[string]string
}

// NewTrialResources returns the resources of the next trial. retention is from PlanRetention.
func (r *ResourceManager) NewTrialResources(step schedule.Step, retention map[string]string) TrialResources {
	r.trialCount++
	r.openTrialCount++
	return TrialResources{r, step, r.trialCount, r.openTrialCount - 1, retention}
}

func (r TrialResources) formatName(prefix, role string) string {
	return fmt.Sprintf("%s%s-%d-%s", prefix, r.namespace, r.trialNumber, role)
}

// Group returns a new consumer group id, and records it as owned.
func (r TrialResources) Group(role string) (string, error) {
	name := r.formatName(r.plan.GroupPrefix, role)
	if r.step.Settings.GroupProtocol == config.ShareProtocol {
		if err := r.recordOwnership(&r.owned.ShareGroups, name); err != nil {
			return "", err
		}
	}
	return name, r.recordOwnership(&r.owned.Groups, name)
}

// TransactionalID is reused by later trials, since brokers keep an id for a week and none can be deleted.
func (r TrialResources) TransactionalID(role string) string {
	return fmt.Sprintf("%s%s-%d-%s", r.plan.TransactionalIDPrefix, r.namespace, r.openIndex, role)
}

// RecordTransactionalID is separate from TransactionalID, since an id that was never initialised has no transaction to abort.
func (r TrialResources) RecordTransactionalID(id string) error {
	return r.recordOwnership(&r.owned.TransactionalIDs, id)
}
