package result

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"ackbench/bench/config"
)

// buildLog returns a log with 1,000 acknowledged and 1,000 consumed records per second.
func buildLog(tb testing.TB, seconds int) []byte {
	tb.Helper()
	h, random := NewHDR(), rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		_ = h.RecordValue(1000 + int64(5000*random.ExpFloat64()))
	}
	encoded, err := h.EncodeV2()
	if err != nil {
		tb.Fatal(err)
	}
	log := []byte("#[StartTime: 1800000000 (seconds since epoch)]\n")
	for second := range seconds {
		for _, tag := range []string{AckTag, EndToEndTag} {
			log = fmt.Appendf(log, "Tag=%s,%d.000,1.000,0.04,%s\n", tag, second, encoded)
		}
	}
	return log
}

func TestSeriesIsBoundedAndLosesNothing(t *testing.T) {
	for _, c := range []struct{ seconds, estimatedSeconds int }{{3, 3}, {239, 239}, {1000, 1000}, {500, 100}} {
		series, err := BuildSeries(bytes.NewReader(buildLog(t, c.seconds)), float64(c.estimatedSeconds), 1)
		var acked int64
		for _, p := range series {
			acked += p.Acked
		}
		if err != nil || len(series) > MaxPoints || len(series) < min(c.seconds, MaxPoints/2) || acked != 1000*int64(c.seconds) {
			t.Errorf("%+v: %d points with %d records, %v", c, len(series), acked, err)
		}
	}
}

func BenchmarkSeriesOfEightHours(b *testing.B) {
	const seconds = 8 * 3600
	log := buildLog(b, seconds)
	for b.Loop() {
		if series, err := BuildSeries(bytes.NewReader(log), seconds, 1); err != nil || len(series) > MaxPoints {
			b.Fatal(len(series), err)
		}
	}
}

// newBegunRun returns a saved run whose first trial has written the given log.
func newBegunRun(t *testing.T, log []byte) (*Run, Trial) {
	t.Helper()
	run, trial := &Run{Dir: t.TempDir()}, Trial{Number: 1, Round: 1, Mode: config.ModeAcksAll, Settings: Settings{"rate": "1000", "groups": "1"}}
	for _, err := range []error{run.Save(), run.BeginTrial(trial), os.WriteFile(run.LogPath(1), log, 0o644)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return run, trial
}

func reloadRun(t *testing.T, run *Run) *Run {
	t.Helper()
	loaded, skipped, err := Load(run.Dir)
	if err != nil || len(skipped) > 0 {
		t.Fatal(skipped, err)
	}
	return loaded
}

func TestCrashLosesOnlyLastSecond(t *testing.T) {
	complete, lastSecond := buildLog(t, 21), len(buildLog(t, 20))
	for name, log := range map[string][]byte{
		"between lines": complete[:lastSecond], "in a time": complete[:lastSecond+10], "in a histogram": complete[:lastSecond+200],
		"with zeros": append(complete[:lastSecond+200:lastSecond+200], make([]byte, 4096)...),
	} {
		begun, _ := newBegunRun(t, log)
		run := reloadRun(t, begun)
		if len(run.Trials) != 0 || len(run.Unfinished) != 1 {
			t.Fatalf("%s: %d finished and %d unfinished", name, len(run.Trials), len(run.Unfinished))
		}
		if actual := run.Unfinished[0]; actual.MeasuredSeconds != 20 || actual.Throughput.RecordsPerSec != 1000 || actual.Latency.EndToEnd.Count != 20_000 || len(actual.Series) != 20 {
			t.Errorf("%s: %v s at %v records/s in %d points", name, actual.MeasuredSeconds, actual.Throughput.RecordsPerSec, len(actual.Series))
		}
	}
}

func TestUnfinishedTrialIsKeptUntilRerun(t *testing.T) {
	run, trial := newBegunRun(t, buildLog(t, 10))
	run.AbandonTrial(trial)
	trial.Number = run.NextTrialNumber(0)
	if err := run.BeginTrial(trial); err != nil || trial.Number != 2 || len(reloadRun(t, run).Unfinished) != 1 {
		t.Fatalf("trial %d overwrote the first: %v", trial.Number, err)
	}
	if err := run.AddTrial(trial); err != nil || len(run.Unfinished) > 0 {
		t.Fatal(len(run.Unfinished), err)
	}
	if run = reloadRun(t, run); len(run.Trials) != 1 || len(run.Unfinished) != 0 {
		t.Errorf("%d finished and %d unfinished", len(run.Trials), len(run.Unfinished))
	}
}

func TestTrialAbandonedEarlyLeavesNoFiles(t *testing.T) {
	run, trial := newBegunRun(t, buildLog(t, 2))
	run.AbandonTrial(trial)
	if files, err := os.ReadDir(filepath.Join(run.Dir, TrialsDir)); err != nil || len(files)+len(run.Unfinished) > 0 {
		t.Errorf("left %v, %v", files, err)
	}
}
