package config

// SizeRange is a size in bytes from Min to Max inclusive. It is drawn uniformly unless there are Buckets.
type SizeRange struct {
	Min, Max int
	Buckets  []SizeBucket
}

// A SizeBucket is drawn in proportion to its Weight, which is above 0. The size is then uniform from Min to Max.
type SizeBucket struct {
	Min, Max int
	Weight   float64
}

// NewWeightedSizes returns the distribution of buckets, of which there must be at least one.
func NewWeightedSizes(buckets []SizeBucket) SizeRange {
	r := SizeRange{Min: buckets[0].Min}
	for _, bucket := range buckets {
		r.Min, r.Max = min(r.Min, bucket.Min), max(r.Max, bucket.Max)
	}
	if len(buckets) > 1 {
		r.Buckets = buckets
	}
	return r
}

// Mean returns the expected size.
func (r SizeRange) Mean() float64 {
	if len(r.Buckets) == 0 {
		return float64(r.Min+r.Max) / 2
	}
	var sum, totalWeight float64
	for _, bucket := range r.Buckets {
		sum, totalWeight = sum+bucket.Weight*float64(bucket.Min+bucket.Max)/2, totalWeight+bucket.Weight
	}
	return sum / totalWeight
}
