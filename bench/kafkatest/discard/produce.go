package discard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// handleProduce counts a request's batches, and returns its response, if any, and the time to write it. It sleeps
// here for a stall or the rate limit, which stops reads from the socket and so applies backpressure even under
// acks=0.
func (b *Broker) handleProduce(ctx context.Context, id int32, request *kmsg.ProduceRequest) (kmsg.Response, time.Time, error) {
	records := countRecords(request)
	if b.config.OnProduce != nil {
		b.config.OnProduce(records)
	}
	if request.TransactionID != nil {
		sleepUntil(ctx, b.coordinator.getEndTime(*request.TransactionID).Add(b.config.MarkerDelay))
	}
	sleepUntil(ctx, b.admission.admitRecords(&b.config, time.Now(), records))
	if err := ctx.Err(); err != nil {
		return nil, time.Time{}, err
	}
	if b.admission.shouldDisconnect(&b.config, time.Now()) {
		return nil, time.Time{}, errors.New("the broker is dead")
	}
	b.counters.addRequest()

	delay := b.config.Delay + b.config.ExtraDelayByBroker[id]
	if request.TransactionID != nil && b.coordinator.beginTransaction(*request.TransactionID) {
		delay += b.config.TransactionOpenDelay
	}

	response := &kmsg.ProduceResponse{Version: request.Version, ThrottleMillis: b.config.ThrottleMillis}
	failed := false
	for _, t := range request.Topics {
		topic := kmsg.ProduceResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			partitionResponse := kmsg.NewProduceResponseTopicPartition()
			partitionResponse.Partition = p.Partition
			partitionResponse.BaseOffset, partitionResponse.ErrorCode = b.appendBatch(topicPartition{t.Topic, p.Partition}, request.Acks, p.Records)
			failed = failed || partitionResponse.ErrorCode != 0
			topic.Partitions = append(topic.Partitions, partitionResponse)
		}
		response.Topics = append(response.Topics, topic)
	}

	switch {
	case request.Acks != 0:
		return response, time.Now().Add(delay), nil
	case failed:
		return nil, time.Time{}, errors.New("a request without acknowledgement failed")
	default:
		return nil, time.Time{}, nil
	}
}

func (b *Broker) appendBatch(p topicPartition, acks int16, records []byte) (baseOffset int64, errorCode int16) {
	if b.config.ErrorCode != 0 {
		return -1, b.config.ErrorCode
	}
	header, err := readBatchHeader(records)
	if err != nil {
		return -1, kerr.InvalidRecord.Code
	}
	return b.counters.addBatch(p, acks, header), 0
}

// newAcknowledgement copies a request's batches for Config.OnAcknowledge. It returns nil if that is not set or the
// request is rejected.
func (b *Broker) newAcknowledgement(request *kmsg.ProduceRequest) *Acknowledgement {
	if b.config.OnAcknowledge == nil || b.config.ErrorCode != 0 {
		return nil
	}
	a := &Acknowledgement{}
	if request.TransactionID != nil {
		a.TransactionalID = *request.TransactionID
	}
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			a.Batches = append(a.Batches, slices.Clone(p.Records))
		}
	}
	return a
}

func (b *Broker) reportAcknowledgement(a *Acknowledgement) {
	if a != nil && b.config.OnAcknowledge != nil {
		a.At = time.Now()
		b.config.OnAcknowledge(*a)
	}
}

func countRecords(request *kmsg.ProduceRequest) (records int64) {
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			if header, err := readBatchHeader(p.Records); err == nil {
				records += header.records
			}
		}
	}
	return records
}

// handleListOffsets responds as if the log held every accepted record and no transaction marker.
func (b *Broker) handleListOffsets(request *kmsg.ListOffsetsRequest) kmsg.Response {
	const earliest = -2
	response := &kmsg.ListOffsetsResponse{Version: request.Version}
	for _, t := range request.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			partitionResponse := kmsg.NewListOffsetsResponseTopicPartition()
			partitionResponse.Partition = p.Partition
			switch {
			case b.fake.PartitionInfo(t.Topic, p.Partition) == nil:
				partitionResponse.ErrorCode = kerr.UnknownTopicOrPartition.Code
			case p.Timestamp == earliest:
				partitionResponse.Offset = 0
			default:
				partitionResponse.Offset = b.counters.endOffset(topicPartition{t.Topic, p.Partition})
			}
			topic.Partitions = append(topic.Partitions, partitionResponse)
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}

// admissionController applies Config's stall, disconnect window and rate limit, which all brokers share.
type admissionController struct {
	mu             sync.Mutex
	firstRequestAt time.Time
	busyUntil      time.Time // when the records admitted so far have passed the rate limit
}

// timerSlack is how much idle time is credited to the rate limit. Timers fire late, so without it a client that
// saturates the broker would get less than MaxRecordsPerSec.
const timerSlack = 5 * time.Millisecond

// admitRecords returns the time at which records that arrive at now are processed.
func (c *admissionController) admitRecords(config *Config, now time.Time, records int64) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.firstRequestAt.IsZero() {
		c.firstRequestAt, c.busyUntil = now, now
	}
	admitAt := now
	if config.MaxRecordsPerSec > 0 {
		if idleSince := now.Add(-timerSlack); c.busyUntil.Before(idleSince) {
			c.busyUntil = idleSince
		}
		c.busyUntil = c.busyUntil.Add(time.Duration(float64(records) / config.MaxRecordsPerSec * float64(time.Second)))
		if c.busyUntil.After(now) {
			admitAt = c.busyUntil
		}
	}
	stallStart := c.firstRequestAt.Add(config.StallAfter)
	if stallEnd := stallStart.Add(config.StallFor); !admitAt.Before(stallStart) && admitAt.Before(stallEnd) {
		return stallEnd
	}
	return admitAt
}

func (c *admissionController) shouldDisconnect(config *Config, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	sinceWindowStart := now.Sub(c.firstRequestAt) - config.DisconnectAfter
	return sinceWindowStart >= 0 && sinceWindowStart < config.DisconnectFor
}
