package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/result"
)

func loadCompleteRun(t *testing.T, directory string) *result.Run {
	t.Helper()
	run, damaged, err := result.Load(directory)
	requireNoError(t, errors.Join(append(damaged, err)...))
	return run
}

// relocateReleasedRuns is copyReleasedRuns, with the cluster of one run replaced by a kfake cluster of the same
// id and size, and with the payload file in place.
func relocateReleasedRuns(t *testing.T, name string, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	released := loadCompleteRun(t, filepath.Join(releasedDirectory, "runs", name)).Cluster
	cluster, err := kfake.NewCluster(append(options, kfake.ClusterID(released.ID), kfake.NumBrokers(len(released.Brokers)))...)
	requireNoError(t, err)
	t.Cleanup(cluster.Close)
	payloadFile, err := filepath.Abs(filepath.Join(releasedDirectory, "orders.txt"))
	requireNoError(t, err)
	replacements := []string{"/data/orders.txt", filepath.ToSlash(payloadFile)}
	for i, address := range released.Bootstrap {
		replacements = append(replacements, address, cluster.ListenAddrs()[i])
	}
	copyReleasedRuns(t, replacements...)
	return cluster
}

func TestReleasedPlansLoad(t *testing.T) {
	files := listReleasedFiles(t, "runs/*/plan.yaml")
	relocateReleasedRuns(t, "perf-test")
	for _, file := range files {
		name := path.Base(path.Dir(file))
		t.Run(name, func(t *testing.T) {
			run, planFile := loadCompleteRun(t, name), filepath.Join(name, "plan.yaml")
			saved, err := os.ReadFile(planFile)
			requireNoError(t, err)
			compatibilityRule{}.check(t, file, decodePlanKeys(t, saved), resolveToPlanKeys(t, "--plan", planFile))

			dryRun := []string{run.Command[1], "--dry-run"}
			runSuccessfully(t, append(dryRun, "--resume", "--out", name)...)
			for flag, value := range map[string]string{"--plan": planFile, "--baseline": name} {
				stdout := runSuccessfully(t, append(dryRun, flag, value)...)
				// A search chooses each trial from the earlier ones, so it has no planned count.
				if expected := fmt.Sprintf("\n%d trial", run.Planned); !run.IsSearch() && !strings.Contains(string(stdout), expected) {
					t.Errorf("%s: expected %d trials, got:\n%s", flag, run.Planned, stdout)
				}
			}
		})
	}
}

// TestReleasedRunsResume fails if a new setting makes --resume reject a run that was saved without it.
func TestReleasedRunsResume(t *testing.T) {
	for _, name := range []string{"end-to-end", "produce", "perf-test"} {
		t.Run(name, func(t *testing.T) {
			relocateReleasedRuns(t, name)
			released := loadCompleteRun(t, name)
			runSuccessfully(t, "run", "--resume", "--out", name, "--repeat", "2")
			trials := loadCompleteRun(t, name).Trials
			if len(trials) != 2 {
				t.Fatalf("the run has %d trials, expected 2", len(trials))
			}
			if expected := released.Trials[0].Settings; !maps.Equal(trials[1].Settings, expected) {
				t.Errorf("the resumed trial has the settings %v, expected %v", trials[1].Settings, expected)
			}
		})
	}
}

func TestReleasedKilledRunIsCleaned(t *testing.T) {
	owned := decodeUntypedJSON(t, readReleasedFile(t, "runs/killed/owned.json")).(map[string]any)
	topic := owned["topics"].([]any)[0].(string)
	cluster := relocateReleasedRuns(t, "killed", kfake.SeedTopics(1, topic, "orders"))
	runSuccessfully(t, "clean", "killed")
	if cluster.TopicInfo(topic) != nil || cluster.TopicInfo("orders") == nil {
		t.Errorf("expected clean to delete %s and no other topic", topic)
	}
}

func TestReleasedCheckOutput(t *testing.T) {
	cluster, err := kfake.NewCluster()
	requireNoError(t, err)
	defer cluster.Close()
	stdout := runSuccessfully(t, "check", "-b", cluster.ListenAddrs()[0], "--format", "json")
	rule := compatibilityRule{typeOnly: []string{".findings.grade", ".findings.detail"}, extensible: []string{".findings"}}
	rule.check(t, "check.json", decodeUntypedJSON(t, readReleasedFile(t, "check.json")), decodeUntypedJSON(t, stdout))
}

func TestReleasedExitCodes(t *testing.T) {
	t.Parallel()
	runs, err := filepath.Abs(filepath.Join(releasedDirectory, "runs"))
	requireNoError(t, err)
	runScripts(t, "released/scripts", map[string]string{"RUNS": runs}, map[string]scriptCommand{"discard": startDiscardBroker, "kfake": startFakeCluster})
}
