package capacity

import (
	"cmp"
	"fmt"
	"strings"

	"ackbench/bench/diagnostics"
	"ackbench/bench/result"
)

// limitByCause says which limit each kind of failure indicates, where that is not result.ErrorLimit.
var limitByCause = map[result.FailureCause]result.Limit{
	result.ProducerBacklog: result.ThroughputLimit, result.UnsentRecords: result.ThroughputLimit,
	result.ConsumerBacklog: result.ConsumerLimit, result.UnreadRecords: result.ConsumerLimit,
}

// evaluateTrial determines whether a trial passed and, if not, its root cause: a quota also causes a backlog, and a
// backlog also violates the SLO.
func evaluateTrial(p probe, t *result.Trial, slo result.SLO) outcome {
	o := outcome{probe: p, offeredRate: cmp.Or(t.OfferedRate, t.Throughput.RecordsPerSec), trial: t}
	fail := func(limit result.Limit, format string, args ...any) outcome {
		o.limit, o.description = limit, fmt.Sprintf(format, args...)
		return o
	}
	switch failures := t.Failures(); {
	case diagnostics.IsThrottled(t):
		return fail(result.QuotaLimit, "a quota throttled the client")
	case p.phase == result.MeasuringPeak:
		return o
	case len(failures) > 0:
		return fail(cmp.Or(limitByCause[failures[0].Cause], result.ErrorLimit), "%s", failures[0].Description)
	}
	violations, err := slo.FindViolations(*t)
	if err != nil {
		return fail(result.ErrorLimit, "%v", err)
	} else if len(violations) > 0 {
		return fail(result.LatencyLimit, "%s", strings.Join(violations, " and "))
	}
	return o
}
