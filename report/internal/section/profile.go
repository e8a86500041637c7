package section

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/plot"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// A rowPart is a segment or a burst of a row's rate profile.
type rowPart[T any] struct {
	row  *analysis.Row
	part T
}

// buildPartTable returns a table with a line for each part of each row.
func buildPartTable[T any](in *Input, title string, rows []*analysis.Row, listParts func(*result.RateProfile) []T, columns ...[]table.Column[rowPart[T]]) doc.Table {
	var items []rowPart[T]
	for _, r := range rows {
		for _, part := range listParts(r.Merged.RateProfile) {
			items = append(items, rowPart[T]{r, part})
		}
	}
	keys := table.BuildKeyColumns(in.FindVaryingAxes(rows))
	if analysis.HasSeveralLoads(rows) {
		keys = append(keys, table.Text(doc.Key, "Rate", func(r *analysis.Row) string { return r.FormatRate("") }))
	}
	t := table.New(title, items, table.MapColumns(func(item rowPart[T]) *analysis.Row { return item.row }, keys), slices.Concat(columns...))
	t.IsCollapsed = len(items) > table.MaxExpandedRows
	return t
}

// formatRate writes an idle segment's rate as 0.
func formatRate(value float64) string {
	if value == 0 {
		return "0"
	}
	return textfmt.SI(value)
}

func formatPeriod(from, until float64) string {
	return fmt.Sprintf("%s-%s", humanize.FtoaWithDigits(from, 2), humanize.FtoaWithDigits(until, 2))
}

// BuildProfiles shows each segment of the rate profiles, and the recovery from each burst.
func (in *Input) BuildProfiles(m Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.Merged.RateProfile != nil })
	if len(rows) == 0 {
		return nil
	}
	blocks := []doc.Block{in.buildSegmentTable(rows)}
	if bursts := in.buildBurstTable(rows); len(bursts.Rows) > 0 {
		blocks = append(blocks, bursts)
	}
	if m == Page {
		blocks = append(blocks, plot.DrawProfiles(in.Dataset, rows)...)
	}
	return blocks
}

func (in *Input) buildSegmentTable(rows []*analysis.Row) doc.Table {
	type item = rowPart[result.Segment]
	var annotations table.Annotations
	latency := analysis.SelectPrimaryLatency(rows)
	percentileColumn := func(p analysis.Percentile) table.Column[item] {
		return table.NewColumn(doc.Number, p.Name, func(i item) doc.Cell {
			return annotations.FormatHistogram(i.row, latency, latency.GetHistogram(&result.Trial{Latency: i.part.Latency}), p)
		})
	}
	t := buildPartTable(in, "Segments of the rate profile", rows, func(p *result.RateProfile) []result.Segment { return p.Segments },
		[]table.Column[item]{table.Text(doc.Key, "Seconds", func(i item) string { return formatPeriod(i.part.From, i.part.Until) })},
		table.Group("Records/s", "",
			table.Number("offered", func(i item) string { return formatRate(i.part.OfferedRate) }),
			table.Number("achieved", func(i item) string { return formatRate(i.part.AchievedRate) })),
		table.Group(textfmt.Capitalize(latency.Name)+" (ms)", "", percentileColumn(analysis.P50), percentileColumn(analysis.P99)),
		table.Group("Most records", "",
			table.Number("backlog", func(i item) string { return humanize.Comma(i.part.MaxBacklog) }),
			table.Number("lag", func(i item) string {
				if !i.row.HasLatency(analysis.EndToEnd) {
					return ""
				}
				return humanize.Comma(i.part.MaxLag)
			})))
	t.Notes = append([]string{"Latency is that of the records scheduled in a segment. The backlog is scheduled and not acknowledged, and the lag " +
		"acknowledged and not consumed. Other tables give the mean rate of a profile."}, annotations.Notes()...)
	return t
}

func (in *Input) buildBurstTable(rows []*analysis.Row) doc.Table {
	type item = rowPart[result.Burst]
	t := buildPartTable(in, "Recovery after each burst", rows, func(p *result.RateProfile) []result.Burst { return p.Bursts },
		[]table.Column[item]{
			table.Text(doc.Key, "Seconds", func(i item) string { return formatPeriod(i.part.From, i.part.Until) }),
			table.Number("Peak/s", func(i item) string { return formatRate(i.part.PeakRate) }),
			table.NewColumn(doc.Number, "Recovery (s)", func(i item) doc.Cell {
				switch seconds := textfmt.Digits(i.part.RecoverySeconds); {
				case !i.part.Recovered:
					return doc.Cell{Text: ">" + seconds + ", not recovered", Tone: doc.Bad}
				case i.part.RecoverySeconds > 0:
					return doc.Cell{Text: seconds, Tone: doc.Caution}
				}
				return doc.Cell{Text: "0", Tone: doc.Good}
			}),
		})
	t.Notes = []string{"Recovery is from the end of a burst until no late record is outstanding, in the worst repeat."}
	return t
}
