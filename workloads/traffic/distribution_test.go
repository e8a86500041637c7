package traffic

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"ackbench/bench/config"
)

func TestWeightedSizesAndPaddedKeys(t *testing.T) {
	const sampleCount = 50_000
	s := config.Defaults()
	s.Keys, s.KeySize = config.UniformKeys, 36
	s.RecordSize = config.NewWeightedSizes([]config.SizeBucket{{Min: 100, Max: 100, Weight: 9}, {Min: 1000, Max: 3000, Weight: 1}})
	traffic := must(New(s, config.Options{}, nil))
	var largeCount, byteCount float64
	for r, i := traffic.NewRecordGenerator(0, 1), 0; i < sampleCount; i++ {
		if size := len(r.Value); size >= 1000 && size <= 3000 {
			largeCount++
		} else if size != 100 || len(r.Key) != 36 {
			t.Fatalf("got a value of %d bytes and a key of %d", size, len(r.Key))
		}
		byteCount += float64(r.LogicalBytes())
		r.Advance()
	}
	expectBetween(t, "fraction of large values", largeCount/sampleCount, 0.095, 0.105)
	expectBetween(t, "generated mean size", byteCount/sampleCount, 316, 336)
	expectBetween(t, "MeanSize", traffic.MeanSize(), 326, 326)
	expectBetween(t, "MaxEncodedSize", float64(traffic.MaxEncodedSize()), 3036, 3136)
}

func TestZipfSamplerFollowsTheExponent(t *testing.T) {
	const sampleCount, keyCount = 100_000, 20
	for _, exponent := range []float64{0, 0.5, 0.99, 1, 1.01, 3} {
		drawKey := newZipfSampler(rand.New(rand.NewPCG(1, 2)), exponent, keyCount)
		var counts [keyCount]float64
		for range sampleCount {
			counts[drawKey()]++
		}
		totalWeight := 0.0
		for index := range counts {
			totalWeight += math.Pow(float64(index+1), -exponent)
		}
		for index, count := range counts {
			expected := sampleCount * math.Pow(float64(index+1), -exponent) / totalWeight
			expectBetween(t, "count at exponent "+strconv.FormatFloat(exponent, 'g', -1, 64), count, expected-4*math.Sqrt(expected), expected+4*math.Sqrt(expected))
		}
	}
}
