package experiments

import (
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/consumer"
	"ackbench/bench/result"
)

const (
	inputRecordCount = 100
	maxPollRecords   = 10
)

// consumerConfig configures a child process that consumes InputTopic and, for each record, writes the
// record's offset to OutputTopic. The output topic therefore shows which inputs were processed.
type consumerConfig struct {
	InputTopic, OutputTopic, Group string
	// StrategyIndex is an index into commitStrategies.
	StrategyIndex int
	// TransactionalID is also the group.instance.id if StaticMembership is set, so that a restarted
	// consumer gets the partition immediately. Otherwise a short session timeout bounds the reassignment.
	TransactionalID  string
	StaticMembership bool
	// BlockAfterOutputs is the output count at which the consumer blocks until stdin is closed. 0 means never.
	BlockAfterOutputs int
}

// consumerJob is the parent's handle on one consumer group and its output topic, across process restarts.
type consumerJob struct {
	*harness
	config      consumerConfig
	outputTopic *topic
}

// createInputTopic creates a topic that holds inputRecordCount records.
func (h *harness) createInputTopic() *topic {
	t := h.createTopic()
	require(h.openProducer(idempotent, t).send(inputRecordCount).flushAndClose().countAcked() == inputRecordCount, "the input was not written")
	return t
}

func (h *harness) newConsumerJob(input *topic, s *commitStrategy) *consumerJob {
	output := h.createTopic()
	cfg := consumerConfig{
		InputTopic: input.name, OutputTopic: output.name, StrategyIndex: slices.Index(commitStrategies, s),
		Group: h.newUniqueName(), TransactionalID: h.newUniqueName(), StaticMembership: true,
	}
	return &consumerJob{h, cfg, output}
}

// startConsumer starts a child process that consumes to the end of the input topic.
func (j *consumerJob) startConsumer() *childProcess {
	return j.startChild(childConfig{Consumer: &j.config})
}

// startBlockingConsumer starts a child process that blocks after outputCount outputs, and waits until they are in the log.
func (j *consumerJob) startBlockingConsumer(outputCount int) *childProcess {
	blockingConfig := j.config
	blockingConfig.BlockAfterOutputs = outputCount
	c := j.startChild(childConfig{Consumer: &blockingConfig})
	reader := j.outputTopic.openConsumer(config.ReadUncommitted)
	j.waitUntil("the consumer's output records", func() bool {
		c.requireRunning()
		return reader.readUntil(time.Second, func() bool { return reader.recordCount() >= int64(outputCount) })
	})
	return c
}

// runToCompletion runs one consumer, without a fault, from the committed offset to the end of the input.
func (j *consumerJob) runToCompletion() consumerResult {
	j.startConsumer().waitForSuccessfulExit()
	return j.auditOutput()
}

// consumerResult is the audit of a finished job's output against its input.
type consumerResult struct {
	result.Audit
	// abortedCount is the number of output records in aborted transactions.
	abortedCount int64
	// deduplicatedCount is the number of redelivered inputs that the consumer skipped.
	deduplicatedCount int64
}

// buildFigures returns the lost and duplicated counts with their predictions, followed by extra.
func (r consumerResult) buildFigures(lost, duplicated int64, extra ...result.Figure) []result.Figure {
	return append([]result.Figure{expectEqual(lost, result.Lost, r.Lost), expectEqual(duplicated, result.Duplicated, r.Duplicated)}, extra...)
}

func (j *consumerJob) auditOutput() consumerResult {
	j.waitUntil("the whole input to be committed", func() bool { return j.fetchCommittedOffset(j.config) == inputRecordCount })
	committedRecords := j.outputTopic.readAll(config.ReadCommitted).records
	outputs := slices.DeleteFunc(slices.Clone(committedRecords), isDuplicateMarker)
	var input audit.SentRecords
	input.Add(audit.SequenceRange{Count: inputRecordCount}, audit.Acked)
	return consumerResult{
		Audit:             auditRecords(&input, outputs, parseInputOffset),
		abortedCount:      j.outputTopic.readAll(config.ReadUncommitted).recordCount() - int64(len(committedRecords)),
		deduplicatedCount: int64(len(committedRecords) - len(outputs)),
	}
}

// duplicateMarker is the value that a consumer writes instead of the output of an already processed input.
const duplicateMarker = "duplicate"

func isDuplicateMarker(output *kgo.Record) bool { return string(output.Value) == duplicateMarker }

func parseInputOffset(output *kgo.Record) int64 {
	return must(strconv.ParseInt(string(output.Value), 10, 64))
}

// fetchCommittedOffset returns the offset that cfg.Group has committed for the input topic, or 0 if there is none.
func (h *harness) fetchCommittedOffset(cfg consumerConfig) (next int64) {
	request := &kmsg.OffsetFetchRequest{
		Version: 7, Group: cfg.Group, RequireStable: true,
		Topics: []kmsg.OffsetFetchRequestTopic{{Topic: cfg.InputTopic, Partitions: []int32{0}}},
	}
	h.waitUntil("the group's committed offset", func() bool {
		conn := must(h.Dialer.Dial(h.ctx, must(h.Admin.FindCoordinator(h.ctx, kafka.GroupCoordinator, cfg.Group))))
		defer conn.Close()
		response := must(conn.Request(h.ctx, request)).(*kmsg.OffsetFetchResponse)
		if response.ErrorCode != 0 || response.Topics[0].Partitions[0].ErrorCode != 0 {
			return false // the coordinator is loading, or a transactional offset commit is pending
		}
		next = max(0, response.Topics[0].Partitions[0].Offset)
		return true
	})
	return next
}

// consumerApplication is the consume-process-produce application that runs in a child process.
type consumerApplication struct {
	*harness
	consumerConfig
	groupClient    *consumer.Consumer
	outputProducer *scriptedProducer
	waitForResume  func()
	// nextOffset is the offset after the last polled record.
	nextOffset  int64
	outputCount int
}

func (cfg consumerConfig) runConsumer(h *harness, waitForResume func()) {
	require(cfg.StrategyIndex >= 0 && cfg.StrategyIndex < len(commitStrategies), "the commit strategy is unknown")
	s := *commitStrategies[cfg.StrategyIndex]
	c := &consumerApplication{harness: h, consumerConfig: cfg, waitForResume: waitForResume}
	if s.outputProfile.transactionalID = cfg.TransactionalID; s.outputProfile.Transactions {
		c.outputProducer = h.openPipelineProducer(s.outputProfile, h.newTopicHandle(cfg.OutputTopic))
	} else {
		c.outputProducer = h.openProducer(s.outputProfile, h.newTopicHandle(cfg.OutputTopic))
	}
	c.nextOffset = h.fetchCommittedOffset(cfg)

	settings, options := config.Defaults().Consumer, []kgo.Opt{kgo.Balancers(kgo.RangeBalancer()), kgo.BlockRebalanceOnPoll()}
	if cfg.StaticMembership {
		options = append(options, kgo.InstanceID(cfg.TransactionalID))
	} else {
		options = append(options, kgo.SessionTimeout(3*time.Second))
	}
	if s.autoCommitInterval > 0 {
		settings.OffsetCommit = config.CommitAuto
		options = append(options, kgo.AutoCommitInterval(s.autoCommitInterval))
	}
	c.groupClient = h.newTopicHandle(cfg.InputTopic).newConsumer(settings, cfg.Group, options...)
	s.runPollLoop(c)
	failOnError(c.outputProducer.flushAndClose().err)
}

// pollBatches yields polled batches until nextOffset reaches inputRecordCount.
func (c *consumerApplication) pollBatches(yield func([]*kgo.Record) bool) {
	for c.nextOffset < inputRecordCount {
		c.groupClient.AllowRebalance()
		fetches := c.groupClient.PollRecords(c.ctx, maxPollRecords)
		failOnError(fetches.Err())
		if batch := fetches.Records(); len(batch) > 0 {
			if c.nextOffset = batch[len(batch)-1].Offset + 1; !yield(batch) {
				return
			}
		}
	}
}

// processRecords writes one output per record. Without transactions, each is acknowledged before the next is sent.
func (c *consumerApplication) processRecords(records ...*kgo.Record) {
	for _, r := range records {
		c.writeOutput(strconv.FormatInt(r.Offset, 10))
		if c.outputCount++; c.outputCount == c.BlockAfterOutputs {
			c.waitForResume()
		}
	}
}

func (c *consumerApplication) writeOutput(value string) {
	ackedBefore := c.outputProducer.countAcked()
	if c.outputProducer.sendToTopic(0, 1, []byte(value)); !c.outputProducer.producer.Transactions {
		require(c.outputProducer.flush().countAcked() > ackedBefore, "an output record could not be written")
	}
}

// commitSync commits the offsets of all polled records and waits for the response.
func (c *consumerApplication) commitSync() error {
	return c.groupClient.CommitUncommittedOffsets(c.ctx)
}

// seekToCommitted seeks to the committed offset, because neither an abort nor a failed commit resets the fetch position.
func (c *consumerApplication) seekToCommitted() {
	c.nextOffset = c.fetchCommittedOffset(c.consumerConfig)
	c.groupClient.SetOffsets(map[string]map[int32]kgo.EpochOffset{c.InputTopic: {0: {Epoch: -1, Offset: c.nextOffset}}})
}
