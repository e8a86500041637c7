package plan

import (
	"fmt"
	"strings"
	"testing"
)

func TestModeList(t *testing.T) {
	for _, c := range []struct{ plan, line, expected string }{
		{"", "--mode transactional,acks=0", "acks=0 transactional"},
		{"", "--mode Idempotent --mode acks=all --acks all", "acks=all idempotent"},
		{"mode: [idempotent, transactional]", "", "idempotent transactional"},
		{"mode: [idempotent, transactional]", "--transactions off", "idempotent"},
		{"mode: transactional", "--acks 1", "acks=1"},
		{"acks: 1", "--mode transactional", "transactional"},
		{"", "--mode acks=0 --workload consume --topic t", "idempotent"},
	} {
		p := mustResolve(t, Sources{}, "--rate max "+c.line, "--plan", writePlan(t, "repeat: 1\n"+c.plan))
		saved := mustResolve(t, Sources{Saved: savePlan(t, p)}, "")
		for _, p := range []*Plan{p, saved, mustResolve(t, Sources{}, "", p.Command()[2:]...)} {
			if got := formatRows(p); got != c.expected {
				t.Errorf("%q with %q: got %s, expected %s", c.line, c.plan, got, c.expected)
			}
		}
	}
}

// formatClusters writes each cluster as name/addresses/connection file/version/broker settings.
func formatClusters(p *Plan) string {
	var clusters []string
	for _, c := range p.Clusters() {
		file := c.CommandConfig[strings.LastIndexAny(c.CommandConfig, `/\`)+1:]
		clusters = append(clusters, fmt.Sprintf("%s/%s/%s/%s/%v", c.Name, strings.Join(c.Bootstrap, ","), file, c.KafkaVersion, c.BrokerConfig))
	}
	return strings.ReplaceAll(strings.Join(clusters, " "), "map[]", "")
}

func TestNamedClusters(t *testing.T) {
	const plan = "clusters:\n  b: {bootstrap_server: [k:1, k:2]}\n  a:\n    kafka-version: 3.9.2\n    broker-config: {num.io.threads: 8}\n  c:\n"
	for _, c := range []struct{ plan, line, expected string }{
		{"", "--cluster Old=kafka-version=3.9.2 --cluster new=local", "old///3.9.2/ new////"},
		{"", "--cluster a=k:1,k:2 --cluster b=command-config=b.properties", "a/k:1,k:2/// b//b.properties//"},
		{"", "--command-config all --cluster a=k:1 --cluster b=k:2 --cluster b=command-config=none --cluster c=local", "a/k:1/all// b/k:2/// c////"},
		{"", "--broker-config num.io.threads=2 --cluster a=num.io.threads=8 --cluster b=local --cluster c=k:1", "a////map[num.io.threads:8] b////map[num.io.threads:2] c/k:1///"},
		{plan, "", "b/k:1,k:2/// a///3.9.2/map[num.io.threads:8] c////"},
		{plan, "--cluster c,b", "c//// b/k:1,k:2///"},
		{plan, "--cluster b=local --cluster a=k:3", "b//// a/k:3/// c////"},
		{plan + "cluster: b", "--cluster b=k:3 --cluster d=local", "b/k:3/// d////"},
		{plan, "-b k:9", "/k:9///"},
		{"bootstrap-server: k:9", "--cluster a=local", "a////"},
	} {
		p := mustResolve(t, Sources{}, "--acks 1 --rate max "+c.line, "--plan", writePlan(t, "repeat: 1\n"+c.plan))
		saved := mustResolve(t, Sources{Saved: savePlan(t, p)}, "")
		for _, p := range []*Plan{p, saved, mustResolve(t, Sources{}, "", p.Command()[2:]...)} {
			if got := formatClusters(p); got != c.expected || len(p.Rows()) != len(p.Clusters()) {
				t.Errorf("%q: got %s with rows %s, expected %s", c.line, got, formatRows(p, "cluster"), c.expected)
			}
		}
	}
}

func TestInvalidModesAndClusters(t *testing.T) {
	for _, c := range []struct{ plan, line, expected string }{
		{"", "--mode all", "write one of acks=0, acks=1, acks=all, idempotent, transactional"},
		{"", "--mode idempotent --acks 1", "--acks 1 conflicts with --mode, which implies --acks all"},
		{"", "--mode acks=1 --command-property acks=0", "conflicts with --mode"},
		{"mode: acks=0\ntransactions: on", "", "conflicts with"},
		{"", "--cluster k:9092", "it is not a defined cluster"},
		{"", "--cluster ../a=k:1", "begin with a name"},
		{"", "--cluster a=", "write host:port"},
		{"", "--cluster a=k:1,b=k:2", "each in its own --cluster"},
		{"", "--cluster a=k:1 --cluster a=k:2", "is set twice"},
		{"", "--cluster a=k:1 --cluster a=local", "configures the local cluster"},
		{"", "--cluster a=k:1 -b k:2", "both name a cluster"},
		{"", "--cluster a=local --cluster b=k:1 --client-rtt 5", "works only on the local cluster"},
		{"", "--cluster a=local --cluster b=k:1 --fault kill-leader", "works only on the local cluster"},
		{"", "--cluster a=local --cluster b=local --fault command --fault-command true", "one cluster at a time"},
		{"clusters: [a, b]", "", "needs a mapping"},
		{"clusters: {a: local, A: local}", "", "defined twice"},
		{"clusters: {a: {linger: 5}}", "", "a cluster has only the keys"},
		{"clusters: {a: , b: , c: , d: , e: , f: , g: , h: , i: }", "", "more than 8 clusters"},
		{"clusters: {a: {broker-config: {metric.reporters: Evil}}}", "", "to confirm, add --cluster a=metric.reporters=VALUE"},
		{"cluster: a=metric.reporters=Evil", "", "a file alone may not do"},
		{"clusters: {a: local}\nbroker-config: {metric.reporters: Evil}", "", "a file alone may not do"},
	} {
		_, err := resolve(t, Sources{}, c.line, "--plan", writePlan(t, "repeat: 1\n"+c.plan))
		assertError(t, err, c.expected)
	}
}

func TestClusterSecretsAreNotSavedOrShared(t *testing.T) {
	p := mustResolve(t, Sources{}, "--cluster a=ssl.key.password=hunter2 --cluster b=command-config=b --command-property sasl.password=hunter2")
	text, err := p.EncodeYAML()
	if saved := fmt.Sprint(string(text), p.Command(), p.FormatOptions(), p.Notes, p.Clusters()[1].Properties); err != nil || strings.Contains(saved, "hunter2") {
		t.Errorf("got %s, %v; expected no password", saved, err)
	}
}

func TestAutoValuesSuitEveryCluster(t *testing.T) {
	p := mustResolve(t, Sources{}, "--acks 1 --rate max --cluster a=k:1 --cluster b=k:2")
	p.BrokerCounts = []int{6, 2}
	const expected = "acks=1/a/6/2 acks=1/b/6/2"
	if err := p.ResolveForCluster(6); err != nil || formatRows(p, "cluster", "partitions", "replication-factor") != expected {
		t.Errorf("got %s, %v; expected %s", formatRows(p, "cluster", "partitions", "replication-factor"), err, expected)
	}
}
