package result

import (
	"fmt"
	"io"
	"math"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// MaxPoints bounds a trial's time series, however long the trial.
const MaxPoints = 240

// BuildSeries downsamples a trial's HDR log to at most MaxPoints points. seconds is the log's approximate duration,
// and groups the number of consumer groups.
func BuildSeries(log io.Reader, seconds float64, groups int) ([]Point, error) {
	d, err := summarizeLog(log, seconds, groups)
	return d.series, err
}

// logSummary is the time series and the total histograms of an HDR log.
type logSummary struct {
	series        []Point
	ack, endToEnd *hdr.Histogram
}

// summarizeLog returns the intervals before the first invalid one, even with an error.
func summarizeLog(log io.Reader, seconds float64, groups int) (logSummary, error) {
	d := logSummary{ack: NewHDR(), endToEnd: NewHDR()}
	intervalsPerStep := int(math.Ceil((seconds + 2) / MaxPoints))
	ack, endToEnd := NewHDR(), NewHDR()
	var (
		intervals           int
		start, end          int64
		reader              = hdr.NewHistogramLogReader(log)
		firstStart, started = int64(0), false
	)
	finishStep := func() {
		d.ack.Merge(ack)
		d.endToEnd.Merge(endToEnd)
		p := Point{
			Second: float64(start-firstStart) / 1000, Seconds: float64(end-start) / 1000,
			Acked: ack.TotalCount(), AckP50: Percentile(ack, 50), AckP99: Percentile(ack, 99),
			Consumed: endToEnd.TotalCount(), EndToEndP50: Percentile(endToEnd, 50), EndToEndP99: Percentile(endToEnd, 99),
		}
		if groups > 0 {
			p.Lag = max(0, d.ack.TotalCount()-d.endToEnd.TotalCount()/int64(groups))
		}
		if p.Seconds > 0 {
			d.series = append(d.series, p)
		}
		ack.Reset()
		endToEnd.Reset()
		intervals = 0
	}
	for {
		h, err := reader.NextIntervalHistogram()
		if err != nil {
			finishStep()
			return d, fmt.Errorf("reading the histogram log: %w", err)
		} else if h == nil {
			finishStep()
			return d, nil
		}
		switch h.Tag() {
		case AckTag: // every interval begins with this one
			if !started {
				firstStart, started = h.StartTimeMs(), true
			}
			// The last interval is usually partial, and too short for a meaningful rate.
			if isPartial := h.EndTimeMs()-h.StartTimeMs() < 500; intervals >= intervalsPerStep && !isPartial && len(d.series) < MaxPoints-1 {
				finishStep()
			}
			if intervals++; intervals == 1 {
				start = h.StartTimeMs()
			}
			end = h.EndTimeMs()
			ack.Merge(h)
		case EndToEndTag:
			endToEnd.Merge(h)
		}
	}
}
