package metrics

import "ackbench/bench/audit"

// ackTimes tracks how long a fault delayed acknowledgements.
type ackTimes struct {
	// lastAck is by partition.
	lastAck    []audit.Micros
	longestGap audit.Micros
	// late has each acknowledgement whose latency exceeds that of all later ones, so it is sorted by
	// ascending time and descending latency.
	late []lateAck
}

type lateAck struct{ at, latency audit.Micros }

func (s *ackTimes) add(r *audit.BatchResult) {
	for len(s.lastAck) <= int(r.Partition) {
		s.lastAck = append(s.lastAck, 0)
	}
	scheduledAt := r.Spans[0].ScheduledAt
	s.longestGap = max(s.longestGap, r.CompletedAt-max(scheduledAt, s.lastAck[r.Partition]))
	s.lastAck[r.Partition] = max(s.lastAck[r.Partition], r.CompletedAt)

	// Whole milliseconds keep the list short while a backlog drains.
	ack := lateAck{r.CompletedAt, (r.CompletedAt - scheduledAt) / 1000 * 1000}
	for len(s.late) > 0 && s.late[len(s.late)-1].latency <= ack.latency {
		s.late = s.late[:len(s.late)-1]
	}
	s.late = append(s.late, ack)
}

// FindLastLateAck returns when the last record that took longer than threshold was acknowledged, or 0.
func (m *Meter) FindLastLateAck(threshold audit.Micros) audit.Micros {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := len(m.ackTimes.late) - 1; i >= 0; i-- {
		if ack := m.ackTimes.late[i]; ack.latency > threshold {
			return ack.at
		}
	}
	return 0
}
