package analysis

import (
	"cmp"
	"maps"
	"slices"

	"ackbench/bench/diagnostics"
	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// A CostFigure is one field of a result.BrokerCost.
type CostFigure struct {
	// Key is the CSV column, and Name the table's, whose values are multiplied by Scale.
	Key, Name string
	Scale     float64
	get       func(result.BrokerCost) float64
}

// CostFigures lists the fields of a result.BrokerCost.
var CostFigures = []CostFigure{
	{"broker_cpu_seconds_per_million_records", "CPU-seconds", 1, func(c result.BrokerCost) float64 { return c.CPUSeconds }},
	{"broker_bytes_in_per_million_records", "MB in", 1e-6, func(c result.BrokerCost) float64 { return c.BytesIn }},
	{"broker_bytes_out_per_million_records", "MB out", 1e-6, func(c result.BrokerCost) float64 { return c.BytesOut }},
}

// ListValues returns the figure of each of r's repeats that has it, in ascending order.
func (f CostFigure) ListValues(r *Row) []float64 {
	values := xslices.Map(r.Trials, func(t *result.Trial) float64 { return f.get(t.ComputeBrokerCost()) })
	return slices.Sorted(slices.Values(xslices.Filter(values, func(value float64) bool { return value > 0 })))
}

// GetMedian returns the median of ListValues, or 0 if the figure is unknown.
func (f CostFigure) GetMedian(r *Row) float64 {
	return MedianBy(f.ListValues(r), func(value float64) float64 { return value })
}

// GetBrokerCost returns the median of each of the CostFigures.
func (r *Row) GetBrokerCost() result.BrokerCost {
	return result.BrokerCost{CPUSeconds: CostFigures[0].GetMedian(r), BytesIn: CostFigures[1].GetMedian(r), BytesOut: CostFigures[2].GetMedian(r)}
}

// HasBrokerCost reports whether any of the CostFigures is known.
func (r *Row) HasBrokerCost() bool { return r.GetBrokerCost() != result.BrokerCost{} }

// BrokerRow joins what the load, the probes and the metrics of a row say about one broker.
type BrokerRow struct {
	Row   *Row
	Usage result.BrokerUsage
	// Load is zero if the broker got no produce request.
	Load result.BrokerLoad
	// Stages is nil unless the broker's writes were probed.
	Stages *result.ClusterStages
}

// ListBrokers returns the brokers about which r has a figure.
func (r *Row) ListBrokers() []BrokerRow {
	t, byID := &r.Merged, map[int32]BrokerRow{}
	findBroker := func(id int32) BrokerRow {
		b := byID[id]
		b.Row, b.Usage = r, t.BrokerMetrics.FindBroker(id)
		return b
	}
	for _, usage := range cmp.Or(t.BrokerMetrics, &result.BrokerMetrics{}).Brokers {
		byID[usage.ID] = findBroker(usage.ID)
	}
	for _, load := range cmp.Or(t.Wire, &result.Wire{}).Brokers {
		b := findBroker(load.ID)
		b.Load = load
		byID[load.ID] = b
	}
	for _, probes := range cmp.Or(t.Probes, &result.Probes{}).Brokers {
		b := findBroker(probes.ID)
		b.Stages = diagnostics.InferClusterStages(&result.Trial{Mode: t.Mode, Probes: &result.Probes{Brokers: []result.BrokerProbes{probes}}})
		byID[probes.ID] = b
	}
	return xslices.Map(slices.Sorted(maps.Keys(byID)), findBroker)
}
