// Package schedule decides which trial runs next. It reads no clock and does no I/O: each decision is a
// function of the plan and the trials so far, so every shard of a run, and a resumed run, makes the same one.
package schedule

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// A Scheduler returns the steps that remain after a History, or none when the run is complete. The runner
// executes only the first step, with the others of its SliceGroup or Scenario, and asks again; the rest are a forecast for the progress display.
type Scheduler func(History) []Step

// A Strategy is what distinguishes one kind of run from another: Sweep or CapacitySearch.
type Strategy interface {
	// NewScheduler returns the Scheduler for p. Later changes to p do not affect it.
	NewScheduler(p *plan.Plan) Scheduler
	// Conclude adds to run what follows from its trials.
	Conclude(p *plan.Plan, run *result.Run)
}

// History is the outcome of the steps that have been executed.
type History struct {
	Trials []result.Trial
	// Rejections are the rows that the cluster did not accept.
	Rejections []result.Rejection
	// OpenRowLimit, unless it is 0, is how many rows the cluster allows to be open together.
	OpenRowLimit int
}

// Step specifies one trial.
type Step struct {
	Settings config.Settings
	Round    int
	// Warmup and Duration apply unless NumRecords is set.
	Warmup, Duration time.Duration
	NumRecords       int64
	// Peak is the rate in records/s that a percentage rate refers to.
	Peak float64
	// Unsaved is set if the trial only informs the scheduler, and is not written to the run directory.
	Unsaved bool
	// Group is the zero value if the trial is contiguous.
	Group SliceGroup
	// Scenario holds the rows of the consecutive steps, this one included, that run at the same time. It is nil without streams.
	Scenario config.Scenario
	// ReferenceOnly is set on an Unsaved step that repeats a finished row, to link its group to the others or to complete a scenario.
	ReferenceOnly bool
	// Search is the trial's row and phase in a capacity search.
	Search *result.Search
	// Variant names the searched row among those of its mode, and SearchProgress describes its trials so far.
	Variant, SearchProgress string
	// MaxScheduleLag, if set, ends the trial early once its producers are that far behind their send schedule.
	MaxScheduleLag time.Duration
	// Cooldown is the idle time before the trial, in which the cluster recovers from the previous one.
	Cooldown time.Duration
}

// LoadDuration estimates the duration of the step's load. It is 0 for a record count without a rate in records/s.
func (s Step) LoadDuration() time.Duration {
	switch {
	case s.NumRecords == 0:
		return s.Warmup + s.Duration
	case s.Settings.Rate.Records > 0:
		return time.Duration(min(float64(s.NumRecords)/s.Settings.Rate.Records, 1e9) * float64(time.Second))
	}
	return 0
}

// WritesRecords reports whether the step writes records, as its load or to fill a topic beforehand.
func (s Step) WritesRecords() bool {
	return s.Settings.Workload.Descriptor().Produces || !s.Settings.ExistingTopic
}

// LabelTrial returns t with the fields that identify the step.
func (s Step) LabelTrial(t result.Trial) result.Trial {
	t.Round, t.Search, t.Stream = s.Round, s.Search, s.Settings.Stream.Name
	t.Mode, t.Settings, t.Numbers = s.Settings.Mode(), plan.FormatSettings(s.Settings), plan.ListQuantities(s.Settings)
	return t
}

func (s Step) String() string {
	if name := s.Settings.Stream.Name; name != "" {
		s.Settings.Stream.Name = ""
		return name + ": " + s.String()
	}
	if !s.WritesRecords() {
		return "consuming"
	}
	text := fmt.Sprintf("%s at %s", strings.TrimSpace(string(s.Settings.Mode())+" "+s.Variant), s.Settings.Rate)
	if s.Settings.HasRateProfile() {
		text += " peak"
	}
	if s.Settings.Cluster != "" {
		text += " on " + s.Settings.Cluster
	}
	if s.Settings.Fault.IsSet() {
		text += fmt.Sprintf(" under %s", s.Settings.Fault)
	}
	if s.Search != nil {
		text += fmt.Sprintf(" (%s)", cmp.Or(phaseLabels[s.Search.Phase], string(s.Search.Phase)))
	}
	if s.SearchProgress != "" {
		text += "; " + s.SearchProgress
	}
	return text
}

// phaseLabels names the search phases whose saved values are not self-explanatory.
var phaseLabels = map[result.SearchPhase]string{result.MeasuringPeak: "measuring peak", result.ScalingClients: "scaling clients"}

// TrialOverhead is the typical time to set up a trial, audit it and delete its topics.
const TrialOverhead = 700 * time.Millisecond

// EstimateDuration returns the expected wall-clock time of steps.
func EstimateDuration(steps []Step) (total time.Duration) {
	for _, step := range steps {
		if !step.FollowsInScenario() {
			total += step.Cooldown + step.LoadDuration() + TrialOverhead
		}
	}
	return total
}
