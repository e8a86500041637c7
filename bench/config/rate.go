package config

import (
	"errors"
	"math"
	"strings"
)

// Rate is the offered load of all producers together. At most one field is set; the zero value is max.
type Rate struct {
	Records      float64 // per second
	Bytes        float64 // per second, before compression
	PeakFraction float64 // fraction of Options.Peak: 0.5 is 50%
}

// IsMax reports whether the load is a closed loop, which measures peak throughput.
func (r Rate) IsMax() bool { return r == Rate{} }

// The bounds of a rate.
const (
	minRecordRate = 0.001
	MaxRecordRate = 1e10
	MaxByteRate   = 1e13
	MaxFraction   = 10
)

// ParseRate reads records/s (50000, 50k, 0.5), bytes/s (20MB/s), a percentage of the peak (50%) or max.
func ParseRate(text string) (Rate, error) {
	if normalize(text) == "max" {
		return Rate{}, nil
	}
	rate, err := parseRateOrZero(text)
	if errors.Is(err, ErrNegative) || err == nil && rate.IsMax() {
		return Rate{}, errors.New("a rate must be above 0; for no limit, write max")
	}
	return rate, err
}

func parseRateOrZero(text string) (Rate, error) {
	const hint = "write a rate without separators, like 50000, 50k, 20MB/s, 50% or max"
	if bitRate.MatchString(text) {
		return Rate{}, errors.New("a lowercase b may mean bits: write bytes, like 20MB/s")
	}
	text = normalize(text)
	amount := perSecondSuffix.ReplaceAllString(text, "")
	var rate Rate
	var err error
	switch {
	case strings.HasSuffix(text, "%"):
		rate.PeakFraction, err = ParseFraction(text)
	case strings.HasSuffix(amount, "b"):
		var bytes int64
		bytes, err = ParseSize(amount)
		rate.Bytes = float64(bytes)
	default:
		rate.Records, err = parseNumber(amount, countSuffixes, hint)
	}
	switch {
	case err != nil:
		return Rate{}, err
	case rate.Records > MaxRecordRate || rate.Bytes > MaxByteRate:
		return Rate{}, errors.New("the maximum is " + Rate{Records: MaxRecordRate}.String() + " or " + Rate{Bytes: MaxByteRate}.String())
	case rate.Records > 0 && rate.Records < minRecordRate:
		return Rate{}, errors.New("the minimum is " + formatFloat(minRecordRate))
	}
	return rate, nil
}

// String writes the rate as ParseRate reads it.
func (r Rate) String() string {
	switch {
	case r.PeakFraction > 0:
		return FormatPercent(r.PeakFraction)
	case r.Bytes > 0:
		return formatInUnits(int64(math.Round(r.Bytes)), unit{"GB", 1e9}, unit{"MB", 1e6}, unit{"GiB", GiB},
			unit{"MiB", MiB}, unit{"kB", 1e3}, unit{"KiB", KiB}, unit{"B", 1}) + "/s"
	case r.Records >= 10_000 && r.Records == math.Trunc(r.Records):
		return formatInUnits(int64(r.Records), unit{"M", 1e6}, unit{"k", 1e3})
	case r.Records > 0:
		return formatFloat(r.Records)
	default:
		return "max"
	}
}
