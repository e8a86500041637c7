package metrics

import (
	"cmp"
	"math"
	"sort"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

const (
	// A profileMeter has at most maxBinCount bins, of at least minBinWidth.
	maxBinCount, minBinWidth = 10_000, audit.Micros(10_000)
	// After a burst, a record is late if its latency exceeds twice the baseline plus burstLateMargin.
	burstLateMargin = audit.Micros(50_000)
)

// profileMeter measures the segments of a rate profile, and the recovery from its bursts.
type profileMeter struct {
	outline *result.RateProfile
	// countScheduled returns the number of records that are scheduled before a second of the clock.
	countScheduled           func(second float64) float64
	from, until, plannedWait audit.Micros
	groupCount               int64
	segments                 []segmentMeter
	// bins divide the clock from 0 to until. The last one also has everything later.
	bins     []bin
	binWidth audit.Micros
}

type segmentMeter struct {
	until         audit.Micros
	ackedCount    int64
	ack, endToEnd *hdr.Histogram
}

type bin struct {
	// These count the records that had an outcome, were acknowledged and were consumed during the bin.
	completedCount, ackedCount, consumedCount int64
	// These describe the records that were scheduled during the bin.
	maxLatency, lastCompletedAt audit.Micros
}

// MeasureProfile makes the meter complete outline, for Snapshot. It must precede the load. plannedWait is the
// longest time that the settings, such as linger.ms, make a record wait.
func (m *Meter) MeasureProfile(outline *result.RateProfile, countScheduled func(second float64) float64, plannedWait audit.Micros) {
	p := &profileMeter{
		outline: outline, countScheduled: countScheduled, plannedWait: plannedWait,
		from: m.window.From, until: m.window.Until, groupCount: int64(len(m.stages.groups)),
	}
	p.binWidth = max(minBinWidth, p.until/maxBinCount)
	p.bins = make([]bin, p.until/p.binWidth+1)
	for _, segment := range outline.Segments {
		p.segments = append(p.segments, segmentMeter{until: p.toClock(segment.Until), ack: result.NewHDR(), endToEnd: result.NewHDR()})
	}
	m.profile, m.window.Rate = p, 0 // the records have no constant interval
}

func (p *profileMeter) toClock(second float64) audit.Micros {
	return p.from + audit.Micros(math.Round(second*1e6))
}

func (p *profileMeter) getBin(at audit.Micros) *bin {
	return &p.bins[min(int(max(at, 0)/p.binWidth), len(p.bins)-1)]
}

// findSegment returns the index of the segment that contains at, or -1 outside the window.
func (p *profileMeter) findSegment(at audit.Micros) int {
	index := sort.Search(len(p.segments), func(i int) bool { return p.segments[i].until > at })
	if at < p.from || index == len(p.segments) {
		return -1
	}
	return index
}

func (p *profileMeter) addBatch(r *audit.BatchResult) {
	completedIn := p.getBin(r.CompletedAt)
	if completedIn.completedCount += r.Count; r.Outcome != audit.Acked {
		return
	}
	completedIn.ackedCount += r.Count
	if index := p.findSegment(r.CompletedAt); index >= 0 {
		p.segments[index].ackedCount += r.Count
	}
	p.addLatencies(r.Spans, r.CompletedAt, func(s *segmentMeter) *hdr.Histogram { return s.ack })
}

func (p *profileMeter) addConsumed(at audit.Micros, spans []audit.Span) {
	for _, span := range spans {
		p.getBin(at).consumedCount += int64(span.Count)
	}
	p.addLatencies(spans, at, func(s *segmentMeter) *hdr.Histogram { return s.endToEnd })
}

func (p *profileMeter) addLatencies(spans []audit.Span, completedAt audit.Micros, getHistogram func(*segmentMeter) *hdr.Histogram) {
	for _, span := range spans {
		if index := p.findSegment(span.ScheduledAt); index >= 0 {
			latency, b := completedAt-span.ScheduledAt, p.getBin(span.ScheduledAt)
			recordLatency(getHistogram(&p.segments[index]), latency, int64(span.Count))
			b.maxLatency, b.lastCompletedAt = max(b.maxLatency, latency), max(b.lastCompletedAt, completedAt)
		}
	}
}

// summarize completes a copy of the outline. summarizeHistogram is result.Summarize without its error.
func (p *profileMeter) summarize(summarizeHistogram func(*hdr.Histogram) *result.Histogram, commitPeriod audit.Micros) *result.RateProfile {
	profile := p.outline.Clone()
	for i, measured := range p.segments {
		segment := &profile.Segments[i]
		segment.AchievedRate = float64(measured.ackedCount) / (segment.Until - segment.From)
		segment.Latency = result.Latencies{Ack: summarizeHistogram(measured.ack), EndToEnd: summarizeHistogram(measured.endToEnd)}
	}
	p.addBacklogs(profile.Segments)
	lateThreshold := burstLateMargin + 2*p.findBaseline(profile, commitPeriod)
	for i := range profile.Bursts {
		burst, deadline := &profile.Bursts[i], p.until
		if i+1 < len(profile.Bursts) {
			deadline = p.toClock(profile.Bursts[i+1].From)
		}
		end := p.toClock(burst.Until)
		recoveredAt := p.findRecoveryTime(p.toClock(burst.From), end, lateThreshold)
		burst.RecoverySeconds, burst.Recovered = (min(recoveredAt, deadline) - end).Seconds(), recoveredAt < deadline
	}
	return profile
}

// findBaseline returns the latency without a backlog: the lowest P50 of the segments before the first burst. As there
// may be none, it is at least the latency of the fastest bin plus the waits that are not queueing.
func (p *profileMeter) findBaseline(profile *result.RateProfile, commitPeriod audit.Micros) audit.Micros {
	var fastest, lowestP50 audit.Micros
	for _, b := range p.bins {
		if b.maxLatency > 0 {
			fastest = min(cmp.Or(fastest, audit.Never), b.maxLatency)
		}
	}
	for _, segment := range profile.Segments {
		if latency := segment.Latency.Primary(); latency != nil && len(profile.Bursts) > 0 && segment.Until <= profile.Bursts[0].From {
			lowestP50 = min(cmp.Or(lowestP50, audit.Never), audit.Micros(1000*latency.P50))
		}
	}
	return max(lowestP50, fastest+p.plannedWait+commitPeriod)
}

// addBacklogs samples the backlog and the lag at the end of each bin.
func (p *profileMeter) addBacklogs(segments []result.Segment) {
	var total bin
	for i, b := range p.bins[:len(p.bins)-1] {
		total.completedCount += b.completedCount
		total.ackedCount += b.ackedCount
		total.consumedCount += b.consumedCount
		end := audit.Micros(i+1) * p.binWidth
		if index := p.findSegment(end - 1); index >= 0 {
			segment := &segments[index]
			segment.MaxBacklog = max(segment.MaxBacklog, int64(p.countScheduled(end.Seconds()))-total.completedCount)
			if p.groupCount > 0 {
				segment.MaxLag = max(segment.MaxLag, total.ackedCount-total.consumedCount/p.groupCount)
			}
		}
	}
}

// findRecoveryTime returns the first time from end on at which no late record that was scheduled since start is
// outstanding. A later stall is therefore not attributed to the burst.
func (p *profileMeter) findRecoveryTime(start, end, lateThreshold audit.Micros) audit.Micros {
	recoveredAt := end
	for at := start; at <= min(recoveredAt, p.until); at += p.binWidth {
		if b := p.getBin(at); b.maxLatency > lateThreshold {
			recoveredAt = max(recoveredAt, b.lastCompletedAt)
		}
	}
	return recoveredAt
}
