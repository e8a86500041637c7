package analysis

import (
	"math"
	"os"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
)

const (
	maxHeatmapColumns = 120
	bucketsPerDecade  = 6
	// minBucketMicros puts all shorter latencies into one bucket.
	minBucketMicros = 10
)

// LatencyBucket identifies a range of latencies. The ranges have equal width on a logarithmic scale.
type LatencyBucket int

// GetLowerMillis returns the start of b, which is the end of b - 1.
func (b LatencyBucket) GetLowerMillis() float64 {
	return math.Pow(10, float64(b)/bucketsPerDecade) / 1000
}

// HeatmapColumn is the latency distribution of one step of a trial. Its times are seconds after the warm-up.
type HeatmapColumn struct {
	From, Until float64
	Total       int64
	Counts      map[LatencyBucket]int64
}

// ReadHeatmap returns the steps of t that have samples of l. It returns nil if t's histogram log is missing or
// incomplete, as in a run that was copied without its logs.
func ReadHeatmap(run *result.Run, t *result.Trial, l *Latency) (columns []HeatmapColumn) {
	log, err := os.Open(run.LogPath(t.Number))
	if err != nil {
		return nil
	}
	defer log.Close()
	stepSeconds := math.Ceil(max(t.MeasuredSeconds, t.Throughput.Seconds) / maxHeatmapColumns)
	firstMillis, total := int64(math.MaxInt64), int64(0)
	for reader := hdr.NewHistogramLogReader(log); ; {
		h, err := reader.NextIntervalHistogram()
		if err != nil || h == nil {
			break
		}
		if firstMillis = min(firstMillis, h.StartTimeMs()); h.Tag() != l.Key || h.TotalCount() == 0 {
			continue
		}
		from, until := float64(h.StartTimeMs()-firstMillis)/1000, float64(h.EndTimeMs()-firstMillis)/1000
		if len(columns) == 0 || until-columns[len(columns)-1].From > stepSeconds+0.5 {
			columns = append(columns, HeatmapColumn{From: from, Counts: map[LatencyBucket]int64{}})
		}
		column := &columns[len(columns)-1]
		column.Until, column.Total, total = until, column.Total+h.TotalCount(), total+h.TotalCount()
		for _, bar := range h.Distribution() {
			if bar.Count > 0 {
				column.Counts[LatencyBucket(bucketsPerDecade*math.Log10(float64(max(bar.To, minBucketMicros))))] += bar.Count
			}
		}
	}
	if h := l.GetHistogram(t); h == nil || h.Count != total {
		return nil
	}
	return columns
}
