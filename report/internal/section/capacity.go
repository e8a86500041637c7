package section

import (
	"fmt"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

func summarizeCapacities(rows []*analysis.Row, m Medium) string {
	if m == Terminal {
		return "" // the table has the same information
	}
	return fmt.Sprintf("Under %s the capacity, in records/s, is %s.", rows[0].Run.DescribeSLO(),
		textfmt.List(xslices.Map(rows, func(r *analysis.Row) string { return formatCapacityWithInterval(r.Capacity) + " for " + r.Name() })))
}

func formatCapacityWithInterval(c *result.Capacity) string {
	if interval := analysis.FormatCapacityInterval(c); interval != "" {
		return fmt.Sprintf("%s (%s)", analysis.FormatCapacity(c), interval)
	}
	return analysis.FormatCapacity(c)
}

// BuildCapacities returns a table of capacities for each SLO, and the cause of each limit.
func (in *Input) BuildCapacities(Medium) []doc.Block {
	var blocks []doc.Block
	for _, rows := range xslices.GroupBy(xslices.Filter(in.Rows, (*analysis.Row).HasCapacity), func(r *analysis.Row) string { return r.Run.DescribeSLO() }) {
		var annotations table.Annotations
		met := func(r *analysis.Row) *analysis.Row {
			if r.Capacity.RecordsPerSec == 0 {
				return nil
			}
			return r
		}
		t := table.New("Capacity under "+rows[0].Run.DescribeSLO(), rows, table.WithDeliveryColumn(table.BuildKeyColumns(in.FindVaryingAxes(rows))),
			table.Group("Capacity", "", slices.Concat(
				[]table.Column[*analysis.Row]{
					table.Number("records/s", func(r *analysis.Row) string { return analysis.FormatCapacity(r.Capacity) }),
					table.Number("95% CI", func(r *analysis.Row) string { return analysis.FormatCapacityInterval(r.Capacity) }),
				},
				table.MapColumns(met, []table.Column[*analysis.Row]{table.Number("MB/s",
					func(r *analysis.Row) string { return textfmt.Megabytes(r.Capacity.BytesPerSec) })}))...),
			[]table.Column[*analysis.Row]{table.Number("Fails at", func(r *analysis.Row) string {
				return textfmt.UnlessZero(r.Capacity.FailedAt, textfmt.SI)
			})},
			table.MapColumns(met, annotations.BuildLatencyColumns(" at capacity", rows)),
			[]table.Column[*analysis.Row]{table.Text(doc.Word, "Limit", func(r *analysis.Row) string { return string(r.Capacity.Limit) })})
		if found := xslices.Filter(rows, func(r *analysis.Row) bool { return met(r) != nil }); len(found) > 0 {
			trialCounts := xslices.Map(found, func(r *analysis.Row) int { return len(r.Trials) })
			durations := xslices.Map(found, func(r *analysis.Row) float64 { return r.Merged.MeasuredSeconds })
			note := fmt.Sprintf("Each capacity was sustained in at least %s and for %s in total. Percentiles come from their merged histograms.",
				textfmt.Plural(slices.Min(trialCounts), "trial"), textfmt.Duration(slices.Min(durations)))
			t.Notes = append([]string{note}, annotations.Notes()...)
			if slices.ContainsFunc(found, func(r *analysis.Row) bool { return analysis.FormatCapacityInterval(r.Capacity) != "" }) {
				t.Notes = append(t.Notes, "The interval contains the rate at which half of the trials pass. A capacity is a rate at which most do.")
			}
			const shortfallTolerance = 0.01
			t.Notes = append(t.Notes, describeShortfalls(found, shortfallTolerance)...)
		}
		blocks = append(blocks, t, doc.List(xslices.Map(rows, func(r *analysis.Row) string { return r.Name() + ": " + r.Capacity.Reason })))
	}
	return append(blocks, in.buildBrackets()...)
}

// buildBrackets returns the state of the searches that were interrupted.
func (in *Input) buildBrackets() []doc.Block {
	searches := xslices.GroupBy(xslices.Filter(in.Probes, func(r *analysis.Row) bool { return analysis.FindBracket(r) != nil }), analysis.FindBracket)
	if len(searches) == 0 {
		return nil
	}
	return []doc.Block{doc.Paragraph("Unconfirmed, from the trials so far:"), doc.List(xslices.Map(searches, func(probes []*analysis.Row) string {
		return fmt.Sprintf("%s: %s records/s", probes[0].Name(), analysis.FindBracket(probes[0]).FormatRange(textfmt.SI))
	}))}
}
