package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Metadata is one broker's view of the cluster.
type Metadata struct {
	ClusterID  string
	Controller int32
	Brokers    map[int32]Broker
	Topics     map[string]Topic

	// sourceAddress is the broker that returned this metadata, and is therefore probably available.
	sourceAddress string
}

// Broker is a node at its advertised address.
type Broker struct {
	ID      int32
	Address string
	Rack    string
}

// Topic has its Partitions sorted by index, or Err if it could not be described.
type Topic struct {
	Name       string
	Err        error
	Partitions []Partition
}

// Partition is the replica assignment of one partition. Leader is -1 while it has no leader.
type Partition struct {
	Index, Leader int32
	Replicas, ISR []int32
}

// FetchMetadata requests the metadata of the brokers and the given topics from the first broker that responds. It does
// not auto-create topics.
func (a *Admin) FetchMetadata(ctx context.Context, topics ...string) (Metadata, error) {
	m, err := raceAddresses(ctx, a.listCandidateAddresses(), func(ctx context.Context, address string) (Metadata, error) {
		response, err := sendRequest[*metadata.Response](ctx, a, address, dialTimeout, newMetadataRequest(topics...))
		if err != nil {
			return Metadata{}, err
		}
		m := newMetadata(response)
		m.sourceAddress = address
		return m, nil
	}, func(Metadata) {})
	if err != nil {
		return Metadata{}, err
	}
	for _, name := range topics {
		if _, ok := m.Topics[name]; !ok {
			m.Topics[name] = Topic{Name: name, Err: ErrorForCode(kerr.UnknownTopicOrPartition.Code, "")}
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastMetadataAddress, a.advertisedAddresses = m.sourceAddress, nil
	for _, broker := range m.sortedBrokers() {
		a.advertisedAddresses = append(a.advertisedAddresses, broker.Address)
	}
	return m, nil
}

// sendToAnyBroker sends request to the first broker that responds to a Metadata request.
func sendToAnyBroker[Response protocol.Message](ctx context.Context, a *Admin, timeout time.Duration, request protocol.Message) (response Response, err error) {
	m, err := a.FetchMetadata(ctx)
	if err != nil {
		return response, err
	}
	return sendRequest[Response](ctx, a, m.sourceAddress, timeout, request)
}

// newMetadataRequest never leaves TopicNames nil, which would request every topic.
func newMetadataRequest(topics ...string) *metadata.Request {
	return &metadata.Request{TopicNames: append([]string{}, topics...)}
}

func newMetadata(response *metadata.Response) Metadata {
	m := Metadata{
		ClusterID:  response.ClusterID,
		Controller: response.ControllerID,
		Brokers:    map[int32]Broker{},
		Topics:     map[string]Topic{},
	}
	for _, b := range response.Brokers {
		m.Brokers[b.NodeID] = Broker{ID: b.NodeID, Address: joinAddress(b.Host, b.Port), Rack: b.Rack}
	}
	for _, t := range response.Topics {
		topic := Topic{Name: t.Name, Err: addACLHint(ErrorForCode(t.ErrorCode, ""), "Describe", "topic "+t.Name)}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, Partition{Index: p.PartitionIndex, Leader: p.LeaderID, Replicas: p.ReplicaNodes, ISR: p.IsrNodes})
		}
		slices.SortFunc(topic.Partitions, func(a, b Partition) int { return cmp.Compare(a.Index, b.Index) })
		m.Topics[t.Name] = topic
	}
	return m
}

func (m Metadata) sortedBrokers() []Broker {
	return slices.SortedFunc(maps.Values(m.Brokers), func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
}

// groupPartitionsByLeader returns a topic's partition indexes by leader address.
func (m Metadata) groupPartitionsByLeader(name string) (map[string][]int32, error) {
	topic := m.Topics[name]
	if topic.Err != nil {
		return nil, topic.Err
	}
	if len(topic.Partitions) == 0 {
		return nil, ErrorForCode(kerr.LeaderNotAvailable.Code, "the topic has no partitions yet")
	}
	partitionsByLeader := map[string][]int32{}
	for _, p := range topic.Partitions {
		leader, ok := m.Brokers[p.Leader]
		if !ok {
			return nil, ErrorForCode(kerr.LeaderNotAvailable.Code, fmt.Sprintf("partition %d has no leader", p.Index))
		}
		partitionsByLeader[leader.Address] = append(partitionsByLeader[leader.Address], p.Index)
	}
	return partitionsByLeader, nil
}
