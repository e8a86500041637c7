package experiments

import "ackbench/bench/fault"

var uncleanElection = Experiment{
	Name:  "unclean-election",
	Claim: "With min.insync.replicas=1, an unclean election loses records that were acknowledged under acks=all.",
	Method: "Both followers are killed, the leader alone acknowledges 100 records, and it is killed too. One follower is restarted and " +
		"made leader by an unclean election. Then the old leader returns.",
	runScenario: func(h *harness) {
		electedTopic, offlineTopic := h.createTopic("min.insync.replicas=1"), h.createTopic("min.insync.replicas=1")
		h.killBroker(brokerB)
		h.killBroker(brokerC)
		electedTopic.waitForISR(brokerA)
		offlineTopic.waitForISR(brokerA)
		electedProducer := h.openProducer(acksAllWithRetries, electedTopic).send(100).flushAndClose()
		offlineProducer := h.openProducer(acksAllWithRetries, offlineTopic).send(100).flushAndClose()

		h.killBroker(brokerA)
		h.restartBroker(brokerB)
		require(electedTopic.getLeaderWithSoleBroker(brokerB) < 0, "a replica that was out of sync became the leader without an unclean election")
		failOnError(h.WithBrokerView(brokerB, func(viaBroker *fault.Cluster) error {
			return viaBroker.ElectLeaders(h.ctx, fault.UncleanElection, electedTopic.name, 0)
		}))
		electedTopic.waitForFailover()
		electedTopicLeader, offlineTopicLeader := electedTopic.getLeaderWithSoleBroker(brokerB), offlineTopic.getLeaderWithSoleBroker(brokerB)

		failOnError(h.Restore(h.ctx))
		const newLeaderFigure = "replicas that took over"
		h.recordObservation("an unclean election", append(buildLossFigures(100, electedProducer), expectEqual(1, newLeaderFigure, boolToInt(electedTopicLeader >= 0)))...)
		h.recordControl("no election", append(buildLossFigures(0, offlineProducer), expectEqual(0, newLeaderFigure, boolToInt(offlineTopicLeader >= 0)))...)
	},
}
