package workloads

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/consumer"
	"ackbench/workloads/traffic"
)

// pollSession is the polling of a stream's consumers during one slice.
type pollSession struct {
	clock audit.Clock
	// Commits have their own context, because cancelling one closes its connection.
	pollCtx, commitCtx         context.Context
	cancelPolls, cancelCommits context.CancelFunc
	running                    sync.WaitGroup
}

func newPollSession(ctx context.Context, clock audit.Clock) *pollSession {
	s := &pollSession{clock: clock}
	s.commitCtx, s.cancelCommits = context.WithCancel(ctx)
	s.pollCtx, s.cancelPolls = context.WithCancel(s.commitCtx)
	return s
}

func (s *pollSession) startPolling(m *member) {
	s.running.Go(func() {
		ctx, cancel := context.WithCancel(s.pollCtx)
		defer cancel()
		defer m.AfterKill(cancel)()
		if m.group.resumeAt > s.clock.Now() {
			_ = sleepUntil(ctx, s.clock, m.group.resumeAt)
		}
		for ctx.Err() == nil {
			m.poll(ctx, s)
		}
	})
}

func (s *pollSession) stop(commitTimeout time.Duration) {
	defer s.cancelCommits()
	defer time.AfterFunc(commitTimeout, s.cancelCommits).Stop()
	s.cancelPolls()
	s.running.Wait()
}

// member is one consumer of a consumerGroup.
type member struct {
	*consumer.Consumer
	group *consumerGroup
	// unprocessed holds polled records, by partition, that wait for a commit, the rate limit or the processor.
	// A pause keeps them.
	unprocessed [][]*kgo.Record
	polledAt    audit.Micros
	// processor is nil without --processing-time.
	processor   *traffic.Processor
	asyncCommit sync.Mutex
}

func (g *consumerGroup) newMember(c *consumer.Consumer) *member {
	m := &member{Consumer: c, group: g}
	if s := g.config.Settings; s.HasProcessingTime() {
		m.processor = traffic.NewProcessor(s.ProcessingTime, rand.New(rand.NewPCG(g.stats.env.Options.Seed, uint64(len(g.members)))))
	}
	return m
}

// poll passes one poll's records to the group's stats, and commits their offsets as --offset-commit says.
func (m *member) poll(ctx context.Context, s *pollSession) {
	g := m.group
	offsetCommit := g.config.Settings.OffsetCommit
	if len(m.unprocessed) == 0 {
		fetches := m.PollRecords(ctx, g.config.Settings.GetMaxPollRecords())
		m.polledAt = s.clock.Now()
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			m.handleError(ctx, p.Err)
			if offsetCommit != config.CommitPerRecord && g.limiter == nil && m.processor == nil {
				g.stats.addRecords(p.Records, m.polledAt, m.polledAt)
			} else if len(p.Records) > 0 {
				m.unprocessed = append(m.unprocessed, p.Records)
			}
		})
	}
	if m.processor != nil {
		defer m.AllowRebalance()
	}
	m.processInSequence(ctx, s)
	switch offsetCommit {
	case config.CommitSync:
		m.handleError(ctx, m.CommitUncommittedOffsets(s.commitCtx))
	case config.CommitAsync:
		// A commit is skipped while one is in flight. franz-go would cancel that one, and close its connection.
		if m.asyncCommit.TryLock() {
			s.running.Go(func() {
				defer m.asyncCommit.Unlock()
				m.handleError(ctx, m.CommitUncommittedOffsets(s.commitCtx))
			})
		}
	default:
	}
}

// processInSequence makes each unprocessed record wait for those before it, as it would in an application.
func (m *member) processInSequence(ctx context.Context, s *pollSession) {
	g := m.group
	commitsEachRecord := g.config.Settings.OffsetCommit == config.CommitPerRecord
	for len(m.unprocessed) > 0 && ctx.Err() == nil {
		records := m.unprocessed[0]
		if commitsEachRecord {
			records = records[:1]
		}
		if m.processor != nil {
			records = m.processor.Process(ctx, records)
		}
		if g.limiter != nil {
			records = g.limiter.Acquire(ctx, records)
		}
		if g.stats.addRecords(records, m.polledAt, s.clock.Now()); commitsEachRecord {
			m.handleError(ctx, m.CommitRecords(s.commitCtx, records...))
		}
		if m.unprocessed[0] = m.unprocessed[0][len(records):]; len(m.unprocessed[0]) == 0 {
			m.unprocessed[0], m.unprocessed = nil, m.unprocessed[1:]
		}
	}
}

// handleError fails the stream if access is denied. It only records other errors, because franz-go retries.
func (m *member) handleError(ctx context.Context, err error) {
	if stats := m.group.stats; consumer.IsAccessDenied(err) {
		stats.env.fail(explainConsumeError(stats.env, stats.topics, err))
	} else if err != nil && ctx.Err() == nil {
		stats.recordError(err)
	}
}
