package result

import (
	"fmt"
	"math"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// MaxLatency is the longest latency that a histogram tracks. Longer ones are clamped to it.
const MaxLatency = time.Hour

// NewHDR returns an empty histogram of microseconds, with three significant digits.
func NewHDR() *hdr.Histogram {
	return hdr.New(1, MaxLatency.Microseconds(), 3)
}

// Histogram is a saved latency distribution, with summary statistics in milliseconds.
// It stays encoded because a decoded one takes 190 kB, and a report may hold thousands.
type Histogram struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean"`
	P50   float64 `json:"p50"`
	P99   float64 `json:"p99"`
	P999  float64 `json:"p99.9"`
	Max   float64 `json:"max"`
	// HDR is the whole distribution in microseconds, in HdrHistogram's compressed base64 form.
	HDR string `json:"hdr,omitempty"`
}

// Summarize converts h to the saved format. It returns nil if h is empty, so that it is never read as zero latency.
func Summarize(h *hdr.Histogram) (*Histogram, error) {
	if h.TotalCount() == 0 {
		return nil, nil
	}
	encoded, err := h.EncodeV2()
	if err != nil {
		return nil, fmt.Errorf("encoding a histogram: %w", err)
	}
	return &Histogram{
		Count: h.TotalCount(),
		Mean:  h.Mean() / 1000,
		P50:   Percentile(h, 50),
		P99:   Percentile(h, 99),
		P999:  Percentile(h, 99.9),
		Max:   Percentile(h, 100),
		HDR:   string(encoded),
	}, nil
}

// Decode returns the whole distribution, in microseconds.
func (h *Histogram) Decode() (*hdr.Histogram, error) {
	decoded, err := hdr.Decode([]byte(h.HDR))
	if err != nil {
		return nil, fmt.Errorf("decoding a histogram: %w", err)
	}
	return decoded, nil
}

// Percentile returns, in milliseconds, the least value that p percent of the samples do not exceed.
// The rank is rounded up, as Java's HdrHistogram does; rounding to the nearest would hide the
// slowest of 60 samples from P99.
func Percentile[H interface {
	TotalCount() int64
	ValueAtPercentile(float64) int64
}](h H, p float64) float64 {
	count := float64(h.TotalCount())
	if count == 0 {
		return 0
	}
	const epsilon = 1e-6
	rank := max(1, math.Ceil(p/100*count-epsilon))
	// A quarter below the rank gives that rank whether the library rounds up or to the nearest.
	return float64(h.ValueAtPercentile(100*(rank-0.25)/count)) / 1000
}

// RequiredSampleCount returns the sample count that puts 100 samples above percentile p. With fewer, p is unreliable.
func RequiredSampleCount(p float64) int64 {
	return int64(math.Round(100 / (1 - p/100)))
}
