package audit

import (
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

func TestDeriveGuarantee(t *testing.T) {
	newTopic := func(replicas int, minInSync, unclean string) result.Topic {
		return result.Topic{ReplicationFactor: replicas, Config: map[string]string{"min.insync.replicas": minInSync, "unclean.leader.election.enable": unclean}}
	}
	safe := newTopic(3, "2", "false")
	nonIdempotent := func(acks config.Acks, retries, inFlight int) config.Settings {
		return config.Settings{Acks: acks, Retries: retries, MaxInFlight: inFlight}
	}
	idempotent := func(w config.Workload, transactions bool, isolation config.Isolation) config.Settings {
		return config.Settings{Acks: config.AcksAll, Retries: 9, MaxInFlight: 5, Idempotence: true, Workload: w, Transactions: transactions, Isolation: isolation}
	}
	standard := idempotent(config.EndToEnd, false, config.ReadUncommitted)
	for _, c := range []struct {
		settings config.Settings
		topic    result.Topic
		// guaranteed has one letter for each anomaly that is excluded: loss, duplicates, reordering and aborted
		// reads.
		guaranteed, summary, caveat string
	}{
		{nonIdempotent(config.AcksNone, 9, 5), safe, "da", "may lose silently", ""},
		{nonIdempotent(config.AcksLeader, 9, 5), safe, "a", "may lose on failover", ""},
		{nonIdempotent(config.AcksAll, 9, 5), safe, "la", "no loss; may duplicate", "5 requests in flight"},
		{nonIdempotent(config.AcksAll, 9, 1), safe, "lra", "no loss; may duplicate", ""},
		{nonIdempotent(config.AcksAll, 0, 5), safe, "ldra", "no loss, no duplicates", ""},
		{standard, safe, "ldra", "no loss, no duplicates", ""},
		{standard, newTopic(1, "1", "false"), "dra", "may lose: one replica", "one replica"},
		{standard, newTopic(3, "1", "false"), "dra", "may lose: min ISR 1", "min.insync.replicas=1"},
		{standard, newTopic(3, "2", "TRUE"), "dra", "may lose: unclean leader", "Unclean"},
		{standard, result.Topic{ReplicationFactor: 3}, "dra", "loss: topic unknown", "could not be read"},
		{idempotent(config.EndToEnd, true, config.ReadCommitted), safe, "ldra", "exactly once, atomic", ""},
		{idempotent(config.EndToEnd, true, config.ReadUncommitted), safe, "ldr", "no loss; aborts are read", "read_uncommitted"},
		{idempotent(config.Transform, false, config.ReadCommitted), safe, "lra", "no loss; may duplicate", "transforms input again"},
		{idempotent(config.Transform, true, config.ReadCommitted), safe, "ldra", "exactly once, atomic", ""},
		{idempotent(config.Transform, true, config.ReadUncommitted), safe, "lr", "no loss; aborts are read", "read_uncommitted"},
	} {
		guarantee := DeriveGuarantee(c.settings, c.topic)
		guaranteed := ""
		for i, isGuaranteed := range []bool{guarantee.NoLoss, guarantee.NoDuplicates, guarantee.InOrder, guarantee.HidesAborted} {
			if isGuaranteed {
				guaranteed += "ldra"[i : i+1]
			}
		}
		caveats := strings.Join(guarantee.Caveats, " ")
		if guaranteed != c.guaranteed || guarantee.Summary != c.summary || len(guarantee.Summary) > 24 || !strings.Contains(caveats, c.caveat) || (caveats == "") != (c.caveat == "") {
			t.Errorf("%s on %+v: got %+v, expected %q, %q and %q", c.settings.Mode(), c.topic, guarantee, c.guaranteed, c.summary, c.caveat)
		}
	}
}

func TestSetVerdict(t *testing.T) {
	all := result.DeliveryGuarantee{NoLoss: true, NoDuplicates: true, InOrder: true, HidesAborted: true}
	for _, c := range []struct {
		found        result.Audit
		guarantee    result.DeliveryGuarantee
		finished     bool
		verdict      result.Verdict
		reasonSuffix string
	}{
		{result.Audit{}, all, true, result.Held, "in order. No fault was tested."},
		{result.Audit{FaultTested: true, Foreign: 9}, all, true, result.Held, "once, in order."},
		{result.Audit{FaultTested: true, Removed: 4}, all, true, result.Held, "4 records were compacted or expired before they could be checked."},
		{result.Audit{FaultTested: true, Lost: 2, Reordered: 1}, result.DeliveryGuarantee{NoDuplicates: true}, true, result.Held, "allow what was found: 2 lost, 1 reordered."},
		{result.Audit{Lost: 2, Duplicated: 2}, result.DeliveryGuarantee{NoLoss: true}, true, result.Broken, "rule out what was found: 2 lost."},
		{result.Audit{Reordered: 1}, result.DeliveryGuarantee{InOrder: true}, true, result.Broken, "1 reordered."},
		{result.Audit{AbortedRead: 1}, result.DeliveryGuarantee{HidesAborted: true}, true, result.Broken, "1 consumed though aborted or rejected."},
		{result.Audit{Unseen: 5}, all, false, result.Inconclusive, "5 acknowledged records still unseen."},
		{result.Audit{Unseen: 5, Duplicated: 1}, result.DeliveryGuarantee{NoDuplicates: true}, false, result.Broken, "1 duplicated."},
	} {
		if SetVerdict(&c.found, c.guarantee, c.finished); c.found.Verdict != c.verdict || !strings.HasSuffix(c.found.Reason, c.reasonSuffix) {
			t.Errorf("got %+v, expected %s: ...%s", c.found, c.verdict, c.reasonSuffix)
		}
	}
}
