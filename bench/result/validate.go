package result

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"ackbench/bench/config"
)

// validate returns an error for the first value that no measurement can produce.
func (t *Trial) validate() error {
	return cmp.Or(t.validateSigns(), t.validateRecords(), t.validateThroughput(), t.validateHistograms())
}

func (t *Trial) validateSigns() error {
	r, throughput := t.Records, t.Throughput
	audit, wire := cmp.Or(t.Audit, &Audit{}), cmp.Or(t.Wire, &Wire{})
	consumption, catchUp := cmp.Or(t.Consumption, &Consumption{}), cmp.Or(t.CatchUp, &CatchUp{})
	for _, field := range []struct {
		key      string
		negative bool
	}{
		{"throughput", min(throughput.RecordsPerSec, throughput.BytesPerSec, throughput.WireBytesPerSec) < 0},
		{"offered_records_per_sec", t.OfferedRate < 0},
		{"measured_seconds", t.MeasuredSeconds < 0},
		{"records", min(r.Sent, r.Acked, r.Failed, r.Unknown, r.Unsent, r.Aborted, *cmp.Or(r.Logged, new(int64))) < 0},
		{"audit", min(audit.Lost, audit.Duplicated, audit.Reordered, audit.AbortedRead, audit.Unseen, audit.Removed, audit.Foreign) < 0},
		{"wire", min(wire.Requests, wire.Batches, wire.Records, wire.LogicalBytes, wire.WireBytes) < 0 || wire.Seconds < 0},
		{"reading", min(consumption.Records, consumption.Redelivered, consumption.DeadLetters) < 0},
		{"catch_up", catchUp.BacklogRecords < 0 || catchUp.DrainSeconds < 0},
	} {
		if field.negative {
			return fmt.Errorf("%q has a negative value", field.key)
		}
	}
	return nil
}

func (t *Trial) validateRecords() error {
	r := t.Records
	if outcomes := r.Acked + r.Failed + r.Unknown + r.Aborted; r.Sent != outcomes {
		return fmt.Errorf("records.sent is %d, but acked, failed, unknown and aborted add up to %d", r.Sent, outcomes)
	}
	if ack := t.Latency.Ack; ack != nil && ack.Count > r.Acked {
		return fmt.Errorf("records.acked is %d, but %d records have an ack latency", r.Acked, ack.Count)
	}
	return nil
}

// validateThroughput accepts 0 from a trial in which no record was delivered after the warm-up. Under acks=0
// an ack latency does not prove delivery.
func (t *Trial) validateThroughput() error {
	switch records, bytes := t.Throughput.RecordsPerSec, t.Throughput.BytesPerSec; {
	case math.IsNaN(records) || math.IsNaN(bytes):
		return errors.New("it lacks throughput.records_per_sec or throughput.bytes_per_sec")
	case records == 0 && (bytes > 0 || t.Latency.Ack != nil && t.Mode != config.ModeAcksNone && len(t.Failures()) == 0):
		return errors.New("throughput.records_per_sec is 0, but records were delivered")
	}
	return nil
}

func (t *Trial) validateHistograms() error {
	histograms := []*Histogram{t.Latency.Ack, t.Latency.EndToEnd, t.Latency.Commit, t.Latency.Poll}
	if f := t.Fault; f != nil {
		histograms = append(histograms, f.Before.Ack, f.Before.EndToEnd, f.During.Ack, f.During.EndToEnd, f.After.Ack, f.After.EndToEnd)
	}
	if c := t.CatchUp; c != nil {
		histograms = append(histograms, c.AckBefore, c.AckDuring)
	}
	for _, field := range t.RateProfile.ListHistograms() {
		histograms = append(histograms, *field)
	}
	for _, h := range slices.DeleteFunc(histograms, func(h *Histogram) bool { return h == nil }) {
		if err := h.validate(); err != nil {
			return err
		}
	}
	return nil
}

// validate compares the summary, which a report shows for one repeat, with the data, which it merges for several.
func (h *Histogram) validate() error {
	data, err := h.Decode()
	if err != nil {
		return err
	}
	if h.Count != data.TotalCount() || h.Count == 0 {
		return fmt.Errorf("a histogram's count is %d, but its data has %d samples", h.Count, data.TotalCount())
	}
	for _, summary := range []struct{ rank, millis float64 }{{50, h.P50}, {99, h.P99}, {99.9, h.P999}, {100, h.Max}} {
		if expected := Percentile(data, summary.rank); summary.millis != expected {
			return fmt.Errorf("a histogram's P%v is %v ms, but its data gives %v ms", summary.rank, summary.millis, expected)
		}
	}
	return nil
}
