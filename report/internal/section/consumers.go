package section

import (
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildConsumers shows what the consumers did, if any had a processing time, a rack or a protocol other than classic.
func (in *Input) BuildConsumers(Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.Merged.Consumption != nil })
	hasPollLatency := func(r *analysis.Row) bool { return r.HasLatency(analysis.Poll) }
	hasOtherProtocol := slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.Settings.GroupProtocol() != config.ClassicProtocol })
	if !hasOtherProtocol && !slices.ContainsFunc(rows, func(r *analysis.Row) bool { return hasPollLatency(r) || r.Merged.Consumption.FetchedBytes > 0 }) {
		return nil
	}
	column := func(name string, format func(*result.Consumption) string) table.Column[*analysis.Row] {
		return table.Number(name, func(r *analysis.Row) string { return format(r.Merged.Consumption) })
	}
	var annotations table.Annotations
	var columns []table.Column[*analysis.Row]
	if hasOtherProtocol {
		columns = table.Group("Group", "",
			column("verified as", func(c *result.Consumption) string { return string(c.GroupProtocol) }),
			column("redelivered", func(c *result.Consumption) string { return textfmt.Count(c.Redelivered) }))
	}
	if slices.ContainsFunc(rows, hasPollLatency) {
		annotations.AddNote("End-to-end latency, in every table and for --slo, ends after processing. The processed rate is that of one group.")
		columns = slices.Concat(columns,
			[]table.Column[*analysis.Row]{column("Processed/s", func(c *result.Consumption) string { return textfmt.UnlessZero(c.ProcessedPerSec, textfmt.SI) })},
			table.Group("At poll (ms)", "", annotations.BuildPercentileColumns(analysis.Poll, analysis.P50, analysis.P99)...),
			table.Group("Processed (ms)", "", annotations.BuildPercentileColumns(analysis.EndToEnd, analysis.P50, analysis.P99)...))
	}
	t := table.NewDetail(in.Dataset, "Consumers", rows, append(columns, column("Bytes from followers", func(c *result.Consumption) string {
		if c.FetchedBytes == 0 {
			return ""
		}
		return textfmt.Percent(float64(c.FollowerBytes) / float64(c.FetchedBytes))
	})))
	t.Notes = annotations.Notes()
	return []doc.Block{t}
}
