package traffic

import (
	"math"
	"math/rand/v2"

	"ackbench/bench/audit"
)

// schedule gives the scheduled times of one producer's records. It stores only the next one, so overdue
// records use no memory and are never skipped.
type schedule struct {
	// The producer has every stride-th record of the whole load, which at a constant rate has one every intervalMicros.
	intervalMicros float64
	index, stride  int64
	next           float64
	// isEven is set unless there is a timeline or random.
	isEven bool
	// random is set for Poisson arrivals.
	random *rand.Rand
	// timeline is set under a rate profile. The next record is where its integral reaches count, after the knot at knotIndex.
	timeline  Timeline
	count     float64
	knotIndex int
}

func newSchedule(timeline Timeline, producerID, producerCount int, random *rand.Rand) *schedule {
	s := &schedule{index: int64(producerID - producerCount), stride: int64(producerCount), random: random}
	if len(timeline) > 1 {
		s.timeline = timeline
	} else {
		s.intervalMicros, s.isEven = 1e6/timeline[0].Rate, random == nil
	}
	s.advance()
	return s
}

func (s *schedule) nextTime() audit.Micros { return audit.Micros(s.next + roundingEpsilon) }

// roundingEpsilon keeps a record that is scheduled on a whole microsecond from being truncated to the previous one.
const roundingEpsilon = 1e-3

func (s *schedule) advance() {
	if !s.isEven {
		s.advanceUneven()
		return
	}
	// Adding the intervals would accumulate rounding errors.
	s.index += s.stride
	s.next = float64(s.index) * s.intervalMicros
}

func (s *schedule) advanceUneven() {
	switch {
	case s.timeline == nil:
		s.next += s.random.ExpFloat64() * s.intervalMicros * float64(s.stride)
		return
	case s.random == nil:
		s.index += s.stride
		s.count = float64(s.index)
	default:
		s.count += s.random.ExpFloat64() * float64(s.stride)
	}
	s.next, s.knotIndex = s.findMicros(s.count)
}

// findMicros returns when the timeline reaches count, which must be at least s.count.
func (s *schedule) findMicros(count float64) (micros float64, knotIndex int) {
	const afterAnyTrial = 1e18 // unlike +Inf, it converts to audit.Micros
	second, knotIndex := s.timeline.findSecond(count, s.knotIndex)
	return min(second*1e6, afterAnyTrial), knotIndex
}

// earliestTimeAfter is a lower bound of nextTime after the given number of records.
func (s *schedule) earliestTimeAfter(records int64) audit.Micros {
	intervals := float64(records)
	if s.random != nil {
		intervals = max(intervals-4*math.Sqrt(intervals), 0) // standard deviations
	}
	if s.timeline != nil {
		micros, _ := s.findMicros(s.count + intervals*float64(s.stride))
		return audit.Micros(micros + roundingEpsilon)
	}
	return audit.Micros(s.next + roundingEpsilon + intervals*s.intervalMicros*float64(s.stride))
}

// countRemaining returns how many records are scheduled before end. For Poisson arrivals it is the expected number.
func (s *schedule) countRemaining(end audit.Micros) int64 {
	switch {
	case s.timeline == nil:
		return int64(max(0, math.Ceil((float64(end)-s.next-roundingEpsilon)/(s.intervalMicros*float64(s.stride)))))
	case s.nextTime() >= end:
		return 0
	}
	return int64(max(1, math.Ceil((s.timeline.CountBefore((float64(end)-roundingEpsilon)/1e6)-s.count)/float64(s.stride))))
}
