package section

import (
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildStreams returns the main table of a run with streams. Their loads differ, so it relates no row to another.
func (in *Input) BuildStreams(m Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.IsStream() && !r.HasCapacity() })
	if len(rows) == 0 {
		return nil
	}
	t := in.buildStreamTable("", rows, m)
	t.Notes = slices.Insert(t.Notes, 0, "The streams of a scenario ran at the same time. "+describeRepeats(rows))
	return []doc.Block{t}
}

// BuildStreamsAtCapacity returns, for each search of a scenario, every stream's result in the trials that determined it.
func (in *Input) BuildStreamsAtCapacity(m Medium) []doc.Block {
	return xslices.Map(xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.IsStream() && r.HasCapacity() }), func(r *analysis.Row) doc.Block {
		title := "All streams at the capacity of "
		if r.Capacity.RecordsPerSec == 0 {
			title = "All streams at the lowest rate of "
		}
		return in.buildStreamTable(title+r.Name(), append([]*analysis.Row{r}, r.ListOtherStreamRows()...), m)
	})
}

func (in *Input) buildStreamTable(title string, rows []*analysis.Row, m Medium) doc.Table {
	var annotations table.Annotations
	newPercentileColumn := func(p analysis.Percentile) table.Column[*analysis.Row] {
		return table.NewColumn(doc.Number, p.Name, func(r *analysis.Row) doc.Cell { return annotations.FormatLatency(r, r.PrimaryLatency(), p) })
	}
	timed := xslices.Filter(rows, (*analysis.Row).HasPrimaryLatency)
	latencyTitle, latencyColumns := "Latency (ms)", xslices.Map([]analysis.Percentile{analysis.P50, analysis.P99}, newPercentileColumn)
	if latencies := xslices.Distinct(timed, (*analysis.Row).PrimaryLatency); len(latencies) == 1 {
		latencyTitle = textfmt.Capitalize(latencies[0].Name) + " (ms)"
	} else if acked := xslices.Filter(timed, func(r *analysis.Row) bool { return r.PrimaryLatency() == analysis.Ack }); len(acked) > 0 {
		annotations.AddNote("Latency is end-to-end, except for " + textfmt.List(xslices.Distinct(acked, (*analysis.Row).StreamName)) + ", where it ends at the acknowledgement.")
	}
	if slices.ContainsFunc(timed, (*analysis.Row).IsClosedLoop) {
		annotations.AddNote("At max a stream is a closed loop, whose latency is mostly its own queue.")
	}
	if slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.Merged.RateProfile != nil }) {
		annotations.AddNote("The rates of a stream with a rate profile are its means.")
	}
	keys := table.BuildKeyColumns(in.FindVaryingAxes(rows))
	keys[1], keys[2] = keys[2], keys[1] // the stream precedes its mode
	t := table.New(title, rows, table.WithDeliveryColumn(keys),
		table.Group("Records/s", "",
			table.Number("offered", analysis.FormatLoad),
			table.Number("achieved", func(r *analysis.Row) string { return textfmt.SI(r.Rate(analysis.GetRecordsPerSec)) }),
			table.Number("±", func(r *analysis.Row) string { return formatHalfWidth(r.Throughput().Interval()) })),
		table.Group(latencyTitle, "", latencyColumns...),
		[]table.Column[*analysis.Row]{
			table.Text(doc.Word, "Target", func(r *analysis.Row) string {
				if m == Terminal && !r.Run.IsSearch() { // the section on targets follows
					return ""
				}
				return r.FindSLO()
			}),
			table.NewColumn(doc.Word, "SLO", newSLOCell),
			table.NewColumn(doc.Prose, "Audit", func(r *analysis.Row) doc.Cell {
				cell := newAuditCell(r.Merged.Audit)
				if a := r.Merged.Audit; m == Terminal && a != nil && a.Verdict == result.Held && a.CountAnomalies() == 0 {
					cell.Text = string(result.Held) // the section on the audit says whether a fault was tested
				}
				return cell
			}),
		})
	t.Notes = annotations.Notes()
	return t
}

// describeInterference states what each setting of another stream does to a stream's P99.
func (in *Input) describeInterference() (sentences []string) {
	const maxSentenceCount = 10 // the tables of the sweeps have all changes
	for _, s := range xslices.Filter(in.Sweeps, func(s compare.Sweep) bool { return strings.HasPrefix(s.Axis.Name, result.OtherStreamPrefix) }) {
		for _, c := range s.Changes {
			if c.Latency == nil || c.Percentile.Rank != analysis.P99.Rank || !c.HasRelativeChange() || !c.Before.HasComparableLatency() || !c.After.HasComparableLatency() {
				continue
			}
			ratio := c.To.Divide(c.From)
			r, axes := c.After, xslices.Filter(in.VaryingAxes, func(a result.Axis) bool { return a.Name != result.StreamAxis })
			text := fmt.Sprintf("With %s, the %s P99 of %s (%s at %s) is %.2f times as high as with %s", analysis.DescribeSettings(r.Settings, axes),
				c.Latency.Name, textfmt.JoinNonEmpty(" in ", r.StreamName(), r.RunName), r.Mode, analysis.FormatOfferedRate(r), ratio.Estimate, formatSweepBaseline(s))
			if low, high := textfmt.Bounds(ratio.Low, ratio.High, 2); c.Test == nil {
				text += " (too few repeats for an interval)"
			} else if text += fmt.Sprintf(" (%s to %s)", low, high); ratio.Contains(1) {
				text += ", which is within the noise"
			}
			sentences = append(sentences, text+".")
		}
	}
	return sentences[:min(len(sentences), maxSentenceCount)]
}
