package result

// ClusterStages splits the mean time at the broker, in milliseconds. The stages are inferred from Probes.
type ClusterStages struct {
	Network float64 `json:"network"`
	// ConnectionQueue is the wait behind earlier requests on the same connection, which a broker handles one at a time.
	ConnectionQueue float64 `json:"connection_queue"`
	RequestQueue    float64 `json:"request_queue"`
	LogAppend       float64 `json:"log_append"`
	// Replication is 0 unless the load waited for it, with acks=all.
	Replication float64 `json:"replication"`
	Throttle    float64 `json:"throttle"`
}

// Bottleneck is the cause of the slowest 1% of a paced trial's latency, or of a closed loop's throughput limit.
type Bottleneck struct {
	Cause Cause `json:"cause"`
	// Broker is nil unless one broker is responsible.
	Broker *int32 `json:"broker"`
	// Evidence is one sentence with the cause, the figures that show it, and what to try next.
	Evidence string `json:"evidence"`
}

// Cause is the component that a Bottleneck names.
type Cause string

// The causes.
const (
	CauseNone         Cause = "none"
	CauseGenerator    Cause = "generator"
	CauseLinger       Cause = "linger"
	CauseClientQueue  Cause = "client_queue"
	CauseNetwork      Cause = "network"
	CauseRequestQueue Cause = "request_queue"
	CauseLogAppend    Cause = "log_append"
	CauseReplication  Cause = "replication"
	CauseGC           Cause = "gc"
	CauseThrottle     Cause = "throttle"
	CauseTransaction  Cause = "transaction"
	CauseConsumer     Cause = "consumer"
)

// Causes lists every Cause.
var Causes = []Cause{
	CauseNone, CauseGenerator, CauseLinger, CauseClientQueue, CauseNetwork, CauseRequestQueue, CauseLogAppend, CauseReplication,
	CauseGC, CauseThrottle, CauseTransaction, CauseConsumer,
}
