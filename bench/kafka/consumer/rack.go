package consumer

import "github.com/twmb/franz-go/pkg/kgo"

// rackHooks counts the fetched bytes of a consumer with a client.rack. Other consumers do not pay for a hook per batch.
type rackHooks struct {
	c      *Consumer
	client *kgo.Client
}

// OnNewClient implements kgo.HookNewClient. The first fetch may precede the return of kgo.NewClient.
func (h *rackHooks) OnNewClient(client *kgo.Client) { h.client = client }

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (h *rackHooks) OnFetchBatchRead(broker kgo.BrokerMetadata, topic string, partition int32, batch kgo.FetchBatchMetrics) {
	leader, _, _ := h.client.PartitionLeader(topic, partition) // -1 if it is unknown
	h.c.mu.Lock()
	defer h.c.mu.Unlock()
	if h.c.status.FetchedBytes += int64(batch.CompressedBytes); leader >= 0 && leader != broker.NodeID {
		h.c.status.FollowerBytes += int64(batch.CompressedBytes)
	}
}
