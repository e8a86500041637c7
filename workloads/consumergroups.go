package workloads

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafka/consumer"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
	"ackbench/bench/wait"
	"ackbench/workloads/traffic"
)

const (
	// minSessionTimeout is the brokers' default group.min.session.timeout.ms. A fault that kills a member uses it.
	minSessionTimeout = 6 * time.Second
	// fetchMemory is divided among a stream's consumers as their fetch.max.bytes. With Java's 50 MiB each, a backlog
	// would fill the generator's memory.
	fetchMemory = 8 << 20
	// stallTimeout is how long consumers may make no progress before a wait without a deadline ends.
	stallTimeout = 15 * time.Second
)

// consumerPlan says which consumers to open. The zero value is none.
type consumerPlan struct {
	groupCount, memberCount int
	offsetCommit            config.OffsetCommit
	protocol                config.GroupProtocol
	// forceJoin makes even a single consumer that commits nothing join a consumer group.
	forceJoin bool
	// isRateLimited applies --max-rate, for consumers that read a backlog and are not paced by the producers.
	isRateLimited bool
	// isAudit makes the consumers read the leaders' logs at full speed, whatever the stream's settings.
	isAudit bool
}

func newConsumerPlan(s config.Settings) consumerPlan {
	return consumerPlan{
		groupCount: s.Groups, memberCount: s.Members, offsetCommit: s.OffsetCommit, protocol: s.GroupProtocol,
		forceJoin: s.Fault.Descriptor().NeedsConsumers, isRateLimited: s.Workload.Descriptor().ReadsBacklog,
	}
}

// needsGroup is false for a single consumer that can assign itself the partitions.
func (p consumerPlan) needsGroup() bool {
	return p.forceJoin || p.memberCount > 1 || p.offsetCommit != config.CommitNever || p.protocol == config.ConsumerProtocol || p.protocol == config.ShareProtocol
}

// newConsumerConfig describes one of memberCount consumers of topics. The caller sets GetStartOffset and Group.
func newConsumerConfig(env *environment, topics topicSet, memberCount int, offsetCommit config.OffsetCommit) consumer.Config {
	c := consumer.Config{
		Dialer: env.Dialer, Settings: env.Settings.Consumer, PartitionCounts: map[string]int{},
		FetchMaxBytes: fetchMemory / (memberCount * max(env.Settings.Groups, 1)),
	}
	c.Settings.OffsetCommit = offsetCommit
	for _, topic := range topics {
		c.PartitionCounts[topic.Name] = topic.Partitions
	}
	if env.Settings.Fault.Descriptor().NeedsConsumers {
		c.Options = append(c.Options, kgo.SessionTimeout(minSessionTimeout))
	}
	return c
}

// consumerGroups is groups that each consume every record of the same topics.
type consumerGroups struct {
	env    *environment
	topics topicSet
	groups []*consumerGroup
	// joinTime is the longest time until a group had its assignment, or 0 if none joined.
	joinTime time.Duration

	// membersMutex keeps a fault from replacing a member during start.
	membersMutex sync.Mutex
	// session is nil before the first start.
	session   *pollSession
	closeOnce sync.Once
}

// consumerGroup is the members of one group or, if its config.Group is empty, a single consumer.
type consumerGroup struct {
	config  consumer.Config
	members []*member
	stats   *consumeStats
	// limiter is nil unless --max-rate applies.
	limiter *traffic.ConsumeLimiter
	// assignedAt is when its last member received its first assignment.
	assignedAt time.Time
	// resumeAt is when it finished the previous slice. It polls no earlier in the next, so that its lag persists.
	resumeAt audit.Micros
}

// openConsumerGroups connects consumers, which poll only after start. They report their latency to meter, unless it is nil.
func openConsumerGroups(ctx context.Context, env *environment, topics topicSet, plan consumerPlan, meter *metrics.Meter) (*consumerGroups, error) {
	c := &consumerGroups{env: env, topics: topics}
	env.addCleanup(c.close)
	mustJoin := plan.needsGroup()
	startedAt := time.Now()
	var joining errgroup.Group
	for i := range plan.groupCount {
		g := &consumerGroup{config: newConsumerConfig(env, topics, plan.memberCount, plan.offsetCommit), stats: newConsumeStats(env, topics, meter, i)}
		g.config.GetStartOffset, c.groups = g.stats.getNextOffset, append(c.groups, g)
		if s := &g.config.Settings; plan.isAudit {
			s.GroupProtocol, s.ProcessingTime, s.MaxPollRecords, s.ClientRack = config.ClassicProtocol, config.DurationRange{}, 0, ""
		} else if plan.protocol == config.ShareProtocol {
			g.stats.sharedOffsets = make([]audit.OffsetSet, len(g.stats.nextOffsets))
		}
		if plan.isRateLimited && env.MaxRecordRate > 0 {
			// The brokers serve a fetch at full speed, so it holds at most a second of the limit.
			g.config.FetchMaxBytes = int(min(float64(g.config.FetchMaxBytes), env.getMaxByteRate()))
			g.limiter = traffic.NewConsumeLimiter(env.MaxRecordRate, env.getRateLimit().BytesPerSec)
			if !env.Settings.Workload.Descriptor().Produces { // otherwise each group must be able to follow the producers
				g.limiter = c.groups[0].limiter
			}
		}
		joining.Go(func() (err error) {
			if mustJoin {
				if g.config.Group, err = env.Resources.Group(strconv.Itoa(i)); err != nil {
					return err
				}
			}
			consumers, err := consumer.Join(ctx, env.Admin, slices.Repeat([]consumer.Config{g.config}, plan.memberCount)...)
			for _, joined := range consumers {
				g.members = append(g.members, g.newMember(joined))
			}
			return explainConsumeError(env, topics, err)
		})
	}
	if err := joining.Wait(); err != nil {
		c.close()
		return nil, err
	}
	for _, m := range c.listMembers() {
		if assignedAt := m.GetStatus().AssignedAt; assignedAt.After(m.group.assignedAt) {
			m.group.assignedAt = assignedAt
		}
		if mustJoin {
			c.joinTime = max(c.joinTime, m.group.assignedAt.Sub(startedAt))
		}
	}
	return c, nil
}

func (c *consumerGroups) listMembers() (members []*member) {
	for _, g := range c.groups {
		members = append(members, g.members...)
	}
	return members
}

func listConsumers(members []*member) (consumers []*consumer.Consumer) {
	for _, m := range members {
		consumers = append(consumers, m.Consumer)
	}
	return consumers
}

// start makes every member poll until stop.
func (c *consumerGroups) start(ctx context.Context, clock audit.Clock) {
	c.membersMutex.Lock()
	defer c.membersMutex.Unlock()
	c.session = newPollSession(ctx, clock)
	for _, m := range c.listMembers() {
		c.session.startPolling(m)
	}
}

// stop returns when no member processes records. Offset commits in flight get commitTimeout to complete.
func (c *consumerGroups) stop(commitTimeout time.Duration) {
	if c.session == nil {
		return
	}
	c.session.stop(commitTimeout)
	for _, g := range c.groups {
		g.resumeAt = g.stats.lastConsumedAt - audit.ToMicros(c.env.getFetchDelay())
	}
}

func (c *consumerGroups) close() {
	c.closeOnce.Do(func() {
		c.stop(0)
		consumer.CloseAll(listConsumers(c.listMembers())...)
	})
}

// replaceMember kills a member of the first group, adds a new one, and waits until the group fetches again.
func (c *consumerGroups) replaceMember(ctx context.Context) error {
	c.membersMutex.Lock()
	defer c.membersMutex.Unlock()
	g := c.groups[0]
	g.members[0].Kill()
	replacement, err := consumer.New(g.config)
	if err != nil {
		return err
	}
	g.members[0] = g.newMember(replacement)
	c.session.startPolling(g.members[0])
	return explainConsumeError(c.env, c.topics, consumer.WaitUntilFetching(ctx, c.env.Admin, listConsumers(g.members)))
}

func (c *consumerGroups) countRecords() (recordCount int64) {
	for _, g := range c.groups {
		recordCount += g.stats.countRecords()
	}
	return recordCount
}

// getMaxLag returns how many offsets the slowest group has left before endOffsets.
func (c *consumerGroups) getMaxLag(endOffsets []int64) (lag int64) {
	for _, g := range c.groups {
		lag = max(lag, g.stats.getLag(endOffsets))
	}
	return lag
}

// waitForOffsets reports whether every group reached endOffsets within timeout.
func (c *consumerGroups) waitForOffsets(ctx context.Context, endOffsets []int64, timeout time.Duration) bool {
	return wait.Until(ctx, timeout, func() bool { return c.getMaxLag(endOffsets) == 0 })
}

// waitWhileProgressing is waitForOffsets with a timeout that restarts whenever the lag decreases.
func (c *consumerGroups) waitWhileProgressing(ctx context.Context, endOffsets []int64) bool {
	for lag := c.getMaxLag(endOffsets); lag > 0; lag = c.getMaxLag(endOffsets) {
		if !wait.Until(ctx, stallTimeout, func() bool { return c.getMaxLag(endOffsets) < lag }) {
			return false
		}
	}
	return true
}

// recordStatus adds to m.trial the protocol that was verified when the members joined, the brokers that served them,
// and any throttling.
func (c *consumerGroups) recordStatus(m *measurement) {
	consumption, first := m.trial.Consumption, c.groups[0].config
	if first.Group != "" {
		consumption.GroupProtocol = first.Settings.GroupProtocol
	}
	for _, member := range c.listMembers() {
		status := member.GetStatus()
		consumption.FetchedBytes += status.FetchedBytes
		consumption.FollowerBytes += status.FollowerBytes
	}
	if consumption.FetchedBytes > 0 && consumption.FollowerBytes == 0 {
		m.addWarning(result.SettingIgnored, noFollowerFetched, "Name a broker.rack that has a follower, and set replica.selector.class to Kafka's RackAwareReplicaSelector on the brokers.",
			"The consumers fetched only from leaders despite --client-rack.")
	}
	if slices.ContainsFunc(c.listMembers(), func(member *member) bool { return member.GetStatus().IsThrottled }) {
		m.addWarning(result.Throttled, consumersThrottled, "Raise the client's consumer_byte_rate, or stay under it with --rate.",
			"A quota throttled the consumers, so this measures the quota.")
	}
}

// explainConsumeError removes secrets from err, and adds advice if it has a known fix.
func explainConsumeError(env *environment, topics topicSet, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, consumer.ErrJoinTimeout):
		return fmt.Errorf("%w; --workload produce needs no consumers", err)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("%w: it needs the ACL Read on groups with the prefix %s (see --group-prefix)", kerr.GroupAuthorizationFailed, env.Options.GroupPrefix)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("%w: it needs the ACL Read on topic %s, or --workload produce", kerr.TopicAuthorizationFailed, topics[0].Name)
	}
	return fmt.Errorf("consuming topic %s: %w", topics[0].Name, env.Dialer.Redact(err))
}
