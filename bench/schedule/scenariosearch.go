package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/capacity"
	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// rowSearch is the search for the capacity of one row, alone or in a scenario.
type rowSearch struct {
	row  config.Settings
	goal capacity.Goal
}

// CheckStreams returns why Scale or Demand does not suit the streams of p, if it does not.
func (s CapacitySearch) CheckStreams(p *plan.Plan) error {
	var names []string
	for _, stream := range p.Streams() {
		names = append(names, stream.Name)
	}
	switch {
	case s.Scale != "" && names == nil:
		return errors.New("--scale names one of a plan's streams, and this run has none: leave it out, or add --plan FILE")
	case s.Scale != "" && !slices.Contains(names, s.Scale):
		return fmt.Errorf("--scale %.60q is not an enabled stream of the plan: use one of %s", s.Scale, strings.Join(names, ", "))
	case names != nil && !s.Demand.Target.IsMax():
		return errors.New("--target sizes a cluster for one workload: with streams, leave it out and read the factor by which their rates can grow")
	}
	_, err := s.listSearches(p)
	return err
}

// listSearches returns a search for each row of p or, if it has streams, for each scenario that has one to scale.
func (s CapacitySearch) listSearches(p *plan.Plan) (searches []rowSearch, _ error) {
	if p.Scenarios() == nil {
		for _, row := range listSearchRows(p) {
			searches = append(searches, rowSearch{row, s.Goal})
		}
		return searches, nil
	}
	isListed := map[string]bool{}
	for _, scenario := range p.Scenarios() {
		streams := s.listStreams(p, scenario)
		if streams == nil {
			continue
		}
		row := streams[0].Row
		key := capacity.RowKey(row).Key()
		if isListed[key] {
			return searches, fmt.Errorf("capacity chooses the rate of stream %s: give it one rate instead of a list", row.Stream.Name)
		}
		isListed[key], searches = true, append(searches, rowSearch{row, s.Goal.WithStreams(streams)})
	}
	if searches == nil {
		return nil, errors.New("no stream can be scaled: it needs a workload with steady-state latency and, unless --scale names it, a rate other than max")
	}
	return searches, nil
}

// listStreams returns the streams of a scenario, starting with the scaled one that has the highest rate. It returns
// nil if none can be scaled.
func (s CapacitySearch) listStreams(p *plan.Plan, scenario config.Scenario) (streams []capacity.Stream) {
	first, targets := -1, p.Streams()
	for i, row := range scenario {
		row.RateProfile, row.ProfileDuration = nil, 0 // as without streams, a constant rate must cover the peak
		stream := capacity.Stream{Row: row, PlannedRate: s.ConvertRate(row, row.Rate), MaxRate: s.ConvertRate(row, p.MaxRate)}
		target := targets[slices.IndexFunc(targets, func(t result.Stream) bool { return t.Name == row.Stream.Name })]
		stream.SLO, _ = result.ParseSLO(target.SLO) // the plan has validated it, unless it is empty
		stream.IsScaled = row.Stream.Name == s.Scale || s.Scale == "" && stream.PlannedRate > 0
		if stream.IsScaled && row.Workload.Descriptor().HasSteadyLatency && (first < 0 || stream.PlannedRate > streams[first].PlannedRate) {
			first = i
		}
		streams = append(streams, stream)
	}
	if first < 0 {
		return nil
	}
	return slices.Concat(streams[first:first+1], streams[:first], streams[first+1:])
}

// listTrialSteps returns the step of t, followed by those of the other streams.
func listTrialSteps(t capacity.PlannedTrial, hasStreams bool) (steps []Step) {
	all := append([]capacity.PlannedTrial{t}, t.OtherStreams...)
	var scenario config.Scenario
	for _, own := range all {
		if hasStreams {
			scenario = append(scenario, own.Settings)
		}
	}
	for _, own := range all {
		steps = append(steps, Step{
			Settings: own.Settings, Scenario: scenario, Round: t.Round, Warmup: t.Warmup, Duration: t.Duration, Search: &t.Search, MaxScheduleLag: own.MaxScheduleLag,
		})
	}
	return steps
}

// checkStreamTargets is the part of NewCapacitySearch that depends on the targets of the streams.
func checkStreamTargets(p *plan.Plan) error {
	var anyTarget string
	for _, stream := range p.Streams() {
		slo, _ := result.ParseSLO(stream.SLO)
		for _, row := range p.Rows() {
			if row.Stream.Name == stream.Name {
				if err := checkLatencyIsMeasured(slo, row); err != nil {
					return fmt.Errorf("stream %s: %w", stream.Name, err)
				}
			}
		}
		anyTarget = cmp.Or(anyTarget, stream.SLO)
	}
	if anyTarget == "" {
		return errors.New("capacity needs a latency target: give a stream one, as in 'slo: p99<50ms', or add --slo for all paced streams")
	}
	return nil
}
