package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/result"
)

func newWarning(kind result.WarningKind, advice, format string, args ...any) result.Warning {
	return result.Warning{Kind: kind, Message: fmt.Sprintf(format, args...), Advice: advice}
}

// CheckHealth returns the state of the cluster's partitions, or nil if it cannot be read, with warnings about
// under-replication and leader imbalance. Each warning begins with when, such as "Before the run".
func (t *Target) CheckHealth(ctx context.Context, when string) (_ *result.Health, warnings []result.Warning) {
	health, err := t.Admin.DescribeHealth(ctx)
	if err != nil {
		return nil, nil
	}
	if health.UnderReplicated+health.Leaderless > 0 {
		warnings = append(warnings, newWarning(result.UnevenCluster, "Wait until every replica is in sync, and run again.",
			"%s, %d of %d partitions were under-replicated and %d had no leader.", when, health.UnderReplicated, health.Partitions, health.Leaderless))
	}
	// A few partitions cannot be spread evenly, so a broker must exceed the mean by both margins.
	const maxExcess, maxRatio = 5, 1.5
	mean := float64(health.Partitions) / float64(len(t.Info.Brokers))
	for _, id := range slices.Sorted(maps.Keys(health.Leaders)) {
		if leaderCount := float64(health.Leaders[id]); leaderCount > maxRatio*mean && leaderCount > mean+maxExcess {
			warnings = append(warnings, newWarning(result.UnevenCluster, "Run a preferred leader election.",
				"%s, broker %d led %.0f of the %d partitions.", when, id, leaderCount, health.Partitions))
		}
	}
	return &health, warnings
}

// CheckBrokerConfigs warns if the brokers' configurations are unreadable, or differ in a setting that affects performance.
func (t *Target) CheckBrokerConfigs() (warnings []result.Warning) {
	brokers := t.Info.Brokers
	if slices.ContainsFunc(brokers, func(b result.Broker) bool { return b.Config == nil }) {
		warnings = append(warnings, newWarning(result.Restricted, "Grant the ACL DescribeConfigs on the cluster.",
			"The brokers' configuration could not be read, so the run does not record it."))
	}
	var differingKeys []string
	for _, key := range slices.Sorted(maps.Keys(brokers[0].Config)) {
		differs := func(b result.Broker) bool { return b.Config != nil && b.Config[key] != brokers[0].Config[key] }
		if affectsPerformance(key) && slices.ContainsFunc(brokers, differs) {
			differingKeys = append(differingKeys, key)
		}
	}
	if len(differingKeys) > 0 {
		warnings = append(warnings, newWarning(result.UnevenCluster, "Use the same values on every broker, or expect the slowest broker to limit the results.",
			"The brokers differ in %s.", strings.Join(differingKeys, ", ")))
	}
	return warnings
}

func affectsPerformance(brokerKey string) bool {
	prefixes := []string{"num.", "socket.", "replica.", "log.flush.", "log.segment.", "queued.", "compression.", "min.insync.", "message.max."}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(brokerKey, prefix) })
}
