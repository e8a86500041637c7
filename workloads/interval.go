package workloads

import (
	"ackbench/bench/diagnostics"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
)

// A liveCollector is a Collector that also has figures between Start and Stop.
type liveCollector interface {
	// addFigures writes the figures so far to trial.
	addFigures(trial *result.Trial)
}

// reportInterval adds what the meter does not know to an interval, and passes it to StreamConfig.OnInterval.
func (m *measurement) reportInterval(interval metrics.Interval) {
	env, t := m.env, &interval.Trial
	if m.countConsumed != nil {
		interval.RecordCount = m.countConsumed()
	}
	rate := float64(interval.RecordCount) / interval.Seconds
	t.OfferedRate, t.Topic = env.Rate, m.trial.Topic
	t.Throughput = result.Throughput{RecordsPerSec: rate, BytesPerSec: rate * env.Traffic.MeanSize()}
	t.Warnings = diagnostics.CheckRateLimit(t, env.getRateLimit(), 1)
	if env.Settings.Workload.Descriptor().Transforms {
		t.Latency.Lateness = nil // as in summarize
	}
	for _, collector := range m.collectors {
		if c, ok := collector.(liveCollector); ok {
			c.addFigures(t)
		}
	}
	env.OnInterval(interval)
}

func (c *probeCollector) addFigures(trial *result.Trial) { trial.Probes = c.summarize() }
