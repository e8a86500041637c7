package experiments

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

func TestEvaluateCases(t *testing.T) {
	lost := func(predicted, observed int64) result.Figure { return expectEqual(predicted, result.Lost, observed) }
	for name, c := range map[string]struct {
		runScenario func(*harness)
		verdict     result.Conclusion
		reason      string
	}{
		"both as predicted":  {func(h *harness) { h.recordObservation("all", lost(0, 0)); h.recordControl("one", lost(100, 100)) }, result.Confirmed, ""},
		"guarantee violated": {func(h *harness) { h.recordObservation("all", lost(0, 3)); h.recordControl("one", lost(100, 100)) }, result.Refuted, "lost: 3 (all)"},
		"one of two cases refuted": {func(h *harness) {
			h.recordObservation("all", lost(0, 0))
			h.recordObservation("idempotent", lost(0, 1))
			h.recordControl("one", lost(100, 100))
		}, result.Refuted, "lost: 1 (idempotent)"},
		"above a lower bound": {func(h *harness) {
			h.recordObservation("auto", expectAtLeast(5, result.Lost, 45))
			h.recordControl("no fault", lost(0, 0))
		}, result.Confirmed, ""},
		"below a lower bound": {func(h *harness) {
			h.recordObservation("auto", expectAtLeast(5, result.Lost, 4))
			h.recordControl("no fault", lost(0, 0))
		}, result.Refuted, "lost: 4"},
		"fault has no effect":   {func(h *harness) { h.recordObservation("all", lost(0, 0)); h.recordControl("one", lost(100, 0)) }, result.Undecided, "showed the same"},
		"setting has no effect": {func(h *harness) { h.recordObservation("all", lost(0, 100)); h.recordControl("one", lost(100, 100)) }, result.Undecided, "showed the same"},
		"equal predictions":     {func(h *harness) { h.recordObservation("all", lost(0, 0)); h.recordControl("one", lost(0, 0)) }, result.Undecided, "showed the same"},
		"no common figure": {func(h *harness) {
			h.recordObservation("all", lost(0, 0))
			h.recordControl("one", expectEqual(1, "read", 1))
		}, result.Undecided, "showed the same"},
		"control mismatch": {func(h *harness) { h.recordObservation("all", lost(0, 0)); h.recordControl("one", lost(100, 7)) }, result.Undecided, "lost: 7 (one)"},
		"no control":       {func(h *harness) { h.recordObservation("all", lost(0, 0)) }, result.Undecided, "a control"},
		"scenario failed": {func(h *harness) {
			h.recordObservation("all", lost(0, 0))
			h.recordControl("one", lost(100, 100))
			require(false, "the leader moved")
		}, result.Undecided, "the leader moved"},
	} {
		var h harness
		scenarioErr := catchFatal(func() { c.runScenario(&h) })
		if verdict, reason := evaluateCases(h.cases, scenarioErr); verdict != c.verdict || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: %s (%s), expected %s (%s)", name, verdict, reason, c.verdict, c.reason)
		}
	}
}

func TestCatchFatalPropagatesOtherPanics(t *testing.T) {
	bug := errors.New("a bug")
	defer func() {
		if cause, _ := recover().(error); !errors.Is(cause, bug) {
			t.Errorf("recovered %v", cause)
		}
	}()
	_ = catchFatal(func() { panic(bug) })
}

func TestAuditRecordsDetectsAnomalies(t *testing.T) {
	type anomalyCounts struct{ lost, duplicated, reordered, abortedRead int64 }
	var sent audit.SentRecords
	sent.Add(audit.SequenceRange{Count: 4}, audit.Acked)
	sent.Add(audit.SequenceRange{First: 4, Count: 1}, audit.Aborted)
	sent.Add(audit.SequenceRange{First: 5, Count: 1}, audit.Unknown)
	for history, expected := range map[string]anomalyCounts{
		"0 1 2 3":   {},
		"0 1 2 3 5": {},
		"":          {lost: 4},
		"0 2 3":     {lost: 1},
		"0 1 2":     {lost: 1},
		"0 1 1 2 3": {duplicated: 1},
		"0 1 1 3":   {lost: 1, duplicated: 1},
		"0 2 1 3":   {reordered: 1},
		"0 1 2 3 4": {abortedRead: 1},
	} {
		var log []*kgo.Record
		for offset, input := range strings.Fields(history) {
			log = append(log, &kgo.Record{Offset: int64(offset), Value: []byte(input)})
		}
		a := auditRecords(&sent, log, parseInputOffset)
		if actual := (anomalyCounts{a.Lost, a.Duplicated, a.Reordered, a.AbortedRead}); actual != expected {
			t.Errorf("%q: %+v, expected %+v", history, actual, expected)
		}
	}
}
