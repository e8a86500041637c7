package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"ackbench/bench/cluster"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// confirmLoad describes what steps will do to a cluster that is not the local one. An interactive terminal is
// prompted before heavy load, and before a write to a topic with foreign records. Without one, that write is refused.
func (c Config) confirmLoad(ctx context.Context, target *cluster.Target, steps []schedule.Step) error {
	if target.Local != nil || len(steps) == 0 {
		return nil
	}
	p := c.Plan
	printLine := func(line string) { c.Terminal.PrintLine(prefixClusterName(target.Info.Name, line)) }
	volume, err := cluster.EstimateVolume(p, steps, target.GetPlacement(), c.payloads)
	if err != nil {
		return err
	}
	if p.MaxRate.Records > 0 && slices.ContainsFunc(steps, func(s schedule.Step) bool { return !s.WritesRecords() }) {
		if !cluster.AnyWritesRecords(steps) { // --record-size says nothing of an existing topic
			volume.BytesPerSec = 0
		}
		volume.BytesPerSec = max(volume.BytesPerSec, volume.RecordsPerSec*cluster.SampleRecordSize(ctx, target.Admin, p.Topic))
	}
	needsConsent := false
	if slices.ContainsFunc(steps, func(s schedule.Step) bool { return s.Settings.ExistingTopic && s.WritesRecords() }) {
		notice, foreign := describeTopicWrite(ctx, target, p.Topic, volume)
		if err := ctx.Err(); err != nil {
			return err
		}
		if needsConsent = foreign && !c.AllowNonemptyTopic; needsConsent && !c.Terminal.IsInteractive() {
			return UsageError{fmt.Errorf("nothing was written. %s To write to it anyway, add --allow-nonempty-topic; to use new topics, leave out --topic", notice)}
		}
		printLine(notice)
	}
	if volume.IsHeavy() {
		c.Terminal.PrintLine(describeLoad(p, target.Info, steps, volume))
		printLine(describeDiskUsage(p, target, steps, volume))
	}
	errDeclined := errors.New("stopped before any load was sent")
	switch {
	case needsConsent:
		return c.requireConfirmation(ctx, "Write to topic "+p.Topic+"?", UsageError{errDeclined})
	case volume.IsHeavy() && !c.SkipConfirmation && c.Terminal.IsInteractive():
		return c.requireConfirmation(ctx, "Continue?", errDeclined)
	}
	return nil
}

// requireConfirmation returns errDeclined unless the user answers yes.
func (c Config) requireConfirmation(ctx context.Context, question string, errDeclined error) error {
	if confirmed, err := c.Terminal.Confirm(ctx, question); confirmed || err != nil {
		return err
	}
	return errDeclined
}

// describeTopicWrite samples the topic. foreign is set if it has another producer's records, or is unreadable.
func describeTopicWrite(ctx context.Context, target *cluster.Target, topic string, volume cluster.Volume) (notice string, foreign bool) {
	notice = fmt.Sprintf("The run writes to topic %s: %s.", topic, describeBytes(volume))
	if target.IsTopicMissing() {
		return notice + " The topic does not exist, so the broker is asked to auto-create it. It is not deleted afterwards.", false
	}
	contents := cluster.SampleTopic(ctx, target.Admin, topic)
	if contents.Err == nil {
		return notice + " The records stay in the topic, and its consumers will receive them.", false
	}
	count := "an unknown number of records"
	if contents.RecordCount >= 0 {
		count = humanize.Comma(contents.RecordCount) + " " + english.PluralWord(int(min(contents.RecordCount, 2)), "record", "")
	}
	finding := fmt.Sprintf("could not be sampled (%v)", contents.Err)
	if errors.Is(contents.Err, cluster.ErrForeignRecords) {
		finding = "includes data that ackbench did not write"
	}
	brokerConfig, _ := target.Admin.DescribeTopicConfig(ctx, topic) // nil on an error, which DescribeRemoval reports
	return fmt.Sprintf("%s The topic holds %s and %s; %s. Consumer groups on it: %s.",
		notice, count, finding, cluster.DescribeRemoval(brokerConfig), describeGroups(ctx, target)), true
}

func describeGroups(ctx context.Context, target *cluster.Target) string {
	const maxNames = 20
	groups, err := target.Admin.ListTopicGroups(ctx, target.GetPlacement().Existing)
	if len(groups) > maxNames {
		groups = append(groups[:maxNames], fmt.Sprintf("and %d more", len(groups)-maxNames))
	}
	if err != nil {
		groups = append(groups, fmt.Sprintf("unknown (%v)", err))
	} else if len(groups) == 0 {
		return "none visible"
	}
	return strings.Join(groups, ", ")
}

func describeLoad(p *plan.Plan, info result.Cluster, steps []schedule.Step, volume cluster.Volume) string {
	load, advice := "unlimited load", " --max-rate caps it."
	if !math.IsInf(volume.RecordsPerSec, 1) {
		load, advice = fmt.Sprintf("up to %s records/s", humanize.Commaf(math.Ceil(volume.RecordsPerSec))), ""
	}
	return fmt.Sprintf("Cluster %s at %s (%s) will get %s, for %s.%s", cmp.Or(info.Name, info.ID), strings.Join(info.Bootstrap, ","),
		english.Plural(len(info.Brokers), "broker", ""), load, describeDuration(p, steps), advice)
}

func describeDiskUsage(p *plan.Plan, target *cluster.Target, steps []schedule.Step, volume cluster.Volume) string {
	if !cluster.AnyWritesRecords(steps) {
		return fmt.Sprintf("The run only reads topic %s.", p.Topic)
	}
	space := "The brokers do not report their free disk space, so it cannot be checked."
	if usable, known := target.GetMinUsableBytes(); known {
		space = fmt.Sprintf("The fullest disk has %s free.", formatBytes(float64(usable)))
	}
	return fmt.Sprintf("The run writes %s. %s", describeBytes(volume), space)
}

func describeBytes(volume cluster.Volume) string {
	if math.IsInf(volume.Bytes, 1) {
		return "as many bytes per broker as the brokers accept (each 100 MB/s adds 6 GB a minute)"
	}
	text := "up to about " + formatBytes(volume.Bytes)
	if volume.BytesPerBroker == 0 {
		return text + " before replication"
	}
	return fmt.Sprintf("%s, or %s per broker with replication", text, formatBytes(volume.BytesPerBroker))
}

func formatBytes(bytes float64) string { return humanize.SIWithDigits(bytes, 1, "B") }
