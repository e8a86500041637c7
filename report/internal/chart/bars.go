package chart

import (
	"image/color"
	"slices"

	"ackbench/report/internal/textfmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Bar is one horizontal bar, of one part or of several laid end to end.
type Bar struct {
	// Label names the bar, and Text is written at its end.
	Label, Text string
	Parts       []Part
	// Low and High are the ends of a whisker, which is drawn if they differ.
	Low, High float64
	// isClipped is set if the whisker continues beyond High.
	isClipped bool
}

// Part is a segment of a bar. Parts with a Name are listed in the legend.
type Part struct {
	Name  string
	Value float64
	Color color.RGBA
}

const (
	barPitch     vg.Length = 22
	barThickness vg.Length = 14
)

// NewBarChart draws bars from top to bottom. The axis is linear, so that length is proportional to value.
func NewBarChart(title, axisLabel string, bars []Bar) Chart {
	bars = clipWhiskers(bars)
	c := Chart{title: title, plotHeight: barPitch*vg.Length(max(1, len(bars))) + 40}
	listed := map[string]bool{"": true}
	for _, bar := range bars {
		for _, part := range bar.Parts {
			if !listed[part.Name] {
				listed[part.Name] = true
				c.legend = append(c.legend, legendEntry{textfmt.Sanitize(part.Name), func(c draw.Canvas) {
					fillRectangle(c, part.Color, draw.Crop(c, swatchWidth/2, 0, 0, 0).Rectangle)
				}})
			}
		}
	}
	c.plot = func() *plot.Plot {
		p := newPlot()
		var extents []float64
		var labels plot.ConstantTicks
		for i, bar := range bars {
			extents = append(extents, bar.extent())
			labels = append(labels, plot.Tick{Value: float64(-i), Label: truncateLabel(bar.Label, p.Y.Tick.Label, width*0.45) + " "})
		}
		p.Add(&plotter.Grid{Vertical: gridLines}, barPlotter(bars))
		Axis{Label: axisLabel}.configurePlotAxis(&p.X, extents)
		p.Y.Min, p.Y.Max, p.Y.Tick.Marker, p.Y.Tick.Length = 0.5-float64(max(1, len(bars))), 0.5, labels, 0
		return p
	}
	return c
}

// clipWhiskers keeps a very wide interval from compressing all bars.
func clipWhiskers(bars []Bar) []Bar {
	limit := 0.0
	for _, bar := range bars {
		limit = max(limit, 2*bar.length())
	}
	bars = slices.Clone(bars)
	for i, bar := range bars {
		bars[i].High, bars[i].isClipped = min(bar.High, limit), bar.High > limit
	}
	return bars
}

func (b Bar) length() (sum float64) {
	for _, part := range b.Parts {
		sum += max(0, part.Value)
	}
	return sum
}

// extent returns the value at which the bar or its whisker ends.
func (b Bar) extent() float64 { return max(b.length(), b.High) }

// barPlotter draws bars with their whiskers, which gonum's own plotters place in different units.
type barPlotter []Bar

const textGap vg.Length = 5

func (bars barPlotter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for i, bar := range bars {
		level, start := y(float64(-i)), 0.0
		for _, part := range bar.Parts {
			end := start + max(0, part.Value)
			fillRectangle(c, part.Color, vg.Rectangle{
				Min: vg.Point{X: x(start), Y: level - barThickness/2},
				Max: vg.Point{X: x(end), Y: level + barThickness/2},
			})
			start = end
		}
		if bar.Low < bar.High {
			whisker := draw.LineStyle{Color: foregroundColor, Width: 0.9}
			c.StrokeLine2(whisker, x(bar.Low), level, x(bar.High), level)
			c.StrokeLine2(whisker, x(bar.Low), level-3.5, x(bar.Low), level+3.5)
			tip, base := x(bar.High), x(bar.High)
			if bar.isClipped { // an arrowhead
				base -= 5
			}
			c.StrokeLines(whisker, []vg.Point{{X: base, Y: level - 3.5}, {X: tip, Y: level}, {X: base, Y: level + 3.5}})
		}
		c.FillText(newTextStyle(10), vg.Point{X: x(bar.extent()) + textGap, Y: level}, textfmt.Sanitize(bar.Text))
	}
}

// GlyphBoxes reserves space for the text at the end of each bar.
func (bars barPlotter) GlyphBoxes(p *plot.Plot) []plot.GlyphBox {
	boxes := make([]plot.GlyphBox, len(bars))
	for i, bar := range bars {
		boxes[i] = plot.GlyphBox{
			X: p.X.Norm(bar.extent()), Y: p.Y.Norm(float64(-i)),
			Rectangle: vg.Rectangle{Max: vg.Point{X: textGap + newTextStyle(10).Width(textfmt.Sanitize(bar.Text))}},
		}
	}
	return boxes
}
