package result

import (
	"cmp"
	"slices"
)

// Warning is a condition that makes a measurement less reliable.
type Warning struct {
	Kind WarningKind `json:"kind"`
	// Code is empty in runs saved by earlier versions.
	Code WarningCode `json:"code,omitempty"`
	// Message says what was observed, and Advice what to try next. Each is a complete sentence.
	Message string `json:"message"`
	Advice  string `json:"advice"`
}

// GroupKey is equal for warnings that report the same condition, whatever their numbers. Advice stands in for a
// missing Code, since it contains no measured values.
func (w Warning) GroupKey() string { return string(w.Kind) + " " + cmp.Or(string(w.Code), w.Advice) }

// HasWarning reports whether the trial has a warning of the given kind.
func (t *Trial) HasWarning(kind WarningKind) bool {
	return slices.ContainsFunc(t.Warnings, func(w Warning) bool { return w.Kind == kind })
}

// WarningKind is the category under which a report shows a warning.
type WarningKind string

// The warning kinds.
const (
	GeneratorBound  WarningKind = "generator-bound"
	NotSustained    WarningKind = "not-sustained"
	ConsumersBehind WarningKind = "readers-behind"
	Throttled       WarningKind = "throttled"
	NoSteadyState   WarningKind = "unsettled"
	FewSamples      WarningKind = "few-samples"
	SharedMachine   WarningKind = "shared-machine"
	RecordsFailed   WarningKind = "records-failed"
	Unverified      WarningKind = "unverified"
	UnevenCluster   WarningKind = "uneven-cluster"
	Restricted      WarningKind = "restricted"
	ShardMissing    WarningKind = "shard-missing"
	SettingIgnored  WarningKind = "setting-ignored"
	// InFlightLimited means that max.in.flight and the round-trip time limited the throughput.
	InFlightLimited WarningKind = "in-flight-limit"
	// DrainCapped means that --max-rate limited the consumers of a catch-up trial.
	DrainCapped WarningKind = "drain-capped"
	// Proxied means that all of the run's traffic passed through the fault proxy.
	Proxied WarningKind = "proxied"
)

// WarningCode identifies the condition that caused a warning. One WarningKind covers several codes. The package
// that detects a condition declares its code.
type WarningCode string
