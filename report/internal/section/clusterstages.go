package section

import (
	"ackbench/bench/diagnostics"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// buildClusterStageTable returns no block if none of rows has probes.
func (in *Input) buildClusterStageTable(rows []*analysis.Row) []doc.Block {
	rows = xslices.Filter(rows, func(r *analysis.Row) bool { return diagnostics.InferClusterStages(&r.Merged) != nil })
	if len(rows) == 0 {
		return nil
	}
	newColumn := func(name string, getMillis func(*result.ClusterStages) float64) table.Column[*analysis.Row] {
		return table.Number(name, func(r *analysis.Row) string {
			return textfmt.Digits(getMillis(diagnostics.InferClusterStages(&r.Merged)))
		})
	}
	t := table.NewDetail(in.Dataset, "Mean time at the broker in each stage, inferred from probes, in ms", rows, []table.Column[*analysis.Row]{
		newColumn("network", func(s *result.ClusterStages) float64 { return s.Network }),
		newColumn("connection queue", func(s *result.ClusterStages) float64 { return s.ConnectionQueue }),
		newColumn("request queue", func(s *result.ClusterStages) float64 { return s.RequestQueue }),
		newColumn("log append", func(s *result.ClusterStages) float64 { return s.LogAppend }),
		newColumn("replication", func(s *result.ClusterStages) float64 { return s.Replication }),
		newColumn("throttle", func(s *result.ClusterStages) float64 { return s.Throttle }),
	})
	t.Notes = []string{"The stages are differences between the mean times of one-record probes. " +
		"Connection queue: the load's remaining time, spent behind its own earlier requests or on its larger batches."}
	return []doc.Block{t}
}
