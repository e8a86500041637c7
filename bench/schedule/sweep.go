package schedule

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// Sweep is the Strategy that runs each row of a plan once per round. A round runs its closed-loop rows before its
// paced rows, because percentage rates refer to the first round's peak. Within each half, rows take turns in
// slices where they can, and otherwise run in shuffled order, so that drift favours no row.
type Sweep struct {
	// IsSharded keeps every trial contiguous, since shards synchronize only between trials.
	IsSharded bool
}

// Conclude sets run.Planned if the number of rounds depended on the trials, and warns if they missed --precision.
func (s Sweep) Conclude(p *plan.Plan, run *result.Run) {
	if p.Precision == 0 && p.MaxDuration == 0 {
		return
	}
	remaining := s.NewScheduler(p)(History{Trials: run.Trials, Rejections: run.Rejections})
	remaining = slices.DeleteFunc(remaining, func(step Step) bool { return step.Unsaved })
	if run.Planned = len(run.Trials) + len(remaining); len(remaining) == 0 {
		run.Warnings = append(run.Warnings, checkPrecision(p.Options, run.Trials)...)
	}
}

// NewScheduler implements Strategy.
func (s Sweep) NewScheduler(p *plan.Plan) Scheduler {
	options, rows := p.Options, listSweepRows(p)
	if s.IsSharded {
		options.Slice = config.SliceOff
	}
	return func(history History) (remaining []Step) {
		progress := newSweepProgress(history)
		peak := cmp.Or(options.Peak, findLowestPeak(history.Trials))
		random := rand.New(rand.NewPCG(options.Seed, 0))
		lastRound, maxRoundCount := getLastRound(history.Trials), getMaxRoundCount(options, slices.Concat(rows[:]...), history.Trials)
		for round := 1; round <= maxRoundCount; round++ {
			if round > max(options.Repeat, lastRound) && len(remaining) == 0 && isPrecise(options, history.Trials) {
				return nil
			}
			for _, half := range rows {
				half = slices.DeleteFunc(slices.Clone(half), func(row sweepRow) bool { return row.Unsaved && round > 1 })
				random.Shuffle(len(half), func(i, j int) { half[i], half[j] = half[j], half[i] })
				gatherCounterparts(half)
				// Without a peak, and with no step left that could measure one, every closed-loop row was rejected.
				half = slices.DeleteFunc(half, func(row sweepRow) bool {
					return progress.rejected[row.key] || row.Settings.Rate.PeakFraction > 0 && peak == 0 && len(remaining) == 0
				})
				for i := range half {
					if half[i].Round = round; half[i].Settings.Rate.PeakFraction > 0 {
						half[i].Peak = peak
					}
				}
				remaining = append(remaining, progress.listRemainingSteps(half, options.Slice)...)
			}
		}
		return remaining
	}
}

// sweepRow is the step of one row, with the row's key and its index in the plan.
type sweepRow struct {
	Step
	key, counterpartKey string
	index               int
}

// listSweepRows returns the closed-loop rows and the paced rows.
func listSweepRows(p *plan.Plan) [2][]sweepRow {
	var closedLoop, paced []sweepRow
	isListed := map[string]bool{}
	newRow := func(s config.Settings, isUnsaved bool) sweepRow {
		row := sweepRow{Step{Settings: s, Warmup: p.Warmup, Duration: p.Duration, NumRecords: p.NumRecords, Unsaved: isUnsaved}, plan.FormatSettings(s).Key(), getCounterpartKey(s), len(isListed)}
		isListed[row.key] = true
		return row
	}
	for _, scenario := range p.Scenarios() { // its first row stands for it
		paced = append(paced, newRow(scenario[0], false))
		paced[len(paced)-1].Scenario = scenario
	}
	if paced != nil {
		return [2][]sweepRow{nil, paced}
	}
	for _, s := range p.Rows() {
		if s.Rate.IsMax() {
			closedLoop = append(closedLoop, newRow(s, false))
		} else {
			paced = append(paced, newRow(s, false))
		}
	}
	// A row with a percentage rate and no closed-loop counterpart gets an unsaved one in the first round.
	for _, row := range paced {
		if s := row.Settings.WithMaxRate(); row.Settings.Rate.PeakFraction > 0 && p.Peak == 0 && !isListed[plan.FormatSettings(s).Key()] {
			closedLoop = append(closedLoop, newRow(s, true))
		}
	}
	return [2][]sweepRow{closedLoop, paced}
}

// sweepProgress indexes a History by row key.
type sweepProgress struct {
	completed            map[trialKey]bool
	rejected, contiguous map[string]bool
	openRowLimit         int
}

type trialKey struct {
	row   string
	round int
}

func newSweepProgress(history History) sweepProgress {
	p := sweepProgress{map[trialKey]bool{}, map[string]bool{}, map[string]bool{}, cmp.Or(history.OpenRowLimit, maxOpenRows)}
	for _, trial := range history.Trials {
		key := trial.Settings.Key()
		p.completed[trialKey{key, trial.Round}], p.contiguous[key] = true, p.contiguous[key] || trial.Slicing == nil
	}
	for _, rejection := range history.Rejections {
		p.rejected[rejection.Settings.Key()] = true
	}
	return p
}

// listRemainingSteps returns the steps of one half of a round that have not run, the sliced ones first.
func (p sweepProgress) listRemainingSteps(rows []sweepRow, slice time.Duration) []Step {
	var sliced []sweepRow
	var contiguous, others []Step
	rowLimit := p.openRowLimit
	isPending := func(row sweepRow) bool { return !p.completed[trialKey{row.key, row.Round}] }
	for _, row := range rows {
		if row.Scenario != nil {
			contiguous = append(contiguous, p.expandScenario(row.Step)...)
			continue
		}
		// A row keeps the method of its earlier trials, so that they can be pooled.
		if limit := min(getOpenRowLimit(row.Settings), p.openRowLimit); limit > 1 && isSliceable(row.Step, slice) && !p.contiguous[row.key] {
			sliced, rowLimit = append(sliced, row), min(rowLimit, limit)
		} else if isPending(row) {
			contiguous = append(contiguous, row.Step)
		}
	}
	if !slices.ContainsFunc(sliced, isPending) {
		return contiguous
	} else if len(sliced) == 1 {
		return append(contiguous, sliced[0].Step)
	}
	reference := slices.MinFunc(sliced, func(a, b sweepRow) int { return a.index - b.index })
	for _, row := range sliced {
		if row.key != reference.key && isPending(row) {
			others = append(others, row.Step)
		}
	}
	if !isPending(reference) {
		reference.Unsaved, reference.ReferenceOnly = true, true
	}
	return append(groupIntoSlices(reference.Step, others, rowLimit, slice), contiguous...)
}

// findLowestPeak returns the lowest throughput of the first round's closed-loop producing trials, or 0 if there
// are none. It rounds down to three significant digits, so that the value can be typed as --peak.
func findLowestPeak(trials []result.Trial) float64 {
	peak := math.Inf(1)
	for _, t := range trials {
		if t.Round == 1 && t.OfferedRate == 0 && t.Settings.Workload().Descriptor().Produces && t.Throughput.RecordsPerSec > 0 {
			peak = min(peak, t.Throughput.RecordsPerSec)
		}
	}
	if math.IsInf(peak, 1) {
		return 0
	}
	unit := math.Pow(10, math.Floor(math.Log10(peak))-2)
	return math.Floor(peak/unit) * unit
}
