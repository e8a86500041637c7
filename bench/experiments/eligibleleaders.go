package experiments

import (
	"cmp"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

var eligibleLeaders = Experiment{
	Name:  "eligible-leaders",
	Claim: "With eligible leader replicas, a follower that left the in-sync set as it fell below its minimum can still be elected, and has every acknowledged record.",
	Method: "One follower is paused and leaves the ISR. The other two replicas acknowledge 100 records. The second follower is paused and leaves the ISR too; " +
		"then the leader is killed, and that follower is resumed.",
	runScenario: func(h *harness) {
		level := must(h.Admin.DescribeCluster(h.ctx)).Features[eligibleLeadersFeature]
		defer h.setFeatureLevel(eligibleLeadersFeature, level)

		killLastInSyncReplica := func(level int, leaders int64) []result.Figure {
			h.setFeatureLevel(eligibleLeadersFeature, level)
			t := h.createTopic()
			h.pauseBroker(brokerB)
			t.waitForISR(brokerA, brokerC)
			p := h.openProducer(acksAllWithRetries, t).send(100).flushAndClose()
			h.pauseBroker(brokerC)
			t.waitForISR(brokerA)
			h.killBroker(brokerA)
			h.resumeBroker(brokerC)
			leader := t.getLeaderWithSoleBroker(brokerC)
			failOnError(h.Restore(h.ctx))
			return append(buildLossFigures(0, p), expectEqual(leaders, "replicas that took over", boolToInt(leader >= 0)))
		}

		h.recordObservation("the feature on", killLastInSyncReplica(1, 1)...)
		h.recordControl("the feature off", killLastInSyncReplica(0, 0)...)
	},
}

const eligibleLeadersFeature = "eligible.leader.replicas.version"

// setFeatureLevel sets the cluster feature name to level, unless it already has that level.
func (h *harness) setFeatureLevel(name string, level int) {
	getLevel := func() int { return must(h.Admin.DescribeCluster(h.ctx)).Features[name] }
	if getLevel() == level {
		return
	}
	const upgrade, safeDowngrade = 1, 2
	update := kmsg.UpdateFeaturesRequestFeatureUpdate{Feature: name, MaxVersionLevel: int16(level), UpgradeType: upgrade}
	if level == 0 {
		update.UpgradeType = safeDowngrade
	}
	conn := must(h.Dialer.DialAny(h.ctx))
	defer conn.Close()
	request := &kmsg.UpdateFeaturesRequest{Version: 1, TimeoutMillis: 30_000, FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{update}}
	response := must(conn.Request(h.ctx, request)).(*kmsg.UpdateFeaturesResponse)
	code := response.ErrorCode
	for _, r := range response.Results {
		code = cmp.Or(code, r.ErrorCode)
	}
	if err := kafka.ErrorForCode(code, ""); err != nil {
		failOnError(fmt.Errorf("the cluster did not set %s, which requires Kafka 4.0, to %d: %w", name, level, err))
	}
	h.waitUntil("the feature to change", func() bool { return getLevel() == level })
}
