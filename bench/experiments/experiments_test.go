package experiments

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ackbench/bench/fault"
	"ackbench/bench/result"
)

func TestEveryExperimentIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range All {
		if !strings.Contains(string(page), "`"+e.Name+"`") {
			t.Errorf("docs/guarantees.md does not mention %s", e.Name)
		}
	}
}

// Two of these scenarios are deliberately wrong, to show that a real cluster can produce each verdict.
func TestRunReturnsEachVerdictOnKafka(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Kafka")
	}
	runner, err := StartRunner(t.Context(), "", func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	if described := fmt.Sprint(runner.ClusterInfo); strings.Contains(described, runner.cluster.Local.DataDir()) {
		t.Errorf("a saved run would contain the user's data directory: %s", described)
	}
	countDuplicates := func(h *harness, profile producerProfile, action fault.Action) int64 {
		topic := h.createTopic()
		waitForIntercept := topic.interceptNextProduce(action)
		p := h.openProducer(profile, topic).send(7)
		waitForIntercept()
		p.flushAndClose()
		return topic.auditCommitted().Duplicated
	}
	for _, c := range []struct {
		name    string
		action  fault.Action
		claimed int64
		verdict result.Conclusion
	}{
		{"correct-claim", fault.DropResponse, 7, result.Confirmed},
		{"wrong-claim", fault.DropResponse, 0, result.Refuted},
		{"ineffective-fault", fault.CloseConnection, 7, result.Undecided},
	} {
		outcome, err := runner.Run(t.Context(), Experiment{Name: c.name, runScenario: func(h *harness) {
			h.recordObservation("retries", expectEqual(c.claimed, result.Duplicated, countDuplicates(h, acksAllWithRetries, c.action)))
			h.recordControl("idempotence", expectEqual(0, result.Duplicated, countDuplicates(h, idempotent, c.action)))
		}})
		if err != nil || outcome.Verdict != c.verdict || len(outcome.Cases) != 2 {
			t.Errorf("%s: %+v, %v; expected %s", c.name, outcome, err, c.verdict)
		}
	}
}
