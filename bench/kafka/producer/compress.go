package producer

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"

	"ackbench/bench/config"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/snappy"
)

// codec compresses the records of a batch. The zero value means no compression.
type codec struct {
	id     uint16
	encode func(dst *bytes.Buffer, records []byte) error
}

// codecs are configured like the Java producer's.
var codecs = map[config.Compression]codec{
	config.Gzip:   {uint16(compress.Gzip), newStreamEncoder(compress.GzipCodec.NewWriter)},
	config.Snappy: {uint16(compress.Snappy), newStreamEncoder((&snappy.Codec{Compression: snappy.FasterCompression}).NewWriter)},
	config.LZ4:    {uint16(compress.Lz4), newStreamEncoder(newLZ4Writer)},
	config.Zstd:   {uint16(compress.Zstd), encodeZstd},
}

func newStreamEncoder(newWriter func(io.Writer) io.WriteCloser) func(*bytes.Buffer, []byte) error {
	return func(dst *bytes.Buffer, records []byte) error {
		w := newWriter(dst)
		_, err := w.Write(records)
		return errors.Join(err, w.Close())
	}
}

// zstdEncoder entropy-codes input that has no matches, as Java's encoder does. kafka-go's stores such input
// uncompressed, which for random letters is 50% more bytes.
var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithWindowSize(2<<20))
})

func encodeZstd(dst *bytes.Buffer, records []byte) error {
	encoder, err := zstdEncoder()
	if err == nil {
		dst.Write(encoder.EncodeAll(records, dst.AvailableBuffer()))
	}
	return err
}

// newLZ4Writer declares 64 KiB blocks. kafka-go's writer declares 4 MiB, and the broker allocates a buffer of that
// size.
func newLZ4Writer(w io.Writer) io.WriteCloser {
	writer := lz4.NewWriter(w)
	_ = writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // both options are valid
	return writer
}

// compressionBuffers is also a semaphore that limits concurrent compressions to GOMAXPROCS. An encoder uses
// megabytes, and without the limit every producer would hold one.
var compressionBuffers = func() chan *bytes.Buffer {
	pool := make(chan *bytes.Buffer, runtime.GOMAXPROCS(0))
	for range cap(pool) {
		pool <- new(bytes.Buffer)
	}
	return pool
}()

// compressBatch replaces b.data with a buffer from pool that holds the compressed records.
func (c codec) compressBatch(b *producerBatch, pool *bufferPool) error {
	compressed := <-compressionBuffers
	defer func() { compressionBuffers <- compressed }()
	compressed.Reset()
	compressed.Write(b.data[:batchHeaderSize])
	if err := c.encode(compressed, b.data[batchHeaderSize:]); err != nil {
		return err
	}
	pool.release(b.data)
	b.data = append(pool.allocate(compressed.Len()), compressed.Bytes()...)
	return nil
}

// ratioEstimate predicts a topic's compression ratio, because batch.size limits compressed bytes. Its steps and
// margin are those of Java's CompressionRatioEstimator: it rises quickly and falls slowly.
type ratioEstimate float64

func (e *ratioEstimate) update(ratio float64) {
	const improvingStep, deterioratingStep = 0.005, 0.05
	if estimate := float64(*e); ratio > estimate {
		*e = ratioEstimate(max(estimate+deterioratingStep, ratio))
	} else if ratio < estimate {
		*e = ratioEstimate(max(estimate-improvingStep, ratio))
	}
}

// maxUncompressedSize is the uncompressed size at which a batch counts as full.
func (e ratioEstimate) maxUncompressedSize(batchSize int) int {
	const margin = 1.05
	return batchHeaderSize + int(float64(batchSize-batchHeaderSize)/(float64(e)*margin))
}
