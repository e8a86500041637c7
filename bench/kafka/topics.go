package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/deletetopics"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// controllerTimeoutMs is below slowRequestTimeout, so that the broker can report a controller timeout.
const controllerTimeoutMs = 10_000

// TopicSpec describes a topic to create.
type TopicSpec struct {
	Name string
	// Partitions and ReplicationFactor use the broker's default if they are -1.
	Partitions, ReplicationFactor int
	Config                        map[string]string
	// Assignment, if set, lists each partition's replicas, leader first, and overrides Partitions and
	// ReplicationFactor.
	Assignment [][]int32
	// ValidateOnly validates the request without creating the topic.
	ValidateOnly bool
}

func (s TopicSpec) newRequest() *createtopics.Request {
	topic := createtopics.RequestTopic{Name: s.Name, NumPartitions: int32(s.Partitions), ReplicationFactor: int16(s.ReplicationFactor)}
	for i, replicas := range s.Assignment {
		topic.NumPartitions, topic.ReplicationFactor = -1, -1
		topic.Assignments = append(topic.Assignments, createtopics.RequestAssignment{PartitionIndex: int32(i), BrokerIDs: replicas})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Config)) {
		topic.Configs = append(topic.Configs, createtopics.RequestConfig{Name: name, Value: s.Config[name]})
	}
	return &createtopics.Request{Topics: []createtopics.RequestTopic{topic}, TimeoutMs: controllerTimeoutMs, ValidateOnly: s.ValidateOnly}
}

// CreateTopic creates a topic. An existing topic is an error, so on success the caller owns the topic and may delete
// it.
func (a *Admin) CreateTopic(ctx context.Context, spec TopicSpec) error {
	if spec.Partitions > math.MaxInt32 || spec.ReplicationFactor > math.MaxInt16 {
		return fmt.Errorf("creating topic %s: the partition count or replication factor exceeds the protocol's limit", spec.Name)
	}
	// An attempt that timed out or got no response may have created the topic.
	mayHaveCreated := false
	err := a.retry(ctx, 0, func(ctx context.Context) error {
		m, err := a.FetchMetadata(ctx, spec.Name)
		if err != nil {
			return err
		}
		err = sendToController(ctx, a, m, spec.newRequest(), func(response *createtopics.Response) error {
			if len(response.Topics) != 1 {
				return errIncompleteResponse
			}
			return ErrorForCode(response.Topics[0].ErrorCode, a.dialer.secrets.redact(response.Topics[0].ErrorMessage))
		})
		if mayHaveCreated && errors.Is(err, kerr.TopicAlreadyExists) {
			return nil
		}
		_, isBrokerError := errors.AsType[BrokerError](err)
		if (!isBrokerError || errors.Is(err, kerr.RequestTimedOut)) && errors.Is(m.Topics[spec.Name].Err, kerr.UnknownTopicOrPartition) {
			mayHaveCreated = !spec.ValidateOnly
		}
		return err
	})
	return wrapError(addACLHint(err, "Create", "topic "+spec.Name), "creating topic %s", spec.Name)
}

// AutoCreateTopic requests the topic's metadata as a producer does, so that a broker with auto.create.topics.enable
// creates it, and waits until it is ready. If auto-creation is disabled, the error is kerr.UnknownTopicOrPartition.
func (a *Admin) AutoCreateTopic(ctx context.Context, name string) error {
	request := newMetadataRequest(name)
	request.AllowAutoTopicCreation = true
	err := a.retry(ctx, topicPropagationTimeout, func(ctx context.Context) error {
		response, err := sendToAnyBroker[*metadata.Response](ctx, a, requestTimeout, request)
		if err != nil {
			return err
		} else if len(response.Topics) != 1 {
			return errIncompleteResponse
		}
		return ErrorForCode(response.Topics[0].ErrorCode, "")
	})
	if err != nil {
		return wrapError(addACLHint(err, "Create", "topic "+name), "auto-creating topic %s", name)
	}
	_, err = a.WaitForTopic(ctx, name)
	return err
}

var errIncompleteResponse = errors.New("the broker's response omits the requested resource")

// sendToController sends request to m.sourceAddress, which under KRaft forwards it to the controller. Under KRaft
// m.Controller is an arbitrary broker that may be unresponsive, so it is tried only after NOT_CONTROLLER, as under
// ZooKeeper.
func sendToController[Response protocol.Message](ctx context.Context, a *Admin, m Metadata, request protocol.Message, check func(Response) error) error {
	try := func(address string) error {
		response, _, err := exchangeOnce[Response](ctx, a, address, slowRequestTimeout, newRoundTrip(request))
		if err != nil {
			return err
		}
		return check(response)
	}
	err := try(m.sourceAddress)
	if controller, ok := m.Brokers[m.Controller]; ok && errors.Is(err, kerr.NotController) {
		return try(controller.Address)
	}
	return err
}

// WaitForTopic waits until every partition has a full ISR and a leader that serves requests. On an error, it also
// returns the topic's last metadata.
func (a *Admin) WaitForTopic(ctx context.Context, name string) (Topic, error) {
	var topic Topic
	err := a.retry(ctx, math.MaxInt64, func(ctx context.Context) error {
		m, err := a.FetchMetadata(ctx, name)
		if err != nil {
			return err
		}
		topic = m.Topics[name]
		if _, err := a.listOffsets(ctx, m, name, HighWatermark); err != nil {
			return err
		}
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("partition %d has only %d of %d replicas in sync", p.Index, len(p.ISR), len(p.Replicas))
			}
		}
		return nil
	})
	return topic, wrapError(err, "waiting for topic %s", name)
}

// DeleteTopics deletes the topics and continues after an error. A topic that does not exist is not an error.
func (a *Admin) DeleteTopics(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	// Kafka rejects duplicate names.
	request := &deletetopics.Request{TopicNames: slices.Compact(slices.Sorted(slices.Values(names))), TimeoutMs: controllerTimeoutMs}
	var permanentErrs []error
	err := a.retry(ctx, 0, func(ctx context.Context) error {
		m, err := a.FetchMetadata(ctx)
		if err != nil {
			return err
		}
		return sendToController(ctx, a, m, request, func(response *deletetopics.Response) (retriableErr error) {
			permanentErrs = nil
			for _, t := range response.Responses {
				switch err := ErrorForCode(t.ErrorCode, ""); {
				case err == nil, errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
				case kerr.IsRetriable(err):
					retriableErr = err
				default:
					permanentErrs = append(permanentErrs, wrapError(addACLHint(err, "Delete", "topic "+t.Name), "deleting topic %s", t.Name))
				}
			}
			return retriableErr
		})
	})
	return errors.Join(append(permanentErrs, wrapError(err, "deleting topics"))...)
}

// DescribeTopicConfig returns the effective configuration of a topic, without secrets.
func (a *Admin) DescribeTopicConfig(ctx context.Context, name string) (map[string]string, error) {
	var config map[string]string
	err := a.retry(ctx, topicPropagationTimeout, func(ctx context.Context) error {
		m, err := a.FetchMetadata(ctx)
		if err == nil {
			config, err = a.describeConfig(ctx, m.sourceAddress, kmsg.ConfigResourceTypeTopic, name)
		}
		return err
	})
	return config, wrapError(addACLHint(err, "DescribeConfigs", "topic "+name), "reading the configuration of topic %s", name)
}
