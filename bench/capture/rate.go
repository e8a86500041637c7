package capture

import (
	"context"
	"math"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

// rateHistory is a topic's rate in records/s.
type rateHistory struct {
	// mean is 0 if the rate could not be observed.
	mean float64
	// profile is empty if the rate is steady.
	profile config.RateProfile
	// period is the time over which the rate was measured.
	period time.Duration
	// latest is the latest timestamp. It is zero if the rate is the growth of the high watermarks during the capture.
	latest time.Time
	// isCurrent is set if latest is near the time of the capture.
	isCurrent bool
	// isUnordered is set if so many timestamps are out of order that they give no profile.
	isUnordered bool
}

// computeTypicalRate returns the rate at which the average record arrived, so that idle intervals do not count.
func (r rateHistory) computeTypicalRate() float64 {
	if len(r.profile) == 0 {
		return r.mean
	}
	var rateSum, recordCount float64
	for step := range slices.Chunk(r.profile, 2) {
		count := step[0].Rate.Records * (step[1].At - step[0].At).Seconds()
		rateSum, recordCount = rateSum+count*step[0].Rate.Records, recordCount+count
	}
	return rateSum / recordCount
}

// measureRate counts offsets, so it includes the records that compaction has since removed.
func (l *topicLog) measureRate(ctx context.Context, w window, s sample, growthTime time.Duration) (rateHistory, error) {
	const maxLateFraction = 0.1
	r := rateHistory{isUnordered: s.computeFraction(func(r *record) bool { return r.isLate }) > maxLateFraction}
	if len(w) > 0 {
		r.latest, r.period = time.UnixMilli(w[len(w)-1].time-1), w.getDuration()
		r.isCurrent = r.latest.Sub(l.openedAt).Abs() <= maxClockSkew
		if count := countOffsets(w[0].offsets, l.ends); r.period > time.Millisecond {
			// The period starts and ends with a record, so n records span n-1 gaps.
			r.mean = float64(max(count-1, 0)) * s.recordsPerOffset / r.period.Seconds()
		}
		if r.mean > 0 && !r.isUnordered {
			r.profile = buildProfile(w, s.recordsPerOffset)
		}
	}
	if r.isCurrent && !r.isUnordered && r.mean > 0 {
		return r, nil
	}
	// The timestamps may be event times, or come from a wrong clock.
	if err := wait.Sleep(ctx, growthTime-time.Since(l.openedAt)); err != nil {
		return r, err
	}
	ends, err := l.admin.ListOffsets(ctx, l.name, kafka.HighWatermark)
	if count, period := countOffsets(l.ends, ends), time.Since(l.openedAt); count > 0 {
		return rateHistory{mean: float64(count) * s.recordsPerOffset / period.Seconds(), period: period}, nil
	}
	return r, err
}

// buildProfile merges adjacent intervals of a similar rate into steps. It returns nil if the rate is steady.
func buildProfile(w window, recordsPerOffset float64) (profile config.RateProfile) {
	const steadyTolerance, stepTolerance = 0.2, 0.1
	countBetween := func(from, to int) float64 { return float64(countOffsets(w[from].offsets, w[to].offsets)) }
	// isSteady allows for the variation of Poisson arrivals too.
	isSteady := func(from, to int, tolerance float64) bool {
		mean := countBetween(from, to) / float64(to-from)
		for i := from; i < to; i++ {
			if math.Abs(countBetween(i, i+1)-mean) > max(tolerance*mean, 4*math.Sqrt(mean)) {
				return false
			}
		}
		return true
	}
	if isSteady(0, len(w)-1, steadyTolerance) {
		return nil
	}
	for from, to := 0, 1; to < len(w); to++ {
		if to+1 < len(w) && isSteady(from, to+1, stepTolerance) {
			continue
		}
		start, end := w[:from+1].getDuration(), w[:to+1].getDuration()
		rate := roundRate(countBetween(from, to) * recordsPerOffset / (end - start).Seconds())
		profile, from = append(profile, config.RatePoint{At: start, Rate: rate}, config.RatePoint{At: end, Rate: rate}), to
	}
	return profile
}

func roundRate(recordsPerSecond float64) config.Rate {
	const minRate = 0.001
	if recordsPerSecond == 0 {
		return config.Rate{}
	}
	return config.Rate{Records: max(roundSignificant(recordsPerSecond), minRate)}
}
