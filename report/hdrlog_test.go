package report

import (
	"bytes"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/cluster/local"
	"ackbench/bench/result"
)

// buildLoggedRun returns one row of three repeats. The first has its log, the second's is truncated, and the third has
// none.
func buildLoggedRun(t *testing.T) *result.Run {
	run := runSpec{modes: twoModes[1:], rates: []string{"50%"}, workload: "produce"}.buildRun(t)
	if err := run.Save(); err != nil {
		t.Fatal(err)
	}
	for i := range run.Trials {
		var out bytes.Buffer
		var seconds []*result.Histogram
		for second := range int64(4) {
			seconds = append(seconds, newLogNormalHistogram(t, float64(1+second)*float64(1+i), 517))
			second += second / 2 // nothing was timed in the third second
			for _, tag := range []string{"ack", "commit"} {
				h := must(seconds[len(seconds)-1].Decode())(t)
				h.SetTag(tag)
				h.SetStartTimeMs(1000 * second)
				h.SetEndTimeMs(1000 * (second + 1))
				if err := hdr.NewHistogramLogWriter(&out).OutputIntervalHistogram(h); err != nil {
					t.Fatal(err)
				}
			}
		}
		run.Trials[i].Latency.Ack = must(result.MergeHistograms(seconds...))(t)
		if i < 2 {
			if err := os.WriteFile(run.LogPath(i+1), out.Bytes()[:out.Len()/(i+1)], 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	return run
}

func TestHDRLogMatchesMergedHistogram(t *testing.T) {
	r := newReport(t, buildLoggedRun(t))
	path := strings.TrimSpace(render(t, r, HLog))
	if expected := filepath.Join(r.input.Runs[0].Dir, "hlog", "001-acks-all-50pct.ack.hlog"); path != expected {
		t.Fatalf("wrote %q, expected %q", path, expected)
	}
	total, spans := result.NewHDR(), [][2]int64{}
	log, started := hdr.NewHistogramLogReader(bytes.NewReader(must(os.ReadFile(path))(t))), r.input.Runs[0].Started.UnixMilli()
	for h := must(log.NextIntervalHistogram())(t); h != nil; h = must(log.NextIntervalHistogram())(t) {
		total.Merge(h)
		spans = append(spans, [2]int64{(h.StartTimeMs() - started) / 1000, (h.EndTimeMs() - started) / 1000})
	}
	if actual := must(result.Summarize(total))(t); *actual != *r.input.Rows[0].Merged.Latency.Ack {
		t.Errorf("the log holds %+v, and the row %+v", actual, r.input.Rows[0].Merged.Latency.Ack)
	}
	if expected := [][2]int64{{0, 1}, {1, 2}, {3, 4}, {4, 5}, {5, 8}, {8, 11}}; !slices.Equal(spans, expected) {
		t.Errorf("the intervals span the seconds %v, expected %v", spans, expected)
	}
}

func TestJavaReadsTheSamePercentiles(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Java")
	}
	r := newReport(t, buildLoggedRun(t))
	path, out := strings.TrimSpace(render(t, r, HLog)), filepath.Join(t.TempDir(), "out")
	java := must(local.NewToolCommand(t.Context(), local.DefaultVersion, "org.HdrHistogram.HistogramLogProcessor",
		"-i", path, "-o", out, "-csv", "-outputValueUnitRatio", "1000"))(t)
	if output, err := java.CombinedOutput(); err != nil {
		t.Fatal(errors.Join(err, errors.New(string(output))))
	}
	reader := csv.NewReader(bytes.NewReader(must(os.ReadFile(out))(t)))
	reader.Comment = '#'
	records := must(reader.ReadAll())(t)
	merged := r.input.Rows[0].Merged.Latency.Ack
	for name, expected := range map[string]float64{
		"Total_Count": float64(merged.Count), "Total_50%": merged.P50, "Total_99%": merged.P99, "Total_99.9%": merged.P999, "Total_Max": merged.Max,
	} {
		actual := records[len(records)-1][slices.Index(records[0], name)]
		if must(strconv.ParseFloat(actual, 64))(t) != expected {
			t.Errorf("Java's %s is %s, and ours %v", name, actual, expected)
		}
	}
}
