package workloads

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/workloads/traffic"
)

func writePayload(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "my events.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMeanSizeMatchesReportedThroughput(t *testing.T) {
	for _, workload := range []config.Workload{config.EndToEnd, config.Consume, config.Transform} {
		t.Run(string(workload), func(t *testing.T) {
			f, _ := newFakeFixture(t, workload, config.ModeIdempotent)
			f.Options.PayloadMonotonic = true
			f.Settings.Producers, f.Settings.Keys, f.Settings.Headers = 2, config.ZipfKeys, 1
			throughput := f.mustRun().Throughput
			expectBetween(t, "reported size / mean size", throughput.BytesPerSec/throughput.RecordsPerSec/f.Traffic.MeanSize(), 0.999, 1.001)
		})
	}
}

func TestClosedLoopStaysUnderByteLimit(t *testing.T) {
	const maxByteRate, largestSize = 20_000, 1000
	// A limit in records/s exceeds maxByteRate under every seed that draws more large records than the mean.
	payloadPath := writePayload(t, strings.Repeat("a\n", 99)+strings.Repeat("b", largestSize))
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f, _ := newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
			f.Settings.PayloadFile, f.Options.Seed, f.Options.MaxRate = payloadPath, seed, config.Rate{Bytes: maxByteRate}
			f.pace(0, 500*time.Millisecond)
			f.MaxRecordRate = must(traffic.New(f.Settings, f.Options, traffic.PayloadFiles{})).ConvertRate(f.Options.MaxRate, 0)
			sentCount, sentBytes := f.mustRun().Records.Sent, 0
			for records := f.Traffic.NewRecordGenerator(0, 1); sentCount > 0; sentCount-- {
				sentBytes += records.LogicalBytes()
				records.Advance()
			}
			expectBetween(t, "bytes sent", float64(sentBytes), 1, maxByteRate/2+largestSize)
		})
	}
}

func TestReportedSizeLeavesOutTheWarmup(t *testing.T) {
	f, _ := newDiscardFixture(t, discard.Config{}, config.ModeAcksLeader)
	f.Options.PayloadMonotonic, f.Options.WarmupRecords, f.Options.NumRecords = true, 100_000, 200_000
	f.Settings.BufferMemory = 64 << 10 // few records of the warm-up are outstanding when it ends
	throughput := f.mustRun().Throughput
	expectBetween(t, "reported size", throughput.BytesPerSec/throughput.RecordsPerSec, 5.95, 6.01)
}
