package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"ackbench/bench/capacity"
	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

func resolvePlan(t *testing.T, flags string) *plan.Plan {
	t.Helper()
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	planFlags := plan.AddFlags(set)
	if err := set.Parse(strings.Fields(flags)); err != nil {
		t.Fatal(err)
	}
	p, err := planFlags.Resolve(plan.Sources{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// simulateTrial returns a step's trial on a cluster where acks=1 is the slowest mode.
func simulateTrial(step Step) result.Trial {
	t := result.Trial{Round: step.Round, Mode: step.Settings.Mode(), Settings: plan.FormatSettings(step.Settings), Search: step.Search}
	t.OfferedRate, t.Throughput.RecordsPerSec = step.Settings.Rate.Records+step.Settings.Rate.PeakFraction*step.Peak, 400_000
	if t.Mode == config.ModeAcksLeader {
		t.Throughput.RecordsPerSec = 123_456 / float64(step.Round)
	}
	if step.Group.Size > 0 {
		t.Slicing = &result.Slicing{}
	}
	return t
}

func simulateRun(scheduler Scheduler, h History) (executed []Step, _ History) {
	for steps := scheduler(h); len(steps) > 0; steps = scheduler(h) {
		for _, step := range steps[:max(steps[0].Group.Size, 1)] {
			if executed = append(executed, step); !step.ReferenceOnly {
				h.Trials = append(slices.Clip(h.Trials), simulateTrial(step))
			}
		}
	}
	return executed, h
}

func formatSteps(steps []Step) (names []string) {
	for _, step := range steps {
		names = append(names, fmt.Sprint(step.Round, " ", step))
	}
	return names
}

func TestSweepRunsEachRowOnceARoundAtOneLoad(t *testing.T) {
	steps, _ := simulateRun(Sweep{}.NewScheduler(resolvePlan(t, "")), History{})
	if names := formatSteps(steps); len(slices.Compact(slices.Sorted(slices.Values(names)))) != 30 || len(names) != 30 {
		t.Fatalf("got %q", names)
	}
	for i, step := range steps {
		if closed := i%10 < 5; step.Round != i/10+1 || step.Settings.Rate.IsMax() != closed || !closed && step.Peak != 123_000 {
			t.Errorf("step %d is %s in round %d, with a peak of %v", i, step, step.Round, step.Peak)
		}
	}
}

func TestSweepOrderFollowsTheSeed(t *testing.T) {
	order := func(flags string) []string {
		return formatSteps(Sweep{}.NewScheduler(resolvePlan(t, flags))(History{}))
	}
	if !slices.Equal(order("--seed 1"), order("")) || slices.Equal(order("--seed 2"), order("")) {
		t.Error("the order does not depend on --seed alone")
	}
}

func TestSweepResumesAnywhere(t *testing.T) {
	p := resolvePlan(t, "--acks 0,1 --slice off")
	all, h := simulateRun(Sweep{}.NewScheduler(p), History{})
	for done := range all {
		if rest, _ := simulateRun(Sweep{}.NewScheduler(p), History{Trials: h.Trials[:done]}); !slices.Equal(formatSteps(rest), formatSteps(all[done:])) {
			t.Errorf("after %d trials: %q", done, formatSteps(rest))
		}
	}
}

func TestSweepProbesThePeakOnlyForPercentageRates(t *testing.T) {
	for flags, expected := range map[string]int{"--rate 25%,50%": 2, "--rate 50% --peak 9k": 0, "--rate 5k": 0, "--rate max,50%": 0} {
		steps, _ := simulateRun(Sweep{}.NewScheduler(resolvePlan(t, "--acks 0,1 "+flags)), History{})
		if got := len(slices.DeleteFunc(steps, func(s Step) bool { return !s.Unsaved })); got != expected {
			t.Errorf("%s: %d unsaved trials, expected %d", flags, got, expected)
		}
	}
}

func TestSweepSkipsPercentageRatesWithoutAPeak(t *testing.T) {
	scheduler := Sweep{}.NewScheduler(resolvePlan(t, "--acks 1"))
	if remaining := scheduler(History{Rejections: []result.Rejection{{Settings: plan.FormatSettings(scheduler(History{})[0].Settings)}}}); len(remaining) > 0 {
		t.Errorf("got %q", formatSteps(remaining))
	}
}

func TestCapacityRemainsValidDuringALongerConfirmation(t *testing.T) {
	p := resolvePlan(t, "--acks 1")
	goal := capacity.Goal{Warmup: p.Warmup, Duration: p.Duration, Repeat: p.Repeat, MaxRate: config.Rate{Records: 5000}}
	_, h := simulateRun(CapacitySearch{Goal: goal}.NewScheduler(p), History{})
	run := &result.Run{Trials: h.Trials}
	for _, goal.ConfirmDuration = range []time.Duration{0, time.Hour} {
		CapacitySearch{Goal: goal}.Conclude(p, run)
		if unfinished := run.Planned > len(run.Trials); len(run.Capacities) != 1 || run.Capacities[0].RecordsPerSec != 5000 || unfinished != (goal.ConfirmDuration > 0) {
			t.Errorf("--confirm %v: %+v after %d of %d trials", goal.ConfirmDuration, run.Capacities, len(run.Trials), run.Planned)
		}
	}
}

func TestSearchInterleavesRowsAndCoolsDownAfterThrottling(t *testing.T) {
	p := resolvePlan(t, "--acks 0,1 --arrivals poisson")
	scheduler := CapacitySearch{Goal: capacity.Goal{Warmup: p.Warmup, Duration: p.Duration, Repeat: p.Repeat}}.NewScheduler(p)
	steps := scheduler(History{})
	expected := []string{"1 acks=0 at max (measuring peak)", "1 acks=1 at max (measuring peak)", "1 acks=0 at 50% (probing)", "1 acks=1 at 50% (probing)"}
	if !slices.Equal(formatSteps(steps[:4]), expected) || steps[2].Settings.Arrivals != config.Poisson || steps[2].MaxScheduleLag == 0 {
		t.Errorf("got %q, the third being %+v", formatSteps(steps), steps[2])
	}
	throttled := simulateTrial(steps[0])
	throttled.Wire = &result.Wire{ThrottleSeconds: 1}
	if next := scheduler(History{Trials: []result.Trial{throttled}})[0]; next.Settings.Mode() != config.ModeAcksLeader || next.Cooldown < 11*time.Second {
		t.Errorf("next is %s after %v", next, next.Cooldown)
	}
}

func TestSweepIgnoresLaterChangesToThePlan(t *testing.T) {
	p := resolvePlan(t, "--acks 1 --rate 50%")
	scheduler := Sweep{}.NewScheduler(p)
	p.Peak = 7
	steps, _ := simulateRun(scheduler, History{})
	if peak := steps[len(steps)-1].Peak; peak != 123_000 {
		t.Errorf("got a peak of %v, expected the measured 123000", peak)
	}
}
