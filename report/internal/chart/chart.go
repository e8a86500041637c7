// Package chart draws bar and line charts with gonum/plot, in one style.
//
// A chart takes any data without a panic: none, one point, zeros, or values that a logarithmic
// axis cannot show.
package chart

import (
	"bytes"
	"image/color"
	"image/png"

	"ackbench/report/internal/textfmt"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

const (
	width           vg.Length = 680
	margin          vg.Length = 10
	titleHeight     vg.Length = 24
	legendRowHeight vg.Length = 15
	swatchWidth     vg.Length = 24
	pngDPI                    = 120
)

// Palette is the Okabe-Ito palette, which is distinguishable with any common color vision deficiency.
var Palette = []color.RGBA{
	{0xD5, 0x5E, 0x00, 0xFF}, {0xE6, 0x9F, 0x00, 0xFF}, {0x00, 0x9E, 0x73, 0xFF},
	{0x00, 0x72, 0xB2, 0xFF}, {0xCC, 0x79, 0xA7, 0xFF}, {0x56, 0xB4, 0xE9, 0xFF},
}

// BlendColors interpolates between two colors, by a fraction from 0 to 1.
func BlendColors(from, to color.RGBA, fraction float64) color.RGBA {
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + fraction*(float64(b)-float64(a))) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xFF}
}

var (
	foregroundColor = color.RGBA{0x1D, 0x23, 0x2A, 0xFF}
	axisColor       = color.RGBA{0x8A, 0x93, 0x9D, 0xFF}
	gridLines       = draw.LineStyle{Color: color.RGBA{0xE4, 0xE8, 0xEC, 0xFF}, Width: 0.6}
)

// centeredAlignment centers digits and capitals vertically; draw.YCenter places them too low.
const centeredAlignment text.YAlignment = -0.36

func newTextStyle(size vg.Length) text.Style {
	return text.Style{
		Color: foregroundColor, Handler: plot.DefaultTextHandler, YAlign: centeredAlignment,
		Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
	}
}

// Chart is a plot under a title and a legend.
type Chart struct {
	title  string
	legend []legendEntry
	// plot builds a new plot for each rendering, since drawing modifies it.
	plot       func() *plot.Plot
	plotHeight vg.Length
}

// legendEntry is one entry of a legend.
type legendEntry struct {
	label  string
	swatch func(draw.Canvas)
}

// PNG draws the chart as an image.
func (c Chart) PNG() ([]byte, error) {
	canvas := vgimg.NewWith(vgimg.UseWH(width, c.height()), vgimg.UseDPI(pngDPI))
	c.draw(draw.New(canvas))
	var out bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, canvas.Image())
	return out.Bytes(), err
}

func (c Chart) height() vg.Length {
	_, legendHeight := c.layOutLegend()
	return 2*margin + titleHeight + legendHeight + c.plotHeight
}

// layOutLegend arranges the entries in columns above the plot, where they cover no data. It returns each entry's
// offset from the legend's top left corner.
func (c Chart) layOutLegend() (offsets []vg.Point, height vg.Length) {
	var pitch vg.Length
	for _, k := range c.legend {
		pitch = max(pitch, swatchWidth+newTextStyle(10).Width(k.label)+18)
	}
	for i := range c.legend {
		perLine := max(1, int((width-margin)/pitch))
		at := vg.Point{X: pitch * vg.Length(i%perLine), Y: legendRowHeight * vg.Length(i/perLine)}
		offsets, height = append(offsets, at), at.Y+legendRowHeight+6
	}
	return offsets, height
}

func (c Chart) draw(canvas draw.Canvas) {
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	canvas = draw.Crop(canvas, margin, -margin, margin, -margin)

	title := newTextStyle(13)
	title.Font.Weight = xfont.WeightBold
	canvas.FillText(title, vg.Point{X: canvas.Min.X, Y: canvas.Max.Y - 7}, truncateLabel(c.title, title, width-2*margin))

	offsets, legendHeight := c.layOutLegend()
	for i, k := range c.legend {
		at := vg.Point{X: canvas.Min.X + offsets[i].X, Y: canvas.Max.Y - titleHeight - offsets[i].Y - legendRowHeight/2}
		swatch := canvas
		swatch.Rectangle = vg.Rectangle{Min: at.Add(vg.Point{Y: -4}), Max: at.Add(vg.Point{X: swatchWidth, Y: 4})}
		k.swatch(swatch)
		canvas.FillText(newTextStyle(10), at.Add(vg.Point{X: swatchWidth + 4}), k.label)
	}
	c.plot().Draw(draw.Crop(canvas, 0, -margin, 0, -titleHeight-legendHeight))
}

// truncateLabel sanitizes label and, if it exceeds maxWidth, removes its middle, since labels mostly differ at their
// ends.
func truncateLabel(label string, style text.Style, maxWidth vg.Length) string {
	label = textfmt.Sanitize(label)
	runes := []rune(label)
	for keep := min(len(runes), 200) / 2; style.Width(label) > maxWidth && keep > 0; keep-- {
		label = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return label
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = newTextStyle(10.5).Font, foregroundColor
		axis.Tick.Label.Font, axis.Tick.Label.Color = newTextStyle(10).Font, foregroundColor
		axis.Color, axis.Tick.Color = axisColor, axisColor
		axis.Label.Padding, axis.Padding, axis.Tick.Length = 6, 0, 4
	}
	return p
}

func fillRectangle(c draw.Canvas, fillColor color.Color, r vg.Rectangle) {
	c.SetColor(fillColor)
	c.Fill(r.Path())
}
