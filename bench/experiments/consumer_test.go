package experiments

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
	"ackbench/bench/fault"
)

func TestConsumerProcessesEachInputOnceWithoutFault(t *testing.T) {
	for _, strategy := range []*commitStrategy{commitAfterBatch, autoCommitInPollLoop, deduplicating} {
		t.Run(strategy.name, func(t *testing.T) {
			t.Parallel()
			fake := must(kfake.NewCluster(kfake.SeedTopics(1, "input", "output")))
			defer fake.Close()
			ctx, cancel := context.WithCancel(t.Context())
			h := &harness{Cluster: must(fault.Connect(fake.ListenAddrs()...)), ctx: ctx}
			defer h.Close()
			defer h.goroutines.Wait()
			defer cancel()
			cfg := consumerConfig{InputTopic: "input", OutputTopic: "output", Group: "group", TransactionalID: "id", StaticMembership: true, StrategyIndex: slices.Index(commitStrategies, strategy)}
			var actual consumerResult
			err := catchFatal(func() {
				h.openProducer(idempotent, h.newTopicHandle("input")).send(inputRecordCount).flushAndClose()
				// Unlike Kafka, kfake fails OffsetFetch for a group that does not exist, so create it.
				member := h.newTopicHandle("input").newConsumer(config.Defaults().Consumer, cfg.Group)
				member.PollRecords(ctx, 1)
				failOnError(member.CommitRecords(ctx, &kgo.Record{Topic: "input", Offset: -1}))
				member.Close()
				cfg.runConsumer(h, nil)
				actual = (&consumerJob{h, cfg, h.newTopicHandle("output")}).auditOutput()
			})
			if err != nil || actual.Lost != 0 || actual.Duplicated != 0 {
				t.Errorf("got %+v and error %v, expected no loss and no duplicates", actual, err)
			}
		})
	}
}
