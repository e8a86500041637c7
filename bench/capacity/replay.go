package capacity

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/diagnostics"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// Goal holds the SLO and the parameters of a search.
type Goal struct {
	SLO result.SLO
	// Warmup and Duration apply to probing trials.
	Warmup, Duration time.Duration
	// Repeat trials of length ConfirmDuration must pass at the capacity. A length of 0 selects a default length.
	ConfirmDuration time.Duration
	Repeat          int
	MaxRate         config.Rate
	// Precision and MaxDuration, unless they are 0, replace defaultPrecision and the time limit of one row's search.
	Precision   float64
	MaxDuration time.Duration
	// TrialOverhead is the expected time of a trial besides its load.
	TrialOverhead time.Duration

	// streams is set by WithStreams.
	streams []Stream
}

// confirmationDuration returns the length of a confirming trial. By default the first one outlasts quotaWindow,
// because the shorter probing trials may have passed within a quota's burst allowance.
func (g Goal) confirmationDuration(first bool) time.Duration {
	length := 2 * g.Duration
	if first {
		length = max(length, quotaWindow-g.Warmup)
	}
	return cmp.Or(g.ConfirmDuration, length)
}

// PlannedTrial is a trial that a search has not run yet.
type PlannedTrial struct {
	Settings                         config.Settings
	Search                           result.Search
	Round                            int
	Warmup, Duration, MaxScheduleLag time.Duration
	// OtherStreams holds the Settings and MaxScheduleLag of the trials that run at the same time.
	OtherStreams []PlannedTrial
}

// Progress is the state of the search for one row.
type Progress struct {
	// DoneCount trials have been replayed. The first of Remaining runs next, and the others are a forecast.
	DoneCount int
	Remaining []PlannedTrial
	// Capacity is nil until it is confirmed, and stays nil if the cluster rejected the row. It is set before the
	// trials with scaled clients, so that their failure or an interruption cannot lose it.
	Capacity *result.Capacity
	// UpperBound is a rate that the confirmation has ruled out. It may be infinite.
	UpperBound float64
	// Bracket is the state of a search that has no Capacity yet, and Summary describes it and the last trial.
	Bracket result.Bracket
	Summary string
}

// RowKey returns the settings that identify a row: all except its rate.
func RowKey(row config.Settings) result.Settings {
	row.Rate = config.Rate{Records: 1}
	key := plan.FormatSettings(row)
	delete(key, "rate")
	return key
}

// Search replays a row's search over the saved trials, up to the first trial that is missing. It ignores row.Rate.
func Search(row config.Settings, goal Goal, trials []result.Trial, rejections []result.Rejection) Progress {
	progress := Progress{UpperBound: math.Inf(1)}
	key, rounds := RowKey(row), map[string]int{}
	var unused []int
	for i, t := range trials {
		if t.Search != nil && maps.Equal(t.Search.Row, key) {
			unused = append(unused, i)
		}
	}
	s := &search{
		Goal: goal, maxRecordRate: cmp.Or(goal.MaxRate.Records, math.Inf(1)),
		requiredRecordCount: max(countRequiredRecords(goal.SLO, row.AbortRate), goal.countRecordsForOtherStreams()),
		countScaledMembers:  func(failure outcome) int { return countScaledMembers(row, failure) },
	}
	s.budget = planBudget(*s)
	forecastLimit := s.getPlaceholderCapacity()
	s.runProbe = func(p probe) outcome {
		planned := goal.planTrial(row, p)
		saved := plan.FormatSettings(planned.Settings)
		rounds[saved.Key()]++
		planned.Round, planned.Search.Row, planned.OtherStreams = rounds[saved.Key()], key, goal.planOtherStreams(p)
		found := slices.IndexFunc(unused, func(index int) bool {
			t := &trials[index]
			return t.Search.Phase == p.phase && t.Search.Seconds == planned.Search.Seconds && maps.Equal(t.Settings, saved) &&
				startsWithTrials(trials[index+1:], planned.OtherStreams)
		})
		rejectionIndex := slices.IndexFunc(rejections, func(r result.Rejection) bool { return maps.Equal(r.Settings, saved) })
		switch {
		case len(progress.Remaining) > 0:
		case found >= 0:
			index := unused[found]
			unused, progress.DoneCount = slices.Delete(unused, found, found+1), progress.DoneCount+1
			o := goal.evaluateTrials(p, trials[index:])
			o.overhead = measureOverhead(trials, index)
			return o
		case rejectionIndex >= 0:
			return outcome{probe: p, offeredRate: p.rate, limit: result.ErrorLimit, description: "the cluster accepted no records (" + rejections[rejectionIndex].Reason + ")"}
		case s.posterior != nil:
			progress.Bracket, progress.UpperBound, forecastLimit = s.buildBracket(), s.findRejectedRate(), s.forecastCapacity()
			progress.Summary = s.summarizeProgress(progress.Bracket)
		}
		if len(progress.Remaining) > 0 && progress.Remaining[0].Search.Phase == result.MeasuringPeak {
			planned.Settings.Rate = config.Rate{PeakFraction: p.rate / s.peak} // the peak is not measured yet
			for i, other := range goal.listOtherStreams() {
				if other.IsScaled {
					planned.OtherStreams[i].Settings.Rate = planned.Settings.Rate
				}
			}
		}
		progress.Remaining = append(progress.Remaining, planned)
		return s.forecastOutcome(p, forecastLimit)
	}
	a, hasRun := s.run()
	progress.Bracket.Mode, progress.Bracket.Settings = row.Mode(), key
	isScalingNext := len(progress.Remaining) > 0 && progress.Remaining[0].Search.Phase == result.ScalingClients
	if isScalingNext {
		a.scaledPass, a.isScalingPending = nil, true // it is only a forecast
	}
	if hasRun && (len(progress.Remaining) == 0 || isScalingNext) {
		progress.Capacity = new(s.buildCapacity(a, row))
	}
	return progress
}

// findRejectedRate returns the lowest rate whose confirmation failed, or infinity.
func (s *search) findRejectedRate() float64 {
	rate, hasFailed := math.Inf(1), map[float64]bool{}
	for _, o := range s.history {
		if o.phase == result.Confirming && !o.passed() {
			if hasFailed[o.rate] || o.isConclusive() {
				rate = min(rate, o.offeredRate)
			}
			hasFailed[o.rate] = true
		}
	}
	return rate
}

// placeholderPeak stands for a peak that is not measured yet.
const placeholderPeak = 100_000

// forecastPeakFraction is the expected capacity as a fraction of the peak, until a rate fails. A capacity far from the
// peak takes more trials to find.
const forecastPeakFraction = 0.6

func (s *search) getPlaceholderCapacity() float64 {
	return forecastPeakFraction * min(placeholderPeak, s.maxRecordRate)
}

// forecastCapacity returns the rate up to which the remaining trials are expected to pass.
func (s *search) forecastCapacity() float64 {
	if s.findFailureAbove(0) == nil {
		return max(forecastPeakFraction*s.peak, s.findHighestPass(0))
	}
	return max(s.posterior.findQuantile(0.5), s.findHighestPass(0))
}

// forecastOutcome predicts the outcome of a trial that has not run: it passes up to capacity, except that the
// first rate to be confirmed is rejected, as is common on a noisy cluster.
func (s *search) forecastOutcome(p probe, capacity float64) outcome {
	o := outcome{probe: p, offeredRate: cmp.Or(p.rate, min(placeholderPeak, s.maxRecordRate))}
	isDecided := !math.IsInf(s.findRejectedRate(), 1) ||
		slices.ContainsFunc(s.history, func(o outcome) bool { return o.phase == result.Confirming && o.passed() })
	if p.rate > capacity || p.phase == result.Confirming && !isDecided {
		o.limit = result.ThroughputLimit
	}
	return o
}

// planTrial converts a probe to a trial of row.
func (g Goal) planTrial(row config.Settings, p probe) PlannedTrial {
	t := PlannedTrial{Settings: row.WithMaxRate(), Search: result.Search{Phase: p.phase, Seconds: p.duration.Seconds()}, Warmup: p.warmup, Duration: p.duration}
	if p.phase == result.MeasuringPeak {
		return t
	}
	if t.Settings = row; p.phase == result.ScalingClients {
		t.Settings = scaleClients(row, p.memberCount)
	}
	t.Settings.Rate = config.Rate{Records: p.rate}

	// Stop the trial early once its backlog exceeds any stall from which it could still recover.
	t.MaxScheduleLag = max(time.Second, p.duration/10)
	for _, c := range g.SLO {
		t.MaxScheduleLag = max(t.MaxScheduleLag, 2*c.Limit)
	}
	t.MaxScheduleLag += row.Linger + transactionDuration(t.Settings)
	return t
}

// transactionDuration returns how long a transaction of a paced row stays open.
func transactionDuration(s config.Settings) time.Duration {
	switch {
	case !s.Transactions:
		return 0
	case s.CommitRecords > 0:
		seconds := float64(s.CommitRecords) * float64(s.Producers) / s.Rate.Records
		return time.Duration(min(seconds, s.TransactionTimeout.Seconds()) * float64(time.Second))
	}
	return s.CommitInterval
}

// scaleClients doubles the settings that can limit a client. An existing topic keeps its partition count.
func scaleClients(s config.Settings, members int) config.Settings {
	s.Producers, s.BufferMemory = 2*s.Producers, 2*s.BufferMemory
	if !s.ExistingTopic {
		s.Partitions *= 2
	}
	s.Members = cmp.Or(members, s.Members)
	return s
}

// countScaledMembers doubles the member count of a group that lagged, up to one member per partition. It returns 0
// after any other failure.
func countScaledMembers(row config.Settings, failure outcome) int {
	switch {
	case failure.limit != result.ConsumerLimit:
		return 0
	case row.ExistingTopic:
		return min(2*row.Members, failure.trial.Topic.Partitions)
	}
	return 2 * row.Members
}

// ComputeCooldown returns the pause that the cluster needs after a trial. The trial's backlog is drained by then, but
// it still counts in a quota's window, and followers and disks may still be busy.
func ComputeCooldown(after result.Trial) time.Duration {
	switch {
	case diagnostics.IsThrottled(&after):
		return quotaWindow + time.Second
	case after.Saturated || after.OfferedRate == 0:
		return min(time.Duration(after.MeasuredSeconds*float64(time.Second))/4, 30*time.Second)
	}
	return 0
}
