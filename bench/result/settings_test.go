package result

import (
	"slices"
	"testing"

	"ackbench/bench/config"
)

func TestSettingsAccessors(t *testing.T) {
	for _, c := range []struct {
		settings Settings
		expected []any
	}{
		{Settings{}, []any{config.Workload(""), 0, false, false, false, 0.0, false}},
		{Settings{"workload": "consume", "groups": "3", "keys": "none", "fault": "none", "rate": "50%"}, []any{config.Consume, 3, false, false, false, 0.5, false}},
		{Settings{"workload": "produce", "keys": "zipf", "fault": "lost-acks", "acks": "0", "rate": "10k"}, []any{config.Produce, 0, true, true, true, 0.0, true}},
	} {
		s := c.settings
		actual := []any{s.Workload(), s.GroupCount(), s.IsKeyed(), s.HasFault(), s.HasProducerSettings(), s.RateFraction(), s.HasRecordRate()}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%v: got %v, expected %v", s, actual, c.expected)
		}
	}
}
