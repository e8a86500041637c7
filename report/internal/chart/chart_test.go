package chart

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestAnyDataCanBeDrawn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := []float64{0, 0, 0.001, 0.5, 1, 1, 3, 1000, 3.6e6, 1e10}
	value := func() float64 { return values[random.IntN(len(values))] }
	broken := regexp.MustCompile(`NaN|Inf|e\+`)
	for i := range 300 {
		var bars []Bar
		var series []Series
		x := Axis{AllowLogScale: i%2 == 0}
		for style := range random.IntN(3) {
			s := Series{Label: strings.Repeat("long ", random.IntN(60)), Style: style}
			for range random.IntN(4) {
				point := Point{value(), value(), value(), value(), i%2 == 0, i%3 == 0}
				s.Points = append(s.Points, point)
				bars = append(bars, Bar{Label: s.Label, Text: "text", Parts: []Part{{Value: point.Y}}, Low: point.Low, High: point.High})
				if i%3 == 0 {
					x.Ticks = append(x.Ticks, Tick{point.X, "tick"})
				}
			}
			series = append(series, s)
		}
		for index, c := range []Chart{NewBarChart("title", "unit", bars), NewLineChart("title", x, Axis{AllowLogScale: true}, series)} {
			svg, err := c.SVG()
			if err != nil || broken.Match(svg) || !bytes.Contains(svg, []byte(">title<")) {
				t.Fatalf("case %d, %+v: %v %s", i, series, err, broken.Find(svg))
			}
			if actual, expected := bytes.Count(svg, []byte(">text<")), []int{len(bars), 0}[index]; actual != expected {
				t.Fatalf("case %d has %d bar labels, expected %d", i, actual, expected)
			}
		}
	}
}

func TestTicksCoverTheValues(t *testing.T) {
	for _, c := range []struct {
		lowest, highest float64
		expected        string
	}{
		{0, 0, "0 0.2 0.4 0.6 0.8 1"},
		{0, 405_000, "0 100k 200k 300k 400k 500k"},
		{3, 120, "2 5 10 20 50 100 200"},
		{0.3, 4000, "0.1 1 10 100 1k 10k"},
	} {
		p := newPlot()
		Axis{AllowLogScale: true}.configurePlotAxis(&p.Y, []float64{c.lowest, c.highest})
		var labels []string
		for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
			labels = append(labels, tick.Label)
		}
		if actual := strings.Join(labels, " "); actual != c.expected {
			t.Errorf("%v to %v: got %s, expected %s", c.lowest, c.highest, actual, c.expected)
		}
	}
}
