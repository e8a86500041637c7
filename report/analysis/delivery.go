package analysis

import (
	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// deliveryErrors counts the acknowledged records that consumers did not receive exactly once.
type deliveryErrors struct{ Lost, Duplicated, Unread int64 }

// CountDeliveryErrors sums trial by trial, so that a surplus in one cannot cancel a loss in another.
func CountDeliveryErrors(trials []*result.Trial) (sum deliveryErrors) {
	for _, t := range trials {
		sum.Lost += t.CountLost()
		sum.Unread += t.CountUnread()
		if t.Audit != nil {
			sum.Duplicated += t.Audit.Duplicated
		}
	}
	return sum
}

// String returns text such as "576 lost, 3 duplicated", or "" if all counts are 0.
func (e deliveryErrors) String() string {
	format := func(records int64, outcome string) string {
		return textfmt.UnlessZero(records, func(records int64) string { return textfmt.Count(records) + " " + outcome })
	}
	return textfmt.JoinNonEmpty(", ", format(e.Lost, "lost"), format(e.Duplicated, "duplicated"), format(e.Unread, "unread"))
}

// AppendTo returns label, followed by the counts in parentheses unless all are 0.
func (e deliveryErrors) AppendTo(label string) string {
	if e == (deliveryErrors{}) {
		return label
	}
	return label + " (" + e.String() + ")"
}

// HasDeliveryErrors reports whether a record was lost, duplicated or unread.
func (r *Row) HasDeliveryErrors() bool { return r.DeliveryErrors != deliveryErrors{} }

// IsLossMeasured reports whether the row has an audit or, under acks=0, the log's end offsets.
func (r *Row) IsLossMeasured() bool { return r.IsAudited() || r.Merged.Records.Logged != nil }

// FormatDeliveryErrors describes the errors of r and of other, which shares its table row and may be nil.
func FormatDeliveryErrors(r, other *Row, otherName string) string {
	if other == nil || other == r {
		return r.DeliveryErrors.String()
	}
	return textfmt.JoinNonEmpty("; ", r.DeliveryErrors.String(), textfmt.Prefixed(otherName+": ", other.DeliveryErrors.String()))
}

// SummarizeDeliveryErrors returns a sentence that names the rows with delivery errors, or "" if there are none.
func SummarizeDeliveryErrors(rows []*Row) string {
	affected := xslices.Filter(rows, (*Row).HasDeliveryErrors)
	if len(affected) == 0 {
		return ""
	}
	return "Records were not delivered exactly once by " + textfmt.List(xslices.Map(affected,
		func(r *Row) string { return r.DeliveryErrors.AppendTo(r.FullName()) })) + "."
}
