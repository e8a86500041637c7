package cluster

import (
	"context"
	"fmt"

	"ackbench/bench/fault"
	"ackbench/bench/result"
	"ackbench/workloads"
)

// PrepareFault returns the injector of the trial's fault, or nil if it has none. In a plan with faults it first
// restores the local cluster's preferred leaders, which an earlier trial may have moved.
func (r TrialResources) PrepareFault(ctx context.Context) (workloads.FaultInjector, error) {
	t, name := r.target, r.step.Settings.Fault
	if t.Local != nil && len(r.plan.Faults()) > 0 {
		if err := t.ElectPreferredLeaders(ctx); err != nil {
			return nil, err
		}
	}
	if !name.IsSet() {
		return nil, nil
	}
	return func(ctx context.Context, faultTarget workloads.FaultTarget) (*result.Fault, error) {
		r.activeFaults.Add(1)
		defer r.activeFaults.Done()
		t.brokerExitExpected.Store(name.Descriptor().RunsCommand)
		defer t.brokerExitExpected.Store(false)
		outcome, err := fault.ByName(name).Inject(ctx, fault.InjectionContext{
			Cluster: t.Connection, Topics: faultTarget.Topics, LoadEndTime: faultTarget.LoadEndTime, OnInject: faultTarget.OnInject, ReplaceConsumer: faultTarget.ReplaceConsumer,
			Commands: fault.Commands{Fault: r.plan.FaultCommand, Heal: r.plan.HealCommand, Output: t.CommandOutput},
		})
		if err != nil {
			return nil, fmt.Errorf("recovering from the fault %s: %w", name, err)
		}
		return &result.Fault{Name: string(name), Observed: outcome.Observed, Description: outcome.Description}, nil
	}, nil
}
