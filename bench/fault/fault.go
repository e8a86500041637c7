package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ackbench/bench/cluster/local"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
)

// Fault is the implementation of one entry of config.Faults.
type Fault struct {
	Name       config.Fault
	NeedsProxy bool
	// UnsupportedReason is why this operating system cannot inject the fault, or "" if it can.
	UnsupportedReason string
	// injectFault applies the fault, waits until its effect is observed, and describes both in one sentence.
	injectFault func(context.Context, *InjectionContext) (description string, err error)
}

// All holds the implementation of each entry of config.Faults.
var All = []Fault{
	killLeader,
	laggingFailover,
	rollingRestart,
	networkPartition,
	lostAcks,
	diskFull,
	rebalance,
	leaderElection,
	userCommand,
}

// ByName returns the fault called name. It panics on a name that is not in config.Faults.
func ByName(name config.Fault) Fault {
	return All[slices.IndexFunc(All, func(f Fault) bool { return f.Name == name })]
}

// InjectionContext is the cluster, the target and the callbacks of one fault injection.
type InjectionContext struct {
	*Cluster
	// Topics are the topics under load. The target broker is the leader of Partition of Topics[0].
	Topics    []string
	Partition int32
	// LoadEndTime is the deadline for observing the fault: without load, a fault tests nothing.
	LoadEndTime time.Time
	// OnInject is called immediately before the fault is injected.
	OnInject func()
	// ReplaceConsumer kills one member of the consumer group, adds another, and waits until the group consumes again.
	ReplaceConsumer func(context.Context) error
	Commands        Commands

	// target is the target partition's metadata before the injection.
	target kafka.Partition
	// undo, if not nil, reverts the changes that restarting the local brokers would not.
	undo func(context.Context) error
}

// Outcome is the result of a fault injection.
type Outcome struct {
	// Observed reports whether the fault's effect was observed.
	Observed    bool
	Description string
}

// recoveryTimeout allows for a broker of an external cluster to be rescheduled and to rejoin the ISR.
const recoveryTimeout = 5 * time.Minute

// Inject injects the fault and then recovers the cluster, even if ctx is done or the injection panics. It
// returns once all replicas are in sync again; an error means that they are not, or that ctx is done.
func (f Fault) Inject(ctx context.Context, ic InjectionContext) (_ Outcome, recoveryErr error) {
	injectCtx, cancel := context.WithDeadline(ctx, ic.LoadEndTime)
	defer cancel()
	if err := ic.selectTarget(injectCtx); err != nil {
		return newUnobservedOutcome(injectCtx, err), context.Cause(ctx)
	}
	ic.OnInject()
	defer func() { recoveryErr = ic.recoverCluster(ctx) }()
	description, err := f.injectFault(injectCtx, &ic)
	if err != nil {
		return newUnobservedOutcome(injectCtx, err), nil
	}
	return Outcome{Observed: true, Description: description}, nil
}

// newUnobservedOutcome returns the Outcome of an injection that failed with cause.
func newUnobservedOutcome(injectCtx context.Context, cause error) Outcome {
	description := fmt.Sprintf("The injected fault was not observed: %v.", cause)
	if errors.Is(injectCtx.Err(), context.DeadlineExceeded) {
		description += " The load ended first, so lengthen --duration."
	}
	return Outcome{Description: description}
}

// selectTarget sets ic.target. It first waits for a full ISR, so that no fault is injected into a degraded topic.
func (ic *InjectionContext) selectTarget(ctx context.Context) (err error) {
	if err = ic.WaitForFullISR(ctx, ic.Topics...); err == nil {
		ic.target, err = ic.WaitForPartition(ctx, ic.Topics[0], ic.Partition, "a leader", func(p kafka.Partition) bool { return p.Leader >= 0 })
	}
	return err
}

// recoverCluster reverts the fault even if ctx is done. ctx cancels only the wait for an external cluster's replicas.
func (ic *InjectionContext) recoverCluster(ctx context.Context) (err error) {
	recoveryCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recoveryTimeout)
	defer cancel()
	if ic.undo != nil {
		err = ic.undo(recoveryCtx)
	}
	if ic.Local != nil {
		return cmp.Or(errors.Join(err, ic.Restore(recoveryCtx)), context.Cause(ctx))
	} else if err != nil {
		return err
	}
	waitCtx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	return ic.WaitForFullISR(waitCtx, ic.Topics...)
}

// targetBroker returns the local broker that led the target partition before the injection.
func (ic *InjectionContext) targetBroker() *local.Node { return ic.Local.Broker(ic.target.Leader) }

// followerIDs returns the target partition's replicas other than its leader.
func (ic *InjectionContext) followerIDs() []int32 {
	return slices.DeleteFunc(slices.Clone(ic.target.Replicas), func(id int32) bool { return id == ic.target.Leader })
}

// waitForLeaderChange waits until view's metadata no longer has the target broker as leader, and returns a clause
// for Outcome.Description.
func (ic *InjectionContext) waitForLeaderChange(ctx context.Context, view *Cluster) (string, error) {
	startTime := time.Now()
	p, err := view.WaitForPartition(ctx, ic.Topics[0], ic.Partition, "another leader", func(p kafka.Partition) bool { return p.Leader != ic.target.Leader })
	if p.Leader < 0 {
		return fmt.Sprintf("partition %d had no leader until the broker recovered", ic.Partition), err
	}
	return fmt.Sprintf("broker %d became the leader of partition %d after %.1f s", p.Leader, ic.Partition, time.Since(startTime).Seconds()), err
}

// newRuleRemover returns an undo function that removes rule.
func newRuleRemover(rule *Rule) func(context.Context) error {
	return func(context.Context) error {
		rule.Remove()
		return nil
	}
}

// getUnsupportedReason returns reason, or "" if supported is true.
func getUnsupportedReason(supported bool, reason string) string {
	if supported {
		return ""
	}
	return reason
}
