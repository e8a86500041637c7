package capacity

import (
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

func TestSizingGivesTheMembersAndPartitionsOfAProcessingTime(t *testing.T) {
	type counts struct {
		fit                                        result.Fit
		members, withHeadroom, partitions, brokers int
	}
	for _, c := range []struct {
		protocol          config.GroupProtocol
		members, capacity float64
		expected          counts
	}{
		{config.ClassicProtocol, 3, 1400, counts{result.DoesNotFit, 18, 26, 26, 0}},
		{config.ShareProtocol, 3, 1400, counts{result.DoesNotFit, 18, 26, 0, 0}},
		{config.ClassicProtocol, 30, 14_000, counts{result.Fits, 18, 26, 28, 4}},
	} {
		run := &result.Run{
			Cluster: result.Cluster{Brokers: []result.Broker{{Address: "a:1"}, {Address: "b:1"}, {Address: "c:1"}}},
			Trials: []result.Trial{{
				Number: 1, Settings: result.Settings{"group-protocol": string(c.protocol)}, Numbers: map[string]float64{"processing-time": 2, "members": c.members},
				Topic: result.Topic{Partitions: int(c.members), ReplicationFactor: 3},
			}},
		}
		capacity := result.Capacity{RecordsPerSec: c.capacity, IsLowerBound: true, Trials: []int{1}}
		s := SizeCluster(capacity, run, Demand{Target: config.Rate{Records: 9000}, Headroom: 0.3})
		if got := (counts{s.Fit, s.Members, s.MembersWithHeadroom, s.Partitions, s.Brokers}); got != c.expected {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
