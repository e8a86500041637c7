package diagnostics

import (
	"cmp"
	"fmt"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// A client stage is abnormal if the slowest 1% spend minTailMillis in it, or typical records minTypicalMillis.
const minTailMillis, minTypicalMillis = 40, 5

// componentTimes regroups result.StageDurations by the component that a record waited for.
type componentTimes struct {
	generator, batching, commit float64
	// queued is the wait for a request slot, including backpressure. It and broker grow together when a broker is slow.
	queued, broker float64
	// consumer includes the input of a transform.
	consumer float64
}

func splitByComponent(t *result.Trial, s result.StageDurations) componentTimes {
	c := componentTimes{batching: s.Batching, commit: s.Commit, queued: s.Waiting, broker: s.Broker, consumer: s.Delivery}
	if lateness := t.Latency.Lateness; lateness != nil { // it excludes backpressure
		c.generator = min(s.BehindSchedule, lateness.P999)
		c.queued += s.BehindSchedule - c.generator
	} else {
		c.consumer += s.BehindSchedule
	}
	if open := t.Latency.TransactionOpen; open != nil {
		opening := min(c.queued, open.P99)
		c.queued, c.commit = c.queued-opening, c.commit+opening
	}
	return c
}

func (c componentTimes) sum() float64 {
	return c.generator + c.batching + c.commit + c.queued + c.broker + c.consumer
}

// tail holds the stages of a paced trial's slowest 1%, and of its typical records for comparison.
type tail struct {
	*result.Trial
	slowest, typical componentTimes
}

// explainTail follows the longest stage of the slowest 1% to its cause.
func explainTail(trial *result.Trial) *finding {
	if trial.Stages == nil {
		return cmp.Or(explainConsumerBacklog(trial), newFinding(result.CauseNone, nil, "", "the latency was not split into stages"))
	}
	t := tail{trial, splitByComponent(trial, trial.Stages.Slowest), splitByComponent(trial, trial.Stages.Typical)}
	s := t.slowest
	var f *finding
	switch longest := max(s.generator, s.batching, s.commit, s.queued+s.broker, s.consumer); longest {
	case 0:
	case s.batching:
		f = t.explainBatching()
	case s.generator:
		f = t.explainGenerator()
	case s.commit:
		f = cmp.Or(t.explainStalls(), t.explainCommit())
	case s.consumer:
		f = cmp.Or(t.explainStalls(), explainGCTime(trial), t.explainDelivery())
	default:
		f = cmp.Or(t.explainStalls(), explainGCTime(trial), t.explainRequests())
	}
	return cmp.Or(f, newFinding(result.CauseNone, nil, "", "the slowest 1%% take %s, and typical records %s", formatMillis(s.sum()), formatMillis(t.typical.sum())))
}

// describeShare returns a phrase such as "the slowest 1% spend 40 ms of 45 ms".
func (t tail) describeShare(millis float64) string {
	return fmt.Sprintf("the slowest 1%% spend %s of %s", formatDigits(millis), formatMillis(t.slowest.sum()))
}

func (t tail) explainBatching() *finding {
	const minFillRatio = 0.85
	if t.slowest.batching < 0.4*t.slowest.sum() {
		return nil
	}
	if wire := t.Wire; wire != nil && t.BatchSize() > 0 && float64(wire.WireBytes) >= minFillRatio*float64(wire.Batches)*float64(t.BatchSize()) {
		return newFinding(result.CauseLinger, nil, "lower --batch-size or --linger", "%s waiting for their batch to fill", t.describeShare(t.slowest.batching))
	}
	return newFinding(result.CauseLinger, nil, "lower --linger", "%s waiting for linger.ms", t.describeShare(t.slowest.batching))
}

func (t tail) explainGenerator() *finding {
	if t.slowest.generator < minTailMillis/2 && t.typical.generator < minTypicalMillis {
		return nil
	}
	advice := idleMachineAdvice
	if FindCPUBoundGenerator(t.Trial) != nil {
		advice = moreCoresAdvice
	}
	return newFinding(result.CauseGenerator, nil, advice, "%s waiting for ackbench, which ran behind its schedule", t.describeShare(t.slowest.generator))
}

func (t tail) explainCommit() *finding {
	return newFinding(result.CauseTransaction, nil, "lower --commit-interval or --commit-records",
		"%s waiting for their transaction to open and to commit", t.describeShare(t.slowest.commit))
}

// explainStalls applies if the stalls are frequent enough to reach the slowest 1%, and long enough to account for them.
func (t tail) explainStalls() *finding {
	const minFraction, backlogFraction = 0.002, 0.1 // above backlogFraction, the delays of successive stalls can add up
	series := findWorstStalls(t.Trial)
	if series == nil || len(series) == 1 && series.getMeanMillis() < minSingleStallMillis {
		return nil
	}
	delayed, fraction := t.slowest.sum()-t.slowest.batching, series.getStalledFraction(t.Trial)
	if delayed < minTailMillis || fraction < minFraction || series.getMeanMillis() < delayed/2 && fraction < backlogFraction {
		return nil
	}
	return explainStalls(t.Trial, series)
}

// explainRequests applies when the slowest 1% mostly waited for a request slot or a response.
func (t tail) explainRequests() *finding {
	s := t.slowest
	isAbnormal := s.queued+s.broker >= minTailMillis || t.typical.queued+t.typical.broker >= minTypicalMillis
	stages, stage := InferClusterStages(t.Trial), findSlowStage(t.Trial, waitsForReplication(t.Trial))
	// If the requests queue at the broker, more of them would only move the wait there.
	isQueuedAtBroker := stages != nil && stages.ConnectionQueue > t.Stages.Mean.Broker/2 || t.Mode == config.ModeAcksNone
	minQueuedRatio := 1.0
	if hasFewInFlight(t.Trial, stage) { // without a backlog, a record waits at most one round trip for a slot
		minQueuedRatio = 0.25
	}
	if isAbnormal && s.queued > minQueuedRatio*s.broker && t.typical.queued > minQueuedRatio*t.typical.broker/2 && !isQueuedAtBroker {
		return newFinding(result.CauseClientQueue, nil, inFlightAdvice, "%s waiting for an in-flight request slot", t.describeShare(s.queued))
	}
	evidence := t.describeShare(s.queued+s.broker) + " at the broker or waiting for it"
	if stages == nil {
		if isAbnormal {
			return explainWithoutProbes(t.Trial, evidence)
		}
		return nil
	}
	// The network adds a fixed time to every request. A broker's time varies, and pipelining multiplies it.
	if stage != nil && (stage.cause == result.CauseNetwork && stage.millis >= s.broker/3 || stage.cause != result.CauseNetwork && t.typical.broker >= s.broker/20) {
		return stage.explain(t.Trial, evidence)
	} else if t.Saturated {
		return findLongestStage(t.Trial, waitsForReplication(t.Trial), false).explain(t.Trial, evidence)
	}
	return nil
}

// explainDelivery separates the consumer from the replication and the network that precede it.
func (t tail) explainDelivery() *finding {
	evidence := t.describeShare(t.slowest.consumer) + " in delivery to the consumer"
	if t.CatchUp != nil {
		return newFinding(result.CauseConsumer, nil, "compare the ack latency instead", "%s, whose pause is planned", evidence)
	}
	if stage := findSlowStage(t.Trial, !waitsForReplication(t.Trial)); stage != nil && stage.millis >= t.slowest.consumer/4 {
		return stage.explain(t.Trial, evidence)
	}
	if t.slowest.consumer < minTailMillis && t.typical.consumer < minTypicalMillis {
		return nil
	}
	if t.Numbers["fetch-min-bytes"] > 1 {
		return newFinding(result.CauseConsumer, nil, "lower --fetch-min-bytes or --fetch-max-wait", "%s", evidence)
	} else if t.Probes == nil && !waitsForReplication(t.Trial) {
		return explainWithoutProbes(t.Trial, evidence+", which includes replication")
	}
	return newFinding(result.CauseConsumer, nil, consumerAdvice, "%s", evidence)
}
