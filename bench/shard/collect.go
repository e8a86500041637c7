package shard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// runFilePattern matches the only paths that CollectRun writes, because paths from the topic are untrusted.
var runFilePattern = regexp.MustCompile(`^(run\.json|plan\.yaml|trials/\d+\.(json|hlog))$`)

// PublishFiles copies paths, which are in the run directory dir, to the control topic, so that they outlive this
// machine. Only shard 0 writes, because every shard has the same files.
func (g *Group) PublishFiles(ctx context.Context, dir string, paths ...string) (err error) {
	if g.controlTopic == nil || g.Index != 0 {
		return nil
	}
	defer func() { g.finished = g.finished && err == nil }()
	publishCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.waitTimeout)
	defer cancel()
	// After a signal, an unresponsive cluster must not delay the exit by the whole of --shard-wait.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownTimeout, cancel) })()
	for _, path := range paths {
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := g.sendMessage(publishCtx, controlMessage{Kind: kindFile, Path: filepath.ToSlash(name), Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// CollectRun writes the files on a control topic into dir. If the run has failed or has not finished, it writes
// the available files and returns an error that wraps ErrIncomplete.
func CollectRun(ctx context.Context, dialer *kafka.Dialer, admin *kafka.Admin, topic, dir string) error {
	messages, err := readRunMessages(ctx, dialer, admin, topic)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "trials"), 0o755); err != nil {
		return err
	}
	for _, m := range messages {
		if m.Kind == kindFile && runFilePattern.MatchString(m.Path) {
			if err := result.WriteFile(filepath.Join(dir, filepath.FromSlash(m.Path)), m.Data); err != nil {
				return err
			}
		}
	}
	if err := findFirstFailure(messages); err != nil {
		return err
	} else if !slices.ContainsFunc(messages, func(m controlMessage) bool { return m.Kind == kindLeft && m.ShardIndex == 0 }) {
		return incompleteError("shard 0 has not finished: it is still running, or was killed")
	}
	return nil
}

// findFirstFailure returns the reason of the first shard that left with one, or nil.
func findFirstFailure(messages []controlMessage) error {
	for _, m := range messages {
		if m.Kind == kindLeft && len(m.Data) > 0 {
			return incompleteError(m.Data)
		}
	}
	return nil
}

// NewIncompleteWarning returns the warning to save with a run that ended with cause, which wraps ErrIncomplete.
func NewIncompleteWarning(cause error) result.Warning {
	reason, _ := errors.AsType[incompleteError](cause)
	return result.Warning{
		Kind: result.ShardMissing, Advice: "Run it again under a new --run-id.",
		Message: fmt.Sprintf("The run is inconclusive: %s. Only the trials that every shard finished are shown.", string(reason)),
	}
}

// DeleteRun verifies from its records that topic is a control topic, calls deleteResources with the latest
// OwnedResources of each shard process, and deletes the topic if all calls succeed.
func DeleteRun(ctx context.Context, dialer *kafka.Dialer, admin *kafka.Admin, topic string, deleteResources func(resources []byte) error) error {
	messages, err := readRunMessages(ctx, dialer, admin, topic)
	if err != nil {
		return err
	}
	trackControlTopic(ctx, dialer, topic)
	latestResources := map[string][]byte{}
	for _, m := range messages {
		if m.Kind != kindFile {
			latestResources[m.InstanceID] = m.OwnedResources
		}
	}
	for _, resources := range latestResources {
		if len(resources) > 0 {
			err = errors.Join(err, deleteResources(resources))
		}
	}
	if err != nil {
		return err
	}
	if err := admin.DeleteTopics(ctx, topic); err != nil {
		return err
	}
	trackControlTopic(ctx, dialer, "")
	return nil
}

func readRunMessages(ctx context.Context, dialer *kafka.Dialer, admin *kafka.Admin, topic string) ([]controlMessage, error) {
	metadata, err := admin.FetchMetadata(ctx, topic)
	if err != nil {
		return nil, err
	} else if err := metadata.Topics[topic].Err; err != nil {
		return nil, fmt.Errorf("there is no run on topic %s (%w): check --run-id and --topic-prefix", topic, err)
	}
	control, err := openControlTopic(dialer, admin, topic)
	if err != nil {
		return nil, err
	}
	defer control.close()
	messages, err := control.readExistingMessages(ctx)
	if err == nil && !slices.ContainsFunc(messages, func(m controlMessage) bool { return m.Kind == kindArrived }) {
		err = errors.New("no shard has written to topic " + topic)
	}
	return messages, err
}
