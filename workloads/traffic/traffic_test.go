package traffic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"ackbench/bench/audit"
	"ackbench/bench/config"
)

func TestProducersShareOneEvenSchedule(t *testing.T) {
	const end = audit.Micros(10e6)
	for _, rate := range []float64{0.5, 3, 1000, 30_000} {
		for _, producers := range []int{1, 3, 7} {
			var scheduledTimes []audit.Micros
			for id := range producers {
				s := newSchedule(Timeline{{Rate: rate}}, id, producers, nil)
				for remaining := s.countRemaining(end); remaining > 0 || s.nextTime() < end; remaining-- {
					if s.nextTime() >= end || s.countRemaining(end) != remaining {
						t.Fatalf("%v/s, producer %d: at %d, %d remain and countRemaining returns %d", rate, id, s.nextTime(), remaining, s.countRemaining(end))
					}
					scheduledTimes = append(scheduledTimes, s.nextTime())
					s.advance()
				}
			}
			slices.Sort(scheduledTimes)
			expectBetween(t, "records", float64(len(scheduledTimes)), 10*rate, 10*rate)
			for i, scheduledAt := range scheduledTimes {
				if expected := audit.Micros(int64(i) * 2e6 / int64(2*rate)); scheduledAt != expected {
					t.Fatalf("%v/s over %d: record %d is scheduled at %d, expected %d", rate, producers, i, scheduledAt, expected)
				}
			}
		}
	}
}

func TestPoissonGapsAreExponential(t *testing.T) {
	const samples, meanGap = 50_000, 4000
	s := newSchedule(Timeline{{Rate: 1000}}, 1, 4, rand.New(rand.NewPCG(1, 1)))
	long := 0.0
	for range samples {
		before := s.nextTime()
		if s.advance(); s.nextTime()-before > meanGap {
			long++
		}
	}
	expectBetween(t, "mean gap", float64(s.nextTime())/samples, 0.98*meanGap, 1.02*meanGap)
	expectBetween(t, "fraction of gaps above the mean", long/samples, 1/math.E-0.01, 1/math.E+0.01)
}

func TestEarliestTimeAfterIsALowerBound(t *testing.T) {
	for _, arrivals := range []*rand.Rand{nil, rand.New(rand.NewPCG(1, 1))} {
		s := newSchedule(Timeline{{Rate: 30_000}}, 1, 3, arrivals)
		var predicted, elapsed audit.Micros
		for i := range int64(3000) {
			start, earliest := s.nextTime(), s.earliestTimeAfter(i%300)
			for range i % 300 {
				s.advance()
			}
			if s.nextTime() < earliest {
				t.Fatalf("%d records on, one was scheduled at %d, before %d", i%300, s.nextTime(), earliest)
			}
			predicted, elapsed = predicted+earliest-start, elapsed+s.nextTime()-start
		}
		expectBetween(t, "fraction of the time that could be slept", float64(predicted)/float64(elapsed), 0.6, 1)
	}
}

func TestTokenBucketLimitsRateAndBurst(t *testing.T) {
	for _, rate := range []float64{2, 1000, 300_000} {
		c := tokenBucket{tokensPerMicro: rate / 1e6, tokens: 1}
		var sent int64
		for now := audit.Micros(0); now < 10e6; {
			allowed := c.refill(now)
			sent += allowed
			now = max(now+1000, c.spendTokens(allowed))
		}
		expectBetween(t, "records in 10 s", float64(sent), 9.99*rate-1, 10*rate+1)
		expectBetween(t, "burst after a pause", float64(c.refill(100e6)), 1, 2+rate/20)
	}
}

func generateRecords(s config.Settings, seed uint64, producerID int) (records []string) {
	r := must(New(s, config.Options{Seed: seed}, PayloadFiles{})).NewRecordGenerator(producerID, 2)
	for range 50 {
		records = append(records, fmt.Sprint(r.Record))
		r.Advance()
	}
	return records
}

func TestTheSameSeedGivesTheSameTraffic(t *testing.T) {
	s := config.Defaults()
	s.Keys, s.Headers, s.RecordSize = config.ZipfKeys, 2, config.SizeRange{Min: 5, Max: 500}
	first := generateRecords(s, 1, 0)
	if !slices.Equal(first, generateRecords(s, 1, 0)) || slices.Equal(first, generateRecords(s, 2, 0)) || slices.Equal(first, generateRecords(s, 1, 1)) {
		t.Error("traffic must depend on the seed and the producer, and on nothing else")
	}
}

func TestKeysAndSizes(t *testing.T) {
	const samples = 50_000
	for _, c := range []struct {
		keys    config.KeyDistribution
		count   int
		hottest float64
	}{{config.NoKeys, 10, 1}, {config.UniformKeys, 10, 0.1}, {config.ZipfKeys, 10_000, 0.15}, {config.ZipfKeys, 1, 1}} {
		s := config.Defaults()
		s.Keys, s.KeyCount, s.Headers, s.RecordSize = c.keys, c.count, 2, config.SizeRange{Min: 10, Max: 50}
		traffic := must(New(s, config.Options{}, nil))
		keys, sizes, hottest, bytes := map[string]int{}, map[int]bool{}, 0, 0
		for r, i := traffic.NewRecordGenerator(0, 1), 0; i < samples; i++ {
			keys[string(r.Key)]++
			sizes[len(r.Value)], hottest, bytes = true, max(hottest, keys[string(r.Key)]), bytes+r.LogicalBytes()
			r.Advance()
		}
		expectBetween(t, "the hottest key's fraction", float64(hottest)/samples, c.hottest-0.01, c.hottest+0.01)
		expectBetween(t, "mean size", traffic.MeanSize(), 0.99*float64(bytes)/samples, 1.01*float64(bytes)/samples)
		if len(keys) > c.count || len(sizes) != 41 || !sizes[10] || !sizes[50] || !traffic.recordIDInHeader {
			t.Errorf("%+v: %d keys, sizes %v, RecordID in a header: %t", c, len(keys), sizes, traffic.recordIDInHeader)
		}
	}
}

func TestGeneratedKeysHaveThePrefixAndSpreadOverPartitions(t *testing.T) {
	partitions := []int{0, 1, 2, 3, 4, 5}
	s := config.Defaults()
	s.Keys, s.KeyCount = config.UniformKeys, 10_000
	keys, partitionCounts := map[string]bool{}, make([]float64, len(partitions))
	for r, i := must(New(s, config.Options{}, nil)).NewRecordGenerator(0, 1), 0; i < 300_000; i++ {
		keys[string(r.Key)] = true
		partitionCounts[kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: r.Key}, partitions...)]++
		r.Advance()
	}
	for number := range s.KeyCount {
		if key := fmt.Sprintf("ackb~%04d", number); !keys[key] || len(keys) != s.KeyCount {
			t.Fatalf("got %d keys, expected %d that include %s", len(keys), s.KeyCount, key)
		}
	}
	for _, count := range partitionCounts {
		expectBetween(t, "records in a partition", count, 46_000, 54_000)
	}
}

func TestNewGeneratesNoData(t *testing.T) {
	s := config.Defaults()
	s.Headers, s.HeaderSize, s.RecordSize = 1000, 1<<20, config.SizeRange{Min: 1 << 29, Max: 1 << 29}
	s.MaxRequestSize, s.BufferMemory = math.MaxInt32, math.MaxInt32
	if allocated := measureAllocatedBytes(func() { must(New(s, config.Options{}, nil)) }); allocated > 10<<20 {
		t.Errorf("New allocated %d bytes", allocated)
	}
}

func measureAllocatedBytes(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// The reference is the records that the producers generate for the measured window at the converted rate.
func TestComputedSizesMatchGeneratedRecords(t *testing.T) {
	payloadPath := writePayload(t, "a\n"+strings.Repeat("b", 70)+"\n"+strings.Repeat("c", 200))
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, o := config.Defaults(), config.Options{Seed: seed}
		s.Producers, s.Rate = 1+random.IntN(5), config.Rate{Bytes: 1}
		s.Keys, s.KeyCount = []config.KeyDistribution{config.NoKeys, config.UniformKeys, config.ZipfKeys}[random.IntN(3)], 1+random.IntN(1<<random.IntN(31))
		s.Headers, s.HeaderSize = random.IntN(2)*random.IntN(70), random.IntN(100)
		s.RecordSize.Min = random.IntN(100)
		s.RecordSize.Max = s.RecordSize.Min + random.IntN(2)*random.IntN(100)
		tolerance := 0.02 // four standard errors of the random sizes
		switch seed % 3 {
		case 0:
			o.PayloadMonotonic, tolerance = true, 0.001
		case 1:
			s.PayloadFile = payloadPath
		}
		if random.IntN(2) == 0 {
			o.WarmupRecords = random.Int64N(2) * random.Int64N(20_000)
			o.NumRecords = o.WarmupRecords + 30_000 + random.Int64N(30_000)
		} else {
			o.Warmup, o.Duration = time.Duration(random.IntN(3))*time.Second, 3*time.Second
		}
		s.Rate.Bytes = must(New(s, o, PayloadFiles{})).MeanSize() * float64(40_000+random.IntN(20_000))
		traffic := must(New(s, o, PayloadFiles{}))
		rate := traffic.ConvertRate(s.Rate, 0)
		first, end := o.WarmupRecords, o.NumRecords
		if end == 0 {
			first, end = int64(rate*o.Warmup.Seconds()), int64(rate*(o.Warmup+o.Duration).Seconds())
		}

		totalBytes, maxEncodedSize := 0, 0
		for id := range s.Producers {
			for r, index := traffic.NewRecordGenerator(id, 1), int64(id); index < end; index += int64(s.Producers) {
				if maxEncodedSize = max(maxEncodedSize, r.SingleRecordBatchSize(traffic.recordIDInHeader)); index >= first {
					totalBytes += r.LogicalBytes()
				}
				r.Advance()
			}
		}
		meanSize := float64(totalBytes) / float64(end-first)
		expectBetween(t, fmt.Sprint("mean size of seed ", seed), traffic.MeanSize()/meanSize, 1-tolerance, 1+tolerance)
		expectBetween(t, fmt.Sprint("byte rate of seed ", seed), rate*meanSize/s.Rate.Bytes, 1-tolerance, 1+tolerance)
		isUpperBound := o.PayloadMonotonic && o.NumRecords == 0
		if computed := traffic.MaxEncodedSize(); computed < maxEncodedSize || computed > maxEncodedSize && !isUpperBound {
			t.Errorf("seed %d: got a maximum encoded size of %d, expected %d", seed, computed, maxEncodedSize)
		}
	}
}
