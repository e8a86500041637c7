package section

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/plot"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildLatencyBreakdown shows the latency stages, the produce requests and the generator's load.
func (in *Input) BuildLatencyBreakdown(m Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.Merged.Stages != nil })
	if m == Terminal && !in.ShowStages || len(in.Rows) == 0 {
		if rows = xslices.Filter(rows, hasBottleneckInCluster); len(rows) > 0 {
			return []doc.Block{doc.List(xslices.Map(rows, func(r *analysis.Row) string {
				return "In " + in.DescribeRows([]*analysis.Row{r}) + ": " + analysis.FindBottleneck(r).Evidence
			}))}
		}
		return nil
	}
	var blocks []doc.Block
	if len(rows) == 0 {
		blocks = append(blocks, doc.Paragraph("No trial split its latency into stages."))
	} else {
		blocks = append(blocks, table.NewDetail(in.Dataset, "Diagnosis", rows,
			[]table.Column[*analysis.Row]{table.Text(doc.Prose, "Bottleneck", func(r *analysis.Row) string { return analysis.FindBottleneck(r).Evidence })}))
		if m == Page {
			blocks = append(blocks, plot.DrawStages(in.Dataset, analysis.PreferPaced(rows))...)
		}
		blocks = append(blocks, in.buildStageTables(rows)...)
		blocks = append(blocks, in.buildClusterStageTable(rows)...)
	}
	if sent := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.Merged.Wire != nil }); len(sent) > 0 {
		blocks = append(blocks, in.buildWireTable(sent))
	}
	return append(blocks, in.buildGeneratorTable())
}

// hasBottleneckInCluster is false for the causes that follow from a row's settings, or that a warning reports.
func hasBottleneckInCluster(r *analysis.Row) bool {
	causes := []result.Cause{result.CauseNetwork, result.CauseRequestQueue, result.CauseLogAppend, result.CauseReplication, result.CauseGC}
	return slices.Contains(causes, analysis.FindBottleneck(r).Cause)
}

func (in *Input) buildStageTables(rows []*analysis.Row) []doc.Block {
	notes := []string{
		"Behind: past the scheduled time, and not yet in a batch. Waiting: for an in-flight request slot, or for the transaction to open. " +
			"Typical records lie between P25 and P75. Each value is the mean of the repeats.",
	}
	var blocks []doc.Block
	for i, split := range analysis.Populations {
		columns := xslices.Map(analysis.Stages, func(s *analysis.Stage) table.Column[*analysis.Row] {
			return table.Number(s.ShortName, func(r *analysis.Row) string { return textfmt.Digits(s.GetMillis(split.GetSplit(r))) })
		})
		columns = append(columns, table.Number("total", func(r *analysis.Row) string {
			return textfmt.Digits(analysis.SumStages(split.GetSplit(r)))
		}))
		t := table.NewDetail(in.Dataset, "Mean time of "+split.Title+" in each stage, in ms", rows, columns)
		if i == len(analysis.Populations)-1 {
			t.Notes = notes
		}
		blocks = append(blocks, t)
	}
	return blocks
}
