package capture

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
)

// A sample is a weighted subset of a window's records.
type sample struct {
	records []record
	// commitGaps are the times between one producer's consecutive markers in a partition, in ascending order.
	commitGaps []time.Duration
	// abortFraction is the fraction of the markers that abort.
	abortFraction float64
	// recordsPerOffset is below 1 because markers have offsets too.
	recordsPerOffset float64
	// removedFraction is the fraction of the offsets that have no record, as after compaction.
	removedFraction float64
	// unreadPartitionCount counts the partitions that have records in the window and none in the sample.
	unreadPartitionCount int
}

func combineStrata(strata []*stratum) (s sample) {
	offsetCounts, representedCounts := map[int32]float64{}, map[int32]float64{}
	for _, part := range strata {
		if offsetCounts[part.partition] += float64(part.end - part.start); part.sampledOffsets > 0 {
			representedCounts[part.partition] += float64(part.end - part.start)
		}
	}
	s.unreadPartitionCount = len(offsetCounts) - len(representedCounts)
	var totalWeight, presentWeight, markerWeight, abortWeight float64
	for _, part := range strata {
		if part.sampledOffsets == 0 {
			continue
		}
		stratumWeight := float64(part.end-part.start) * offsetCounts[part.partition] / representedCounts[part.partition]
		totalWeight += stratumWeight
		lastMarkerTimes := map[int64]int64{}
		for _, r := range part.records {
			r.weight = stratumWeight / float64(part.sampledOffsets)
			if presentWeight += r.weight; !r.isMarker {
				s.records = append(s.records, r)
				continue
			}
			if markerWeight += r.weight; r.isAbortMarker {
				abortWeight += r.weight
			}
			if previous, found := lastMarkerTimes[r.producerID]; found {
				s.commitGaps = append(s.commitGaps, time.Duration(r.timestamp-previous)*time.Millisecond)
			}
			lastMarkerTimes[r.producerID] = r.timestamp
		}
	}
	slices.Sort(s.commitGaps)
	s.abortFraction, s.recordsPerOffset, s.removedFraction = abortWeight/max(markerWeight, 1), 1-markerWeight/totalWeight, 1-presentWeight/totalWeight
	return s
}

func (s sample) filter(matches func(*record) bool) sample {
	s.records = slices.DeleteFunc(slices.Clone(s.records), func(r record) bool { return !matches(&r) })
	return s
}

func (s sample) computeMean(getValue func(*record) float64) float64 {
	var sum, totalWeight float64
	for i := range s.records {
		sum, totalWeight = sum+s.records[i].weight*getValue(&s.records[i]), totalWeight+s.records[i].weight
	}
	return sum / totalWeight
}

func (s sample) computeFraction(matches func(*record) bool) float64 {
	return s.computeMean(func(r *record) float64 {
		if matches(r) {
			return 1
		}
		return 0
	})
}

// A histogram maps each value to the fraction of the records that have it.
type histogram[T cmp.Ordered] map[T]float64

func buildHistogram[T cmp.Ordered](s sample, getValue func(*record) T) histogram[T] {
	h, totalWeight := histogram[T]{}, 0.0
	for _, r := range s.records {
		totalWeight += r.weight
	}
	for i := range s.records {
		h[getValue(&s.records[i])] += s.records[i].weight / totalWeight
	}
	return h
}

func (h histogram[T]) findQuantile(fraction float64) (value T) {
	for _, value = range slices.Sorted(maps.Keys(h)) {
		if fraction -= h[value]; fraction <= 1e-9 {
			break
		}
	}
	return value
}

func (h histogram[T]) findMostFrequent() T {
	return slices.MaxFunc(slices.Collect(maps.Keys(h)), func(a, b T) int { return cmp.Or(cmp.Compare(h[a], h[b]), cmp.Compare(a, b)) })
}

// countConcurrentProducers returns the most producer ids that were in use at once, since a restart gives a new id.
func (s sample) countConcurrentProducers() (maxCount int) {
	firstTimes, lastTimes := map[int64]int64{}, map[int64]int64{}
	for _, r := range s.records {
		if r.producerID < 0 {
			continue
		} else if first, found := firstTimes[r.producerID]; !found || r.timestamp < first {
			firstTimes[r.producerID] = r.timestamp
		}
		lastTimes[r.producerID] = max(lastTimes[r.producerID], r.timestamp)
	}
	ends := slices.Sorted(maps.Values(lastTimes))
	for i, start := range slices.Sorted(maps.Values(firstTimes)) {
		endedCount, _ := slices.BinarySearch(ends, start)
		maxCount = max(maxCount, i+1-endedCount)
	}
	return maxCount
}

// roundSignificant rounds to three significant digits.
func roundSignificant(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return rounded
}
