package bench

import (
	"context"
	"os"

	"ackbench/bench/check"
	"ackbench/bench/cluster"
	"ackbench/bench/kafka"
	"ackbench/bench/live"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/shard"
	"ackbench/workloads/traffic"
)

// Check implements ackbench check. Its trials record their resources in a temporary run directory.
func Check(ctx context.Context, dialer *kafka.Dialer, p *plan.Plan, onFinding func(check.Finding)) error {
	withTrialRunner := func(ctx context.Context, target *cluster.Target, use func(check.TrialRunner)) ([]result.Warning, error) {
		path, err := os.MkdirTemp("", "ackbench-check-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(path) // fails while the directory lists resources for ackbench clean
		directory, err := CreateRunDirectory(path, "")
		if err != nil {
			return nil, err
		}
		defer directory.Close()
		r := &runner{plan: p, payloads: traffic.PayloadFiles{}, directory: directory, shards: shard.NewStandaloneGroup(), board: &live.Board{}}
		if err := r.openResources(ctx, target); err != nil {
			return nil, err
		}
		if err := directory.save(p); err != nil {
			return nil, err
		}
		use(r.runTrial)
		if err := r.clusters[0].resources.Close(ctx); err != nil {
			return nil, err
		}
		return r.clusters[0].resources.ListWarnings(), nil
	}
	return check.Run(ctx, check.Config{Dialer: dialer, Plan: p, OnFinding: onFinding, WithTrialRunner: withTrialRunner})
}
