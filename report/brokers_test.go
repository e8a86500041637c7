package report

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
)

func TestBrokerFiguresReachEveryFormat(t *testing.T) {
	run := runSpec{modes: []config.Mode{config.ModeAcksAll}, rates: []string{"max"}, edit: func(trial *result.Trial) {
		trial.Throughput.RecordsPerSec, trial.Throughput.Seconds = 250_000, 2
		trial.BrokerMetrics = &result.BrokerMetrics{BrokerCount: 2, Seconds: 2, Notes: []string{"A figure is missing."}}
		for id := range int32(2) {
			trial.BrokerMetrics.Brokers = append(trial.BrokerMetrics.Brokers, result.BrokerUsage{ID: id + 1, Seconds: 2, Counters: result.BrokerCounters{
				result.CPUSeconds: float64(trial.Round), result.BytesIn: 1e6, result.ReplicationBytesIn: 2e6,
				result.ProduceRequests: 100, result.RemoteMillis: 725, result.HandlerIdleSeconds: 1.5,
			}})
		}
		times := func(mean float64) result.ProbeTimes { return result.ProbeTimes{Count: 9, Min: mean, Mean: mean} }
		trial.Probes = &result.Probes{Brokers: []result.BrokerProbes{{ID: 2, TCPMillis: 1, NoLog: times(1.5), AcksLeader: times(4), AcksAll: times(10)}}}
	}}.buildRun(t)
	r := newReport(t, run)
	checkPhrases(t, render(t, r, Table), "CPU-seconds MB in acks=all max 8.00 (4.00 to 12.0) 12.0", "A figure is missing.", "NOT MB out", "NOT Each broker")
	checkPhrases(t, render(t, must(New([]*result.Run{run}, Options{Stages: true}))(t), Table), "Each broker", "1.00 0.50 2.50 6.00", "7.25", "75%")
	checkPhrases(t, render(t, r, JSON), `"broker_cost": { "cpu_seconds_per_million_records": 8, "bytes_in_per_million_records": 12000000 }`)
	checkPhrases(t, render(t, r, CSV), "broker_cpu_seconds_per_million_records", ",8,12000000,")
}

func TestHeatmapShowsWhenRecordsWereSlow(t *testing.T) {
	run := runSpec{modes: []config.Mode{config.ModeAcksAll}, rates: []string{"max"}, repeats: 1}.buildRun(t)
	trial, total := &run.Trials[0], result.NewHDR()
	path := run.LogPath(trial.Number)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	log := must(os.Create(path))(t)
	defer log.Close()
	latencyMicros := []int64{2_000, 300_000, 2_000}
	for second, micros := range latencyMicros {
		h := result.NewHDR()
		h.SetTag(result.EndToEndTag)
		h.SetStartTimeMs(int64(second+1) * 1000)
		h.SetEndTimeMs(int64(second+2) * 1000)
		if err := cmp.Or(h.RecordValues(micros, 50), hdr.NewHistogramLogWriter(log).OutputIntervalHistogram(h)); err != nil {
			t.Fatal(err)
		}
		total.Merge(h)
	}
	if columns := analysis.ReadHeatmap(run, trial, analysis.EndToEnd); columns != nil {
		t.Errorf("a log without the trial's samples gave %v", columns)
	}

	trial.Latency.EndToEnd = must(result.Summarize(total))(t)
	columns := analysis.ReadHeatmap(run, trial, analysis.EndToEnd)
	if len(columns) != len(latencyMicros) {
		t.Fatalf("got %v", columns)
	}
	for second, column := range columns {
		for bucket, count := range column.Counts {
			millis := float64(latencyMicros[second]) / 1000
			if column.From != float64(second) || count != 50 || millis < bucket.GetLowerMillis() || millis >= (bucket+1).GetLowerMillis() {
				t.Errorf("second %d: got %+v", second, column)
			}
		}
	}
	checkPhrases(t, render(t, newReport(t, run), HTML), "End-to-end latency heatmap")
}
