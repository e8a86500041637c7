package capacity

import (
	"fmt"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// sizeConsumers adds to s the members and partitions that the trial's --processing-time needs at the target. It rules
// out a fit that the trial's members could not process, even if the capacity is only a lower bound.
func sizeConsumers(s *result.Sizing, t *result.Trial) {
	busyMembers := s.TargetRecordsPerSec * t.MeanProcessingTime().Seconds()
	if busyMembers == 0 {
		return
	}
	s.Members, s.MembersWithHeadroom = ceil(busyMembers), ceil(busyMembers/(1-s.Headroom))
	if s.Members > t.CountMembers() {
		s.Fit, s.FitWithOneBrokerDown = result.DoesNotFit, result.DoesNotFit
	}
	partitions := "as many partitions"
	if t.Settings.GroupProtocol() == config.ShareProtocol {
		partitions = "a share group needs no partition for each"
	} else {
		perTopic := ceil(float64(s.MembersWithHeadroom) / max(t.Numbers["topics"], 1))
		s.Partitions = max(s.Partitions, roundUpToMultiple(perTopic, max(s.Brokers, 1)))
	}
	s.Notes = append(s.Notes, fmt.Sprintf("At %v a record, each consumer group needs at least %d members, and %s. It was measured with %d.",
		t.MeanProcessingTime(), s.Members, partitions, t.CountMembers()))
	s.Method = append(s.Method, "Members of each group = ceil(T x mean processing time), and with headroom that product over the usable fraction. Outside a share group, each needs a partition.")
}

// hasTooFewMembers reports whether the trial's members could not process rate, so that they limited the capacity.
func hasTooFewMembers(t *result.Trial, rate float64) bool {
	return ceil(rate*t.MeanProcessingTime().Seconds()) > t.CountMembers()
}
