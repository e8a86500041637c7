package schedule

import (
	"reflect"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/plan"
)

// Counterparts are rows that differ only in their cluster. They run in one group of slices, or else consecutively, so
// that drift cannot pass for a difference between the clusters.

func getCounterpartKey(s config.Settings) string {
	s.Cluster = ""
	return plan.FormatSettings(s).Key()
}

func areCounterparts(a, b config.Settings) bool {
	isOtherCluster := a.Cluster != b.Cluster
	a.Cluster = b.Cluster
	return isOtherCluster && reflect.DeepEqual(a, b)
}

// gatherCounterparts moves each row behind the first of its counterparts.
func gatherCounterparts(rows []sweepRow) {
	firstIndex := map[string]int{}
	for i, row := range slices.Backward(rows) {
		firstIndex[row.counterpartKey] = i
	}
	slices.SortStableFunc(rows, func(a, b sweepRow) int { return firstIndex[a.counterpartKey] - firstIndex[b.counterpartKey] })
}

// splitIntoCounterparts splits gathered steps into sets of counterparts, with those of reference first.
func splitIntoCounterparts(steps []Step, reference Step) (sets [][]Step, maxSetSize int) {
	for len(steps) > 0 {
		size := 1
		for size < len(steps) && areCounterparts(steps[0].Settings, steps[size].Settings) {
			size++
		}
		index := len(sets)
		if areCounterparts(steps[0].Settings, reference.Settings) {
			index = 0
		}
		sets, steps, maxSetSize = slices.Insert(sets, index, steps[:size]), steps[size:], max(maxSetSize, size)
	}
	return sets, maxSetSize
}
