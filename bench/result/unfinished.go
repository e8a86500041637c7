package result

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"math"
	"os"
)

const (
	// begunExtension is the extension of the file that describes a running trial.
	begunExtension = ".begun"
	// minUnfinishedSeconds is the measured time below which an unfinished trial is discarded.
	minUnfinishedSeconds = 5
	// maxLogLineBytes exceeds the size of any encoded histogram.
	maxLogLineBytes = 1 << 20
)

// NextTrialNumber returns a number above last for a new trial. It overwrites neither the log of an unfinished trial
// nor a file that Load skipped.
func (r *Run) NextTrialNumber(last int) int {
	for _, trials := range [][]Trial{r.Trials, r.Unfinished} {
		for _, t := range trials {
			last = max(last, t.Number)
		}
	}
	for number := last + 1; ; number++ {
		if _, err := os.Lstat(r.SummaryPath(number)); err != nil {
			return number
		}
	}
}

// BeginTrial saves a trial's settings before it starts, so that its log can be read after a crash.
// AddTrial or AbandonTrial must follow.
func (r *Run) BeginTrial(t Trial) error {
	t.Format = Format
	return WriteJSON(r.trialPath(t.Number, begunExtension), trialFile{r.ID, t})
}

// AbandonTrial ends a trial that will not finish. It adds the trial to Unfinished if it ran for at least
// minUnfinishedSeconds, and otherwise removes its files.
func (r *Run) AbandonTrial(t Trial) {
	if !r.recoverUnfinished(t) {
		_ = os.Remove(r.trialPath(t.Number, begunExtension))
		_ = os.Remove(r.LogPath(t.Number))
	}
}

// supersedes reports whether t is a finished run of the trial that was begun.
func (t Trial) supersedes(begun Trial) bool {
	return t.Number >= begun.Number && t.Round == begun.Round && maps.Equal(t.Settings, begun.Settings)
}

// recoverUnfinished adds a trial to Unfinished with the measurements in its log, if they cover minUnfinishedSeconds.
// They exclude the records that were still pending, and are not audited.
func (r *Run) recoverUnfinished(t Trial) (recovered bool) {
	log, err := os.Open(r.LogPath(t.Number))
	if err != nil {
		return false
	}
	defer log.Close()
	var seconds float64
	lines := bufio.NewScanner(io.NewSectionReader(log, 0, math.MaxInt64))
	for lines.Buffer(nil, maxLogLineBytes); lines.Scan(); {
		if bytes.HasPrefix(lines.Bytes(), []byte("Tag="+AckTag+",")) {
			seconds++
		}
	}
	d, _ := summarizeLog(log, seconds, t.Settings.GroupCount()) // a crash may truncate the last line; the earlier ones are valid
	if len(d.series) == 0 {
		return false
	}
	last := d.series[len(d.series)-1]
	t.MeasuredSeconds, t.Series = last.Second+last.Seconds, d.series
	t.Throughput.RecordsPerSec = float64(cmp.Or(d.ack.TotalCount(), d.endToEnd.TotalCount())) / t.MeasuredSeconds
	var ackErr, endToEndErr error
	t.Latency.Ack, ackErr = Summarize(d.ack)
	t.Latency.EndToEnd, endToEndErr = Summarize(d.endToEnd)
	if recovered = t.MeasuredSeconds >= minUnfinishedSeconds && t.Latency.Primary() != nil && cmp.Or(ackErr, endToEndErr) == nil; recovered {
		r.Unfinished = append(r.Unfinished, t)
	}
	return recovered
}
