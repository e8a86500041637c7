package capture

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/kafka"
)

const (
	targetStratumCount   = 256
	minStratumOffsets    = 1000
	maxSampledOffsets    = 500_000
	maxConcurrentFetches = 4
)

// A record is what is kept of a fetched record or transaction marker.
type record struct {
	// weight is the number of the window's records that this one represents.
	weight                float64
	timestamp, producerID int64
	keyHash               uint64
	batch                 *kgo.FetchBatchMetrics
	// headerBytes is the size of the headers' keys and values.
	keySize, valueSize, headerCount, headerBytes int32

	hasKey, isTombstone, isTransactional bool
	isMarker, isAbortMarker              bool
	isLate                               bool
	// isGenerated is set if ackbench wrote the record.
	isGenerated bool
}

// A stratum is an offset range of one partition. The records at its start represent all of it.
type stratum struct {
	partition  int32
	start, end int64
	// index is the position among its partition's strata, in the random order in which they are read.
	index int
	// records are those of the first sampledOffsets offsets.
	records        []record
	sampledOffsets int64
}

// divideIntoStrata orders the strata so that a sample which ends early still covers the partitions and the window evenly.
func divideIntoStrata(starts, ends []int64) (strata []*stratum) {
	random, totalCount := rand.New(rand.NewPCG(1, 1)), countOffsets(starts, ends)
	for _, partition := range random.Perm(len(starts)) {
		start, count := starts[partition], ends[partition]-starts[partition]
		if count <= 0 {
			continue
		}
		stratumCount := max(min(targetStratumCount*count/totalCount, count/minStratumOffsets), 1)
		for i, index := range random.Perm(int(stratumCount)) {
			strata = append(strata, &stratum{
				partition: int32(partition), index: index, start: start + count*int64(i)/stratumCount, end: start + count*int64(i+1)/stratumCount,
			})
		}
	}
	slices.SortStableFunc(strata, func(a, b *stratum) int { return cmp.Compare(a.index, b.index) })
	return strata
}

type sampler struct {
	log    *topicLog
	window window
	// keySeed is random, so that a key's hash means nothing outside this process.
	keySeed                      maphash.Seed
	maxBytes, stratumCount       int64
	fetchedBytes, fetchedOffsets atomic.Int64
}

func (l *topicLog) readSample(ctx context.Context, w window, maxBytes int64) (sample, error) {
	// A single timestamp in the future would leave most of the log outside the window.
	starts := l.starts
	if len(w) > 0 && w[len(w)-1].time <= l.openedAt.Add(maxClockSkew).UnixMilli() {
		starts = w[0].offsets
	}
	strata := divideIntoStrata(starts, l.ends)
	s := &sampler{log: l, window: w, keySeed: maphash.MakeSeed(), maxBytes: maxBytes, stratumCount: int64(len(strata))}
	if len(strata) == 0 {
		return sample{}, nil
	}
	// The first fetch only measures the bytes per offset. Its batch may be larger than the whole limit.
	first, err := s.fetchRange(ctx, strata[0].partition, strata[0].start, maxBytes/targetStratumCount)
	if err != nil {
		return sample{}, err
	}
	s.maxBytes += int64(first.WireBytes)
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(maxConcurrentFetches)
	for _, part := range strata {
		fetches.Go(func() error { return s.readStratum(ctx, part) })
	}
	if err := fetches.Wait(); err != nil {
		return sample{}, err
	}
	return combineStrata(strata), nil
}

// readStratum chooses the number of offsets before it reads them. A sample that ended with a fetch would lack large
// records, because a fetch ends before the first batch that does not fit.
func (s *sampler) readStratum(ctx context.Context, part *stratum) error {
	stratumBytes := s.maxBytes / s.stratumCount / 2 // a fetch also returns records that are not needed
	offsetCount := int64(float64(stratumBytes) * float64(s.fetchedOffsets.Load()) / float64(s.fetchedBytes.Load()))
	end := min(part.end, part.start+max(min(offsetCount, maxSampledOffsets/s.stratumCount), 1))
	for offset := part.start; offset < end && s.fetchedBytes.Load() < s.maxBytes; offset = part.start + part.sampledOffsets {
		fetched, err := s.fetchRange(ctx, part.partition, offset, stratumBytes)
		if err != nil {
			return err
		}
		for _, batch := range fetched.Batches {
			part.records = s.appendRecords(part.records, batch, part.partition, offset, end)
		}
		part.sampledOffsets = min(fetched.End, end) - part.start
	}
	return nil
}

func (s *sampler) fetchRange(ctx context.Context, partition int32, offset, maxBytes int64) (kafka.LogRange, error) {
	const minFetchBytes, maxFetchBytes = 4 << 10, 4 << 20
	fetched, err := s.log.admin.FetchRange(ctx, s.log.metadata, s.log.name, partition, offset, int32(min(max(maxBytes, minFetchBytes), maxFetchBytes)))
	if err != nil {
		return fetched, fmt.Errorf("sampling topic %s: %w", s.log.name, err)
	}
	s.fetchedOffsets.Add(min(fetched.End-fetched.Start, maxSampledOffsets))
	s.fetchedBytes.Add(int64(max(fetched.WireBytes, minFetchBytes))) // so that empty fetches are bounded too
	return fetched, nil
}

// appendRecords appends the records of batch that have an offset in [start, end), without their content.
func (s *sampler) appendRecords(records []record, batch kafka.Batch, partition int32, start, end int64) []record {
	metrics := batch.FetchBatchMetrics // a pointer into batch would keep its records in memory
	for _, fetched := range batch.Records {
		if fetched.Offset < start || fetched.Offset >= end {
			continue
		}
		r := record{
			timestamp: fetched.Timestamp.UnixMilli(), producerID: fetched.ProducerID, keyHash: maphash.Bytes(s.keySeed, fetched.Key), batch: &metrics,
			keySize: int32(len(fetched.Key)), valueSize: int32(len(fetched.Value)), hasKey: fetched.Key != nil, isTombstone: fetched.Value == nil,
			isTransactional: fetched.Attrs.IsTransactional(), isMarker: fetched.Attrs.IsControl(),
		}
		// A marker's key is a version and a type, of two bytes each.
		r.isAbortMarker = r.isMarker && len(fetched.Key) >= 4 && kmsg.ControlRecordKeyType(binary.BigEndian.Uint16(fetched.Key[2:])) == kmsg.ControlRecordKeyTypeAbort
		r.isLate = s.window.isLate(partition, fetched.Offset, r.timestamp)
		_, r.isGenerated = audit.ReadAnyRecordID(fetched.Value)
		for _, header := range fetched.Headers {
			if header.Key == audit.RecordIDHeader { // a run adds its own
				r.isGenerated = true
				continue
			}
			r.headerCount++
			r.headerBytes += int32(len(header.Key) + len(header.Value))
		}
		records = append(records, r)
	}
	return records
}
