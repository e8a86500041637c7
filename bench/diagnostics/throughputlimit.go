package diagnostics

import (
	"cmp"
	"slices"

	"ackbench/bench/result"
)

const (
	moreCoresAdvice = "run ackbench on more cores, or on several machines with --shard"
	inFlightAdvice  = "raise --max-in-flight, --batch-size or --producers"
	consumerAdvice  = "add --members and --partitions, or shorten the processing time"
)

// explainThroughput returns the first limit that a closed loop reached, from the client to the followers.
func explainThroughput(t *result.Trial) *finding {
	return cmp.Or(explainGeneratorLimit(t), explainConsumerBacklog(t), explainStalledTime(t), explainGCTime(t),
		explainTransactionOverhead(t), explainBusyMachine(t), explainRequestLimit(t))
}

func hasWarningCode(t *result.Trial, code result.WarningCode) bool {
	return slices.ContainsFunc(t.Warnings, func(w result.Warning) bool { return w.Code == code })
}

func explainGeneratorLimit(t *result.Trial) *finding {
	switch generator := FindCPUBoundGenerator(t); {
	case hasWarningCode(t, MaxRateReached):
		return newFinding(result.CauseGenerator, nil, "raise it to find the peak", "the load reached --max-rate")
	case generator != nil:
		return newFinding(result.CauseGenerator, nil, moreCoresAdvice, "it kept %.1f of its %d cores busy", generator.Cores, generator.CoresAvailable)
	case hasWarningCode(t, ProducerBusy):
		return newFinding(result.CauseGenerator, nil, "add --producers", "a producer was busy building batches for over %.0f%% of the time", 100*maxUtilization)
	case hasWarningCode(t, BufferPoolExhausted):
		return newFinding(result.CauseClientQueue, nil, "raise --buffer-memory", "the buffer pool was exhausted before the in-flight requests were")
	}
	return nil
}

func explainConsumerBacklog(t *result.Trial) *finding {
	// Without acks=all, the followers may be the ones that fall behind.
	if !t.HasWarning(result.ConsumersBehind) || !waitsForReplication(t) && t.OfferedRate == 0 {
		return nil
	}
	return newFinding(result.CauseConsumer, nil, consumerAdvice, "records were acknowledged faster than they were consumed")
}

func explainStalledTime(t *result.Trial) *finding {
	const minFraction = 0.1
	if series := findWorstStalls(t); series != nil && series.getStalledFraction(t) >= minFraction {
		return explainStalls(t, series)
	}
	return nil
}

// explainTransactionOverhead applies if the producers spend much of their time between two transactions.
func explainTransactionOverhead(t *result.Trial) *finding {
	const minFraction = 0.25
	open, commit := t.Latency.TransactionOpen, t.Latency.Commit
	if open == nil || commit == nil {
		return nil
	}
	producerCount := max(t.Numbers["producers"], 1) * float64(max(len(t.Shards), 1))
	fraction := float64(commit.Count) * (open.Mean + commit.Mean) / 1000 / t.MeasuredSeconds / producerCount
	if fraction < minFraction {
		return nil
	}
	return newFinding(result.CauseTransaction, nil, "raise --commit-interval or --commit-records, or add --producers",
		"each takes %s to open and %s to commit, %.0f%% of a producer's time", formatMillis(open.Mean), formatMillis(commit.Mean), 100*min(fraction, 1))
}

// explainBusyMachine applies if the generator's machine has no idle CPU. Any stage of a probe then includes the
// wait for one, but that cannot explain a long stage or a round trip.
func explainBusyMachine(t *result.Trial) *finding {
	const minUtilization, maxStageMillis = 0.85, 20
	stage := findLongestStage(t, waitsForReplication(t), false)
	if t.Generator.MachineUtilization < minUtilization || flushesOnWrite(t) || stage == nil || stage.millis >= maxStageMillis ||
		stage.cause == result.CauseNetwork && stage.millis >= stage.abnormalMillis {
		return nil
	}
	f := newFinding(result.CauseGenerator, nil, "give ackbench and the brokers separate machines, or raise --batch-size",
		"it was %.0f%% busy, and ackbench used %.1f of its %d cores", 100*t.Generator.MachineUtilization, t.Generator.Cores, t.Generator.CoresAvailable)
	f.causeName = "this machine's CPU"
	return f
}

// explainRequestLimit applies to every closed loop that waits for the brokers. A broker handles one request of a
// connection at a time, so the longest stage of a request sets the rate.
func explainRequestLimit(t *result.Trial) *finding {
	if t.Stages == nil {
		return newFinding(result.CauseNone, nil, "", "neither the generator nor a quota limited it")
	}
	evidence := "the load waits " + formatMillis(t.Stages.Mean.Broker) + " for each request"
	stage := findSlowStage(t, waitsForReplication(t))
	switch {
	case hasFewInFlight(t, stage), t.HasWarning(result.InFlightLimited) && stage == nil:
		return newFinding(result.CauseClientQueue, nil, inFlightAdvice, "%s, and a connection allows %.0f in flight", evidence, t.Numbers["max-in-flight"])
	case stage != nil:
		return stage.explain(t, evidence)
	case len(listLeaders(t)) == 0:
		return explainWithoutProbes(t, evidence)
	}
	stage = findLongestStage(t, waitsForReplication(t), false)
	return newFinding(result.CauseNone, nil, "a broker handles one request of a connection at a time, so raise --batch-size or --producers",
		"%s, and the longest stage of a probe, %s, takes only %s", evidence, causeNames[stage.cause], formatMillis(stage.millis))
}

// hasFewInFlight reports whether max.in.flight is below Java's default, and raising it would help. Pipelining hides
// the network, but not a slow stage in the broker. slowStage may be nil.
func hasFewInFlight(t *result.Trial, slowStage *measuredStage) bool {
	const javaDefault = 5
	return cmp.Or(t.Numbers["max-in-flight"], javaDefault) < javaDefault && (slowStage == nil || slowStage.cause == result.CauseNetwork)
}
