package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The bounds of a rate profile. A saved plan with MaxProfilePoints points is below the size limit of a plan file.
const (
	MaxProfilePoints   = 20_000
	MaxProfileDuration = 30 * 24 * time.Hour
	maxProfileTime     = 400 * 24 * time.Hour // before time compression
)

// RatePoint is the rate at one time of a RateProfile. Unlike elsewhere, the zero Rate is no load.
type RatePoint struct {
	At   time.Duration
	Rate Rate
}

// RateProfile is the shape of a changing load: the rate is linear between its points, and constant before the first and
// after the last. Traffic.Rate is the rate at its peak, so multiplying that by a factor scales the whole profile.
// An empty profile is a constant rate.
type RateProfile []RatePoint

// Magnitude returns the number of the rate, in whichever unit it has.
func (r Rate) Magnitude() float64 { return r.Records + r.Bytes + r.PeakFraction }

// ParseRateProfile reads TIME:RATE points with commas between them, such as 0s:10k,30s:10k,30s:30k,60s:0.
func ParseRateProfile(text string) (RateProfile, error) {
	var profile RateProfile
	for item := range strings.SplitSeq(text, ",") {
		point, err := parseRatePoint(item)
		if err != nil {
			return nil, fmt.Errorf("point %d: %w", len(profile)+1, err)
		}
		if profile = append(profile, point); len(profile) > MaxProfilePoints {
			break
		}
	}
	return profile, profile.Validate()
}

func parseRatePoint(text string) (point RatePoint, err error) {
	at, rate, hasRate := strings.Cut(text, ":")
	switch {
	case !hasRate || strings.Contains(rate, ":"):
		return point, errors.New("write TIME:RATE without thousands separators, like 30s:10k")
	case normalize(rate) == "max":
		return point, errors.New("max is not a rate that can be scheduled: write one like 10k, 20MB/s or 50%")
	}
	if point.At, err = ParseDuration(at); err != nil {
		return point, err
	}
	point.Rate, err = parseRateOrZero(rate)
	return point, err
}

// Validate returns why p cannot be scheduled, if it cannot.
func (p RateProfile) Validate() error {
	switch {
	case len(p) > MaxProfilePoints:
		return fmt.Errorf("it has more than %d points, the limit: use a longer step", MaxProfilePoints)
	case len(p) < 2:
		return errors.New("a profile needs at least two points, like 0s:10k,60s:30k")
	}
	peak := p.FindPeak()
	for i, point := range p {
		switch rate := point.Rate; {
		case i > 0 && point.At < p[i-1].At:
			return fmt.Errorf("point %d goes back in time, from %v to %v: each time counts from the start", i+1, p[i-1].At, point.At)
		case i > 1 && point.At == p[i-2].At:
			return fmt.Errorf("point %d is the third at %v: two points at one time make a step", i+1, point.At)
		case rate.Magnitude() > 0 && (rate.Bytes > 0 != (peak.Bytes > 0) || rate.Records > 0 != (peak.Records > 0)):
			return fmt.Errorf("the rates %v and %v have different units: use records/s, bytes/s or percentages throughout", rate, peak)
		}
	}
	switch duration := p.GetDuration(); {
	case duration < time.Millisecond || duration > maxProfileTime:
		return fmt.Errorf("its last point is at %v, and must be from 1ms to 400d", duration)
	case p.ComputeMeanFraction() == 0:
		return errors.New("its rate is 0 throughout, so it schedules no record")
	}
	return nil
}

// GetDuration returns the time of the last point of a profile that is not empty.
func (p RateProfile) GetDuration() time.Duration { return p[len(p)-1].At }

// FindPeak returns the highest rate of a profile that is not empty.
func (p RateProfile) FindPeak() Rate {
	return slices.MaxFunc(p, func(a, b RatePoint) int { return cmp.Compare(a.Rate.Magnitude(), b.Rate.Magnitude()) }).Rate
}

// ComputeMeanFraction returns the mean rate as a fraction of the peak.
func (p RateProfile) ComputeMeanFraction() float64 {
	if len(p) == 0 {
		return 1
	}
	integral, previous := 0.0, RatePoint{Rate: p[0].Rate}
	for _, point := range p {
		integral += (previous.Rate.Magnitude() + point.Rate.Magnitude()) / 2 * (point.At - previous.At).Seconds()
		previous = point
	}
	return integral / p.GetDuration().Seconds() / cmp.Or(p.FindPeak().Magnitude(), 1)
}

// String writes the profile as ParseRateProfile reads it.
func (p RateProfile) String() string {
	items := make([]string, len(p))
	for i, point := range p {
		at, rate := "0s", "0"
		if point.At > 0 {
			at = FormatDuration(point.At)
		}
		if point.Rate.Magnitude() > 0 {
			rate = point.Rate.String()
		}
		items[i] = at + ":" + rate
	}
	return strings.Join(items, ",")
}

// HasRateProfile reports whether the rate changes during a trial.
func (t *Traffic) HasRateProfile() bool { return len(t.RateProfile) > 0 }

// GetProfileDuration returns how long the rate profile lasts after time compression, or 0 without one.
func (t *Traffic) GetProfileDuration() time.Duration {
	if !t.HasRateProfile() {
		return 0
	}
	return cmp.Or(t.ProfileDuration, t.RateProfile.GetDuration())
}
