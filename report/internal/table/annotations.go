package table

import (
	"maps"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// Annotations adds marks such as ">" and "~" to the latencies of one table, and collects the notes that explain them.
type Annotations struct{ notes map[string]bool }

const (
	// SocketNote explains the latency of acks=0.
	SocketNote     = "acks=0 gets no acknowledgement: this time ends at the socket."
	lowerBoundNote = "> A lower bound: a backlog grew, or some records were lost, unread or never delivered."
	fewSamplesNote = "~ Approximate: fewer than 100 samples lie beyond this percentile. Raise --duration."
)

// AddNote adds note, unless it is already present.
func (a *Annotations) AddNote(note string) {
	if a.notes == nil {
		a.notes = map[string]bool{}
	}
	a.notes[note] = true
}

// Notes returns the notes in sorted order.
func (a *Annotations) Notes() []string { return slices.Sorted(maps.Keys(a.notes)) }

// FormatLatency returns percentile p of the row's latency l, with its marks.
func (a *Annotations) FormatLatency(r *analysis.Row, l *analysis.Latency, p analysis.Percentile) doc.Cell {
	return a.FormatHistogram(r, l, l.GetHistogram(&r.Merged), p)
}

// FormatHistogram is like FormatLatency for h, which covers part of the row's records and may be nil.
func (a *Annotations) FormatHistogram(r *analysis.Row, l *analysis.Latency, h *result.Histogram, p analysis.Percentile) doc.Cell {
	if h == nil {
		return doc.Cell{}
	}
	cell := doc.Cell{Text: textfmt.Digits(p.Get(h))}
	if h.Count < result.RequiredSampleCount(p.Rank) {
		a.AddNote(fewSamplesNote)
		cell.Text = "~" + cell.Text
	}
	return a.MarkLowerBound(r, l, cell)
}

// MarkLowerBound marks cell if the row's latency l omits the slowest records, or the time after the socket write.
func (a *Annotations) MarkLowerBound(r *analysis.Row, l *analysis.Latency, cell doc.Cell) doc.Cell {
	if r.IsLowerBound() && l != analysis.Commit {
		a.AddNote(lowerBoundNote)
		cell = doc.Cell{Text: ">" + cell.Text, Tone: doc.Caution}
	}
	if r.EndsAtSocket(l) {
		a.AddNote("* " + SocketNote)
		cell.Text += "*"
	}
	return cell
}

// BuildPercentileColumns returns one column for each percentile of l.
func (a *Annotations) BuildPercentileColumns(l *analysis.Latency, ps ...analysis.Percentile) []Column[*analysis.Row] {
	return xslices.Map(ps, func(p analysis.Percentile) Column[*analysis.Row] {
		return Column[*analysis.Row]{doc.Column{Name: p.Name}, func(r *analysis.Row) doc.Cell { return a.FormatLatency(r, l, p) }}
	})
}

// BuildLatencyColumns returns the columns for the primary latency of rows. suffix is appended to their shared header.
func (a *Annotations) BuildLatencyColumns(suffix string, rows []*analysis.Row) []Column[*analysis.Row] {
	if analysis.SelectPrimaryLatency(rows) == analysis.Ack {
		return Group("Ack latency (ms)"+suffix, "", a.BuildPercentileColumns(analysis.Ack, analysis.Percentiles...)...)
	}
	group := "Latency (ms)" + suffix
	return slices.Concat(
		Group(group, analysis.EndToEnd.Name, a.BuildPercentileColumns(analysis.EndToEnd, analysis.Percentiles...)...),
		Group(group, analysis.Ack.Name, a.BuildPercentileColumns(analysis.Ack, analysis.P99)...))
}
