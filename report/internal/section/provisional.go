package section

import (
	"fmt"
	"slices"

	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildProvisional returns the rankings of a run in progress or, if it sweeps no setting, the throughput and latency
// columns of its main table.
func (in *Input) BuildProvisional() []doc.Block {
	if len(in.Rows) == 0 {
		return nil
	}
	roundCount := slices.Max(xslices.Map(in.Rows, func(r *analysis.Row) int { return len(r.Trials) }))
	title := doc.Paragraph(fmt.Sprintf("Provisional results after %s, with %s intervals:", textfmt.Plural(roundCount, "round"), analysis.FormatConfidence(in.Rows)))
	if len(in.Rankings) > 0 {
		return append([]doc.Block{title}, in.BuildRankings(Terminal)...)
	}
	pairs, paced := analysis.PairPeakWithPaced(in.Rows), xslices.Filter(in.Rows, (*analysis.Row).IsPaced)
	keys := table.BuildKeyColumns(in.VaryingAxes)
	if analysis.HasSeveralLoads(paced) {
		keys = table.BuildFullKeyColumns(in.Dataset)
	}
	var annotations table.Annotations
	t := table.New("", pairs, table.MapColumns(analysis.RowPair.Primary, table.WithDeliveryColumn(keys)), buildThroughputColumns(pairs),
		table.MapColumns(func(pair analysis.RowPair) *analysis.Row { return pair.Paced }, annotations.BuildLatencyColumns("", paced)))
	return []doc.Block{title, t}
}
