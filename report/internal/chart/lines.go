package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Series is one line.
type Series struct {
	Label string
	Color color.RGBA
	// Style, counted from 0, selects the dashes and the marker that distinguish lines of one color.
	Style  int
	Points []Point
}

// Point is a data point, with a whisker from Low to High if they differ.
type Point struct {
	X, Y, Low, High float64
	// IsCircled highlights the point, and IsCrossed marks it as a failure.
	IsCircled, IsCrossed bool
}

// StyleCount is the number of distinguishable line styles.
const StyleCount = 5

var (
	dashes  = [StyleCount][]vg.Length{nil, {6, 3}, {1.5, 2.5}, {8, 2.5, 1.5, 2.5}, {3, 5}}
	markers = [StyleCount]draw.GlyphDrawer{draw.CircleGlyph{}, draw.SquareGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.BoxGlyph{}}
)

// maxMarkedPoints is the length of the longest series whose points get markers.
const maxMarkedPoints = 12

// NewLineChart draws the series over one pair of axes.
func NewLineChart(title string, x, y Axis, series []Series) Chart {
	c := Chart{title: title, plotHeight: 250}
	var xs, ys []float64
	for _, s := range series {
		c.legend = append(c.legend, legendEntry{truncateLabel(s.Label, newTextStyle(10), width-100), func(c draw.Canvas) {
			c.StrokeLine2(s.lineStyle(), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
			s.drawMarker(c, c.Center())
		}})
		for _, point := range s.Points {
			xs, ys = append(xs, point.X), append(ys, point.Y)
			if point.Low < point.High {
				ys = append(ys, point.Low, point.High)
			}
		}
	}
	for _, rule := range y.Rules {
		ys = append(ys, rule.Value)
	}
	c.plot = func() *plot.Plot {
		p := newPlot()
		p.Add(&plotter.Grid{Vertical: gridLines, Horizontal: gridLines}, rulePlotter(y.Rules), linePlotter(series))
		x.configurePlotAxis(&p.X, xs)
		y.configurePlotAxis(&p.Y, ys)
		p.X.Padding, p.Y.Padding = 4, 4
		return p
	}
	return c
}

func (s Series) lineStyle() draw.LineStyle {
	return draw.LineStyle{Color: s.Color, Width: 1.6, Dashes: dashes[s.Style%StyleCount]}
}

func (s Series) drawMarker(c draw.Canvas, at vg.Point) {
	if len(s.Points) <= maxMarkedPoints {
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: s.Color, Radius: 2.8, Shape: markers[s.Style%StyleCount]}, at)
	}
}

type rulePlotter []Tick

func (rules rulePlotter) Plot(c draw.Canvas, p *plot.Plot) {
	_, y := p.Transforms(&c)
	for _, rule := range rules {
		at := y(rule.Value)
		c.StrokeLine2(draw.LineStyle{Color: foregroundColor, Width: 1, Dashes: []vg.Length{4, 4}}, c.Min.X, at, c.Max.X, at)
		c.FillText(newTextStyle(10), vg.Point{X: c.Min.X + 4, Y: at - 8}, rule.Label)
	}
}

type linePlotter []Series

func (series linePlotter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for _, s := range series {
		path := make([]vg.Point, len(s.Points))
		for i, point := range s.Points {
			path[i] = vg.Point{X: x(point.X), Y: y(point.Y)}
			if point.Low < point.High {
				c.StrokeLine2(draw.LineStyle{Color: s.Color, Width: 0.9}, path[i].X, y(point.Low), path[i].X, y(point.High))
			}
			s.drawMarker(c, path[i])
			if point.IsCrossed {
				c.DrawGlyphNoClip(draw.GlyphStyle{Color: foregroundColor, Radius: 5.5, Shape: draw.CrossGlyph{}}, path[i])
			}
			if point.IsCircled {
				c.DrawGlyphNoClip(draw.GlyphStyle{Color: foregroundColor, Radius: 7, Shape: draw.RingGlyph{}}, path[i])
			}
		}
		c.StrokeLines(s.lineStyle(), path)
	}
}
