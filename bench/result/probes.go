package result

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// Probes holds the response times of the low-rate requests that were sent beside the load, after the warm-up.
type Probes struct {
	// Brokers is sorted by ID.
	Brokers []BrokerProbes `json:"brokers,omitempty"`
	// Delays holds at most MaxProbeDelays delays. IsTruncated is set if there were more.
	Delays      []ProbeDelay `json:"delays,omitempty"`
	IsTruncated bool         `json:"delays_truncated,omitempty"`
	// ThrottledCount is the number of responses with a throttle time, and FailedCount that of failed probes.
	ThrottledCount int64 `json:"throttled,omitempty"`
	FailedCount    int64 `json:"failed,omitempty"`
}

// BrokerProbes holds the probes of one broker. A broker that only follows gets no writes.
type BrokerProbes struct {
	ID int32 `json:"id"`
	// Followers are the other replicas of the probe partition that the broker leads.
	Followers []int32 `json:"followers,omitempty"`
	// TCPMillis is the kernel's minimum round-trip time, or 0 if the operating system does not report it.
	TCPMillis  float64    `json:"tcp_rtt_ms,omitempty"`
	NoLog      ProbeTimes `json:"no_log,omitzero"`
	AcksLeader ProbeTimes `json:"acks_1,omitzero"`
	AcksAll    ProbeTimes `json:"acks_all,omitzero"`
}

// ProbeTimes summarizes the milliseconds from writing a probe to its response.
type ProbeTimes struct {
	Count int64   `json:"count"`
	Min   float64 `json:"min"`
	Mean  float64 `json:"mean"`
	// Typical is the mean of the times between the 25th and 75th percentiles.
	Typical float64 `json:"typical"`
}

// ProbeKind says what a probe waits for.
type ProbeKind string

// The kinds. Each waits for everything that the one before it does.
const (
	TimerProbe      ProbeKind = "timer"    // a timer in ackbench, which expires late if the process or its machine stalls
	NoLogProbe      ProbeKind = "no_log"   // an ApiVersions request
	AcksLeaderProbe ProbeKind = "acks_1"   // a Produce request with acks=1
	AcksAllProbe    ProbeKind = "acks_all" // a Produce request with acks=all
)

// GetTimes returns the times of a kind other than TimerProbe.
func (b *BrokerProbes) GetTimes(kind ProbeKind) *ProbeTimes {
	switch kind {
	case AcksLeaderProbe:
		return &b.AcksLeader
	case AcksAllProbe:
		return &b.AcksAll
	}
	return &b.NoLog
}

// ProbeDelay is one probe that took much longer than its minimum time.
type ProbeDelay struct {
	Kind   ProbeKind `json:"kind"`
	Broker int32     `json:"broker"`
	// Ended is wall-clock time, because a broker's stalls continue while a stream is paused.
	Ended time.Time `json:"ended"`
	// Millis is the time in excess of the minimum.
	Millis float64 `json:"ms"`
}

// MaxProbeDelays bounds Probes.Delays, however long the trial.
const MaxProbeDelays = 200

// GetStart returns when the delay began.
func (d ProbeDelay) GetStart() time.Time {
	return d.Ended.Add(-time.Duration(d.Millis * float64(time.Millisecond)))
}

// AddDelays adds delays. Past MaxProbeDelays it keeps the longest stalls and, among those of similar length, the
// latest. The delays of one stall are kept together, because only all of them locate it.
func (p *Probes) AddDelays(delays ...ProbeDelay) {
	if p.Delays = append(p.Delays, delays...); len(p.Delays) <= MaxProbeDelays {
		return
	}
	stalls := GroupDelays(p.Delays)
	getMagnitude := func(stall []ProbeDelay) int { return math.Ilogb(FindLongestDelay(stall).Millis) }
	slices.Reverse(stalls)
	slices.SortStableFunc(stalls, func(a, b []ProbeDelay) int { return cmp.Compare(getMagnitude(b), getMagnitude(a)) })
	p.Delays, p.IsTruncated = nil, true
	for _, stall := range stalls {
		if len(p.Delays) >= MaxProbeDelays/2 {
			break
		}
		p.Delays = append(p.Delays, stall[:min(len(stall), MaxProbeDelays/2)]...)
	}
}

// GroupDelays groups delays that overlap in time, and returns the groups in order of time.
func GroupDelays(delays []ProbeDelay) (groups [][]ProbeDelay) {
	var end time.Time
	for _, d := range slices.SortedFunc(slices.Values(delays), func(a, b ProbeDelay) int { return a.GetStart().Compare(b.GetStart()) }) {
		if len(groups) == 0 || !d.GetStart().Before(end) {
			groups = append(groups, nil)
		}
		if groups[len(groups)-1] = append(groups[len(groups)-1], d); d.Ended.After(end) {
			end = d.Ended
		}
	}
	return groups
}

// FindLongestDelay requires at least one delay.
func FindLongestDelay(delays []ProbeDelay) ProbeDelay {
	return slices.MaxFunc(delays, func(a, b ProbeDelay) int { return cmp.Compare(a.Millis, b.Millis) })
}

// FindBroker returns the element of p.Brokers with the given ID, or an empty one that is not part of p.
func (p *Probes) FindBroker(id int32) *BrokerProbes {
	if index, found := p.searchBroker(id); found {
		return &p.Brokers[index]
	}
	return &BrokerProbes{ID: id}
}

func (p *Probes) searchBroker(id int32) (int, bool) {
	// It reads only the IDs, so other fields may be written meanwhile.
	return sort.Find(len(p.Brokers), func(i int) int { return cmp.Compare(id, p.Brokers[i].ID) })
}

// mergeProbes adds p to sum and returns it. Either may be nil.
func mergeProbes(sum, p *Probes) *Probes {
	if p == nil {
		return sum
	}
	sum = cmp.Or(sum, &Probes{})
	sum.ThrottledCount += p.ThrottledCount
	sum.FailedCount += p.FailedCount
	sum.IsTruncated = sum.IsTruncated || p.IsTruncated
	sum.AddDelays(p.Delays...)
	for _, b := range p.Brokers {
		index, found := sum.searchBroker(b.ID)
		if !found {
			sum.Brokers = slices.Insert(sum.Brokers, index, BrokerProbes{ID: b.ID, TCPMillis: b.TCPMillis})
		}
		s := &sum.Brokers[index]
		s.Followers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Followers, b.Followers))))
		s.TCPMillis = min(s.TCPMillis, b.TCPMillis)
		s.NoLog, s.AcksLeader, s.AcksAll = s.NoLog.add(b.NoLog), s.AcksLeader.add(b.AcksLeader), s.AcksAll.add(b.AcksAll)
	}
	return sum
}

func (t ProbeTimes) add(more ProbeTimes) ProbeTimes {
	if t.Count <= 0 || more.Count <= 0 {
		return cmp.Or(t, more)
	}
	weight := float64(more.Count) / float64(t.Count+more.Count)
	return ProbeTimes{t.Count + more.Count, min(t.Min, more.Min), t.Mean + weight*(more.Mean-t.Mean), t.Typical + weight*(more.Typical-t.Typical)}
}
