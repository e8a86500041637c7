package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/addoffsetstotxn"
	"github.com/segmentio/kafka-go/protocol/addpartitionstotxn"
	"github.com/segmentio/kafka-go/protocol/endtxn"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

const (
	// transactionsV2Version is the first version of EndTxn and TxnOffsetCommit that uses transactions v2.
	transactionsV2Version = 5
	// concurrentTransactionsBackoff is the Java producer's backoff while the previous transaction's markers are
	// written.
	concurrentTransactionsBackoff = 20 * time.Millisecond
	// maxBlockTimeout is Java's max.block.ms: the time limit of one sendWithRetries call.
	maxBlockTimeout = time.Minute
)

// coordinatorClient sends the blocking requests that initialize a producer ID and end transactions. It is not safe
// for concurrent use.
type coordinatorClient struct {
	*Config
	transactionsV2 bool
	idAndEpoch     producerIDAndEpoch
	conns          map[kafka.CoordinatorKind]*kafka.Conn
	retries        map[string]int64
	// mayBeApplied is set if a failed attempt of the last sendWithRetries call may have taken effect.
	mayBeApplied bool
}

func newCoordinatorClient(c *Config) *coordinatorClient {
	return &coordinatorClient{Config: c, idAndEpoch: noProducerID, conns: map[kafka.CoordinatorKind]*kafka.Conn{}, retries: map[string]int64{}}
}

// sendWithRetries calls attempt with a connection to the coordinator of key until it succeeds, fails with a
// non-retriable error or exceeds maxBlockTimeout.
func (c *coordinatorClient) sendWithRetries(ctx context.Context, kind kafka.CoordinatorKind, key string, attempt func(context.Context, *kafka.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, maxBlockTimeout)
	defer cancel()
	c.mayBeApplied = false
	for {
		conn, err := c.getConnection(ctx, kind, key)
		if err == nil {
			attemptCtx, cancel := context.WithTimeout(ctx, c.RequestTimeout)
			err = attempt(attemptCtx, conn)
			cancel()
			// The broker may have logged the request before it stopped being the coordinator.
			c.mayBeApplied = c.mayBeApplied || err != nil && (mayHaveWritten(err) || isAnyError(err, kerr.NotCoordinator, kerr.CoordinatorNotAvailable))
		}
		if err == nil || !isRetriable(err) {
			return err
		}
		c.retries[classifyError(err)]++
		backoff := c.RetryBackoff
		if errors.Is(err, kerr.ConcurrentTransactions) {
			backoff = min(backoff, concurrentTransactionsBackoff)
		} else if conn != nil {
			_ = conn.Close()
			delete(c.conns, kind)
		}
		if wait.Sleep(ctx, backoff) != nil {
			return err
		}
	}
}

func (c *coordinatorClient) getConnection(ctx context.Context, kind kafka.CoordinatorKind, key string) (conn *kafka.Conn, err error) {
	if conn = c.conns[kind]; conn != nil {
		return conn, nil
	}
	if key == "" { // without a transactional ID, any broker assigns producer IDs
		conn, err = c.Dialer.DialAny(ctx)
	} else {
		var address string
		if address, err = c.Admin.FindCoordinator(ctx, kind, key); err == nil {
			conn, err = c.Dialer.Dial(ctx, address)
		}
	}
	if err != nil {
		return nil, err
	}
	c.conns[kind] = conn
	return conn, nil
}

// sendTxnRequest sends a kafka-go request to the transaction coordinator. getErrorCode reads the response's error
// code.
func sendTxnRequest[Response protocol.Message](ctx context.Context, c *coordinatorClient, request protocol.Message, getErrorCode func(Response) int16) error {
	return c.sendWithRetries(ctx, kafka.TransactionCoordinator, c.TransactionalID, func(ctx context.Context, conn *kafka.Conn) error {
		response, err := conn.RoundTrip(ctx, request)
		if err != nil {
			return err
		}
		return kafka.ErrorForCode(getErrorCode(response.(Response)), "")
	})
}

// initProducerID gets a new producer ID and epoch. With a transactional ID, that also aborts any open transaction and
// fences the previous producer.
func (c *coordinatorClient) initProducerID(ctx context.Context) error {
	request := &initproducerid.Request{
		TransactionalID: c.TransactionalID, TransactionTimeoutMs: int32(c.TransactionTimeout.Milliseconds()),
		ProducerID: noProducerID.producerID, ProducerEpoch: noProducerID.epoch,
	}
	err := sendTxnRequest(ctx, c, request, func(r *initproducerid.Response) int16 {
		c.idAndEpoch = producerIDAndEpoch{r.ProducerID, r.ProducerEpoch}
		return r.ErrorCode
	})
	if err != nil {
		return fmt.Errorf("getting a producer id: %w", err)
	}
	return nil
}

func (c *coordinatorClient) addPartitions(ctx context.Context, partitions []*topicPartition) error {
	byTopic := map[string][]int32{}
	for _, tp := range partitions {
		byTopic[tp.topic.name] = append(byTopic[tp.topic.name], tp.index)
	}
	request := &addpartitionstotxn.Request{TransactionalID: c.TransactionalID, ProducerID: c.idAndEpoch.producerID, ProducerEpoch: c.idAndEpoch.epoch}
	for name, indexes := range byTopic {
		request.Topics = append(request.Topics, addpartitionstotxn.RequestTopic{Name: name, Partitions: indexes})
	}
	err := sendTxnRequest(ctx, c, request, func(r *addpartitionstotxn.Response) (code int16) {
		for _, t := range r.Results {
			for _, p := range t.Results {
				if p.ErrorCode != kerr.OperationNotAttempted.Code { // another partition's error code is the cause
					code = cmp.Or(code, p.ErrorCode)
				}
			}
		}
		return code
	})
	if err != nil {
		return fmt.Errorf("adding partitions to a transaction: %w", err)
	}
	return nil
}

// endAction is how a transaction should end.
type endAction int

const (
	commitTransaction endAction = iota
	abortTransaction
	// abortAndReinit aborts and calls initProducerID, because after a failed batch the broker's expected sequence
	// numbers are unknown.
	abortAndReinit
)

// endTransaction commits or aborts, and returns the outcome of the transaction's records. Any error is fatal.
func (c *coordinatorClient) endTransaction(ctx context.Context, action endAction, pipeline Pipeline) (audit.Outcome, error) {
	if action != abortAndReinit && pipeline != nil {
		err := c.commitOffsets(ctx, pipeline.ConsumedOffsets())
		if isAnyError(err, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.RebalanceInProgress, kerr.TransactionAbortable) {
			action = abortAndReinit // the input partitions were reassigned to another group member
		} else if err != nil {
			return audit.Aborted, fmt.Errorf("committing offsets in a transaction: %w", err)
		}
	}
	if action == commitTransaction {
		switch err := c.sendEndTxn(ctx, true); {
		case err == nil:
			return audit.Acked, nil
		case c.mayBeApplied:
			return audit.Unknown, fmt.Errorf("committing a transaction: %w", err)
		case !errors.Is(err, kerr.TransactionAbortable):
			return audit.Aborted, fmt.Errorf("committing a transaction: %w", err)
		}
		action = abortAndReinit
	}
	err := c.sendEndTxn(ctx, false)
	// InvalidTxnState means that none of the transaction's writes arrived, so the coordinator has no open
	// transaction.
	if action == abortAndReinit && (err == nil || errors.Is(err, kerr.InvalidTxnState)) {
		return audit.Aborted, c.initProducerID(ctx)
	} else if err != nil {
		return audit.Aborted, fmt.Errorf("aborting a transaction: %w", err)
	}
	return audit.Aborted, nil
}

func (c *coordinatorClient) sendEndTxn(ctx context.Context, commit bool) error {
	if !c.transactionsV2 {
		request := &endtxn.Request{TransactionalID: c.TransactionalID, ProducerID: c.idAndEpoch.producerID, ProducerEpoch: c.idAndEpoch.epoch, Committed: commit}
		return sendTxnRequest(ctx, c, request, func(r *endtxn.Response) int16 { return r.ErrorCode })
	}
	request := &kmsg.EndTxnRequest{
		Version: transactionsV2Version, TransactionalID: c.TransactionalID,
		ProducerID: c.idAndEpoch.producerID, ProducerEpoch: c.idAndEpoch.epoch, Commit: commit,
	}
	return c.sendWithRetries(ctx, kafka.TransactionCoordinator, c.TransactionalID, func(ctx context.Context, conn *kafka.Conn) error {
		response, err := conn.Request(ctx, request)
		if err != nil {
			return err
		}
		r := response.(*kmsg.EndTxnResponse)
		if r.ErrorCode == 0 && r.ProducerID >= 0 {
			c.idAndEpoch = producerIDAndEpoch{r.ProducerID, r.ProducerEpoch}
		}
		return kafka.ErrorForCode(r.ErrorCode, "")
	})
}

func (c *coordinatorClient) commitOffsets(ctx context.Context, offsets Offsets) error {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.Version = transactionsV2Version
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = c.TransactionalID, c.idAndEpoch.producerID, c.idAndEpoch.epoch
	request.Group, request.MemberID, request.Generation = offsets.Group, offsets.Member, offsets.Generation
	request.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: offsets.Topic}}
	for partition, next := range offsets.Next {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions,
			kmsg.TxnOffsetCommitRequestTopicPartition{Partition: partition, Offset: next, LeaderEpoch: -1})
	}
	if !c.transactionsV2 {
		request.Version = 3 // the first version with the generation ID, which fences a replaced member
		addOffsets := &addoffsetstotxn.Request{
			TransactionalID: c.TransactionalID, ProducerID: c.idAndEpoch.producerID, ProducerEpoch: c.idAndEpoch.epoch, GroupID: offsets.Group,
		}
		if err := sendTxnRequest(ctx, c, addOffsets, func(r *addoffsetstotxn.Response) int16 { return r.ErrorCode }); err != nil {
			return err
		}
	}
	return c.sendWithRetries(ctx, kafka.GroupCoordinator, offsets.Group, func(ctx context.Context, conn *kafka.Conn) error {
		response, err := conn.Request(ctx, request)
		if err != nil {
			return err
		}
		var code int16
		for _, t := range response.(*kmsg.TxnOffsetCommitResponse).Topics {
			for _, p := range t.Partitions {
				code = cmp.Or(code, p.ErrorCode)
			}
		}
		return kafka.ErrorForCode(code, "")
	})
}

// FenceTransactionalID aborts any open transaction of transactionalID, such as one that a killed run left.
func FenceTransactionalID(ctx context.Context, dialer *kafka.Dialer, admin *kafka.Admin, transactionalID string) error {
	c := newCoordinatorClient(&Config{Producer: config.Defaults().Producer, Dialer: dialer, Admin: admin, TransactionalID: transactionalID})
	defer c.close()
	return c.initProducerID(ctx)
}

func (c *coordinatorClient) close() {
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	clear(c.conns)
}
