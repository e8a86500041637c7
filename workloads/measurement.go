package workloads

import (
	"context"
	"slices"
	"sync"

	"ackbench/bench/audit"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

// A Collector measures something beside the load. Start and Stop are called around every slice.
type Collector interface {
	Start(ctx context.Context)
	// Stop writes the totals of all slices so far to trial.
	Stop(trial *result.Trial)
}

// collectors lists the constructors of every stream's collectors.
var collectors = []func(*StreamConfig) Collector{
	newProcessCollector,
}

// logInterval is the time between the histograms in StreamConfig.Log.
const logInterval = audit.Micros(1e6)

// measurement owns a stream's clock, and records what happens while it runs.
type measurement struct {
	env   *environment
	trial result.Trial
	meter *metrics.Meter
	// sent is nil if no audit follows.
	sent       *audit.SentRecords
	collectors []Collector
	// countConsumed is set if the throughput is the consumers'. It returns one group's records since its last call.
	countConsumed func() int64

	// clock is valid from start to stop. Each slice has its own, whose Start is later by the length of the pauses.
	clock                           audit.Clock
	resumedAt, stoppedAt, nextLogAt audit.Micros
	stopLogging                     func()
}

// newMeasurement returns a measurement of records whose end-to-end latency groupCount consumer groups report.
func newMeasurement(env *environment, topics topicSet, groupCount int) *measurement {
	window := env.getWindow()
	m := &measurement{env: env, meter: metrics.New(window, groupCount, env.Log), nextLogAt: logInterval}
	m.trial = result.Trial{Topic: topics[0].Topic, Guarantee: audit.DeriveGuarantee(env.Settings, topics[0].Topic), Warnings: []result.Warning{}}
	if env.OnInterval != nil {
		m.meter.OnInterval = m.reportInterval
	}
	if window.From != audit.Never {
		m.nextLogAt += window.From
	}
	if env.BrokerMetrics != nil {
		m.collectors = append(m.collectors, newBrokerCollector(m))
	}
	for _, newCollector := range collectors {
		m.collectors = append(m.collectors, newCollector(&env.StreamConfig))
	}
	return m
}

// start sets the clock to now, and starts the collectors and the log. Unless it fails, the caller must call stop.
func (m *measurement) start(ctx context.Context, now audit.Micros) error {
	isFirstSlice := m.trial.Started.IsZero()
	if isFirstSlice && m.env.WaitAtStartBarrier != nil {
		if err := m.env.WaitAtStartBarrier(ctx); err != nil {
			return err
		}
	}
	m.resumedAt = now
	for _, collector := range m.collectors {
		collector.Start(ctx)
	}
	if m.clock = audit.StartClock(now); isFirstSlice {
		m.trial.Started = m.clock.Start
	}
	m.stopLogging = startTasks(ctx, m.logIntervals)
	return nil
}

func (m *measurement) logIntervals(ctx context.Context) {
	for ; sleepUntil(ctx, m.clock, m.nextLogAt) == nil; m.nextLogAt += logInterval {
		if err := m.meter.LogInterval(m.clock); err != nil {
			m.env.fail(err)
		}
	}
}

func (m *measurement) stop() {
	m.stopLogging()
	m.stoppedAt = m.clock.Now()
	for _, collector := range slices.Backward(m.collectors) {
		collector.Stop(&m.trial)
	}
}

// takeSnapshot logs the last interval and returns the meter's totals.
func (m *measurement) takeSnapshot() (metrics.Snapshot, error) {
	if err := m.meter.LogInterval(audit.StartClock(m.stoppedAt)); err != nil {
		return metrics.Snapshot{}, err
	}
	return m.meter.Snapshot()
}

// OnBatchComplete implements producer.Observer.
func (m *measurement) OnBatchComplete(r *audit.BatchResult) {
	m.meter.OnBatchComplete(r)
	if m.sent != nil {
		m.sent.Add(r.SequenceRange, r.Outcome)
	}
}

// OnTransactionCommit implements producer.Observer.
func (m *measurement) OnTransactionCommit(at, openLatency, commitLatency, period audit.Micros) {
	m.meter.OnTransactionCommit(at, openLatency, commitLatency, period)
}

func sleepUntil(ctx context.Context, clock audit.Clock, at audit.Micros) error {
	return wait.Sleep(ctx, (at - clock.Now()).Duration())
}

// startTasks runs each task in a goroutine. stop cancels their context and waits for them, and may be called repeatedly.
func startTasks(ctx context.Context, tasks ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { task(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
