package section

import (
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

const catchUpNote = "Latency is ack latency: measured end to end, it would be mostly the consumers' planned pause."

// BuildCatchUp shows the time to consume each backlog, and the effect on ack latency.
func (in *Input) BuildCatchUp(Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.Merged.CatchUp != nil })
	if len(rows) == 0 {
		return nil
	}
	var annotations table.Annotations
	producers := func(name string, during func(*result.CatchUp) *result.Histogram) table.Column[*analysis.Row] {
		return table.NewColumn(doc.Number, name, func(r *analysis.Row) doc.Cell {
			return annotations.FormatHistogram(r, analysis.Ack, during(r.Merged.CatchUp), analysis.P99)
		})
	}
	t := table.NewDetail(in.Dataset, "Consumer catch-up", rows,
		table.Group("Backlog", "",
			table.Number("records", func(r *analysis.Row) string {
				return textfmt.SI(analysis.MedianBy(r.CatchUps(), func(c *result.CatchUp) float64 { return float64(c.BacklogRecords) }))
			}),
			table.Number("drain time (s)", func(r *analysis.Row) string {
				seconds := textfmt.Digits(r.DrainSeconds())
				if r.Merged.HasWarning(result.DrainCapped) {
					annotations.AddNote("Capped: --max-rate limited the consumers, so the drain time is not the cluster's.")
					seconds += ", capped"
				}
				if !r.IsDrained() {
					annotations.AddNote("Not drained: in some repeat the consumers were still behind when producing ended. Lower --rate, or let the consumers read faster.")
					return ">" + seconds + ", not drained"
				}
				return seconds
			})),
		table.Group("Producers' ack P99 (ms)", "",
			producers("before", func(c *result.CatchUp) *result.Histogram { return c.AckBefore }),
			producers("during", func(c *result.CatchUp) *result.Histogram { return c.AckDuring })))
	t.Notes = annotations.Notes()
	return []doc.Block{t}
}
