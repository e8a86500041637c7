package result

import hdr "github.com/HdrHistogram/hdrhistogram-go"

// Slicing describes a trial that took turns with other rows, in slices. A contiguous trial has none.
type Slicing struct {
	// Group identifies, within the run, the trials that were open together.
	Group int `json:"group"`
	// Millis is the scheduled length of each slice.
	Millis float64 `json:"slice_ms"`
	// Slices are the slices after the warm-up, in order. Those with the same index in one Group form a block:
	// they ran consecutively, in shuffled order.
	Slices []Slice `json:"slices"`
	// Reference is set on one trial of a group whose reference row has its own trial in another group.
	Reference *ReferenceSlices `json:"reference,omitempty"`
}

// ReferenceSlices are the slices of the row that links the groups of a large sweep.
type ReferenceSlices struct {
	Settings Settings `json:"settings"`
	Slices   []Slice  `json:"slices"`
	// IsSaturated is set if the row did not sustain its paced rate, so that its latency is that of its own backlog.
	IsSaturated bool `json:"saturated,omitempty"`
}

// NewReferenceSlices returns the slices of t, a trial of the reference row with the given settings.
func NewReferenceSlices(t *Trial, settings Settings, slices []Slice) *ReferenceSlices {
	return &ReferenceSlices{Settings: settings, Slices: slices, IsSaturated: t.Saturated && t.OfferedRate > 0}
}

// Slice is the measurement of one slice.
type Slice struct {
	// Records is the number of records that Throughput counts, and Seconds the time that they took.
	Records int64   `json:"records"`
	Seconds float64 `json:"seconds"`
	// Ack and EndToEnd hold the latencies of the slice's records.
	Ack      CompactHistogram `json:"ack,omitempty"`
	EndToEnd CompactHistogram `json:"end_to_end,omitempty"`
}

// CompactHistogram is a latency distribution in microseconds with two significant digits, in HdrHistogram's
// compressed base64 form. It is empty if there were no records.
type CompactHistogram string

// Compact returns h with two significant digits.
func Compact(h *hdr.Histogram) (CompactHistogram, error) {
	if h.TotalCount() == 0 {
		return "", nil
	}
	compact := hdr.New(1, MaxLatency.Microseconds(), 2)
	compact.Merge(h)
	encoded, err := compact.EncodeV2()
	return CompactHistogram(encoded), err
}

// PoolSlices sets the throughput and the latency of a running trial from its slices so far.
func (t *Trial) PoolSlices() {
	var recordCount int64
	var ack, endToEnd []*Histogram
	for _, slice := range t.Slicing.Slices {
		recordCount, t.Throughput.Seconds = recordCount+slice.Records, t.Throughput.Seconds+slice.Seconds
		ack, endToEnd = append(ack, slice.Ack.asHistogram()), append(endToEnd, slice.EndToEnd.asHistogram())
	}
	t.MeasuredSeconds, t.Throughput.RecordsPerSec = t.Throughput.Seconds, float64(recordCount)/max(t.Throughput.Seconds, 1e-6)
	t.Latency.Ack, _ = MergeHistograms(ack...) // the histograms were just encoded
	t.Latency.EndToEnd, _ = MergeHistograms(endToEnd...)
}

// asHistogram returns h without summary statistics, or nil if it is empty.
func (h CompactHistogram) asHistogram() *Histogram {
	if h == "" {
		return nil
	}
	return &Histogram{HDR: string(h)}
}
