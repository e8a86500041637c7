package section

import (
	"fmt"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

func newAuditCell(a *result.Audit) doc.Cell {
	switch {
	case a == nil:
		return doc.Cell{}
	case a.Verdict == result.Broken:
		return doc.Cell{Text: "BROKEN", Tone: doc.Bad}
	case a.Verdict != result.Held:
		return doc.Cell{Text: string(result.Inconclusive), Tone: doc.Caution}
	case a.CountAnomalies() > 0:
		return doc.Cell{Text: "errors allowed by the settings", Tone: doc.Caution}
	case !a.FaultTested:
		return doc.Cell{Text: "held; no fault tested"}
	default:
		return doc.Cell{Text: "held"}
	}
}

// BuildAudit summarizes the audit, and lists the rows in which it found errors.
func (in *Input) BuildAudit(m Medium) []doc.Block {
	if len(in.Rows) == 0 {
		return nil
	}
	blocks := []doc.Block{doc.Paragraph(textfmt.JoinNonEmpty(" ", in.SummarizeAudit(), in.describeExcludedRecords()))}
	if m == Page {
		blocks = append(blocks, in.buildGuaranteeTable())
	}
	// The terminal omits errors that the guarantee allows under a fault, since the fault table has them.
	flagged := xslices.Filter(in.Rows, func(r *analysis.Row) bool {
		return r.IsAudited() && r.HasAuditFindings() && (m == Page || len(r.FaultTrials()) == 0 || r.Merged.Audit.Verdict != result.Held || r.Merged.Audit.AbortedRead > 0)
	})
	if len(flagged) == 0 {
		return blocks
	}
	countColumn := func(name string, n func(*result.Audit) int64) table.Column[*analysis.Row] {
		return table.Number(name, func(r *analysis.Row) string { return textfmt.Count(n(r.Merged.Audit)) })
	}
	t := table.New("Audit results, over all repeats", flagged, table.BuildFullKeyColumns(in.Dataset), []table.Column[*analysis.Row]{
		countColumn("Lost", func(a *result.Audit) int64 { return a.Lost }),
		countColumn("Duplicated", func(a *result.Audit) int64 { return a.Duplicated }),
		countColumn("Reordered", func(a *result.Audit) int64 { return a.Reordered }),
		countColumn("Aborted read", func(a *result.Audit) int64 { return a.AbortedRead }),
		table.Number("Unseen", func(r *analysis.Row) string { return textfmt.UnlessZero(r.Merged.Audit.Unseen, textfmt.Count) }),
		table.NewColumn(doc.Prose, "Guarantee", func(r *analysis.Row) doc.Cell { return newAuditCell(r.Merged.Audit) }),
	})
	t.Notes = xslices.Map(flagged, func(r *analysis.Row) string {
		return textfmt.JoinNonEmpty(" ", r.FullName()+":", r.Merged.Audit.Reason, describeExamples(r.Merged.Audit.Examples))
	})
	return append(blocks, t)
}

// describeExamples gives the partition and offset of the first few affected records of each kind.
func describeExamples(all []result.Example) string {
	const perKind = 3
	var sentences []string
	for _, kind := range xslices.GroupBy(all, func(e result.Example) string { return e.Kind }) {
		first := xslices.Filter(kind, func(e result.Example) bool { return e.Topic == kind[0].Topic })
		locations := xslices.Map(first[:min(perKind, len(first))], func(e result.Example) string {
			return fmt.Sprintf("partition %d offset %d", e.Partition, e.Offset)
		})
		sentences = append(sentences, fmt.Sprintf("%s in %s: %s.",
			textfmt.Capitalize(strings.Replace(kind[0].Kind, "aborted_read", "read after an abort", 1)), kind[0].Topic, textfmt.List(locations)))
	}
	return textfmt.JoinNonEmpty(" ", sentences...)
}

// describeExcludedRecords counts the records that are missing or extra by design.
func (in *Input) describeExcludedRecords() string {
	var aborted, deadLetters, removed, foreign int64
	for _, row := range in.Rows {
		aborted += row.Merged.Records.Aborted
		for _, t := range row.Trials {
			if t.Consumption != nil {
				deadLetters += t.Consumption.DeadLetters
			}
		}
	}
	if sum := analysis.SumAudits(in.Rows); sum != nil {
		removed, foreign = sum.Removed, sum.Foreign
	}
	var parts []string
	for i, what := range []string{"aborted", "sent to the dead-letter topic", "compacted or expired", "written by other producers"} {
		if n := []int64{aborted, deadLetters, removed, foreign}[i]; n > 0 {
			parts = append(parts, textfmt.Plural(n, "record")+" "+what)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "Not counted as errors: " + textfmt.List(parts) + "."
}

// BuildUndelivered lists the rows that have failed, unknown or unsent records.
func (in *Input) BuildUndelivered(Medium) []doc.Block {
	rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.CountUndelivered() > 0 })
	if len(rows) == 0 {
		return nil
	}
	t := table.NewDetail(in.Dataset, "Records that were not delivered, over all repeats", rows, []table.Column[*analysis.Row]{
		table.Number("Acked", func(r *analysis.Row) string { return textfmt.Count(r.Merged.Records.Acked) }),
		table.Number("Failed", func(r *analysis.Row) string { return textfmt.Count(r.Merged.Records.Failed) }),
		table.Number("Unknown", func(r *analysis.Row) string { return textfmt.Count(r.Merged.Records.Unknown) }),
		table.Number("Unsent", func(r *analysis.Row) string { return textfmt.Count(r.Merged.Records.Unsent) }),
		newWireColumn(doc.Prose, "Causes", func(w *result.Wire) string { return textfmt.CountsByCause(w.Errors) }),
	})
	t.Notes = []string{"Unknown records got no final response and may be in the log. Unsent records were scheduled but never sent."}
	return []doc.Block{t}
}
