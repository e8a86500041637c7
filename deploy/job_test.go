// Package deploy contains the Kubernetes Job manifest and its test, which `make kubernetes-test` runs.
package deploy

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/secured"
	"ackbench/bench/result"
)

var kubernetesBinDir = flag.String("kubernetes", "", "`directory` with etcd, kubectl and the programs of Kubernetes' control plane")

// testEnvironment is a Kubernetes control plane, a Kafka cluster that requires SASL, and the ackbench binary.
type testEnvironment struct {
	controlPlane
	kafka      *secured.Cluster
	binaryPath string
}

func TestJob(t *testing.T) {
	if *kubernetesBinDir == "" {
		t.Skip("run make kubernetes-test")
	}
	env := testEnvironment{controlPlane: startControlPlane(t)}
	env.binaryPath = env.path("ackbench")
	build := exec.Command("go", "build", "-trimpath", "-o", env.binaryPath, "../cmd/ackbench")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var err error
	env.kafka, err = secured.Start(t.Context(), t.TempDir(), secured.Config{})
	env.requireNoError(err)
	defer env.kafka.Close()
	env.runKubectl("create", "secret", "generic", "ackbench-kafka", "--from-file=client.properties="+env.kafka.PropertiesFile(secured.PlainWithoutTLS))

	env.checkPodAntiAffinity()
	env.checkCompleteRun()
	env.checkPodEviction()
}

func (env testEnvironment) checkPodAntiAffinity() {
	env.addNode("a")
	env.addNode("b")
	env.runKubectl("apply", "-f", "job.yaml")
	env.waitUntil("anti-affinity to leave one of three pods unscheduled on two nodes", func() bool {
		return slices.ContainsFunc(env.listPods("ackbench-1"), func(p pod) bool { return strings.Contains(fmt.Sprint(p.Status), "anti-affinity") })
	})
	env.addNode("c")
}

func (env testEnvironment) checkCompleteRun() {
	dryRun := env.newContainerProcess(env.binaryPath, env.waitForScheduledPods("ackbench-1")[0])
	dryRun.Args = append(dryRun.Args, "--dry-run")
	if err := dryRun.Run(); err != nil {
		env.Fatalf("dry run of the manifest's plan: %v: %s", err, &dryRun.output)
	}
	for _, p := range env.startShards("ackbench-1", "{rate: 900, duration: 1s, warmup: 0, repeat: 1}") {
		if exitCode := env.waitForExit(p); exitCode != 0 {
			env.Fatalf("%s exited %d: %s", p.podName, exitCode, &p.output)
		}
	}
	env.runKubectl("wait", "--for=condition=Complete", "job/ackbench-1")

	run, exitCode := env.collectRun("ackbench-1")
	if exitCode != 0 || len(run.Trials) != len(config.Modes) || !strings.Contains(run.Cluster.Security, "SASL") {
		env.Fatalf("exit %d, with %d trials over %s", exitCode, len(run.Trials), run.Cluster.Security)
	}
	for _, t := range run.Trials {
		if len(t.Shards) != 3 || t.Records.Acked != 900 || t.Latency.EndToEnd.Count != 900 || t.Audit.Verdict != result.Held {
			env.Errorf("%s: %d shards, %+v, %+v", t.Mode, len(t.Shards), t.Records, t.Audit)
		}
	}
}

func (env testEnvironment) checkPodEviction() {
	manifest, err := os.ReadFile("job.yaml")
	env.requireNoError(err)
	env.applyManifest(strings.Replace(string(manifest), "name: ackbench-1", "name: ackbench-2", 1))
	shards := env.startShards("ackbench-2", "{acks: 1, rate: 900, duration: 1s, warmup: 0, repeat: 100}")
	env.waitUntil("a finished trial", func() bool { run, _ := env.collectRun("ackbench-2"); return len(run.Trials) > 0 })
	env.requireNoError(shards[1].Process.Signal(syscall.SIGTERM))
	env.waitForExit(shards[1])

	const expectedMessage = "shard 1 was interrupted"
	for _, p := range []*containerProcess{shards[0], shards[2]} {
		if exitCode := env.waitForExit(p); exitCode != 4 || !strings.Contains(p.output.String(), expectedMessage) {
			env.Errorf("%s exited %d: %s", p.podName, exitCode, &p.output)
		}
	}
	env.runKubectl("wait", "--for=condition=Failed", "job/ackbench-2")
	if pods := env.listPods("ackbench-2"); len(pods) != 3 {
		env.Errorf("the job has %d pods, so one was retried or deleted", len(pods))
	}
	if run, exitCode := env.collectRun("ackbench-2"); exitCode != 4 || !strings.Contains(fmt.Sprint(run.Warnings), expectedMessage) {
		env.Errorf("collected with exit %d and the warnings %v", exitCode, run.Warnings)
	}
}

// waitForScheduledPods waits until the job's three pods are scheduled on distinct nodes, and returns them in index
// order.
func (env testEnvironment) waitForScheduledPods(job string) (pods []pod) {
	env.waitUntil("a node for each pod", func() bool {
		pods = env.listPods(job)
		nodes := map[string]bool{}
		for _, p := range pods {
			nodes[p.Spec.NodeName] = true
		}
		return len(pods) == 3 && len(nodes) == 3 && !nodes[""]
	})
	return pods
}

// startShards runs a job's pods with a shorter plan than the manifest's.
func (env testEnvironment) startShards(job, plan string) (shards []*containerProcess) {
	env.runKubectl("patch", "configmap", "ackbench-plan", "-p", fmt.Sprintf(`{"data": {"plan.yaml": %q}}`, plan))
	for _, p := range env.waitForScheduledPods(job) {
		shard := env.newContainerProcess(env.binaryPath, p)
		env.Logf("%s on node %s: %s", p.Metadata.Name, p.Spec.NodeName, p.Spec.Containers[0].Args)
		env.requireNoError(shard.Start())
		shards = append(shards, shard)
	}
	return shards
}

func (env testEnvironment) collectRun(job string) (run result.Run, exitCode int) {
	cmd := exec.Command(env.binaryPath, "report", "--run-id", job, "--command-config", env.kafka.PropertiesFile(secured.PlainWithoutTLS),
		"--format", "json", "--out", filepath.Join(env.TempDir(), job))
	out, _ := cmd.Output()
	if strings.Contains(string(out), secured.Password) {
		env.Error("the collected run contains the password")
	}
	if len(out) > 0 {
		env.requireNoError(json.Unmarshal(out, &run))
	}
	return run, cmd.ProcessState.ExitCode()
}
