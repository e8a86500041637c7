package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

// startDiscardTarget starts a discard broker, and returns an output directory and the flags for short trials on it.
func startDiscardTarget(t *testing.T, config discard.Config) (dir string, flags []string) {
	t.Helper()
	broker, err := discard.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	dir = filepath.Join(t.TempDir(), "run")
	return dir, []string{"-b", broker.Addrs()[0], "--out", dir, "--workload", "produce", "--acks", "1", "--warmup", "0", "--repeat", "1"}
}

func runCapacitySearch(t *testing.T, args ...string) (saved result.Run) {
	t.Helper()
	code, stdout, stderr := runInProcess(t.Context(), append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(stdout), &saved); code != exitSuccess || err != nil || len(saved.Capacities) != 1 {
		t.Fatalf("%q: exit %d, %v\n%s%s", args, code, err, stdout, stderr)
	}
	return saved
}

func TestCapacityRejectsInvalidFlags(t *testing.T) {
	for flags, expected := range map[string]string{
		"":                                          "--slo 'p99<50ms'",
		"--slo fast":                                "p99<50ms",
		"--slo p99<1s --rate 5k":                    "--max-rate",
		"--slo p99<1s --num-records 5000":           "--duration",
		"--slo p99<1s --workload catch-up":          "use end-to-end",
		"--slo p99<1s --fault kill-leader":          "healthy",
		"--slo e2e.p99<1s --workload produce":       "ack.p99",
		"--slo p99<1s --target 50%":                 "400k",
		"--slo p99<1s --target max":                 "400k",
		"--slo p99<1s --retention 3d":               "--target",
		"--slo p99<1s --target 1k --retention 3":    "unit",
		"--slo p99<1s --target 1k --headroom 100%":  "below 100%",
		"--slo p99<1s --duration 1m --confirm 30s":  "from --duration",
		"--slo p99<1s --target 1k --retention soon": "7d",
	} {
		code, _, stderr := runInProcess(t.Context(), strings.Fields("capacity --dry-run "+flags)...)
		if code != exitUsage || !strings.Contains(stderr, expected) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%s: exit %d with %q, expected %q", flags, code, stderr, expected)
		}
	}
}

func TestCapacityUnderMaxRateIsResumedReportedAndCompared(t *testing.T) {
	t.Parallel()
	dir, flags := startDiscardTarget(t, discard.Config{})
	first := runCapacitySearch(t, append([]string{"capacity", "--slo", "p50<10s", "--max-rate", "200", "--max-duration", "2m", "--duration", "200ms", "--confirm", "300ms", "--target", "100"}, flags...)...)
	if c := first.Capacities[0]; c.RecordsPerSec != 200 || !c.IsLowerBound || c.Limit != result.MaxRateLimit || c.Sizing.Fit != result.Fits || c.Sizing.Brokers != 0 {
		t.Errorf("got %+v with %+v", c, c.Sizing)
	}
	if slices.ContainsFunc(first.Trials, func(trial result.Trial) bool { return trial.OfferedRate > 200 }) || first.Planned != len(first.Trials) {
		t.Errorf("%d of %d trials, or one above --max-rate", len(first.Trials), first.Planned)
	}

	last := first.Trials[len(first.Trials)-1].Number
	if err := os.Remove(strings.TrimSuffix((&result.Run{Dir: dir}).LogPath(last), ".hlog") + ".json"); err != nil {
		t.Fatal(err)
	}
	resumed := runCapacitySearch(t, "capacity", "--resume", "--out", dir, "--headroom", "60%")
	if s := resumed.Capacities[0].Sizing; len(resumed.Trials) != len(first.Trials) || !resumed.Trials[0].Started.Equal(first.Trials[0].Started) ||
		s.TargetRecordsPerSec != 100 || s.Fit != result.FitsTightly {
		t.Errorf("resuming gave %d trials for %d, and %+v", len(resumed.Trials), len(first.Trials), s)
	}
	for expected, args := range map[string][]string{"at least 200": {"report", dir}, "only a lower bound": {"compare", dir, dir}} {
		if code, stdout, stderr := runInProcess(t.Context(), args...); code != exitSuccess || !strings.Contains(collapseWhitespace(stdout), expected) {
			t.Errorf("%s: exit %d, expected %q in:\n%s%s", args[0], code, expected, stdout, stderr)
		}
	}
}

func TestCapacityExplainsAnUnreachableSLO(t *testing.T) {
	t.Parallel()
	_, flags := startDiscardTarget(t, discard.Config{Delay: 30 * time.Millisecond})
	saved := runCapacitySearch(t, append([]string{"capacity", "--slo", "p50<20ms", "--max-rate", "2000", "--max-duration", "2m", "--duration", "200ms"}, flags...)...)
	if c := saved.Capacities[0]; c.RecordsPerSec != 0 || !strings.HasPrefix(c.Reason, "No rate meets the target") {
		t.Errorf("got %+v", c)
	}
}

func TestCapacityStaysUnderTheBrokerRateLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("a whole search takes about 20 s")
	}
	t.Parallel()
	const limit = 5000
	_, flags := startDiscardTarget(t, discard.Config{MaxRecordsPerSec: limit})
	saved := runCapacitySearch(t, append([]string{"capacity", "--slo", "p50<100ms", "--duration", "1s", "--confirm", "4s", "--max-duration", "1m"}, flags...)...)
	// A queue that is offered 5% too much for 4 s has a median delay of 100 ms, on any machine.
	if c := saved.Capacities[0]; c.RecordsPerSec == 0 || c.RecordsPerSec > 1.06*limit || c.FailedAt <= c.RecordsPerSec || c.Interval.High < c.FailedAt {
		t.Errorf("got %+v", c)
	}
}

func TestInterruptedLongTrialIsKeptAsPartial(t *testing.T) {
	t.Parallel()
	dir, flags := startDiscardTarget(t, discard.Config{})
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		defer interrupt()
		// Load reads the same files of a running trial as it would after a crash.
		for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
			if saved, _, err := result.Load(dir); err == nil && len(saved.Unfinished) > 0 {
				return
			}
		}
	}()
	if code, stdout, stderr := runInProcess(ctx, append([]string{"run", "--rate", "100", "--duration", "8h"}, flags...)...); code != exitInterrupted || !strings.Contains(stdout, "Partial") {
		t.Errorf("exit %d:\n%s%s", code, stdout, stderr)
	}
	if code, stdout, stderr := runInProcess(t.Context(), "report", dir); code != exitSuccess || !strings.Contains(stdout, "Partial") {
		t.Errorf("report: exit %d:\n%s%s", code, stdout, stderr)
	}
}
