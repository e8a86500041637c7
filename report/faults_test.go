package report

import (
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// buildFaultRun returns a run of every mode through a failover in which only acks=1 loses records.
func buildFaultRun(t *testing.T, edit func(*result.Trial)) *result.Run {
	around := func(median float64) result.Latencies {
		return result.Latencies{EndToEnd: newLogNormalHistogram(t, median, 5000)}
	}
	return runSpec{
		rates: []string{"20k"}, repeats: 2, axes: withValues(result.Axis{Name: "fault", Label: "Fault"}, "lagging-failover"),
		edit: func(trial *result.Trial) {
			trial.Guarantee.NoLoss = trial.Mode != config.ModeAcksNone && trial.Mode != config.ModeAcksLeader
			trial.Audit = &result.Audit{Verdict: result.Held, FaultTested: true}
			trial.Fault = &result.Fault{
				Name: "lagging-failover", Observed: true, Description: "Broker 2 was killed.", InjectedAt: 1, ClusterRecoveredAt: 2, Recovered: true,
				LongestAckGapSeconds: 6 + float64(trial.Round), RecoverySeconds: 9.5, Before: around(5), During: around(5000), After: around(5),
			}
			if trial.Mode == config.ModeAcksLeader {
				trial.Audit.Lost = 1_234_567
			}
			edit(trial)
		},
	}.buildRun(t)
}

func TestFaultTable(t *testing.T) {
	idempotent := func(edit func(*result.Trial)) func(*result.Trial) {
		return func(trial *result.Trial) {
			if trial.Mode == config.ModeIdempotent {
				edit(trial)
			}
		}
	}
	for name, c := range map[string]struct {
		edit     func(*result.Trial)
		expected []string
	}{
		"observed": {func(*result.Trial) {}, []string{
			"Fault lagging-failover", "acks=1 2,469,134 0 0 8.0 9.5", "idempotent 0 0 0 8.0 9.5", "Broker 2 was killed.",
			"does not make acks=0 safe", "NOT No fault was tested", "NOT still late",
		}},
		"not observed": {idempotent(func(trial *result.Trial) {
			trial.Fault.Observed, trial.Audit = false, &result.Audit{Verdict: result.Inconclusive, Reason: "It was not seen."}
		}), []string{"idempotent - - - - -", "not always observed under idempotent", "It was not seen."}},
		"unread":                   {idempotent(func(trial *result.Trial) { trial.Audit.Verdict = result.Inconclusive }), []string{"idempotent ? ? ? 8.0"}},
		"nothing known to be lost": {func(trial *result.Trial) { trial.Audit.Verdict = result.Inconclusive }, []string{"NOT Zero loss"}},
		"few records":              {idempotent(func(trial *result.Trial) { trial.Fault.During.EndToEnd = newConstantHistogram(t, 2, 10) }), []string{"~2.00", "Approximate"}},
		"undelivered": {idempotent(func(trial *result.Trial) {
			trial.Records.Failed, trial.Fault.During.EndToEnd = 1, newConstantHistogram(t, 2, 1e5)
		}), []string{">2.00"}},
		"unrecovered": {idempotent(func(trial *result.Trial) { trial.Fault.Recovered = false }), []string{"8.0 >9.5", "still late under idempotent"}},
	} {
		t.Run(name, func(t *testing.T) {
			text := render(t, newReport(t, buildFaultRun(t, c.edit)), Table)
			checkPhrases(t, text, c.expected...)
			checkTerminalWidth(t, text)
		})
	}
}
