package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// buildCapacityRows returns one row for each capacity of a search, with the trials that determined it.
func buildCapacityRows(run *result.Run) []*Row {
	var rows []*Row
	for i, c := range run.Capacities {
		if trials := xslices.Filter(toPointers(run.Trials),
			func(t *result.Trial) bool { return slices.Contains(c.Trials, t.Number) }); len(trials) > 0 {
			r := newRow(run, trials)
			r.Capacity, rows = &run.Capacities[i], append(rows, r)
		}
	}
	return rows
}

// buildProbeRows returns one row for each rate that a search tried. Only the chart of latency against load shows them.
// Of a scenario, it returns only the stream whose rate the search chose.
func buildProbeRows(run *result.Run) []*Row {
	return groupRepeats(run, xslices.Filter(toPointers(run.Trials), func(t *result.Trial) bool {
		return t.Search != nil && t.Stream == t.Search.Row.StreamName() && (t.Search.Phase == result.Probing || t.Search.Phase == result.Confirming)
	}))
}

// listSearchWarnings warns of an unfinished search, and of audit errors in trials that no row contains.
func listSearchWarnings(run *result.Run) []result.Warning {
	var warnings []result.Warning
	searched := xslices.Distinct(xslices.Filter(run.Trials, func(t result.Trial) bool { return t.Search != nil }),
		func(t result.Trial) string { return t.Search.Row.Key() })
	if len(searched) > len(run.Capacities) || len(run.Trials) < run.Planned {
		warnings = append(warnings, result.Warning{Kind: incompleteRun,
			Message: "The search did not finish: only the capacities confirmed so far are shown.", Advice: FormatResumeAdvice(run)})
	}
	for _, t := range run.Trials {
		if t.Audit != nil && (t.Audit.Verdict == result.Broken || t.Audit.CountAnomalies() > 0) {
			warnings = append(warnings, result.Warning{Kind: "audit", Message: textfmt.Sentence(fmt.Sprintf("Trial %d (%s at %s): %s",
				t.Number, t.Mode, t.Settings.RateText(), t.Audit.Reason))})
		} else if lost := t.CountLost(); lost > 0 {
			warnings = append(warnings, result.Warning{Kind: "audit", Message: fmt.Sprintf("Trial %d (%s at %s) lost %s.",
				t.Number, t.Mode, t.Settings.RateText(), textfmt.Plural(lost, "record"))})
		}
	}
	return warnings
}

// HasCapacity reports whether the row is the result of a capacity search.
func (r *Row) HasCapacity() bool { return r.Capacity != nil }

// FormatCapacity returns the records/s of c, qualified if it is a lower bound or approximate.
func FormatCapacity(c *result.Capacity) string {
	switch {
	case c.RecordsPerSec == 0 && c.IsLowerBound:
		return "unknown"
	case c.RecordsPerSec == 0:
		return "none"
	case c.IsLowerBound:
		return "at least " + textfmt.SI(c.RecordsPerSec)
	case c.IsNoisy:
		return "roughly " + textfmt.SI(c.RecordsPerSec)
	}
	return textfmt.SI(c.RecordsPerSec)
}

// FormatCapacityInterval returns the interval of c, or "" if it has none or the cluster may accept more.
func FormatCapacityInterval(c *result.Capacity) string {
	if c.Interval == nil || c.RecordsPerSec == 0 || c.IsLowerBound {
		return ""
	}
	return textfmt.SI(c.Interval.Low) + " to " + textfmt.SI(c.Interval.High)
}

// FindBracket returns the state of the unfinished search that ran a probe, or nil.
func FindBracket(probe *Row) *result.Bracket {
	for i, b := range probe.Run.Brackets {
		if maps.Equal(b.Settings, probe.Merged.Search.Row) {
			return &probe.Run.Brackets[i]
		}
	}
	return nil
}

// FindCapacityRow returns the row of the search that ran a probe, or nil if the search is unfinished.
func (d *Dataset) FindCapacityRow(probe *Row) *Row {
	return cmp.Or(xslices.Filter(d.Rows, func(r *Row) bool { return r.HasCapacity() && r.Run == probe.Run && r.Name() == probe.Name() })...)
}
