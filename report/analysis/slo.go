package analysis

import (
	"fmt"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// evaluateSLOs checks each run's rows, or each stream's, against its SLO. Latency is checked on the merged histograms that the tables
// show, and for a closed loop only if the run has no paced row. A failure in any repeat of any row is a miss.
func (d *Dataset) evaluateSLOs() error {
	for _, run := range d.Runs {
		for _, target := range run.ListTargets() {
			slo, err := result.ParseSLO(target.SLO)
			if err == nil && hasSLOGate(run) {
				err = evaluateSLO(slo, xslices.Filter(d.FilterRows(run), func(r *Row) bool { return r.StreamName() == target.Name }))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", run.Dir, err)
			}
		}
	}
	return nil
}

func evaluateSLO(slo result.SLO, rows []*Row) (err error) {
	for _, r := range PreferPaced(rows) {
		r.isSLOEvaluated = true
		if r.sloViolations, err = slo.CheckLatency(&r.Merged); err != nil {
			return err
		}
	}
	for _, r := range xslices.Filter(rows, func(r *Row) bool { return r.HasFailures }) {
		r.isSLOEvaluated, r.sloViolations = true, append(r.sloViolations, r.describeFailures())
	}
	return nil
}

// hasSLOGate is false for a capacity search, which exceeds its SLO by design.
func hasSLOGate(run *result.Run) bool { return len(run.ListTargets()) > 0 && !run.IsSearch() }

// describeFailures quotes the first repeat that failed, and counts the others. The row must have one.
func (r *Row) describeFailures() string {
	failed := xslices.Filter(r.Trials, func(t *result.Trial) bool { return len(t.Failures()) > 0 })
	text := textfmt.List(xslices.Map(failed[0].Failures(), func(f result.Failure) string { return f.Description }))
	if len(r.Trials) == 1 {
		return text
	}
	return fmt.Sprintf("%d of %d repeats failed; in trial %d, %s", len(failed), len(r.Trials), failed[0].Number, text)
}

// ListSLOMisses returns a sentence for each row of runs that missed its SLO, and for each cause of missing trials.
func (d *Dataset) ListSLOMisses(runs []*result.Run) []string {
	var misses []string
	for _, run := range xslices.Filter(runs, hasSLOGate) {
		for _, r := range xslices.Filter(d.FilterRows(run), (*Row).MissesSLO) {
			misses = append(misses, r.FullName()+": "+textfmt.JoinNonEmpty("; ", r.sloViolations...)+".")
		}
		for _, warning := range d.listMissingTrialWarnings(run) {
			misses = append(misses, textfmt.JoinNonEmpty(": ", d.RunNames[run], warning.Message))
		}
	}
	return misses
}

// MissesSLO reports whether the row violated its run's SLO.
func (r *Row) MissesSLO() bool { return len(r.sloViolations) > 0 }

// SLOVerdict returns "met" or "MISS", or "" if the row was not evaluated.
func (r *Row) SLOVerdict() string {
	switch {
	case !r.isSLOEvaluated:
		return ""
	case r.MissesSLO():
		return "MISS"
	default:
		return "met"
	}
}

// SummarizeSLOs returns a sentence for each SLO.
func (d *Dataset) SummarizeSLOs() []string {
	return xslices.Map(xslices.GroupBy(xslices.Filter(d.Runs, hasSLOGate), (*result.Run).DescribeSLO),
		func(runs []*result.Run) string {
			rows := xslices.Filter(d.Rows, func(r *Row) bool { return r.isSLOEvaluated && slices.Contains(runs, r.Run) })
			switch missed := xslices.Filter(rows, (*Row).MissesSLO); {
			case len(missed) > 0:
				return fmt.Sprintf("The target %s was missed by %d of %s.", runs[0].DescribeSLO(), len(missed), textfmt.Plural(len(rows), "row"))
			case len(rows) == 0 || len(d.ListSLOMisses(runs)) > 0:
				return fmt.Sprintf("The target %s was missed, because planned trials have no result.", runs[0].DescribeSLO())
			case runs[0].Streams != nil:
				return fmt.Sprintf("Every target was met: %s.", runs[0].DescribeSLO())
			default:
				return fmt.Sprintf("The target %s was met by %s.", runs[0].DescribeSLO(), d.DescribeRows(rows))
			}
		})
}

// GetSLO returns the parsed SLO of run, which is empty if it has none.
func GetSLO(run *result.Run) result.SLO {
	slo, _ := result.ParseSLO(run.SLO) // evaluateSLOs reports the error
	return slo
}
