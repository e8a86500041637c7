package analysis

import (
	"fmt"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// SumAudits returns the sum of the rows' audits, or nil if none was audited.
func SumAudits(rows []*Row) *result.Audit {
	var sum *result.Audit
	for _, r := range rows {
		sum = result.AddAudit(sum, r.Merged.Audit)
	}
	return sum
}

// IsAudited reports whether the row's records were read back and checked.
func (r *Row) IsAudited() bool { return r.Merged.Audit != nil }

// HasAuditFindings reports whether records were lost, or the audit found any other error or was inconclusive.
func (r *Row) HasAuditFindings() bool {
	return r.DeliveryErrors.Lost > 0 || r.IsAudited() && (r.Merged.Audit.CountAnomalies() > 0 || r.Merged.Audit.Verdict != result.Held)
}

// SummarizeAudit describes the audit results in two or three sentences.
func (d *Dataset) SummarizeAudit() string {
	audited := xslices.Filter(d.Rows, (*Row).IsAudited)
	if len(audited) == 0 {
		return textfmt.JoinNonEmpty(" ",
			"Audit: none. No record was checked against what was sent, and no fault was tested.", d.describeUnauditedLoss())
	}
	sum := SumAudits(audited)
	text := "Audit: no record was lost, duplicated, reordered or read after an abort."
	if sum.CountAnomalies() > 0 || sum.Verdict != result.Held {
		text = fmt.Sprintf("Audit: %s lost, %s duplicated, %s reordered and %s read after an abort.",
			textfmt.Count(sum.Lost), textfmt.Count(sum.Duplicated), textfmt.Count(sum.Reordered), textfmt.Count(sum.AbortedRead))
		if sum.Verdict == result.Held {
			text += " The settings allow this, so no guarantee was broken."
		}
	}
	addSentence := func(format string, test func(*Row) bool) {
		if rows := xslices.Filter(d.Rows, test); len(rows) > 0 {
			text += fmt.Sprintf(format, d.DescribeRows(rows))
		}
	}
	addSentence(" A guarantee was BROKEN in %s.", func(r *Row) bool { return r.IsAudited() && r.Merged.Audit.Verdict == result.Broken })
	addSentence(" The audit is inconclusive for %s.", func(r *Row) bool { return r.IsAudited() && r.Merged.Audit.Verdict == result.Inconclusive })
	addSentence(" There was no audit of %s.", func(r *Row) bool { return !r.IsAudited() })
	switch {
	case sum.FaultTested:
	case sum.CountAnomalies() > 0:
		text += " No fault was injected."
	default:
		text += " No fault was tested, so this does not show what a mode loses when a broker fails."
	}
	return textfmt.JoinNonEmpty(" ", text, d.describeUnauditedLoss())
}

// describeUnauditedLoss reports the loss under acks=0 in rows without an audit.
func (d *Dataset) describeUnauditedLoss() string {
	rows := xslices.Filter(d.Rows, func(r *Row) bool { return !r.IsAudited() && r.DeliveryErrors.Lost > 0 })
	if len(rows) == 0 {
		return ""
	}
	return fmt.Sprintf("The log's end offsets show %s lost in %s.",
		textfmt.Plural(CountDeliveryErrors(CollectTrials(rows)).Lost, "record"), d.DescribeRows(rows))
}
