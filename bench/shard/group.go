// Package shard distributes one run across several machines. The shards synchronize at barriers on a
// single-partition control topic, only between trials. Every shard merges the same results in the same
// order, so all have the same trial history and compute the same schedule without a leader.
package shard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/result"
)

// ErrIncomplete marks a run in which a shard is missing or has failed.
var ErrIncomplete = errors.New("the run is inconclusive")

// incompleteError names the shard that failed. Other shards forward it unchanged, so that the failure is
// not attributed to them.
type incompleteError string

func incompleteErrorf(format string, args ...any) error {
	return incompleteError(fmt.Sprintf(format, args...))
}

func (e incompleteError) Error() string { return ErrIncomplete.Error() + ": " + string(e) }
func (e incompleteError) Unwrap() error { return ErrIncomplete }

// Group is one shard's membership in a run, through which it synchronizes with the other shards.
type Group struct {
	Assignment
	// Machines describes each shard's machine, by shard index. It is nil for a standalone group.
	Machines []result.Machine
	// ListOwnedResources returns the encoded list of this shard's resources on the cluster, and may be nil. The list is
	// written to the control topic before each trial, because a killed machine's disk may be lost.
	ListOwnedResources func() []byte

	// controlTopic is nil for a standalone group.
	controlTopic *controlTopic
	// waitTimeout is --shard-wait.
	waitTimeout time.Duration
	// instanceID is random, to detect two processes with one shard index. instanceIDs maps each shard index
	// to the first ID seen for it.
	instanceID  string
	instanceIDs map[int]string
	// nextBarrier is the start barrier that this shard reaches next.
	nextBarrier barrierID
	// lastBarriers and barrierData hold each shard's latest barrier and its payload, by shard index.
	lastBarriers map[int]barrierID
	barrierData  map[int][]byte
	// backlog holds the unhandled messages that were on the topic when this shard joined.
	backlog  []controlMessage
	finished bool
}

// barrierID identifies a synchronization point: a start within a trial, or the trial's end if Step is
// endOfTrialStep. Trial 0 is the join. The JSON keys are part of the released wire format.
type barrierID struct {
	Trial int `json:"Trial"`
	Step  int `json:"Step"`
}

const endOfTrialStep = math.MaxInt32

func (b barrierID) compare(other barrierID) int {
	return cmp.Or(cmp.Compare(b.Trial, other.Trial), cmp.Compare(b.Step, other.Step))
}

// NewStandaloneGroup returns the group of a run on one machine. Its barriers return immediately.
func NewStandaloneGroup() *Group { return &Group{Assignment: Assignment{0, 1}} }

// WaitAtStartBarrier returns when every shard is ready to start its clock, or has abandoned the trial. All shards
// are released by the same record, the last arrival, so they start together without synchronized clocks.
func (g *Group) WaitAtStartBarrier(ctx context.Context) error {
	if g.controlTopic == nil {
		return nil
	}
	return g.waitAtBarrier(ctx, g.nextBarrier, nil, g.waitTimeout, nil)
}

// sendMessage writes m with this shard's index, instance ID and owned resources.
func (g *Group) sendMessage(ctx context.Context, m controlMessage) error {
	m.ShardIndex, m.InstanceID = g.Index, g.instanceID
	if g.ListOwnedResources != nil && m.Kind != kindFile {
		m.OwnedResources = g.ListOwnedResources()
	}
	return g.controlTopic.writeMessage(ctx, m)
}

// allGather sends own to barrier and returns the value of every shard, by shard index.
func allGather[T any](ctx context.Context, g *Group, barrier barrierID, own T, timeout time.Duration, validate func(controlMessage) error) ([]T, error) {
	data, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	if err := g.waitAtBarrier(ctx, barrier, data, timeout, validate); err != nil {
		return nil, err
	}
	all := make([]T, g.Count)
	for i := range all {
		if err := json.Unmarshal(g.barrierData[i], &all[i]); err != nil {
			return nil, incompleteErrorf("shard %d sent a message that cannot be decoded: %v", i, err)
		}
	}
	clear(g.barrierData)
	return all, nil
}

// waitAtBarrier sends this shard's arrival with data, and waits until every shard has reached barrier.
// It reads only up to the last arrival. No shard can write for a later trial before that record, because
// it must first read the same record.
func (g *Group) waitAtBarrier(ctx context.Context, barrier barrierID, data []byte, timeout time.Duration, validate func(controlMessage) error) error {
	if g.nextBarrier = (barrierID{barrier.Trial, barrier.Step + 1}); barrier.Step == endOfTrialStep {
		g.nextBarrier = barrierID{Trial: barrier.Trial + 1}
	}
	waitCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := g.sendMessage(waitCtx, controlMessage{Kind: kindArrived, Barrier: barrier, Data: data}); err != nil {
		return err
	}
	for {
		missing := g.listMissingShards(barrier)
		if missing == nil {
			return nil
		}
		m, err := g.receiveMessage(waitCtx)
		if err != nil && waitCtx.Err() != nil && ctx.Err() == nil {
			problem := "did not respond"
			if barrier.Trial == 0 {
				problem = "did not arrive at the barrier"
			}
			return incompleteErrorf("shard %s %s within %v (see --shard-wait)", strings.Join(missing, " and shard "), problem, timeout.Round(time.Second))
		} else if err != nil {
			return err
		}
		if err := g.handleMessage(m, validate); err != nil {
			return err
		}
	}
}

func (g *Group) receiveMessage(ctx context.Context) (controlMessage, error) {
	if len(g.backlog) == 0 {
		return g.controlTopic.readMessage(ctx)
	}
	m := g.backlog[0]
	g.backlog = g.backlog[1:]
	return m, nil
}

// handleMessage records an arrival and passes it to validate, which may be nil. It fails if a shard has left,
// or if two processes use one shard index.
func (g *Group) handleMessage(m controlMessage, validate func(controlMessage) error) error {
	if known := cmp.Or(g.instanceIDs[m.ShardIndex], m.InstanceID); known != m.InstanceID {
		return incompleteErrorf("shard %d was started twice under this --run-id", m.ShardIndex)
	}
	g.instanceIDs[m.ShardIndex] = m.InstanceID
	switch m.Kind {
	case kindLeft:
		return incompleteError(cmp.Or(string(m.Data), fmt.Sprintf("shard %d finished before the others", m.ShardIndex)))
	case kindArrived:
		g.lastBarriers[m.ShardIndex], g.barrierData[m.ShardIndex] = m.Barrier, m.Data
		if validate != nil {
			return validate(m)
		}
	case kindFile:
	}
	return nil
}

func (g *Group) listMissingShards(barrier barrierID) (shards []string) {
	for i := range g.Count {
		if lastBarrier, seen := g.lastBarriers[i]; !seen || lastBarrier.compare(barrier) < 0 {
			shards = append(shards, strconv.Itoa(i))
		}
	}
	return shards
}

// MarkFinished records that the last trial is over. A later error, such as a row that the cluster rejected,
// does not make the run incomplete.
func (g *Group) MarkFinished() { g.finished = true }

// shutdownTimeout bounds each write to the control topic by a shard that is exiting.
const shutdownTimeout = 10 * time.Second

// Leave notifies the other shards that this one has finished, or has stopped because of cause, and closes the client.
func (g *Group) Leave(ctx context.Context, cause error) {
	if g.controlTopic == nil {
		return
	}
	defer g.controlTopic.close()
	reason, known := errors.AsType[incompleteError](cause)
	switch {
	case known || cause == nil || g.finished:
	case ctx.Err() != nil:
		reason = incompleteError(fmt.Sprintf("shard %d was interrupted", g.Index))
	default:
		reason = incompleteError(fmt.Sprintf("shard %d stopped: %v", g.Index, cause))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	defer cluster.LogIfSlow(ctx, fmt.Sprintf("Waiting up to %v to notify the other shards that this one has stopped.", shutdownTimeout))()
	_ = g.sendMessage(ctx, controlMessage{Kind: kindLeft, Data: []byte(reason)}) // if the write fails, the other shards time out
}
