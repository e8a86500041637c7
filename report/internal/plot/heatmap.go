package plot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
)

const maxHeatmapPanels = 6

// drawLatencyHeatmap shows the whole latency distribution over time.
func drawLatencyHeatmap(dataset *analysis.Dataset) []doc.Block {
	rows, l := selectLatencyRows(dataset)
	caption := "Each panel is the repeat with the highest P99. A cell's color is its share of the records that completed in that step."
	if len(rows) > maxHeatmapPanels {
		caption += fmt.Sprintf(" These are the first %d of %d rows.", maxHeatmapPanels, len(rows))
	}
	label, repeat := analysis.NewLabeler(rows), newWorstRepeatSelector(func(t *result.Trial) float64 { return cmp.Or(l.GetHistogram(t), &result.Histogram{}).P99 })
	var panels []chart.Panel
	var shown []*analysis.Row
	for _, r := range rows[:min(len(rows), maxHeatmapPanels)] {
		if columns := analysis.ReadHeatmap(r.Run, repeat.selectTrial(r), l); len(columns) > 1 {
			panels, shown = append(panels, chart.Panel{Label: r.DeliveryErrors.AppendTo(label(r)), Cells: listHeatCells(columns)}), append(shown, r)
		}
	}
	if len(panels) == 0 {
		return nil
	}
	title := textfmt.Capitalize(l.Name) + " latency heatmap" + formatLoadSuffix(shown)
	return newFigure(dataset, "latency-heatmap", title, chart.NewHeatmap(title, chart.Axis{Label: "seconds after the warm-up"}, "ms, log scale", panels),
		shown, caption, describeLowerBounds(dataset, shown), describeSocketLatency(shown, l))
}

func listHeatCells(columns []analysis.HeatmapColumn) (cells []chart.HeatCell) {
	for _, column := range columns {
		for _, bucket := range slices.Sorted(maps.Keys(column.Counts)) {
			cells = append(cells, chart.HeatCell{
				From: column.From, Until: column.Until, Low: bucket.GetLowerMillis(), High: (bucket + 1).GetLowerMillis(),
				Fraction: analysis.Ratio(column.Counts[bucket], column.Total),
			})
		}
	}
	return cells
}
