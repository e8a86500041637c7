package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Panel is one of a heatmap's plots.
type Panel struct {
	Label string
	Cells []HeatCell
}

// HeatCell is a rectangle, shaded by the fraction of its column that it holds. Low and High must be positive.
type HeatCell struct{ From, Until, Low, High, Fraction float64 }

// A shade colors the cells from minFraction up. The palette is sequential, so it also works in grayscale.
type shade struct {
	label       string
	minFraction float64
	color       color.RGBA
}

var shades = []shade{
	{"30% or more", 0.3, color.RGBA{0x08, 0x1D, 0x58, 0xFF}},
	{"10 to 30%", 0.1, color.RGBA{0x22, 0x5E, 0xA8, 0xFF}},
	{"1 to 10%", 0.01, color.RGBA{0x2E, 0xA5, 0xC2, 0xFF}},
	{"0.1 to 1%", 0.001, color.RGBA{0x8F, 0xD3, 0xB9, 0xFF}},
	{"under 0.1%", 0, color.RGBA{0xE3, 0xEE, 0x9E, 0xFF}},
}

// NewHeatmap stacks the panels over equal axes, of which the vertical one is logarithmic. Some panel must have a cell.
func NewHeatmap(title string, x Axis, yLabel string, panels []Panel) Chart {
	const panelHeight, labelHeight = 125, 20
	c := Chart{title: title, plotHeight: panelHeight*vg.Length(len(panels)) + labelHeight}
	for _, s := range shades {
		c.legend = append(c.legend, legendEntry{s.label, func(c draw.Canvas) { fillRectangle(c, s.color, c.Rectangle) }})
	}
	var xs, ys []float64
	for _, panel := range panels {
		for _, cell := range panel.Cells {
			xs, ys = append(xs, cell.Until), append(ys, cell.Low, cell.High)
		}
	}
	yTicks := buildLogTicks(slices.Min(ys), slices.Max(ys))
	const maxTickCount = 7
	for i, tick := range yTicks {
		if len(yTicks) > maxTickCount && slices.Max(ys)/slices.Min(ys) <= 1000 && !isPowerOfTen(tick.Value) {
			yTicks[i].Label = ""
		}
	}
	c.plot = func() *plot.Plot {
		frame := newPlot()
		frame.HideAxes()
		frame.Add(plotterFunc(func(canvas draw.Canvas, _ *plot.Plot) {
			for i, panel := range panels {
				p := newPlot()
				p.Add(&plotter.Grid{Horizontal: gridLines}, plotterFunc(panel.drawCells))
				x.configurePlotAxis(&p.X, xs)
				p.Y.Label.Text, p.Y.Scale, p.Y.Tick.Marker = yLabel, plot.LogScale{}, plot.ConstantTicks(yTicks)
				p.X.Max, p.Y.Min, p.Y.Max = slices.Max(xs), yTicks[0].Value, yTicks[len(yTicks)-1].Value
				area := canvas
				if area.Max.Y -= panelHeight * vg.Length(i); i < len(panels)-1 {
					area.Min.Y, p.X.Label.Text = area.Max.Y-panelHeight, ""
				}
				style := newTextStyle(11)
				area.FillText(style, vg.Point{X: area.Min.X, Y: area.Max.Y - labelHeight + 6}, truncateLabel(panel.Label, style, width-100))
				p.Draw(draw.Crop(area, 0, 0, 0, -labelHeight))
			}
		}))
		return frame
	}
	return c
}

func isPowerOfTen(v float64) bool { return math.Abs(math.Remainder(math.Log10(v), 1)) < 1e-6 }

type plotterFunc func(draw.Canvas, *plot.Plot)

func (f plotterFunc) Plot(c draw.Canvas, p *plot.Plot) { f(c, p) }

func (panel Panel) drawCells(c draw.Canvas, p *plot.Plot) {
	const overlap = 0.3 // hides the antialiased seam between two cells
	x, y := p.Transforms(&c)
	for _, cell := range panel.Cells {
		s := shades[slices.IndexFunc(shades, func(s shade) bool { return cell.Fraction >= s.minFraction })]
		fillRectangle(c, s.color, vg.Rectangle{Min: vg.Point{X: x(cell.From), Y: y(cell.Low)}, Max: vg.Point{X: x(cell.Until) + overlap, Y: y(cell.High) + overlap}})
	}
}
