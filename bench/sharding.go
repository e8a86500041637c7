package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/config"
	"ackbench/bench/shard"
)

// Sharding is this process's part in a run on several machines. The zero value is a run on one machine.
type Sharding struct {
	Assignment shard.Assignment
	// RunID names the control topic. Without it there is none.
	RunID string
	// WaitTimeout is --shard-wait.
	WaitTimeout time.Duration
	// SharedSettings must be equal on all shards, in addition to the plan: the build, and the subcommand's own flags.
	SharedSettings map[string]string
}

func (c Config) validateSharding() error {
	s, p := c.Sharding, c.Plan
	hasPeers := s.Assignment.Count > 1
	if s.RunID == "" {
		if hasPeers {
			return errors.New("--shard needs --run-id, the same on every machine")
		}
		return nil
	}
	rows := p.Rows()
	switch {
	case p.Clusters()[0].Name != "":
		return errors.New("shards coordinate through the one cluster that they load: replace --cluster by -b, or leave out --run-id")
	case c.Dialer == nil:
		return errors.New("shards coordinate through a cluster that they all reach: name it with -b")
	case c.Resume:
		return errors.New("a run with a --run-id cannot be resumed: start it again under a new one")
	case s.WaitTimeout < time.Second:
		return errors.New("--shard-wait must be at least 1s")
	case p.NumRecords > 0 && p.NumRecords-p.WarmupRecords < int64(s.Assignment.Count):
		return errors.New("--num-records must leave at least one measured record for each shard")
	case hasPeers && slices.ContainsFunc(rows, func(row config.Settings) bool { return row.ExistingTopic && row.Workload.Descriptor().Consumes() }):
		return errors.New("each shard consumes its own partitions, which an existing topic does not allow: leave out --topic, or use --workload produce")
	case hasPeers && slices.ContainsFunc(rows, func(row config.Settings) bool { return row.ExistingTopic && row.Acks == config.AcksNone }):
		return errors.New("under acks=0 only the log end offsets show how many records arrived, and on one --topic they cannot be attributed to a shard: add --acks 1,all, or leave out --topic")
	case hasPeers && len(p.Faults()) > 0:
		return errors.New("every shard would inject the fault: run --fault from one machine")
	}
	_, err := shard.ControlTopicName(p.TopicPrefix, s.RunID)
	return err
}

// joinShards waits for the other shards, if the run has a RunID.
func (c Config) joinShards(ctx context.Context, target *cluster.Target, directory *RunDirectory) (*shard.Group, error) {
	s := c.Sharding
	if s.RunID == "" {
		return shard.NewStandaloneGroup(), nil
	}
	topic, err := shard.ControlTopicName(c.Plan.TopicPrefix, s.RunID)
	if err != nil {
		return nil, UsageError{err}
	}
	c.Terminal.PrintLine(fmt.Sprintf("Shard %d of %d is waiting for the others on topic %s.", s.Assignment.Index, s.Assignment.Count, topic))
	request := shard.JoinRequest{SharedSettings: c.listSharedSettings(), Machine: DescribeMachine()}
	group, err := shard.JoinGroup(ctx, target.Dialer, target.Admin, topic, s.Assignment, s.WaitTimeout, request)
	if errors.Is(err, shard.ErrRunIDUsed) {
		return nil, UsageError{err}
	} else if err != nil {
		return nil, err
	}
	group.ListOwnedResources = func() []byte { return marshalShardResources(directory) }
	return group, nil
}

// listSharedSettings returns everything that determines the steps and the conclusion. Connection settings may
// differ between shards. The keys are part of the control topic's format.
func (c Config) listSharedSettings() map[string]string {
	settings := map[string]string{"the command": c.Command.Name, "--slo": describeSLO(c.Plan), "--peak": fmt.Sprint(c.Plan.Peak)}
	for name, value := range c.Plan.FormatOptions() {
		settings["--"+name] = value
	}
	for _, axis := range c.Plan.Axes() {
		settings["--"+axis.Name] = strings.Join(axis.Values, ",")
	}
	maps.Copy(settings, c.Sharding.SharedSettings)
	return settings
}

// shardResources is the copy of a shard's OwnedResources on the control topic. The JSON keys are released.
type shardResources struct {
	// RunID is the id of the shard's own result.Run, which every name in Owned contains.
	RunID string                 `json:"Folder"`
	Owned cluster.OwnedResources `json:"Owned"`
}

// marshalShardResources returns nil if the shard owns nothing.
func marshalShardResources(directory *RunDirectory) []byte {
	owned, err := directory.loadOwnedResources("")
	if err != nil || owned.IsEmpty() {
		return nil
	}
	data, _ := json.Marshal(shardResources{directory.Run.ID, *owned}) // it holds only strings
	return data
}
