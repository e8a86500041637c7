package schedule

import (
	"slices"

	"ackbench/bench/plan"
)

// CountOpenSteps returns how many steps, from s on, are open together. s must be the first of them.
func (s Step) CountOpenSteps() int { return max(s.Group.Size, len(s.Scenario), 1) }

// FollowsInScenario reports whether s runs at the same time as the step before it.
func (s Step) FollowsInScenario() bool {
	return len(s.Scenario) > 0 && s.Scenario[0].Stream.Name != s.Settings.Stream.Name
}

// expandScenario returns a step for each stream of a scenario, or none if all have finished. A stream that finished
// before an interruption runs again without being saved, since the others must be measured beside it.
func (p sweepProgress) expandScenario(step Step) (steps []Step) {
	for _, step.Settings = range step.Scenario {
		step.Unsaved = p.completed[trialKey{plan.FormatSettings(step.Settings).Key(), step.Round}]
		step.ReferenceOnly = step.Unsaved
		steps = append(steps, step)
	}
	if !slices.ContainsFunc(steps, func(s Step) bool { return !s.Unsaved }) {
		return nil
	}
	return steps
}
