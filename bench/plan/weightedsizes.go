package plan

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"ackbench/bench/config"
)

const maxSizeBuckets = 100

// weightedSizesType extends sizeRangeType with terms of the form SIZE:WEIGHT. A plus sign joins them, because a comma
// separates the values of an axis.
func weightedSizesType(maxValue int) valueType[config.SizeRange] {
	sizeRange := sizeRangeType(maxValue)
	weighted := sizeRange
	weighted.parse = func(text string) (config.SizeRange, error) {
		if !strings.ContainsAny(text, ":+") {
			return sizeRange.parse(text)
		}
		errSyntax := errors.New("write two or more SIZE:WEIGHT terms joined by +, like 100:90+1KiB-4KiB:10")
		terms := strings.Split(text, "+")
		if len(terms) == 1 {
			return config.SizeRange{}, errSyntax
		} else if len(terms) > maxSizeBuckets {
			return config.SizeRange{}, fmt.Errorf("it has %d terms, and the limit is %d", len(terms), maxSizeBuckets)
		}
		var buckets []config.SizeBucket
		for _, term := range terms {
			sizeText, weightText, hasWeight := strings.Cut(term, ":")
			if !hasWeight {
				return config.SizeRange{}, errSyntax
			}
			sizes, err := sizeRange.parse(sizeText)
			if err != nil {
				return config.SizeRange{}, err
			}
			weight, err := decimalType(0, 1e12).parse(strings.TrimSuffix(strings.TrimSpace(weightText), "%"))
			if err != nil {
				return config.SizeRange{}, fmt.Errorf("a weight is invalid: %w", err)
			} else if weight > 0 {
				buckets = append(buckets, config.SizeBucket{Min: sizes.Min, Max: sizes.Max, Weight: weight})
			}
		}
		if buckets == nil {
			return config.SizeRange{}, errors.New("at least one weight must be above 0")
		}
		return config.NewWeightedSizes(buckets), nil
	}
	weighted.format = func(r config.SizeRange) string {
		if len(r.Buckets) == 0 {
			return sizeRange.format(r)
		}
		terms := make([]string, len(r.Buckets))
		for i, bucket := range r.Buckets {
			terms[i] = sizeRange.format(config.SizeRange{Min: bucket.Min, Max: bucket.Max}) + ":" + formatDecimal(bucket.Weight)
		}
		return strings.Join(terms, "+")
	}
	return weighted
}

// decimalType is a number without a unit.
func decimalType(minValue, maxValue float64) valueType[float64] {
	return newBoundedType(config.ParseDecimal, formatDecimal, func(n float64) float64 { return n }, minValue, maxValue, valueSyntax{placeholder: "NUMBER"})
}

func formatDecimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
