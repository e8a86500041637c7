// Package capacity finds the highest rate that meets a latency target, and sizes a cluster from it.
// It sends nothing: the search is a pure function of the trials so far.
package capacity

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"ackbench/bench/diagnostics"
	"ackbench/bench/estimate"
	"ackbench/bench/result"
)

const (
	// resolution is the least ratio of the capacity to the lowest rate that failed above it, in a precise search.
	resolution = 0.95
	// defaultPrecision is the half-width of the interval, as a fraction, at which probing ends.
	defaultPrecision = 0.05
	// noisyRatio is the ratio of an interval's bounds above which a capacity is only approximate.
	noisyRatio = 1.25
	// quotaWindow is Kafka's default quota.window.num * quota.window.size.seconds. A broker allows a burst of nearly
	// that many seconds of the quota, so a shorter trial can pass above the quota.
	quotaWindow = 11 * time.Second
	// minProbeRate is the lowest rate probed, in records/s, unless the peak is close to it.
	minProbeRate = 10
	// maxTrialSeconds keeps the length that an extreme percentile needs from overflowing.
	maxTrialSeconds = 1e7
)

// probe is a trial that the search requests. A rate of 0 is a closed loop.
type probe struct {
	phase            result.SearchPhase
	rate             float64
	warmup, duration time.Duration
	// memberCount is the member count of each group if scaling the clients raises it, and otherwise 0.
	memberCount int
}

// outcome is the result of a probe.
type outcome struct {
	probe
	// offeredRate is below the probe's rate if --max-rate limited it. In a closed loop it is the throughput.
	offeredRate float64
	// limit is empty if the trial passed. Otherwise description is a clause that describes the failure.
	limit       result.Limit
	description string
	// trial is nil if the cluster rejected it, and in a forecast.
	trial *result.Trial
	// otherTrials are those of the other streams, and failingStreams names the streams that failed.
	otherTrials    []result.Trial
	failingStreams []string
	// overhead is the result of measureOverhead.
	overhead time.Duration
}

func (o outcome) passed() bool { return o.limit == "" }

func (o outcome) findCPUBoundGenerator() *result.Generator {
	if o.trial == nil {
		return nil
	}
	return diagnostics.FindCPUBoundGenerator(o.trial)
}

// search is written as if it ran its trials itself. runProbe returns the outcomes of saved trials, and the first probe
// without a saved trial is the next to run.
type search struct {
	Goal
	runProbe func(probe) outcome
	// countScaledMembers returns the probe.memberCount for retrying a failure.
	countScaledMembers func(failure outcome) int
	// requiredRecordCount is the fewest records that a paced trial may measure.
	requiredRecordCount float64
	// maxRecordRate is --max-rate in records/s, or infinite.
	maxRecordRate float64
	budget        budget

	// peak is the closed loop's throughput.
	peak float64
	// wasThrottled is set once a quota throttled a trial. Every later trial lasts at least quotaWindow.
	wasThrottled bool
	history      []outcome
	// posterior is nil until the peak is measured.
	posterior            *posterior
	elapsed, maxOverhead time.Duration
}

// searchResult is the result of a finished search.
type searchResult struct {
	// passes are the trials that passed at the capacity. There are none if no rate met the target.
	passes []outcome
	// outlier is a failed confirmation at the capacity that was treated as noise.
	outlier *outcome
	// failure is the lowest failed rate above the capacity, or nil if there is none.
	failure *outcome
	// scaledPass is a trial that passed above the capacity with scaled clients.
	scaledPass *outcome
	// floor is set if latency does not depend on load.
	floor *latencyFloor
	// interval has the capacity as its estimate. It has no bounds without a failure.
	interval estimate.Interval
	// isOutOfTime is set if the budget ended before the capacity was confirmed, or before the lowest rate failed.
	isOutOfTime bool
	// isScalingPending is set if the trials with scaled clients have not finished.
	isScalingPending bool
}

func (a searchResult) getRate() float64 {
	if len(a.passes) == 0 {
		return 0
	}
	return a.passes[0].offeredRate
}

func (a searchResult) isNoisy() bool {
	return len(a.passes) > 0 && (a.isOutOfTime || a.interval.High > noisyRatio*a.interval.Low)
}

// run returns false if the cluster accepted no records even from a closed loop.
func (s *search) run() (a searchResult, hasRun bool) {
	if s.measurePeak(); s.peak == 0 {
		return a, false
	}
	s.posterior = newPosterior(s.peak)
	if a = s.findPassingRate(); s.findHighestPass(0) > 0 {
		s.narrowInterval()
		a = s.confirmCapacity()
	}
	a.failure = s.findFailureAbove(a.getRate())
	a.interval = s.computeInterval(a.getRate())
	if a.failure != nil && len(a.passes) > 0 && !a.isNoisy() && s.streams == nil { // a plan's streams describe given clients
		a.scaledPass, a.isScalingPending = s.retryWithScaledClients(*a.failure)
	}
	return a, true
}

// computeInterval returns the posterior's interval, widened to contain rate and the failure above it.
func (s *search) computeInterval(rate float64) estimate.Interval {
	failure := s.findFailureAbove(rate)
	if failure == nil {
		return estimate.Interval{Estimate: rate}
	}
	interval := s.posterior.computeInterval()
	return estimate.Interval{Estimate: rate, Low: roundRate(min(interval.Low, rate)), High: math.Ceil(max(interval.High, failure.offeredRate))}
}

// tryProbe runs a paced trial, lengthened as a quota or requiredRecordCount needs. It returns false, and runs nothing,
// if the trial does not fit the budget.
func (s *search) tryProbe(p probe) (outcome, bool) {
	const unit = 100 * time.Millisecond
	requiredSeconds := min(s.requiredRecordCount/p.rate, maxTrialSeconds)
	p.duration = max(p.duration, unit*time.Duration(math.Ceil(requiredSeconds/unit.Seconds())))
	if s.wasThrottled {
		p.duration = max(p.duration, quotaWindow)
	}
	if !s.canAfford(p) {
		return outcome{}, false
	}
	return s.measureProbe(p), true
}

func (s *search) tryRate(rate float64) (outcome, bool) {
	return s.tryProbe(probe{phase: result.Probing, rate: rate, warmup: s.Warmup, duration: s.Duration})
}

func (s *search) measureProbe(p probe) outcome {
	o := s.runProbe(p)
	s.chargeTime(o)
	s.wasThrottled = s.wasThrottled || o.limit == result.QuotaLimit
	if o.offeredRate < p.rate {
		s.maxRecordRate = o.offeredRate
	}
	if o.isEvidence() {
		o = s.checkAgainstPeak(o)
		s.posterior.addOutcome(o)
	}
	s.history = append(s.history, o)
	return o
}

// checkAgainstPeak evaluates a trial above the peak. A slight overload builds too little backlog in a short trial to
// count as saturation, so the trial must also show that the cluster delivered more than the peak.
func (s *search) checkAgainstPeak(o outcome) outcome {
	const tolerance, cappedPeakFraction = 0.01, 0.9
	switch {
	case o.offeredRate <= s.peak:
	case o.limit == result.LatencyLimit && s.findHighestPass(0) <= s.peak:
		o.limit, o.description = result.ThroughputLimit, "the load was above the peak, and "+o.description
	case o.passed() && o.trial != nil && s.peak < cappedPeakFraction*s.maxRecordRate:
		delivered := o.trial.Throughput.RecordsPerSec
		delayMillis := 1000 * o.trial.MeasuredSeconds * (1 - delivered/o.offeredRate)
		isBehind := delivered < (1-tolerance)*o.offeredRate && delayMillis > o.trial.PrimaryLatency().P50
		if isBehind || delivered < (1+tolerance)*s.peak {
			o.limit, o.description = result.ThroughputLimit, "the load was above the peak, and the cluster delivered "+formatRate(delivered)+" records/s"
		}
	}
	return o
}

// measurePeak sets s.peak, from which the probed rates are derived.
func (s *search) measurePeak() {
	p := probe{phase: result.MeasuringPeak, warmup: s.Warmup, duration: s.Duration}
	s.peak = s.measureProbe(p).offeredRate
	// Use up the quota's burst allowance first.
	if p.warmup, p.duration = max(p.warmup, quotaWindow), max(p.duration, quotaWindow); s.wasThrottled && s.canAfford(p) {
		s.peak = cmp.Or(s.measureProbe(p).offeredRate, s.peak)
	}
}

// isConclusive reports whether a failure needs no second trial, because the broker reported its cause.
func (o outcome) isConclusive() bool { return o.limit == result.QuotaLimit }

// isEvidence reports whether o is a paced trial of the row's own clients.
func (o outcome) isEvidence() bool { return o.phase == result.Probing || o.phase == result.Confirming }

// findHighestPass returns the highest rate that passed and would pass again with minProbability, or 0.
func (s *search) findHighestPass(minProbability float64) (rate float64) {
	for _, o := range s.history {
		if o.isEvidence() && o.passed() && o.offeredRate > rate && (minProbability == 0 || s.posterior.predictPass(o.offeredRate) >= minProbability) {
			rate = o.offeredRate
		}
	}
	return rate
}

// findFailureAbove returns the latest failure at the lowest failed rate above rate, or nil.
func (s *search) findFailureAbove(rate float64) (failure *outcome) {
	for _, o := range s.history {
		if o.isEvidence() && !o.passed() && o.offeredRate > rate && (failure == nil || o.offeredRate <= failure.offeredRate) {
			failure = &o
		}
	}
	return failure
}

// findPassingRate descends from half of the peak in growing steps, until a rate passes or a lower one is of no use.
func (s *search) findPassingRate() (a searchResult) {
	const floorTrialCount = 3
	for rate, hasNext := min(s.nextRateAbove(0), s.maxRecordRate), true; hasNext && a.floor == nil; {
		o, hasRun := s.tryRate(rate)
		if a.isOutOfTime = !hasRun; !hasRun || o.passed() {
			break
		}
		rate, hasNext = s.nextRateBelow(rate, min(rate/s.peak, 0.5))
		if a.floor = s.findLatencyFloor(floorTrialCount); a.floor == nil && !hasNext {
			a.floor = s.findLatencyFloor(floorTrialCount - 1)
		}
	}
	return a
}

// narrowInterval probes until the interval and the bracket are narrow, --max-rate passes, or the budget for probing
// ends. Probes at the median locate the capacity, and those on either side of it measure the noise.
func (s *search) narrowInterval() {
	quantiles := [...]float64{0.5, 0.9, 0.5, 0.1}
	for index, hasNext := 0, true; hasNext && s.findHighestPass(0) < s.maxRecordRate; index++ {
		rate, likelyRate := s.posterior.findQuantile(quantiles[index%len(quantiles)]), s.findHighestPass(s.getMinPassProbability())
		if highestPass := s.findHighestPass(0); s.findFailureAbove(highestPass) == nil {
			rate = s.nextRateAbove(highestPass)
		} else if interval := s.computeInterval(likelyRate); interval.High <= (1+2*cmp.Or(s.Precision, defaultPrecision))*interval.Low {
			if rate, hasNext = s.nextRateInBracket(likelyRate); !hasNext {
				return
			}
		}
		_, hasNext = s.tryRate(min(max(roundRate(rate), s.getMinRate()), s.maxRecordRate))
	}
}

// nextRateInBracket bisects between passedRate and the failure above it, and then retests that failure, which may be
// noise. It returns false once two trials have failed within resolution of passedRate.
func (s *search) nextRateInBracket(passedRate float64) (float64, bool) {
	failure, failureCount := s.findFailureAbove(passedRate), 0
	for _, o := range s.history {
		if o.isEvidence() && !o.passed() && o.offeredRate > passedRate && resolution*o.offeredRate <= passedRate {
			failureCount++
		}
	}
	if failureCount == 0 {
		return math.Sqrt(passedRate * failure.offeredRate), true
	}
	return failure.offeredRate, failureCount < 2 && !failure.isConclusive()
}

// nextRateAbove ascends in steps that sample the latency curve and bracket the peak, where a throughput limit is.
func (s *search) nextRateAbove(rate float64) float64 {
	under := roundRate(0.975 * s.peak)
	over := roundRate(under / resolution)
	for _, candidate := range []float64{0.5 * s.peak, 0.75 * s.peak, under, over, over / resolution, 1.3 * s.peak} {
		if candidate = roundRate(candidate); candidate > rate {
			return candidate
		}
	}
	return roundRate(1.5 * rate)
}

// nextRateBelow multiplies rate by factor. It returns false if rate is already the lowest to probe.
func (s *search) nextRateBelow(rate, factor float64) (float64, bool) {
	const minFactor = 0.1
	return max(roundRate(rate*max(factor, minFactor)), s.getMinRate()), rate > s.getMinRate()
}

// getMinRate returns the lowest rate to probe. Below it, requiredRecordCount would make a trial too long.
func (s *search) getMinRate() float64 {
	const maxLengthening = 5
	longest := max(maxLengthening*s.Duration, quotaWindow)
	return roundRate(min(max(minProbeRate, s.peak/1000, s.requiredRecordCount/longest.Seconds()), s.peak/4))
}

// confirmCapacity runs longer trials at the highest rate that is likely to pass, and lowers it in growing steps while
// they fail. If the budget ends first, the result is the best rate that has passed in any trial.
func (s *search) confirmCapacity() (a searchResult) {
	const firstFactor = 0.96
	rate, rejectedRate := s.findHighestPass(0), math.Inf(1)
	if rate < s.maxRecordRate {
		rate = s.selectCandidate()
	}
	for factor, hasNext := 1.0, true; hasNext; {
		if a = s.confirmRate(rate); a.isOutOfTime && len(a.passes) == 0 {
			a.passes = s.selectUnconfirmedPass(rejectedRate)
		}
		if a.isOutOfTime || len(a.passes) > 0 {
			break
		}
		rejectedRate, factor = rate, min(factor*factor, firstFactor)
		rate, hasNext = s.nextRateBelow(rate, factor)
		rate = s.findLikelyPass(rate)
	}
	return s.raiseCapacity(a, rejectedRate)
}

// raiseCapacity confirms higher rates than that of a while they fit the budget. It bisects up to rejectedRate or, if
// that is infinite, tries the rate that the confirmations have made likely to pass.
func (s *search) raiseCapacity(a searchResult, rejectedRate float64) searchResult {
	for len(a.passes) > 0 && !a.isOutOfTime && s.canAffordConfirmation() {
		rate := s.selectCandidate()
		upperRate := rate
		if !math.IsInf(rejectedRate, 1) {
			rate, upperRate = roundRate(math.Sqrt(a.getRate()*rejectedRate)), rejectedRate
		}
		if a.getRate() >= resolution*upperRate {
			break
		}
		switch higher := s.confirmRate(rate); {
		case higher.isOutOfTime:
			return a
		case len(higher.passes) > 0:
			a = higher
		default:
			rejectedRate = rate
		}
	}
	return a
}

// getMinPassProbability returns how likely a rate must be to pass again, for the search to confirm it. On a very noisy
// cluster it is higher, because the longer confirmations meet more stalls than the probes did.
func (s *search) getMinPassProbability() float64 {
	if interval := s.posterior.computeInterval(); interval.High > noisyRatio*noisyRatio*interval.Low {
		return 0.85
	}
	return 0.75
}

// selectCandidate returns the highest rate that is likely to pass. It prefers one that has passed, if that is close.
func (s *search) selectCandidate() float64 {
	const tolerance = 0.02
	passedRate, likelyRate := s.findHighestPass(s.getMinPassProbability()), s.findLikelyPass(s.findHighestPass(0))
	if passedRate >= (1-tolerance)*likelyRate {
		return passedRate
	}
	return likelyRate
}

// findLikelyPass lowers rate until it is likely to pass.
func (s *search) findLikelyPass(rate float64) float64 {
	const factor = 0.99
	for minProbability, hasNext := s.getMinPassProbability(), true; hasNext && s.posterior.predictPass(rate) < minProbability; {
		rate, hasNext = s.nextRateBelow(rate, factor)
	}
	return rate
}

// selectUnconfirmedPass returns the pass below rejectedRate that is the highest one likely to pass again, or else
// the lowest.
func (s *search) selectUnconfirmedPass(rejectedRate float64) []outcome {
	passes := slices.DeleteFunc(slices.Clone(s.history), func(o outcome) bool { return !o.isEvidence() || !o.passed() || o.offeredRate >= rejectedRate })
	slices.SortStableFunc(passes, func(a, b outcome) int { return cmp.Compare(b.offeredRate, a.offeredRate) })
	for i, o := range passes {
		if i == len(passes)-1 || s.posterior.predictPass(o.offeredRate) >= s.getMinPassProbability() {
			return []outcome{o}
		}
	}
	return nil
}

// confirmRate repeats a rate until it has passed Repeat times, or returns no passes after two failures. A single
// failure may be noise, and requires one additional pass.
func (s *search) confirmRate(rate float64) (a searchResult) {
	for planned := s.Repeat; len(a.passes) < planned && !a.isOutOfTime; {
		o, hasRun := s.tryProbe(probe{phase: result.Confirming, rate: rate, warmup: s.Warmup, duration: s.confirmationDuration(len(a.passes) == 0)})
		switch {
		case !hasRun:
			a.isOutOfTime = true
		case o.passed():
			a.passes = append(a.passes, o)
		case a.outlier != nil || o.isConclusive():
			return searchResult{}
		default:
			a.outlier, planned = &o, planned+1
		}
	}
	if len(a.passes) == 0 {
		a.outlier = nil
	}
	return a
}

// retryWithScaledClients tests whether scaled clients pass twice at the failed rate, and at least minGain times any
// rate that the original clients passed.
func (s *search) retryWithScaledClients(failure outcome) (pass *outcome, isPending bool) {
	const minGain = 1.15
	if failure.limit == result.QuotaLimit || failure.findCPUBoundGenerator() != nil {
		return nil, false
	}
	p := failure.probe
	p.phase, p.memberCount = result.ScalingClients, s.countScaledMembers(failure)
	p.rate = min(max(p.rate, roundRate(minGain*s.findHighestPass(0))), s.maxRecordRate)
	for range 2 {
		o, hasRun := s.tryProbe(p)
		if !hasRun || !o.passed() {
			return nil, !hasRun
		}
		pass = &o
	}
	return pass, false
}

// roundRate rounds down to three significant digits, so that the rate is easy to pass to --rate.
func roundRate(rate float64) float64 {
	if rate == 0 {
		return 0
	}
	unit := math.Pow(10, math.Floor(math.Log10(rate))-2)
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(math.Floor(rate/unit+1e-9)*unit, 'e', 2, 64), 64)
	return rounded
}
