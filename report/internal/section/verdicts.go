package section

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildVerdicts returns a table of changes for each compared run, and a summary.
func BuildVerdicts(c *compare.Comparison, m Medium) []doc.Block {
	summary := doc.Paragraph(textfmt.JoinNonEmpty(" ",
		fmt.Sprintf("Of %s: %s.", textfmt.Plural(len(c.Changes), "metric"), formatVerdictCounts(c.Changes)),
		describeLargestChanges(c.Changes)))
	var tables []doc.Block
	for _, changes := range xslices.GroupBy(c.Changes, func(c *compare.Change) *result.Run { return c.After.Run }) {
		title := ""
		if len(c.Runs) > 2 {
			title = changes[0].After.RunName + " against " + changes[0].Before.RunName
		}
		tables = append(tables, buildChangeTable(title, changes, buildPairKeyColumns(c, changes), "Before", "After", m))
	}
	if m == Terminal {
		return append(tables, summary)
	}
	return slices.Concat([]doc.Block{summary}, tables, []doc.Block{doc.Footnote(verdictMethod)})
}

// buildPairKeyColumns identifies a pair by the settings that vary within either run, with both values where they
// differ.
func buildPairKeyColumns(c *compare.Comparison, changes []*compare.Change) []table.Column[*compare.Change] {
	key := func(name string, value func(*analysis.Row) string) table.Column[*compare.Change] {
		return table.Text(doc.Key, name, func(c *compare.Change) string {
			return textfmt.JoinNonEmpty(" > ", xslices.Unique([]string{value(c.Before), value(c.After)})...)
		})
	}
	keys := []table.Column[*compare.Change]{key("Mode", (*analysis.Row).ModeName)}
	swept := slices.Concat(c.FindVaryingAxes(c.FilterRows(c.Runs[0])), c.FindVaryingAxes(c.FilterRows(changes[0].After.Run)))
	for _, same := range xslices.GroupBy(swept, func(a result.Axis) string { return a.Name }) {
		keys = append(keys, key(textfmt.Capitalize(same[0].Label), func(r *analysis.Row) string { return r.Settings[same[0].Name] }))
	}
	return append(keys, key("Rate", analysis.FormatConfiguredLoad),
		table.NewDeliveryColumn(func(c *compare.Change) string { return analysis.FormatDeliveryErrors(c.After, c.Before, "before") }))
}

const maxTerminalChanges = 40

// buildChangeTable lists changes under keys. before and after are the headers of the two value columns.
func buildChangeTable(title string, changes []*compare.Change, keys []table.Column[*compare.Change], before, after string, m Medium) doc.Table {
	var annotations table.Annotations
	if m == Terminal && len(changes) > maxTerminalChanges {
		all := len(changes)
		changes = slices.Concat(compare.FilterByVerdict(changes, compare.Worse),
			compare.FilterByVerdict(changes, compare.Better), compare.FilterByVerdict(changes, compare.Inconclusive))
		changes = changes[:min(len(changes), maxTerminalChanges)]
		annotations.AddNote(fmt.Sprintf("These are %d of %d metrics, the worse and better ones first. --format html has them all.", len(changes), all))
	}
	side := func(name string, of func(*compare.Change) (*analysis.Row, analysis.Estimate)) table.Column[*compare.Change] {
		return table.NewColumn(doc.Number, name, func(c *compare.Change) doc.Cell {
			switch r, metric := of(c); {
			case c.Failure != nil:
				annotations.AddNote(failureVerdictNote)
				return doc.Cell{Text: textfmt.Significant(metric.Value)}
			case c.HasCapacities():
				annotations.AddNote(capacityVerdictNote)
				return doc.Cell{Text: formatCapacityWithInterval(r.Capacity)}
			case c.Latency == nil:
				return doc.Cell{Text: textfmt.SI(metric.Value)}
			default:
				return annotations.FormatLatency(r, c.Latency, c.Percentile)
			}
		})
	}
	t := table.New(title, changes, keys, []table.Column[*compare.Change]{
		table.Text(doc.Word, "Metric", func(c *compare.Change) string {
			switch {
			case c.Failure != nil:
				return c.MetricName() + " %"
			case c.HasCapacities():
				return c.MetricName()
			case c.Latency == nil:
				return c.GetUnit()
			default:
				return c.Latency.ShortName + " " + c.Percentile.Name + " " + c.GetUnit()
			}
		}),
		side(before, func(c *compare.Change) (*analysis.Row, analysis.Estimate) { return c.Before, c.From }),
		side(after, func(c *compare.Change) (*analysis.Row, analysis.Estimate) { return c.After, c.To }),
		table.Number("Change", func(c *compare.Change) string {
			if c.ExplainIncomparable() != "" || !c.HasRelativeChange() {
				return ""
			}
			return textfmt.SignedPercent(c.RelativeChange())
		}),
		table.Number("95% interval", func(c *compare.Change) string {
			if c.Test != nil && math.Abs((1+c.RelativeChange())/(1+c.Test.Change)-1) > stats.Threshold {
				annotations.AddNote(skewedRepeatsNote)
			}
			return formatChangeInterval(c)
		}),
		table.NewColumn(doc.Prose, "Verdict", func(c *compare.Change) doc.Cell {
			text := textfmt.JoinNonEmpty(": ", string(c.Verdict), c.Remark)
			if c.Test != nil && c.RepeatsNeeded > 0 {
				text = fmt.Sprintf("%s (%s)", c.Verdict, c.FormatRepeatsNeeded())
				annotations.AddNote(repeatsNeededNote)
			}
			return doc.Cell{Text: text, Tone: map[compare.Verdict]doc.Tone{compare.Better: doc.Good, compare.Worse: doc.Bad}[c.Verdict]}
		}),
	})
	t.Notes, t.KeepTogether = annotations.Notes(), true
	t.IsCollapsed = title != "" && len(changes) > table.MaxExpandedRows
	return t
}

const skewedRepeatsNote = "The repeats are skewed, so an interval is asymmetric: it covers both the change and the ratio of the repeats' geometric means."

const failureVerdictNote = "% is of the row's records or, for saturated and broken, of its repeats."

const capacityVerdictNote = "Capacities are in records/s. One is better or worse only if their 95% intervals do not overlap, and they differ by over 5%."

const repeatsNeededNote = "(N) About N repeats of each side would give a verdict, if the change and the noise stay as they are. " +
	"An interval applies to one metric; a verdict is also corrected for multiple comparisons."

// formatVerdictCounts returns text such as "2 better, 0 worse, 5 same and 13 inconclusive".
func formatVerdictCounts(changes []*compare.Change) string {
	return textfmt.List(xslices.Map([]compare.Verdict{compare.Better, compare.Worse, compare.Same, compare.Inconclusive},
		func(v compare.Verdict) string {
			return fmt.Sprintf("%d %s", len(compare.FilterByVerdict(changes, v)), v)
		}))
}

// describeLargestChanges states the largest regression and the largest improvement or, if there is neither, the largest
// change that was tested.
func describeLargestChanges(changes []*compare.Change) string {
	describe := func(adjective string, changes []*compare.Change) string {
		if changes = xslices.Filter(changes, (*compare.Change).HasRelativeChange); len(changes) == 0 {
			return ""
		}
		factor := func(c *compare.Change) float64 { return max(1+c.RelativeChange(), 1/(1+c.RelativeChange())) }
		c := slices.MaxFunc(changes, func(a, b *compare.Change) int { return cmp.Compare(factor(a), factor(b)) })
		return fmt.Sprintf("The %s change is %s in %s (%s)%s.", adjective, textfmt.SignedPercent(c.RelativeChange()), c.MetricName(),
			c.After.FullName(), textfmt.Prefixed(", with an interval of ", formatChangeInterval(c)))
	}
	return cmp.Or(
		textfmt.JoinNonEmpty(" ",
			describe("worst", compare.FilterByVerdict(changes, compare.Worse)), describe("best", compare.FilterByVerdict(changes, compare.Better))),
		describe("largest", xslices.Filter(changes, func(c *compare.Change) bool { return c.Test != nil })))
}

func formatChangeInterval(c *compare.Change) string {
	if c.Test == nil {
		return ""
	}
	return textfmt.SignedPercent(c.Test.Low) + " to " + textfmt.SignedPercent(c.Test.High)
}

const verdictMethod = "Better and worse need a change of 5% that is significant after Holm's correction for the number of metrics; " +
	"same needs an interval within 5%. A row that newly fails is worse without a test."
