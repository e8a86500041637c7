package workloads

import (
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

const (
	// baselineFraction is the fraction of the window that passes before a fault is injected.
	baselineFraction = 0.2
	// A record is late if its latency exceeds twice the baseline's P99 plus lateMargin.
	lateMargin = audit.Micros(200_000)
	// recoveryPeriod is how long no record must be late for a trial to have recovered.
	recoveryPeriod = audit.Micros(1_000_000)
)

// A FaultInjector injects a fault while the load runs, and has restored the cluster when it returns, even if ctx ends
// first. It describes the fault; the stream adds the times and latencies.
type FaultInjector func(ctx context.Context, target FaultTarget) (*result.Fault, error)

// FaultTarget describes the running stream into which a fault is injected.
type FaultTarget struct {
	Topics []string
	// LoadEndTime is when the load ends.
	LoadEndTime time.Time
	// OnInject must be called as the fault takes effect.
	OnInject func()
	// ReplaceConsumer kills a member of a consumer group, adds another, and waits until the group fetches again.
	ReplaceConsumer func(context.Context) error
}

// faultRun injects one fault and times the recovery from it.
type faultRun struct {
	*measurement
	// groups is empty without consumers.
	groups        []*consumerGroup
	lateThreshold audit.Micros
}

// startFault starts the stream's fault, if it has one. waitForEnd adds the fault to m.trial. consumers may be nil.
func startFault(ctx context.Context, m *measurement, topics topicSet, consumers *consumerGroups) (waitForEnd func() error) {
	if m.env.InjectFault == nil {
		return func() error { return nil }
	}
	r, target := &faultRun{measurement: m}, FaultTarget{Topics: topics.listNames(), ReplaceConsumer: consumers.replaceMember}
	if consumers != nil {
		r.groups = consumers.groups
	}
	m.meter.StartPhase(0)
	var fault *result.Fault
	var running errgroup.Group
	running.Go(func() (err error) {
		fault, err = r.runFault(ctx, target)
		return err
	})
	return func() error {
		err := running.Wait()
		if m.trial.Fault = fault; fault != nil && !fault.Observed {
			// auditLog replaces this if there are consumers.
			m.trial.Audit = &result.Audit{Verdict: result.Inconclusive, Reason: fault.Description}
		}
		return err
	}
}

// runFault measures the baseline, injects the fault, and waits for the recovery.
func (r *faultRun) runFault(ctx context.Context, target FaultTarget) (*result.Fault, error) {
	window := r.env.getWindow()
	from, until := window.From, window.Until
	if err := sleepUntil(ctx, r.clock, from+audit.Micros(baselineFraction*float64(until-from))); err != nil {
		return nil, err
	}
	r.lateThreshold = lateMargin + audit.Micros(2*r.meter.PhaseP99(0)*1000)
	for _, g := range r.groups {
		g.stats.setLateThreshold(r.lateThreshold)
	}
	var injectedAt audit.Micros
	target.LoadEndTime = r.clock.Start.Add(until.Duration())
	target.OnInject = sync.OnceFunc(func() {
		injectedAt = r.clock.Now()
		r.meter.StartPhase(0) // the fault affects every outstanding record, whenever it was scheduled
	})
	fault, err := r.env.InjectFault(ctx, target)
	if err != nil {
		return nil, err
	}
	target.OnInject() // in case the injector returned before calling it
	restoredAt := r.clock.Now()
	wait.Until(ctx, (until - restoredAt).Duration(), func() bool { return r.isSteadySince(restoredAt) })
	r.meter.StartPhase(r.clock.Now())
	recoveredAt := max(r.findLastLateTime(), injectedAt)
	if fault.Recovered = recoveredAt < until && r.isSteadySince(injectedAt); !fault.Recovered {
		recoveredAt = max(recoveredAt, until)
	}
	fault.InjectedAt, fault.ClusterRecoveredAt, fault.RecoverySeconds = (injectedAt - from).Seconds(), (restoredAt - from).Seconds(), (recoveredAt - injectedAt).Seconds()
	return fault, nil
}

// findLastLateTime returns when a late record was last acknowledged or consumed.
func (r *faultRun) findLastLateTime() audit.Micros {
	last := r.meter.FindLastLateAck(r.lateThreshold)
	for _, g := range r.groups {
		last = max(last, g.stats.getLastLateTime())
	}
	return last
}

// isSteadySince reports whether no record was late, or is still overdue, in a recoveryPeriod that began after since.
func (r *faultRun) isSteadySince(since audit.Micros) bool {
	now := r.clock.Now()
	overdueCount := r.env.getTimeline().CountBefore(min(now-r.lateThreshold-recoveryPeriod/2, r.env.getWindow().Until).Seconds())
	if r.env.Settings.Arrivals == config.Poisson {
		overdueCount -= 4 * math.Sqrt(max(overdueCount, 0)) // standard deviations
	}
	return now-max(since, r.findLastLateTime()) >= recoveryPeriod && float64(r.meter.Records().Sent) >= math.Floor(overdueCount)
}
