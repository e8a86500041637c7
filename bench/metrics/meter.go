// Package metrics turns the producers' and consumers' results into a trial's histograms and rates.
//
// A record's latency starts at its scheduled time. It is measured if it was scheduled after the warm-up,
// however late it completes, so the records that a stall delays stay in the histograms.
package metrics

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// Window is the measured part of a trial.
type Window struct {
	// Until is audit.Never if the trial ends by count.
	From, Until audit.Micros
	// Rate is the records/s that the schedule, or else --max-rate, allows. It is 0 without either.
	Rate float64
	// ScheduleEnd is when the schedule of a paced trial ends, whether it is timed or counted.
	ScheduleEnd audit.Micros
}

// Meter is safe for concurrent use. Callers report whole batches, so its one lock is seldom taken.
type Meter struct {
	// OnInterval, if it is set before the load starts, is called by LogInterval.
	OnInterval func(Interval)

	mu     sync.Mutex
	window Window

	ack, endToEnd, commit     *intervalHistogram
	transactionOpen, lateness *hdr.Histogram
	commitPeriod              *hdr.Histogram
	phases                    []phase
	log                       *intervalLog

	records                 result.Records
	flow                    flow
	ackTrend, endToEndTrend trend
	lastConsumedAt          audit.Micros
	requests                requestTimes
	ackTimes                ackTimes
	stages                  *stages
	recentStages            recentStages
	profile                 *profileMeter // nil at a constant rate
	sliceTotals             sliceTotals
	processing              processing
}

// phase is the latency of the records that were scheduled between two calls of StartPhase.
type phase struct {
	from          audit.Micros
	ack, endToEnd *hdr.Histogram
}

// New returns a meter for a trial whose records groupCount consumer groups consume.
// It appends each second's histograms to log.
func New(window Window, groupCount int, log io.Writer) *Meter {
	return &Meter{
		window:          window,
		ack:             newIntervalHistogram(result.AckTag),
		endToEnd:        newIntervalHistogram(result.EndToEndTag),
		commit:          newIntervalHistogram(result.CommitTag),
		transactionOpen: result.NewHDR(),
		commitPeriod:    result.NewHDR(),
		lateness:        result.NewHDR(),
		log:             &intervalLog{writer: hdr.NewHistogramLogWriter(log)},
		stages:          newStages(groupCount),
		processing:      processing{countsByGroup: make([]int64, groupCount)},
		flow:            flow{minLatency: audit.Never},
	}
}

// Window returns the measured part of the trial.
func (m *Meter) Window() Window {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.window
}

// EndWarmup starts the window of a trial whose warm-up is a number of records.
func (m *Meter) EndWarmup(at audit.Micros) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window.From = min(m.window.From, at)
}

// EndEarly ends the window at the given time, if that is earlier.
func (m *Meter) EndEarly(at audit.Micros) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window.Until = min(m.window.Until, at)
}

// StartPhase starts a phase: the records scheduled from at onwards are also recorded in its own histograms.
func (m *Meter) StartPhase(at audit.Micros) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.phases = append(m.phases, phase{at, result.NewHDR(), result.NewHDR()})
}

func (m *Meter) findPhase(scheduledAt audit.Micros) *phase {
	for i := len(m.phases) - 1; i >= 0; i-- {
		if m.phases[i].from <= scheduledAt {
			return &m.phases[i]
		}
	}
	return nil
}

// OnBatchComplete records a batch whose outcome is known.
func (m *Meter) OnBatchComplete(r *audit.BatchResult) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.countOutcome(r.Outcome, r.Count)
	m.flow.add(r, m.window.From)
	if m.profile != nil {
		m.profile.addBatch(r)
	}
	if r.Outcome != audit.Acked {
		return
	}
	for _, span := range r.Spans {
		if span.ScheduledAt < m.window.From {
			continue
		}
		count := int64(span.Count)
		recordLatency(m.ack.current, r.CompletedAt-span.ScheduledAt, count)
		recordLatency(m.lateness, span.AppendedAt()-max(span.ScheduledAt, r.ResumedAt), count)
		if p := m.findPhase(span.ScheduledAt); p != nil {
			recordLatency(p.ack, r.CompletedAt-span.ScheduledAt, count)
		}
		m.ackTrend.add(span.ScheduledAt-m.window.From, r.CompletedAt-span.ScheduledAt, count)
	}
	m.ackTimes.add(r)
	m.requests.add(r, m.window.ScheduleEnd)
	m.stages.addBatch(r, m.window.From)
}

// MarkFlushed records when the brokers had read everything that acks=0 wrote to the sockets, and
// returns how long that was after the last write.
func (m *Meter) MarkFlushed(at audit.Micros) audit.Micros {
	m.mu.Lock()
	defer m.mu.Unlock()
	flushTime := at - m.flow.lastAck
	m.flow.lastAck, m.flow.lastOutcome = at, at
	return flushTime
}

// FindResumeTime returns the time at which the producers continue after a pause, once the records of the slice from
// start to end have their outcomes.
//
// If those outcomes came after end only because of the path delay, the next records would not have waited for them, and
// the schedule continues at end. Otherwise there was a backlog, and the next slice starts as late as it drained.
// In a closed loop that time is always work of the cluster.
func (m *Meter) FindResumeTime(start, end audit.Micros) audit.Micros {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A record can wait one round trip for a request slot, and another for its response. The limit keeps a stall
	// that delayed every record so far from counting as a round trip.
	pathDelay := 2 * min(m.flow.minLatency, (end-start)/4)
	if isPaced := m.window.ScheduleEnd > 0; isPaced && m.flow.lastOutcome <= end+pathDelay {
		return end
	}
	return max(end, m.flow.lastOutcome)
}

// PhaseP99 returns the P99 so far, in milliseconds, of a phase's end-to-end latency or else of its ack latency.
func (m *Meter) PhaseP99(index int) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.phases[index]
	return cmp.Or(result.Percentile(p.endToEnd, 99), result.Percentile(p.ack, 99))
}

// AddUnsent counts records that were scheduled and never appended to a batch.
func (m *Meter) AddUnsent(count int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.countOutcome(audit.Unsent, count)
}

func (m *Meter) countOutcome(outcome audit.Outcome, n int64) {
	switch outcome {
	case audit.Acked:
		m.records.Acked += n
	case audit.Failed:
		m.records.Failed += n
	case audit.Unknown:
		m.records.Unknown += n
	case audit.Aborted:
		m.records.Aborted += n
	case audit.Unsent:
		m.records.Unsent += n
		return
	}
	m.records.Sent += n
}

// Records returns the counts by outcome so far.
func (m *Meter) Records() result.Records {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records
}

// OnTransactionCommit records how long a committed transaction took to open and to commit, and its period.
func (m *Meter) OnTransactionCommit(at, transactionOpen, commit, period audit.Micros) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if at >= m.window.From {
		recordLatency(m.transactionOpen, transactionOpen, 1)
		recordLatency(m.commit.current, commit, 1)
		recordLatency(m.commitPeriod, period, 1)
	}
}

// OnRecordsConsumed records the latency of records that a group received together. spans lists the same records as ranges.
func (m *Meter) OnRecordsConsumed(group int, at audit.Micros, ranges []audit.SequenceRange, spans []audit.Span) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, span := range spans {
		if span.ScheduledAt < m.window.From {
			continue
		}
		count := int64(span.Count)
		recordLatency(m.endToEnd.current, at-span.ScheduledAt, count)
		if p := m.findPhase(span.ScheduledAt); p != nil {
			recordLatency(p.endToEnd, at-span.ScheduledAt, count)
		}
		m.endToEndTrend.add(span.ScheduledAt-m.window.From, at-span.ScheduledAt, count)
		m.lastConsumedAt = max(m.lastConsumedAt, at)
	}
	if m.profile != nil {
		m.profile.addConsumed(at, spans)
	}
	for _, sequences := range ranges {
		m.stages.addDelivery(group, sequences, at)
	}
}

// recordLatency clamps latency, because the library drops a value outside its range.
func recordLatency(h *hdr.Histogram, latency audit.Micros, count int64) {
	const limit = audit.Micros(result.MaxLatency / time.Microsecond)
	_ = h.RecordValues(int64(min(max(latency, 0), limit)), count)
}

// Snapshot is everything that a meter measured.
type Snapshot struct {
	Records result.Records
	Latency result.Latencies
	// Phases has the ack and end-to-end latency of each phase.
	Phases      []result.Latencies
	Stages      *result.Stages
	RateProfile *result.RateProfile
	Throughput  Throughput
	// ProcessedPerSec is the rate of one consumer group during the window, or 0 without a processing time.
	ProcessedPerSec float64
	// Seconds is the length of the window.
	Seconds float64
	// LogicalSize and WireSize are the mean bytes of a record acknowledged after the warm-up.
	LogicalSize, WireSize float64
	// Producers is the backlog from scheduled to acknowledged, and Consumers the one from acknowledged to consumed.
	Producers, Consumers Backlog
	// LongestAckGap is the longest time that a record waited without any acknowledgement in its partition.
	LongestAckGap audit.Micros
}

// Snapshot summarizes a finished trial. It must follow the last call of LogInterval, which writes the totals without the lock.
func (m *Meter) Snapshot() (Snapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs error
	summarize := func(h *hdr.Histogram) *result.Histogram {
		summary, err := result.Summarize(h)
		errs = errors.Join(errs, err)
		return summary
	}
	end := m.flow.getWindowEnd(m.window)
	length := max(end-min(m.window.From, end), 1)
	r := Snapshot{
		Records: m.records,
		Latency: result.Latencies{
			Ack: summarize(m.ack.total), EndToEnd: summarize(m.endToEnd.total), Commit: summarize(m.commit.total),
			TransactionOpen: summarize(m.transactionOpen), CommitPeriod: summarize(m.commitPeriod), Lateness: summarize(m.lateness),
		},
		Stages:        m.stages.summarize(),
		Throughput:    m.flow.computeThroughput(m.window),
		Seconds:       length.Seconds(),
		LongestAckGap: m.ackTimes.longestGap,
	}
	if p := &m.processing; p.pollLatency != nil {
		r.Latency.Poll, r.ProcessedPerSec = summarize(p.pollLatency), p.computeRate(m.window)
	}
	if m.profile != nil {
		r.RateProfile = m.profile.summarize(summarize, audit.Micros(m.commitPeriod.ValueAtPercentile(99)))
	}
	r.Producers, r.Consumers = m.describeBacklogs()
	if acked := float64(m.flow.records); acked > 0 {
		r.LogicalSize, r.WireSize = float64(m.flow.logicalBytes)/acked, float64(m.flow.wireBytes)/acked
	}
	for _, p := range m.phases {
		r.Phases = append(r.Phases, result.Latencies{Ack: summarize(p.ack), EndToEnd: summarize(p.endToEnd)})
	}
	return r, errs
}

func (m *Meter) describeBacklogs() (producers, consumers Backlog) {
	f, roundTrip := &m.flow, m.requests.getFixedRoundTrip().Seconds()
	// A record can wait one round trip for a request slot, and another for its response. In a transaction it
	// can wait for the previous transaction's requests and commit, and then for its own.
	roundTrips := 2.0
	if m.commit.total.TotalCount() > 0 {
		roundTrips = 5
	}
	producers = Backlog{
		Trend: m.ackTrend.computeQuarters(m.window), DrainSeconds: max(f.lastOutcome-f.lastScheduledAt, m.requests.longestAtEnd).Seconds(),
		PathDelaySeconds: roundTrips * roundTrip, AbandonedCount: m.records.Unsent,
	}
	consumers = Backlog{Trend: m.endToEndTrend.computeQuarters(m.window), DrainSeconds: (m.lastConsumedAt - f.lastAck).Seconds(), PathDelaySeconds: 2 * roundTrip}
	for quarter, ackLatency := range producers.Trend.Latency {
		consumers.Trend.Latency[quarter] -= ackLatency
	}
	return producers, consumers
}
