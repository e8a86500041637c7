package workloads

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/twmb/franz-go/pkg/kmsg"
	"gonum.org/v1/gonum/stat"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// probeTimeout bounds one probe, and the creation of the probe topic.
const probeTimeout = 10 * time.Second

// A probe repeats one kind of request to one broker, on its own connection, with at most one request in flight.
type probe struct {
	kind   result.ProbeKind
	broker kafka.Broker
	// topic and partition are unused by a result.NoLogProbe.
	topic     string
	partition int32

	// isBusy is set by the goroutine that owns conn. conn is nil after a connection error.
	isBusy atomic.Bool
	conn   *kafka.Conn
	// skippedAt is when a scheduled request first found the current one in flight.
	skippedAt atomic.Pointer[time.Time]

	// samples is written by that goroutine, under probeCollector.mu.
	samples probeSamples
}

// connect opens a connection, which is closed when ctx ends.
func (p *probe) connect(ctx context.Context, dialer *kafka.Dialer) error {
	conn, err := dialer.Dial(ctx, p.broker.Address)
	if p.conn = conn; err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return err
}

// sendRequest returns the time until the response or the error, and the response's throttle time.
func (p *probe) sendRequest(ctx context.Context) (elapsed, throttle time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	sentAt := time.Now()
	var throttleMillis int32
	if p.kind == result.NoLogProbe {
		throttleMillis, err = p.requestAPIVersions(ctx)
	} else {
		throttleMillis, err = p.produceRecord(ctx)
	}
	elapsed = time.Since(sentAt)
	if _, isBrokerError := errors.AsType[kafka.BrokerError](err); err != nil && !isBrokerError {
		_ = p.conn.Close()
		p.conn = nil
	}
	return elapsed, time.Duration(throttleMillis) * time.Millisecond, err
}

func (p *probe) requestAPIVersions(ctx context.Context) (throttleMillis int32, err error) {
	const firstThrottleAwareVersion = 2
	version := min(p.conn.MaxVersion(kmsg.ApiVersions.Int16()), firstThrottleAwareVersion)
	response, err := p.conn.Request(ctx, &kmsg.ApiVersionsRequest{Version: version})
	if err != nil {
		return 0, err
	}
	versions := response.(*kmsg.ApiVersionsResponse)
	return versions.ThrottleMillis, kafka.ErrorForCode(versions.ErrorCode, "")
}

// produceRecord writes one record of one byte. It has a key, which a compacted topic requires.
func (p *probe) produceRecord(ctx context.Context) (throttleMillis int32, err error) {
	acks := config.AcksLeader
	if p.kind == result.AcksAllProbe {
		acks = config.AcksAll
	}
	records := protocol.NewRecordReader(protocol.Record{Time: time.Now(), Key: protocol.NewBytes([]byte{'p'})})
	message, err := p.conn.RoundTrip(ctx, &produce.Request{
		Acks: int16(acks), Timeout: int32(probeTimeout.Milliseconds()),
		Topics: []produce.RequestTopic{{Topic: p.topic, Partitions: []produce.RequestPartition{{Partition: p.partition, RecordSet: protocol.RecordSet{Records: records}}}}},
	})
	if err != nil {
		return 0, err
	}
	response := message.(*produce.Response)
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errors.New("the Produce response omits the probe's partition")
	}
	return response.ThrottleTimeMs, kafka.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode, "")
}

// probeSamples accumulates the response times of one probe, in milliseconds.
type probeSamples struct {
	// times.Min also covers the responses that are not measured.
	times result.ProbeTimes
	// retained holds every 2^strideLog-th time, so that it spans the trial in bounded memory.
	retained  []float64
	strideLog int
}

func (s *probeSamples) add(millis float64, isMeasured bool) {
	const maxRetained = 512
	if s.times.Min == 0 || millis < s.times.Min {
		s.times.Min = millis
	}
	if !isMeasured {
		return
	}
	if s.times.Count%(1<<s.strideLog) == 0 {
		s.retained = append(s.retained, millis)
	}
	s.times.Count++
	s.times.Mean += (millis - s.times.Mean) / float64(s.times.Count)
	if len(s.retained) == maxRetained {
		for i := range maxRetained / 2 {
			s.retained[i] = s.retained[2*i]
		}
		s.retained, s.strideLog = s.retained[:maxRetained/2], s.strideLog+1
	}
}

func (s *probeSamples) summarize() result.ProbeTimes {
	if s.times.Count == 0 {
		return result.ProbeTimes{}
	}
	times, sorted := s.times, slices.Sorted(slices.Values(s.retained))
	times.Typical = stat.Mean(sorted[len(sorted)/4:len(sorted)-len(sorted)/4], nil)
	return times
}
