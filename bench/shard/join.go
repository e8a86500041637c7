package shard

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// ErrRunIDUsed marks a run ID whose run has ended.
var ErrRunIDUsed = errors.New("choose a new --run-id")

// JoinRequest is a shard's payload at the join barrier. The JSON keys are part of the released wire format.
type JoinRequest struct {
	// SharedSettings are the named values that must be equal on all shards.
	SharedSettings map[string]string `json:"Terms"`
	Machine        result.Machine    `json:"Machine"`
}

// JoinGroup waits for every shard of a run, and checks that their SharedSettings are equal. waitTimeout limits
// this wait and the wait at each later barrier.
func JoinGroup(ctx context.Context, dialer *kafka.Dialer, admin *kafka.Admin, topic string, assignment Assignment, waitTimeout time.Duration, own JoinRequest) (*Group, error) {
	control, err := createControlTopic(ctx, dialer, admin, topic)
	if err != nil {
		return nil, err
	}
	g := &Group{
		Assignment: assignment, controlTopic: control, waitTimeout: waitTimeout, instanceID: rand.Text(),
		lastBarriers: map[int]barrierID{}, barrierData: map[int][]byte{},
	}
	g.instanceIDs = map[int]string{assignment.Index: g.instanceID}
	if g.backlog, err = control.readExistingMessages(ctx); err == nil {
		err = g.checkRunNotEnded()
	}
	if err != nil {
		control.close()
		return nil, err
	}
	trackControlTopic(ctx, dialer, topic)
	own.SharedSettings = maps.Clone(own.SharedSettings)
	own.SharedSettings["the number of shards"] = strconv.Itoa(assignment.Count) // the key is part of the wire format
	// Each request is validated on arrival, because the barrier may never complete if the shard counts differ.
	requests, err := allGather(ctx, g, barrierID{0, endOfTrialStep}, own, waitTimeout, func(m controlMessage) error { return g.validateJoinRequest(own.SharedSettings, m) })
	if err != nil {
		g.Leave(ctx, err)
		return nil, err
	}
	for _, request := range requests {
		g.Machines = append(g.Machines, request.Machine)
	}
	return g, nil
}

// checkRunNotEnded prevents a shard from writing to the topic of a run that has ended, which would invalidate
// its result. If this shard never joined and the run failed, the error includes the failure reason.
func (g *Group) checkRunNotEnded() error {
	if !slices.ContainsFunc(g.backlog, func(m controlMessage) bool { return m.Kind == kindLeft }) {
		return nil
	}
	seen := slices.ContainsFunc(g.backlog, func(m controlMessage) bool { return m.ShardIndex == g.Index })
	if err := findFirstFailure(g.backlog); err != nil && !seen {
		return fmt.Errorf("%w; start every shard again under a new --run-id", err)
	}
	return fmt.Errorf("the run on topic %s has ended: %w", g.controlTopic.name, ErrRunIDUsed)
}

// validateJoinRequest checks that the JoinRequest in m has the same SharedSettings as own.
func (g *Group) validateJoinRequest(own map[string]string, m controlMessage) error {
	var other JoinRequest
	if err := json.Unmarshal(m.Data, &other); err != nil {
		return incompleteErrorf("shard %d and shard %d run different builds of ackbench", m.ShardIndex, g.Index)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(own)), slices.Sorted(maps.Keys(other.SharedSettings))) {
		if own[name] != other.SharedSettings[name] {
			return incompleteErrorf("the shards disagree: %s is %q on shard %d and %q on shard %d", name, other.SharedSettings[name], m.ShardIndex, own[name], g.Index)
		}
	}
	return nil
}
