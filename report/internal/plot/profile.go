package plot

import (
	"image/color"
	"strconv"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/chart"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/xslices"
)

// DrawProfiles draws, for each rate profile of rows, the offered rate and the rate that each row achieved.
func DrawProfiles(dataset *analysis.Dataset, rows []*analysis.Row) (blocks []doc.Block) {
	const title, maxCharts = "Offered and achieved rate", 4
	groups := xslices.GroupBy(rows, func(r *analysis.Row) string { return r.Settings.RateProfileKey() + analysis.FormatOfferedRate(r) })
	for index, group := range groups[:min(len(groups), maxCharts)] {
		group = group[:min(len(group), maxLines)]
		series := []chart.Series{{
			Label: "offered", Color: color.RGBA{R: 128, G: 128, B: 128, A: 255}, Style: 1,
			Points: xslices.Map(group[0].Merged.RateProfile.Offered, func(p result.RatePoint) chart.Point { return chart.Point{X: p.Second, Y: p.RecordsPerSec} }),
		}}
		for style, variant := range xslices.GroupBy(group, func(r *analysis.Row) string { return r.RunName + r.Variant }) {
			for _, r := range variant {
				series = append(series, chart.Series{Label: r.Name(), Color: getModeColor(r), Style: style, Points: listAchievedPoints(medianRepeat.selectTrial(r))})
			}
		}
		image := chart.NewLineChart(title, chart.Axis{Label: "seconds after the warm-up (rings: recovery after a burst)"}, chart.Axis{Label: "records/s"}, series)
		blocks = append(blocks, newFigure(dataset, "rate-profile-"+strconv.Itoa(index+1), title, image, group, medianRepeat.caption)...)
	}
	return blocks
}

func listAchievedPoints(t *result.Trial) (points []chart.Point) {
	for _, step := range t.Series {
		if step.Seconds >= minStepSeconds {
			points = append(points, chart.Point{X: step.Second + step.Seconds/2, Y: analysis.GetAckRate(step)})
		}
	}
	for _, burst := range t.RateProfile.Bursts {
		if burst.Recovered {
			circleNearestPoint(points, burst.Until+burst.RecoverySeconds)
		}
	}
	return points
}
