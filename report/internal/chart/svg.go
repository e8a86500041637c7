package chart

import (
	"bytes"
	"fmt"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// SVG draws the chart with text elements. Each has a fixed textLength, because a browser without Liberation Sans,
// Arial or Helvetica may use a wider font, which would overlap the next label.
func (c Chart) SVG() ([]byte, error) {
	canvas := &measuringCanvas{Canvas: vgsvg.New(width, c.height())}
	c.draw(draw.New(canvas))
	var drawn strings.Builder
	if _, err := canvas.WriteTo(&drawn); err != nil {
		return nil, err
	}
	// Labels are escaped, so these two patterns match only gonum's own markup.
	withFallbacks := strings.ReplaceAll(drawn.String(), `"font-family:Liberation Sans;`, `"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`)
	pieces := strings.Split(withFallbacks, "<text ")
	out := bytes.NewBufferString(pieces[0])
	for i, piece := range pieces[1:] {
		fmt.Fprintf(out, `<text textLength="%.1f" lengthAdjust="spacingAndGlyphs" %s`, canvas.widths[i], piece)
	}
	return out.Bytes(), nil
}

// measuringCanvas records the width of each string that is drawn on it.
type measuringCanvas struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *measuringCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, face.Width(strings.Join(strings.Fields(text), " "))) // SVG drops the other spaces
	c.Canvas.FillString(face, at, text)
}
