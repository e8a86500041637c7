package textfmt

import (
	"fmt"
	"math"

	"ackbench/bench/estimate"
)

// Bounds formats the ends of an interval. It rounds them outward, so that a narrow interval does not look exact.
func Bounds(low, high float64, decimals int) (lowText, highText string) {
	scale := math.Pow10(decimals)
	return fmt.Sprintf("%.*f", decimals, math.Floor(low*scale)/scale), fmt.Sprintf("%.*f", decimals, math.Ceil(high*scale)/scale)
}

// Ratio formats a ratio with its interval, if it has one, as in "38% (34 to 42%)" or "22.8x (20.6 to 25.2x)".
func Ratio(ratio estimate.Interval) string {
	scale, unit, decimals := 100.0, "%", 0
	if ratio.Estimate >= 3 {
		scale, unit, decimals = 1, "x", 1
	} else if width := ratio.High - ratio.Low; width > 0 && width < 0.02 {
		decimals = 1
	}
	text := fmt.Sprintf("%.*f%s", decimals, scale*ratio.Estimate, unit)
	if ratio.High <= ratio.Low {
		return text
	}
	low, high := Bounds(scale*ratio.Low, scale*ratio.High, decimals)
	return fmt.Sprintf("%s (%s to %s%s)", text, low, high, unit)
}
