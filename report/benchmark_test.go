package report

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

var keepDir = flag.String("keep", "", "leave the benchmarks' synthetic runs in this `directory`, to time the command on them")

// runSize describes a synthetic run: the reference run's ten rows at each combination of batch size and linger.
type runSize struct {
	name                                 string
	batchSizes, lingers, repeats, length int
}

var runSizes = []runSize{
	{"1000-trials", 5, 4, 5, 60},
	{"10000-trials", 20, 10, 5, 60},
	{"10000-rows", 40, 25, 1, 60},
	{"8-hours", 1, 1, 1, 8 * 3600},
}

// BenchmarkSavedRuns loads saved runs and presents them in each format, as the commands do.
func BenchmarkSavedRuns(b *testing.B) {
	for _, s := range runSizes {
		b.Run(s.name, func(b *testing.B) {
			dir := filepath.Join(cmp.Or(*keepDir, b.TempDir()), s.name)
			before, after := s.save(b, filepath.Join(dir, "before"), "none"), s.save(b, filepath.Join(dir, "after"), "zstd")
			for _, format := range []Format{Table, JSON, CSV, Markdown, HTML, HLog} {
				b.Run(string(format), func(b *testing.B) {
					for b.Loop() {
						if err := newReport(b, loadRun(b, before)).Write(io.Discard, format); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			b.Run("compare", func(b *testing.B) {
				for b.Loop() {
					render(b, must(Compare(loadRun(b, before), []*result.Run{loadRun(b, after)}, Options{}))(b), Table)
				}
			})
		})
	}
}

func loadRun(tb testing.TB, dir string) *result.Run {
	run, damaged, err := result.Load(dir)
	if err := errors.Join(append(damaged, err)...); err != nil {
		tb.Fatal(err)
	}
	return run
}

// save writes the run into dir, unless it was kept there, and returns dir.
func (s runSize) save(tb testing.TB, dir, compression string) string {
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	run := loadRun(tb, "../results/reference")
	rows := xslices.Filter(run.Trials, func(t result.Trial) bool { return t.Round == 1 })
	if s.length > 3600 {
		rows = rows[len(rows)-1:]
	}
	run.Dir, run.Trials, run.Planned = dir, nil, 0
	run.Axes = xslices.Map(run.Axes, func(a result.Axis) result.Axis { a.Values = nil; return a })
	if err := run.Save(); err != nil {
		tb.Fatal(err)
	}
	random := rand.New(rand.NewPCG(uint64(compression[0]), 1))
	// Trials share a few recordings, since each takes long to make.
	recordings := make([]recording, min(20, len(rows)*s.repeats))
	for i := range recordings {
		recordings[i] = newRecording(tb, random, s.length, filepath.Join(dir, fmt.Sprint("recording-", i)))
	}
	for round := range s.repeats {
		for n := range s.batchSizes * s.lingers {
			for _, t := range rows {
				batch, linger, r := 4096*(1+n/s.lingers), n%s.lingers, recordings[random.IntN(len(recordings))]
				t.Settings, t.Numbers = maps.Clone(t.Settings), maps.Clone(t.Numbers)
				maps.Copy(t.Settings, result.Settings{"batch-size": fmt.Sprint(batch), "linger": fmt.Sprint(linger, "ms"), "compression": compression})
				t.Numbers["batch-size"], t.Numbers["linger"] = float64(batch), float64(linger)
				t.Number, t.Round, t.MeasuredSeconds, t.Series = len(run.Trials)+1, round+1, float64(s.length), r.series
				t.Latency.Ack, t.Latency.EndToEnd = r.totals[0], r.totals[1]
				t.Records = result.Records{Sent: r.totals[0].Count, Acked: r.totals[0].Count}
				t.Consumption = &result.Consumption{Records: r.totals[1].Count}
				t.Throughput.RecordsPerSec *= math.Exp(0.05 * random.NormFloat64())
				if err := errors.Join(run.AddTrial(t), os.Link(r.log, run.LogPath(t.Number))); err != nil {
					tb.Fatal(err)
				}
			}
		}
	}
	return dir
}

// recording is a trial's log, and the series and the ack and end-to-end latencies that it adds up to.
type recording struct {
	log    string
	series []result.Point
	totals [2]*result.Histogram
}

// newRecording builds each second from one of ten histograms of 50,000 log-normal latencies.
func newRecording(tb testing.TB, random *rand.Rand, seconds int, path string) recording {
	kinds, median := make([]*hdr.Histogram, 10), 5000*math.Exp(0.1*random.NormFloat64())
	for i := range kinds {
		kinds[i] = result.NewHDR()
		for range 50_000 {
			_ = kinds[i].RecordValue(int64(median * math.Exp(0.6*random.NormFloat64()))) // far below the limit of an hour
		}
	}
	encoded := xslices.Map(kinds, func(h *hdr.Histogram) *result.Histogram { return must(result.Summarize(h))(tb) })
	var log bytes.Buffer
	totals := [2]*hdr.Histogram{result.NewHDR(), result.NewHDR()}
	for second := range seconds {
		for i, tag := range []string{result.AckTag, result.EndToEndTag} {
			kind := random.IntN(len(kinds))
			totals[i].Merge(kinds[kind])
			fmt.Fprintf(&log, "Tag=%s,%d.000000,1.000000,%f,%s\n", tag, second, encoded[kind].Max/1000, encoded[kind].HDR)
		}
	}
	if err := os.WriteFile(path, log.Bytes(), 0o644); err != nil {
		tb.Fatal(err)
	}
	return recording{
		log: path, series: must(result.BuildSeries(&log, float64(seconds), 1))(tb),
		totals: [2]*result.Histogram{must(result.Summarize(totals[0]))(tb), must(result.Summarize(totals[1]))(tb)},
	}
}
