package capture

import (
	"maps"
	"math"
	"slices"
	"sort"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
	"ackbench/workloads/traffic"
)

// fitSizes groups sizes into buckets that each span at most a factor of 1.5, and keeps each bucket's mean. The sizes near
// the P99 have a narrow bucket of their own, so that it is kept too.
func fitSizes(sizes histogram[int]) config.SizeRange {
	const maxSpan, p99Margin = 1.5, 1.04
	p99 := float64(max(sizes.findQuantile(0.99), 1))
	groups := map[int][]int{}
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		distance := math.Log(max(float64(size), 0.5) / p99)
		index := math.Copysign(math.Ceil((math.Abs(distance)-math.Log(p99Margin))/math.Log(maxSpan)), distance)
		groups[int(index)] = append(groups[int(index)], size)
	}
	var buckets []config.SizeBucket
	for _, index := range slices.Sorted(maps.Keys(groups)) {
		var sum, fraction float64
		group := groups[index]
		for _, size := range group {
			sum, fraction = sum+float64(size)*sizes[size], fraction+sizes[size]
		}
		// The range is the widest within the group that is centred on its mean.
		twiceMean := int(math.Round(2 * sum / fraction))
		low := max(group[0], twiceMean-group[len(group)-1])
		buckets = append(buckets, config.SizeBucket{Min: low, Max: twiceMean - low, Weight: roundSignificant(100 * fraction)})
	}
	return config.NewWeightedSizes(buckets)
}

// sumOverRanks approximates the sum of term over the ranks 1 to count, in blocks that grow by 2%.
func sumOverRanks(count int, term func(rank float64) float64) (sum float64) {
	for first := 1; first <= count; {
		last := min(first+first/50, count)
		sum, first = sum+float64(last-first+1)*term(float64(first+last)/2), last+1
	}
	return sum
}

// fitKeys returns the Zipf distribution, with skew 0 if it is uniform, from which sampleCount draws are expected to give
// distinctCount keys, with topFraction of the draws for the most frequent.
func fitKeys(sampleCount, distinctCount int, topFraction float64) (keyCount int, skew float64) {
	const maxKeyCount, skewSteps = 1_000_000_000, 1000
	sumWeights := func(count int, skew float64) float64 {
		return sumOverRanks(count, func(rank float64) float64 { return math.Pow(rank, -skew) })
	}
	// findKeyCount returns maxKeyCount if no count gives enough distinct keys.
	findKeyCount := func(getSkew func(count int) float64) int {
		return distinctCount + sort.Search(maxKeyCount-distinctCount, func(unseenCount int) bool {
			count := distinctCount + unseenCount
			skew := getSkew(count)
			totalWeight := sumWeights(count, skew)
			expected := sumOverRanks(count, func(rank float64) float64 {
				return -math.Expm1(float64(sampleCount) * math.Log1p(-min(math.Pow(rank, -skew)/totalWeight, 1)))
			})
			return expected >= float64(distinctCount)-0.5
		})
	}
	keyCount = findKeyCount(func(int) float64 { return 0 })
	// By Bernstein's inequality, chance alone rarely gives one of keyCount uniform keys more draws than this.
	mean, logCount := float64(sampleCount)/float64(keyCount), math.Log(20*float64(keyCount))
	if topFraction*float64(sampleCount) <= mean+math.Sqrt(2*mean*logCount)+2*logCount/3 {
		return keyCount, 0
	}
	findSkew := func(count int) float64 {
		return float64(sort.Search(config.MaxKeySkew*skewSteps, func(step int) bool { return topFraction*sumWeights(count, float64(step)/skewSteps) <= 1 })) / skewSteps
	}
	if keyCount = findKeyCount(findSkew); keyCount == maxKeyCount && findSkew(keyCount) > 1 {
		keyCount = distinctCount // at such a skew, more keys would never be drawn
	}
	return keyCount, findSkew(keyCount)
}

// fitCompressibility returns the Compressibility at which batches of recordCount generated records come nearest to
// targetRatio, and their ratio. It runs the generator and the codec, because framing, keys and headers compress too.
func fitCompressibility(s config.Settings, recordCount int, targetRatio float64) (compressibility, ratio float64, err error) {
	sort.Search(100, func(percentage int) bool {
		s.Compressibility = float64(percentage) / 100
		measured, measureErr := measureCompressionRatio(s, recordCount)
		if measureErr != nil {
			err = measureErr
		} else if math.Abs(measured-targetRatio) < math.Abs(ratio-targetRatio) || ratio == 0 {
			compressibility, ratio = s.Compressibility, measured
		}
		return measured >= targetRatio
	})
	return compressibility, ratio, err
}

func measureCompressionRatio(s config.Settings, recordCount int) (float64, error) {
	const measuredBytes, maxBatchCount = 1 << 20, 500
	generated, err := traffic.New(s, config.Options{}, nil)
	if err != nil {
		return 0, err
	}
	generator, gap := generated.NewRecordGenerator(0, 1), audit.Micros(s.Linger.Microseconds()/int64(recordCount))
	// Until the generator first wraps around its text, a RecordID may replace random bytes where it later replaces repeated ones.
	for range traffic.TextSize(s) * 11 / 10 / max(int(s.RecordSize.Mean()), audit.RecordIDSize) {
		generator.Advance()
	}
	var uncompressedTotal, compressedTotal int
	for batchIndex := 0; batchIndex < maxBatchCount && uncompressedTotal < measuredBytes; batchIndex++ {
		uncompressed, compressed, err := producer.MeasureCompression(s.Compression, generated.HasRecordIDHeader(), int64(batchIndex*recordCount), func(yield func(*producer.Record) bool) {
			for i := 0; i < recordCount && yield(&generator.Record); i++ {
				generator.Advance()
				generator.ScheduledAt += gap
			}
		})
		if err != nil {
			return 0, err
		}
		uncompressedTotal, compressedTotal = uncompressedTotal+uncompressed, compressedTotal+compressed
	}
	return float64(uncompressedTotal) / float64(compressedTotal), nil
}
