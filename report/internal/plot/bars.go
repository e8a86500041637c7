package plot

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"

	"ackbench/bench/estimate"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/xslices"
)

// selectBarRows sorts rows so that equal settings of different runs are adjacent. Above maxBars, it keeps each mode's
// rows with the lowest rank, which the caption describes with the adjective kept.
func selectBarRows(dataset *analysis.Dataset, rows []*analysis.Row, kept string, rank func(*analysis.Row) float64) (shown []*analysis.Row, caption string) {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b *analysis.Row) int {
		return cmp.Or(analysis.CompareModes(a, b), dataset.CompareSettings(a, b))
	})
	if len(rows) <= maxBars {
		return rows, ""
	}
	modes := xslices.GroupBy(rows, (*analysis.Row).ModeName)
	each := maxBars / len(modes)
	for _, mode := range modes {
		slices.SortStableFunc(mode, func(a, b *analysis.Row) int { return cmp.Compare(rank(a), rank(b)) })
		shown = append(shown, mode[:min(each, len(mode))]...)
	}
	return shown, fmt.Sprintf("Of %d rows, these are the %d %s of each mode.", len(rows), each, kept)
}

// drawEstimateBars draws one metric of each row.
func drawEstimateBars(dataset *analysis.Dataset, name, title, unit string, rows []*analysis.Row, metric func(*analysis.Row) analysis.Estimate, text func(*analysis.Row) string, caption ...string) []doc.Block {
	return drawIntervalBars(dataset, name, title, unit, rows, func(r *analysis.Row) estimate.Interval { return metric(r).Interval() }, text, caption...)
}

func describeWhiskers(rows []*analysis.Row) string {
	return "Whiskers are " + analysis.FormatConfidence(rows) + " confidence intervals."
}

// drawIntervalBars draws one interval of each row. Earlier runs have lighter colors.
func drawIntervalBars(dataset *analysis.Dataset, name, title, unit string, rows []*analysis.Row, metric func(*analysis.Row) estimate.Interval, text func(*analysis.Row) string, caption ...string) []doc.Block {
	label := analysis.NewLabeler(rows)
	bars := xslices.Map(rows, func(r *analysis.Row) chart.Bar {
		e, age := metric(r), float64(len(dataset.Runs)-1-slices.Index(dataset.Runs, r.Run))/float64(len(dataset.Runs))
		fillColor := chart.BlendColors(getModeColor(r), color.RGBA{0xFF, 0xFF, 0xFF, 0xFF}, age)
		return chart.Bar{Label: label(r), Text: r.DeliveryErrors.AppendTo(text(r)),
			Parts: []chart.Part{{Value: e.Estimate, Color: fillColor}}, Low: e.Low, High: e.High}
	})
	if slices.ContainsFunc(bars, func(bar chart.Bar) bool { return bar.Low < bar.High }) {
		caption = append([]string{describeWhiskers(rows)}, caption...)
	}
	return newFigure(dataset, name, title, chart.NewBarChart(title, unit, bars), rows, caption...)
}
