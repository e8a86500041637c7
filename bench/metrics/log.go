package metrics

import (
	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// intervalHistogram is a latency that is recorded per interval as well as in total.
type intervalHistogram struct {
	tag string
	// current receives new samples. It is swapped with spare so that encoding never holds the lock.
	current, spare, total *hdr.Histogram
}

func newIntervalHistogram(tag string) *intervalHistogram {
	return &intervalHistogram{tag, result.NewHDR(), result.NewHDR(), result.NewHDR()}
}

type intervalLog struct {
	writer  *hdr.HistogramLogWriter
	started bool
	last    audit.Micros
}

// LogInterval appends the histograms since the last call to the log. One goroutine calls it each
// second, and once more when the trial is over.
func (m *Meter) LogInterval(clock audit.Clock) error {
	all := []*intervalHistogram{m.ack, m.endToEnd, m.commit}
	m.mu.Lock()
	now, from := max(clock.Now(), m.log.last), m.window.From // a clock may resume before the last interval ended
	// Time in which only the consumers run would look like a drop in throughput.
	acksUntil := min(now, max(m.window.Until, m.flow.lastAck))
	if now <= from {
		m.mu.Unlock()
		return nil
	}
	for _, l := range all {
		l.current, l.spare = l.spare, l.current
	}
	m.mu.Unlock()

	log := m.log
	if !log.started {
		log.started, log.last = true, from
		if err := result.BeginLog(log.writer, clock.Start.Add(from.Duration())); err != nil {
			return err
		}
	}
	if m.OnInterval != nil {
		m.OnInterval(m.describeInterval(log.last, now))
	}
	for _, l := range all {
		// An interval without acknowledgements is also written, because it shows a stall.
		if l.spare.TotalCount() == 0 && l != m.ack {
			continue
		}
		l.total.Merge(l.spare)
		l.spare.SetTag(l.tag)
		l.spare.SetStartTimeMs(int64(log.last-from) / 1000)
		l.spare.SetEndTimeMs(int64(now-from) / 1000)
		if l == m.ack {
			l.spare.SetEndTimeMs(int64(max(acksUntil, log.last)-from) / 1000)
		}
		if err := log.writer.OutputIntervalHistogram(l.spare); err != nil {
			return err
		}
		l.spare.Reset()
	}
	log.last = now
	return nil
}
