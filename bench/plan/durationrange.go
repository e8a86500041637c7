package plan

import (
	"errors"
	"strings"
	"time"

	"ackbench/bench/config"
)

// durationRangeType is one duration, or two separated by a dash. Its numeric value is the mean.
func durationRangeType(maxValue time.Duration) valueType[config.DurationRange] {
	duration := durationType(0, maxValue)
	return valueType[config.DurationRange]{
		parse: func(text string) (r config.DurationRange, err error) {
			from, to, isRange := strings.Cut(strings.NewReplacer("–", "-", "..", "-").Replace(text), "-")
			if !isRange || strings.TrimSpace(from) == "" {
				from, to = text, text
			}
			if r.Min, err = duration.parse(from); err != nil {
				return r, err
			}
			if r.Max, err = duration.parse(to); err == nil && r.Max < r.Min {
				err = errors.New("write the shorter time first, like 1ms-5ms")
			}
			return r, err
		},
		format: func(r config.DurationRange) string {
			if r.Min == r.Max {
				return duration.format(r.Min)
			}
			return duration.format(r.Min) + "-" + duration.format(r.Max)
		},
		toNumber:    func(r config.DurationRange) (float64, bool) { return duration.toNumber(r.Mean()) },
		valueSyntax: duration.valueSyntax,
	}
}
