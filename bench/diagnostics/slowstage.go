package diagnostics

import (
	"fmt"
	"strconv"

	"ackbench/bench/result"
)

// A serviceStage is a part of the time that a broker needs for one request.
type serviceStage struct {
	cause     result.Cause
	getMillis func(result.ClusterStages) float64
	// abnormalMillis is above the stage's typical time on a healthy cluster in one zone.
	abnormalMillis float64
	// format has the stage's time as its operand.
	format, advice string
}

var serviceStages = []serviceStage{
	{result.CauseNetwork, func(s result.ClusterStages) float64 { return s.Network }, 2,
		"a round trip takes %s", "move the clients closer to the brokers"},
	{result.CauseRequestQueue, func(s result.ClusterStages) float64 { return s.RequestQueue }, 5,
		"a request waits %s for the broker's threads", "check the broker's CPU, num.io.threads and num.network.threads"},
	{result.CauseLogAppend, func(s result.ClusterStages) float64 { return s.LogAppend }, 2,
		"an append takes %s", ""},
	{result.CauseReplication, func(s result.ClusterStages) float64 { return s.Replication }, 8,
		"a write waits %s for the followers", "check the round-trip time between the brokers, and num.replica.fetchers"},
}

// measuredStage is a serviceStage with its typical time on the slowest leader.
type measuredStage struct {
	serviceStage
	millis float64
	// slowLeaders are the leaders on which it took at least half as long.
	slowLeaders []int32
}

// findSlowStage returns the longest stage that is abnormal, or nil.
func findSlowStage(t *result.Trial, includesReplication bool) *measuredStage {
	return findLongestStage(t, includesReplication, true)
}

// findLongestStage returns nil if t has no probes.
func findLongestStage(t *result.Trial, includesReplication, isAbnormalOnly bool) (longest *measuredStage) {
	leaders, longestImpact := listLeaders(t), -1.0
	for _, stage := range serviceStages {
		m := &measuredStage{serviceStage: stage}
		for _, l := range leaders {
			m.millis = max(m.millis, stage.getMillis(l.splitProbeTimes(getTypical)))
		}
		for _, l := range leaders {
			if stage.getMillis(l.splitProbeTimes(getTypical)) >= m.millis/2 {
				m.slowLeaders = append(m.slowLeaders, l.ID)
			}
		}
		impact, isAbnormal := m.millis, m.millis >= stage.abnormalMillis
		if stage.cause == result.CauseLogAppend {
			const minFlushMillis = 0.3
			isAbnormal = isAbnormal || flushesOnWrite(t) && m.millis >= minFlushMillis
			if isAbnormal && includesReplication { // a follower finishes its previous append, and then appends this write
				impact *= 3
			}
		}
		isCandidate := (isAbnormal || !isAbnormalOnly) && (includesReplication || stage.cause != result.CauseReplication)
		if len(leaders) > 0 && isCandidate && impact > longestImpact {
			longest, longestImpact = m, impact
		}
	}
	return longest
}

// explain adds the stage's time to evidence, which describes the load.
func (m *measuredStage) explain(t *result.Trial, evidence string) *finding {
	broker, location := getOnlyBroker(m.slowLeaders), "on"
	if m.cause == result.CauseReplication {
		broker, location = findCommonFollower(t.Probes, m.slowLeaders), "above all for"
	}
	f := newFinding(m.cause, broker, m.advice, "%s, and the probes infer that "+m.format, evidence, formatMillis(m.millis))
	if broker != nil {
		f.evidence += fmt.Sprintf(" (%s broker %d)", location, *broker)
	}
	if m.cause == result.CauseLogAppend {
		f.advice = getDiskAdvice(t)
	}
	return f
}

// flushesOnWrite reports whether the topic makes the brokers call fsync for most batches.
func flushesOnWrite(t *result.Trial) bool {
	messageCount, err := strconv.Atoi(t.Topic.Config["flush.messages"])
	return err == nil && messageCount <= 1 || t.Topic.Config["flush.ms"] == "0"
}

func getDiskAdvice(t *result.Trial) string {
	if flushesOnWrite(t) {
		return "the topic calls fsync on every write, so remove its flush.messages or flush.ms"
	}
	return "check the disk's latency and the topic's flush.messages"
}
