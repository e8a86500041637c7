package section

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildFindings states the cost of each delivery guarantee. On a page it comes first, and also summarizes the later
// sections.
func (in *Input) BuildFindings(m Medium) []doc.Block {
	switch {
	case len(in.Rows) > 0:
	case slices.ContainsFunc(in.Runs, (*result.Run).IsSearch):
		return []doc.Block{doc.Paragraph("No capacity has been confirmed yet.")}
	case len(in.Unfinished) > 0:
		return []doc.Block{doc.Paragraph("No trial finished, so all results are partial.")}
	default:
		return []doc.Block{doc.Paragraph("No trial finished, so there is nothing to report.")}
	}
	var sentences []string
	for _, rows := range xslices.GroupBy(in.Rows, func(r *analysis.Row) string { return r.RunName + " " + r.StreamName() }) {
		if text := describeModeCosts(rows, m); text != "" {
			sentences = append(sentences,
				textfmt.JoinNonEmpty(": ", rows[0].RunName, textfmt.JoinNonEmpty(" ", text, analysis.SummarizeDeliveryErrors(rows))))
		}
	}
	sentences = append(sentences, in.describeInterference()...)
	// With several modes there is a ranking for each, which the table shows better.
	if len(xslices.Distinct(in.Rows, (*analysis.Row).ModeName)) == 1 {
		sentences = append(sentences, xslices.Map(in.Rankings, summarizeRanking)...)
	}
	if m == Terminal {
		return xslices.Map(sentences, func(text string) doc.Block { return doc.Paragraph(text) })
	}
	sentences = append(sentences, xslices.Map(in.Sweeps, summarizeSweep)...)
	sentences = append(sentences, in.SummarizeSLOs()...)
	sentences = append(sentences, in.SummarizeAudit())
	if kinds := xslices.Distinct(in.SummarizeWarnings(), func(w result.Warning) string { return string(w.Kind) }); len(kinds) > 0 {
		sentences = append(sentences, "Before relying on these results, read the warnings under the table: "+textfmt.List(kinds)+".")
	}
	return []doc.Block{doc.List(sentences)}
}

const singleRepeatNote = "One repeat cannot distinguish a difference from noise: use --repeat 3 or more."

// describeModeCosts compares the modes of one run, at the first value of each other setting.
func describeModeCosts(rows []*analysis.Row, m Medium) string {
	if rows[0].HasCapacity() {
		return summarizeCapacities(rows, m)
	}
	timed := xslices.Filter(rows, func(r *analysis.Row) bool { return r.IsPaced() && r.HasPrimaryLatency() })
	peaks := findLargestPeerGroup(xslices.Filter(rows, (*analysis.Row).IsClosedLoop))
	paced := findLargestPeerGroup(xslices.FilterOrAll(timed, func(r *analysis.Row) bool { return !r.EndsAtSocket(r.PrimaryLatency()) }))
	switch {
	case len(peaks) < 2 && len(paced) < 2 && m == Terminal:
		return "" // the table has the same information
	case len(peaks) < 2 && len(paced) < 2:
		return describeSingleMode(rows, timed)
	}
	var sentences []string
	variant, isRepeated := "", true
	addSentence := func(modes []*analysis.Row, cost func([]*analysis.Row) string) {
		if len(modes) < 2 {
			return
		}
		if modes[0].Variant != variant && modes[0].Variant != "" {
			variant = modes[0].Variant
			sentences = append(sentences, "For "+variant+":")
		}
		sentences = append(sentences, cost(modes))
		isRepeated = isRepeated && len(xslices.Filter(modes, (*analysis.Row).IsRepeated)) == len(modes)
	}
	addSentence(peaks, describeThroughputCost)
	addSentence(paced, describeLatencyCost)
	if !isRepeated {
		sentences = append(sentences, singleRepeatNote)
	}
	return textfmt.JoinNonEmpty(" ", sentences...)
}

// describeSingleMode gives the best throughput and a P99 of a run that compares no modes.
func describeSingleMode(rows, timed []*analysis.Row) string {
	fastest := slices.MaxFunc(rows, func(a, b *analysis.Row) int {
		return cmp.Compare(a.Rate(analysis.GetRecordsPerSec), b.Rate(analysis.GetRecordsPerSec))
	})
	text := fmt.Sprintf("Throughput was %s records/s (%s MB/s) for %s.",
		textfmt.SI(fastest.Rate(analysis.GetRecordsPerSec)), textfmt.Megabytes(fastest.Rate(analysis.GetBytesPerSec)), fastest.FullName())
	if i := slices.IndexFunc(timed, func(r *analysis.Row) bool { return !r.IsLowerBound() && !r.EndsAtSocket(r.PrimaryLatency()) }); i >= 0 {
		r := timed[i]
		text += fmt.Sprintf(" %s P99 was %s for %s at %s records/s.", textfmt.Capitalize(r.PrimaryLatency().Name),
			textfmt.Millis(r.Percentile(r.PrimaryLatency(), analysis.P99).Value), r.Name(), analysis.FormatOfferedRate(r))
	}
	return text
}

// findLargestPeerGroup returns the first of the largest sets of rows that differ only in mode.
func findLargestPeerGroup(rows []*analysis.Row) []*analysis.Row {
	var best []*analysis.Row
	findPeers := analysis.NewPeerFinder(rows)
	for _, candidate := range rows {
		if peers := findPeers(candidate); len(peers) > len(best) {
			best = peers
		}
	}
	return best
}

func describeThroughputCost(modes []*analysis.Row) string {
	return describeRatios(modes, (*analysis.Row).Throughput, strings.ToLower(analysis.GetPeakTitle(modes)),
		textfmt.SI(modes[0].Rate(analysis.GetRecordsPerSec))+" records/s")
}

func describeLatencyCost(all []*analysis.Row) string {
	l := all[0].PrimaryLatency()
	// A lower bound cannot show by how much two modes differ.
	modes := xslices.Filter(all, func(r *analysis.Row) bool { return r.HasLatency(l) && !r.IsLowerBound() })
	var text string
	if len(modes) > 1 {
		tail := func(r *analysis.Row) analysis.Estimate { return r.Percentile(l, analysis.P99) }
		text = describeRatios(modes, tail, fmt.Sprintf("%s P99 at %s records/s", l.Name, analysis.FormatOfferedRate(all[0])),
			textfmt.Millis(tail(modes[0]).Value))
	}
	if behind := xslices.Filter(all, (*analysis.Row).IsLowerBound); len(behind) > 0 {
		text = textfmt.JoinNonEmpty(" ", text,
			fmt.Sprintf("The %s records/s offered were not all delivered on time by %s.", analysis.FormatOfferedRate(all[0]), listModeNames(behind)))
	}
	return text
}

// describeRatios states the metric of each of modes[1:] relative to that of modes[0], whose value is baseValue.
func describeRatios(modes []*analysis.Row, metric func(*analysis.Row) analysis.Estimate, metricName, baseValue string) string {
	base := modes[0]
	if metric(base).Value <= 0 {
		return ""
	}
	var ratios []string
	var undecided []*analysis.Row
	for _, r := range modes[1:] {
		ratio := analysis.NewRelative(r, base, metric)
		ratios = append(ratios, textfmt.Ratio(ratio.Interval)+" with "+r.ModeName())
		if ratio.IsTestable() && ratio.HasBounds() && ratio.Contains(1) {
			undecided = append(undecided, r)
		}
	}
	text := fmt.Sprintf("Relative to %s (%s), %s is %s.", base.Mode, baseValue, metricName, textfmt.List(ratios))
	if len(undecided) > 0 {
		text += " With " + listModeNames(undecided) + ", the gap is within the noise."
	}
	return text
}

func listModeNames(rows []*analysis.Row) string {
	return textfmt.List(xslices.Map(rows, (*analysis.Row).ModeName))
}
