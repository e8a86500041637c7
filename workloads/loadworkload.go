package workloads

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

// loadWorkload runs a load and, optionally, the consumers of its records. Every workload that produces builds on it.
type loadWorkload struct {
	*load
	// consumers is nil if nothing is consumed.
	consumers *consumerGroups
	// controlConsumers runs concurrently with each slice's load, and must start the consumers.
	controlConsumers func(context.Context) error
	reconcile        reconciler
	// probes is nil if none are sent.
	probes *probeCollector

	// resumeAt is the clock's value at the start of the next slice.
	resumeAt audit.Micros
	// endOffsets are the log end offsets after the last slice.
	endOffsets []int64
	// snapshot is set by finish.
	snapshot metrics.Snapshot
}

func openLoadWorkload(ctx context.Context, env *environment, topics topicSet, open loadOpener, plan consumerPlan) (w *loadWorkload, err error) {
	env.addCleanup(tuneGC(plan.groupCount > 0))
	w = &loadWorkload{controlConsumers: func(context.Context) error { return nil }}
	waitForProbes := w.openProbeCollector(ctx, env, topics)
	defer waitForProbes()
	m := newMeasurement(env, topics, plan.groupCount)
	if w.probes != nil {
		m.collectors = append(m.collectors, w.probes)
	}
	if w.load, err = openLoad(ctx, m, topics, open); err != nil || plan.groupCount == 0 {
		return w, err
	}
	if w.consumers, err = openConsumerGroups(ctx, env, topics, plan, m.meter); err != nil {
		return nil, err
	}
	m.sent, m.trial.Consumption = &audit.SentRecords{}, &result.Consumption{JoinSeconds: w.consumers.joinTime.Seconds()}
	w.reconcile = newRecordReconciler(m.sent)
	w.controlConsumers = func(ctx context.Context) error {
		w.consumers.start(ctx, m.clock)
		return nil
	}
	return w, nil
}

func (w *loadWorkload) runSlice(ctx context.Context, start, end audit.Micros) (err error) {
	if w.isAborted {
		return nil
	}
	if err := w.start(ctx, w.resumeAt); err != nil {
		return err
	}
	defer func() {
		if w.stop(); err != nil || ctx.Err() != nil { // finish will not run, and an unfinished trial is read from its log
			_ = w.meter.LogInterval(w.clock)
		}
	}()
	controlErr := make(chan error, 1)
	go func() { controlErr <- w.controlConsumers(ctx) }()
	isLast, err := w.produceSlice(ctx, end)
	if err != nil {
		w.env.fail(err)
	}
	if err := cmp.Or(<-controlErr, ctx.Err()); err != nil {
		return err
	}
	if isLast {
		return cmp.Or(w.waitForProfileEnd(ctx), w.drainConsumers(ctx, 0), w.recordSlice(start, end))
	}
	// The clock will return to resumeAt, so the log must not advance while the consumers drain.
	w.stopLogging()
	w.resumeAt = w.meter.FindResumeTime(start, end)
	if err := cmp.Or(w.drainConsumers(ctx, w.env.getDrainTimeout()), w.drainFollowers(ctx), w.recordSlice(start, end)); err != nil {
		return err
	}
	return sleepUntil(ctx, w.clock, end) // otherwise short slices would exceed a low --rate
}

// recordSlice adds the slice from start to end to the stream's slices, unless it is the warm-up or the whole window.
func (w *loadWorkload) recordSlice(start, end audit.Micros) error {
	w.env.roundTrip = w.meter.GetFastestRoundTrip()
	if window := w.env.getWindow(); end <= window.From || start <= window.From && end == window.Until {
		return nil
	}
	w.stopLogging()
	slice, err := w.meter.EndSlice(end)
	w.env.slices = append(w.env.slices, slice)
	return err
}

// drainFollowers waits until the followers have the records of a slice, so that their work does not slow the next
// stream's slice. Consumers and acks=all already wait for that.
func (w *loadWorkload) drainFollowers(ctx context.Context) error {
	if w.consumers != nil || w.env.Settings.Acks == config.AcksAll || w.topics[0].ReplicationFactor < 2 {
		return nil
	}
	endOffsets, err := w.topics.listOffsets(ctx, w.env.Admin, kafka.LogEndOffset)
	wait.Until(ctx, w.env.getDrainTimeout(), func() bool {
		var highWatermarks []int64
		if err == nil {
			highWatermarks, err = w.topics.listOffsets(ctx, w.env.Admin, kafka.HighWatermark)
		}
		return err != nil || slices.Equal(highWatermarks, endOffsets)
	})
	return err
}

// produceSlice sends the records that are scheduled before end, with the fault if there is one. It stops the
// generator after the last slice, because a load without any acknowledgement must fail before its consumers wait.
func (w *loadWorkload) produceSlice(ctx context.Context, end audit.Micros) (isLast bool, err error) {
	waitForFault := startFault(ctx, w.measurement, w.topics, w.consumers)
	if err = w.sendUntil(ctx, end); err != nil {
		w.env.fail(err) // ends the fault
	}
	if err := cmp.Or(err, waitForFault()); err != nil {
		return false, err
	}
	if isLast = w.isAborted || end == w.env.getWindow().Until; isLast {
		err = w.stopGenerator(ctx)
	}
	return isLast, err
}

// drainConsumers lets the consumers reach the log end offsets, and stops them.
func (w *loadWorkload) drainConsumers(ctx context.Context, commitTimeout time.Duration) (err error) {
	if w.consumers == nil {
		return nil
	}
	// Not the high watermarks: under acks=1 those may trail the acknowledged records.
	if w.endOffsets, err = w.topics.listOffsets(ctx, w.env.Admin, kafka.LogEndOffset); err == nil {
		w.consumers.waitForOffsets(ctx, w.endOffsets, w.env.getDrainTimeout())
	}
	w.consumers.stop(commitTimeout) // or a record could be consumed after the last latency was logged
	return err
}

func (w *loadWorkload) finish(ctx context.Context, end audit.Micros) (_ result.Trial, err error) {
	if w.stats == nil {
		w.meter.EndEarly(end)
		if err := w.stopGenerator(ctx); err != nil {
			return result.Trial{}, err
		}
	}
	if w.snapshot, err = w.takeSnapshot(); err != nil {
		return result.Trial{}, err
	}
	var consumerLag int64
	if w.consumers != nil {
		consumerLag = w.consumers.getMaxLag(w.endOffsets)
		w.consumers.close()
		w.consumers.recordStatus(w.measurement)
		if err := auditLog(ctx, &w.trial, w.consumers, w.endOffsets, w.reconcile); err != nil {
			return result.Trial{}, err
		}
	}
	if w.summarize(w.snapshot, consumerLag); w.probes != nil {
		w.probes.checkFailure()
	}
	if records := w.trial.Records; records.Logged != nil { // under acks=0 only what reached the log counts
		for i := range w.env.slices {
			w.env.slices[i].Records = int64(float64(w.env.slices[i].Records) * (float64(*records.Logged) / float64(records.Acked)))
		}
	}
	return w.trial, nil
}
