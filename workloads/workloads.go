// Package workloads runs streams. A Stream is one set of producers with its topics and consumer groups, its
// histograms and its audit. Its workload decides what it produces and consumes; each is one file and one line in
// the list below.
package workloads

import (
	"context"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/result"
)

// workloads maps each workload to the function that creates its topics and connects its clients.
var workloads = map[config.Workload]func(context.Context, *environment) (workload, error){
	config.EndToEnd:  openEndToEnd,
	config.Produce:   openProduce,
	config.Consume:   openConsume,
	config.CatchUp:   openCatchUp,
	config.Transform: openTransform,
}

// workload is the part of a Stream that depends on --workload.
type workload interface {
	// runSlice runs the schedule from start to end. A workload that cannot be paused gets one call, for all of it.
	runSlice(ctx context.Context, start, end audit.Micros) error
	// finish audits and summarizes the slices, of which the last ran until end.
	finish(ctx context.Context, end audit.Micros) (result.Trial, error)
}

// Run opens a stream, runs its whole schedule and returns the result. The caller sets the trial's number and settings.
func Run(ctx context.Context, c StreamConfig) (result.Trial, error) {
	stream, err := Open(ctx, c)
	if err != nil {
		return result.Trial{}, err
	}
	defer stream.Close()
	if err := stream.Run(ctx, stream.Remaining()); err != nil {
		return result.Trial{}, err
	}
	return stream.Finish(ctx)
}
