package compare

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/xslices"
)

// failureMetric is a percentage that is 0 in a passing trial with a clean audit.
type failureMetric struct {
	name, unit string
	// count returns the affected and the total count of a trial.
	count func(*result.Trial) (affected, total int64)
	// related are the causes that one outage or overload produces interchangeably with this one.
	// If the other side has any of them, the failure is not new.
	related []result.FailureCause
}

const recordPercentUnit, repeatPercentUnit = "% of records", "% of repeats"

var (
	errorCauses    = []result.FailureCause{result.FailedRecords, result.UnknownRecords, result.LostRecords}
	backlogCauses  = []result.FailureCause{result.ProducerBacklog, result.ConsumerBacklog}
	overloadCauses = slices.Concat(errorCauses, backlogCauses, []result.FailureCause{result.UnsentRecords, result.UnreadRecords})

	brokenGuarantee = newRepeatMetric("broken", nil, func(t *result.Trial) bool { return t.Audit != nil && t.Audit.Verdict == result.Broken })

	failureMetrics = []*failureMetric{
		newCauseMetric(result.FailedRecords, errorCauses),
		newCauseMetric(result.UnknownRecords, errorCauses),
		newCauseMetric(result.UnsentRecords, overloadCauses),
		newCauseMetric(result.UnreadRecords, overloadCauses),
		newCauseMetric(result.LostRecords, nil),
		newRecordMetric("duplicated", nil, func(t *result.Trial) int64 {
			if t.Audit == nil {
				return 0
			}
			return t.Audit.Duplicated
		}),
		newRepeatMetric("saturated", overloadCauses, func(t *result.Trial) bool { return len(selectFailures(t, backlogCauses...)) > 0 }),
		brokenGuarantee,
	}
)

func newCauseMetric(cause result.FailureCause, related []result.FailureCause) *failureMetric {
	return newRecordMetric(string(cause), related, func(t *result.Trial) (records int64) {
		for _, failure := range selectFailures(t, cause) {
			records += failure.Records
		}
		return records
	})
}

func newRecordMetric(name string, related []result.FailureCause, countRecords func(*result.Trial) int64) *failureMetric {
	return &failureMetric{name, recordPercentUnit, func(t *result.Trial) (affected, total int64) {
		affected = countRecords(t)
		return affected, max(t.Records.Sent+t.Records.Unsent, affected, 1)
	}, related}
}

func newRepeatMetric(name string, related []result.FailureCause, isAffected func(*result.Trial) bool) *failureMetric {
	return &failureMetric{name, repeatPercentUnit, func(t *result.Trial) (affected, total int64) {
		if isAffected(t) {
			affected = 1
		}
		return affected, 1
	}, related}
}

func selectFailures(t *result.Trial, causes ...result.FailureCause) []result.Failure {
	return xslices.Filter(t.Failures(), func(f result.Failure) bool { return slices.Contains(causes, f.Cause) })
}

// measureRow returns the percentage over all the row's repeats together, and that of each.
func (m *failureMetric) measureRow(r *analysis.Row) (e analysis.Estimate) {
	var affectedSum, totalSum int64
	for _, t := range r.Trials {
		affected, total := m.count(t)
		affectedSum, totalSum = affectedSum+affected, totalSum+total
		e.Repeats = append(e.Repeats, 100*float64(affected)/float64(total))
	}
	e.Value = 100 * float64(affectedSum) / float64(totalSum)
	return e
}

// listFailureChanges returns the failure metrics that are not 0 on both sides.
func (p pair) listFailureChanges() (changes []*Change) {
	rows := []*analysis.Row{p.Before, p.After}
	// The trials of a search that found no capacity are those that failed.
	if slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.HasCapacity() && r.Capacity.RecordsPerSec == 0 }) ||
		!slices.ContainsFunc(rows, func(r *analysis.Row) bool { return r.HasFailures || r.HasAuditFindings() }) {
		return nil
	}
	for _, m := range failureMetrics {
		if c := (&Change{pair: p, Failure: m, From: m.measureRow(p.Before), To: m.measureRow(p.After)}); c.From.Value+c.To.Value > 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

// mayResultFromLoad reports whether the side with more failures was also offered more. It is false for brokenGuarantee.
func (c *Change) mayResultFromLoad() bool {
	return c.Failure != brokenGuarantee && (c.To.Value > c.From.Value) == (c.After.Merged.OfferedRate > c.Before.Merged.OfferedRate)
}

// The losses of an outage vary widely between repeats, so a failure that both sides have needs a wider margin than 5%.
const (
	// materialFactor and materialPoints each make a significant change material.
	materialFactor, materialPoints = 2, 5
	// noisePoints is the percentage of records that an untested change must exceed.
	noisePoints = 1
)

// decideFailure gives a verdict without a test if only one side has the failure, or has far more of it than
// the other side's worst repeat. Otherwise the change must be significant and material.
func (c *Change) decideFailure(significant bool) {
	lower, higher, lowerRow := c.From, c.To, c.Before
	if c.getDirection() == Better {
		lower, higher, lowerRow = c.To, c.From, c.After
	}
	hasRelated := func(t *result.Trial) bool { return len(selectFailures(t, c.Failure.related...)) > 0 }
	isNew := lower.Value == 0 && !slices.ContainsFunc(lowerRow.Trials, hasRelated)
	// A percentage of repeats says nothing about the size of a backlog. Throughput does.
	isFarHigher := c.Failure.unit == recordPercentUnit && higher.Value > materialFactor*lower.Max()+noisePoints
	isMaterial := higher.Value >= min(materialFactor*lower.Value, lower.Value+materialPoints)
	// One stall at the end of a trial saturates it, so on a noisy machine an unchanged system has such repeats.
	isIsolatedBacklog := c.Failure.unit == repeatPercentUnit && c.Failure != brokenGuarantee && higher.Value < 50
	switch {
	case isNew && isIsolatedBacklog:
		c.Remark = "fewer than half of the repeats"
	case isNew, isFarHigher, significant && isMaterial && c.Test.Confirms(c.RelativeChange()):
		c.Verdict = c.getDirection()
	case lower.Value == higher.Value && c.Test == nil, c.Test != nil && c.Test.IsNegligible():
		c.Verdict = Same
	default:
		c.Remark = "both rows fail"
	}
}
