package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// maxRequiredSeconds limits how far the percentile of a slow stream lengthens every trial of its scenario.
const maxRequiredSeconds = 60

// Stream is one stream of a scenario whose capacity is searched.
type Stream struct {
	Row config.Settings
	SLO result.SLO
	// PlannedRate is Row.Rate and MaxRate is --max-rate, in this stream's records/s. Each is 0 for max.
	PlannedRate, MaxRate float64
	IsScaled             bool
}

// WithStreams returns the goal of a scenario. The search varies the rate of streams[0], which is its row, and the
// other scaled streams follow in proportion.
func (g Goal) WithStreams(streams []Stream) Goal {
	const closedLoopReserve = 0.1
	first := streams[0]
	g.streams, g.SLO = streams, first.SLO
	// available is the part of --max-rate for the scaled streams, and cost the part that one record/s of the first uses.
	available, cost, usableFraction := 1.0, 1/first.MaxRate, 1.0
	for _, s := range streams[1:] {
		switch {
		case s.PlannedRate == 0:
			usableFraction = 1 - closedLoopReserve
		case s.IsScaled:
			cost += s.PlannedRate / first.PlannedRate / s.MaxRate
		default:
			available -= s.PlannedRate / s.MaxRate
			g.Duration = max(g.Duration, time.Duration(s.getRequiredSeconds()+0.5)*time.Second)
		}
	}
	if !g.MaxRate.IsMax() {
		g.MaxRate = config.Rate{Records: roundRate(usableFraction * available / cost)}
	}
	return g
}

// getRequiredSeconds returns how long a paced stream needs at its planned rate for the percentiles of its SLO.
func (s Stream) getRequiredSeconds() float64 {
	return min(countRequiredRecords(s.SLO, s.Row.AbortRate)/s.PlannedRate, maxRequiredSeconds)
}

func (g Goal) listOtherStreams() []Stream { return g.streams[min(1, len(g.streams)):] }

// countRecordsForOtherStreams returns the records that the first stream sends while each other scaled stream sends
// enough for its SLO.
func (g Goal) countRecordsForOtherStreams() (count float64) {
	for _, s := range g.listOtherStreams() {
		if s.IsScaled {
			count = max(count, s.getRequiredSeconds()*g.streams[0].PlannedRate)
		}
	}
	return count
}

// planOtherStreams returns the trials that run together with the first stream's trial for p. While its peak is
// measured, the others have their planned rates.
func (g Goal) planOtherStreams(p probe) (trials []PlannedTrial) {
	for _, s := range g.listOtherStreams() {
		t := PlannedTrial{Settings: s.Row}
		if p.phase != result.MeasuringPeak && s.PlannedRate > 0 {
			own := probe{phase: p.phase, rate: s.PlannedRate, duration: p.duration}
			if s.IsScaled {
				own.rate = roundRate(s.PlannedRate * p.rate / g.streams[0].PlannedRate)
			}
			t = Goal{SLO: s.SLO}.planTrial(s.Row, own)
		}
		trials = append(trials, t)
	}
	return trials
}

// startsWithTrials reports whether the first of saved are the trials of planned. An interruption can leave only some.
func startsWithTrials(saved []result.Trial, planned []PlannedTrial) bool {
	return len(saved) >= len(planned) && slices.EqualFunc(saved[:len(planned)], planned, func(t result.Trial, p PlannedTrial) bool {
		return maps.Equal(t.Settings, plan.FormatSettings(p.Settings))
	})
}

// evaluateTrials returns the outcome of the probe whose trials, one for each stream, are the first of saved.
func (g Goal) evaluateTrials(p probe, saved []result.Trial) outcome {
	o := evaluateTrial(p, &saved[0], g.SLO)
	var descriptions []string
	for i, s := range g.streams {
		if own := evaluateTrial(p, &saved[i], s.SLO); !own.passed() {
			if o.passed() || own.isConclusive() {
				o.limit = own.limit
			}
			o.failingStreams = append(o.failingStreams, s.Row.Stream.Name)
			descriptions = append(descriptions, fmt.Sprintf("stream %s failed (%s)", s.Row.Stream.Name, own.description))
		}
	}
	o.otherTrials, o.description = saved[1:1+len(g.listOtherStreams())], cmp.Or(strings.Join(descriptions, " and "), o.description)
	return o
}

// describeScenario adds the other streams to c, if there are streams.
func (g Goal) describeScenario(c *result.Capacity, a searchResult) {
	if g.streams == nil {
		return
	}
	first, name := g.streams[0], g.streams[0].Row.Stream.Name
	scenario, reported := &result.ScenarioCapacity{OtherTrials: []int{}, TotalRecordsPerSec: c.RecordsPerSec}, a.passes
	for _, s := range g.streams {
		if s.IsScaled {
			scenario.Scaled = append(scenario.Scaled, s.Row.Stream.Name)
		}
	}
	if a.failure != nil {
		if scenario.Failing = a.failure.failingStreams; scenario.Failing == nil { // it was above its peak, or rejected
			scenario.Failing = []string{name}
		}
		if len(reported) == 0 && !a.isOutOfTime {
			reported = []outcome{*a.failure}
		}
	}
	for i, o := range reported {
		for _, t := range o.otherTrials {
			if scenario.OtherTrials = append(scenario.OtherTrials, t.Number); i == 0 && o.passed() {
				scenario.TotalRecordsPerSec += t.OfferedRate
			}
		}
	}
	summary := fmt.Sprintf("Only %s was scaled", name)
	if len(scenario.Scaled) > 1 {
		summary = fmt.Sprintf("%d streams were scaled together, and the rates are those of %s", len(scenario.Scaled), name)
	}
	if first.PlannedRate > 0 && c.RecordsPerSec > 0 {
		scenario.Factor = c.RecordsPerSec / first.PlannedRate
		summary += fmt.Sprintf(". The capacity is %v times the planned rate, with %s records/s offered in total", roundRate(scenario.Factor), formatRate(scenario.TotalRecordsPerSec))
	}
	c.Scenario, c.Reason = scenario, summary+". "+c.Reason
}
