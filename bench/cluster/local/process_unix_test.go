//go:build unix

package local

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

const parentEnvVar = "ACKBENCH_TEST_PARENT_PROCESS"

type clusterResources struct {
	DataDir string
	PIDs    []int
}

// runParentProcess starts a cluster, pauses its broker, prints its clusterResources and waits to be killed.
func runParentProcess(t *testing.T) {
	c := startCluster(t, Config{BrokerCount: 1})
	requireNoError(t, c.Broker(1).Pause())
	requireNoError(t, json.NewEncoder(os.Stdout).Encode(clusterResources{c.DataDir(), []int{c.controller.PID(), c.Broker(1).PID()}}))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func isProcessAlive(pid int) bool {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

func TestKilledParentLeavesNoProcessesOrDataOnKafka(t *testing.T) {
	skipIfShort(t)
	if os.Getenv(parentEnvVar) != "" {
		runParentProcess(t)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentEnvVar+"=1")
	_, err := parent.StdinPipe()
	requireNoError(t, err)
	stdout, err := parent.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, parent.Start())
	var resources clusterResources
	requireNoError(t, json.NewDecoder(stdout).Decode(&resources))

	for _, pid := range resources.PIDs {
		// A terminal sends Ctrl-C to the process group, which the parent shares with this test.
		if group, err := syscall.Getpgid(pid); err != nil || !isProcessAlive(pid) || group == syscall.Getpgrp() {
			t.Errorf("JVM %d is not running in a separate process group: group %d, %v", pid, group, err)
		}
	}
	createAndRemoveDataDir := func() {
		d, err := createDataDir()
		requireNoError(t, err)
		requireNoError(t, d.remove())
	}
	if createAndRemoveDataDir(); !pathExists(resources.DataDir) {
		t.Error("a running cluster's data directory was removed")
	}

	requireNoError(t, parent.Process.Kill())
	requireErrorContains(t, parent.Wait(), "killed")
	waitUntil(t, "every JVM has exited", func() bool { return !slices.ContainsFunc(resources.PIDs, isProcessAlive) })
	if createAndRemoveDataDir(); pathExists(resources.DataDir) {
		t.Error("the killed cluster's data directory was not removed")
	}
}
