package result

import (
	"maps"
	"testing"
)

// newMeteredTrial returns a trial of 2 million records in 10 s on two brokers. The second covers only 8 s.
func newMeteredTrial() *Trial {
	return &Trial{Wire: &Wire{}, Throughput: Throughput{RecordsPerSec: 200_000, Seconds: 10}, BrokerMetrics: &BrokerMetrics{BrokerCount: 2, Seconds: 10, Brokers: []BrokerUsage{
		{ID: 1, Seconds: 10, Counters: BrokerCounters{CPUSeconds: 10, BytesIn: 100, BytesOut: 300, ReplicationBytesIn: 0}},
		{ID: 2, Seconds: 8, Counters: BrokerCounters{CPUSeconds: 4, BytesIn: 0, BytesOut: 0, ReplicationBytesIn: 80}},
	}}}
}

func TestBrokerCostNeedsEveryBroker(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*BrokerMetrics)
		expected BrokerCost
	}{
		"complete":        {func(*BrokerMetrics) {}, BrokerCost{7.5, 100, 200}},
		"missing counter": {func(m *BrokerMetrics) { delete(m.Brokers[1].Counters, CPUSeconds) }, BrokerCost{0, 100, 200}},
		"missing broker":  {func(m *BrokerMetrics) { m.BrokerCount = 3 }, BrokerCost{}},
		"low coverage":    {func(m *BrokerMetrics) { m.Brokers[1].Seconds = 7 }, BrokerCost{}},
		"shared":          {func(m *BrokerMetrics) { m.IsShared = true }, BrokerCost{}},
	} {
		trial := newMeteredTrial()
		if c.change(trial.BrokerMetrics); trial.ComputeBrokerCost() != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, trial.ComputeBrokerCost(), c.expected)
		}
	}
}

func TestMergeCountsBrokerMetricsOncePerRepeat(t *testing.T) {
	a, b := newMeteredTrial(), newMeteredTrial()
	if shards, _ := Merge(Concurrent, []*Trial{a, b}); shards.ComputeBrokerCost().CPUSeconds != 3.75 {
		t.Errorf("two shards with twice the records cost %+v", shards.ComputeBrokerCost())
	}
	delete(b.BrokerMetrics.Brokers[0].Counters, BytesOut)
	repeats, _ := Merge(Sequential, []*Trial{a, b})
	if u := repeats.BrokerMetrics.FindBroker(1); u.Seconds != 20 || !maps.Equal(u.Counters, BrokerCounters{CPUSeconds: 20, BytesIn: 200, ReplicationBytesIn: 0}) {
		t.Errorf("two repeats merged to %+v", u)
	}
	if !maps.Equal(a.BrokerMetrics.Brokers[0].Counters, newMeteredTrial().BrokerMetrics.Brokers[0].Counters) {
		t.Error("Merge modified its input")
	}
}
