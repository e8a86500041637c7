package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Failure is a reason why a trial does not pass, whatever its latency.
type Failure struct {
	Cause FailureCause
	// Records is the number of records affected. It is 0 for a backlog.
	Records int64
	// Description is a clause, such as "35 records were lost".
	Description string
}

// FailureCause classifies a Failure.
type FailureCause string

// The causes, in the order in which Failures lists them.
const (
	FailedRecords   FailureCause = "failed"
	ProducerBacklog FailureCause = "producer backlog"
	ConsumerBacklog FailureCause = "consumer backlog"
	LostRecords     FailureCause = "lost"
	UnknownRecords  FailureCause = "unknown"
	UnsentRecords   FailureCause = "unsent"
	UnreadRecords   FailureCause = "unread"
)

// Failures is the one definition of a passing trial, for --slo, capacity and compare: a trial passes if it has none.
func (t *Trial) Failures() (failures []Failure) {
	add := func(cause FailureCause, records int64, outcome string) {
		if records > 0 {
			failures = append(failures, Failure{cause, records, fmt.Sprintf("%d records %s", records, outcome)})
		}
	}
	add(FailedRecords, t.Records.Failed, "failed"+t.formatErrorNames())
	switch {
	case !t.Saturated, t.OfferedRate == 0: // a closed loop is meant to load the cluster to its limit
	case t.HasWarning(ConsumersBehind) && !t.HasWarning(NotSustained):
		failures = append(failures, Failure{Cause: ConsumerBacklog, Description: "records were acknowledged faster than they were replicated and consumed"})
	default:
		failures = append(failures, Failure{Cause: ProducerBacklog, Description: "the rate was not sustained"})
	}
	add(LostRecords, t.CountLost(), "were lost")
	add(UnknownRecords, t.Records.Unknown, "got no response"+t.formatErrorNames())
	add(UnsentRecords, t.Records.Unsent, "were never sent")
	add(UnreadRecords, t.CountUnread(), "were not consumed before the trial ended")
	return failures
}

// CountLost returns the number of acknowledged records that are not in the log. Under acks=0 the end
// offsets show a loss even without an audit.
func (t *Trial) CountLost() (lost int64) {
	if t.Records.Logged != nil {
		lost = t.Records.Acked - *t.Records.Logged
	}
	if t.Audit != nil {
		lost = max(lost, t.Audit.Lost)
	}
	return max(lost, 0)
}

// CountUnread returns the number of acknowledged records, averaged over the consumer groups, that are in the
// log and have no end-to-end latency.
func (t *Trial) CountUnread() int64 {
	if t.Audit == nil {
		return 0
	}
	if t.Consumption == nil || t.Latency.Ack == nil { // the consume workload stops at its duration by design
		return t.Audit.Unseen
	}
	consumable := t.Records.Acked - t.CountLost() - t.Audit.Removed
	return max(t.Audit.Unseen, consumable-t.Consumption.Records/int64(max(t.Settings.GroupCount(), 1)))
}

func (t *Trial) formatErrorNames() string {
	if t.Wire == nil || len(t.Wire.Errors) == 0 {
		return ""
	}
	return " (" + strings.Join(slices.Sorted(maps.Keys(t.Wire.Errors)), ", ") + ")"
}
