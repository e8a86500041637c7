// Package bench orchestrates the commands that work on a cluster. Run asks a schedule.Scheduler for one step after
// another, executes each, saves its trial as soon as it finishes, and leaves the cluster as it found it.
//
// An error caused by the user's input is a UsageError. One caused by a missing shard matches shard.ErrIncomplete.
package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/live"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// Config is the input of Run and Preview.
type Config struct {
	*Request
	Strategy schedule.Strategy
	Command  Command
	Sharding Sharding
	// Version is the program version that is saved with the run.
	Version string
	// OutputDirectory is the run directory. If it is empty, a new one is created under results.
	OutputDirectory string
	// Resume finishes the run in OutputDirectory, which must be the Request's SavedRun.
	Resume bool
	// SkipConfirmation skips the prompt before heavy load, but not the one that AllowNonemptyTopic skips.
	SkipConfirmation bool
	// AllowNonemptyTopic permits writing to a topic with foreign records. It is not in the plan, so that no file can set it.
	AllowNonemptyTopic bool

	Terminal Terminal
	// Board receives the current figures of the open rows.
	Board *live.Board
	// FaultCommandOutput receives the output of --fault-command and --heal-command.
	FaultCommandOutput io.Writer
}

// Terminal is how a run interacts with the user.
type Terminal interface {
	// PrintLine prints a message on one line. It must remove control characters, which may come from a broker or a file.
	PrintLine(message string)
	// IsInteractive reports whether Confirm can be called.
	IsInteractive() bool
	// Confirm asks a yes-or-no question. It returns ctx.Err() if ctx is done first.
	Confirm(ctx context.Context, question string) (bool, error)
	// StartProgress displays board and each Status passed to update, until stop is called.
	// interval is --reporting-interval, or 0.
	StartProgress(board *live.Board, interval time.Duration) (update func(Status), stop func())
}

// Command is the subcommand that started a run. The run saves it as part of the command line that repeats the run.
type Command struct {
	Name string
	// Args are the subcommand's own flags and their values, which the plan does not hold.
	Args []string
	// OmittedFlags are plan flags with a value, such as "--rate", that the subcommand does not accept.
	OmittedFlags []string
}

func (c Command) formatLine(p *plan.Plan) []string {
	line := p.Command()
	line[1] = c.Name
	for _, flag := range c.OmittedFlags {
		if i := slices.Index(line, flag); i >= 0 { // from a plan file
			line = slices.Delete(line, i, i+2)
		}
	}
	return append(line, c.Args...)
}

// UsageError marks an error in the command line or in a file that it names.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }
func (e UsageError) Unwrap() error { return e.Err }

// asUsageError returns nil if err is nil.
func asUsageError(err error) error {
	if err == nil {
		return nil
	}
	return UsageError{err}
}

// Run executes a run and saves it. A non-nil result has trials to report, even if there is also an error.
// No load is sent before every check has passed and the user has confirmed.
func Run(ctx context.Context, c Config) (*result.Run, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if err := checkMemory(c.Plan, c.payloads); err != nil {
		return nil, UsageError{err}
	}
	c.printNewNotes(c.Terminal)
	directory, err := c.claimDirectory(ctx)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	targets, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer closeTargets(targets)
	scheduler, err := c.prepare(ctx, targets, directory.Run)
	if err != nil {
		return nil, err
	}
	// No shard writes before all have joined, so each has confirmed while the topic was still unchanged.
	shards, err := c.joinShards(ctx, targets[0], directory)
	if err != nil {
		return nil, err
	}

	updateProgress, stopProgress := c.Terminal.StartProgress(c.Board, c.Plan.ReportingInterval)
	r := &runner{plan: c.Plan, payloads: c.payloads, directory: directory, shards: shards, updateProgress: updateProgress, board: c.Board}
	err = r.execute(ctx, targets, scheduler)
	stopProgress()
	var run *result.Run
	if directory.hasResults() {
		run = directory.Run
		c.Strategy.Conclude(c.Plan, run)
		err = cmp.Or(err, run.Save(), r.publishRunFiles(ctx))
	}
	shards.Leave(ctx, err)
	return run, err
}

// validate makes the checks that need neither a cluster nor the machine that will send the load.
func (c Config) validate() error {
	if err := c.validateSharding(); err != nil {
		return UsageError{err}
	}
	if c.AllowNonemptyTopic && c.Plan.Topic == "" {
		c.Plan.Notes = append(c.Plan.Notes, "--allow-nonempty-topic has no effect without --topic.")
	}
	return asUsageError(checkTraffic(c.Plan, c.payloads))
}

func (c Config) claimDirectory(ctx context.Context) (directory *RunDirectory, err error) {
	if c.Resume {
		directory, err = openRunDirectory(c.OutputDirectory)
	} else {
		directory, err = CreateRunDirectory(c.OutputDirectory, c.Version)
	}
	if errors.Is(err, ErrDirectoryNotEmpty) {
		return nil, UsageError{err}
	} else if err != nil {
		return nil, err
	}
	if c.Resume { // the earlier attempt's resources are reported even if this one cannot connect
		directory.trackOwnedResources(ctx)
	}
	for _, err := range directory.trialErrors {
		c.Terminal.PrintLine("Note: " + err.Error() + "; the file is skipped, and any missing trial is run again.")
	}
	directory.formatCommand = c.Command.formatLine
	return directory, nil
}

// prepare resolves the plan for targets and applies the guards that precede any load. Only its last step, the
// creation of a missing --topic, changes a cluster.
func (c Config) prepare(ctx context.Context, targets []*cluster.Target, run *result.Run) (schedule.Scheduler, error) {
	forEachTarget := func(action func(*cluster.Target) error) error {
		for _, target := range targets {
			if err := action(target); err != nil {
				return withClusterName(target.Info.Name, err)
			}
		}
		return nil
	}
	if len(targets) > 1 {
		for _, target := range targets {
			c.Plan.BrokerCounts = append(c.Plan.BrokerCounts, len(target.Info.Brokers))
		}
	}
	if err := forEachTarget(func(t *cluster.Target) error { return t.ResolveSettings(ctx, c.Plan) }); err != nil {
		return nil, err
	}
	c.printNewNotes(c.Terminal)
	if c.Resume {
		if err := c.prepareResume(run, targets); err != nil {
			return nil, UsageError{err}
		}
	}
	scheduler := c.Strategy.NewScheduler(c.Plan)
	steps := scheduler(schedule.History{Trials: run.Trials})
	for _, action := range []func(*cluster.Target) error{
		func(t *cluster.Target) error {
			return t.CheckDisks(ctx, c.Plan, filterSteps(steps, t.Info.Name), c.payloads)
		},
		func(t *cluster.Target) error { return c.confirmLoad(ctx, t, filterSteps(steps, t.Info.Name)) },
		func(t *cluster.Target) error { return t.CreateMissingTopic(ctx, c.Plan.Topic) },
	} {
		if err := forEachTarget(action); err != nil {
			return nil, err
		}
	}
	return scheduler, nil
}
