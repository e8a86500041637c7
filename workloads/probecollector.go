package workloads

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

const (
	// The intervals between two requests of one probe are prime, so that they do not lock to a period of the load.
	// In a closed loop every probe displaces load, so it is longer.
	pacedProbeInterval      = 97 * time.Millisecond
	closedLoopProbeInterval = 397 * time.Millisecond
	// minProbeSpacing limits the total rate of probes on a large cluster.
	minProbeSpacing = 5 * time.Millisecond
	// minProbeDelayMillis is the excess over a probe's minimum time from which it is saved as a result.ProbeDelay.
	minProbeDelayMillis = 25
	probeRetryBackoff   = time.Second

	probesUnavailable result.WarningCode = "probes-unavailable"
)

// probeCollector sends the probes of one stream in turn. They have the load's client.id, so they cannot evade its quota.
type probeCollector struct {
	workload *loadWorkload
	// ctx lasts until the stream is closed. A probe in flight at the end of a slice therefore completes.
	ctx context.Context
	// probes and spacing, the time between two of them, do not change after openProbes.
	probes  []*probe
	spacing audit.Micros

	// nextIndex and untilNext carry the schedule from one slice to the next.
	nextIndex   int
	untilNext   audit.Micros
	stopSending func()

	mu sync.Mutex
	// totals.Brokers does not change after openProbes, and lacks the ProbeTimes, which each probe holds.
	totals  result.Probes
	lastErr error
}

// reserveProbeRate takes the probes' part of --max-rate from the load, and returns it in records/s.
func (c *StreamConfig) reserveProbeRate(topics topicSet) float64 {
	const closedLoopFraction = 0.01
	maxLeaderCount := len(topics) * topics[0].Partitions
	rate := 2 * float64(maxLeaderCount) / c.getProbeInterval().Seconds()
	if c.MaxRecordRate == 0 {
		return rate
	}
	if c.Rate > 0 { // the load needs the other half to catch up after a stall
		rate = min(rate, max(c.MaxRecordRate-c.Rate, 0)/2)
	} else {
		rate = min(rate, closedLoopFraction*c.MaxRecordRate)
	}
	c.MaxRecordRate -= rate
	return rate
}

func (c *StreamConfig) getProbeInterval() time.Duration {
	if c.Rate > 0 {
		return pacedProbeInterval
	}
	return closedLoopProbeInterval
}

// openProbeCollector sets w.probes if the stream sends probes. It must precede newMeasurement, because it lowers the
// load's rate limit. The probes connect in the background until waitUntilOpen returns, and a failure costs only their figures.
func (w *loadWorkload) openProbeCollector(ctx context.Context, env *environment, topics topicSet) (waitUntilOpen func()) {
	var opening sync.WaitGroup
	if !env.Settings.SendsProbes(env.IsPrimed) {
		return opening.Wait
	}
	maxRate := env.reserveProbeRate(topics)
	if maxRate == 0 && env.Settings.Probes == config.ProbesAuto {
		return opening.Wait
	}
	ctx, cancel := context.WithCancel(ctx)
	env.addCleanup(cancel)
	c := &probeCollector{workload: w, ctx: ctx}
	w.probes = c
	opening.Go(func() {
		if c.lastErr = c.openProbes(env, topics, maxRate); c.lastErr != nil {
			c.probes = nil
			cancel()
		}
	})
	return opening.Wait
}

func (c *probeCollector) openProbes(env *environment, topics topicSet, maxRate float64) error {
	if maxRate == 0 {
		return errors.New("--rate leaves no part of --max-rate for them")
	}
	ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
	defer cancel()
	metadata, err := env.Admin.FetchMetadata(ctx, topics.listNames()...)
	if err != nil {
		return err
	}
	assignment, replicas := mirrorAssignment(metadata)
	if len(assignment) == 0 {
		return errors.New("the load's partitions have no leader")
	}
	topic, err := env.Resources.ProbeTopic(ctx, topics[0].Topic, assignment)
	if err != nil {
		return err
	}
	// Ordering by kind spreads one broker's probes evenly over the interval.
	for _, id := range replicas {
		c.probes = append(c.probes, &probe{kind: result.NoLogProbe, broker: metadata.Brokers[id]})
		c.totals.Brokers = append(c.totals.Brokers, result.BrokerProbes{ID: id})
	}
	for _, kind := range []result.ProbeKind{result.AcksLeaderProbe, result.AcksAllProbe} {
		for partition, ids := range assignment {
			c.probes = append(c.probes, &probe{kind: kind, broker: metadata.Brokers[ids[0]], topic: topic, partition: int32(partition)})
			c.totals.FindBroker(ids[0]).Followers = ids[1:]
		}
	}
	interval := max(env.getProbeInterval().Seconds(), 2*float64(len(assignment))/maxRate)
	c.spacing = max(audit.Micros(interval*1e6/float64(len(c.probes))), audit.ToMicros(minProbeSpacing))

	var group errgroup.Group
	for _, p := range c.probes {
		group.Go(func() error { return c.connectProbe(p, env.Dialer) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i := range replicas { // the first probes are those of kind result.NoLogProbe
		c.totals.Brokers[i].TCPMillis = toMillis(c.probes[i].conn.MinRoundTrip())
	}
	return nil
}

// mirrorAssignment returns the in-sync replicas, leader first, of one partition of each leader, and the sorted IDs
// of all those replicas.
func mirrorAssignment(metadata kafka.Metadata) (assignment [][]int32, replicas []int32) {
	byLeader := map[int32][]int32{}
	for _, topic := range metadata.Topics {
		for _, p := range topic.Partitions {
			if _, isAvailable := metadata.Brokers[p.Leader]; isAvailable {
				byLeader[p.Leader] = append([]int32{p.Leader}, slices.DeleteFunc(slices.Clone(p.ISR), func(id int32) bool { return id == p.Leader })...)
			}
		}
	}
	for _, leader := range slices.Sorted(maps.Keys(byLeader)) {
		assignment = append(assignment, byLeader[leader])
	}
	return assignment, slices.Compact(slices.Sorted(slices.Values(slices.Concat(assignment...))))
}

// connectProbe also measures the minimum time of a result.NoLogProbe, before the load can add queueing to it.
func (c *probeCollector) connectProbe(p *probe, dialer *kafka.Dialer) error {
	const maxRequestCount, maxDuration = 5, 50 * time.Millisecond
	if err := p.connect(c.ctx, dialer); err != nil || p.kind != result.NoLogProbe {
		return err
	}
	for i, startedAt := 0, time.Now(); i < maxRequestCount && time.Since(startedAt) < maxDuration; i++ {
		elapsed, _, err := p.sendRequest(c.ctx)
		if err != nil {
			return err
		}
		p.samples.add(toMillis(elapsed), false)
	}
	return nil
}

func toMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func toDuration(millis float64) time.Duration {
	return time.Duration(millis * float64(time.Millisecond))
}

func (c *probeCollector) Start(ctx context.Context) {
	clock := audit.StartClock(c.workload.resumeAt)
	c.stopSending = startTasks(ctx, func(ctx context.Context) {
		nextAt := c.workload.resumeAt + c.untilNext
		for ; len(c.probes) > 0 && sleepUntil(ctx, clock, nextAt) == nil; c.nextIndex++ {
			now, window := clock.Now(), c.workload.meter.Window()
			if nextAt >= window.Until {
				break
			}
			attempt := probeAttempt{sliceCtx: ctx, isMeasured: now >= window.From}
			c.recordDelay(attempt, result.ProbeDelay{Kind: result.TimerProbe, Millis: toMillis((now - nextAt).Duration())})
			c.startProbe(c.probes[c.nextIndex%len(c.probes)], attempt)
			nextAt = max(nextAt+c.spacing, now+c.spacing/2)
		}
		c.untilNext = max(nextAt-clock.Now(), 0)
	})
}

func (c *probeCollector) Stop(trial *result.Trial) {
	c.stopSending()
	trial.Probes = c.summarize()
}

// probeAttempt is the context of one request.
type probeAttempt struct {
	// sliceCtx ends with the slice in which the request was scheduled.
	sliceCtx context.Context
	// isMeasured is false during the warm-up. isExtra marks a request outside the schedule, which would bias a mean.
	isMeasured, isExtra bool
}

// startProbe sends one request in the background, unless p is in flight, throttled or permanently rejected.
func (c *probeCollector) startProbe(p *probe, attempt probeAttempt) {
	if !p.isBusy.CompareAndSwap(false, true) {
		if !attempt.isExtra {
			p.skippedAt.CompareAndSwap(nil, new(time.Now()))
		}
		return
	}
	p.skippedAt.Store(nil)
	go func() {
		backoff, err := c.runProbe(p, attempt) // the broker mutes the connection for the throttle time
		if err != nil {
			c.mu.Lock()
			c.totals.FailedCount, c.lastErr = c.totals.FailedCount+1, err
			c.mu.Unlock()
			backoff = max(backoff, probeRetryBackoff)
		}
		if brokerErr, ok := errors.AsType[*kerr.Error](err); !kafka.IsPermanent(err) && (!ok || brokerErr.Retriable) {
			p.isBusy.Store(wait.Sleep(c.ctx, backoff) != nil)
		}
	}()
}

func (c *probeCollector) runProbe(p *probe, attempt probeAttempt) (throttle time.Duration, err error) {
	if p.conn == nil {
		if err := p.connect(c.ctx, c.workload.env.Dialer); err != nil {
			return 0, err
		}
	}
	minMillis := p.samples.times.Min
	attempt.isMeasured = attempt.isMeasured && minMillis > 0 // the first write may wait for the followers to discover the topic
	if attempt.isMeasured && p.kind != result.NoLogProbe {
		defer time.AfterFunc(toDuration(minMillis+minProbeDelayMillis), func() { c.probeReplicas(p.broker.ID, attempt) }).Stop()
	}
	elapsed, throttle, err := p.sendRequest(c.ctx)
	if attempt.sliceCtx.Err() != nil && c.workload.env.Settings.EmulatedNetwork {
		return throttle, err // the response may have had the round-trip time of the next row
	}
	c.recordDelay(attempt, result.ProbeDelay{Kind: p.kind, Broker: p.broker.ID, Millis: toMillis(elapsed) - minMillis})
	if skippedAt := p.skippedAt.Load(); attempt.isExtra && skippedAt != nil {
		// The request stands in for the scheduled one. Otherwise this mean would miss a stall that the writes' means include.
		elapsed, attempt.isExtra = max(time.Since(*skippedAt), toDuration(minMillis)), false
	}
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if p.samples.add(toMillis(elapsed), attempt.isMeasured && !attempt.isExtra); throttle > 0 {
			c.totals.ThrottledCount++
		}
	}
	return throttle, err
}

// probeReplicas tests whether a leader and its followers still respond while a write to that leader is overdue.
func (c *probeCollector) probeReplicas(leader int32, attempt probeAttempt) {
	attempt.isExtra = true
	followers := c.totals.FindBroker(leader).Followers
	for _, p := range c.probes {
		if p.kind == result.NoLogProbe && (p.broker.ID == leader || slices.Contains(followers, p.broker.ID)) {
			c.startProbe(p, attempt)
		}
	}
}

// recordDelay saves a delay that ends now, if it is long enough.
func (c *probeCollector) recordDelay(attempt probeAttempt, delay result.ProbeDelay) {
	if attempt.isMeasured && delay.Millis >= minProbeDelayMillis {
		delay.Ended = time.Now()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.totals.AddDelays(delay)
	}
}

// summarize returns the figures so far, or nil if the probes could not be opened. Any goroutine may call it.
func (c *probeCollector) summarize() *result.Probes {
	if len(c.probes) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	totals := c.totals
	totals.Brokers, totals.Delays = slices.Clone(totals.Brokers), slices.Clone(totals.Delays)
	for _, p := range c.probes {
		*totals.FindBroker(p.broker.ID).GetTimes(p.kind) = p.samples.summarize()
	}
	return &totals
}

// checkFailure warns if an error left the writes without any measurement.
func (c *probeCollector) checkFailure() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastErr != nil && !slices.ContainsFunc(c.probes, func(p *probe) bool { return p.kind == result.AcksAllProbe && p.samples.times.Count > 0 }) {
		c.workload.addWarning(result.Restricted, probesUnavailable, "Fix the cause, or use --probes off.",
			"The probes failed, so the time at the broker is not split: %v.", c.lastErr)
	}
}
