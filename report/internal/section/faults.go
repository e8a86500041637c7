package section

import (
	"cmp"
	"fmt"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

const faultAxis = "fault"

// BuildFaults returns one table for each fault, with a row for each mode.
func (in *Input) BuildFaults(m Medium) []doc.Block {
	var blocks []doc.Block
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return len(r.FaultTrials()) > 0 })
	groups := xslices.GroupBy(rows, func(r *analysis.Row) string { return r.FaultTrials()[0].Fault.Name })
	for i, rows := range groups {
		t := in.buildFaultTable(rows)
		if i == len(groups)-1 {
			t.Notes = append(t.Notes, faultLegend)
		}
		blocks = append(blocks, t)
		if m == Page {
			blocks = append(blocks, doc.List(xslices.Map(rows, func(r *analysis.Row) string {
				return r.FullName() + ": " + r.FaultTrials()[0].Fault.Description
			})))
		}
	}
	return blocks
}

const faultLegend = "Counts are totals of the repeats, and times are their maximum. Ack gap is the longest acknowledgement gap in a partition " +
	"with pending records. Recovery is the time from the fault's injection until no record was late."

func (in *Input) buildFaultTable(rows []*analysis.Row) doc.Table {
	first := rows[0].FaultTrials()[0].Fault
	keys := table.BuildKeyColumns(xslices.Filter(in.FindVaryingAxes(rows), func(a result.Axis) bool { return a.Name != faultAxis }))
	if len(xslices.Distinct(rows, analysis.FormatOfferedRate)) > 1 {
		keys = append(keys, table.Text(doc.Key, "Offered/s", analysis.FormatOfferedRate))
	}
	l := analysis.SelectPrimaryLatency(rows)
	if len(analysis.FilterByLatency(l, rows)) < len(rows) {
		l = analysis.Ack
	}
	var annotations table.Annotations
	phase := func(name string, of func(*result.Fault) result.Latencies) table.Column[*analysis.Row] {
		return table.NewColumn(doc.Number, name, func(r *analysis.Row) doc.Cell {
			return annotations.FormatHistogram(r, l, r.MergeFaultPhase(l, of), analysis.P99)
		})
	}
	t := table.New("Fault "+first.Name, rows, keys,
		table.Group("Records", "",
			newErrorCountColumn("lost", func(r *analysis.Row) (int64, bool) { return r.DeliveryErrors.Lost, r.IsLossMeasured() },
				func(p result.DeliveryGuarantee) bool { return p.NoLoss }),
			newErrorCountColumn("duplicated", func(r *analysis.Row) (int64, bool) { return r.DeliveryErrors.Duplicated, r.IsAudited() },
				func(p result.DeliveryGuarantee) bool { return p.NoDuplicates }),
			newErrorCountColumn("reordered", countReordered, func(p result.DeliveryGuarantee) bool { return p.InOrder }),
			table.Number("unread", func(r *analysis.Row) string { return textfmt.UnlessZero(r.DeliveryErrors.Unread, textfmt.Count) })),
		table.Group("Seconds", "", table.Number("ack gap", formatAckGap), table.Number("recovery", formatRecoveryTime)),
		table.Group(textfmt.Capitalize(l.Name)+" P99 (ms)", "",
			phase("before", func(f *result.Fault) result.Latencies { return f.Before }),
			phase("during", func(f *result.Fault) result.Latencies { return f.During }),
			phase("after", getLatenciesAfterFault)))
	if observed := xslices.Filter(rows, func(r *analysis.Row) bool { return len(r.ObservedFaultTrials()) > 0 }); len(observed) > 0 {
		// Prefer the description under acks=1, which shows how far the leader got ahead of its followers.
		described := observed[max(0, slices.IndexFunc(observed, func(r *analysis.Row) bool { return r.Mode == config.ModeAcksLeader }))]
		t.Notes = append(t.Notes, fmt.Sprintf("Under %s: %s", described.ModeName(), described.ObservedFaultTrials()[0].Fault.Description))
	}
	if slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.FaultTrials()[0].Fault.IsConfinedToOtherStream }) {
		t.Notes = append(t.Notes, "This fault acts on one stream. The others show its side effects, and their guarantees were not tested.")
	}
	addSentence := func(format string, test func(*analysis.Row) bool) {
		if matching := xslices.Filter(rows, test); len(matching) > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf(format, textfmt.List(xslices.Distinct(matching, (*analysis.Row).ModeName))))
		}
	}
	addSentence("The injected fault was not always observed under %s; such a trial is inconclusive.",
		func(r *analysis.Row) bool { return len(r.ObservedFaultTrials()) < len(r.FaultTrials()) })
	addSentence("Zero loss here does not make %s safe: the settings allow loss, and another fault or timing can cause it.",
		(*analysis.Row).HasUnguaranteedZeroLoss)
	addSentence("> Records were still late under %s when the load ended; lengthen --duration.",
		func(r *analysis.Row) bool { return !r.HasRecovered() })
	addSentence("The load ended before the cluster had recovered under %s, so there is no latency after the fault; lengthen --duration.",
		func(r *analysis.Row) bool {
			return len(r.ObservedFaultTrials()) > 0 && r.HasRecovered() && r.MergeFaultPhase(l, getLatenciesAfterFault) == nil
		})
	t.Notes = append(t.Notes, annotations.Notes()...)
	return t
}

func countReordered(r *analysis.Row) (records int64, measured bool) {
	return cmp.Or(r.Merged.Audit, &result.Audit{}).Reordered, r.IsAudited()
}

func getLatenciesAfterFault(f *result.Fault) result.Latencies { return f.After }

// newErrorCountColumn counts one kind of delivery error, and highlights a count that the row's guarantee excludes.
func newErrorCountColumn(name string, countErrors func(*analysis.Row) (records int64, measured bool), isExcluded func(result.DeliveryGuarantee) bool) table.Column[*analysis.Row] {
	return table.NewColumn(doc.Number, name, func(r *analysis.Row) doc.Cell {
		n, measured := countErrors(r)
		switch {
		case !measured || n == 0 && len(r.ObservedFaultTrials()) == 0:
			return doc.Cell{}
		case n > 0 && isExcluded(r.Guarantee()):
			return doc.Cell{Text: textfmt.Count(n), Tone: doc.Bad}
		case n > 0:
			return doc.Cell{Text: textfmt.Count(n), Tone: doc.Caution}
		case r.IsAudited() && r.Merged.Audit.Verdict == result.Inconclusive:
			return doc.Cell{Text: "?", Tone: doc.Caution}
		}
		return doc.Cell{Text: textfmt.Count(n)}
	})
}

func formatMaxSeconds(r *analysis.Row, of func(*result.Fault) float64) string {
	seconds := xslices.Map(r.ObservedFaultTrials(), func(t *result.Trial) float64 { return of(t.Fault) })
	if len(seconds) == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f", slices.Max(seconds))
}

func formatAckGap(r *analysis.Row) string {
	return formatMaxSeconds(r, func(f *result.Fault) float64 { return f.LongestAckGapSeconds })
}

func formatRecoveryTime(r *analysis.Row) string {
	seconds := formatMaxSeconds(r, func(f *result.Fault) float64 { return f.RecoverySeconds })
	if !r.HasRecovered() {
		return ">" + seconds
	}
	return seconds
}
