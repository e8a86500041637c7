package plot

import (
	"fmt"

	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/xslices"
)

// lineSpec describes one line of a chart. points is called only if the line is drawn.
type lineSpec struct {
	// variant distinguishes the line from others of its mode, and label is its full name.
	label, variant string
	rows           []*analysis.Row
	points         func() []chart.Point
}

func newLinePerRow(rows []*analysis.Row, points func(*analysis.Row) []chart.Point) []lineSpec {
	label := analysis.NewLabeler(rows)
	withLoad := analysis.HasSeveralLoads(rows)
	return xslices.Map(rows, func(r *analysis.Row) lineSpec {
		variant := r.RunName + " " + r.Variant
		if withLoad {
			variant += " " + analysis.FormatLoad(r)
		}
		return lineSpec{label(r), variant, []*analysis.Row{r}, func() []chart.Point { return points(r) }}
	})
}

// drawLines colors lines by mode and dashes them by variant. It draws whole variants, up to maxLines and
// chart.StyleCount.
func drawLines(dataset *analysis.Dataset, name, title string, x, y chart.Axis, all []lineSpec, caption ...string) []doc.Block {
	var series []chart.Series
	var rows []*analysis.Row
	considered := 0
	for style, variant := range xslices.GroupBy(all, func(t lineSpec) string { return t.variant }) {
		if style == chart.StyleCount || considered+len(variant) > maxLines {
			caption = append(caption, fmt.Sprintf("These are the first %d of %d lines.", considered, len(all)))
			break
		}
		considered += len(variant)
		for _, t := range variant {
			if points := t.points(); len(points) > 0 {
				label := analysis.CountDeliveryErrors(analysis.CollectTrials(t.rows)).AppendTo(t.label)
				series = append(series, chart.Series{Label: label, Color: getModeColor(t.rows[0]), Style: style, Points: points})
				rows = append(rows, t.rows...)
			}
		}
	}
	return newFigure(dataset, name, title, chart.NewLineChart(title, x, y, series), rows, caption...)
}
