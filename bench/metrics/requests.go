package metrics

import "ackbench/bench/audit"

// requestTimes summarizes the time from writing a batch to its acknowledgement.
type requestTimes struct {
	count                int64
	total, fastest, last audit.Micros
	// longestAtEnd is the longest time of a batch that was acknowledged after the schedule had ended.
	longestAtEnd audit.Micros
}

func (t *requestTimes) add(r *audit.BatchResult, scheduleEnd audit.Micros) {
	t.last = r.AckedAt - r.WrittenAt
	if t.count == 0 || t.last < t.fastest {
		t.fastest = t.last
	}
	t.count, t.total = t.count+1, t.total+t.last
	if r.AckedAt > scheduleEnd {
		t.longestAtEnd = max(t.longestAtEnd, t.last)
	}
}

// getFixedRoundTrip returns the time that every request took, as on a long network path. It returns 0 if the
// times vary, as they do when requests queue at a broker or a broker stalls.
func (t *requestTimes) getFixedRoundTrip() audit.Micros {
	const noise = audit.Micros(50_000)
	if t.count == 0 || max(t.total/audit.Micros(t.count), t.last) > t.fastest+max(noise, t.fastest/10) {
		return 0
	}
	return t.fastest
}
