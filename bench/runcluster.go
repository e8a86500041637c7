package bench

import (
	"context"
	"slices"
	"sync"

	"ackbench/bench/cluster"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// runCluster is one of the clusters of a run, with what the run has created on it.
type runCluster struct {
	*cluster.Target
	resources *cluster.ResourceManager
}

// openResources sets r.clusters, and makes the directory known to the CleanupMonitor in ctx.
func (r *runner) openResources(ctx context.Context, targets ...*cluster.Target) error {
	for _, target := range targets {
		resources, err := cluster.NewResourceManager(target, r.plan, r.directory.Run)
		if err != nil {
			return err
		}
		r.clusters = append(r.clusters, runCluster{target, resources})
	}
	r.recordClusters()
	r.directory.trackOwnedResources(ctx)
	return nil
}

// recordClusters copies the current description of each cluster to the run.
func (r *runner) recordClusters() {
	var described []result.Cluster
	for _, c := range r.clusters {
		described = append(described, c.Info)
	}
	r.directory.Run.SetClusters(described)
}

func (r *runner) getCluster(name string) runCluster {
	return r.clusters[slices.IndexFunc(r.clusters, func(c runCluster) bool { return c.Info.Name == name })]
}

// addClusterWarnings adds warnings about c to the run.
func (r *runner) addClusterWarnings(c runCluster, warnings ...result.Warning) {
	for _, w := range warnings {
		w.Message = prefixClusterName(c.Info.Name, w.Message)
		r.addWarnings(w)
	}
}

// forEachCluster calls action concurrently for each cluster, so that an unresponsive one delays no other's cleanup.
func (r *runner) forEachCluster(action func(index int, c runCluster)) {
	var running sync.WaitGroup
	for i, c := range r.clusters {
		running.Go(func() { action(i, c) })
	}
	running.Wait()
}

// guardClusters combines the cluster.Target.Guard of each cluster on which one of executions runs.
func (r *runner) guardClusters(ctx context.Context, executions []*trialExecution) (_ context.Context, stop context.CancelFunc) {
	ctx, stop = context.WithCancel(ctx)
	stepByCluster := map[string]schedule.Step{}
	for _, e := range executions {
		if _, isSet := stepByCluster[e.step.Settings.Cluster]; !isSet || e.step.WritesRecords() {
			stepByCluster[e.step.Settings.Cluster] = e.step
		}
	}
	for name, step := range stepByCluster {
		ctx, _ = r.getCluster(name).Guard(ctx, step) // stop ends every guard
	}
	return ctx, stop
}
