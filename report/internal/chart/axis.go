package chart

import (
	"math"
	"slices"
	"strconv"

	"ackbench/report/internal/textfmt"

	"gonum.org/v1/plot"
)

// Axis describes the horizontal or vertical axis of a chart.
type Axis struct {
	Label string
	// AllowLogScale selects a logarithmic scale if the values are positive and span more than minLogScaleRatio.
	AllowLogScale bool
	// Ticks replace the computed ones. Where labels would touch, the later one is left out.
	Ticks []Tick
	// Rules are labeled lines across a line chart, at these values of its vertical axis.
	Rules []Tick
}

// Tick is a labeled position on an axis.
type Tick struct {
	Value float64
	Label string
}

// minLogScaleRatio is the ratio of the highest value to the lowest above which a logarithmic scale is used.
const minLogScaleRatio = 20

func (a Axis) isLogarithmic(values []float64) bool {
	return a.AllowLogScale && len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > minLogScaleRatio*slices.Min(values)
}

// configurePlotAxis sets up a plot's axis to show the values. A linear axis starts at zero.
func (a Axis) configurePlotAxis(axis *plot.Axis, values []float64) {
	axis.Label.Text = textfmt.Sanitize(a.Label)
	var ticks []plot.Tick
	if a.isLogarithmic(values) {
		axis.Scale = plot.LogScale{}
		ticks = buildLogTicks(slices.Min(values), slices.Max(values))
	} else {
		ticks = buildLinearTicks(slices.Max(append([]float64{0}, values...)))
	}
	axis.Min, axis.Max = ticks[0].Value, ticks[len(ticks)-1].Value
	switch {
	case len(a.Ticks) > 0:
		if len(values) > 0 && slices.Min(values) < slices.Max(values) {
			axis.Min, axis.Max = slices.Min(values), slices.Max(values)
		}
		ticks = a.buildSpacedTicks(axis)
	case a.isLogarithmic(values):
		axis.Label.Text += ", log scale"
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}

func (a Axis) buildSpacedTicks(axis *plot.Axis) []plot.Tick {
	const length, gap = width - 100, 8
	var ticks []plot.Tick
	nextFreeX := math.Inf(-1)
	for _, t := range a.Ticks {
		if t.Value < axis.Min || t.Value > axis.Max {
			continue
		}
		label := truncateLabel(t.Label, axis.Tick.Label, 80)
		center, half := axis.Norm(t.Value)*float64(length), float64(axis.Tick.Label.Width(label))/2
		if center-half < nextFreeX {
			label = ""
		} else {
			nextFreeX = center + half + gap
		}
		ticks = append(ticks, plot.Tick{Value: t.Value, Label: label})
	}
	return ticks
}

// roundUp gives the least of 1, 2, 5, 10, 20 and so on that is not below v.
func roundUp(v float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 2, 5} {
		if v <= step*decade*(1+1e-9) {
			return step * decade
		}
	}
	return 10 * decade
}

func buildLinearTicks(highest float64) []plot.Tick {
	if highest == 0 {
		highest = 1
	}
	step := roundUp(highest / 7)
	var ticks []plot.Tick
	for i := range int(math.Ceil(highest/step-1e-9)) + 1 {
		ticks = append(ticks, newTick(float64(i)*step))
	}
	return ticks
}

// buildLogTicks marks 1, 2 and 5 of each decade, or only the decades where there are many.
func buildLogTicks(lowest, highest float64) []plot.Tick {
	next := func(v float64) float64 { return roundUp(v * 1.5) }
	if highest/lowest > 1000 {
		next = func(v float64) float64 { return v * 10 }
	}
	v := math.Pow(10, math.Floor(math.Log10(lowest)))
	for next(v) <= lowest {
		v = next(v)
	}
	ticks := []plot.Tick{newTick(v)}
	for v < highest {
		v = next(v)
		ticks = append(ticks, newTick(v))
	}
	return ticks
}

func newTick(v float64) plot.Tick {
	scaled, suffix := v, ""
	switch {
	case v >= 1e6:
		scaled, suffix = v/1e6, "M"
	case v >= 1e3:
		scaled, suffix = v/1e3, "k"
	}
	return plot.Tick{Value: v, Label: strconv.FormatFloat(scaled, 'g', 6, 64) + suffix}
}
