package section

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
)

// BuildWarnings returns the warnings of the runs and their trials.
func (in *Input) BuildWarnings(Medium) []doc.Block { return renderWarnings(in.SummarizeWarnings()) }

// BuildComparisonWarnings returns the warnings of the comparison, then those of its runs.
func BuildComparisonWarnings(c *compare.Comparison) []doc.Block {
	const driftNote = doc.Footnote("Separate runs are not interleaved, so any drift between them looks like an effect. " +
		"To rule that out, give a setting both values in one run.")
	return slices.Concat(renderWarnings(c.ListWarnings()), []doc.Block{driftNote}, renderWarnings(c.SummarizeWarnings()))
}

func renderWarnings(warnings []result.Warning) (blocks []doc.Block) {
	for _, w := range warnings {
		blocks = append(blocks, doc.Warning{Name: string(w.Kind), Text: w.Message})
		if w.Advice != "" {
			blocks = append(blocks, doc.Command(w.Advice))
		}
	}
	return blocks
}
