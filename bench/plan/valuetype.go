package plan

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ackbench/bench/config"
)

// A valueType parses and formats values of T. format(parse(text)) is the canonical form of text.
type valueType[T any] struct {
	parse  func(string) (T, error)
	format func(T) string
	// toNumber converts a value to valueSyntax.unit. It is nil if the values are not numeric.
	toNumber func(T) (float64, bool)
	valueSyntax
}

// valueSyntax describes a valueType to help, reports and the list parser.
type valueSyntax struct {
	placeholder string
	unit        string
	limits      string
	isPath      bool
	// choices are the canonical values of an enumeration.
	choices []string
	// listValues is set if a value may contain commas. It replaces the splitting of an entry's texts.
	listValues func(entry) []string
}

// A value is one parsed value of a field of S.
type value[S any] struct {
	text   string
	assign func(*S)
}

// A field is a valueType that is bound to a field of S, with T erased.
type field[S any] struct {
	parse    func(string) (value[S], error)
	format   func(*S) string
	toNumber func(*S) (float64, bool)
	valueSyntax
}

// bind returns the field of S that getField selects.
func (t valueType[T]) bind[S any](getField func(*S) *T) field[S] {
	return field[S]{
		parse: func(text string) (value[S], error) {
			v, err := t.parse(text)
			if err != nil {
				return value[S]{}, err
			}
			return value[S]{t.format(v), func(s *S) { *getField(s) = v }}, nil
		},
		format: func(s *S) string { return t.format(*getField(s)) },
		toNumber: func(s *S) (float64, bool) {
			if t.toNumber == nil {
				return 0, false
			}
			return t.toNumber(*getField(s))
		},
		valueSyntax: t.valueSyntax,
	}
}

// A rangeError reports a well-formed value that is out of range.
type rangeError struct{ limits string }

func (e rangeError) Error() string { return "it must be from " + e.limits }

// newBoundedType returns a numeric type from minValue to maxValue. scale converts a value to syntax.unit.
func newBoundedType[T ~int | ~int64 | ~float64, Wide ~int64 | ~float64](
	parse func(string) (Wide, error), format func(Wide) string, scale func(Wide) float64, minValue, maxValue T, syntax valueSyntax,
) valueType[T] {
	syntax.limits = format(Wide(minValue)) + " to " + format(Wide(maxValue))
	return valueType[T]{
		parse: func(text string) (T, error) {
			v, err := parse(text)
			if errors.Is(err, config.ErrNegative) || errors.Is(err, config.ErrTooLarge) || err == nil && (v < Wide(minValue) || v > Wide(maxValue)) {
				err = rangeError{syntax.limits}
			}
			return T(v), err
		},
		format:      func(v T) string { return format(Wide(v)) },
		toNumber:    func(v T) (float64, bool) { return scale(Wide(v)), true },
		valueSyntax: syntax,
	}
}

var decimalPattern = regexp.MustCompile(`^[\d.]+(e[+-]?\d+)?$`)

func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func toFloat(n int64) float64          { return float64(n) }
func toMillis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func countType[T int | int64](minValue, maxValue T) valueType[T] {
	return newBoundedType(config.ParseCount, func(n int64) string { return strconv.FormatInt(n, 10) }, toFloat, minValue, maxValue, valueSyntax{placeholder: "N"})
}

func sizeType(minValue, maxValue int) valueType[int] {
	return newBoundedType(config.ParseSize, config.FormatSize, toFloat, minValue, maxValue, valueSyntax{placeholder: "SIZE", unit: "bytes"})
}

// millisType is a duration in which a number without a unit is milliseconds.
func millisType(minValue, maxValue time.Duration) valueType[time.Duration] {
	return newBoundedType(config.ParseMillis, config.FormatDuration, toMillis, minValue, maxValue, valueSyntax{placeholder: "TIME", unit: "ms"})
}

// durationType is a duration that requires a unit.
func durationType(minValue, maxValue time.Duration) valueType[time.Duration] {
	return newBoundedType(config.ParseDuration, config.FormatDuration, toMillis, minValue, maxValue, valueSyntax{placeholder: "TIME", unit: "ms"})
}

func percentType(maxValue float64) valueType[float64] {
	return newBoundedType(config.ParseFraction, config.FormatPercent, config.ToPercent, 0, maxValue, valueSyntax{placeholder: "PERCENT", unit: "%"})
}

// withZeroKeyword is withKeyword for the zero value.
func withZeroKeyword[T comparable](keyword string, t valueType[T]) valueType[T] {
	var zero T
	return withKeyword(keyword, zero, t)
}

// withKeyword extends t with a keyword for the value special, which has no numeric value.
func withKeyword[T comparable](keyword string, special T, t valueType[T]) valueType[T] {
	wrapped := t
	if t.choices != nil {
		wrapped.choices = append([]string{keyword}, t.choices...)
	}
	wrapped.parse = func(text string) (T, error) {
		if normalize(text) == keyword {
			return special, nil
		}
		return t.parse(text)
	}
	wrapped.format = func(v T) string {
		if v == special {
			return keyword
		}
		return t.format(v)
	}
	if t.toNumber != nil {
		wrapped.toNumber = func(v T) (float64, bool) {
			n, ok := t.toNumber(v)
			return n, ok && v != special
		}
	}
	return wrapped
}

// An enumValue is one value of an enumeration. The first of its spellings is canonical.
type enumValue[T any] struct {
	value     T
	spellings []string
}

func enumSpelled[T any](value T, spellings ...string) enumValue[T] {
	return enumValue[T]{value, spellings}
}

func enumString[T ~string](value T, aliases ...string) enumValue[T] {
	return enumValue[T]{value, append([]string{string(value)}, aliases...)}
}

func enumType[T comparable](values ...enumValue[T]) valueType[T] {
	var names []string
	for _, e := range values {
		names = append(names, e.spellings[0])
	}
	separators := strings.NewReplacer("_", "-", " ", "-")
	return valueType[T]{
		parse: func(text string) (T, error) {
			typed := separators.Replace(normalize(text))
			for _, e := range values {
				if slices.ContainsFunc(e.spellings, func(s string) bool { return separators.Replace(s) == typed }) {
					return e.value, nil
				}
			}
			return *new(T), errors.New("write one of " + strings.Join(names, ", "))
		},
		format: func(v T) string {
			if i := slices.IndexFunc(values, func(e enumValue[T]) bool { return e.value == v }); i >= 0 {
				return names[i]
			}
			return fmt.Sprint(v)
		},
		valueSyntax: valueSyntax{placeholder: "VALUE", limits: strings.Join(names, ", "), choices: names},
	}
}

func workloadType() valueType[config.Workload] {
	var values []enumValue[config.Workload]
	for _, workload := range config.Workloads {
		values = append(values, enumString(workload.Name, workload.Aliases...))
	}
	return enumType(values...)
}

func faultType() valueType[config.Fault] {
	values := []enumValue[config.Fault]{enumString(config.NoFault, "off")}
	for _, fault := range config.Faults {
		values = append(values, enumString(fault.Name))
	}
	return enumType(values...)
}

var boolType = enumType(enumSpelled(false, "off", "false", "no", "0"), enumSpelled(true, "on", "true", "yes", "1"))

var rateType = valueType[config.Rate]{
	parse:    config.ParseRate,
	format:   config.Rate.String,
	toNumber: func(r config.Rate) (float64, bool) { return r.Records, r.Records > 0 },
	valueSyntax: valueSyntax{placeholder: "RATE", unit: "records/s", limits: fmt.Sprintf("up to %v, %v or %v",
		config.Rate{Records: config.MaxRecordRate}, config.Rate{Bytes: config.MaxByteRate}, config.Rate{PeakFraction: config.MaxFraction})},
}

// sizeRangeType is one size, or two separated by a dash. Its numeric value is the mean.
func sizeRangeType(maxValue int) valueType[config.SizeRange] {
	size := sizeType(0, maxValue)
	dashes := strings.NewReplacer("–", "-", "..", "-")
	// sharesUnit reports whether, as in 1-4KiB, the first size may be meant in the unit of the second.
	sharesUnit := func(from, to string, r config.SizeRange) bool {
		scaled, err := size.parse(from + strings.TrimLeft(to, "0123456789._ "))
		return err == nil && decimalPattern.MatchString(normalize(from)) && r.Min < scaled && scaled < r.Max
	}
	return valueType[config.SizeRange]{
		parse: func(text string) (config.SizeRange, error) {
			from, to, isRange := strings.Cut(dashes.Replace(text), "-")
			if !isRange || strings.TrimSpace(from) == "" {
				from, to = text, text
			}
			low, err := size.parse(from)
			if err != nil {
				return config.SizeRange{}, err
			}
			high, err := size.parse(to)
			if err == nil && (high < low || sharesUnit(from, to, config.SizeRange{Min: low, Max: high})) {
				err = errors.New("write the smaller size first, each with its own unit, like 100B-1KiB")
			}
			return config.SizeRange{Min: low, Max: high}, err
		},
		format: func(r config.SizeRange) string {
			from, to := size.format(r.Min), size.format(r.Max)
			switch {
			case r.Min == r.Max:
				return from
			case sharesUnit(from, to, r):
				return from + "B-" + to
			}
			return from + "-" + to
		},
		toNumber:    func(r config.SizeRange) (float64, bool) { return r.Mean(), true },
		valueSyntax: size.valueSyntax,
	}
}

// validatedType is a string that is kept unchanged if check accepts it.
func validatedType(placeholder string, check func(string) error) valueType[string] {
	return valueType[string]{
		parse:       func(text string) (string, error) { return text, check(text) },
		format:      func(text string) string { return text },
		valueSyntax: valueSyntax{placeholder: placeholder},
	}
}

var textType = validatedType("TEXT", func(string) error { return nil })

// noFile is the keyword for an unset path.
const noFile = "none"

// pathType makes paths absolute, so that a saved plan works from any directory.
var pathType = withZeroKeyword(noFile, valueType[string]{
	parse: func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", errors.New("write a file path")
		}
		return filepath.Abs(text)
	},
	format:      textType.format,
	valueSyntax: valueSyntax{placeholder: "FILE", isPath: true},
})

// seedType also accepts Java's negative seeds, as the same 64 bits.
var seedType = valueType[uint64]{
	parse: func(text string) (uint64, error) {
		if n, err := strconv.ParseInt(normalize(text), 10, 64); err == nil {
			return uint64(n), nil
		}
		n, err := strconv.ParseUint(normalize(text), 10, 64)
		if err != nil {
			return 0, errors.New("write a whole number that fits 64 bits")
		}
		return n, nil
	},
	format:      func(n uint64) string { return strconv.FormatUint(n, 10) },
	valueSyntax: valueSyntax{placeholder: "N"},
}
