package check

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"ackbench/bench/result"
)

// describeDefaultTopic returns the settings that a new topic gets from the brokers' defaults.
func describeDefaultTopic(cluster result.Cluster) result.Topic {
	brokerConfig := cluster.Brokers[0].Config
	replicas, _ := strconv.Atoi(brokerConfig["default.replication.factor"])
	return result.Topic{ReplicationFactor: replicas, Config: brokerConfig}
}

// reviewSettings applies the standard durability checklist. A topic without a name represents the brokers' defaults.
// client is plan.Plan.ClientValues; a setting that it lacks has the Java producer's default.
func reviewSettings(cluster result.Cluster, topic result.Topic, client map[string]string) []Finding {
	var findings []Finding
	add := func(step string, safe bool, observed, risk string) {
		if safe {
			findings = append(findings, Finding{step, Passed, observed})
		} else {
			findings = append(findings, Finding{step, Risky, observed + ": " + risk})
		}
	}
	source := " by the brokers' default"
	if topic.Name != "" {
		source = " on " + topic.Name
	}
	if topic.ReplicationFactor > 0 {
		add("replication factor", topic.ReplicationFactor >= 3, strconv.Itoa(topic.ReplicationFactor)+source,
			"with fewer than 3, losing a broker loses data or stops writes")
	}
	racks := map[string]bool{}
	for _, b := range cluster.Brokers {
		racks[b.Rack] = true
	}
	delete(racks, "")
	add("racks", len(racks) > 1, fmt.Sprintf("%d configured", len(racks)), "set broker.rack, or every replica may share one rack or zone")
	if minInSync, err := strconv.Atoi(topic.Config["min.insync.replicas"]); err != nil {
		findings = append(findings, Finding{"min ISR", Limited, "this and unclean election cannot be read; grant the ACL DescribeConfigs"})
	} else {
		add("min ISR", minInSync >= 2, strconv.Itoa(minInSync)+source, "acks=all may wait for the leader alone; set min.insync.replicas=2")
		unclean := cmp.Or(topic.Config["unclean.leader.election.enable"], "false")
		add("unclean election", !strings.EqualFold(unclean, "true"), unclean+source, "a replica that lacks acknowledged records may become the leader")
	}

	acks := cmp.Or(client["acks"], "all")
	add("acks", acks == "all", acks, "records are lost when a leader fails; set acks=all")
	inFlight := cmp.Or(client["max-in-flight"], "5")
	var conflict string
	switch count, err := strconv.Atoi(inFlight); {
	case acks != "all":
		conflict = "acks=" + acks
	case client["retries"] == "0":
		conflict = "retries=0"
	case err != nil || count > 5:
		conflict = inFlight + " requests in flight"
	}
	idempotent := conflict == "" && client["idempotence"] != "off"
	observed, risk := "off", "a retry can write a record twice; set enable.idempotence=true"
	switch {
	case client["idempotence"] == "on" && conflict != "":
		observed, risk = "on, with "+conflict, "Kafka's producers reject that combination; change one of the two"
	case client["idempotence"] == "on":
		observed = "on"
	case idempotent:
		observed = "on by Java's default, though off by librdkafka's"
	}
	add("idempotence", idempotent, observed, risk)
	add("requests in flight", idempotent || inFlight == "1", inFlight, "without idempotence, a retry can reorder records")
	return findings
}
