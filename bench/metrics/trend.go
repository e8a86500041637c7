package metrics

import "ackbench/bench/audit"

// trend sums records and their latency by scheduled time, in slots whose width doubles as the trial continues.
type trend struct {
	latest    audit.Micros
	widthBits uint
	slots     [256]struct {
		records      int64
		totalLatency float64
	}
}

func (t *trend) add(scheduledAt, latency audit.Micros, records int64) {
	t.latest = max(t.latest, scheduledAt)
	for int(scheduledAt>>t.widthBits) >= len(t.slots) {
		previous := t.slots
		clear(t.slots[:])
		for i, slot := range previous {
			t.slots[i/2].records += slot.records
			t.slots[i/2].totalLatency += slot.totalLatency
		}
		t.widthBits++
	}
	slot := &t.slots[scheduledAt>>t.widthBits]
	slot.records += records
	slot.totalLatency += float64(latency) * float64(records)
}

// computeQuarters divides the window or, in a trial that ends by count, the time in which its records were scheduled.
func (t *trend) computeQuarters(w Window) Trend {
	length := max(w.Until-w.From, 1)
	if w.Until == audit.Never {
		length = t.latest + 1
	}
	trend := Trend{Seconds: length.Seconds()}
	for i, slot := range t.slots {
		middle := audit.Micros(2*i+1) << t.widthBits / 2
		quarter := min(3, 4*middle/length)
		trend.Records[quarter] += float64(slot.records)
		trend.Latency[quarter] += slot.totalLatency / 1e6
	}
	for quarter, records := range trend.Records {
		trend.Latency[quarter] /= max(records, 1)
	}
	return trend
}

// Trend is the records that were scheduled in each quarter of the window, and their mean latency in seconds.
type Trend struct {
	Seconds          float64
	Records, Latency [4]float64
}

// ComputeShift compares the second half of the window with the first, as a ratio. It is 1 unless both
// quarters of one half lie beyond both of the other, and then it is the least of their ratios.
func ComputeShift(q [4]float64) float64 {
	switch {
	case min(q[0], q[1], q[2], q[3]) <= 0:
		return 1
	case min(q[2], q[3]) > max(q[0], q[1]):
		return min(q[2], q[3]) / max(q[0], q[1])
	case max(q[2], q[3]) < min(q[0], q[1]):
		return max(q[2], q[3]) / min(q[0], q[1])
	}
	return 1
}
