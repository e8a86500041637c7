package workloads

import (
	"context"
	"math"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/brokermetrics"
	"ackbench/bench/result"
)

// brokerCollector records the brokers' own metrics. It must start first and stop last, because it waits for them.
type brokerCollector struct {
	measurement *measurement
	recorder    *brokermetrics.Recorder
	// clock equals the measurement's, which is set only after Start.
	clock       audit.Clock
	stopReading func()
}

func newBrokerCollector(m *measurement) Collector {
	sliceLength := m.env.Options.Duration
	if m.env.IsSliced {
		sliceLength = m.env.Options.Slice
	} else if m.env.Options.NumRecords > 0 {
		sliceLength = math.MaxInt64
	}
	c := &brokerCollector{measurement: m}
	c.recorder = m.env.BrokerMetrics.NewRecorder(sliceLength, c.getWarmupLeft)
	return c
}

func (c *brokerCollector) getWarmupLeft() time.Duration {
	var from audit.Micros // the consume workload measures from its first record
	if c.measurement.env.Settings.Workload.Descriptor().Produces {
		from = c.measurement.meter.Window().From
	}
	return (from - c.clock.Now()).Duration()
}

func (c *brokerCollector) Start(ctx context.Context) {
	c.recorder.Start(ctx)
	c.clock = audit.StartClock(c.measurement.resumedAt)
	c.stopReading = startTasks(ctx, c.recorder.Run)
}

func (c *brokerCollector) Stop(trial *result.Trial) {
	c.stopReading()
	trial.BrokerMetrics = c.recorder.Stop()
}
