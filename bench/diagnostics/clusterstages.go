package diagnostics

import (
	"cmp"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// A leader is a broker with measurements of all three probes.
type leader struct {
	*result.BrokerProbes
	// weight is its fraction of the load.
	weight float64
}

// listLeaders weights the leaders equally if t has no Wire, as a running trial does.
func listLeaders(t *result.Trial) (leaders []leader) {
	probes, totalWeight := cmp.Or(t.Probes, &result.Probes{}), 0.0
	for i, b := range probes.Brokers {
		weight := 1.0
		if t.Wire != nil {
			weight = float64(countRecords(t.Wire, b.ID))
		}
		if weight > 0 && min(b.NoLog.Count, b.AcksLeader.Count, b.AcksAll.Count) > 0 {
			leaders, totalWeight = append(leaders, leader{&probes.Brokers[i], weight}), totalWeight+weight
		}
	}
	for i := range leaders {
		leaders[i].weight /= totalWeight
	}
	return leaders
}

func countRecords(wire *result.Wire, broker int32) int64 {
	if index := slices.IndexFunc(wire.Brokers, func(b result.BrokerLoad) bool { return b.ID == broker }); index >= 0 {
		return wire.Brokers[index].Records
	}
	return 0
}

// splitProbeTimes returns the differences between one statistic of the three probes, which must be a mean.
func (l leader) splitProbeTimes(getMean func(result.ProbeTimes) float64) result.ClusterStages {
	const maxHandlingMillis = 1
	network := l.TCPMillis
	if network == 0 || l.NoLog.Min > network+maxHandlingMillis { // a proxy ends the TCP connection before the broker
		network = l.NoLog.Min
	}
	noLog, acksLeader, acksAll := getMean(l.NoLog), getMean(l.AcksLeader), getMean(l.AcksAll)
	return result.ClusterStages{
		Network: network, RequestQueue: max(noLog-network, 0), LogAppend: max(acksLeader-noLog, 0), Replication: max(acksAll-acksLeader, 0),
	}
}

func getMean(times result.ProbeTimes) float64    { return times.Mean }
func getTypical(times result.ProbeTimes) float64 { return times.Typical }

func waitsForReplication(t *result.Trial) bool {
	return t.Mode != config.ModeAcksNone && t.Mode != config.ModeAcksLeader
}

// InferClusterStages splits the mean time at the broker of a trial, or of merged repeats. It returns nil without probes.
func InferClusterStages(t *result.Trial) *result.ClusterStages {
	leaders := listLeaders(t)
	if len(leaders) == 0 {
		return nil
	}
	var stages result.ClusterStages
	for _, l := range leaders {
		split := l.splitProbeTimes(getMean)
		stages.Network += l.weight * split.Network
		stages.RequestQueue += l.weight * split.RequestQueue
		stages.LogAppend += l.weight * split.LogAppend
		if waitsForReplication(t) {
			stages.Replication += l.weight * split.Replication
		}
	}
	// A probe has its connection to itself, so the load's further time is spent behind its own earlier requests.
	if t.Stages != nil && t.Mode != config.ModeAcksNone {
		queued := max(t.Stages.Mean.Broker-stages.Network-stages.RequestQueue-stages.LogAppend-stages.Replication, 0)
		stages.Throttle = queued * getThrottledFraction(t)
		stages.ConnectionQueue = queued - stages.Throttle
	}
	return &stages
}

// getThrottledFraction returns the fraction of the time for which a quota muted the producers' connections.
func getThrottledFraction(t *result.Trial) float64 {
	if t.Wire == nil || t.Wire.Seconds <= 0 {
		return 0
	}
	return min(t.Wire.ThrottleSeconds/t.Wire.Seconds, 1)
}

// findCommonFollower returns the only broker that follows all of leaders, or nil.
func findCommonFollower(probes *result.Probes, leaders []int32) *int32 {
	followers := slices.Clone(probes.FindBroker(leaders[0]).Followers)
	for _, id := range leaders[1:] {
		followers = slices.DeleteFunc(followers, func(follower int32) bool { return !slices.Contains(probes.FindBroker(id).Followers, follower) })
	}
	return getOnlyBroker(followers)
}

// getOnlyBroker returns nil unless ids has exactly one element.
func getOnlyBroker(ids []int32) *int32 {
	if len(ids) != 1 {
		return nil
	}
	return new(ids[0])
}
