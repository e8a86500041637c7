package section

import (
	"ackbench/report/internal/doc"
	"ackbench/report/internal/plot"
)

// BuildOverviewCharts returns the throughput and latency charts.
func (in *Input) BuildOverviewCharts(Medium) []doc.Block { return plot.DrawOverview(in.Dataset) }

// BuildLoadCharts returns the charts of latency against offered rate.
func (in *Input) BuildLoadCharts(Medium) []doc.Block { return plot.DrawLatencyByLoad(in.Dataset) }

// BuildSweepCharts returns the charts of throughput and latency against each swept setting.
func (in *Input) BuildSweepCharts(Medium) []doc.Block { return plot.DrawSweeps(in.Dataset) }
