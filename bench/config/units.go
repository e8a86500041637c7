package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// The parsers' errors never contain the input, which may be secret. The caller decides whether to show it.

// A unit is a suffix and its multiplier.
type unit struct {
	suffix string
	factor int64
}

// The binary size units.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
)

var (
	spaceBeforeUnit = regexp.MustCompile(`([\d.])[\s\p{Zs}]+([\pL%])`)
	decimalPattern  = regexp.MustCompile(`^[\d.]+(e[+-]?\d+)?$`)
	perSecondSuffix = regexp.MustCompile(`\s*(?:records?|msgs?|messages?)?\s*/\s*s(?:ec)?$`)
	// In 1.000 and 2.500 the dot is more likely a thousands separator than a decimal point.
	dottedThousands = regexp.MustCompile(`^[1-9]\d{0,2}\.\d00$`)
	fractionalBytes = regexp.MustCompile(`\.\d*[1-9]\d*b?$`)
	bitRate         = regexp.MustCompile(`[MG]b\b`)

	// A suffix is read as an exponent, so that 0.07M and 7% are exact.
	countSuffixes = strings.NewReplacer("k", "e3", "m", "e6")
	percentSuffix = strings.NewReplacer("%", "e-2")
)

// ErrNegative and ErrTooLarge let a caller report its own range instead.
var (
	ErrNegative   = errors.New("it cannot be negative")
	ErrTooLarge   = errors.New("it is too large")
	errNotInteger = errors.New("it must be a whole number")
)

func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// normalizeQuantity removes case, underscores and the space before a unit, and rejects ambiguous separators.
func normalizeQuantity(text string) (string, error) {
	text = spaceBeforeUnit.ReplaceAllString(strings.ReplaceAll(normalize(text), "_", ""), "$1$2")
	switch {
	case strings.HasPrefix(text, "-"):
		return "", ErrNegative
	case strings.Contains(text, ","):
		return "", errors.New("write one number, without commas")
	case dottedThousands.MatchString(text):
		return "", errors.New("the dot may be a decimal point or a thousands separator: leave out the dot, or the zeros after it")
	}
	return text, nil
}

// parseNumber parses a decimal with an optional suffix. hint is the error message for malformed text.
func parseNumber(text string, suffixes *strings.Replacer, hint string) (float64, error) {
	text, err := normalizeQuantity(text)
	if err != nil {
		return 0, err
	}
	text = suffixes.Replace(text)
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !decimalPattern.MatchString(text) { // ParseFloat also accepts NaN and hexadecimal
		return 0, errors.New(hint)
	}
	return n, nil
}

// formatInUnits writes n in the first of units that divides it, or without a unit.
func formatInUnits(n int64, units ...unit) string {
	for _, u := range units {
		if n != 0 && n%u.factor == 0 {
			return strconv.FormatInt(n/u.factor, 10) + u.suffix
		}
	}
	return strconv.FormatInt(n, 10)
}

func formatFloat(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// ParseCount parses a non-negative integer, such as 10000 or 10k.
func ParseCount(text string) (int64, error) {
	n, err := parseNumber(text, countSuffixes, "write a whole number without separators, like 3, 10000 or 10k")
	switch {
	case n >= math.MaxInt64:
		return 0, ErrTooLarge
	case n != math.Trunc(n):
		return 0, errNotInteger
	}
	return int64(n), err
}

// ParseDecimal parses a non-negative number without a unit.
func ParseDecimal(text string) (float64, error) {
	return parseNumber(text, countSuffixes, "write a number, like 2 or 0.8")
}

// ParseSize reads a number of bytes, such as 100, 16KiB or 1.5MB. MB is 10^6 bytes and MiB 2^20.
func ParseSize(text string) (int64, error) {
	text, err := normalizeQuantity(text)
	if err != nil {
		return 0, err
	}
	switch bytes, err := humanize.ParseBigBytes(text); { // ParseBytes rounds 4.1MB down by one byte
	case err != nil:
		return 0, errors.New("write a size like 100, 16KiB or 1MB")
	case !bytes.IsInt64():
		return 0, ErrTooLarge
	case fractionalBytes.MatchString(text):
		return 0, errNotInteger
	default:
		return bytes.Int64(), nil
	}
}

// FormatSize writes bytes in the first unit that divides it.
func FormatSize(bytes int64) string {
	return formatInUnits(bytes, unit{"GB", 1e9}, unit{"MB", 1e6}, unit{"GiB", GiB}, unit{"MiB", MiB}, unit{"KiB", KiB})
}

// ParseDuration reads a time with its units, such as 500ms, 1h30m or 7d. Only 0 needs no unit.
func ParseDuration(text string) (time.Duration, error) {
	text, err := normalizeQuantity(text)
	if err != nil {
		return 0, err
	}
	d, err := str2duration.ParseDuration(text)
	if err != nil {
		return 0, errors.New("write a time with its unit, like 500ms, 30s, 5m or 8h")
	}
	return d, nil
}

// ParseMillis is ParseDuration, except that a number without a unit is milliseconds, as in Kafka's properties.
func ParseMillis(text string) (time.Duration, error) {
	text, err := normalizeQuantity(text)
	if err != nil {
		return 0, err
	}
	if decimalPattern.MatchString(text) {
		text += "ms"
	}
	return ParseDuration(text)
}

// FormatDuration writes d in the largest unit that divides it.
func FormatDuration(d time.Duration) string {
	return formatInUnits(int64(d), unit{"h", int64(time.Hour)}, unit{"m", int64(time.Minute)},
		unit{"s", 1e9}, unit{"ms", 1e6}, unit{"us", 1e3}, unit{"ns", 1})
}

// fractionResolution is the precision to which a fraction is rounded, so that it prints as it was typed.
const fractionResolution = 100_000_000

// ParseFraction reads a percentage such as 30%, or a fraction below 1 such as 0.3. Both give 0.3.
func ParseFraction(text string) (float64, error) {
	const hint = "write a percentage, like 30%"
	n, err := parseNumber(text, percentSuffix, hint)
	if err != nil {
		return 0, err
	}
	switch fraction := math.Round(n*fractionResolution) / fractionResolution; {
	case fraction >= 1 && !strings.Contains(text, "%"):
		return 0, errors.New(hint)
	case fraction > MaxFraction:
		return 0, errors.New("the maximum is " + FormatPercent(MaxFraction))
	default:
		return fraction, nil
	}
}

// ToPercent converts 0.07 to exactly 7.
func ToPercent(fraction float64) float64 {
	return math.Round(fraction*fractionResolution) / (fractionResolution / 100)
}

// FormatPercent writes 0.3 as 30%.
func FormatPercent(fraction float64) string { return formatFloat(ToPercent(fraction)) + "%" }
