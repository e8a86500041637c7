package section

import (
	"fmt"

	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildDrifts lists the trials whose performance changed over time.
func (in *Input) BuildDrifts(Medium) []doc.Block {
	trials := xslices.GroupBy(in.FindDrifts(), func(d analysis.Drift) string { return fmt.Sprint(d.Run, " ", d.Trial) })
	if len(trials) == 0 {
		return nil
	}
	const maxCount = 12
	return []doc.Block{
		doc.Paragraph(fmt.Sprintf("Performance changed permanently during %s, so the trial's totals mix two states. "+
			"Check for exhausted burst credits, a full page cache, or the start of segment deletion.", textfmt.Plural(len(trials), "trial"))),
		doc.List(xslices.Map(trials[:min(len(trials), maxCount)], func(ds []analysis.Drift) string {
			return fmt.Sprintf("Trial %d (%s): %s.", ds[0].Trial, ds[0].Row.FullName(),
				textfmt.JoinNonEmpty("; ", xslices.Map(ds, analysis.Drift.String)...))
		})),
	}
}
