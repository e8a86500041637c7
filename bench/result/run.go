// Package result defines the saved format of a run, which is the only interface between measuring and reporting.
//
// A run is a directory with run.json, and trials/NNNN.json beside trials/NNNN.hlog for each trial.
// It never contains a secret.
package result

import (
	"time"

	"ackbench/bench/config"
)

// Format is the version of the saved files that this build writes, and the newest that it reads.
const Format = 1

// Run is everything needed to understand and repeat a set of trials.
type Run struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Version string    `json:"ackbench_version"`
	Started time.Time `json:"started"`
	Title   string    `json:"title,omitempty"`
	Note    string    `json:"note,omitempty"`
	// Command is the argument list that repeats the run, to be shell-quoted for display.
	Command []string `json:"command"`
	// Options are the settings that are not axes (duration, warmup, repeat, seed), by flag name.
	Options map[string]string `json:"options"`
	// Axes describes every key of a trial's settings, in display order.
	Axes []Axis `json:"axes"`
	// Planned is the number of trials in the whole sweep. Fewer are saved if it was interrupted.
	Planned int `json:"planned_trials,omitempty"`
	// SLO is the latency target as typed, for ParseSLO.
	SLO     string  `json:"slo,omitempty"`
	Machine Machine `json:"machine"`
	// Streams are the workloads that ran at the same time. Each has its own target, so SLO is then empty.
	Streams []Stream `json:"streams,omitempty"`
	// Shards are the machines of a run on several, by index.
	Shards  []Machine `json:"shards,omitempty"`
	Cluster Cluster   `json:"cluster"`
	// Clusters are the named clusters of the axis cluster. Cluster is then a copy of the first.
	Clusters   []Cluster   `json:"clusters,omitempty"`
	Priming    *Priming    `json:"priming,omitempty"`
	Rejections []Rejection `json:"refused,omitempty"`
	Warnings   []Warning   `json:"warnings"`

	// Capacities are the results of ackbench capacity, and Experiments those of ackbench prove.
	Capacities  []Capacity   `json:"capacities,omitempty"`
	Experiments []Experiment `json:"experiments,omitempty"`
	// Brackets are the searches that an interruption left without a capacity.
	Brackets []Bracket `json:"unfinished_searches,omitempty"`

	// Trials are saved in files of their own.
	Trials []Trial `json:"trials,omitempty"`
	// Unfinished are the trials that a crash or an interruption ended early, recovered from their logs.
	Unfinished []Trial `json:"unfinished_trials,omitempty"`
	// Dir is the directory that the run was loaded from or is written to.
	Dir string `json:"-"`
}

// Axis says how to label one setting.
type Axis struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	// Unit is the unit of the setting's entry in Trial.Numbers, such as "ms" or "bytes".
	Unit string `json:"unit,omitempty"`
	// Values are those that the run swept, in the order given.
	Values []string `json:"values,omitempty"`
	// Default, unless it is empty, is the value of a trial whose Settings lack this axis.
	Default string `json:"default,omitempty"`
}

// Machine describes the host that generated the load.
type Machine struct {
	OS          string `json:"os"`
	Arch        string `json:"arch"`
	CPU         string `json:"cpu"`
	Cores       int    `json:"cores"`
	MemoryBytes uint64 `json:"memory_bytes"`
	Go          string `json:"go"`
}

// Cluster describes the cluster under test.
type Cluster struct {
	// Name is the value of the axis cluster, if the run has one.
	Name      string   `json:"name,omitempty"`
	ID        string   `json:"id"`
	Bootstrap []string `json:"bootstrap"`
	// Local is set when ackbench started the cluster itself.
	Local bool `json:"local"`
	// EmulatedNetwork is set when a proxy added the round-trip times of --client-rtt and --broker-rtt.
	EmulatedNetwork bool `json:"emulated_network,omitempty"`
	// SharesMachine is set when the brokers ran on the generator's machine.
	SharesMachine bool `json:"shares_machine"`
	// Version is exact for the local cluster, and otherwise inferred from the supported API versions.
	Version  string   `json:"version"`
	JVMFlags []string `json:"jvm_flags,omitempty"`
	// Security names the protocol and mechanism, such as "SASL_SSL SCRAM-SHA-512".
	Security string `json:"security"`
	// Features are the finalized feature levels, such as transaction.version.
	Features map[string]int `json:"features,omitempty"`
	Brokers  []Broker       `json:"brokers"`
	// Priming is set for a named cluster. Run.Priming is then that of the last one.
	Priming *Priming `json:"priming,omitempty"`
	Before  *Health  `json:"health_before,omitempty"`
	After   *Health  `json:"health_after,omitempty"`
}

// Broker is one node of the cluster. Config is nil where it could not be described.
type Broker struct {
	ID      int32             `json:"id"`
	Address string            `json:"address"`
	Rack    string            `json:"rack,omitempty"`
	Config  map[string]string `json:"config,omitempty"`
}

// Health is the state of all the partitions that the user is authorized to describe, at one instant.
type Health struct {
	Partitions      int `json:"partitions"`
	UnderReplicated int `json:"under_replicated"`
	Leaderless      int `json:"leaderless"`
	// Leaders counts the partitions that each broker leads.
	Leaders map[int32]int `json:"leaders"`
}

// Priming is the unrecorded load that warmed the cluster before the first trial.
type Priming struct {
	Seconds            float64 `json:"seconds"`
	ReachedSteadyState bool    `json:"levelled"`
}

// Rejection is a row that the cluster rejected, with the reason.
type Rejection struct {
	Settings Settings    `json:"settings"`
	Mode     config.Mode `json:"mode"`
	Reason   string      `json:"reason"`
}
