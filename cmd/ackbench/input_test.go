package main

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/result"
)

// runAndLoad runs a command line that must succeed, and returns the run that it saved in directory.
func runAndLoad(t *testing.T, directory, line string) *result.Run {
	t.Helper()
	var output bytes.Buffer
	arguments := append(strings.Fields(line), "--out", directory)
	if code := run(t.Context(), arguments, console{strings.NewReader(""), &output, &output}); code != exitSuccess {
		t.Fatalf("%s: exit code %d:\n%s", line, code, &output)
	}
	saved, _, err := result.Load(directory)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestResumeKeepsTheReplicationFactorAfterABrokerReturns(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	directory := filepath.Join(t.TempDir(), "run")
	runAndLoad(t, directory, "run --workload produce --acks 1 --rate 100 --warmup 0 --duration 50ms --repeat 1 -b "+cluster.ListenAddrs()[0])
	if _, _, err := cluster.AddNode(-1, 0); err != nil {
		t.Fatal(err)
	}
	resumed := runAndLoad(t, directory, "run --resume --repeat 2")
	if len(resumed.Trials) != 2 || len(resumed.Cluster.Brokers) != 3 {
		t.Fatalf("got %d trials on %d brokers, expected 2 on 3", len(resumed.Trials), len(resumed.Cluster.Brokers))
	}
	for _, trial := range resumed.Trials {
		if factor := trial.Settings["replication-factor"]; factor != "2" {
			t.Errorf("trial %d has the replication factor %s, expected 2", trial.Number, factor)
		}
	}
}

func TestPerfTestAddressWithoutHostMeansLocalhost(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	_, port, _ := net.SplitHostPort(cluster.ListenAddrs()[0])
	t.Chdir(t.TempDir())
	if err := os.WriteFile("client.properties", []byte("bootstrap.servers=:"+port), 0o600); err != nil {
		t.Fatal(err)
	}
	for directory, flags := range map[string]string{
		"property": "--producer-props bootstrap.servers=:" + port,
		"flag":     "--bootstrap-server PLAINTEXT://:" + port,
		"file":     "--producer.config client.properties",
	} {
		saved := runAndLoad(t, directory, "run --num-records 10 --record-size 10 --throughput -1 "+flags)
		if actual, expected := strings.Join(saved.Cluster.Bootstrap, ","), "localhost:"+port; actual != expected || saved.Trials[0].Records.Acked != 10 {
			t.Errorf("%s: got %s and %+v, expected %s and 10 acknowledged records", flags, actual, saved.Trials[0].Records, expected)
		}
	}
}
