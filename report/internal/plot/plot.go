// Package plot draws the charts of a dataset. To add one, write a function and list it in overviewCharts.
package plot

import (
	"image/color"
	"slices"

	"ackbench/bench/config"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// The limits above which a chart is unreadable.
const (
	maxBars  = 30
	maxLines = 12
)

// overviewCharts are the charts of every report and comparison. Each returns nil if it has no data.
var overviewCharts = []func(*analysis.Dataset) []doc.Block{
	drawThroughput,
	drawP99,
	drawPercentiles,
	drawThroughputOverTime,
	drawLatencyOverTime,
	drawLatencyHeatmap,
	drawLagOverTime,
}

// DrawOverview returns the figures of overviewCharts.
func DrawOverview(dataset *analysis.Dataset) []doc.Block {
	return slices.Concat(xslices.Map(overviewCharts, func(draw func(*analysis.Dataset) []doc.Block) []doc.Block { return draw(dataset) })...)
}

func getModeColor(r *analysis.Row) color.RGBA {
	return chart.Palette[max(0, slices.Index(config.Modes, r.Mode))]
}

// newFigure wraps a chart of rows, and adds their warnings to its caption. It returns nil if rows is empty.
func newFigure(dataset *analysis.Dataset, name, title string, image chart.Chart, rows []*analysis.Row, caption ...string) []doc.Block {
	if len(rows) == 0 {
		return nil
	}
	warnings := dataset.DescribeWarningKinds(xslices.Filter(rows, func(r *analysis.Row) bool { return !r.IsAuxiliary }))
	return []doc.Block{doc.Figure{Name: name, Title: title, Image: image, Caption: textfmt.JoinNonEmpty(" ", append(caption, warnings)...)}}
}

// formatLoadSuffix returns the end of a title that states the load, if all rows have the same.
func formatLoadSuffix(rows []*analysis.Row) string {
	switch loads := xslices.Distinct(rows, analysis.FormatLoad); {
	case !slices.ContainsFunc(rows, (*analysis.Row).IsPaced):
		return " at max (closed loop: not comparable)"
	case len(loads) == 1:
		return " at " + loads[0] + " records/s"
	default:
		return ""
	}
}
