package section

import (
	"fmt"
	"math"
	"slices"

	"ackbench/bench/estimate"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildResults returns the main table of throughput, latency and guarantee. Each workload gets its own, since their
// metrics differ.
func (in *Input) BuildResults(m Medium) []doc.Block {
	var blocks []doc.Block
	workloads := xslices.GroupBy(xslices.Filter(in.Rows, func(r *analysis.Row) bool { return !r.HasCapacity() && !r.IsStream() }), (*analysis.Row).Workload)
	for _, rows := range workloads {
		t := in.buildResultsTable(rows, m)
		// The latency columns identify a workload that only produces, or that consumes live.
		if d := rows[0].Workload().Descriptor(); len(workloads) > 1 || d.ReadsBacklog || d.Transforms {
			t.Title = "Workload " + string(rows[0].Workload())
		}
		blocks = append(blocks, t)
	}
	return blocks
}

func (in *Input) buildResultsTable(rows []*analysis.Row, m Medium) doc.Table {
	pairs := analysis.PairPeakWithPaced(rows)
	var annotations table.Annotations
	getLatencyRow, suffix := func(pair analysis.RowPair) *analysis.Row { return pair.Paced }, ""
	keys := table.MapColumns(analysis.RowPair.Primary, table.BuildKeyColumns(in.FindVaryingAxes(rows)))
	switch loads := xslices.Distinct(xslices.Filter(rows, (*analysis.Row).IsPaced), analysis.FormatOfferedRate); len(loads) {
	case 0:
		getLatencyRow, suffix = analysis.RowPair.Primary, " at max: not comparable"
		if slices.ContainsFunc(rows, (*analysis.Row).HasPrimaryLatency) {
			annotations.AddNote(closedLoopNote)
		}
	case 1:
		suffix += " at " + loads[0] + " records/s"
	default:
		keys = append(keys, table.MapColumns(getLatencyRow,
			[]table.Column[*analysis.Row]{table.Text(doc.Key, "Offered/s", analysis.FormatOfferedRate)})...)
	}
	if rows[0].IsCatchUp() {
		annotations.AddNote(catchUpNote)
	}
	if slices.ContainsFunc(rows, (*analysis.Row).HasDeliveryErrors) {
		annotations.AddNote("Delivery errors count the acknowledged records of all repeats.")
	}
	if rows[0].IsConsumeOnly() {
		annotations.AddNote("Records consumed are per trial and consumer group.")
	}
	// A terminal has no room to repeat each mode's guarantee in many rows, or beside the delivery errors.
	guarantees := xslices.Distinct(rows, func(r *analysis.Row) string { return r.ModeName() + ": " + r.Guarantee().Summary })
	isTableTooWide := len(guarantees) < len(pairs) || slices.ContainsFunc(rows, (*analysis.Row).HasDeliveryErrors)
	hasGuaranteeNote := m == Terminal && isTableTooWide && len(guarantees) == len(xslices.Distinct(rows, (*analysis.Row).ModeName))
	if hasGuaranteeNote {
		annotations.AddNote("The guarantee of " + textfmt.JoinNonEmpty(". Of ", guarantees...) + ".")
	}
	t := table.New("", pairs, keys,
		[]table.Column[analysis.RowPair]{table.NewDeliveryColumn(func(pair analysis.RowPair) string {
			return analysis.FormatDeliveryErrors(pair.Primary(), pair.Peak, "at max")
		})},
		buildThroughputColumns(pairs),
		table.MapColumns(getLatencyRow, annotations.BuildLatencyColumns(suffix, rows)),
		table.MapColumns(analysis.RowPair.Primary, []table.Column[*analysis.Row]{
			table.Number("Join (s)", analysis.FormatJoinSeconds),
			table.Number("Records consumed", func(r *analysis.Row) string { return textfmt.UnlessZero(r.CountRecordsRead(), textfmt.Count) }),
		}),
		buildVerdictColumns(m, !hasGuaranteeNote))
	const shortfallTolerance = 0.05
	besidePeaks := xslices.Map(xslices.Filter(pairs, func(pair analysis.RowPair) bool { return pair.Peak != nil }), analysis.RowPair.Primary)
	t.Notes = slices.Concat([]string{in.DescribeSlicing(rows) + " " + describeRepeats(rows)}, in.DescribeReferencePeaks(rows),
		annotations.Notes(), describeShortfalls(besidePeaks, shortfallTolerance), describeCommitPeriods(rows))
	if note := describeP99Variation(xslices.Filter(rows, (*analysis.Row).IsPaced)); note != "" {
		t.Notes = append(t.Notes, note)
	}
	return t
}

const closedLoopNote = "At max the load is a closed loop, so each row has a different load. To compare latency, add a paced rate: --rate max,50%."

func buildThroughputColumns(pairs []analysis.RowPair) []table.Column[analysis.RowPair] {
	rates := []table.Column[*analysis.Row]{
		table.Number("records/s", func(r *analysis.Row) string { return textfmt.SI(r.Rate(analysis.GetRecordsPerSec)) }),
		table.Number("MB/s", func(r *analysis.Row) string {
			if r.Rate(analysis.GetBytesPerSec) == 0 && r.Rate(analysis.GetRecordsPerSec) > 0 {
				return "" // a trial that is still running has counted only records
			}
			return textfmt.Megabytes(r.Rate(analysis.GetBytesPerSec))
		}),
		table.Number("±", func(r *analysis.Row) string { return formatHalfWidth(r.Throughput().Interval()) }),
	}
	getPeak := func(pair analysis.RowPair) *analysis.Row { return pair.Peak }
	peaks := xslices.Filter(xslices.Distinct(pairs, getPeak), func(r *analysis.Row) bool { return r != nil })
	ratios := map[*analysis.Row]estimate.Interval{}
	for _, relative := range analysis.CompareModesWith(peaks, analysis.CompareWithFastest) {
		ratios[relative.Row] = relative.Interval
	}
	relative := table.Group(analysis.GetPeakTitle(peaks), "% of fastest",
		table.Number("est.", func(r *analysis.Row) string { return textfmt.UnlessZero(ratios[r].Estimate, textfmt.Percent) }),
		table.Number("95% CI", func(r *analysis.Row) string { return formatPercentBounds(ratios[r]) }))
	columns := table.MapColumns(getPeak, slices.Concat(table.Group(analysis.GetPeakTitle(peaks), "", slices.Clone(rates)...), relative))
	// Beside a peak, a paced row's throughput only repeats the offered rate; where it does not, a note says so.
	return append(columns, table.MapColumns(func(pair analysis.RowPair) *analysis.Row {
		if pair.Peak != nil {
			return nil
		}
		return pair.Paced
	}, table.Group("Paced throughput", "", rates...))...)
}

// formatHalfWidth gives the distance to the farther bound as a percentage, so it applies to both records and bytes.
func formatHalfWidth(i estimate.Interval) string {
	if !i.HasBounds() || i.Estimate == 0 {
		return ""
	}
	if halfWidth := max(i.RelativeHalfWidth(), 1-i.Low/i.Estimate); halfWidth < 0.99 {
		return textfmt.Percent(math.Ceil(100*halfWidth) / 100)
	}
	return ">99%"
}

func formatPercentBounds(ratio estimate.Interval) string {
	if ratio.High <= ratio.Low {
		return ""
	}
	low, high := textfmt.Bounds(100*ratio.Low, 100*ratio.High, 0)
	return low + "-" + high
}

// describeShortfalls returns the note for a table that shows only offered rates. It gives the measured throughput of
// the rows that were below theirs by more than the fraction tolerance.
func describeShortfalls(rows []*analysis.Row, tolerance float64) []string {
	rows = xslices.Filter(rows, func(r *analysis.Row) bool {
		return r.Rate(analysis.GetRecordsPerSec) < (1-tolerance)*r.Merged.OfferedRate
	})
	if len(rows) == 0 {
		return nil
	}
	return []string{"Throughput was below the offered rate for " + textfmt.List(xslices.Map(rows, func(r *analysis.Row) string {
		return fmt.Sprintf("%s (%s of %s records/s)", r.Name(), textfmt.SI(r.Rate(analysis.GetRecordsPerSec)), analysis.FormatOfferedRate(r))
	})) + "."}
}

// buildVerdictColumns returns the SLO and guarantee columns and, on a page, the cluster, audit and warnings.
func buildVerdictColumns(m Medium, withGuarantee bool) []table.Column[analysis.RowPair] {
	columns := []table.Column[analysis.RowPair]{
		table.NewColumn(doc.Word, "SLO", func(pair analysis.RowPair) doc.Cell { return newSLOCell(pair.Primary()) }),
	}
	if withGuarantee {
		columns = append(columns,
			table.Text(doc.Prose, "Guarantee", func(pair analysis.RowPair) string { return pair.Primary().Guarantee().Summary }))
	}
	if m == Terminal {
		return columns
	}
	return append(columns,
		table.Text(doc.Prose, "Cluster", func(pair analysis.RowPair) string {
			if r := pair.Primary(); r.RunName != "" {
				return describeCluster(r.Run.GetCluster(r.Settings))
			}
			return ""
		}),
		table.NewColumn(doc.Prose, "Audit", func(pair analysis.RowPair) doc.Cell { return newAuditCell(analysis.SumAudits(pair.Rows())) }),
		table.NewColumn(doc.Prose, "Warnings", func(pair analysis.RowPair) doc.Cell {
			return doc.Cell{Text: textfmt.JoinNonEmpty(", ", analysis.ListWarningKinds(pair.Rows())...), Tone: doc.Caution}
		}))
}

// describeP99Variation names the rows whose merged P99 may result from one slow repeat.
func describeP99Variation(rows []*analysis.Row) string {
	const maxRatio = 3
	var ranges []string
	label := analysis.NewLabeler(rows)
	for _, r := range xslices.Filter(rows, func(r *analysis.Row) bool { return r.HasPrimaryLatency() && !r.IsLowerBound() }) {
		if e := r.Percentile(r.PrimaryLatency(), analysis.P99); e.Max() > maxRatio*e.Min() {
			ranges = append(ranges, fmt.Sprintf("%s (%s to %s)", label(r), textfmt.Digits(e.Min()), textfmt.Millis(e.Max())))
		}
	}
	if len(ranges) == 0 {
		return ""
	}
	return "P99 varied widely between the repeats of " + textfmt.List(ranges) + "."
}

func describeRepeats(rows []*analysis.Row) string {
	counts := xslices.Map(rows, func(r *analysis.Row) int { return len(r.Trials) })
	minCount, maxCount := slices.Min(counts), slices.Max(counts)
	isSliced := slices.ContainsFunc(rows, (*analysis.Row).IsSliced)
	if maxCount == 1 && !isSliced {
		return "Each value is from one trial, so its spread is unknown."
	}
	repeats := textfmt.Plural(maxCount, "repeat")
	if minCount < maxCount {
		repeats = fmt.Sprintf("%d to %s", minCount, repeats)
	}
	note := "Throughput is the median of " + repeats
	if isSliced {
		note = "Throughput covers all slices of " + repeats
	}
	if slices.ContainsFunc(rows, (*analysis.Row).HasPrimaryLatency) {
		note += "; percentiles come from their merged histograms"
	}
	return note + ". ± and CI are " + analysis.FormatConfidence(rows) + " confidence intervals."
}

func describeCluster(c result.Cluster) string {
	where := "local"
	if !c.Local && len(c.Bootstrap) > 0 {
		where = c.Bootstrap[0]
	}
	return textfmt.JoinNonEmpty(", ", where, textfmt.Prefixed("Kafka ", c.Version))
}
