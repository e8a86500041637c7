package analysis

import (
	"fmt"
	"math"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/internal/stats"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// minDriftSeconds is the shortest measured duration in which drift is detected.
const minDriftSeconds = 60

// Drift is a lasting change within one trial.
type Drift struct {
	Run    string      `json:"run,omitempty"`
	Trial  int         `json:"trial"`
	Mode   config.Mode `json:"mode"`
	Metric string      `json:"metric"`
	Unit   string      `json:"unit"`
	From   float64     `json:"from"`
	To     float64     `json:"to"`
	// StepAt is the second of a step change. It is 0 for a gradual one.
	StepAt float64 `json:"step_at_second,omitempty"`

	Row *Row `json:"-"`
}

// driftMetric is a metric of a time series, with the minimum ratio and difference that count as drift.
type driftMetric struct {
	metric, unit            string
	get                     func(result.Point) float64
	minRatio, minDifference float64
}

func (r *Row) listDriftMetrics() []driftMetric {
	if r.IsClosedLoop() {
		return []driftMetric{{"throughput", "records/s", GetAckRate, 1.1, 0}}
	}
	l := r.PrimaryLatency()
	return []driftMetric{
		{"P50", "ms", func(step result.Point) float64 { return l.GetStepPercentiles(step).P50 }, 1.25, 1},
		{"P99", "ms", func(step result.Point) float64 { return l.GetStepPercentiles(step).P99 }, 1.5, 2},
	}
}

// FindDrifts returns the drifts of all trials, except those that change over time by design.
func (d *Dataset) FindDrifts() []Drift {
	var drifts []Drift
	for _, r := range slices.Concat(d.Rows, d.Unfinished) {
		for _, t := range r.Trials {
			if t.MeasuredSeconds < minDriftSeconds || t.Settings.HasFault() || t.Settings.RateProfileKey() != "" || r.IsCatchUp() {
				continue
			}
			for _, w := range r.listDriftMetrics() {
				steps := xslices.Filter(t.Series, func(p result.Point) bool { return w.get(p) > 0 })
				shift, found := stats.FindShift(xslices.Map(steps, w.get))
				if !found || max(shift.From, shift.To) < w.minRatio*min(shift.From, shift.To) || math.Abs(shift.To-shift.From) < w.minDifference {
					continue
				}
				d := Drift{Run: r.RunName, Trial: t.Number, Mode: r.Mode, Metric: w.metric, Unit: w.unit, From: shift.From, To: shift.To, Row: r}
				if shift.Step > 0 {
					d.StepAt = steps[shift.Step].Second
				}
				drifts = append(drifts, d)
			}
		}
	}
	return drifts
}

func (d Drift) String() string {
	change := fmt.Sprintf("from %s to %s %s", textfmt.SI(d.From), textfmt.SI(d.To), d.Unit)
	if d.Row.IsPaced() { // a paced row's drift is in latency
		change = fmt.Sprintf("from %s to %s", textfmt.Digits(d.From), textfmt.Millis(d.To))
	}
	if d.StepAt > 0 {
		return fmt.Sprintf("%s stepped %s after about %s", d.Metric, change, textfmt.Duration(d.StepAt))
	}
	return fmt.Sprintf("%s drifted %s", d.Metric, change)
}
