package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// ReferencePeak is the throughput that a run's percentage rates, such as --rate 50%, refer to.
type ReferencePeak struct {
	Run           string     `json:"run,omitempty"`
	RecordsPerSec float64    `json:"records_per_sec"`
	Source        peakSource `json:"source"`
	// Trial is the number of the trial that measured the peak, if it was saved.
	Trial int `json:"trial,omitempty"`

	run *result.Run
	// rows have a percentage rate, and origin contains Trial.
	rows   []*Row
	origin *Row
}

type peakSource string

const (
	trialPeak         peakSource = "trial"
	optionPeak        peakSource = "option"
	optionOrProbePeak peakSource = "option-or-probe"
)

func findReferencePeaks(rows []*Row) (peaks []ReferencePeak) {
	for _, rows := range xslices.GroupBy(rows, func(r *Row) *result.Run { return r.Run }) {
		percentageRows := xslices.Filter(rows, func(r *Row) bool { return r.IsPaced() && r.Settings.RateFraction() > 0 })
		if len(percentageRows) == 0 {
			continue
		}
		peak := ReferencePeak{Run: percentageRows[0].RunName, Source: optionOrProbePeak, run: percentageRows[0].Run, rows: percentageRows}
		// The quotient is too low where --max-rate capped the offered rate.
		peak.RecordsPerSec = cmp.Or(parsePeakOption(peak.run.Command), percentageRows[0].Merged.OfferedRate/percentageRows[0].Settings.RateFraction())
		closedLoops := xslices.Filter(rows, func(r *Row) bool { return r.IsClosedLoop() && !r.IsConsumeOnly() && !r.IsAuxiliary })
		if origin, trial := findSlowestFirstTrial(closedLoops); trial != nil && roundsDownTo(GetRecordsPerSec(trial), peak.RecordsPerSec) {
			peak.Source, peak.Trial, peak.origin = trialPeak, trial.Number, origin
		} else if !slices.ContainsFunc(PairPeakWithPaced(slices.Concat(closedLoops, percentageRows)), func(l RowPair) bool { return l.Peak == nil }) {
			peak.Source = optionPeak // only a row without a saved closed loop gets a probe
		}
		peaks = append(peaks, peak)
	}
	return peaks
}

// parsePeakOption returns the value of --peak in a run's saved command, or 0.
func parsePeakOption(command []string) float64 {
	index := slices.Index(command, "--peak")
	if index < 0 || index+1 == len(command) {
		return 0
	}
	peak, _, _ := humanize.ParseSI(command[index+1])
	return peak
}

func findSlowestFirstTrial(rows []*Row) (origin *Row, slowest *result.Trial) {
	for _, r := range rows {
		for _, t := range r.Trials {
			if t.Round == 1 && GetRecordsPerSec(t) > 0 && (slowest == nil || GetRecordsPerSec(t) < GetRecordsPerSec(slowest)) {
				origin, slowest = r, t
			}
		}
	}
	return origin, slowest
}

// roundsDownTo reports whether rounded is value truncated to three significant digits.
func roundsDownTo(value, rounded float64) bool {
	unit := math.Pow(10, math.Floor(math.Log10(value))-2)
	return math.Abs(math.Floor(value/unit)*unit-rounded) < unit/2
}

func (p ReferencePeak) String() string {
	rates := xslices.Distinct(p.rows, func(r *Row) string {
		text := fmt.Sprintf("%s (%s records/s", r.Settings.RateText(), FormatOfferedRate(r))
		if r.Merged.RateProfile != nil {
			text += " on average"
		} else if r.Merged.OfferedRate < 0.999*r.Settings.RateFraction()*p.RecordsPerSec {
			text += ", capped by --max-rate"
		}
		return text + ")"
	})
	source := "the value of --peak, which was given or inherited from an earlier run"
	switch p.Source {
	case trialPeak:
		source = fmt.Sprintf("the slowest closed-loop trial of the first round (trial %d, %s), rounded down", p.Trial, p.origin.Name())
		if len(p.origin.Trials) > 1 {
			source += fmt.Sprintf("; over all its repeats, that row reached %s", textfmt.SI(p.origin.Rate(GetRecordsPerSec)))
		}
	case optionOrProbePeak:
		source = "the slowest of the unsaved closed-loop trials that preceded the paced ones, unless --peak was given or inherited"
	}
	return textfmt.JoinNonEmpty(": ", p.Run,
		fmt.Sprintf("--rate %s refers to %s records/s: %s.", textfmt.List(rates), textfmt.SI(p.RecordsPerSec), source))
}

// GetReferencePeak returns nil unless the row's rate is a percentage.
func (d *Dataset) GetReferencePeak(r *Row) *ReferencePeak {
	index := slices.IndexFunc(d.ReferencePeaks, func(p ReferencePeak) bool { return p.run == r.Run })
	if index < 0 || r.Settings.RateFraction() == 0 {
		return nil
	}
	return &d.ReferencePeaks[index]
}

// DescribeReferencePeaks returns a sentence for each run in which one of rows has a percentage rate.
func (d *Dataset) DescribeReferencePeaks(rows []*Row) []string {
	peaks := xslices.Filter(xslices.Distinct(rows, d.GetReferencePeak), func(p *ReferencePeak) bool { return p != nil })
	return xslices.Map(peaks, (*ReferencePeak).String)
}
