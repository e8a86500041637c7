package shard

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
)

func newHistogram(micros ...int64) *hdr.Histogram {
	h := result.NewHDR()
	for _, value := range micros {
		_ = h.RecordValue(value) // every sample here is in range
	}
	return h
}

func mustMerge(t *testing.T, trials ...result.Trial) result.Trial {
	t.Helper()
	var parts []TrialResult
	for _, trial := range trials {
		parts = append(parts, TrialResult{Trial: trial})
	}
	merged, err := mergeTrials(parts)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

func TestMergedOfferedRateEqualsRequestedRate(t *testing.T) {
	for count := 1; count <= maxShards; count++ {
		for _, rate := range []float64{0.5, 4870, 149_000, 1e6} {
			if actual := mustMerge(t, slices.Repeat([]result.Trial{{OfferedRate: rate / float64(count)}}, count)...).OfferedRate; actual != rate {
				t.Fatalf("%v records/s on %d shards sum to %v", rate, count, actual)
			}
		}
	}
}

func TestMergeKeepsWorstAuditVerdict(t *testing.T) {
	held, unfinished, lost := result.Audit{Verdict: result.Held}, result.Audit{Verdict: result.Inconclusive, Unseen: 4}, result.Audit{Verdict: result.Broken, Lost: 1}
	for _, c := range []struct {
		a, b     result.Audit
		expected result.Verdict
	}{{held, held, result.Held}, {held, unfinished, result.Inconclusive}, {held, lost, result.Broken}, {unfinished, lost, result.Broken}} {
		guarantee := result.DeliveryGuarantee{NoLoss: true}
		a, b := result.Trial{Guarantee: guarantee, Audit: &c.a}, result.Trial{Guarantee: guarantee, Audit: &c.b}
		for _, merged := range []result.Trial{mustMerge(t, a, b), mustMerge(t, b, a)} {
			if merged.Audit.Verdict != c.expected {
				t.Errorf("%s and %s merge to %+v, expected %s", c.a.Verdict, c.b.Verdict, merged.Audit, c.expected)
			}
		}
	}
}

func TestDifferentTrialsAreNotMerged(t *testing.T) {
	_, err := mergeTrials([]TrialResult{{Trial: result.Trial{Settings: result.Settings{"rate": "10"}}}, {Trial: result.Trial{Settings: result.Settings{"rate": "20"}}}})
	if !errors.Is(err, ErrIncomplete) {
		t.Errorf("error %v, expected ErrIncomplete", err)
	}
}

func TestMergeLogsAlignsIntervalsDespiteClockSkew(t *testing.T) {
	// Each element of recordCounts is one second's acknowledgement count. Half as many records are consumed.
	newLog := func(start time.Time, recordCounts ...int) io.Reader {
		var text bytes.Buffer
		w := hdr.NewHistogramLogWriter(&text)
		err := result.BeginLog(w, start)
		for i, records := range recordCounts {
			for j, tag := range []string{result.AckTag, result.EndToEndTag} {
				if h := newHistogram(slices.Repeat([]int64{100}, records>>j)...); records > 0 || j == 0 {
					h.SetTag(tag)
					h.SetStartTimeMs(int64(1000 * i))
					h.SetEndTimeMs(int64(1000 * (i + 1)))
					err = errors.Join(err, w.OutputIntervalHistogram(h))
				}
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		return &text
	}
	var merged bytes.Buffer
	start := time.Unix(1_800_000_000, 0)
	err := mergeLogs(&merged, []io.Reader{newLog(start, 2, 0, 8), newLog(start.Add(time.Hour), 20, 40), &bytes.Buffer{}}, start)
	series, parseErr := result.BuildSeries(&merged, 3, 1)
	var actual [][4]float64
	for _, p := range series {
		actual = append(actual, [4]float64{p.Second, p.Seconds, float64(p.Acked), float64(p.Consumed)})
	}
	if expected := [][4]float64{{0, 1, 22, 11}, {1, 1, 40, 20}, {2, 1, 8, 4}}; !slices.Equal(actual, expected) || errors.Join(err, parseErr) != nil {
		t.Errorf("got %v (%v, %v), expected %v", actual, err, parseErr, expected)
	}
}

func TestRecordSharesSumToTotalAndAreBalanced(t *testing.T) {
	for count := 1; count <= 7; count++ {
		for total := range int64(30) {
			var shares []int64
			var sum int64
			for i := range count {
				shares = append(shares, Assignment{i, count}.RecordShare(total))
				sum += shares[i]
			}
			if sum != total || slices.Max(shares)-slices.Min(shares) > 1 {
				t.Errorf("%d records among %d shards: %v", total, count, shares)
			}
		}
	}
}
