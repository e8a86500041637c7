package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/estimate"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// defaultMaxDuration limits the rounds that --precision adds to --repeat.
const defaultMaxDuration = 10 * time.Minute

// precisionNotReached is the code of the warning about a run that --max-duration ended.
const precisionNotReached result.WarningCode = "precision-not-reached"

// getMaxRoundCount returns the most rounds of rows that options allow after trials. A round that has begun is finished.
func getMaxRoundCount(options config.Options, rows []sweepRow, trials []result.Trial) int {
	if options.Precision == 0 && options.MaxDuration == 0 {
		return options.Repeat
	}
	count := int(cmp.Or(options.MaxDuration, defaultMaxDuration) / estimateRoundDuration(rows, trials))
	if options.Precision == 0 {
		count = min(count, options.Repeat)
	} else if options.MaxDuration == 0 {
		count = max(count, options.Repeat)
	}
	return max(min(count, plan.MaxTrials/len(rows)), getLastRound(trials), 1)
}

func getLastRound(trials []result.Trial) (round int) {
	for i := range trials {
		round = max(round, trials[i].Round)
	}
	return round
}

// estimateRoundDuration returns the median time between the starts of the rounds so far, which an interruption of the
// run does not lengthen. Before the second round it returns what one is expected to take.
func estimateRoundDuration(rows []sweepRow, trials []result.Trial) time.Duration {
	var planned, firstRound time.Duration
	isListed := map[string]bool{} // of the streams of a scenario, only the first is
	for _, row := range rows {
		planned, isListed[row.key] = planned+row.LoadDuration()+TrialOverhead, true
	}
	starts := map[int]time.Time{}
	for _, t := range trials {
		if starts[t.Round] = cmp.Or(starts[t.Round], t.Started); t.Round == 1 && (t.Stream == "" || isListed[t.Settings.Key()]) {
			firstRound += time.Duration((t.WarmupSeconds+max(t.MeasuredSeconds, t.Throughput.Seconds))*float64(time.Second)) + TrialOverhead
		}
	}
	var durations []time.Duration
	for round, start := range starts {
		if duration := starts[round+1].Sub(start); duration > 0 {
			durations = append(durations, duration)
		}
	}
	const maxOverrunFactor = 10 // a single longer time includes an interruption
	if expected := max(planned, firstRound); len(durations) == 0 || len(durations) == 1 && durations[0] > maxOverrunFactor*expected {
		return expected
	}
	slices.Sort(durations)
	return durations[(len(durations)-1)/2]
}

// isPrecise reports whether the saved trials, whose last round is complete, satisfy --precision.
func isPrecise(options config.Options, trials []result.Trial) bool {
	return estimate.IsPrecise(slices.DeleteFunc(slices.Clone(trials), func(t result.Trial) bool { return t.Number == 0 }), options.Precision)
}

// checkPrecision returns a warning if the trials of a finished run do not satisfy --precision.
func checkPrecision(options config.Options, trials []result.Trial) []result.Warning {
	reached := estimate.Precision(trials)
	if options.Precision == 0 || reached <= options.Precision {
		return nil
	}
	detail := fmt.Sprintf("the widest interval is about ±%.1f%%", 100*reached)
	if math.IsInf(reached, 1) {
		detail = fmt.Sprintf("it needs at least %d", estimate.MinPrecisionRounds)
	}
	return []result.Warning{{
		Kind: result.FewSamples, Code: precisionNotReached, Advice: "Continue with --resume and a longer --max-duration.",
		Message: fmt.Sprintf("--precision %s was not reached in %d rounds: %s.", config.FormatPercent(options.Precision), getLastRound(trials), detail),
	}}
}
