package traffic

import (
	"math/rand/v2"
	"slices"

	"ackbench/bench/config"
)

// sizeSampler draws sizes from weighted buckets.
type sizeSampler struct {
	buckets           []config.SizeBucket
	cumulativeWeights []float64
}

// newSizeSampler returns nil if there are no buckets.
func newSizeSampler(buckets []config.SizeBucket) *sizeSampler {
	if len(buckets) == 0 {
		return nil
	}
	s, totalWeight := &sizeSampler{buckets: buckets}, 0.0
	for _, bucket := range buckets {
		totalWeight += bucket.Weight
		s.cumulativeWeights = append(s.cumulativeWeights, totalWeight)
	}
	return s
}

func (s *sizeSampler) drawSize(random *rand.Rand) int {
	index, _ := slices.BinarySearch(s.cumulativeWeights, random.Float64()*s.cumulativeWeights[len(s.buckets)-1])
	bucket := s.buckets[index]
	return bucket.Min + random.IntN(bucket.Max-bucket.Min+1)
}
