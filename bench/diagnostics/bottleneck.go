package diagnostics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ackbench/bench/result"
)

const (
	idleMachineAdvice = "run ackbench on an idle machine, without a CPU limit"
	heapAdvice        = "give it a larger heap"
)

// A finding is a candidate for a trial's bottleneck. The functions that return one return nil if it does not apply.
type finding struct {
	cause            result.Cause
	broker           *int32
	evidence, advice string
	// causeName, unless it is empty, replaces the entry of causeNames.
	causeName string
	// needsProbes is set if the cause is result.CauseNone only because no probes were sent.
	needsProbes bool
}

func newFinding(cause result.Cause, broker *int32, advice, format string, args ...any) *finding {
	return &finding{cause: cause, broker: broker, evidence: fmt.Sprintf(format, args...), advice: advice}
}

// causeNames complete the sentence "P99 is ...".
var causeNames = map[result.Cause]string{
	result.CauseGenerator: "the generator", result.CauseLinger: "batching", result.CauseClientQueue: "the producer's queue",
	result.CauseNetwork: "the network", result.CauseRequestQueue: "the request queue", result.CauseLogAppend: "the log append",
	result.CauseReplication: "replication", result.CauseGC: "garbage collection", result.CauseThrottle: "a quota",
	result.CauseTransaction: "the transaction", result.CauseConsumer: "the consumer",
}

// FindBottleneck explains the slowest 1% of a paced trial, or the throughput of a closed loop. It reads only saved
// figures, and tolerates missing ones, so it also applies to a running trial and to a trial of an earlier version.
func FindBottleneck(t *result.Trial) *result.Bottleneck {
	subject, explain := "The throughput limit", explainThroughput
	if t.OfferedRate > 0 {
		subject, explain = "P99", explainTail
	}
	f := cmp.Or(explainThrottling(t), explain(t))
	sentence := fmt.Sprintf("%s is %s: %s", subject, cmp.Or(f.causeName, causeNames[f.cause]), f.evidence)
	if f.needsProbes {
		sentence = "The cause is unknown without probes: " + f.evidence
	} else if f.cause == result.CauseNone {
		sentence = "No cause stands out: " + f.evidence
	}
	clauses := slices.Concat([]string{sentence}, listAggravations(t), []string{f.advice})
	clauses = slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" })
	return &result.Bottleneck{Cause: f.cause, Broker: f.broker, Evidence: strings.Join(clauses, "; ") + "."}
}

// listAggravations describes the conditions that can lengthen any stage.
func listAggravations(t *result.Trial) (clauses []string) {
	// Without keys, the sticky partitioner fills one partition at a time, so a short trial has some skew.
	const maxSkew, maxKeyedSkew = 2, 1.5
	wire := cmp.Or(t.Wire, &result.Wire{})
	if skew := wire.PartitionSkew; skew > maxSkew || t.Settings.IsKeyed() && skew >= maxKeyedSkew {
		clauses = append(clauses, fmt.Sprintf("one partition receives %.1f times the mean record count", skew))
	}
	if len(wire.Retries) > 0 {
		clauses = append(clauses, "requests were retried after "+strings.Join(slices.Sorted(maps.Keys(wire.Retries)), ", "))
	}
	return clauses
}

func explainThrottling(t *result.Trial) *finding {
	const advice, minFraction = "raise the client's quota, or stay under it with --rate", 0.01
	switch fraction := getThrottledFraction(t); {
	case fraction >= minFraction:
		return newFinding(result.CauseThrottle, nil, advice, "the brokers throttled the producers for %.0f%% of the time", 100*fraction)
	case fraction == 0 && (t.HasWarning(result.Throttled) || t.Wire == nil && t.Probes != nil && t.Probes.ThrottledCount > 0):
		return newFinding(result.CauseThrottle, nil, advice, "the brokers throttled this client")
	}
	return nil
}

// IsThrottled reports whether a quota throttled the producers or the consumers. A trial records the consumers'
// throttling only as a warning.
func IsThrottled(t *result.Trial) bool {
	return t.Wire != nil && t.Wire.ThrottleSeconds > 0 || t.HasWarning(result.Throttled)
}

// explainGCTime finds a broker whose GC pauses are too short to be stalls, but frequent.
func explainGCTime(t *result.Trial) (f *finding) {
	maxMillisPerSec := 100.0
	for _, usage := range cmp.Or(t.BrokerMetrics, &result.BrokerMetrics{}).Brokers {
		if rate, _ := usage.GetRate(result.GCMillis); rate >= maxMillisPerSec {
			maxMillisPerSec = rate
			f = newFinding(result.CauseGC, new(usage.ID), heapAdvice, "broker %d spends %.0f%% of the time in GC pauses", usage.ID, rate/10)
		}
	}
	return f
}

// explainWithoutProbes describes time at the broker that no probe has split.
func explainWithoutProbes(t *result.Trial, evidence string) *finding {
	const minRatio, minExcessMillis = 2, 2
	f := &finding{cause: result.CauseNone, evidence: evidence, advice: "run with --probes on", needsProbes: true}
	if slowest, median := FindSlowestBroker(cmp.Or(t.Wire, &result.Wire{})); median > 0 && slowest.MeanMillis >= max(minRatio*median, median+minExcessMillis) {
		f.broker = &slowest.ID
		f.evidence += fmt.Sprintf(", and broker %d is slow (%s per request, against %s)", slowest.ID, formatMillis(slowest.MeanMillis), formatMillis(median))
	}
	return f
}

// FindSlowestBroker returns the broker with the highest mean response time, and the median of the others' times.
// median is 0 if fewer than two brokers received requests.
func FindSlowestBroker(wire *result.Wire) (slowest result.BrokerLoad, median float64) {
	brokers := slices.DeleteFunc(slices.Clone(wire.Brokers), func(b result.BrokerLoad) bool { return b.Requests == 0 })
	if len(brokers) < 2 {
		return slowest, 0
	}
	slices.SortFunc(brokers, func(a, b result.BrokerLoad) int { return cmp.Compare(b.MeanMillis, a.MeanMillis) })
	others := brokers[1:]
	return brokers[0], (others[(len(others)-1)/2].MeanMillis + others[len(others)/2].MeanMillis) / 2
}

func nameBroker(id *int32, otherwise string) string {
	if id == nil {
		return otherwise
	}
	return fmt.Sprintf("broker %d", *id)
}

// formatDigits rounds to two significant digits, which is all that an inferred figure supports.
func formatDigits(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 1, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func formatMillis(millis float64) string { return formatDigits(millis) + " ms" }
