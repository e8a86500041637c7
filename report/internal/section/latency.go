package section

import (
	"fmt"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildCommitLatency shows the commit latency on a terminal. A page has it in BuildLatencyTables.
func (in *Input) BuildCommitLatency(Medium) []doc.Block {
	rows := analysis.PreferPaced(xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.HasLatency(analysis.Commit) }))
	switch len(rows) {
	case 0:
		return nil
	case 1:
		h := rows[0].Merged.Latency.Commit
		text := fmt.Sprintf("A commit took %s at P50 and %s at P99, over %s",
			textfmt.Millis(h.P50), textfmt.Millis(h.P99), textfmt.Plural(h.Count, "commit"))
		if h.Count < result.RequiredSampleCount(analysis.P99.Rank) {
			text += ", so that P99 is approximate"
		}
		return []doc.Block{doc.Paragraph(text + ".")}
	}
	var annotations table.Annotations
	t := table.NewDetail(in.Dataset, "", rows, table.Group("Commit latency (ms)", "",
		append(annotations.BuildPercentileColumns(analysis.Commit, analysis.P50, analysis.P99), newSampleCountColumn(analysis.Commit))...))
	t.Notes = annotations.Notes()
	return []doc.Block{t}
}

func newSampleCountColumn(l *analysis.Latency) table.Column[*analysis.Row] {
	return table.Number("samples", func(r *analysis.Row) string { return textfmt.Count(l.GetHistogram(&r.Merged).Count) })
}

// BuildLatencyTables shows every latency of every row, with the range and the interval of its P99.
func (in *Input) BuildLatencyTables(Medium) []doc.Block {
	var blocks []doc.Block
	for _, l := range analysis.RecordLatencies {
		rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.HasLatency(l) })
		if len(rows) == 0 {
			continue
		}
		var annotations table.Annotations
		if l != analysis.Commit && len(xslices.Filter(rows, (*analysis.Row).IsPaced)) < len(rows) {
			annotations.AddNote("At max the load is a closed loop, and each row has a different load, so those latencies are not comparable.")
		}
		if len(analysis.FilterByLatency(l, rows)) < len(rows) {
			annotations.AddNote("In a catch-up this is mostly the consumers' planned pause.")
		}
		t := table.NewDetail(in.Dataset, textfmt.Capitalize(l.Name)+" latency, in ms", rows,
			[]table.Column[*analysis.Row]{table.Number("records/s", func(r *analysis.Row) string {
				return textfmt.SI(r.Rate(analysis.GetRecordsPerSec))
			})},
			annotations.BuildPercentileColumns(l, analysis.Percentiles...),
			[]table.Column[*analysis.Row]{
				table.NewColumn(doc.Number, "max", func(r *analysis.Row) doc.Cell {
					return annotations.MarkLowerBound(r, l, doc.Cell{Text: textfmt.Digits(l.GetHistogram(&r.Merged).Max)})
				}),
				table.Number("P99 of the repeats", func(r *analysis.Row) string {
					if e := r.Percentile(l, analysis.P99); len(e.Repeats) > 1 {
						return textfmt.Digits(e.Min()) + " to " + textfmt.Digits(e.Max())
					}
					return ""
				}),
				table.Number(textfmt.Capitalize(analysis.FormatConfidence(in.Rows))+" CI of P99", func(r *analysis.Row) string {
					if !r.HasComparableLatency() || l != r.PrimaryLatency() {
						return ""
					}
					i := r.Percentile(l, analysis.P99).Interval()
					return textfmt.UnlessZero(i.High, func(high float64) string { return textfmt.Digits(i.Low) + " to " + textfmt.Digits(high) })
				}),
				newSampleCountColumn(l),
			})
		t.Notes = annotations.Notes()
		blocks = append(blocks, t)
	}
	return blocks
}
