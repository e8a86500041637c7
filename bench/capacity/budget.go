package capacity

import (
	"math"
	"time"

	"ackbench/bench/result"
)

// budgetFactor is the time limit of a search over its estimate. The last trial can overrun its expected time, so this
// is below the 1.5 that users are promised.
const budgetFactor = 1.4

// budget is the time that a search may take until the end of its probing, and in total.
type budget struct{ probing, total time.Duration }

var unlimitedBudget = budget{math.MaxInt64, math.MaxInt64}

// planBudget scales the time that s, which has not run, would take by its forecast. Probing has its own part, so
// that noise cannot use up the time of the confirmation.
func planBudget(s search) budget {
	s.budget = unlimitedBudget
	capacity := s.getPlaceholderCapacity()
	s.runProbe = func(p probe) outcome { return s.forecastOutcome(p, capacity) }
	s.run()
	factor := budgetFactor
	if s.MaxDuration > 0 {
		factor = s.MaxDuration.Seconds() / s.elapsed.Seconds()
	}
	var probing time.Duration
	for _, o := range s.history {
		if o.phase == result.MeasuringPeak || o.phase == result.Probing {
			probing += o.warmup + o.duration + s.TrialOverhead
		}
	}
	probing += min(probing, s.elapsed-probing) / 5 // noise needs more probes than the forecast, and they cost less than confirmations
	return budget{time.Duration(factor * float64(probing)), time.Duration(factor * float64(s.elapsed))}
}

// canAfford reports whether p would end within the budget, with the longest overhead so far.
func (s *search) canAfford(p probe) bool {
	limit, overhead := s.budget.total, max(s.maxOverhead, s.TrialOverhead)
	if last := s.history[len(s.history)-1]; last.trial != nil {
		overhead = max(overhead, ComputeCooldown(*last.trial)+s.TrialOverhead)
	}
	if p.phase == result.Probing && s.findHighestPass(0) > 0 { // otherwise there is nothing to confirm
		limit = s.budget.probing
	}
	return p.warmup+p.duration+overhead <= limit-s.elapsed
}

// canAffordConfirmation reports whether Repeat confirming trials would end within the budget.
func (s *search) canAffordConfirmation() bool {
	load := s.confirmationDuration(true) + time.Duration(s.Repeat-1)*s.confirmationDuration(false)
	return load+time.Duration(s.Repeat)*(s.Warmup+s.TrialOverhead) <= s.budget.total-s.elapsed
}

// chargeTime adds the time of o to the elapsed time.
func (s *search) chargeTime(o outcome) {
	load, overhead := o.warmup+o.duration, s.TrialOverhead
	if o.trial != nil {
		load = getLoadTime(o.trial)
	}
	if o.overhead > 0 {
		overhead = o.overhead
	}
	s.elapsed, s.maxOverhead = s.elapsed+load+overhead, max(s.maxOverhead, overhead)
}

func getLoadTime(t *result.Trial) time.Duration {
	return time.Duration((t.WarmupSeconds + t.MeasuredSeconds) * float64(time.Second))
}

// measureOverhead returns the time between the load of the trial before index and its own: draining, the audit, the
// cooldown and the setup. It returns 0 if the run began or was resumed in between.
func measureOverhead(trials []result.Trial, index int) time.Duration {
	if index == 0 || !trials[index].Search.FollowsTrial {
		return 0
	}
	previous := &trials[index-1]
	return trials[index].Started.Sub(previous.Started) - getLoadTime(previous)
}
