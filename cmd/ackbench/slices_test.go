package main

import (
	"math"
	"strings"
	"testing"
	"time"

	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

// runTwoModes runs one round of acks=0 and acks=1 on a discard broker, and returns the trials and the progress output.
func runTwoModes(t *testing.T, config discard.Config, flags string) ([]result.Trial, string) {
	t.Helper()
	directory, targetFlags := startDiscardTarget(t, config)
	args := append(append([]string{"run", "--acks", "0", "--replication-factor", "1"}, targetFlags...), strings.Fields(flags)...)
	code, stdout, stderr := runInProcess(t.Context(), args...)
	saved, _, err := result.Load(directory)
	if code != exitSuccess || err != nil {
		t.Fatalf("%q: exit %d, %v\n%s%s", args, code, err, stdout, stderr)
	}
	return saved.Trials, stderr
}

func TestSlicesAddUpToTheirTrialsAndLinkTheirGroups(t *testing.T) {
	t.Parallel()
	trials, progress := runTwoModes(t, discard.Config{}, "--rate 1000 --record-size 30,40,50,60 --duration 250ms --slice 50ms")
	groupSizes, referenceCount := map[int]int{}, 0
	for _, trial := range trials {
		pooled := result.Trial{Slicing: trial.Slicing}
		pooled.PoolSlices()
		if len(trial.Slicing.Slices) != 5 || trial.Records.Acked != 250 || pooled.Latency.Ack.Count != 250 || math.Abs(pooled.Throughput.RecordsPerSec/trial.Throughput.RecordsPerSec-1) > 0.05 {
			t.Errorf("trial %d has %+v and %+v, and its %d slices %+v", trial.Number, trial.Records, trial.Throughput, len(trial.Slicing.Slices), pooled.Throughput)
		}
		if groupSizes[trial.Slicing.Group]++; trial.Slicing.Reference != nil && trial.Slicing.Reference.Settings.Key() == trials[0].Settings.Key() {
			referenceCount++
		}
	}
	if len(trials) != 8 || len(groupSizes) != 2 || referenceCount != 1 {
		t.Errorf("got %d trials in the groups %v with %d references, expected 8 in two with one", len(trials), groupSizes, referenceCount)
	}
	if count := strings.Count(progress, "Provisional"); count != 2 {
		t.Errorf("got %d provisional tables, expected one during and one after the first group:\n%s", count, progress)
	}
}

func TestSlicesDoNotHideARateThatIsNotSustained(t *testing.T) {
	t.Parallel()
	trials, _ := runTwoModes(t, discard.Config{MaxRecordsPerSec: 1000}, "--rate 2000 --duration 1s --slice 200ms")
	for _, trial := range trials {
		if trial.Slicing == nil || !trial.Saturated || trial.Throughput.RecordsPerSec > 1300 {
			t.Errorf("%s: saturated is %t at %+v, expected about the brokers' 1000 records/s", trial.Mode, trial.Saturated, trial.Throughput)
		}
	}
}

func TestTrialsAreContiguousUnderAQuotaOrOnALongPath(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]discard.Config{"a quota": {ThrottleMillis: 1}, "a long round trip": {Delay: 30 * time.Millisecond}} {
		trials, progress := runTwoModes(t, config, "--rate 100 --duration 600ms")
		if len(trials) != 2 || trials[0].Slicing != nil || trials[1].Slicing != nil || trials[1].Records.Acked != 60 || !strings.Contains(progress, "in slices") {
			t.Errorf("with %s: got %+v after\n%s", name, trials, progress)
		}
	}
}
