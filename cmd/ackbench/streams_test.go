package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestShardsRunEveryStream(t *testing.T) {
	r, path := newShardRunOnFakeCluster(t), filepath.Join(t.TempDir(), "plan.yaml")
	requireNoError(t, os.WriteFile(path, []byte("streams: {a: {rate: 200}, b: {rate: 600, acks: 1}}"), 0o600))
	run := r.requireConsistentRun(exitSuccess, "", r.startShards(2, "run --warmup 0 --duration 500ms --repeat 1 --plan "+path)...)
	if len(run.Trials) != 2 {
		t.Fatalf("got %d trials, expected 2", len(run.Trials))
	}
	for _, trial := range run.Trials {
		var loggedCount int64
		for _, point := range trial.Series {
			loggedCount += point.Acked
		}
		if expected := map[string]int64{"a": 100, "b": 300}[trial.Stream]; trial.Records.Acked != expected || loggedCount != expected || len(trial.Shards) != 2 {
			t.Errorf("stream %q: %d shards had %d records and logged %d, expected %d", trial.Stream, len(trial.Shards), trial.Records.Acked, loggedCount, expected)
		}
	}
}
