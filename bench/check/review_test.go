package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"ackbench/bench/plan"
	"ackbench/bench/result"
)

func TestReviewReportsExactlyTheUnsafeSettings(t *testing.T) {
	type settings = map[string]string
	safe := settings{"min.insync.replicas": "2"}
	for name, c := range map[string]struct {
		racks         string
		replicas      int
		topic, client settings
		expected      []string
	}{
		"safe settings":               {"a,b,c", 3, safe, nil, nil},
		"acks=-1":                     {"a,b", 3, safe, settings{"acks": "-1"}, nil},
		"idempotence=no":              {"a,b", 3, safe, settings{"enable.idempotence": "no"}, []string{"risk idempotence", "risk requests in flight"}},
		"a prefixed alias wins":       {"a,b", 3, safe, settings{"acks": "1", "producer.request.required.acks": "-1"}, nil},
		"idempotence without retries": {"a,b", 3, safe, settings{"enable.idempotence": "true", "retries": "0", "max.in.flight": "1"}, []string{"risk idempotence"}},
		"one rack":                    {"a,a,", 3, safe, nil, []string{"risk racks"}},
		"two replicas":                {"a,b", 2, safe, nil, []string{"risk replication factor"}},
		"one in sync":                 {"a,b", 3, settings{"min.insync.replicas": "1"}, nil, []string{"risk min ISR"}},
		"unclean election":            {"a,b", 3, settings{"min.insync.replicas": "2", "unclean.leader.election.enable": "TRUE"}, nil, []string{"risk unclean election"}},
		"unreadable topic":            {"a,b", 3, nil, nil, []string{"limited min ISR"}},
		"acks=1":                      {"a,b", 3, safe, settings{"acks": "1"}, []string{"risk acks", "risk idempotence", "risk requests in flight"}},
		"a prefixed key wins":         {"a,b", 3, safe, settings{"acks": "1", "producer.acks": "ALL"}, nil},
		"one request at a time":       {"a,b", 3, safe, settings{"enable.idempotence": "false", "max.in.flight": "1"}, []string{"risk idempotence"}},
		"too many in flight":          {"a,b", 3, safe, settings{"max.in.flight.requests.per.connection": "6"}, []string{"risk idempotence", "risk requests in flight"}},
	} {
		var cluster result.Cluster
		for rack := range strings.SplitSeq(c.racks, ",") {
			cluster.Brokers = append(cluster.Brokers, result.Broker{Rack: rack})
		}
		p, err := plan.AddFlags(pflag.NewFlagSet("check", pflag.ContinueOnError)).Resolve(plan.Sources{Client: c.client})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range reviewSettings(cluster, result.Topic{Name: "orders", ReplicationFactor: c.replicas, Config: c.topic}, p.ClientValues) {
			if f.Grade != Passed {
				got = append(got, string(f.Grade)+" "+f.Step)
			}
		}
		if !slices.Equal(got, c.expected) {
			t.Errorf("%s: got %q, expected %q", name, got, c.expected)
		}
	}
}
