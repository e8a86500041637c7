package audit

import (
	"fmt"
	"strconv"
	"strings"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// DeriveGuarantee returns the delivery guarantee that the client settings and the topic configuration provide together.
func DeriveGuarantee(s config.Settings, topic result.Topic) result.DeliveryGuarantee {
	guarantee := result.DeliveryGuarantee{
		NoDuplicates: !retriesDuplicate(s.Producer),
		InOrder:      IsLogOrdered(s.Producer),
		HidesAborted: !s.Transactions || s.Isolation == config.ReadCommitted,
	}
	lossRisk := ""
	switch s.Acks {
	case config.AcksNone:
		lossRisk = "may lose silently"
	case config.AcksLeader:
		lossRisk = "may lose on failover"
	case config.AcksAll:
		var caveat string
		if lossRisk, caveat = findTopicLossRisk(topic); caveat != "" {
			guarantee.Caveats = append(guarantee.Caveats, caveat)
		}
	}
	guarantee.NoLoss = lossRisk == ""
	if s.Acks == config.AcksAll && !guarantee.InOrder {
		guarantee.Caveats = append(guarantee.Caveats, fmt.Sprintf("Without idempotence, a retry with %d requests in flight can reorder records as well as duplicate them.", s.MaxInFlight))
	}
	if !guarantee.HidesAborted {
		guarantee.Caveats = append(guarantee.Caveats, "Consumers use read_uncommitted, so they see the records of aborted transactions.")
	}
	if s.Workload.Descriptor().Transforms && (!s.Transactions || !guarantee.HidesAborted) {
		guarantee.NoDuplicates = false
		guarantee.Caveats = append(guarantee.Caveats, "A worker transforms input again after a rebalance, a restart or an abort, which only transactions read with read_committed hide.")
	}
	isShared := s.GroupProtocol == config.ShareProtocol
	if isShared {
		guarantee.InOrder = false
		guarantee.Caveats = append(guarantee.Caveats, "A share group delivers records in any order, and again if their lock expires or their member fails. A redelivery is not a duplicate in the log.")
	}

	switch {
	case !guarantee.NoLoss:
		guarantee.Summary = lossRisk
	case !guarantee.HidesAborted:
		guarantee.Summary = "no loss; aborts are read"
	case !guarantee.NoDuplicates:
		guarantee.Summary = "no loss; may duplicate"
	case isShared:
		guarantee.Summary = "no loss; may redeliver"
	case s.Transactions:
		guarantee.Summary = "exactly once, atomic"
	default:
		guarantee.Summary = "no loss, no duplicates"
	}
	return guarantee
}

func retriesDuplicate(p config.Producer) bool {
	return p.Acks != config.AcksNone && p.Retries > 0 && !p.Idempotence
}

// IsLogOrdered reports whether p appends each partition's records in the order in which they were sent. Under acks=0,
// requests on a new connection can be appended before those still buffered on the previous one.
func IsLogOrdered(p config.Producer) bool {
	return p.Idempotence || p.Acks != config.AcksNone && (p.MaxInFlight == 1 || !retriesDuplicate(p))
}

// findTopicLossRisk explains why acks=all can still lose records on t, or returns empty strings if it cannot.
func findTopicLossRisk(t result.Topic) (summary, caveat string) {
	minInSync, err := strconv.Atoi(t.Config["min.insync.replicas"])
	switch {
	case t.ReplicationFactor < 2:
		return "may lose: one replica", "The topic has one replica, so acks=all waits for one copy, which is lost with its broker's disk."
	case err != nil:
		return "loss: topic unknown", "The topic's min.insync.replicas could not be read, so acks=all is not known to wait for a second copy."
	case minInSync < 2:
		return "may lose: min ISR 1", "With min.insync.replicas=1, acks=all is acknowledged by the leader alone once its followers fall behind."
	case strings.EqualFold(t.Config["unclean.leader.election.enable"], "true"):
		return "may lose: unclean leader", "Unclean leader election is on, so a replica that lacks acknowledged records may become the leader."
	}
	return "", ""
}

// SetVerdict sets a.Verdict and a.Reason by comparing a's counts with guarantee. finished is whether the whole log was
// read back.
func SetVerdict(a *result.Audit, guarantee result.DeliveryGuarantee, finished bool) {
	var violations, allowed []string
	for _, anomaly := range []struct {
		count       int64
		description string
		ruledOut    bool
	}{
		{a.Lost, "lost", guarantee.NoLoss},
		{a.Duplicated, "duplicated", guarantee.NoDuplicates},
		{a.Reordered, "reordered", guarantee.InOrder},
		{a.AbortedRead, "consumed though aborted or rejected", guarantee.HidesAborted},
	} {
		if found := fmt.Sprintf("%d %s", anomaly.count, anomaly.description); anomaly.count > 0 && anomaly.ruledOut {
			violations = append(violations, found)
		} else if anomaly.count > 0 {
			allowed = append(allowed, found)
		}
	}
	a.Verdict = result.Held
	switch {
	case violations != nil:
		a.Verdict, a.Reason = result.Broken, "The settings rule out what was found: "+strings.Join(violations, ", ")+"."
	case !finished:
		a.Verdict, a.Reason = result.Inconclusive, fmt.Sprintf("The read-back did not finish, with %d acknowledged records still unseen.", a.Unseen)
	case allowed != nil:
		a.Reason = "The settings allow what was found: " + strings.Join(allowed, ", ") + "."
	case a.Removed > 0:
		a.Reason = fmt.Sprintf("No anomaly was found; %d records were compacted or expired before they could be checked.", a.Removed)
	default:
		a.Reason = "Every acknowledged record was read once, in order."
	}
	if a.Verdict == result.Held && !a.FaultTested {
		a.Reason += " No fault was tested."
	}
}
