package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"ackbench/bench/capacity"
	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// CapacitySearch is the Strategy that finds the highest rate at which each row of a plan meets Goal. The rows
// are interleaved, so that drift favours none.
type CapacitySearch struct {
	Goal capacity.Goal
	// Demand is the load to size the cluster for. No sizing is done if its Target is unset.
	Demand capacity.Demand
	// Scale names the stream whose rate is searched. If it is empty, all paced streams are scaled together.
	Scale string
	// ConvertRate returns a rate in the records/s of row. It is needed only with streams.
	ConvertRate func(row config.Settings, rate config.Rate) float64
}

// NewCapacitySearch returns the search for the SLO of p, or an error if p has no capacity to find.
func NewCapacitySearch(p *plan.Plan) (*CapacitySearch, error) {
	switch {
	case p.SLO == "" && p.Streams() == nil:
		return nil, errors.New("capacity needs a latency target, as in --slo 'p99<50ms'")
	case len(p.Faults()) > 0:
		return nil, errors.New("capacity measures a healthy cluster: leave out --fault, or inject the fault with ackbench run at the rate found")
	case p.NumRecords > 0:
		return nil, errors.New("capacity needs trials of a fixed duration: use --duration instead of --num-records")
	}
	var slo result.SLO
	var demand capacity.Demand
	var err error
	if p.Streams() != nil {
		err = checkStreamTargets(p)
	} else if slo, err = parseTarget(p); err == nil {
		demand, err = findProfileDemand(p.Rows())
	}
	if err != nil {
		return nil, err
	}
	p.RevertProfileDefaults()
	return &CapacitySearch{Demand: demand, Goal: capacity.Goal{
		SLO: slo, Warmup: p.Warmup, Duration: p.Duration, Repeat: p.Repeat, MaxRate: p.MaxRate,
		Precision: p.Precision, MaxDuration: p.MaxDuration, TrialOverhead: TrialOverhead,
	}}, nil
}

// parseTarget returns the SLO of a plan without streams, or an error if a row cannot be judged by it.
func parseTarget(p *plan.Plan) (result.SLO, error) {
	slo, err := result.ParseSLO(p.SLO)
	if err != nil {
		return nil, err
	}
	for _, row := range p.Rows() {
		if !row.Workload.Descriptor().HasSteadyLatency {
			supported := config.ListWorkloads(func(d *config.WorkloadDescriptor) bool { return d.HasSteadyLatency })
			return nil, fmt.Errorf("--workload %s has no steady-state latency to compare with --slo: use %s", row.Workload, english.WordSeries(supported, "or"))
		} else if err := checkLatencyIsMeasured(slo, row); err != nil {
			return nil, err
		}
	}
	return slo, nil
}

func checkLatencyIsMeasured(slo result.SLO, row config.Settings) error {
	if !row.Workload.Descriptor().Consumes() && slices.ContainsFunc(slo, func(c result.Condition) bool { return config.Latency(c.Latency) == config.EndToEndLatency }) {
		return fmt.Errorf("--workload %s runs no consumers, so it has no end-to-end latency: use a target like 'ack.p99<50ms'", row.Workload)
	}
	return nil
}

// replay replays one of searchCount searches, which have equal parts of Goal.MaxDuration.
func (s rowSearch) replay(searchCount int, history History) capacity.Progress {
	s.goal.MaxDuration /= time.Duration(searchCount)
	return capacity.Search(s.row, s.goal, history.Trials, history.Rejections)
}

// describeVariant returns the settings that distinguish row from the other rows of its mode.
func describeVariant(row config.Settings, searches []rowSearch) string {
	key, differences := capacity.RowKey(row), map[string]bool{}
	for _, other := range searches {
		if other.row.Mode() == row.Mode() && other.row.Stream.Name == row.Stream.Name {
			otherKey := capacity.RowKey(other.row)
			for name, value := range key {
				if value != otherKey[name] {
					differences[name+"="+value] = true
				}
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(differences)), " ")
}

// findProfileDemand returns the load that --rate-profile describes, if it is given.
func findProfileDemand(rows []config.Settings) (capacity.Demand, error) {
	first := rows[0]
	switch {
	case slices.ContainsFunc(rows, func(row config.Settings) bool { return !slices.Equal(row.RateProfile, first.RateProfile) }):
		return capacity.Demand{}, errors.New("capacity sizes a cluster for one load: give one --rate-profile")
	case !first.HasRateProfile():
		return capacity.Demand{}, nil
	case first.Rate.PeakFraction > 0:
		return capacity.Demand{}, errors.New("capacity sizes a cluster for --rate-profile, so its rates must be records/s or bytes/s, not percentages")
	}
	return capacity.Demand{Target: first.Rate, Profile: first.RateProfile}, nil
}

// NewScheduler implements Strategy.
func (s CapacitySearch) NewScheduler(p *plan.Plan) Scheduler {
	searches, _ := s.listSearches(p) // CheckStreams reports the error
	streamCount := len(p.Streams())
	return func(history History) []Step {
		type indexedStep struct {
			Step
			indexInRow int
		}
		var pending []indexedStep
		for _, search := range searches {
			progress := search.replay(len(searches), history)
			for i, t := range progress.Remaining {
				steps := listTrialSteps(t, streamCount > 0)
				if i == 0 {
					steps[0].Variant, steps[0].SearchProgress = describeVariant(search.row, searches), progress.Summary
				}
				for _, step := range steps {
					pending = append(pending, indexedStep{step, progress.DoneCount + i})
				}
			}
		}
		slices.SortStableFunc(pending, func(a, b indexedStep) int { return cmp.Compare(a.indexInRow, b.indexInRow) })
		steps := make([]Step, len(pending))
		for i := range pending {
			steps[i] = pending[i].Step
		}
		for _, last := range history.Trials[max(len(history.Trials)-max(streamCount, 1), 0):] {
			if len(steps) > 0 {
				steps[0].Cooldown = max(steps[0].Cooldown, capacity.ComputeCooldown(last))
			}
		}
		return steps
	}
}

// Conclude sets run.Capacities to the capacities that the trials have confirmed and run.Brackets to the other searches,
// and updates run.Planned.
func (s CapacitySearch) Conclude(p *plan.Plan, run *result.Run) {
	previous := run.Capacities
	run.Capacities, run.Brackets, run.Planned = []result.Capacity{}, nil, len(run.Trials)
	searches, _ := s.listSearches(p)
	for _, search := range searches {
		progress := search.replay(len(searches), History{Trials: run.Trials, Rejections: run.Rejections})
		run.Planned += len(progress.Remaining)
		found, key := progress.Capacity, capacity.RowKey(search.row)
		// A previous result remains valid until a longer confirmation of it has finished or failed.
		isValid := func(c result.Capacity) bool {
			return maps.Equal(c.Settings, key) && c.RecordsPerSec < progress.UpperBound
		}
		if i := slices.IndexFunc(previous, isValid); found == nil && i >= 0 {
			found = &previous[i]
		}
		if found == nil {
			if b := progress.Bracket; b.PassedAt+b.FailedAt > 0 {
				run.Brackets = append(run.Brackets, b)
			}
			continue
		}
		if !s.Demand.Target.IsMax() {
			found.Sizing = capacity.SizeCluster(*found, run, s.Demand)
		}
		run.Capacities = append(run.Capacities, *found)
	}
}

// listSearchRows returns the rows of p that differ in more than their rate. It prefers paced rows, because a
// closed-loop row lacks the settings that apply only to a paced rate.
func listSearchRows(p *plan.Plan) []config.Settings {
	rows, seen := p.Rows(), map[string]bool{}
	for i := range rows { // the search is for a constant rate, which must cover the peak of a profile
		rows[i].RateProfile, rows[i].ProfileDuration = nil, 0
	}
	hasPacedRow := slices.ContainsFunc(rows, func(row config.Settings) bool { return !row.Rate.IsMax() })
	return slices.DeleteFunc(rows, func(row config.Settings) bool {
		if hasPacedRow && row.Rate.IsMax() {
			return true
		}
		key := capacity.RowKey(row).Key()
		isDuplicate := seen[key]
		seen[key] = true
		return isDuplicate
	})
}
