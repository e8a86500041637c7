package discard

import (
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionCoordinator replaces kfake's, which cannot be used: under transactions v2 a Produce request opens the
// transaction, and kfake receives none.
type transactionCoordinator struct {
	mu        sync.Mutex
	lastID    int64
	producers map[string]producerState // by transactional id
	endTimes  map[string]time.Time
}

type producerState struct {
	id    int64
	epoch int16
	open  bool // it has produced since its last transaction ended
}

func newTransactionCoordinator() *transactionCoordinator {
	return &transactionCoordinator{producers: map[string]producerState{}, endTimes: map[string]time.Time{}}
}

func (c *transactionCoordinator) handleInitProducerID(request *kmsg.InitProducerIDRequest) kmsg.Response {
	c.mu.Lock()
	defer c.mu.Unlock()
	var p producerState
	if request.TransactionalID == nil {
		p = c.newProducer()
	} else {
		p = c.bumpEpoch(*request.TransactionalID)
	}
	return &kmsg.InitProducerIDResponse{Version: request.Version, ProducerID: p.id, ProducerEpoch: p.epoch}
}

// beginTransaction marks the transaction open on a Produce request, and reports whether that request is its first.
func (c *transactionCoordinator) beginTransaction(transactionalID string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.setOpen(transactionalID, true)
}

func (c *transactionCoordinator) handleEndTxn(request *kmsg.EndTxnRequest) kmsg.Response {
	const transactionsV2Version = 5
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setOpen(request.TransactionalID, false)
	c.endTimes[request.TransactionalID] = time.Now()
	response := &kmsg.EndTxnResponse{Version: request.Version}
	if request.Version >= transactionsV2Version {
		p := c.bumpEpoch(request.TransactionalID)
		response.ProducerID, response.ProducerEpoch = p.id, p.epoch
	}
	return response
}

// getEndTime returns the time of the last EndTxn request, or the zero time.
func (c *transactionCoordinator) getEndTime(transactionalID string) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endTimes[transactionalID]
}

func (c *transactionCoordinator) setOpen(transactionalID string, open bool) (wasOpen bool) {
	p := c.producers[transactionalID]
	wasOpen, p.open = p.open, open
	c.producers[transactionalID] = p
	return wasOpen
}

// bumpEpoch increments the epoch, or assigns a new producer ID if there is none yet or its epochs are exhausted.
func (c *transactionCoordinator) bumpEpoch(transactionalID string) producerState {
	p := c.producers[transactionalID]
	if p.id == 0 || p.epoch == math.MaxInt16-1 {
		p = c.newProducer()
	} else {
		p = producerState{id: p.id, epoch: p.epoch + 1}
	}
	c.producers[transactionalID] = p
	return p
}

func (c *transactionCoordinator) newProducer() producerState {
	c.lastID++
	return producerState{id: c.lastID}
}

func handleAddPartitionsToTxn(request *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	response := &kmsg.AddPartitionsToTxnResponse{Version: request.Version}
	for _, t := range request.Topics {
		topic := kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: p})
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}
