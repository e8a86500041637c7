package schedule

import (
	"slices"
	"testing"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// simulatePriming runs trials of one second each at the throughput that getThroughput returns, or rejects the step
// if that is 0. It returns the final state and the round of each step.
func simulatePriming(t *testing.T, flags string, getThroughput func(step Step, round int) float64) (_ PrimingState, rounds []int) {
	p := resolvePlan(t, flags)
	steps := Sweep{}.NewScheduler(p)(History{})
	var trials []*result.Trial
	for {
		state := ReplayPriming(p.Options, steps, trials)
		if state.Next == nil {
			return state, rounds
		} else if !state.Next.Unsaved || state.Next.LoadDuration() != time.Second {
			t.Fatalf("got the step %+v, expected an unsaved one of 1s", state.Next)
		}
		trial := &result.Trial{Started: time.Unix(int64(len(trials)), 0)}
		if trial.Throughput.RecordsPerSec = getThroughput(*state.Next, state.Round); trial.Throughput.RecordsPerSec == 0 {
			trial = nil
		}
		trials, rounds = append(trials, trial), append(rounds, state.Round)
	}
}

func TestPrimingStopsAtAPlateauAndSkipsRejectedRows(t *testing.T) {
	state, rounds := simulatePriming(t, "--acks 0,1", func(step Step, round int) float64 {
		if step.Settings.Acks == config.AcksNone {
			return 0
		}
		return float64(1000 * min(round, 2))
	})
	if expected := []int{1, 1, 2, 3}; !slices.Equal(rounds, expected) || !state.Result.ReachedSteadyState || state.TimedOut {
		t.Errorf("got %+v after the rounds %v, expected a plateau after %v", state, rounds, expected)
	}
}

func TestPrimingRespectsItsBounds(t *testing.T) {
	state, _ := simulatePriming(t, "--acks 1", func(_ Step, round int) float64 { return float64(int64(1) << round) })
	if state.Result != (result.Priming{Seconds: 35}) || !state.TimedOut {
		t.Errorf("with a rising throughput: got %+v, expected a timeout after 35 s", state)
	}
	state, _ = simulatePriming(t, "--acks 1 --warmup 10s", func(Step, int) float64 { return 1000 })
	if state.Result != (result.Priming{Seconds: 90, ReachedSteadyState: true}) || state.TimedOut {
		t.Errorf("with a long warm-up: got %+v, expected a plateau after 90 s", state)
	}
}
