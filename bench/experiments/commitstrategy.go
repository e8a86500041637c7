package experiments

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
	"ackbench/bench/kafka/producer"
)

// commitStrategy is a consumer poll loop, which defines the order of processing and committing.
type commitStrategy struct {
	name string
	// autoCommitInterval is auto.commit.interval.ms. 0 disables auto-commit.
	autoCommitInterval time.Duration
	// outputProfile configures the producer of the output records.
	outputProfile producerProfile
	runPollLoop   func(*consumerApplication)
}

// commitStrategies lets a child process look up a strategy by index.
var commitStrategies = []*commitStrategy{
	commitBeforeProcessing, commitBatchAfterEachRecord, commitAfterBatch, commitAfterEachRecord, commitAsync,
	autoCommitInPollLoop, autoCommitWithWorker, autoCommitWithWorkerLongInterval,
	deduplicating, inTransaction, abortAndSeek, abortWithoutSeek,
}

var commitBeforeProcessing = &commitStrategy{name: "commit, then process", outputProfile: idempotent, runPollLoop: func(c *consumerApplication) {
	for batch := range c.pollBatches {
		failOnError(c.commitSync())
		c.processRecords(batch...)
	}
}}

var commitBatchAfterEachRecord = &commitStrategy{name: "commit without offsets after each record", outputProfile: idempotent, runPollLoop: func(c *consumerApplication) {
	for batch := range c.pollBatches {
		for _, r := range batch {
			c.processRecords(r)
			failOnError(c.commitSync()) // commits the whole polled batch, not only r
		}
	}
}}

var commitAfterBatch = &commitStrategy{name: "process, then commit the batch", outputProfile: idempotent, runPollLoop: func(c *consumerApplication) {
	for batch := range c.pollBatches {
		if c.processRecords(batch...); c.commitSync() != nil {
			c.seekToCommitted()
		}
	}
}}

var commitAfterEachRecord = &commitStrategy{name: "process, then commit each record", outputProfile: idempotent, runPollLoop: func(c *consumerApplication) {
	for batch := range c.pollBatches {
		for _, r := range batch {
			c.processRecords(r)
			failOnError(c.groupClient.CommitRecords(c.ctx, r))
		}
	}
}}

var commitAsync = &commitStrategy{name: "commit asynchronously, and wait for the last", outputProfile: idempotent, runPollLoop: func(c *consumerApplication) {
	for batch := range c.pollBatches {
		c.processRecords(batch...)
		c.groupClient.CommitOffsets(c.ctx, c.groupClient.UncommittedOffsets(), nil)
	}
	failOnError(c.commitSync())
}}

const shortAutoCommitInterval = 100 * time.Millisecond

var autoCommitInPollLoop = &commitStrategy{
	name:               "auto-commit, process in the poll loop",
	autoCommitInterval: shortAutoCommitInterval,
	outputProfile:      idempotent,
	runPollLoop: func(c *consumerApplication) {
		for batch := range c.pollBatches {
			c.processRecords(batch...)
		}
		failOnError(c.commitSync()) // equivalent to the final auto-commit when a consumer closes
	},
}

var autoCommitWithWorker = &commitStrategy{
	name:               "auto-commit, process on another thread",
	autoCommitInterval: shortAutoCommitInterval,
	outputProfile:      idempotent,
	runPollLoop:        consumeWithWorker,
}

var autoCommitWithWorkerLongInterval = &commitStrategy{
	name:               autoCommitWithWorker.name + ", killed before a commit is due",
	autoCommitInterval: time.Hour,
	outputProfile:      idempotent,
	runPollLoop:        consumeWithWorker,
}

func consumeWithWorker(c *consumerApplication) {
	queue, workerErr := make(chan *kgo.Record, inputRecordCount), make(chan error)
	go func() {
		workerErr <- catchFatal(func() {
			for r := range queue {
				c.processRecords(r)
			}
		})
	}()
	for batch := range c.pollBatches {
		for _, r := range batch {
			queue <- r
		}
	}
	close(queue)
	failOnError(<-workerErr)
	failOnError(c.commitSync())
}

// An output record holds its input's offset, so one atomic write stores both the output and the deduplication key.
var deduplicating = &commitStrategy{name: "process into a sink that deduplicates atomically", outputProfile: idempotent, runPollLoop: func(c *consumerApplication) {
	processed := map[int64]bool{}
	for _, output := range c.newTopicHandle(c.OutputTopic).readAll(config.ReadCommitted).records {
		processed[parseInputOffset(output)] = true
	}
	for batch := range c.pollBatches {
		for _, r := range batch {
			if processed[r.Offset] {
				c.writeOutput(duplicateMarker)
			} else {
				c.processRecords(r)
			}
		}
		failOnError(c.commitSync())
	}
}}

var inTransaction = &commitStrategy{name: "output and offsets in one transaction", outputProfile: transactional, runPollLoop: consumeTransactionally}

// abortingOnce aborts its 7th transaction. The next abort would be the 14th, which the input is too short to reach.
var abortingOnce = transactional.with(func(p *producerProfile) { p.AbortRate = 0.15 })

var abortAndSeek = &commitStrategy{name: "abort a transaction, and rewind", outputProfile: abortingOnce, runPollLoop: consumeTransactionally}

var abortWithoutSeek = &commitStrategy{name: "abort a transaction, and do not rewind", outputProfile: abortingOnce, runPollLoop: func(c *consumerApplication) {
	for batch := range c.pollBatches {
		c.processInTransaction(batch)
	}
}}

func consumeTransactionally(c *consumerApplication) {
	for batch := range c.pollBatches {
		if !c.processInTransaction(batch) {
			c.seekToCommitted()
		}
	}
}

// processInTransaction writes batch's outputs and offsets in one transaction, and reports whether it committed.
func (c *consumerApplication) processInTransaction(batch []*kgo.Record) bool {
	offsets := producer.Offsets{Group: c.Group, Topic: c.InputTopic, Next: map[int32]int64{0: c.nextOffset}}
	offsets.Member, offsets.Generation = c.groupClient.GroupMetadata()
	c.outputProducer.updateAndWake(func() { c.outputProducer.offsets = offsets })
	ackedBefore := c.outputProducer.countAcked()
	c.processRecords(batch...)
	return c.outputProducer.flush().countAcked() > ackedBefore
}
