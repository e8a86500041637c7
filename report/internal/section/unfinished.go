package section

import (
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/plot"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
)

// BuildUnfinished shows the interrupted trials, which are in no other table, chart or comparison.
func (in *Input) BuildUnfinished(m Medium) []doc.Block {
	if len(in.Unfinished) == 0 {
		return nil
	}
	var annotations table.Annotations
	t := table.NewDetail(in.Dataset, "Partial: trials that did not finish", in.Unfinished,
		[]table.Column[*analysis.Row]{
			table.Number("Duration", func(r *analysis.Row) string { return textfmt.Duration(r.Trials[0].MeasuredSeconds) }),
			table.Number("records/s", func(r *analysis.Row) string { return textfmt.SI(r.Median(analysis.GetRecordsPerSec)) }),
		},
		annotations.BuildLatencyColumns("", in.Unfinished))
	t.Notes = append([]string{"These values come from each trial's log, up to its last full second. They leave out the records that were still waiting, " +
		"count acks=0 records at the socket, and were not audited."}, annotations.Notes()...)
	if len(in.Rows) == 0 {
		t.Notes = append(t.Notes, in.DescribeReferencePeaks(in.Unfinished)...)
	}
	if m == Terminal {
		return []doc.Block{t}
	}
	return append([]doc.Block{t}, plot.DrawUnfinished(in.Dataset)...)
}
