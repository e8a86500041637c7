package plot

import (
	"image/color"

	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// stageColors alternate dark and light, and differ from the modes' colors.
var stageColors = []color.RGBA{
	{0x33, 0x33, 0x33, 0xFF}, {0xDD, 0xCC, 0x77, 0xFF}, {0x88, 0x22, 0x55, 0xFF},
	{0x88, 0xCC, 0xEE, 0xFF}, {0x33, 0x22, 0x88, 0xFF}, {0xB0, 0xB7, 0xBF, 0xFF},
}

// DrawStages draws the latency stages of the rows in all, in one chart for each of analysis.Populations.
func DrawStages(dataset *analysis.Dataset, all []*analysis.Row) []doc.Block {
	var blocks []doc.Block
	for _, split := range analysis.Populations {
		rows, caption := selectBarRows(dataset, all, "slowest", func(r *analysis.Row) float64 { return -analysis.SumStages(split.GetSplit(r)) })
		label := analysis.NewLabeler(rows)
		bars := xslices.Map(rows, func(r *analysis.Row) chart.Bar {
			bar := chart.Bar{Label: label(r), Text: r.DeliveryErrors.AppendTo(textfmt.Millis(analysis.SumStages(split.GetSplit(r))))}
			for i, stage := range analysis.Stages {
				bar.Parts = append(bar.Parts, chart.Part{Name: stage.Name, Value: stage.GetMillis(split.GetSplit(r)), Color: stageColors[i]})
			}
			return bar
		})
		title := "Latency breakdown of " + split.Title + formatLoadSuffix(rows)
		blocks = append(blocks, newFigure(dataset, "stages-"+split.Name, title, chart.NewBarChart(title, "mean ms", bars), rows, caption)...)
	}
	return blocks
}
