package estimate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
)

// newLatencies returns 2,000 log-normal latencies of records that are 100 µs apart, and that start with a stall.
func newLatencies(rng *rand.Rand, medianMicros, stallMicros float64) *hdr.Histogram {
	h := result.NewHDR()
	for i := range 2000 {
		_ = h.RecordValue(int64(medianMicros*math.Exp(0.4*rng.NormFloat64()) + max(0, stallMicros-100*float64(i)))) // far below an hour
	}
	return h
}

func newLatencySlice(t *testing.T, h *hdr.Histogram) result.Slice {
	compact, err := result.Compact(h)
	if err != nil {
		t.Fatal(err)
	}
	return result.Slice{Records: h.TotalCount(), Seconds: 0.2, Ack: compact}
}

// newPacedRound returns one round of two paced rows. The machine's speed changes fourfold from block to block, and the
// second row has 1.1 times the latency of the first. It also returns each row's merged histogram.
func newPacedRound(t *testing.T) (trials []result.Trial, merged [2]*hdr.Histogram) {
	rng := rand.New(rand.NewPCG(1, 1))
	for row, factor := range []float64{1, 1.1} {
		merged[row] = result.NewHDR()
		var rowSlices []result.Slice
		for _, median := range []float64{2000, 8000, 3000, 2500, 6000, 4000} {
			h := newLatencies(rng, factor*median, 0)
			merged[row].Merge(h)
			rowSlices = append(rowSlices, newLatencySlice(t, h))
		}
		trial := newSlicedTrial(row, 1, 1, rowSlices)
		trial.OfferedRate = 10_000
		trial.Latency.Ack, _ = result.Summarize(merged[row])
		trials = append(trials, trial)
	}
	return trials, merged
}

func TestLatencyIsPooledAndPaired(t *testing.T) {
	trials, merged := newPacedRound(t)
	for _, p := range []float64{50, 95, 99} {
		metric := NewPrimaryLatency(&trials[0], p)
		own, ratio := New(trials).Measure(selectRow(trials, 0), metric), compareRows(trials, metric)
		base, other := result.Percentile(merged[0], p), result.Percentile(merged[1], p)
		if own.Estimate != base || math.Abs(ratio.Estimate-other/base) > 1e-9 {
			t.Errorf("P%v: got %v and the ratio %v, expected %v and %v", p, own.Estimate, ratio.Estimate, base, other/base)
		}
		if p == 50 && (own.RelativeHalfWidth() < 0.3 || ratio.RelativeHalfWidth() > 0.05 || !ratio.Contains(1.1) || ratio.P > Alpha) {
			t.Errorf("got %+v and the ratio %+v, expected the drift to cancel only in the ratio", own, ratio)
		}
	}
}

func TestBucketsMatchCompactHistogram(t *testing.T) {
	for micros := int64(1); micros < result.MaxLatency.Microseconds(); micros += 1 + micros/7 {
		h := hdr.NewPacked(1, result.MaxLatency.Microseconds(), 2)
		_ = h.RecordValue(micros) // within the range
		var counts totals
		counts.addHistogram(h)
		if actual, expected := (Metric{result.AckTag, 100}).evaluate(counts, nil), float64(h.Max()+1)/1000; actual != expected {
			t.Errorf("the bucket of %d µs ends at %v ms, expected %v", micros, actual, expected)
		}
	}
}

func TestTooFewDataGiveNoInterval(t *testing.T) {
	latency := Metric{result.AckTag, 50}
	for name, c := range map[string]struct {
		edit        func(*result.Trial)
		metric      Metric
		hasEstimate bool
	}{
		"one contiguous trial": {func(t *result.Trial) { t.Slicing = nil }, Throughput, true},
		"three slices":         {func(t *result.Trial) { t.Slicing.Slices = t.Slicing.Slices[:3] }, Throughput, true},
		"a damaged slice":      {func(t *result.Trial) { t.Slicing.Slices[2].Ack = "damaged" }, latency, true},
		"no slice histograms":  {func(t *result.Trial) { t.Slicing.Slices = make([]result.Slice, 6) }, latency, true},
		"no such latency":      {func(*result.Trial) {}, Metric{result.EndToEndTag, 50}, false},
		"no records":           {func(t *result.Trial) { t.Slicing, t.Throughput = nil, result.Throughput{} }, Throughput, false},
	} {
		trials, _ := newPacedRound(t)
		c.edit(&trials[0])
		if ratio := compareRows(trials, c.metric); ratio.HasBounds() || ratio.P != 1 || (ratio.Estimate > 0) != c.hasEstimate {
			t.Errorf("%s: got %+v", name, ratio)
		}
	}
}

func TestReferenceRowRemovesDriftBetweenGroups(t *testing.T) {
	newSlices := func(recordCount int64) []result.Slice {
		return slices.Repeat([]result.Slice{{Records: recordCount, Seconds: 1}}, 6)
	}
	// Row 2 is the reference. Its own trial is in group 1, and the machine is twice as fast for group 2.
	trials := []result.Trial{newSlicedTrial(0, 1, 1, newSlices(100)), newSlicedTrial(2, 1, 1, newSlices(50)), newSlicedTrial(1, 1, 2, newSlices(160))}
	trials[2].Slicing.Reference = &result.ReferenceSlices{Settings: trials[1].Settings, Slices: newSlices(100)}
	for _, c := range []struct {
		row, base int
		expected  float64
	}{{1, 0, 0.8}, {1, 2, 1.6}, {0, 2, 2}} {
		ratio := New(trials).Compare(selectRow(trials, c.row), selectRow(trials, c.base), Throughput)
		if math.Abs(ratio.Estimate-c.expected) > 1e-9 || ratio.RelativeHalfWidth() > 0.01 {
			t.Errorf("row %d against row %d: got %+v, expected %v", c.row, c.base, ratio, c.expected)
		}
	}
}

func TestLatencyIsLinkedByTheMedianOfAnUnsaturatedReference(t *testing.T) {
	newSlices := func(medianMicros, stallMicros float64) []result.Slice {
		h := newLatencies(rand.New(rand.NewPCG(1, 1)), medianMicros, 0)
		_ = h.RecordValues(int64(medianMicros+stallMicros), 40) // 2% of the records, far below an hour
		return slices.Repeat([]result.Slice{newLatencySlice(t, h)}, 6)
	}
	// The machine is half as fast for group 2, in which the reference, row 2, also stalls.
	for name, c := range map[string]struct {
		edit     func(own *result.Trial, reference *result.ReferenceSlices)
		expected float64
	}{
		"a stall":                  {func(*result.Trial, *result.ReferenceSlices) {}, 1.5},
		"saturated in group 1":     {func(own *result.Trial, _ *result.ReferenceSlices) { own.Saturated = true }, 3},
		"saturated in group 2":     {func(_ *result.Trial, r *result.ReferenceSlices) { r.IsSaturated = true }, 3},
		"a closed loop in group 1": {func(own *result.Trial, _ *result.ReferenceSlices) { own.Saturated, own.OfferedRate = true, 0 }, 1.5},
	} {
		trials := []result.Trial{newSlicedTrial(0, 1, 1, newSlices(2000, 0)), newSlicedTrial(2, 1, 1, newSlices(1000, 0)), newSlicedTrial(1, 1, 2, newSlices(6000, 0))}
		trials[1].OfferedRate = 10_000
		trials[2].Slicing.Reference = &result.ReferenceSlices{Settings: trials[1].Settings, Slices: newSlices(2000, 100_000)}
		c.edit(&trials[1], trials[2].Slicing.Reference)
		if actual := compareRows(trials, Metric{result.AckTag, 99}).Estimate; math.Abs(actual/c.expected-1) > 0.03 {
			t.Errorf("%s: the P99 ratio is %v, expected %v", name, actual, c.expected)
		}
	}
}

func TestPrecisionCountsEveryRowThatCanConverge(t *testing.T) {
	quiet := design{noise: func(*rand.Rand, int) func(int) float64 { return func(int) float64 { return 1 } }, blockCount: 6}
	if IsPrecise(quiet.simulate(1, MinPrecisionRounds-1), 0.5) || IsPrecise(nil, 0.5) {
		t.Errorf("a run is precise before round %d", MinPrecisionRounds)
	}
	paced, _ := newPacedRound(t)
	for _, c := range []struct {
		name     string
		edit     func(*result.Trial)
		expected bool
	}{
		{"a paced row whose P50 varies", func(*result.Trial) {}, false},
		{"a saturated row", func(t *result.Trial) { t.Saturated = true }, true},
		{"a row without latency", func(t *result.Trial) { t.Slicing, t.Latency.Ack = nil, nil }, true},
	} {
		trials := quiet.simulate(1, MinPrecisionRounds)
		for round := range MinPrecisionRounds {
			trial := paced[round%2]
			trial.Round, trial.Settings = round+1, result.Settings{"rate": "10k"}
			c.edit(&trial)
			trials = append(trials, trial)
		}
		if actual := IsPrecise(trials, 0.01); actual != c.expected {
			t.Errorf("with %s, IsPrecise is %v", c.name, actual)
		}
	}
}
