package main

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ackbench/bench/config"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/fault"
	"ackbench/bench/result"
)

// runSweep runs ackbench run with flags and extraArgs, requires expectedCode, and returns the results directory and the output.
func runSweep(ctx context.Context, t *testing.T, expectedCode int, flags string, extraArgs ...string) (dir, output string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "run")
	args := slices.Concat([]string{"run", "--warmup", "0", "--out", dir}, strings.Fields(flags), extraArgs)
	code, stdout, stderr := runInProcess(ctx, args...)
	if code != expectedCode {
		t.Fatalf("%q: exit code %d, expected %d:\n%s%s", args, code, expectedCode, stderr, stdout)
	}
	return dir, stderr + stdout
}

// runFaultsOnLocalCluster requires every injected fault to be observed, and every record to be sent.
func runFaultsOnLocalCluster(t *testing.T, flags string, trialCount int) *result.Run {
	dir, output := runSweep(t.Context(), t, exitSuccess, flags+" --rate 3k --broker-config broker.session.timeout.ms=3000")
	t.Log(output)
	saved := loadCompleteRun(t, dir)
	if after := saved.Cluster.After; len(saved.Trials) != trialCount || after == nil || after.UnderReplicated+after.Leaderless > 0 {
		t.Fatalf("after %d trials, the cluster's health is %+v", len(saved.Trials), after)
	}
	for _, trial := range saved.Trials {
		if !trial.Fault.Observed || !trial.Audit.FaultTested || trial.Records.Unsent > 0 {
			t.Errorf("%s: %+v, %+v, %+v", trial.Mode, trial.Fault, trial.Audit, trial.Records)
		}
	}
	return saved
}

func testFaultsWithLeaderAcks(t *testing.T) {
	for _, trial := range runFaultsOnLocalCluster(t, "--acks 1 --fault lagging-failover,partition,rebalance --partitions 1 --duration 15s", 3).Trials {
		lost := trial.Audit.Lost
		if (lost == 0) != (trial.Fault.Name == "rebalance") {
			t.Errorf("%s lost %d records", trial.Fault.Name, lost)
		}
		// The followers' lag comes from the leader's offsets, independently of the audit. A paused follower may still
		// have received one fetch response.
		if match := regexp.MustCompile(`about (\d+) records`).FindStringSubmatch(trial.Fault.Description); match != nil {
			if lag, _ := strconv.ParseInt(match[1], 10, 64); lost < lag/2 || lost > 2*lag {
				t.Errorf("%d records were lost, and the followers lagged by %d", lost, lag)
			}
		} else if trial.Fault.Name == "lagging-failover" {
			t.Errorf("the description has no record count: %s", trial.Fault.Description)
		}
	}
}

func testFaultsWithAllAcks(t *testing.T) {
	saved := runFaultsOnLocalCluster(t, "--acks all --transactions off --fault lost-acks,leader-election --duration 6s", 4)
	for _, trial := range saved.Trials {
		if trial.Mode == config.ModeAcksAll && trial.Fault.Name == "lost-acks" && trial.Audit.Duplicated == 0 {
			t.Error("retries caused no duplicates under acks=all")
		}
	}
	if !slices.ContainsFunc(saved.Warnings, func(w result.Warning) bool { return w.Kind == result.Proxied }) {
		t.Errorf("the run has no warning about the proxy: %+v", saved.Warnings)
	}
}

// faultCommandTest runs --fault command on one cluster. The commands can append to the file $LOG.
type faultCommandTest struct {
	*testing.T
	bootstrapServer, logPath string
}

func newFaultCommandTest(t *testing.T, bootstrapServer string) faultCommandTest {
	if runtime.GOOS == "windows" {
		t.Skip("the commands need sh")
	}
	return faultCommandTest{t, bootstrapServer, filepath.Join(t.TempDir(), "log")}
}

// startParallelFakeCluster marks t as parallel, and returns the address of a new kfake cluster.
func startParallelFakeCluster(t *testing.T) string {
	t.Parallel()
	cluster := mustSucceed(kfake.NewCluster())(t)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func (f faultCommandTest) runCommands(ctx context.Context, expectedCode int, workload, faultCommand, healCommand string) (dir, output string) {
	f.Helper()
	assignment := "LOG='" + f.logPath + "'; "
	return runSweep(ctx, f.T, expectedCode, "--acks 1 --rate 200 --duration 4s --fault command", "-b", f.bootstrapServer, "--workload", workload,
		"--fault-command", assignment+faultCommand, "--heal-command", assignment+healCommand)
}

func (f faultCommandTest) readLog() string { return readFileOrEmpty(f.logPath) }

func readFileOrEmpty(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestFaultCommandsRunOnlyFromFlagsAndAreNeverSaved(t *testing.T) {
	testFaultCommands(t, startParallelFakeCluster(t))
}

func testFaultCommands(t *testing.T, bootstrapServer string) {
	f := newFaultCommandTest(t, bootstrapServer)
	dir, _ := f.runCommands(t.Context(), exitSuccess, "end-to-end",
		`echo hunter2; echo "injected $ACKBENCH_TOPIC" >>"$LOG"`, `echo "healed $ACKBENCH_PARTITION" >>"$LOG" # hunter2`)
	trial := loadCompleteRun(t, dir).Trials[0]
	if !trial.Audit.FaultTested || trial.Fault.InjectedAt <= 0 || trial.Fault.ClusterRecoveredAt <= trial.Fault.InjectedAt {
		t.Errorf("got %+v and %+v", trial.Audit, trial.Fault)
	}
	requireNoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(readFileOrEmpty(path), "hunter2") {
			t.Errorf("%s contains a command or its output", path)
		}
		return err
	}))
	for _, flags := range [][]string{{"--baseline", dir}, {"--plan", filepath.Join(dir, "plan.yaml")}, {"--resume", "--repeat", "2", "--out", dir}} {
		if code, _, _ := runInProcess(t.Context(), append([]string{"run"}, flags...)...); code != exitUsage {
			t.Errorf("%q: exit code %d, expected %d", flags, code, exitUsage)
		}
	}
	if expected := "injected " + trial.Topic.Name + "\nhealed 0\n"; f.readLog() != expected {
		t.Errorf("the commands wrote %q, expected %q", f.readLog(), expected)
	}
}

func TestUnobservedFaultIsInconclusiveAndHealed(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ workload, command, expectedReason string }{
		{"end-to-end", "exit 7", "exit status 7"},
		{"produce", "sleep 60", "--duration"},
	} {
		t.Run(test.workload, func(t *testing.T) {
			f := newFaultCommandTest(t, startParallelFakeCluster(t))
			dir, _ := f.runCommands(t.Context(), exitInconclusive, test.workload, test.command, `echo healed >"$LOG"`)
			if audit := loadCompleteRun(t, dir).Trials[0].Audit; audit.FaultTested || !strings.Contains(audit.Reason, test.expectedReason) || f.readLog() != "healed\n" {
				t.Errorf("%s: got %+v, and the commands wrote %q", test.command, audit, f.readLog())
			}
		})
	}
}

func TestHealCommandRunsAfterInterrupt(t *testing.T) {
	f := newFaultCommandTest(t, startParallelFakeCluster(t))
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		_ = fault.WaitUntil(ctx, "the fault command", func(context.Context) bool { return f.readLog() != "" })
	}()
	_, output := f.runCommands(ctx, exitInterrupted, "end-to-end", `echo injected >"$LOG"; sleep 60`, `echo healed >>"$LOG"; exit 1`)
	if f.readLog() != "injected\nhealed\n" || !strings.Contains(output, "may still be broken") {
		t.Errorf("the commands wrote %q, and the run printed:\n%s", f.readLog(), output)
	}
}
