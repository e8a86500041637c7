package result

import (
	"errors"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// The tags of the histograms in a trial's log.
const (
	AckTag      = "ack"
	EndToEndTag = "end_to_end"
	CommitTag   = "commit"
)

// BeginLog writes the header of a trial's HDR log. The format truncates start to seconds, so the intervals' timestamps
// must be relative to zero.
func BeginLog(w *hdr.HistogramLogWriter, start time.Time) error {
	return errors.Join(
		w.OutputLogFormatVersion(),
		w.OutputComment("Values are microseconds. The warm-up is left out."),
		w.OutputStartTime(start.Truncate(time.Second).UnixMilli()),
		w.OutputLegend(),
	)
}
