package shard

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"ackbench/bench/result"
)

// TrialResult is one shard's result of a trial, or the merged result of all shards. The JSON keys are part of the
// released wire format.
type TrialResult struct {
	Trial result.Trial `json:"Trial"`
	// RejectionReason is set if the cluster rejected the trial.
	RejectionReason string `json:"Refusal"`
	// IsRejectionExpected reports whether the rejection follows from the cluster's design.
	IsRejectionExpected bool `json:"Expected"`

	HistogramLog []byte           `json:"Log"`
	StageSums    result.StageSums `json:"Stages"`
}

// SelectTrialLog returns the writer for this shard's HDR log of a trial: mergedLog for a standalone group, and
// otherwise ownLog, whose content becomes TrialResult.HistogramLog.
func (g *Group) SelectTrialLog(mergedLog, ownLog io.Writer) io.Writer {
	if g.controlTopic == nil {
		return mergedLog
	}
	return ownLog
}

// MergeTrialResults exchanges the shards' results of a trial, merges them, and writes the merged HDR log to mergedLog.
// It waits for waitTimeout plus drainTimeout, because the other shards may still be draining.
func (g *Group) MergeTrialResults(ctx context.Context, own TrialResult, mergedLog io.Writer, drainTimeout time.Duration) (TrialResult, error) {
	if g.controlTopic == nil {
		return own, nil
	}
	if own.Trial.Stages != nil {
		own.StageSums = own.Trial.Stages.Sums
	}
	parts, err := allGather(ctx, g, barrierID{g.nextBarrier.Trial, endOfTrialStep}, own, g.waitTimeout+drainTimeout, nil)
	if err != nil {
		return TrialResult{}, err
	}
	var logs []io.Reader
	for i, part := range parts {
		if part.RejectionReason != "" {
			return TrialResult{RejectionReason: fmt.Sprintf("shard %d: %s", i, part.RejectionReason), IsRejectionExpected: part.IsRejectionExpected}, nil
		}
		logs = append(logs, bytes.NewReader(part.HistogramLog))
	}
	merged, err := mergeTrials(parts)
	if err != nil {
		return TrialResult{}, err
	}
	return TrialResult{Trial: merged}, mergeLogs(mergedLog, logs, merged.Started.Add(time.Duration(merged.WarmupSeconds*float64(time.Second))))
}
