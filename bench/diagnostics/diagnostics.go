// Package diagnostics derives typed findings from a trial: whether it was saturated, what limited it, and which
// warnings apply. Its functions are pure, so the workloads, the capacity search and the reports share them.
package diagnostics

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"ackbench/bench/result"
)

// The codes of this package's warnings. They are saved in results.
const (
	RecordsUnsent       result.WarningCode = "records-unsent"
	ProducerBacklog     result.WarningCode = "producer-backlog"
	ConsumersUnfinished result.WarningCode = "consumers-unfinished"
	ConsumerBacklog     result.WarningCode = "consumer-backlog"
	InFlightLimit       result.WarningCode = "in-flight-limit"
	GeneratorCPUBound   result.WarningCode = "generator-cpu-bound"
	ProducerBusy        result.WarningCode = "producer-busy"
	GeneratorLate       result.WarningCode = "generator-late"
	BufferPoolExhausted result.WarningCode = "buffer-pool-exhausted"
	MaxRateReached      result.WarningCode = "max-rate-reached"
	BatchSizeLimited    result.WarningCode = "batch-size-limited"
	ProducersThrottled  result.WarningCode = "producers-throttled"
	ProduceErrors       result.WarningCode = "produce-errors"
	RecordsNotLogged    result.WarningCode = "records-not-logged"
	NoLatencySamples    result.WarningCode = "no-latency-samples"
	FewLatencySamples   result.WarningCode = "few-latency-samples"
	ThroughputShifted   result.WarningCode = "throughput-shifted"
	LatencyShifted      result.WarningCode = "latency-shifted"
	LeaderImbalance     result.WarningCode = "leader-imbalance"
)

// Observations is what Diagnose needs and a result.Trial does not contain.
type Observations struct {
	Producers, Consumers Backlog
	// DrainTimeout is how long the consumers could continue after the producers ended.
	DrainTimeout time.Duration
	// ProducerUtilization is the largest fraction of the time that any producer spent building batches.
	ProducerUtilization   float64
	IsBufferPoolExhausted bool
	// LimitingRoundTrip is the request round-trip time if MaxInFlight limited every producer, and otherwise 0.
	LimitingRoundTrip time.Duration
	MaxInFlight       int
	// BatchSize is --batch-size, and MaxMessageBytes the topic's max.message.bytes.
	BatchSize, MaxMessageBytes int
	RateLimit                  RateLimit
	// ThroughputShift and LatencyShift are the ratios of the trial's second half to its first, from metrics.ComputeShift.
	ThroughputShift, LatencyShift float64
}

// Backlog is the result of the saturation test for the producers or the consumers.
type Backlog struct {
	IsSaturated bool
	// RemainingRecords is the number of records still unsent, or unconsumed, when the trial ended.
	RemainingRecords int64
}

// RateLimit is this process's share of --max-rate. BytesPerSec applies if it is set, and the zero value is no limit.
type RateLimit struct{ RecordsPerSec, BytesPerSec float64 }

// Findings is the diagnosis of a trial that produced records.
type Findings struct {
	IsSaturated bool
	Warnings    []result.Warning
}

// Diagnose returns the findings for a trial that produced records. It requires t.Wire.
func Diagnose(t *result.Trial, o Observations) Findings {
	isSaturated := t.Saturated || o.Producers.IsSaturated || o.Consumers.IsSaturated
	warnings := slices.Concat(
		checkProducerBacklog(t, o.Producers), checkInFlightLimit(t, o), checkConsumerBacklog(o),
		checkGenerator(t, o), checkBufferPool(o), CheckRateLimit(t, o.RateLimit, 1), checkBatchSize(o),
		checkThrottling(t), checkProduceErrors(t), checkLoggedRecords(t), checkSampleCount(t),
	)
	if t.Fault == nil && t.CatchUp == nil && t.RateProfile == nil && !isSaturated { // these change the latency by design
		warnings = append(warnings, checkSteadyState(t, o)...)
	}
	return Findings{isSaturated, warnings}
}

// newWarning returns a slice of one warning, so that checks can be concatenated.
func newWarning(kind result.WarningKind, code result.WarningCode, advice, format string, args ...any) []result.Warning {
	return []result.Warning{{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...), Advice: advice}}
}

func checkProducerBacklog(t *result.Trial, backlog Backlog) []result.Warning {
	switch {
	case !backlog.IsSaturated:
		return nil
	case t.OfferedRate == 0:
		return newWarning(result.NotSustained, RecordsUnsent, "Check that the brokers are up.",
			"%d records were still unsent when the trial ended.", backlog.RemainingRecords)
	}
	return newWarning(result.NotSustained, ProducerBacklog, "Lower --rate, or add --producers or --partitions.",
		"The brokers accepted %s records/s of the %s offered and a backlog remained, so latency depends on the trial's length.",
		formatRate(t.Throughput.RecordsPerSec), formatRate(t.OfferedRate))
}

// formatRate keeps the decimals of a rate below 100.
func formatRate(recordsPerSec float64) string {
	if recordsPerSec < 100 {
		return humanize.FtoaWithDigits(recordsPerSec, 2)
	}
	return humanize.Comma(int64(math.Round(recordsPerSec)))
}

func checkConsumerBacklog(o Observations) []result.Warning {
	const advice = "Add --members, or lower the load with --rate."
	switch {
	case !o.Consumers.IsSaturated:
		return nil
	case o.Consumers.RemainingRecords > 0:
		return newWarning(result.ConsumersBehind, ConsumersUnfinished, advice,
			"The consumers were still %d records behind %v after the producers ended, so end-to-end latency is a lower bound.",
			o.Consumers.RemainingRecords, o.DrainTimeout)
	}
	return newWarning(result.ConsumersBehind, ConsumerBacklog, advice,
		"Records were acknowledged faster than they were replicated and consumed, so end-to-end latency depends on the trial's length.")
}

// checkInFlightLimit warns if max.in.flight, and not the brokers' capacity, limited the throughput.
func checkInFlightLimit(t *result.Trial, o Observations) []result.Warning {
	if isSustained := t.OfferedRate > 0 && !t.Saturated && !o.Producers.IsSaturated; isSustained || o.LimitingRoundTrip == 0 {
		return nil
	}
	return newWarning(result.InFlightLimited, InFlightLimit, "Raise --partitions, --batch-size or --producers, or --max-in-flight without idempotence.",
		"The in-flight requests set the throughput, not the brokers' capacity: each connection allows %d, and each took %.0f ms with no sign of queueing.",
		o.MaxInFlight, o.LimitingRoundTrip.Seconds()*1000)
}

func checkBatchSize(o Observations) []result.Warning {
	if o.BatchSize <= o.MaxMessageBytes {
		return nil
	}
	return newWarning(result.SettingIgnored, BatchSizeLimited, "Raise it with --topic-config max.message.bytes=N.",
		"Batches were limited to %d bytes, the topic's maximum.", o.MaxMessageBytes)
}

func checkThrottling(t *result.Trial) []result.Warning {
	if t.Wire.ThrottleSeconds <= 0 {
		return nil
	}
	return newWarning(result.Throttled, ProducersThrottled, "Raise the client's quota, or stay under it with --rate.",
		"A quota throttled the producers for %.1f of %.1f s, so this measures the quota.", min(t.Wire.ThrottleSeconds, t.Wire.Seconds), t.Wire.Seconds)
}

func checkProduceErrors(t *result.Trial) []result.Warning {
	recordCount := t.Records.Failed + t.Records.Unknown
	if recordCount == 0 {
		return nil
	}
	return newWarning(result.RecordsFailed, ProduceErrors, "Latency covers only the acknowledged records; fix the produce errors and run again.",
		"%d records failed or got no response (%s).", recordCount, strings.Join(slices.Sorted(maps.Keys(t.Wire.Errors)), ", "))
}

// checkLoggedRecords warns of records that the broker dropped silently under acks=0.
func checkLoggedRecords(t *result.Trial) []result.Warning {
	records := t.Records
	if records.Logged == nil || *records.Logged >= records.Acked || t.Fault != nil {
		return nil
	}
	return newWarning(result.RecordsFailed, RecordsNotLogged, "Use --acks 1 to get the broker's error code.",
		"%d records were written to the socket and are not in the log.", records.Acked-*records.Logged)
}

func checkSampleCount(t *result.Trial) []result.Warning {
	switch latency, required := t.PrimaryLatency(), result.RequiredSampleCount(99); {
	case latency == nil:
		return newWarning(result.FewSamples, NoLatencySamples, "Lengthen --duration, or change --rate.",
			"No record scheduled after the warm-up was delivered, so there is no latency.")
	case latency.Count < required:
		return newWarning(result.FewSamples, FewLatencySamples, "Lengthen --duration or raise --rate.",
			"P99 is based on %d records, and needs %d to be reliable.", latency.Count, required)
	}
	return nil
}

// checkSteadyState tests the variable that the load leaves free: latency at a paced rate, and otherwise throughput.
func checkSteadyState(t *result.Trial, o Observations) []result.Warning {
	code, metric, shift, maxShift := ThroughputShifted, "Throughput", o.ThroughputShift, 1.3
	if t.OfferedRate > 0 {
		code, metric, shift, maxShift = LatencyShifted, "Mean latency", o.LatencyShift, 2
	}
	if shift > maxShift || shift < 1/maxShift {
		return newWarning(result.NoSteadyState, code, "Lengthen --warmup and --duration.",
			"%s in the second half of the trial was %.2g times that in the first.", metric, shift)
	}
	return nil
}

// CheckLeaderBalance warns if one of brokerCount brokers led too many of the trial's partitions.
func CheckLeaderBalance(t *result.Trial, brokerCount int) []result.Warning {
	if t.Wire == nil || t.Fault != nil { // a failover moves leaders by design
		return nil
	}
	partitionCount := 0
	for _, broker := range t.Wire.Brokers {
		partitionCount += broker.LeaderCount
	}
	const tolerance = 1.25
	for _, broker := range t.Wire.Brokers {
		if balancedCount := (partitionCount + brokerCount - 1) / brokerCount; float64(broker.LeaderCount) > tolerance*float64(balancedCount) {
			return newWarning(result.UnevenCluster, LeaderImbalance, "Run a preferred leader election, or use a multiple of the broker count for --partitions.",
				"Broker %d led %d of the trial's %d partitions.", broker.ID, broker.LeaderCount, partitionCount)
		}
	}
	return nil
}
