package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize/english"

	"ackbench/bench/cluster"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/shard"
)

// ShardedRun is a run on several machines, which is stored on its control topic.
type ShardedRun struct {
	runID, topic string
	dialer       *kafka.Dialer
}

// ResolveShardedRun locates the run with a --run-id from the connection flags. Every error is a UsageError.
func ResolveShardedRun(flags *plan.Flags, runID string) (*ShardedRun, error) {
	request, err := ResolveRequest(flags, "")
	if err != nil {
		return nil, err
	} else if request.Dialer == nil {
		return nil, UsageError{errors.New("--run-id needs the run's cluster: name it with -b or --command-config")}
	}
	topic, err := shard.ControlTopicName(request.Plan.TopicPrefix, runID)
	return &ShardedRun{runID, topic, request.Dialer}, asUsageError(err)
}

// Collect saves the run in outputDirectory, by default results/RUN-ID. A non-empty path holds trials to report, even
// if there is also an error.
func (s *ShardedRun) Collect(ctx context.Context, outputDirectory, version string) (path string, _ error) {
	outputDirectory = cmp.Or(outputDirectory, filepath.Join(defaultResultsDirectory, s.runID))
	directory, err := CreateRunDirectory(outputDirectory, version)
	if errors.Is(err, ErrDirectoryNotEmpty) {
		return "", UsageError{fmt.Errorf("%s already holds a run: choose another --out", outputDirectory)}
	} else if err != nil {
		return "", err
	}
	defer directory.Close()
	admin := kafka.NewAdmin(s.dialer)
	defer admin.Close()

	collectErr := shard.CollectRun(ctx, s.dialer, admin, s.topic, outputDirectory)
	run, _, err := result.Load(outputDirectory)
	switch {
	case err != nil, collectErr != nil && !errors.Is(collectErr, shard.ErrIncomplete):
		return "", cmp.Or(collectErr, err)
	case len(run.Trials) == 0 && len(run.Rejections) > 0:
		return "", cmp.Or(collectErr, errors.New(run.Rejections[0].Reason))
	case len(run.Trials) == 0:
		return "", cmp.Or(collectErr, errors.New("the run has no trials"))
	}
	directory.Run = run
	if collectErr != nil && !hasWarning(run, result.ShardMissing) {
		run.Warnings = append(run.Warnings, shard.NewIncompleteWarning(collectErr))
		return run.Dir, cmp.Or(run.Save(), collectErr)
	}
	return run.Dir, collectErr
}

func hasWarning(run *result.Run, kind result.WarningKind) bool {
	return slices.ContainsFunc(run.Warnings, func(w result.Warning) bool { return w.Kind == kind })
}

// runIDPattern matches the ids that CreateRunDirectory generates.
var runIDPattern = regexp.MustCompile(`^\d{8}-\d{6}-\w{4}$`)

// Delete deletes the resources of the shards that were killed, and then the control topic. It returns lines that
// say what it deleted.
func (s *ShardedRun) Delete(ctx context.Context) (summary []string, _ error) {
	target, err := cluster.Connect(ctx, s.dialer)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	shardCount := 0
	err = shard.DeleteRun(ctx, s.dialer, target.Admin, s.topic, func(data []byte) error {
		var resources shardResources
		if json.Unmarshal(data, &resources) != nil || !runIDPattern.MatchString(resources.RunID) {
			return fmt.Errorf("topic %s holds a resource list that ackbench did not write, so it is not deleted", s.topic)
		}
		owned := &resources.Owned
		if err := owned.Inherit("topic "+s.topic, resources.RunID); err != nil {
			return err
		}
		shardCount++
		if err := owned.DeleteAll(ctx, target); err != nil {
			return fmt.Errorf("%w. Left on the cluster: %s", err, owned)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if shardCount > 0 {
		summary = append(summary, fmt.Sprintf("Removed the topics, groups and open transactions of %s that did not finish.", english.Plural(shardCount, "shard", "")))
	}
	return append(summary, fmt.Sprintf("Removed topic %s. The run can no longer be collected.", s.topic)), nil
}
