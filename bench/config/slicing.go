package config

// SliceOff is the value of Options.Slice that keeps every trial contiguous.
const SliceOff = -1

// IsPausable reports whether a timed trial of s measures the same if its clock is stopped between slices.
func (s Settings) IsPausable() bool {
	switch {
	case s.Fault.IsSet(): // a fault and the recovery from it continue in real time
		return false
	case s.HasRateProfile(): // a pause would give the cluster time to recover from a burst
		return false
	case s.Workload.Descriptor().ReadsBacklog: // the trial times the consumption of one backlog
		return false
	case s.HasProcessingTime(), s.MaxOutstanding > 0, s.GroupProtocol == ShareProtocol: // a pause would give the consumers free time
		return false
	}
	return true
}
