package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"
)

// saveRun saves a run of two valid trials, each changed by edit.
func saveRun(t *testing.T, id string, edit func(*Trial)) *Run {
	t.Helper()
	run := &Run{ID: id, Dir: t.TempDir()}
	if err := run.Save(); err != nil {
		t.Fatal(err)
	}
	for number := 1; number <= 2; number++ {
		samples := NewHDR()
		for micros := range int64(1000) {
			_ = samples.RecordValue(1000 + 10*micros)
		}
		ack, err := Summarize(samples)
		trial := Trial{
			Number: number, Round: number, Started: time.Unix(1_800_000_000+int64(number), 0), Mode: config.ModeAcksAll, Settings: Settings{"rate": "1000"},
			Topic: Topic{Name: "ackbench-" + id + "-0"}, OfferedRate: 1000, MeasuredSeconds: 1, Records: Records{Sent: 1000, Acked: 1000},
			Throughput: Throughput{RecordsPerSec: 1000, BytesPerSec: 100_000}, Latency: Latencies{Ack: ack}, Audit: &Audit{Verdict: Held},
		}
		edit(&trial)
		if err := errors.Join(err, run.AddTrial(trial)); err != nil {
			t.Fatal(err)
		}
	}
	return run
}

type jsonObject = map[string]any

// copyJSON writes the object in source to destination, changed by edit.
func copyJSON(t *testing.T, source, destination string, edit func(jsonObject)) {
	t.Helper()
	var object jsonObject
	data, err := os.ReadFile(source)
	if err := errors.Join(err, json.Unmarshal(data, &object)); err != nil {
		t.Fatal(err)
	}
	edit(object)
	if err := WriteJSON(destination, object); err != nil {
		t.Fatal(err)
	}
}

// expectSkipped loads the run, and expects trialCount trials and one error that contains message.
func expectSkipped(t *testing.T, run *Run, trialCount int, message string) *Run {
	t.Helper()
	loaded, skipped, err := Load(run.Dir)
	if err != nil {
		t.Fatal(err)
	}
	if len(loaded.Trials) != trialCount || len(skipped) != 1 || !strings.Contains(skipped[0].Error(), message) {
		t.Errorf("got %d trials and %v, expected %d and %q", len(loaded.Trials), skipped, trialCount, message)
	}
	return loaded
}

func TestLoadSkipsCopies(t *testing.T) {
	for name, number := range map[string]int{"0001 (1).json": 1, "1.json": 1, "0099.json": 1, "0003.json": 3} {
		run := saveRun(t, "first", func(*Trial) {})
		copyJSON(t, run.SummaryPath(1), filepath.Join(run.Dir, TrialsDir, name), func(file jsonObject) { file["number"] = number })
		expectSkipped(t, run, 2, name+" is a copy of trial 1")
	}
}

func TestLoadSkipsTrialsOfAnotherRun(t *testing.T) {
	existingTopic := func(trial *Trial) { trial.Topic = Topic{Name: "orders", Existing: true} }
	run := saveRun(t, "first", existingTopic)
	copyJSON(t, saveRun(t, "second", existingTopic).SummaryPath(2), run.SummaryPath(2), func(jsonObject) {})
	expectSkipped(t, run, 1, "0002.json belongs to another run")

	withoutRunID := func(file jsonObject) { delete(file, "run_id") }
	run = saveRun(t, "first", func(*Trial) {})
	copyJSON(t, run.SummaryPath(1), run.SummaryPath(1), withoutRunID)
	copyJSON(t, saveRun(t, "second", func(*Trial) {}).SummaryPath(2), run.SummaryPath(2), withoutRunID)
	expectSkipped(t, run, 1, "0002.json belongs to another run")
}

func TestLoadSkipsInvalidValues(t *testing.T) {
	for _, c := range []struct {
		key      string
		value    any // nil removes the key
		expected string
	}{
		{"throughput", nil, "lacks throughput"},
		{"throughput.records_per_sec", nil, "lacks throughput"},
		{"throughput.records_per_sec", -5, `"throughput" has a negative value`},
		{"throughput.records_per_sec", 0, "is 0, but records were delivered"},
		{"throughput", jsonObject{"records_per_sec": 0, "bytes_per_sec": 0}, "is 0, but records were delivered"},
		{"offered_records_per_sec", -1, "negative value"},
		{"records", nil, "records.acked is 0, but 1000"},
		{"records.unsent", -1, `"records" has a negative value`},
		{"records.failed", 7, "add up to 1007"},
		{"audit.lost", -1, `"audit" has a negative value`},
		{"latency_ms.ack.count", 999, "count is 999"},
		{"latency_ms.ack.p99", 0.5, "P99 is 0.5 ms"},
		{"latency_ms.ack.hdr", "AAAA", "decoding a histogram"},
	} {
		t.Run(fmt.Sprint(c.key, "=", c.value), func(t *testing.T) {
			run := saveRun(t, "first", func(*Trial) {})
			copyJSON(t, run.SummaryPath(2), run.SummaryPath(2), func(object jsonObject) {
				keys := strings.Split(c.key, ".")
				for ; len(keys) > 1; keys = keys[1:] {
					object = object[keys[0]].(jsonObject)
				}
				if object[keys[0]] = c.value; c.value == nil {
					delete(object, keys[0])
				}
			})
			expectSkipped(t, run, 1, c.expected)
		})
	}
}

func TestLoadKeepsMeasuredZeroThroughput(t *testing.T) {
	for name, edit := range map[string]func(*Trial){
		"no acknowledgement after the warm-up": func(trial *Trial) { trial.Latency.Ack = nil },
		"acks=0 with an empty log":             func(trial *Trial) { trial.Mode, trial.Records.Logged = config.ModeAcksNone, new(int64) },
	} {
		run := saveRun(t, "first", func(trial *Trial) { trial.Throughput = Throughput{}; edit(trial) })
		if count := len(reloadRun(t, run).Trials); count != 2 {
			t.Errorf("%s: %d trials", name, count)
		}
	}
}

func TestNextNumberOverwritesNoSkippedFile(t *testing.T) {
	run := saveRun(t, "first", func(*Trial) {})
	copyJSON(t, run.SummaryPath(1), run.SummaryPath(3), func(jsonObject) {})
	if number := expectSkipped(t, run, 2, "0003.json is a copy").NextTrialNumber(0); number != 4 {
		t.Errorf("got %d, expected 4", number)
	}
}
