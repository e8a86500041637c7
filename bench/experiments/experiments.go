// Package experiments tests each of Kafka's delivery guarantees under the fault that threatens it,
// on a local cluster.
//
// An experiment's scenario runs against a harness and records the values read back from Kafka with
// the values that its claim predicts, for test cases and for control cases. evaluateCases, a pure
// function, derives the verdict from them. If a step fails or an injected fault is not observed,
// the scenario stops and the verdict is result.Undecided.
package experiments

import (
	"context"
	"fmt"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/cluster/local"
	"ackbench/bench/config"
	"ackbench/bench/result"
)

// Experiment is a claim about Kafka and the scenario that tests it.
type Experiment struct {
	Name string
	// Claim is one sentence. Method describes the steps of runScenario.
	Claim, Method string
	runScenario   func(*harness)
}

// All lists the experiments in execution order.
var All = []Experiment{
	acksNone,
	acksLeader,
	acksAll,
	uncleanElection,
	minInSyncReplicas,
	eligibleLeaders,
	retryDuplicates,
	retryReorders,
	producerRestart,
	transactionAbort,
	fencing,
	transactionTimeout,
	openTransaction,
	oversizeRecord,
	diskFull,
	rebalance,
	consumerCrash,
}

// NewResult returns the experiment in the saved format, without cases or a verdict.
func (e Experiment) NewResult() result.Experiment {
	return result.Experiment{Name: e.Name, Claim: e.Claim, Method: e.Method}
}

// Runner runs experiments one at a time on one local cluster.
type Runner struct {
	cluster *cluster.Connection
	// ClusterInfo is the cluster information that is saved with the results.
	ClusterInfo result.Cluster
	// previousTopics were created by the previous experiment. The next Run deletes them.
	previousTopics []string
}

// StartRunner starts a local cluster behind a proxy that can block replication and drop responses.
// The caller must call Close.
func StartRunner(ctx context.Context, kafkaVersion string, progress func(string)) (*Runner, error) {
	t, err := cluster.StartLocal(ctx, local.Config{
		Version: kafkaVersion, OnProgress: progress,
		// A partitioned follower must stay in the ISR until the scenario kills the leader, even under CPU contention.
		Settings: map[string]string{"replica.lag.time.max.ms": "30000"},
	}, false, config.NetworkPartition, config.LostAcks)
	if err != nil {
		return nil, err
	}
	return &Runner{cluster: t.Connection, ClusterInfo: t.Info}, nil
}

// Close stops the cluster and removes its data.
func (r *Runner) Close() error { return r.cluster.Close() }

// Run restores the cluster after the previous experiment, then runs and evaluates e. It returns an
// error only if the cluster could not be prepared or ctx is done.
func (r *Runner) Run(ctx context.Context, e Experiment) (result.Experiment, error) {
	startTime := time.Now()
	err := r.cluster.Restore(ctx)
	if err == nil {
		err = r.cluster.Admin.DeleteTopics(ctx, r.previousTopics...)
	}
	if err != nil {
		return result.Experiment{}, fmt.Errorf("preparing the cluster for %s: %w", e.Name, err)
	}

	scenarioCtx, cancel := context.WithCancel(ctx)
	h := &harness{Cluster: r.cluster, ctx: scenarioCtx, experimentName: e.Name}
	scenarioErr := catchFatal(func() { e.runScenario(h) })
	cancel()
	h.goroutines.Wait()
	r.previousTopics = h.createdTopics

	outcome := e.NewResult()
	outcome.Cases, outcome.Seconds = h.cases, time.Since(startTime).Seconds()
	outcome.Verdict, outcome.Reason = evaluateCases(h.cases, scenarioErr)
	return outcome, ctx.Err()
}
