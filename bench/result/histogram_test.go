package result

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPercentileIsTheSampleAtTheRankRoundedUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 3, 60, 100, 101, 999, 1000, 1001, 5000} {
		h, samples := NewHDR(), make([]int64, count)
		for i := range samples {
			samples[i] = random.Int64N(2048) // a histogram keeps these exactly
			if err := h.RecordValue(samples[i]); err != nil {
				t.Fatal(err)
			}
		}
		slices.Sort(samples)
		for _, perMille := range []int{1, 70, 500, 900, 990, 999, 1000} {
			expected := float64(samples[(perMille*count+999)/1000-1]) / 1000
			if actual := Percentile(h, float64(perMille)/10); actual != expected {
				t.Errorf("%d per mille of %d samples: got %v, expected %v", perMille, count, actual, expected)
			}
		}
	}
}

// summarizeCounts summarizes samples that are given as counts by microseconds.
func summarizeCounts(t *testing.T, counts map[int64]int64) *Histogram {
	t.Helper()
	h := NewHDR()
	for micros, count := range counts {
		if err := h.RecordValues(micros, count); err != nil {
			t.Fatal(err)
		}
	}
	summary, err := Summarize(h)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestSummarize(t *testing.T) {
	if empty := summarizeCounts(t, nil); empty != nil {
		t.Errorf("no samples gave %+v", empty)
	}
	actual := summarizeCounts(t, map[int64]int64{200: 59, 2000: 1})
	if expected := (Histogram{Count: 60, Mean: 0.23, P50: 0.2, P99: 2, P999: 2, Max: 2, HDR: actual.HDR}); *actual != expected {
		t.Errorf("got %+v, expected %+v", *actual, expected)
	}
	if h, err := actual.Decode(); err != nil || h.TotalCount() != 60 || Percentile(h, 99) != 2 {
		t.Errorf("it did not decode to the same samples: %v", err)
	}
	if _, err := (&Histogram{HDR: "damaged"}).Decode(); err == nil {
		t.Error("a damaged histogram decoded")
	}
}

func TestRequiredSampleCount(t *testing.T) {
	for p, expected := range map[float64]int64{50: 200, 99: 10_000, 99.9: 100_000} {
		if actual := RequiredSampleCount(p); actual != expected {
			t.Errorf("P%v: got %d, expected %d", p, actual, expected)
		}
	}
}
