package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"ackbench/bench/plan"
	"ackbench/bench/result"
)

func TestSweepChoosesSlices(t *testing.T) {
	const twoRows = "--acks 1,all --idempotence off --rate 1k "
	for flags, expected := range map[string]time.Duration{
		"":                                         baseSliceLength,
		"--commit-interval 350ms":                  700 * time.Millisecond,
		twoRows + "--linger 50ms":                  time.Second,
		twoRows + "--slice 70ms":                   70 * time.Millisecond,
		twoRows + "--slice 1s --duration 1m":       time.Second,
		twoRows + "--slice off":                    0,
		twoRows + "--slice 3s":                     0,
		twoRows + "--duration 1m":                  0,
		twoRows + "--duration 300ms":               0,
		twoRows + "--linger 100ms":                 0,
		twoRows + "--fetch-min-bytes 1000":         0,
		twoRows + "--num-records 100":              0,
		twoRows + "--topic orders":                 0,
		twoRows + "--partitions 600":               0,
		twoRows + "--producers 40":                 0,
		twoRows + "--workload catch-up":            0,
		twoRows + "--processing-time 1ms":          0,
		twoRows + "--fault kill-leader --slice 1s": 0,
		"--acks 1 --rate max,1k":                   0,
		"--transactions on --commit-records 5,9":   0,
	} {
		if got := (Sweep{}).NewScheduler(resolvePlan(t, flags))(History{})[0].Group.Length; got != expected {
			t.Errorf("%q: got slices of %v, expected %v", flags, got, expected)
		}
	}
}

func TestSweepStaysContiguousWhereTheClusterOrHistoryRequires(t *testing.T) {
	p := resolvePlan(t, "--rate max")
	_, earlier := simulateRun(Sweep{}.NewScheduler(resolvePlan(t, "--rate max --repeat 1 --slice off")), History{})
	for name, steps := range map[string][]Step{
		"shards":            Sweep{IsSharded: true}.NewScheduler(p)(History{}),
		"a quota":           Sweep{}.NewScheduler(p)(History{OpenRowLimit: 1}),
		"contiguous trials": Sweep{}.NewScheduler(p)(earlier),
	} {
		if len(steps) == 0 || slices.ContainsFunc(steps, func(s Step) bool { return s.Group.Size > 0 }) {
			t.Errorf("with %s: got %+v", name, steps)
		}
	}
}

// Wherever a sweep is interrupted, each row gets one trial per round, in a bounded group that starts with the reference.
func TestLargeSweepLinksBoundedGroups(t *testing.T) {
	p := resolvePlan(t, "--rate max --linger 0,1ms,2ms,5ms --repeat 2")
	scheduler, rowCount := Sweep{}.NewScheduler(p), len(p.Rows())
	_, whole := simulateRun(scheduler, History{})
	for done := range len(whole.Trials) {
		steps, history := simulateRun(scheduler, History{Trials: whole.Trials[:done]})
		distinct := map[string]bool{}
		for _, trial := range history.Trials {
			distinct[fmt.Sprint(trial.Round, trial.Settings.Key())] = true
		}
		if len(distinct) != 2*rowCount || len(history.Trials) != 2*rowCount {
			t.Fatalf("resumed after %d: %d trials, %d distinct, expected %d", done, len(history.Trials), len(distinct), 2*rowCount)
		}
		for ; len(steps) > 0; steps = steps[steps[0].Group.Size:] {
			if size := steps[0].Group.Size; size < 2 || size > maxOpenRows || plan.FormatSettings(steps[0].Settings).Key() != plan.FormatSettings(p.Rows()[0]).Key() {
				t.Fatalf("resumed after %d: a group of %d starts with %s", done, size, steps[0])
			}
		}
	}
}

func TestSlicesFitTheRoundTrip(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		roundTrip, expected time.Duration
		isFixed, isSliced   bool
	}{{ms, 200 * ms, false, true}, {12 * ms, 600 * ms, false, true}, {50 * ms, 2000 * ms, false, false}, {50 * ms, 200 * ms, true, true}} {
		step := Step{Duration: 3 * time.Second, Group: SliceGroup{Length: 200 * ms, IsFixed: c.isFixed}}
		step.Settings.Rate.Records = 1000
		if length, isSliced := step.FitToRoundTrip(c.roundTrip); length != c.expected || isSliced != c.isSliced {
			t.Errorf("%+v: got %v, %t", c, length, isSliced)
		}
	}
}

func TestPrecisionAndMaxDurationDecideTheRoundCount(t *testing.T) {
	const roundDuration = 12 * time.Second
	for _, c := range []struct {
		flags          string
		noise          float64
		expectedRounds int
		expectsWarning bool
	}{
		{"--precision 5%", 0.001, 5, false},
		{"--precision 5% --repeat 7", 0.001, 7, false},
		{"--precision 1%", 0.5, 50, true},
		{"--precision 1% --max-duration 100s", 0.5, 8, true},
		{"--precision 1% --max-duration 1s", 0.5, 1, true},
		{"--max-duration 25s --repeat 9", 0.5, 2, false},
		{"--max-duration 1h", 0.5, 3, false},
	} {
		p, random := resolvePlan(t, "--acks 0,1 --rate max --slice off "+c.flags), rand.New(rand.NewPCG(1, 2))
		scheduler, run := Sweep{}.NewScheduler(p), &result.Run{}
		for steps := scheduler(History{}); len(steps) > 0; steps = scheduler(History{Trials: run.Trials}) {
			trial := simulateTrial(steps[0])
			trial.Number, trial.Started = len(run.Trials)+1, time.Unix(1e9, 0).Add(time.Duration(len(run.Trials))*roundDuration/2)
			trial.Throughput = result.Throughput{RecordsPerSec: 1000 * (1 + c.noise*random.Float64()), Seconds: 3}
			run.Trials = append(run.Trials, trial)
		}
		Sweep{}.Conclude(p, run)
		if len(run.Trials) != 2*c.expectedRounds || run.Planned != len(run.Trials) || (len(run.Warnings) > 0) != c.expectsWarning {
			t.Errorf("%s: %d of %d trials and %v, expected %d rounds", c.flags, len(run.Trials), run.Planned, run.Warnings, c.expectedRounds)
		}
	}
}
