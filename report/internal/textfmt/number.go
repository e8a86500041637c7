package textfmt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"ackbench/report/internal/xslices"
)

// Digits formats v with three significant digits, the precision of a histogram, and at most three decimals.
func Digits(v float64) string {
	switch size := math.Abs(v); {
	case size == 0 || size >= 99.95:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case size >= 9.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case size >= 0.09995:
		return strconv.FormatFloat(v, 'f', 2, 64)
	default:
		return strconv.FormatFloat(v, 'f', 3, 64)
	}
}

// Significant is like Digits without the limit on decimals, so that one record in millions is not 0.
func Significant(value float64) string {
	if value == 0 || value >= 0.1 {
		return Digits(value)
	}
	return strconv.FormatFloat(value, 'f', 2-int(math.Floor(math.Log10(value))), 64)
}

// SI formats v with an SI prefix, as --rate accepts it: 85.2k.
func SI(v float64) string {
	switch {
	case v >= 999_500:
		return Digits(v/1e6) + "M"
	case v >= 999.5:
		return Digits(v/1e3) + "k"
	default:
		return Digits(v)
	}
}

// Millis formats v milliseconds with the unit.
func Millis(v float64) string { return Digits(v) + " ms" }

// Megabytes formats bytes in millions, without the unit.
func Megabytes(bytes float64) string { return Digits(bytes / 1e6) }

// Count formats n with thousands separators.
func Count(n int64) string { return humanize.Comma(n) }

// Percent formats a fraction as a whole percentage.
func Percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// SignedPercent formats a relative change, with one decimal below 10%.
func SignedPercent(change float64) string {
	if math.Abs(change) < 0.0995 {
		return fmt.Sprintf("%+.1f%%", 100*change)
	}
	return fmt.Sprintf("%+.0f%%", 100*change)
}

// Decimal formats v without an exponent or separators, rounded to six decimals.
func Decimal(v float64) string { return strconv.FormatFloat(math.Round(v*1e6)/1e6, 'f', -1, 64) }

// Duration formats seconds as in 2h5m0s.
func Duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

// UnlessZero returns "" for a zero that means none or unknown, and otherwise text(n).
func UnlessZero[N int | int64 | uint64 | float64](n N, text func(N) string) string {
	if n == 0 {
		return ""
	}
	return text(n)
}

// CountsByCause lists counts in descending order.
func CountsByCause(counts map[string]int64) string {
	causes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return JoinNonEmpty(", ", xslices.Map(causes, func(cause string) string { return Count(counts[cause]) + " " + cause })...)
}
