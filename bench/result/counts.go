package result

import (
	"cmp"
	"fmt"
	"slices"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Add adds the counts of r to sum.
func (sum *Records) Add(r Records) {
	sum.Sent += r.Sent
	sum.Acked += r.Acked
	sum.Failed += r.Failed
	sum.Unknown += r.Unknown
	sum.Unsent += r.Unsent
	sum.Aborted += r.Aborted
	if r.Logged != nil {
		sum.Logged = cmp.Or(sum.Logged, new(int64))
		*sum.Logged += *r.Logged
	}
}

// CountAnomalies returns the number of lost, duplicated, reordered and visible aborted records.
func (a *Audit) CountAnomalies() int64 { return a.Lost + a.Duplicated + a.Reordered + a.AbortedRead }

// AddAudit adds an audit to sum and returns it, with the more severe verdict. Either may be nil.
func AddAudit(sum, a *Audit) *Audit {
	if a == nil {
		return sum
	}
	sum = cmp.Or(sum, &Audit{})
	bySeverity := []Verdict{Held, Inconclusive, Broken}
	severityIncrease := slices.Index(bySeverity, a.Verdict) - slices.Index(bySeverity, sum.Verdict)
	if severityIncrease > 0 || severityIncrease == 0 && sum.CountAnomalies() == 0 && a.CountAnomalies() > 0 {
		sum.Verdict, sum.Reason = a.Verdict, a.Reason
	}
	sum.FaultTested = sum.FaultTested || a.FaultTested
	sum.Lost += a.Lost
	sum.Duplicated += a.Duplicated
	sum.Reordered += a.Reordered
	sum.AbortedRead += a.AbortedRead
	sum.Unseen += a.Unseen
	sum.Removed += a.Removed
	sum.Foreign += a.Foreign
	sum.Examples = append(sum.Examples, a.Examples...)
	return sum
}

// AddWire adds w to sum, as Merge does for Sequential trials, and returns it. Either may be nil.
func AddWire(sum, w *Wire) *Wire { return Sequential.mergeWire(sum, w, false) }

// AddCounts adds counts by cause to sum, which may be nil, and returns it.
func AddCounts(sum, more map[string]int64) map[string]int64 {
	for cause, count := range more {
		if sum == nil {
			sum = map[string]int64{}
		}
		sum[cause] += count
	}
	return sum
}

// MergeHistograms returns a histogram of all the samples in parts. It skips nil parts.
func MergeHistograms(parts ...*Histogram) (*Histogram, error) {
	parts = slices.DeleteFunc(slices.Clone(parts), func(h *Histogram) bool { return h == nil })
	if len(parts) < 2 {
		return cmp.Or(parts...), nil
	}
	merged := NewHDR()
	for _, part := range parts {
		h, err := hdr.DecodePacked([]byte(part.HDR))
		if err != nil {
			return nil, fmt.Errorf("decoding a histogram: %w", err)
		}
		h.MergeInto(merged)
	}
	return Summarize(merged)
}
