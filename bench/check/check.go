// Package check implements ackbench check: it tests each operation that a run needs, without load, and reviews
// the durability settings.
package check

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"ackbench/bench/cluster"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/kafka/producer"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// recordTimeout is the request and delivery timeout of a trial's single record.
const recordTimeout = 8 * time.Second

// Grade is the outcome of one step of a check.
type Grade string

// The grades. Risky marks a setting that works but can lose data.
const (
	Passed  Grade = "ok"
	Failed  Grade = "failed"
	Limited Grade = "limited"
	Risky   Grade = "risk"
)

// Finding is one line of a check's output.
type Finding struct {
	Step   string `json:"step"`
	Grade  Grade  `json:"grade"`
	Detail string `json:"detail"`
}

// Config is the input of Run.
type Config struct {
	Dialer *kafka.Dialer
	Plan   *plan.Plan
	// OnFinding receives each finding as soon as it is made.
	OnFinding func(Finding)
	// WithTrialRunner calls use with a TrialRunner for target. It then deletes the resources of the trials, and
	// returns a warning for each operation that the cluster did not allow.
	WithTrialRunner func(ctx context.Context, target *cluster.Target, use func(TrialRunner)) ([]result.Warning, error)
}

// A TrialRunner executes one step.
type TrialRunner func(context.Context, schedule.Step) (result.Trial, error)

// Run performs the check. It writes one record per mode to topics that it creates, and none to an existing topic.
func Run(ctx context.Context, c Config) error {
	target, err := cluster.Connect(ctx, c.Dialer)
	if !c.reportConnection(err) {
		return ctx.Err()
	}
	defer target.Close()
	info := target.Info
	c.OnFinding(Finding{"cluster", Passed, fmt.Sprintf("%s, Kafka %s, %s", info.ID, info.Version, english.Plural(len(info.Brokers), "broker", ""))})
	if info.Brokers[0].Config == nil {
		c.OnFinding(Finding{"broker settings", Limited, "they cannot be read or recorded; grant the ACL DescribeConfigs on the cluster"})
	}

	topic := describeDefaultTopic(info)
	switch {
	case !c.reportStep("topic", target.ResolveSettings(ctx, c.Plan), cmp.Or(c.Plan.Topic, "may be created with the prefix "+c.Plan.TopicPrefix)):
	case c.Plan.Topic == "":
		var warnings []result.Warning
		warnings, err = c.WithTrialRunner(ctx, target, func(runTrial TrialRunner) { c.checkModes(ctx, runTrial) })
		for _, warning := range warnings {
			c.OnFinding(Finding{"permissions", Limited, warning.Message + " " + warning.Advice})
		}
	default:
		topic, err = c.checkExistingTopic(ctx, target)
	}
	if err != nil {
		return err
	}
	for _, finding := range reviewSettings(info, topic, c.Plan.ClientValues) {
		c.OnFinding(finding)
	}
	return ctx.Err()
}

// reportStep reports err, or successDetail if err is nil.
func (c Config) reportStep(name string, err error, successDetail string) (passed bool) {
	switch {
	case errors.Is(err, kafka.ErrAuthorizationUnknown):
		c.OnFinding(Finding{name, Limited, err.Error()})
	case err != nil:
		c.OnFinding(Finding{name, Failed, err.Error()})
	default:
		c.OnFinding(Finding{name, Passed, successDetail})
	}
	return err == nil
}

// reportConnection reports each connection step up to the one that failed with err.
func (c Config) reportConnection(err error) (connected bool) {
	failedStep := kafka.StepAdvertisedListeners + 1
	if stepErr, ok := errors.AsType[*kafka.StepError](err); ok {
		failedStep = stepErr.Step
	} else if err != nil {
		failedStep = kafka.StepAddress
	}
	security := c.Dialer.Security()
	_, mechanism, _ := strings.Cut(security, " ")
	details := map[kafka.Step]string{
		kafka.StepAddress: strings.Join(c.Dialer.BootstrapServers(), ","), kafka.StepTLS: "not used",
		kafka.StepAuthentication: cmp.Or(mechanism, "not used"), kafka.StepAdvertisedListeners: "every broker is reachable",
	}
	if strings.Contains(security, "SSL") {
		details[kafka.StepTLS] = "connected"
	}
	for step := kafka.StepAddress; step <= kafka.StepAdvertisedListeners; step++ {
		if step == failedStep {
			return c.reportStep(step.String(), err, "")
		}
		c.reportStep(step.String(), nil, details[step])
	}
	return true
}

// selectRowPerMode returns the first row of p in each of its modes.
func selectRowPerMode(p *plan.Plan) (selected []config.Settings) {
	rows := p.Rows()
	for _, mode := range config.Modes {
		if i := slices.IndexFunc(rows, func(row config.Settings) bool { return row.Mode() == mode }); i >= 0 {
			selected = append(selected, rows[i])
		}
	}
	return selected
}

// checkExistingTopic checks each mode's permissions on --topic. It writes nothing, since the topic's consumers
// might fail on a record in another format.
func (c Config) checkExistingTopic(ctx context.Context, target *cluster.Target) (result.Topic, error) {
	p, admin := c.Plan, target.Admin
	metadata, err := target.DescribeExistingTopic(ctx, p.Topic)
	if err != nil {
		return result.Topic{}, err
	}
	topic, inSyncCount := result.Topic{Name: p.Topic, ReplicationFactor: math.MaxInt}, math.MaxInt
	for _, partition := range metadata.Partitions {
		topic.ReplicationFactor, inSyncCount = min(topic.ReplicationFactor, len(partition.Replicas)), min(inSyncCount, len(partition.ISR))
	}
	topic.Config, _ = admin.DescribeTopicConfig(ctx, p.Topic) // reviewSettings reports an unreadable configuration
	minInSync, _ := strconv.Atoi(topic.Config["min.insync.replicas"])
	minInSync = min(minInSync, topic.ReplicationFactor) // newer brokers cap it at the replication factor

	writeErr, readErr := admin.CheckTopicAuthorization(ctx, p.Topic)
	name := "check-" + strings.ToLower(rand.Text()[:8])
	for _, row := range selectRowPerMode(p) {
		err := writeErr
		if err == nil && row.Acks == config.AcksAll && inSyncCount < minInSync {
			err = fmt.Errorf("a partition has %d replicas in sync and min.insync.replicas is %d: restore the other replicas", inSyncCount, minInSync)
		}
		if err == nil && row.Transactions {
			err = producer.FenceTransactionalID(ctx, target.Dialer, admin, p.TransactionalIDPrefix+name)
		}
		c.reportStep(string(row.Mode()), err, "allowed; nothing was written")
	}
	c.reportStep("reading", readErr, "allowed")
	if contents := cluster.SampleTopic(ctx, admin, p.Topic); contents.Err != nil {
		c.OnFinding(Finding{"records", Limited, fmt.Sprintf("%v; a run that writes to it needs --allow-nonempty-topic", contents.Err)})
	} else {
		c.OnFinding(Finding{"records", Passed, "the topic is empty, or its sampled records are ackbench's"})
	}
	_, err = admin.FindCoordinator(ctx, kafka.GroupCoordinator, p.GroupPrefix+name)
	c.reportStep("consumer group", err, "has a coordinator, with the prefix "+p.GroupPrefix)
	return topic, nil
}

// checkModes produces one record in each mode, then consumes one without a consumer group and one with a group.
func (c Config) checkModes(ctx context.Context, runTrial TrialRunner) {
	checkRow := func(name string, row config.Settings, successDetail string) (passed bool) {
		if ctx.Err() != nil {
			return false
		}
		row.Rate, row.Producers, row.Linger = config.Rate{}, 1, 0
		row.DeliveryTimeout, row.RequestTimeout = recordTimeout, recordTimeout
		_, err := runTrial(ctx, schedule.Step{Settings: row, NumRecords: 1, Unsaved: true})
		return ctx.Err() == nil && c.reportStep(name, err, successDetail)
	}

	var passedRows []config.Settings
	for _, row := range selectRowPerMode(c.Plan) {
		if row.Workload = config.Produce; checkRow(string(row.Mode()), row, "a record was written") {
			passedRows = append(passedRows, row)
		}
	}
	if len(passedRows) == 0 {
		return
	}
	row := passedRows[len(passedRows)-1]
	if row.Workload = config.EndToEnd; checkRow("reading", row, "a record was read back") {
		row.OffsetCommit = config.CommitSync
		checkRow("consumer group", row, "joined with the prefix "+c.Plan.GroupPrefix)
	}
}
