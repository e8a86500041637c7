package capacity

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

func TestSizing(t *testing.T) {
	type given struct {
		*result.Capacity
		*result.Trial
		*result.Cluster
		*Demand
	}
	for name, c := range map[string]struct {
		edit func(given)
		// expected is: carries, with one down, brokers, partitions.
		expected, note string
	}{
		// 400k over 0.8 x 100k a broker is exactly 5, and one is spare.
		"too small":         {func(given) {}, "no no 6 12", "--confirm 30m"},
		"in bytes":          {func(g given) { g.Target = config.Rate{Bytes: 40e6} }, "no no 6 12", ""},
		"no headroom":       {func(g given) { g.Headroom = 0 }, "no no 5 10", ""},
		"ample":             {func(g given) { g.Target.Records = 1000 }, "yes yes 3 3", ""},
		"not with one down": {func(g given) { g.Target.Records = 220_000 }, "yes no 4 8", ""},
		"tight":             {func(g given) { g.Target.Records = 290_000 }, "tight no 5 10", ""},
		"a lower bound":     {func(g given) { g.IsLowerBound = true }, "unknown unknown 6 12", "upper bounds"},
		"three racks": {func(g given) {
			g.Target.Records = 220_000
			g.Brokers[0].Rack, g.Brokers[1].Rack, g.Brokers[2].Rack = "a", "b", "c"
		}, "yes no 6 6", ""},
		"no replica to spare": {func(g given) { g.Target.Records, g.Topic.ReplicationFactor = 1000, 2 }, "yes no 2 2", "losing a broker stops"},
		"a transform":         {func(g given) { g.Trial.Settings["workload"] = "transform" }, "no no 6 12", "output alone"},
		"a shared machine":    {func(g given) { g.SharesMachine = true }, "no no 0 0", "shared one machine"},
		"one host":            {func(g given) { g.Brokers[1].Address = "b0:9093" }, "no no 0 0", "same host name"},
		"a quota":             {func(g given) { g.Limit = result.QuotaLimit }, "no no 0 0", "quota"},
		"an idle broker":      {func(g given) { g.Wire.Brokers = g.Wire.Brokers[:2] }, "no no 0 0", "took 50% of the records"},
	} {
		capacity, run, demand := newSizingInput()
		c.edit(given{&capacity, &run.Trials[0], &run.Cluster, &demand})
		s := SizeCluster(capacity, run, demand)
		if actual := fmt.Sprint(s.Fit, " ", s.FitWithOneBrokerDown, " ", s.Brokers, s.Partitions); actual != c.expected || !strings.Contains(strings.Join(s.Notes, " "), c.note) {
			t.Errorf("%s: got %s and %q, expected %s and %q", name, actual, s.Notes, c.expected, c.note)
		}
		if s.Provisional != (s.Brokers > 0) || s.PerBroker.DiskBytes <= 0 {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func TestDiskAndNetworkFollowWireBytes(t *testing.T) {
	capacity, run, demand := newSizingInput()
	run.Trials[0].MeasuredSeconds = 1800
	s := SizeCluster(capacity, run, demand)
	// 400k records of 42 bytes are 16.8 MB/s, or 2.8 for each of 6 brokers; 3 replicas, 2 groups, 1 day.
	expected := result.PerBroker{BrokerCount: 6, InBytesPerSec: 8.4e6, OutBytesPerSec: 11.2e6, DiskBytes: 1.0368e12}
	if s.PerBroker.DiskBytes = math.Round(s.PerBroker.DiskBytes); s.PerBroker != expected || s.Margin != -0.25 || s.Provisional {
		t.Errorf("got %+v, expected %+v", s, expected)
	}
	if capacity.RecordsPerSec = 0; SizeCluster(capacity, run, demand) != nil {
		t.Error("a target that no rate meets was sized")
	}
}

func TestCoresFollowBrokerMetrics(t *testing.T) {
	capacity, run, demand := newSizingInput()
	trial := &run.Trials[0]
	trial.Throughput.Seconds, trial.BrokerMetrics = 10, &result.BrokerMetrics{BrokerCount: 3, Seconds: 10}
	for id := range int32(3) {
		trial.BrokerMetrics.Brokers = append(trial.BrokerMetrics.Brokers, result.BrokerUsage{ID: id, Seconds: 10, Counters: result.BrokerCounters{result.CPUSeconds: 30}})
	}
	// 9 cores at 300k records/s are 12 at 400k, on 6 brokers.
	if cores := SizeCluster(capacity, run, demand).PerBroker.CPUCores; math.Abs(cores-2) > 1e-9 {
		t.Errorf("got %v cores, expected 2", cores)
	}
}

// newSizingInput returns a capacity of 300,000 records/s on three brokers, and a demand of 400,000.
func newSizingInput() (result.Capacity, *result.Run, Demand) {
	run := &result.Run{Trials: []result.Trial{{
		Number: 1, Mode: config.ModeAcksAll, MeasuredSeconds: 10, Settings: result.Settings{"groups": "2"}, Wire: &result.Wire{},
		Topic:      result.Topic{Partitions: 6, ReplicationFactor: 3, Config: map[string]string{"min.insync.replicas": "2"}},
		Throughput: result.Throughput{RecordsPerSec: 300_000, BytesPerSec: 30e6, WireBytesPerSec: 12.6e6},
		Latency:    result.Latencies{EndToEnd: &result.Histogram{}},
	}}}
	for id := range 3 {
		run.Cluster.Brokers = append(run.Cluster.Brokers, result.Broker{Address: fmt.Sprintf("b%d:9092", id)})
		run.Trials[0].Wire.Brokers = append(run.Trials[0].Wire.Brokers, result.BrokerLoad{Records: 1000})
	}
	return result.Capacity{RecordsPerSec: 300_000, Trials: []int{1}}, run, Demand{Target: config.Rate{Records: 400_000}, Retention: 24 * time.Hour, Headroom: 0.2}
}
