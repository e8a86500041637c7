package config

import (
	"slices"
	"strings"
	"testing"
)

func TestParseRateProfile(t *testing.T) {
	for text, expected := range map[string]struct {
		canonical, peak string
		meanFraction    float64
	}{
		"0s:10k,30s:10k,30s:30k,60s:10k": {"0s:10k,30s:10k,30s:30k,1m:10k", "30k", 0.5},
		"0: 0, 1.5s: 2 k":                {"0s:0,1500ms:2000", "2000", 0.5},
		"5s:20MB/s,5s:0,20s:0":           {"5s:20MB/s,5s:0,20s:0", "20MB/s", 0.25},
		"0s:25%,1h:100%":                 {"0s:25%,1h:100%", "100%", 0.625},
	} {
		p, err := ParseRateProfile(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if p.String() != expected.canonical || p.FindPeak().String() != expected.peak || p.ComputeMeanFraction() != expected.meanFraction {
			t.Errorf("%s: got %v, %v and %v, expected %+v", text, p, p.FindPeak(), p.ComputeMeanFraction(), expected)
		}
	}
}

func TestParseRateProfileNamesTheCause(t *testing.T) {
	for text, expected := range map[string]string{
		"0s:1k":                "at least two points",
		"0s:1k,9s:1k,5s:2k":    "point 3 goes back in time",
		"0s:1k,1s:1,1s:2,1s:3": "point 4 is the third at 1s",
		"0s:1k,30:2k":          "point 2: write a time with its unit",
		"0s:10,000,5s:1k":      "point 2: write TIME:RATE without thousands separators",
		"0s:1k,5s:max":         "max is not a rate",
		"0s:1k,5s:-1":          "cannot be negative",
		"0s:1k,5s:1MB/s":       "different units",
		"0s:0,5s:0,5s:1k":      "0 throughout",
		"0s:1k,0s:2k":          "last point is at 0s",
		strings.Repeat("1s:1,", 2*MaxProfilePoints): "more than 20000 points",
	} {
		if _, err := ParseRateProfile(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.40s: got %v, expected %q", text, err, expected)
		}
	}
}

func FuzzRateProfileRoundTrip(f *testing.F) {
	f.Add("0s:10k,30s:0.5,1m:0")
	f.Add("1ms:1.5MB/s,1d:1KiB/s")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParseRateProfile(text); err == nil {
			if again, err := ParseRateProfile(p.String()); err != nil || !slices.Equal(again, p) {
				t.Errorf("%v was read back as %v, with error %v", p, again, err)
			}
		}
	})
}
