package section

import (
	"fmt"
	"slices"

	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

func formatSweepBaseline(s compare.Sweep) string {
	return analysis.FormatAxisName(s.Axis) + " " + s.Axis.Values[0]
}

func summarizeSweep(s compare.Sweep) string {
	return textfmt.JoinNonEmpty(" ",
		fmt.Sprintf("Against %s%s, the other values give metrics that are %s.", formatSweepBaseline(s),
			textfmt.Prefixed(" in ", s.Changes[0].After.RunName), formatVerdictCounts(s.Changes)),
		describeLargestChanges(s.Changes),
		analysis.SummarizeDeliveryErrors(xslices.Distinct(s.Changes, func(c *compare.Change) *analysis.Row { return c.After })))
}

// BuildSweepTables returns a table of changes for each sweep.
func (in *Input) BuildSweepTables(m Medium) []doc.Block {
	var blocks []doc.Block
	for _, s := range in.Sweeps {
		// One repeat gives no verdicts, and the results table already has the values.
		if m == Terminal && !slices.ContainsFunc(s.Changes, func(c *compare.Change) bool { return c.Test != nil }) {
			continue
		}
		keys := table.MapColumns(func(c *compare.Change) *analysis.Row { return c.After },
			append(table.BuildKeyColumns(in.VaryingAxes), table.Text(doc.Key, "Rate", analysis.FormatConfiguredLoad)))
		keys = append(keys, table.NewDeliveryColumn(func(c *compare.Change) string {
			return analysis.FormatDeliveryErrors(c.After, c.Before, "first")
		}))
		title := fmt.Sprintf("Each %s against %s", analysis.FormatAxisName(s.Axis), s.Axis.Values[0])
		blocks = append(blocks, buildChangeTable(title, s.Changes, keys, "First", "This", m))
	}
	if m == Page && len(blocks) > 0 {
		blocks = append(blocks, doc.Footnote(verdictMethod))
	}
	return blocks
}
