package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"ackbench/bench/kafka"
	"ackbench/workloads/traffic"
)

// The bounds of a topic's sample. A response of several times sampleFetchBytes counts as several fetches.
const (
	sampleFetchBytes       = 128 << 10
	maxTopicFetches        = 1024
	minPartitionFetches    = 4
	maxPartitionFetches    = 128
	maxConcurrentSamplings = 8
)

// ErrForeignRecords means that a topic's sample has a record that ackbench did not write.
var ErrForeignRecords = errors.New("it holds records that ackbench did not write")

// TopicContents is what a sample shows of an existing topic.
type TopicContents struct {
	// RecordCount counts offsets, so it includes transaction markers and what compaction has removed.
	// It is -1 if the offsets could not be read.
	RecordCount int64
	// Err is nil if the topic is empty or every sampled record is ackbench's. It is ErrForeignRecords,
	// or else the reason why the topic could not be read.
	Err error
}

// SampleTopic reads a bounded sample of every partition of a topic.
func SampleTopic(ctx context.Context, admin *kafka.Admin, topic string) TopicContents {
	starts, err := admin.ListOffsets(ctx, topic, kafka.LogStartOffset)
	if err != nil {
		return TopicContents{-1, err}
	}
	ends, err := admin.ListOffsets(ctx, topic, kafka.LogEndOffset)
	if err != nil {
		return TopicContents{-1, err}
	}
	metadata, err := admin.FetchMetadata(ctx, topic)
	if err != nil {
		return TopicContents{-1, err}
	}
	var contents TopicContents
	s := &topicSampler{admin: admin, metadata: metadata, topic: topic, fetchBudget: min(max(maxTopicFetches/len(starts), minPartitionFetches), maxPartitionFetches)}
	partitions, ctx := errgroup.WithContext(ctx)
	partitions.SetLimit(maxConcurrentSamplings)
	for i := range min(len(starts), len(ends)) {
		if starts[i] < ends[i] {
			contents.RecordCount += ends[i] - starts[i]
			partitions.Go(func() error { return s.samplePartition(ctx, int32(i), unreadRange{start: starts[i], end: ends[i]}) })
		}
	}
	if contents.Err = partitions.Wait(); contents.Err == nil && !s.recognizer.AllConfirmed() {
		contents.Err = ErrForeignRecords
	}
	return contents
}

type topicSampler struct {
	admin       *kafka.Admin
	metadata    kafka.Metadata
	topic       string
	fetchBudget int
	recognizer  traffic.Recognizer
}

// unreadRange is the offsets between two fetches, with the trials that wrote the records on either side, or 0.
type unreadRange struct {
	start, end              int64
	trialBefore, trialAfter uint32
}

// compareRanges ranks a range between two trials highest, since records written between two runs lie
// at their boundary, and then the widest.
func compareRanges(a, b unreadRange) int {
	countBoundaries := func(r unreadRange) uint32 { return min(r.trialBefore^r.trialAfter, 1) }
	return cmp.Or(cmp.Compare(countBoundaries(a), countBoundaries(b)), cmp.Compare(a.end-a.start, b.end-b.start))
}

// samplePartition reads the end of the log, then its start, and then bisects what is unread.
func (s *topicSampler) samplePartition(ctx context.Context, partition int32, log unreadRange) error {
	unread := []unreadRange{log}
	for fetchCount, cost := 0, 0; len(unread) > 0 && (fetchCount < minPartitionFetches || cost < s.fetchBudget); fetchCount++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		r := slices.MaxFunc(unread, compareRanges)
		offset := (r.start + r.end) / 2
		switch fetchCount {
		case 0:
			offset = max(r.start, r.end-2) // the last offset may be a transaction marker
		case 1:
			r = unread[0]
			offset = r.start
		}
		fetched, err := s.admin.FetchRange(ctx, s.metadata, s.topic, partition, offset, sampleFetchBytes)
		if err != nil {
			return err
		}
		trials, ok := s.recognizer.Identify(fetched.Records)
		if !ok {
			return ErrForeignRecords
		} else if len(trials) == 0 {
			trials = []uint32{0}
		}
		cost += max(fetched.WireBytes/sampleFetchBytes, 1)
		i := slices.Index(unread, r)
		unread = slices.Replace(unread, i, i+1,
			unreadRange{r.start, fetched.Start, r.trialBefore, trials[0]}, unreadRange{fetched.End, r.end, trials[len(trials)-1], r.trialAfter})
		unread = slices.DeleteFunc(unread, func(r unreadRange) bool { return r.start >= r.end })
	}
	return nil
}

// SampleRecordSize returns the mean size of the keys and values in one fetch of a topic, or 0 if it gets none.
func SampleRecordSize(ctx context.Context, admin *kafka.Admin, topic string) float64 {
	starts, startsErr := admin.ListOffsets(ctx, topic, kafka.LogStartOffset)
	metadata, err := admin.FetchMetadata(ctx, topic)
	for i := 0; i < len(starts) && cmp.Or(startsErr, err) == nil; i++ {
		var fetched kafka.LogRange
		if fetched, err = admin.FetchRange(ctx, metadata, topic, int32(i), starts[i], sampleFetchBytes); len(fetched.Records) > 0 {
			bytes := 0
			for _, r := range fetched.Records {
				bytes += len(r.Key) + len(r.Value)
			}
			return float64(bytes) / float64(len(fetched.Records))
		}
	}
	return 0
}
