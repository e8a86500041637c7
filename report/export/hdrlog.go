package export

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

var errNoLatency = errors.New("no trial measured a latency, so there is no .hlog to write")

// writeHDRLogs saves one log for each row and latency in its run's directory, and writes the paths to w.
func writeHDRLogs(dataset *analysis.Dataset, w io.Writer) error {
	saved := 0
	descriptions := map[*analysis.ReferencePeak]string{}
	for i, peak := range dataset.ReferencePeaks {
		descriptions[&dataset.ReferencePeaks[i]] = peak.String()
	}
	for _, run := range dataset.Runs {
		for i, r := range dataset.FilterRows(run) {
			for _, l := range xslices.Filter(analysis.RecordLatencies, r.HasLatency) {
				name := fmt.Sprintf("%03d-%s.%s.hlog", i+1,
					textfmt.FileName(textfmt.JoinNonEmpty(" ", string(r.Mode), r.Variant, r.Settings.RateText())), l.Key)
				path := filepath.Join(run.Dir, "hlog", name)
				if err := saveHDRLog(r, path, l, descriptions[dataset.GetReferencePeak(r)]); err != nil {
					return fmt.Errorf("%s: %w", path, err)
				}
				if _, err := fmt.Fprintln(w, textfmt.Sanitize(path)); err != nil {
					return err
				}
				saved++
			}
		}
	}
	if saved == 0 {
		return errNoLatency
	}
	return nil
}

// saveHDRLog concatenates the repeats' intervals. The lines have no tag, since Java's tools skip tagged lines by
// default.
func saveHDRLog(r *analysis.Row, path string, l *analysis.Latency, note string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f) // it keeps its first error for Flush
	defer func() { err = errors.Join(err, out.Flush(), f.Close()) }()

	head := hdr.NewHistogramLogWriter(out)
	started := max(0, r.Trials[0].Started.Unix()) * 1000 // the library drops the milliseconds of a base time
	if err := errors.Join(
		head.OutputLogFormatVersion(),
		head.OutputComment(textfmt.Sanitize(textfmt.JoinNonEmpty(". ",
			fmt.Sprintf("%s latency of %s, in microseconds: read with -outputValueUnitRatio 1000",
				l.Name, r.DeliveryErrors.AppendTo(r.FullName())), note))),
		head.OutputStartTime(started), head.OutputBaseTime(started), head.OutputLegend(),
	); err != nil {
		return err
	}
	var end float64
	for _, t := range xslices.Filter(r.Trials, func(t *result.Trial) bool { return l.GetHistogram(t) != nil }) {
		startSeconds, total := end, l.GetHistogram(t)
		end += t.MeasuredSeconds
		write := func(i interval) error {
			end = max(end, startSeconds+i.start+i.seconds)
			_, err := fmt.Fprintf(out, "%f,%f,%s,%s\n", startSeconds+i.start, i.seconds, i.maxValue, i.encoded)
			return err
		}
		if log := r.Run.LogPath(t.Number); countSamples(log, l.Key) == total.Count {
			err = forEachInterval(log, l.Key, write)
		} else {
			// Runs are often copied without their logs. The trial's total gives the same percentiles.
			err = write(interval{0, t.MeasuredSeconds, textfmt.Decimal(total.Max / 1000), total.HDR})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// interval is one line of a log. Its histogram stays encoded: the library's reader and writer would
// decode those of every tag and compress each again, which takes seven times as long.
type interval struct {
	start, seconds    float64
	maxValue, encoded string
}

// forEachInterval calls visit for each line of a trial's log that has tag.
func forEachInterval(path, tag string, visit func(interval) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	const maxLineBytes = 1 << 20
	lines := bufio.NewScanner(f)
	for lines.Buffer(nil, maxLineBytes); lines.Scan(); {
		fields := strings.Split(lines.Text(), ",")
		if len(fields) != 5 || fields[0] != "Tag="+tag {
			continue
		}
		start, startErr := strconv.ParseFloat(fields[1], 64)
		seconds, secondsErr := strconv.ParseFloat(fields[2], 64)
		if err := cmp.Or(startErr, secondsErr); err != nil {
			return err
		}
		if err := visit(interval{start, seconds, fields[3], fields[4]}); err != nil {
			return err
		}
	}
	return lines.Err()
}

// countSamples returns the number of samples with tag in a trial's log, or 0 if the log cannot be read.
func countSamples(path, tag string) (samples int64) {
	if forEachInterval(path, tag, func(i interval) error {
		h, err := hdr.Decode([]byte(i.encoded))
		if err == nil {
			samples += h.TotalCount()
		}
		return err
	}) != nil {
		return 0
	}
	return samples
}
