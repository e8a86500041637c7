//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ackbench/bench/fault"
	"ackbench/bench/result"
)

// childProcess is ackbench, run by a shell in a process group of its own.
type childProcess struct {
	*exec.Cmd
	t      *testing.T
	stderr syncBuffer
}

// newChildProcess prepares script for sh in directory, with args as its parameters and ackbench on its PATH.
func newChildProcess(t *testing.T, directory, script string, args ...string) *childProcess {
	p := &childProcess{Cmd: exec.CommandContext(t.Context(), "/bin/sh", append([]string{"-c", script, "sh"}, args...)...), t: t}
	p.Dir, p.Stderr, p.SysProcAttr = directory, &p.stderr, &syscall.SysProcAttr{Setpgid: true}
	return p
}

const execAckbench = `exec ackbench "$@"`

func (p *childProcess) start() *childProcess {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *childProcess) signalGroup(signal syscall.Signal) {
	p.t.Helper()
	if err := syscall.Kill(-p.Process.Pid, signal); err != nil {
		p.t.Fatal(err)
	}
}

func (p *childProcess) waitUntil(description string, condition func() bool) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	if err := fault.WaitUntil(ctx, description, func(context.Context) bool { return condition() }); err != nil {
		p.t.Fatalf("%v:\n%s", err, &p.stderr)
	}
}

func (p *childProcess) waitForFile(name string) {
	p.t.Helper()
	p.waitUntil(name, func() bool {
		_, err := os.Stat(filepath.Join(p.Dir, name))
		return err == nil
	})
}

func (p *childProcess) waitForStderr(text string) {
	p.t.Helper()
	p.waitUntil(text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

func (p *childProcess) requireExitCode(expected int) {
	p.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != expected {
		p.t.Fatalf("%v, expected exit code %d:\n%s", p.ProcessState, expected, &p.stderr)
	}
}

// runAdvisedCommand runs, exactly as printed, the last clean command on the process's stderr.
func (p *childProcess) runAdvisedCommand() *childProcess {
	p.t.Helper()
	_, rest, found := strings.CutLast(p.stderr.String(), "To clean up, run: ")
	if !found {
		p.t.Fatalf("no clean command in:\n%s", &p.stderr)
	}
	command, _, _ := strings.Cut(rest, "\n")
	return newChildProcess(p.t, p.Dir, command).start()
}

// closeOutput connects the process's stdout and stderr to a pipe without a reader.
func (p *childProcess) closeOutput() *childProcess {
	reader, writer, err := os.Pipe()
	if err != nil {
		p.t.Fatal(err)
	}
	_ = reader.Close()
	p.t.Cleanup(func() { _ = writer.Close() })
	p.Stdout, p.Stderr = writer, writer
	return p
}

func TestEveryTerminatingSignalCleansUp(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT,
		syscall.SIGILL, syscall.SIGTRAP, syscall.SIGSYS, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV,
	} {
		t.Run(signal.String(), func(t *testing.T) {
			if signal == syscall.SIGHUP {
				skipUnderNohup(t)
			}
			cluster := startCleanupCluster(t)
			p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs("--transactions", "on", "--duration", "1h")...).start()
			p.waitUntil("the load", func() bool { return cluster.produceRequestCount.Load() > 0 })
			p.signalGroup(signal)
			p.requireExitCode(exitInterrupted)
			cluster.requireTopicCount(0)
			if strings.Contains(p.stderr.String(), "Left on the cluster") {
				t.Errorf("unexpected leftovers:\n%s", &p.stderr)
			}
		})
	}
}

func skipUnderNohup(t *testing.T) {
	if ossignal.Ignored(syscall.SIGHUP) {
		t.Skip("the child process would inherit the ignored SIGHUP")
	}
}

func TestRepeatedSignalsAndClosedOutputDoNotStopTheHealCommand(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs("--acks", "1", "--duration", "10s", "--fault", "command",
		"--fault-command", "set -e; echo injecting; touch injected; sleep 60",
		"--heal-command", "set -e; touch healing; until [ -e continue ]; do echo healing; echo healing >&2; sleep 0.05; done; echo done; touch healed",
	)...).closeOutput().start()
	p.waitForFile("injected")
	p.signalGroup(syscall.SIGTERM)
	p.waitForFile("healing")
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGINT} {
		p.signalGroup(signal)
	}
	if err := os.WriteFile(filepath.Join(p.Dir, "continue"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	p.requireExitCode(exitInterrupted)
	requireFiles(t, p.Dir, "healed")
	cluster.requireTopicCount(0)
}

func TestIgnoredHangupStaysIgnored(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	p := newChildProcess(t, t.TempDir(), "trap '' HUP; "+execAckbench, cluster.buildRunArgs("--acks", "1", "--duration", "2s", "--out", "run")...).start()
	p.waitUntil("the load", func() bool { return cluster.produceRequestCount.Load() > 0 })
	p.signalGroup(syscall.SIGHUP)
	p.requireExitCode(exitSuccess)
	requireFiles(t, p.Dir, filepath.Join("run", result.TrialsDir, "0001.json"))
}

func TestRunWithClosedPipeFinishes(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs("--acks", "1", "--duration", "200ms", "--slo", "p99<1us", "--out", "run")...)
	p.closeOutput().start().requireExitCode(exitViolation)
	requireFiles(t, p.Dir, "run/report.html", "run/plots")
	cluster.requireTopicCount(0)
}

func TestSecondInterruptOnUnresponsiveClusterNamesLeftovers(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs("--acks", "1", "--workload", "produce", "--duration", "1h", "--out=-it's a run")...).start()
	p.waitUntil("the load", func() bool { return cluster.produceRequestCount.Load() > 0 })
	cluster.isUnresponsive.Store(true)
	p.signalGroup(syscall.SIGINT)
	p.waitForStderr("stopping\n")
	p.waitForStderr("A second Ctrl-C exits")
	p.waitForStderr("to delete topics")
	p.signalGroup(syscall.SIGINT)
	p.requireExitCode(exitInterrupted)

	cluster.isUnresponsive.Store(false)
	requireSubstrings(t, p.stderr.String(), "Left on the cluster: topic "+cluster.requireTopicCount(1)[0])
	if strings.Contains(p.stderr.String(), "ackbench: interrupted") {
		t.Errorf("the process waited for cleanup:\n%s", &p.stderr)
	}
	p.runAdvisedCommand().requireExitCode(exitSuccess)
	cluster.requireTopicCount(0)
}

func TestCleanDeletesTheGroupOfAKilledRun(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs("--acks", "1", "--offset-commit", "sync", "--duration", "1h", "--out", "run")...).start()
	p.waitUntil("an offset commit", func() bool { return cluster.commitRequestCount.Load() > 0 })
	p.signalGroup(syscall.SIGKILL)
	p.requireExitCode(-1)
	clean := newChildProcess(t, p.Dir, "ackbench clean run >&2").start()
	clean.requireExitCode(exitSuccess)
	requireSubstrings(t, clean.stderr.String(), "Removed 1 topic and 1 group")
}

func TestDeniedDeletionNamesLeftovers(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name         string
		args         []string
		expectedCode int
	}{
		{"finished", []string{"--duration", "200ms"}, exitSuccess},
		{"before any trial ends", []string{"--duration", "1h"}, exitInterrupted},
		{"shard", []string{"--duration", "200ms", "--run-id", "nightly", "--topic-prefix", "team."}, exitSuccess},
	} {
		t.Run(test.name, func(t *testing.T) {
			cluster := startCleanupCluster(t)
			cluster.deniesDeletion.Store(true)
			p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs(append(test.args, "--acks", "1")...)...).start()
			if test.expectedCode == exitInterrupted {
				p.waitUntil("the load", func() bool { return cluster.produceRequestCount.Load() > 0 })
				p.signalGroup(syscall.SIGTERM)
			}
			p.requireExitCode(test.expectedCode)
			requireSubstrings(t, p.stderr.String(), cluster.listTopics()...)

			denied := p.runAdvisedCommand()
			denied.requireExitCode(exitFailure)
			cluster.deniesDeletion.Store(false)
			denied.runAdvisedCommand().requireExitCode(exitSuccess)
			if test.name == "shard" { // the control topic has its own command, on the line before
				_, command, _ := strings.Cut(p.stderr.String(), "To clean up, run: ")
				command, _, _ = strings.Cut(command, "\n")
				newChildProcess(t, p.Dir, command).start().requireExitCode(exitSuccess)
			}
			cluster.requireTopicCount(0)
		})
	}
}

func TestCheckNamesLeftovers(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	temporaryDirectory := t.TempDir()
	runCheck := func() *childProcess {
		p := newChildProcess(t, temporaryDirectory, `TMPDIR=$PWD `+execAckbench, "check", "-b", cluster.ListenAddrs()[0], "--acks", "1").start()
		p.requireExitCode(exitSuccess)
		return p
	}
	runCheck()
	if entries, err := os.ReadDir(temporaryDirectory); err != nil || len(entries) > 0 {
		t.Fatalf("check left the files %v: %v", entries, err)
	}
	cluster.deniesDeletion.Store(true)
	p := runCheck()
	requireSubstrings(t, p.stderr.String(), cluster.listTopics()...)
	cluster.deniesDeletion.Store(false)
	p.runAdvisedCommand().requireExitCode(exitSuccess)
	cluster.requireTopicCount(0)
}

func TestUnresponsiveConsumerGroupDoesNotDelayCleanup(t *testing.T) {
	t.Parallel()
	cluster := startCleanupCluster(t)
	p := newChildProcess(t, t.TempDir(), execAckbench, cluster.buildRunArgs("--acks", "1", "--offset-commit", "sync", "--duration", "1h")...).start()
	p.waitUntil("an offset commit", func() bool { return cluster.commitRequestCount.Load() > 0 })
	cluster.isUnresponsive.Store(true)
	p.signalGroup(syscall.SIGTERM)
	// Without leaveTimeout, cleanup begins after the 30 s at which the progress line is repeated.
	p.waitForStderr("to delete consumer groups")
	if count := strings.Count(p.stderr.String(), "stopping\n"); count != 1 {
		t.Errorf("the progress line was printed %d times, expected once:\n%s", count, &p.stderr)
	}
	p.signalGroup(syscall.SIGKILL)
	p.requireExitCode(-1)
}
