package schedule

import (
	"cmp"
	"slices"
	"time"

	"ackbench/bench/config"
)

const (
	// baseSliceLength is the shortest slice that is chosen automatically.
	baseSliceLength = 200 * time.Millisecond
	// minSliceCount is the fewest slices into which a trial is divided automatically.
	minSliceCount = 3
	// maxSlicedDuration is the longest trial that is sliced automatically. Longer ones exist to exhaust caches and
	// credits, which a pause would refill.
	maxSlicedDuration = 10 * time.Second
	// The limits on the rows that are open together, and on their total clients and partitions.
	maxOpenRows, maxOpenClients, maxOpenPartitions = 6, 64, 1000
)

// SliceGroup describes consecutive steps that are open together and take turns in slices.
type SliceGroup struct {
	// Size is the number of steps. It is 0 for a contiguous step.
	Size   int
	Length time.Duration
	// IsFixed is set if the user gave the Length.
	IsFixed bool
}

// FitToRoundTrip returns the length of the step's slices if its fastest request takes roundTrip. isSliced is false if
// the step's duration has too few of them, unless the user gave the length.
func (s Step) FitToRoundTrip(roundTrip time.Duration) (length time.Duration, isSliced bool) {
	if s.Group.IsFixed {
		return s.Group.Length, true
	}
	length = roundUp(max(s.GetMinSliceLengthFor(roundTrip), s.Group.Length), s.Group.Length)
	return length, minSliceCount*length <= s.Duration
}

// GetMinSliceLengthFor returns the slice length at which the loss of one round trip per slice is negligible. A closed
// loop loses it to fill its pipeline, and at a paced rate it is the backlog that cannot be told from the path's delay.
func (s Step) GetMinSliceLengthFor(roundTrip time.Duration) time.Duration {
	if s.Settings.Rate.IsMax() { // its requests also wait for the brokers' CPU, which is not idle time
		return 20 * roundTrip
	}
	return 40 * roundTrip
}

func roundUp(d, unit time.Duration) time.Duration { return (d + unit - 1).Truncate(unit) }

// getMinSliceLength returns the shortest slice whose end, which sends every batch and commits, does not alter the
// results of s.
func getMinSliceLength(s config.Settings) time.Duration {
	const waitsPerSlice, commitsPerSlice = 20, 2
	length := max(baseSliceLength, waitsPerSlice*s.Linger)
	if s.FetchMinBytes > 1 {
		length = max(length, waitsPerSlice*s.FetchMaxWait)
	}
	if s.Transactions {
		length = roundUp(max(length, commitsPerSlice*s.CommitInterval), s.CommitInterval)
	}
	return length
}

// getOpenRowLimit returns how many rows like s may be open together.
func getOpenRowLimit(s config.Settings) int {
	return min(maxOpenRows, maxOpenClients/max(s.Producers, s.Groups*s.Members, 1), maxOpenPartitions/max(s.Partitions*s.Topics, 1))
}

// isSliceable reports whether step may run in slices under the given --slice.
func isSliceable(step Step, slice time.Duration) bool {
	s := step.Settings
	// On an existing topic, rows would consume each other's records.
	if slice == config.SliceOff || !s.IsPausable() || step.NumRecords > 0 || s.ExistingTopic {
		return false
	} else if slice > 0 {
		return slice < step.Duration
	}
	commitsByCount := s.Transactions && s.CommitRecords > 0 // a slice could end most transactions early
	return step.Duration <= maxSlicedDuration && minSliceCount*getMinSliceLength(s) <= step.Duration && !commitsByCount
}

// groupIntoSlices divides others evenly into groups of at most rowLimit steps. Each group starts with reference, so
// that rows of different groups can be compared. Counterparts are never separated, even if they exceed rowLimit.
func groupIntoSlices(reference Step, others []Step, rowLimit int, slice time.Duration) (grouped []Step) {
	sets, maxSetSize := splitIntoCounterparts(others, reference)
	setsPerGroup := max((rowLimit-1)/max(maxSetSize, 1), 1)
	groupCount := max((len(sets)-1)/setsPerGroup+1, 1)
	for i := range groupCount {
		steps := append([]Step{reference}, slices.Concat(sets[i*len(sets)/groupCount:(i+1)*len(sets)/groupCount]...)...)
		group := SliceGroup{Size: len(steps), IsFixed: slice > 0}
		for _, step := range steps {
			group.Length = max(group.Length, cmp.Or(slice, getMinSliceLength(step.Settings)))
		}
		for _, step := range steps {
			step.Group = group
			grouped = append(grouped, step)
		}
		reference.Unsaved, reference.ReferenceOnly = true, true
	}
	return grouped
}
