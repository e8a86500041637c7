package analysis

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// FaultTrials returns the trials in which a fault was injected.
func (r *Row) FaultTrials() []*result.Trial {
	return xslices.Filter(r.Trials, func(t *result.Trial) bool { return t.Fault != nil })
}

// ObservedFaultTrials returns the trials in which the injected fault was observed.
func (r *Row) ObservedFaultTrials() []*result.Trial {
	return xslices.Filter(r.FaultTrials(), func(t *result.Trial) bool { return t.Fault.Observed })
}

// HasUnguaranteedZeroLoss reports whether a fault caused no loss, although the settings allow loss.
func (r *Row) HasUnguaranteedZeroLoss() bool {
	return len(r.ObservedFaultTrials()) > 0 && r.IsAudited() && r.Merged.Audit.Verdict == result.Held && r.Merged.Audit.Lost == 0 && !r.Guarantee().NoLoss
}

// HasRecovered reports whether every trial recovered from its fault before the load ended.
func (r *Row) HasRecovered() bool {
	return !slices.ContainsFunc(r.ObservedFaultTrials(), func(t *result.Trial) bool { return !t.Fault.Recovered })
}

// MergeFaultPhase merges the repeats' histograms of one phase of the fault. It returns nil if there are none, or if one
// cannot be decoded.
func (r *Row) MergeFaultPhase(l *Latency, phase func(*result.Fault) result.Latencies) *result.Histogram {
	h, _ := result.MergeHistograms(xslices.Map(r.ObservedFaultTrials(), func(t *result.Trial) *result.Histogram { return l.selectHistogram(phase(t.Fault)) })...)
	return h
}
