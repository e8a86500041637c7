package analysis

import (
	"ackbench/bench/result"
)

// ShardLoad is the load that one shard generated over all the trials of a run.
type ShardLoad struct {
	Run   *result.Run
	Index int
	// Acked counts the shard's records, and TotalAcked those of all shards.
	Acked, TotalAcked int64
	CPUSeconds        float64
	// PeakUsage is from the trial in which the shard used the most cores.
	PeakUsage result.Generator
}

// SumShardLoads returns the load of each shard of run.
func SumShardLoads(run *result.Run) []ShardLoad {
	var loads []ShardLoad
	for _, t := range run.Trials {
		for i, part := range t.Shards {
			if i == len(loads) {
				loads = append(loads, ShardLoad{Run: run, Index: i})
			}
			load := &loads[i]
			load.Acked += part.Records.Acked
			load.TotalAcked += t.Records.Acked
			load.CPUSeconds += part.Generator.CPUSeconds
			if part.Generator.Cores >= load.PeakUsage.Cores {
				load.PeakUsage = part.Generator
			}
		}
	}
	return loads
}
