package diagnostics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"ackbench/bench/result"
)

// minStallMillis is above the usual pauses of a healthy broker: young collections and scheduling delays. A rare one is
// longer, so a stall that does not recur must last minSingleStallMillis to be a cause.
const minStallMillis, minSingleStallMillis = 60, 100

// A Stall is a period in which probes got no response.
type Stall struct {
	// Kind is the least demanding probe that was delayed, and Broker the one broker that was responsible, if any.
	Kind   result.ProbeKind
	Broker *int32
	// Longest is the longest delay in the period. It is a lower bound of the stall's length.
	Longest result.ProbeDelay
}

// FindStalls groups the delays of probes, which may be nil, by overlap in time.
func FindStalls(probes *result.Probes) (stalls []Stall) {
	for _, delays := range result.GroupDelays(cmp.Or(probes, &result.Probes{}).Delays) {
		stall, minMillis := locateStall(probes, delays), float64(minStallMillis)
		if d := stall.Longest; d.Kind != result.TimerProbe { // a probe that is always slow also varies more
			minMillis = max(minMillis, 2*probes.FindBroker(d.Broker).GetTimes(d.Kind).Typical)
		}
		if stall.Longest.Millis >= minMillis {
			stalls = append(stalls, stall)
		}
	}
	return stalls
}

// locateStall attributes overlapping delays to the first kind of probe that shared them.
func locateStall(probes *result.Probes, delays []result.ProbeDelay) (stall Stall) {
	stall.Longest = result.FindLongestDelay(delays)
	for _, stall.Kind = range []result.ProbeKind{result.TimerProbe, result.NoLogProbe, result.AcksLeaderProbe, result.AcksAllProbe} {
		var brokers []int32
		for _, d := range delays {
			// A probe that was sent later in the stall waited for less of it.
			if d.Kind == stall.Kind && d.Millis >= stall.Longest.Millis/3 && !slices.Contains(brokers, d.Broker) {
				brokers = append(brokers, d.Broker)
			}
		}
		if len(brokers) == 0 {
			continue
		}
		if stall.Kind == result.AcksAllProbe {
			stall.Broker = findCommonFollower(probes, brokers)
		} else if stall.Kind != result.TimerProbe {
			stall.Broker = getOnlyBroker(brokers)
		}
		break
	}
	return stall
}

// stallSeries is stalls of one kind, broker and similar length, in order of time.
type stallSeries []Stall

// findWorstStalls returns the series that added the most waiting time to the load, or nil.
func findWorstStalls(t *result.Trial) (worst stallSeries) {
	stalls := slices.DeleteFunc(FindStalls(t.Probes), func(s Stall) bool {
		isOnlyFollower := s.Kind == result.AcksAllProbe || s.Broker != nil && t.Wire != nil && countRecords(t.Wire, *s.Broker) == 0
		return isOnlyFollower && !waitsForReplication(t) && (t.Latency.EndToEnd == nil || t.OfferedRate == 0)
	})
	worstWait := 0.0
	for _, stall := range stalls {
		var series stallSeries
		wait := 0.0
		for _, s := range stalls {
			isSameBroker := *cmp.Or(s.Broker, new(int32(-1))) == *cmp.Or(stall.Broker, new(int32(-1)))
			if ratio := s.Longest.Millis / stall.Longest.Millis; s.Kind == stall.Kind && isSameBroker && ratio <= 1 && ratio >= 1.0/3 {
				series, wait = append(series, s), wait+s.Longest.Millis*s.Longest.Millis // both the records and their wait grow with the length
			}
		}
		if wait > worstWait {
			worst, worstWait = series, wait
		}
	}
	return worst
}

func (series stallSeries) sumMillis() (sum float64) {
	for _, s := range series {
		sum += s.Longest.Millis
	}
	return sum
}

func (series stallSeries) getMeanMillis() float64 { return series.sumMillis() / float64(len(series)) }

// getObservedSeconds returns the time in which t's probes saved the stalls of the series.
func (series stallSeries) getObservedSeconds(t *result.Trial) float64 {
	if count := float64(len(series)); t.Probes.IsTruncated && count > 2 {
		span := series[len(series)-1].Longest.Ended.Sub(series[0].Longest.Ended).Seconds()
		return min(t.MeasuredSeconds, span*count/(count-1))
	}
	return t.MeasuredSeconds
}

// getStalledFraction returns the fraction of t's time that the series lasted.
func (series stallSeries) getStalledFraction(t *result.Trial) float64 {
	return series.sumMillis() / 1000 / series.getObservedSeconds(t)
}

// findPeriod returns the seconds between the stalls, or 0 unless they recur at that interval throughout observedSeconds.
func (series stallSeries) findPeriod(observedSeconds float64) float64 {
	const tolerance = 0.15
	var gaps []float64
	for i, s := range series[1:] {
		gaps = append(gaps, s.Longest.Ended.Sub(series[i].Longest.Ended).Seconds())
	}
	if len(gaps) < 2 {
		return 0
	}
	slices.Sort(gaps)
	period, gapCount := gaps[len(gaps)/2], len(gaps)
	regularCount := len(slices.DeleteFunc(gaps, func(gap float64) bool { return math.Abs(gap-period) > tolerance*period }))
	// A sliced trial misses the stalls in its pauses, and may see only every second one.
	expectedCount := observedSeconds / period
	if 3*regularCount < 2*gapCount || math.Abs(float64(len(series))-expectedCount) > max(1, expectedCount/4) {
		return 0
	}
	return period
}

// describeRecurrence returns a phrase such as "for about 300 ms every 2 s".
func (series stallSeries) describeRecurrence(observedSeconds float64) string {
	length := "for about " + formatMillis(series.getMeanMillis())
	if period := series.findPeriod(observedSeconds); period > 0 {
		return fmt.Sprintf("%s every %s s", length, formatDigits(period))
	} else if len(series) > 1 {
		return fmt.Sprintf("%d times %s", len(series), length)
	}
	return "once " + length
}

// sumOverlappingGCMillis returns the GC time of the series' broker, in the intervals in which its stalls ended.
func (series stallSeries) sumOverlappingGCMillis(metrics *result.BrokerMetrics) (sum float64) {
	const readSeconds = 0.05 // a broker in a GC pause answers a read of its metrics when the pause ends
	for _, interval := range metrics.FindBroker(*series[0].Broker).GC {
		if slices.ContainsFunc(series, func(s Stall) bool {
			beforeEnd := interval.Ended.Sub(s.Longest.Ended).Seconds()
			return -readSeconds <= beforeEnd && beforeEnd <= interval.Seconds+readSeconds
		}) {
			sum += interval.Millis
		}
	}
	return sum
}

// explainStalls names the component that stalled.
func explainStalls(t *result.Trial, series stallSeries) *finding {
	broker, recurrence := series[0].Broker, series.describeRecurrence(series.getObservedSeconds(t))
	switch kind := series[0].Kind; {
	case kind == result.TimerProbe:
		return newFinding(result.CauseGenerator, nil, idleMachineAdvice, "ackbench or its whole machine stalls %s", recurrence)
	case kind == result.AcksAllProbe:
		return newFinding(result.CauseReplication, broker, "check the follower's disk and its network path to the leaders",
			"replication to %s stalls %s", nameBroker(broker, "a follower"), recurrence)
	case kind == result.AcksLeaderProbe:
		return newFinding(result.CauseLogAppend, broker, getDiskAdvice(t), "appends on %s stall %s", nameBroker(broker, "several brokers"), recurrence)
	case broker == nil:
		return newFinding(result.CauseNetwork, nil, "check the network path, and any host that they share", "several brokers stop responding together %s", recurrence)
	}
	advice := "check its GC log and its host"
	if _, hasGCMetrics := t.BrokerMetrics.FindBroker(*broker).Counters[result.GCMillis]; !hasGCMetrics {
		advice += ", or add --broker-metrics"
	} else if gcMillis := series.sumOverlappingGCMillis(t.BrokerMetrics); gcMillis >= series.sumMillis()/2 {
		return newFinding(result.CauseGC, broker, heapAdvice, "broker %d stalls %s, and reports %s of GC pauses at those times", *broker, recurrence, formatMillis(gcMillis))
	} else {
		advice = "its GC pauses do not explain that, so check its host for CPU throttling and swapping"
	}
	cause := result.CauseRequestQueue
	if isMostlyFollower(t, *broker) {
		cause = result.CauseReplication
	}
	return newFinding(cause, broker, advice, "broker %d stalls %s", *broker, recurrence)
}

// isMostlyFollower reports whether more records wait for broker as their follower than as their leader.
func isMostlyFollower(t *result.Trial, broker int32) bool {
	balance := 0.0
	for _, l := range listLeaders(t) {
		if l.ID == broker {
			balance -= l.weight
		} else if slices.Contains(l.Followers, broker) {
			balance += l.weight
		}
	}
	return balance > 0 && (waitsForReplication(t) || t.Latency.EndToEnd != nil && t.OfferedRate > 0)
}
