package workloads

import (
	"context"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// catchUp accumulates a backlog for the first half of the trial. Its consumers then drain it while the load continues.
type catchUp struct {
	*loadWorkload
	// isRateLimited is set if --max-rate determined the drain time.
	isRateLimited bool
}

func openCatchUp(ctx context.Context, env *environment) (workload, error) {
	topics, err := createLoadTopics(ctx, env)
	if err != nil {
		return nil, err
	}
	w := &catchUp{}
	if w.loadWorkload, err = openLoadWorkload(ctx, env, topics, openNativeLoad, newConsumerPlan(env.Settings)); err != nil {
		return nil, err
	}
	w.controlConsumers, w.trial.CatchUp = w.delayConsumers, &result.CatchUp{}
	w.meter.StartPhase(0)
	return w, nil
}

func (w *catchUp) delayConsumers(ctx context.Context) error {
	from, end := w.env.getScheduledWindow()
	if err := sleepUntil(ctx, w.clock, (from+end)/2); err != nil {
		return err
	}
	w.trial.CatchUp.BacklogRecords = w.meter.Records().Acked
	err := w.drainBacklog(ctx, end)
	limiter := w.consumers.groups[0].limiter
	w.isRateLimited = limiter != nil && limiter.GetUsedSeconds() > 0.75*w.trial.CatchUp.DrainSeconds
	return err
}

// drainBacklog starts the consumers and repeatedly waits for them to reach the current end offsets. They have caught
// up when that takes no longer than delivering any record does.
func (w *catchUp) drainBacklog(ctx context.Context, end audit.Micros) error {
	const maxDeliveryTime = audit.Micros(20_000)
	summary, startedAt := w.trial.CatchUp, w.clock.Now()
	w.meter.StartPhase(startedAt)
	w.consumers.start(ctx, w.clock)
	for isFirst := true; ; isFirst = false {
		requestedAt := w.clock.Now()
		endOffsets, err := w.topics.listOffsets(ctx, w.env.Admin, w.env.getVisibleEnd())
		if err != nil {
			return err
		}
		listedAt := w.clock.Now()
		isReached := w.consumers.waitForOffsets(ctx, endOffsets, (end - listedAt).Duration())
		now := w.clock.Now()
		if !isReached || now > end {
			summary.DrainSeconds = (now - startedAt).Seconds()
			return nil
		}
		if !isFirst && now-listedAt <= maxDeliveryTime+audit.ToMicros(w.env.getFetchDelay()) {
			summary.Drained, summary.DrainSeconds = true, (requestedAt - startedAt).Seconds()
			w.meter.StartPhase(now)
			return nil
		}
	}
}

func (w *catchUp) finish(ctx context.Context, end audit.Micros) (result.Trial, error) {
	if _, err := w.loadWorkload.finish(ctx, end); err != nil {
		return result.Trial{}, err
	}
	summary := w.trial.CatchUp
	summary.AckBefore, summary.AckDuring = w.snapshot.Phases[0].Ack, w.snapshot.Phases[1].Ack
	if w.isRateLimited {
		w.addWarning(result.DrainCapped, drainRateLimited, "Raise --max-rate to measure the cluster. The backlog drains in time only above twice --rate.",
			"The consumers were limited to --max-rate, which set the drain time and the load that the drain added.")
	} else if !summary.Drained {
		w.addWarning(result.ConsumersBehind, backlogNotDrained, "Add --members, or lower --rate.", "The consumers had not drained the backlog when producing ended.")
	}
	return w.trial, nil
}
