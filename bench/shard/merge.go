package shard

import (
	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// mergeTrials merges the shards' results of one trial, and evaluates the merged audit.
func mergeTrials(parts []TrialResult) (result.Trial, error) {
	var trials []*result.Trial
	first, isAuditComplete := parts[0].Trial, true
	for i, part := range parts {
		t := &part.Trial
		if t.Round != first.Round || t.Settings.Key() != first.Settings.Key() {
			return result.Trial{}, incompleteErrorf("shard %d and shard 0 are out of sync, and ran different trials", i)
		}
		t.Stages = part.StageSums.Stages() // result.Stages does not serialize its sums
		isAuditComplete = isAuditComplete && t.Audit != nil && t.Audit.Verdict != result.Inconclusive
		trials = append(trials, t)
	}
	merged, err := result.Merge(result.Concurrent, trials)
	if merged.Audit != nil && len(parts) > 1 { // a single shard keeps its verdict, which may account for a fault
		audit.SetVerdict(merged.Audit, merged.Guarantee, isAuditComplete)
	}
	return merged, err
}
