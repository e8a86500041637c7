package section

import (
	"fmt"
	"slices"

	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/plot"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildLatencyRatios returns each mode's latency relative to that of the weakest. A terminal gets only the rows that the
// findings describe.
func (in *Input) BuildLatencyRatios(m Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return !r.HasCapacity() && r.HasComparableLatency() })
	if m == Terminal {
		rows = findLargestPeerGroup(rows)
	}
	findPeers := analysis.NewPeerFinder(rows)
	compareAt := func(r *analysis.Row, p analysis.Percentile) analysis.Relative {
		return analysis.CompareWithWeakest(r, findPeers(r), p)
	}
	rows = xslices.Filter(rows, func(r *analysis.Row) bool { return compareAt(r, analysis.P50).HasOtherBase() })
	if len(rows) == 0 {
		return nil
	}
	keys := table.BuildKeyColumns(in.VaryingAxes)
	if analysis.HasSeveralLoads(xslices.Filter(in.Rows, (*analysis.Row).IsPaced)) {
		keys = table.BuildFullKeyColumns(in.Dataset)
	}
	keys = append(keys, table.Text(doc.Key, "Against", func(r *analysis.Row) string { return compareAt(r, analysis.P50).Base.ModeName() }))
	title := "Relative latency, with " + analysis.FormatConfidence(rows) + " intervals"
	t := table.New(title, rows, keys, xslices.Map(analysis.Percentiles, func(p analysis.Percentile) table.Column[*analysis.Row] {
		return table.Text(doc.Word, p.Name, func(r *analysis.Row) string { return textfmt.Ratio(compareAt(r, p).Interval) })
	}))
	t.IsCollapsed = len(rows) > table.MaxExpandedRows
	return []doc.Block{t}
}

// maxTerminalRanks limits the lines of a ranking table on a terminal, but each ranking keeps two.
const maxTerminalRanks = 20

// BuildRankings returns a table that ranks the rows of a sweep by throughput, and one that ranks them by latency.
func (in *Input) BuildRankings(m Medium) (blocks []doc.Block) {
	for _, rankings := range xslices.GroupBy(in.Rankings, func(r compare.Ranking) *analysis.Latency { return r[0].Latency }) {
		all := slices.Concat(rankings...)
		shown := xslices.Filter(all, func(r compare.RankedRow) bool { return m == Page || r.Rank <= max(2, maxTerminalRanks/len(rankings)) })
		unit, format := "records/s", textfmt.SI
		if all[0].Latency != nil {
			unit, format = "ms", textfmt.Digits
		}
		keys := table.WithDeliveryColumn(table.BuildFullKeyColumns(in.Dataset))
		getRow := func(r compare.RankedRow) *analysis.Row { return r.Row }
		t := table.New("Ranking by "+all[0].MetricName(), shown, table.MapColumns(getRow, keys),
			[]table.Column[compare.RankedRow]{
				table.Number(unit, func(r compare.RankedRow) string { return format(r.Value) }),
				table.Text(doc.Word, "% of best ("+analysis.FormatConfidence(xslices.Map(shown, getRow))+" CI)", func(r compare.RankedRow) string { return textfmt.Ratio(r.Interval) }),
				table.NewColumn(doc.Word, "Rank", newRankCell),
			})
		if slices.ContainsFunc(shown, isTiedWithBest) {
			t.Notes = append(t.Notes, "A tied row cannot be distinguished from the best, after correcting for the number of rows.")
		}
		if slices.ContainsFunc(shown, isUntested) {
			t.Notes = append(t.Notes, "Ties need two repeats, so the order may be noise.")
		}
		if len(shown) < len(all) {
			t.Notes = append(t.Notes, fmt.Sprintf("These are the best %d of %d rows. --format html has them all.", len(shown), len(all)))
		}
		t.KeepTogether, t.IsCollapsed = true, len(shown) > table.MaxExpandedRows
		blocks = append(blocks, t)
	}
	return blocks
}

func isTiedWithBest(r compare.RankedRow) bool { return r.Rank > 1 && r.IsTied }

func isUntested(r compare.RankedRow) bool { return r.Base != nil && !r.IsTestable() }

func newRankCell(r compare.RankedRow) doc.Cell {
	switch {
	case r.Rank == 1 && !isUntested(r):
		return doc.Cell{Text: "1 best", Tone: doc.Good}
	case r.IsTied:
		return doc.Cell{Text: fmt.Sprint(r.Rank, " tied")}
	default:
		return doc.Cell{Text: fmt.Sprint(r.Rank)}
	}
}

// summarizeRanking names the best row, the gap to the next and to the last, and the rows that are tied with the best.
func summarizeRanking(ranking compare.Ranking) string {
	best := ranking[0]
	gaps := xslices.Map(slices.CompactFunc([]compare.RankedRow{ranking[1], ranking[len(ranking)-1]},
		func(a, b compare.RankedRow) bool { return a.Row == b.Row }),
		func(r compare.RankedRow) string { return textfmt.Ratio(r.Interval) + " with " + r.Row.Variant })
	text := fmt.Sprintf("The best %s is that of %s. Relative to it, %[1]s is %[3]s.", best.MetricName(), best.Row.FullName(), textfmt.List(gaps))
	if tied := xslices.Filter(ranking, isTiedWithBest); len(tied) > 0 {
		text += " These cannot be distinguished from the best: " +
			textfmt.List(xslices.Map(tied, func(r compare.RankedRow) string { return r.Row.Variant })) + "."
	}
	if slices.ContainsFunc(ranking, isUntested) {
		text += " " + singleRepeatNote
	}
	return text
}

// BuildRatioCharts returns the charts of relative throughput and latency.
func (in *Input) BuildRatioCharts(Medium) []doc.Block {
	return plot.DrawRatios(in.Dataset, in.Rankings)
}
