package diagnostics

import "ackbench/bench/result"

// maxUtilization is the utilization above which the generator's CPUs, or one producer, count as a bottleneck.
const maxUtilization = 0.8

func isCPUBound(g result.Generator) bool {
	return g.CoresAvailable > 0 && g.Cores > maxUtilization*float64(g.CoresAvailable)
}

// FindCPUBoundGenerator returns the resource usage of a machine that was CPU-bound, or nil. It tests each shard,
// because idle shards do not compensate for a busy one.
func FindCPUBoundGenerator(t *result.Trial) *result.Generator {
	for _, shard := range t.Shards {
		if isCPUBound(shard.Generator) {
			return &shard.Generator
		}
	}
	if isCPUBound(t.Generator) {
		return &t.Generator
	}
	return nil
}

// CheckGeneratorCPU warns if ackbench itself was CPU-bound.
func CheckGeneratorCPU(t *result.Trial) []result.Warning {
	const minCPUSeconds = 0.5 // the kernel counts CPU time in ticks, which are too coarse for a very short trial
	if !isCPUBound(t.Generator) || t.Generator.CPUSeconds < minCPUSeconds {
		return nil
	}
	return newWarning(result.GeneratorBound, GeneratorCPUBound, "Run it on a machine with more cores, or on several with --shard.",
		"ackbench itself kept %.1f of its %d cores busy.", t.Generator.Cores, t.Generator.CoresAvailable)
}

// checkGenerator returns at most one warning, since each condition can cause the ones after it.
func checkGenerator(t *result.Trial, o Observations) []result.Warning {
	const maxLatenessMillis, maxLatenessFraction = 2.0, 0.25
	latency, lateness := t.PrimaryLatency(), t.Latency.Lateness
	switch cpuWarnings := CheckGeneratorCPU(t); {
	case cpuWarnings != nil:
		return cpuWarnings
	case o.ProducerUtilization > maxUtilization:
		return newWarning(result.GeneratorBound, ProducerBusy, "Add --producers.",
			"A producer was busy building batches for over %.0f%% of the time.", 100*maxUtilization)
	case t.OfferedRate > 0 && latency != nil && lateness != nil && lateness.P99 > max(maxLatenessMillis, maxLatenessFraction*latency.P99):
		return newWarning(result.GeneratorBound, GeneratorLate, "Run ackbench on an otherwise idle machine.",
			"The generator ran %.1f ms late at P99, which is part of the latency shown.", lateness.P99)
	}
	return nil
}

func checkBufferPool(o Observations) []result.Warning {
	if !o.IsBufferPoolExhausted {
		return nil
	}
	return newWarning(result.GeneratorBound, BufferPoolExhausted, "Raise --buffer-memory.",
		"The buffer pool was exhausted before the limit on in-flight requests was reached.")
}

// CheckRateLimit warns if --max-rate, and not the cluster, limited a closed loop. The trial's throughput is that of
// one of groupCount consumer groups, which share the limit.
func CheckRateLimit(t *result.Trial, rateLimit RateLimit, groupCount int) []result.Warning {
	achieved, limit, unit := t.Throughput.RecordsPerSec, rateLimit.RecordsPerSec, "records/s"
	if rateLimit.BytesPerSec > 0 {
		achieved, limit, unit = t.Throughput.BytesPerSec, rateLimit.BytesPerSec, "bytes/s"
	}
	if t.OfferedRate == 0 && limit > 0 && float64(groupCount)*achieved > 0.9*limit {
		return newWarning(result.GeneratorBound, MaxRateReached, "Raise --max-rate to find the peak.",
			"The load was limited to %.0f %s, so the peak is at least this.", limit, unit)
	}
	return nil
}
