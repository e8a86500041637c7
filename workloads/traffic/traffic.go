// Package traffic generates records (payloads, keys and headers), schedules their arrivals and limits their rate.
package traffic

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
)

// InputOffsetHeader is the last header of a transform's output record, and holds the offset of its input record.
const InputOffsetHeader = "input"

// Traffic describes a row's records. The same seed gives the same records, except for their audit.RecordID.
type Traffic struct {
	settings config.Settings
	seed     uint64
	warmup   time.Duration
	// Values are records of a payload file, or monotonic, or else slices of generated text.
	file      *payloadFile
	monotonic *monotonicValues
	// getContent generates the headers and the text on its first call. All sizes are known without it.
	getContent func() trafficContent

	recordIDInHeader bool
	// layout is that of the largest record.
	layout producer.RecordLayout
	// fixedSize is the size of the key and the headers, which is the same in every record.
	fixedSize int
	meanSize  float64
}

// trafficContent is the generated data that a row's producers share.
type trafficContent struct {
	// largest is a record of the largest size. Its headers are those of every record.
	largest producer.Record
	text    []byte
}

// New computes the sizes of a row's records, and rejects those that exceed max.request.size or buffer.memory.
// It generates no data.
func New(s config.Settings, o config.Options, files PayloadFiles) (*Traffic, error) {
	t := &Traffic{settings: s, seed: o.Seed, warmup: o.Warmup}
	t.getContent = sync.OnceValue(t.generateContent)
	t.recordIDInHeader = s.PayloadFile != "" || o.PayloadMonotonic || s.RecordSize.Min < audit.RecordIDSize
	t.layout.KeySize = len(newKey(s))
	for i := range s.Headers {
		t.layout.AddHeader(len(FormatHeaderKey(i)), s.HeaderSize)
	}
	if s.Workload.Descriptor().Transforms { // the output is what is measured, and it has the input's offset in one more header
		t.layout.AddHeader(len(InputOffsetHeader), 8)
	}
	t.fixedSize = t.layout.LogicalBytes()

	subject := "the largest record"
	switch {
	case s.PayloadFile != "":
		var err error
		if t.file, err = files.load(s.PayloadFile, o.PayloadFormat, o.PayloadDelimiter); err != nil {
			return nil, err
		}
		t.layout.ValueSize, t.meanSize, subject = len(t.file.largest), t.file.getMeanSize(), t.file.describeLargest()
	case o.PayloadMonotonic:
		t.monotonic = newMonotonicValues(s, o)
		t.layout.ValueSize, t.meanSize = t.monotonic.getMaxSize(), t.monotonic.getMeanSize(t.estimateRecordRate(o))
	default:
		t.layout.ValueSize, t.meanSize = s.RecordSize.Max, s.RecordSize.Mean()
	}
	t.meanSize += float64(t.fixedSize)

	switch size := t.MaxEncodedSize(); {
	case size > s.MaxRequestSize:
		return nil, fmt.Errorf("%s takes %d bytes on the wire, and a request holds %d: shorten it, or raise --max-request-size and the topic's max.message.bytes",
			subject, size, s.MaxRequestSize)
	case size > s.BufferMemory:
		return nil, fmt.Errorf("%s takes %d bytes on the wire, and the buffer holds %d: shorten it, or raise --buffer-memory", subject, size, s.BufferMemory)
	}
	return t, nil
}

// MeanSize is the mean of a record's key, value and headers, in bytes.
func (t *Traffic) MeanSize() float64 { return t.meanSize }

// MaxEncodedSize is the size of a batch that holds only the largest record.
func (t *Traffic) MaxEncodedSize() int { return t.layout.SingleRecordBatchSize(t.recordIDInHeader) }

// StoredSize estimates the bytes of a mean record in an uncompressed batch.
func (t *Traffic) StoredSize() float64 {
	const recordFraming, headerFraming = 9, 2
	size := t.MeanSize() + recordFraming
	if t.recordIDInHeader {
		size += float64(headerFraming + len(audit.RecordIDHeader) + audit.RecordIDSize)
	}
	return size
}

// HasRecordIDHeader reports whether the audit.RecordID is in a header, because the value cannot hold it.
func (t *Traffic) HasRecordIDHeader() bool { return t.recordIDInHeader }

// ConvertRate returns a rate in records/s, or 0 for max. rate.PeakFraction is a fraction of peak.
func (t *Traffic) ConvertRate(rate config.Rate, peak float64) float64 {
	if rate.Bytes > 0 && t.monotonic != nil {
		return t.monotonic.solveRecordRate(rate.Bytes, float64(t.fixedSize))
	}
	return rate.Records + rate.Bytes/max(t.meanSize, 1) + rate.PeakFraction*peak
}

// estimateRecordRate returns the row's records/s. Only a trial finds those of an uncapped closed loop.
func (t *Traffic) estimateRecordRate(o config.Options) float64 {
	const typicalPeak = 1e6
	rate, maxRate := t.ConvertRate(t.settings.Rate, o.Peak), t.ConvertRate(o.MaxRate, 0)
	if rate > 0 && maxRate > 0 {
		return min(rate, maxRate)
	}
	return cmp.Or(rate, maxRate, o.Peak, typicalPeak)
}

// hasVariableSize reports whether records differ in size.
func (t *Traffic) hasVariableSize() bool {
	return t.monotonic != nil || t.meanSize < float64(t.layout.LogicalBytes())
}

// FormatHeaderKey returns the key of the generated header at index.
func FormatHeaderKey(index int) string { return "header-" + strconv.Itoa(index) }

func (t *Traffic) generateContent() (content trafficContent) {
	s, largest := t.settings, &content.largest
	random := rand.New(rand.NewPCG(t.seed, 0))
	largest.Key, largest.Headers = newKey(s), t.layout.AllocateHeaders()
	for i := range s.Headers {
		largest.Headers.Add(FormatHeaderKey(i), GenerateText(random, s.HeaderSize, s.Compressibility))
	}
	switch {
	case t.file != nil:
		largest.Value = t.file.largest
	case t.monotonic != nil:
		largest.Value = make([]byte, t.layout.ValueSize)
	default:
		content.text = GenerateText(random, TextSize(s), s.Compressibility)
		largest.Value = content.text[:t.layout.ValueSize]
	}
	return content
}
