package producer

import (
	"bytes"
	"iter"
	"slices"

	"ackbench/bench/audit"
	"ackbench/bench/config"
)

// MeasureCompression encodes records as one batch that starts with firstSequence, and returns the size of the records
// before and after compression, which must not be config.Uncompressed.
func MeasureCompression(compression config.Compression, idInHeader bool, firstSequence int64, records iter.Seq[*Record]) (uncompressedBytes, compressedBytes int, err error) {
	const anyTrialID = 0x9e3779b9
	var b producerBatch
	for r := range records {
		if b.Count == 0 {
			b.createdAt = r.ScheduledAt
		}
		timestampDelta := int((r.ScheduledAt - b.createdAt).Duration().Milliseconds())
		bodySize := deltasSize(timestampDelta, b.Count) + r.contentSize(idInHeader)
		b.data = slices.Grow(b.data, varintSize(bodySize)+bodySize)
		b.appendRecord(r, bodySize, timestampDelta, audit.RecordID{TrialID: anyTrialID, Sequence: firstSequence + b.Count, ScheduledAt: r.ScheduledAt}, idInHeader)
	}
	var compressed bytes.Buffer
	err = codecs[compression].encode(&compressed, b.data)
	return len(b.data), compressed.Len(), err
}
