package result

// Fault describes the fault that was injected during a trial, and its effect.
type Fault struct {
	Name string `json:"name"`
	// Observed is false if the fault's effect was not observed, which makes the trial inconclusive.
	Observed bool `json:"landed"`
	// IsConfinedToOtherStream is set if the fault acted only on another stream, so that it did not test this one's guarantee.
	IsConfinedToOtherStream bool `json:"other_stream_only,omitempty"`
	// Description is one sentence on the injection and its observed effect.
	Description string `json:"story"`
	// InjectedAt and ClusterRecoveredAt are seconds from the end of the warm-up, as in the trial's series.
	InjectedAt         float64 `json:"struck_at"`
	ClusterRecoveredAt float64 `json:"healed_at"`
	// LongestAckGapSeconds is the longest time that a partition had pending records and no acknowledgement.
	LongestAckGapSeconds float64 `json:"longest_silence_seconds"`
	// RecoverySeconds is the time from the injection until latency was normal again.
	RecoverySeconds float64 `json:"recovery_seconds"`
	// Recovered is false if records were still late when the load ended, so that RecoverySeconds is a lower bound.
	Recovered bool `json:"recovered"`
	// Before is the latency of the records delivered before the injection, After that of the records scheduled after
	// recovery, and During that of all others.
	Before Latencies `json:"before_ms"`
	During Latencies `json:"during_ms"`
	After  Latencies `json:"after_ms"`
}
