// Package capture samples live topics and drafts a plan that imitates their traffic.
//
// It only sends requests that read: it joins no group, commits no offset and creates no topic. A fetched record is reduced
// at once to its sizes and a hash of its key, so no later step can print a key, a value or a header.
package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
)

// Config selects what is sampled.
type Config struct {
	Topics []string
	// Window is the period that is sampled. It ends at a topic's latest timestamp.
	Window time.Duration
	// SampleBytes bounds what is fetched from each topic. The fetches that are in flight at the limit still complete.
	SampleBytes int64
	// GrowthTime is how long the high watermarks are watched if the timestamps do not give the current rate.
	GrowthTime time.Duration
}

// ErrNoRecords means that a topic has nothing to imitate.
var ErrNoRecords = errors.New("has no records to sample")

// observation is everything that was read about one topic.
type observation struct {
	topic  kafka.Topic
	sample sample
	rate   rateHistory
	// configErr and groupsErr are the reasons why config and groups are missing or incomplete.
	config               map[string]string
	groups               []group
	configErr, groupsErr error
}

type group struct {
	id          string
	memberCount int
}

// Run returns the plan for c.Topics, with one stream for each if there are several.
func Run(ctx context.Context, admin *kafka.Admin, c Config) (*plan.Draft, error) {
	metadata, err := admin.FetchMetadata(ctx, c.Topics...)
	if err != nil {
		return nil, err
	}
	var observations []*observation
	for _, name := range c.Topics {
		if err := metadata.Topics[name].Err; err != nil {
			return nil, fmt.Errorf("topic %s: %w", name, err)
		}
	}
	for _, name := range c.Topics {
		o, err := observeTopic(ctx, admin, metadata, name, c)
		if err != nil {
			return nil, err
		}
		observations = append(observations, o)
	}
	draft, err := draftPlan(observations)
	if err == nil {
		err = draft.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("no plan can imitate this traffic: %w", err)
	}
	return draft, nil
}

func observeTopic(ctx context.Context, admin *kafka.Admin, metadata kafka.Metadata, name string, c Config) (*observation, error) {
	log, err := openTopicLog(ctx, admin, metadata, name)
	if err != nil {
		return nil, err
	}
	errNoRecords := fmt.Errorf("topic %s %w", name, ErrNoRecords)
	if countOffsets(log.starts, log.ends) == 0 {
		return nil, errNoRecords
	}
	window, err := log.findWindow(ctx, c.Window)
	if err != nil {
		return nil, err
	}
	o := &observation{topic: metadata.Topics[name]}
	if o.sample, err = log.readSample(ctx, window, c.SampleBytes); err != nil {
		return nil, err
	} else if len(o.sample.records) == 0 {
		return nil, errNoRecords
	}
	if o.rate, err = log.measureRate(ctx, window, o.sample, c.GrowthTime); err != nil {
		return nil, err
	}
	o.config, o.configErr = admin.DescribeTopicConfig(ctx, name)
	o.groups, o.groupsErr = listGroups(ctx, admin, o.topic)
	return o, ctx.Err()
}

func listGroups(ctx context.Context, admin *kafka.Admin, topic kafka.Topic) ([]group, error) {
	ids, err := admin.ListTopicGroups(ctx, topic)
	groups := make([]group, len(ids))
	for i, id := range ids {
		if groups[i].id = id; err == nil {
			groups[i].memberCount, err = admin.CountGroupMembers(ctx, id)
		}
	}
	return groups, err
}

func draftPlan(observations []*observation) (*plan.Draft, error) {
	const steadyDuration = 30 * time.Second
	draft := &plan.Draft{}
	draft.AddComment("Written by ackbench capture. To run it: ackbench run --plan THIS_FILE")
	draft.AddComment("The run creates its own topics, on a local cluster unless -b or --command-config names another.")
	var profileDurations []time.Duration
	for _, o := range observations {
		if len(o.rate.profile) > 0 {
			profileDurations = append(profileDurations, o.rate.profile.GetDuration())
		}
	}
	if profileDurations == nil {
		profileDurations = []time.Duration{steadyDuration}
	}
	draft.Set("duration", config.FormatDuration(slices.Max(profileDurations)))
	for _, o := range observations {
		stream := draft
		if len(observations) > 1 {
			stream = draft.AddStream(o.topic.Name)
		}
		if err := imitateTopic(stream, o); err != nil {
			return nil, fmt.Errorf("topic %s: %w", o.topic.Name, err)
		}
	}
	return draft, nil
}
