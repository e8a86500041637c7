package schedule

import (
	"slices"
	"testing"

	"ackbench/bench/result"
)

// The scheduler is asked again after each group, as the runner asks it.
func TestCounterpartsRunTogether(t *testing.T) {
	const clusters = "--rate max --linger 0,1ms --repeat 2 --cluster a=k:1 --cluster b=k:2 "
	for _, flags := range []string{"", "--cluster c=k:3", "--producers 30", "--slice off"} {
		p := resolvePlan(t, clusters+flags)
		scheduler := Sweep{}.NewScheduler(p)
		var history History
		var executed []Step
		for steps := scheduler(history); len(steps) > 0; steps = scheduler(history) {
			group := slices.DeleteFunc(steps[:max(steps[0].Group.Size, 1)], func(s Step) bool { return s.ReferenceOnly })
			if isSliced := flags != "--slice off"; isSliced && len(group)%len(p.Clusters()) != 0 {
				t.Errorf("%q: a group has %d rows of %d clusters", flags, len(group), len(p.Clusters()))
			}
			for _, step := range group {
				executed, history.Trials = append(executed, step), append(history.Trials, simulateStep(step))
			}
		}
		if len(executed) != 2*len(p.Rows()) {
			t.Errorf("%q: got %d trials of %d rows", flags, len(executed), len(p.Rows()))
		}
		for set := range slices.Chunk(executed, len(p.Clusters())) {
			if slices.ContainsFunc(set[1:], func(s Step) bool { return !areCounterparts(set[0].Settings, s.Settings) }) {
				t.Errorf("%q: %v are not counterparts", flags, set)
			}
		}
	}
}

func simulateStep(step Step) result.Trial {
	trial := step.LabelTrial(result.Trial{})
	if step.Group.Size > 0 {
		trial.Slicing = &result.Slicing{}
	}
	return trial
}
