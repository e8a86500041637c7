package bench

import (
	"context"
	"fmt"
	"hash/fnv"

	"golang.org/x/sync/errgroup"

	"ackbench/bench/cluster"
	"ackbench/bench/config"
	"ackbench/bench/schedule"
	"ackbench/workloads"
)

// joinScenario adapts c to a stream that runs at the same time as the others of step.Scenario.
func joinScenario(c *workloads.StreamConfig, step schedule.Step, fault *workloads.SharedFault) {
	c.WaitAtStartBarrier = nil // runScenario waits once for all streams
	if step.FollowsInScenario() && c.Settings.Probes == config.ProbesAuto {
		c.Settings.Probes = config.ProbesOff // the probes of every stream would add up to a load of their own
	}
	fault.Join(c)
}

// getSeedOffset gives each stream its own random sequences. Otherwise their Poisson arrivals would coincide.
func getSeedOffset(s config.Stream) uint64 {
	if s.Name == "" {
		return 0
	}
	hash := fnv.New64a()
	hash.Write([]byte(s.Name))
	return hash.Sum64()
}

// runScenario runs open streams at the same time. If one fails, all get its error: the others would have been
// measured under less load than their rows state.
func (r *runner) runScenario(ctx context.Context, executions []*trialExecution) {
	forEachStream := func(action func(context.Context, *trialExecution) error) error {
		running, ctx := errgroup.WithContext(ctx)
		for _, e := range executions {
			running.Go(func() error {
				if err := action(ctx, e); err != nil {
					return fmt.Errorf("stream %s: %w", e.step.Settings.Stream.Name, err)
				}
				return nil
			})
		}
		return running.Wait()
	}
	err := forEachStream(func(_ context.Context, e *trialExecution) error { return e.err })
	if err == nil {
		settings := executions[0].step.Settings
		r.getCluster(settings.Cluster).SetNetwork(settings.Network)
		err = r.shards.WaitAtStartBarrier(ctx)
	}
	if err == nil {
		err = forEachStream(func(ctx context.Context, e *trialExecution) error { return e.stream.Run(ctx, e.stream.Remaining()) })
	}
	if err == nil { // an audit may read a whole log, so none starts before every stream has ended
		err = forEachStream(func(ctx context.Context, e *trialExecution) (err error) {
			e.trial, err = e.stream.Finish(ctx)
			return err
		})
	}
	for _, e := range executions {
		e.err, e.trial.Generator.IsShared = err, len(executions) > 1
		cluster.MarkUnaudited(&e.trial, e.step.Settings)
	}
}
