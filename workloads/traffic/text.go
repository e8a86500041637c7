package traffic

import (
	"math/rand/v2"

	"ackbench/bench/config"
)

// TextSize returns the size of the text that values are slices of. With compression, no batch may hold the same
// text twice; without it, a small text stays in the CPU cache.
func TextSize(s config.Settings) int {
	size := 128 << 10
	if s.Compression != config.Uncompressed {
		size = min(max(2<<20, int(2*float64(s.BatchSize)/max(1-s.Compressibility, 0.05))), 32<<20)
	}
	return size + s.RecordSize.Max
}

// eventText is the part of generated text that repeats, as the field names of JSON events do.
const eventText = `{"event":"order.updated","source":"checkout-service","status":"confirmed","region":"eu-west","id":"`

// GenerateText alternates repeated text with random bytes, which no codec can shrink.
func GenerateText(random *rand.Rand, size int, compressibility float64) []byte {
	if compressibility == config.Letters {
		text := make([]byte, size)
		for i := range text {
			text[i] = 'A' + byte(random.IntN(26))
		}
		return text
	}
	const segmentSize = len(eventText) + 1
	repeated := min(int(compressibility*float64(segmentSize)+0.5), len(eventText))
	text := make([]byte, 0, size+segmentSize)
	for len(text) < size {
		text = append(text, eventText[:repeated]...)
		for range segmentSize - repeated {
			text = append(text, byte(random.Uint32()))
		}
	}
	return text[:size]
}
