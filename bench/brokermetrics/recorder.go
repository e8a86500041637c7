package brokermetrics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"ackbench/bench/result"
	"ackbench/bench/wait"
)

const (
	// readInterval is the resolution of the GC timeline within a slice.
	readInterval = time.Second
	// A slow endpoint reads its counters at an unknown time during a request, and spends the broker's CPU on it.
	// A slice of minSliceReadRatio times its readTime keeps both errors near 5%.
	minSliceReadRatio = 20
)

// A Recorder adds up the increase of the brokers' counters during one stream's slices, after its warm-up.
// Start, Run and Stop must be called in that order for each slice.
type Recorder struct {
	monitor *Monitor
	brokers []*brokerRecorder
	// getWarmupLeft is positive until the stream's warm-up ends.
	getWarmupLeft func() time.Duration

	ctx               context.Context
	startedAt         time.Time
	startOverlapCount int64
	measured          time.Duration
	isShared          bool
}

// brokerRecorder is a Recorder's state for one endpoint.
type brokerRecorder struct {
	*endpoint
	isSkipped bool
	// baseline has no counters if the next interval cannot be measured.
	baseline sample
	usage    result.BrokerUsage
	lastErr  error
}

// NewRecorder returns the recorder of a stream whose slices last at most sliceLength. getWarmupLeft is called only by
// Run and Stop.
func (m *Monitor) NewRecorder(sliceLength time.Duration, getWarmupLeft func() time.Duration) *Recorder {
	r := &Recorder{monitor: m, getWarmupLeft: getWarmupLeft}
	for _, e := range m.endpoints {
		r.brokers = append(r.brokers, &brokerRecorder{endpoint: e, isSkipped: e.isTooSlowFor(sliceLength), usage: result.BrokerUsage{ID: e.brokerID}})
	}
	return r
}

func (e *endpoint) isTooSlowFor(slice time.Duration) bool {
	return e.isSlow() && slice < minSliceReadRatio*e.readTime
}

// forEachBroker calls step concurrently for the endpoints in use, and waits for all.
func (r *Recorder) forEachBroker(step func(*brokerRecorder)) {
	var running sync.WaitGroup
	for _, b := range r.brokers {
		if !b.isSkipped {
			running.Go(func() { step(b) })
		}
	}
	running.Wait()
}

// Start takes the baseline of each fast endpoint, before a slice's load. Reads end early only if ctx ends.
func (r *Recorder) Start(ctx context.Context) {
	r.ctx, r.startOverlapCount = ctx, r.monitor.overlapCount.Load()
	if r.monitor.runningCount.Add(1) > 1 {
		r.monitor.overlapCount.Add(1)
	}
	r.forEachBroker(func(b *brokerRecorder) {
		if b.baseline = (sample{}); !b.isSlow() {
			b.setBaseline(b.readSample(ctx, maxSampleAge))
		}
	})
	r.startedAt = time.Now()
}

// Run takes new baselines when the warm-up ends, and then reads the fast endpoints periodically until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	const pollInterval = 50 * time.Millisecond // the end of a counted warm-up is not known in advance
	startsInWarmup := r.getWarmupLeft() > 0
	r.forEachBroker(func(b *brokerRecorder) {
		if startsInWarmup || b.isSlow() {
			b.baseline = sample{}
			for left := r.getWarmupLeft(); left > b.readTime/2; left = r.getWarmupLeft() {
				if wait.Sleep(ctx, min(left-b.readTime/2, pollInterval)) != nil {
					return
				}
			}
			b.setBaseline(b.readSample(r.ctx, 0))
		}
		for !b.isSlow() && wait.Sleep(ctx, readInterval) == nil {
			b.addInterval(b.readSample(r.ctx, maxSampleAge))
		}
	})
}

// Stop ends a slice, after Run has returned. It returns the totals of all slices so far.
func (r *Recorder) Stop() *result.BrokerMetrics {
	measured := min(time.Since(r.startedAt), -r.getWarmupLeft())
	r.forEachBroker(func(b *brokerRecorder) {
		if measured <= 0 {
			return
		}
		if b.isSkipped = b.isTooSlowFor(measured); !b.isSkipped { // a counted trial's length is known only now
			b.addInterval(b.readSample(r.ctx, 0))
		}
	})
	r.monitor.runningCount.Add(-1)
	if measured > 0 {
		r.measured += measured
		r.isShared = r.isShared || r.monitor.overlapCount.Load() != r.startOverlapCount
	}
	return r.summarize()
}

func (b *brokerRecorder) setBaseline(s sample) {
	if b.baseline = s; s.err != nil {
		b.lastErr = s.err
	}
}

// addInterval adds the increase from the baseline to s. After a failure, it keeps the baseline for a later read in this slice.
func (b *brokerRecorder) addInterval(s sample) {
	if s.err != nil {
		b.lastErr = s.err
		return
	}
	if b.baseline.counters != nil && s.at.After(b.baseline.at) {
		if increases, ok := subtractCounters(s.counters, b.baseline.counters); ok {
			interval := result.BrokerUsage{Seconds: s.at.Sub(b.baseline.at).Seconds(), Counters: increases}
			if millis := increases[result.GCMillis]; millis > 0 {
				interval.GC = []result.GCInterval{{Ended: s.at, Seconds: interval.Seconds, Millis: millis}}
			}
			b.usage.Add(interval)
		} else {
			b.lastErr = errRestarted
		}
	}
	b.baseline = s
}

var errRestarted = errors.New("its counters were reset by a restart")

func (r *Recorder) summarize() *result.BrokerMetrics {
	m := &result.BrokerMetrics{
		Brokers: []result.BrokerUsage{}, BrokerCount: r.monitor.brokerCount, Seconds: r.measured.Seconds(), IsShared: r.isShared, Notes: slices.Clone(r.monitor.Notes),
	}
	for _, b := range r.brokers {
		note := func(format string, args ...any) {
			m.Notes = append(m.Notes, fmt.Sprintf("The metrics endpoint of broker %d ", b.brokerID)+fmt.Sprintf(format, args...))
		}
		switch {
		case b.isSkipped:
			note("takes %v to read, which is too long for these trials: use Jolokia, or --slice off with a --duration above %v.",
				b.readTime.Round(time.Millisecond), (minSliceReadRatio*b.readTime).Truncate(time.Second)+time.Second)
		case b.lastErr != nil && b.usage.Seconds < result.MinBrokerCoverage*m.Seconds:
			note("gave no figures for part or all of a trial: %v.", b.lastErr)
		}
		if usage := b.usage; usage.Seconds > 0 {
			usage.Counters, usage.GC = maps.Clone(usage.Counters), slices.Clone(usage.GC)
			m.Brokers = append(m.Brokers, usage)
			if missing := listMissingFigures(usage.Counters); len(missing) > 0 {
				note("lacks the metrics for these figures: %s.", strings.Join(missing, ", "))
			}
		}
	}
	return m
}
