package result

import (
	"time"

	"ackbench/bench/config"
)

// Trial is one measurement: one row of settings, run once on fresh topics.
// Records covers the whole trial; throughput, latency and stages exclude the warm-up.
type Trial struct {
	Format int `json:"format"`
	// Number is the trial's position in the run, and Round its repeat. Both count from 1.
	Number   int         `json:"number"`
	Round    int         `json:"round"`
	Started  time.Time   `json:"started"`
	Mode     config.Mode `json:"mode"`
	Settings Settings    `json:"settings"`
	// Stream is a copy of the setting StreamAxis.
	Stream string `json:"stream,omitempty"`
	// Numbers holds the settings that are quantities, each in its Axis.Unit.
	Numbers map[string]float64 `json:"numbers,omitempty"`
	// OfferedRate is the paced rate in records/s, with a percentage resolved. It is 0 at max.
	OfferedRate     float64 `json:"offered_records_per_sec,omitempty"`
	WarmupSeconds   float64 `json:"warmup_seconds"`
	MeasuredSeconds float64 `json:"measured_seconds"`

	Topic     Topic             `json:"topic"`
	Guarantee DeliveryGuarantee `json:"promise"`
	// RecordIDLocation is where each record carried its ID: "value" or "header".
	RecordIDLocation string `json:"stamp,omitempty"`
	// TransactionProtocol is 1 or 2 under transactions.
	TransactionProtocol int `json:"transaction_protocol,omitempty"`

	Records     Records      `json:"records"`
	Throughput  Throughput   `json:"throughput"`
	Latency     Latencies    `json:"latency_ms"`
	Audit       *Audit       `json:"audit,omitempty"`
	Fault       *Fault       `json:"fault,omitempty"`
	Search      *Search      `json:"search,omitempty"`
	Consumption *Consumption `json:"reading,omitempty"`
	CatchUp     *CatchUp     `json:"catch_up,omitempty"`
	RateProfile *RateProfile `json:"rate_profile,omitempty"`
	Stages      *Stages      `json:"stages_ms,omitempty"`
	Wire        *Wire        `json:"wire,omitempty"`
	Generator   Generator    `json:"generator"`
	// BrokerMetrics is nil if no metrics endpoint was read.
	BrokerMetrics *BrokerMetrics `json:"broker_metrics,omitempty"`
	// Probes is nil without probes. ClusterStages and Bottleneck are derived by package diagnostics, so Merge leaves them nil.
	Probes        *Probes        `json:"probes,omitempty"`
	ClusterStages *ClusterStages `json:"cluster_stages_ms,omitempty"`
	Bottleneck    *Bottleneck    `json:"bottleneck,omitempty"`
	// Shards holds each shard's totals, by index, in a sharded run.
	Shards []Shard `json:"shards,omitempty"`
	Series []Point `json:"series,omitempty"`
	// Slicing is nil if the trial was contiguous.
	Slicing *Slicing `json:"slicing,omitempty"`
	// Saturated is set when the producers or the consumers did not sustain the load. Latency then
	// depends on the trial's length and is only a lower bound.
	Saturated bool      `json:"saturated"`
	Warnings  []Warning `json:"warnings"`
}

// Topic is the topic as the cluster described it. Config is nil if DescribeConfigs was not authorized.
type Topic struct {
	Name              string            `json:"name"`
	Existing          bool              `json:"existing,omitempty"`
	Partitions        int               `json:"partitions"`
	ReplicationFactor int               `json:"replication_factor"`
	Config            map[string]string `json:"config,omitempty"`
	// Overrides names the keys of Config that ackbench set, overriding the brokers' defaults.
	Overrides []string `json:"overrides,omitempty"`
}

// DeliveryGuarantee is what the effective client and topic settings guarantee if a broker fails.
type DeliveryGuarantee struct {
	NoLoss       bool `json:"no_loss"`
	NoDuplicates bool `json:"no_duplicates"`
	InOrder      bool `json:"in_order"`
	HidesAborted bool `json:"hides_aborted"`
	// Summary has at most 24 characters, such as "no loss; may duplicate".
	Summary string `json:"summary"`
	// Caveats are sentences that explain why the settings guarantee less than the mode's name suggests.
	Caveats []string `json:"caveats,omitempty"`
}

// Records counts the records by send outcome. Sent is Acked + Failed + Unknown + Aborted.
type Records struct {
	Sent int64 `json:"sent"`
	// Acked records were acknowledged; committed under transactions; written to the socket under acks=0.
	Acked  int64 `json:"acked"`
	Failed int64 `json:"failed"`
	// Unknown records got no final response, so they may or may not be in the log.
	Unknown int64 `json:"unknown"`
	// Unsent records were scheduled, but the trial ended before they could be written.
	Unsent  int64 `json:"unsent"`
	Aborted int64 `json:"aborted"`
	// Logged is the increase of the log end offsets. It is measured only under acks=0.
	Logged *int64 `json:"logged,omitempty"`
}

// Throughput is the rate that the cluster accepted or, for the consume workload, delivered.
type Throughput struct {
	RecordsPerSec float64 `json:"records_per_sec"`
	// BytesPerSec counts keys, values and headers before compression.
	BytesPerSec float64 `json:"bytes_per_sec"`
	// WireBytesPerSec counts record batches as sent: framed and compressed.
	WireBytesPerSec float64 `json:"wire_bytes_per_sec,omitempty"`
	// Seconds is the time that the rates cover. It exceeds Trial.MeasuredSeconds if a backlog outlasted the window.
	Seconds float64 `json:"seconds,omitempty"`
}

// Latencies are a trial's histograms. Those that do not apply are nil.
type Latencies struct {
	// Ack is from the scheduled time to the acknowledgement: to the commit under transactions, and to the socket write
	// under acks=0.
	Ack *Histogram `json:"ack,omitempty"`
	// EndToEnd is from the scheduled time to consumption, --processing-time included, once per consumer group.
	EndToEnd *Histogram `json:"end_to_end,omitempty"`
	// Poll is EndToEnd up to the poll that returned the record. It is recorded only with --processing-time.
	Poll *Histogram `json:"poll,omitempty"`
	// Commit is the time of each commit request.
	Commit *Histogram `json:"commit,omitempty"`
	// TransactionOpen runs from a transaction's first request to its first acknowledged write.
	TransactionOpen *Histogram `json:"transaction_open,omitempty"`
	// CommitPeriod is the time from the end of a producer's previous transaction to each commit.
	CommitPeriod *Histogram `json:"commit_period,omitempty"`
	// Lateness is how long after its scheduled time the generator enqueued each record, excluding backpressure.
	Lateness *Histogram `json:"generator_lateness,omitempty"`
}

// Primary returns end-to-end latency, or ack latency if nothing was consumed. It may return nil.
func (l Latencies) Primary() *Histogram {
	if l.EndToEnd != nil {
		return l.EndToEnd
	}
	return l.Ack
}

// PrimaryLatency returns the latency that an unqualified "latency" refers to. In a catch-up that is ack latency,
// because end-to-end latency mostly measures the consumers' delayed start.
func (t *Trial) PrimaryLatency() *Histogram {
	if t.CatchUp != nil {
		return t.Latency.Ack
	}
	return t.Latency.Primary()
}

// Verdict is the audit's evaluation of a trial against its DeliveryGuarantee.
type Verdict string

// The verdicts.
const (
	Held         Verdict = "held"
	Broken       Verdict = "broken"
	Inconclusive Verdict = "inconclusive"
)

// Audit compares the records sent with the records read back, by record ID.
type Audit struct {
	Verdict Verdict `json:"verdict"`
	// Reason is a sentence that explains the verdict.
	Reason string `json:"reason"`
	// FaultTested is false if no fault was injected, in which case Held applies only to a healthy cluster.
	FaultTested bool  `json:"fault_tested"`
	Lost        int64 `json:"lost"`
	Duplicated  int64 `json:"duplicated"`
	Reordered   int64 `json:"reordered"`
	AbortedRead int64 `json:"aborted_read"`
	// Unseen records were acknowledged, and the read-back ended before it could find them.
	Unseen int64 `json:"unseen,omitempty"`
	// Removed records were acknowledged, then compacted or expired before they were read.
	Removed int64 `json:"removed,omitempty"`
	// Foreign records were written to an existing topic by other producers.
	Foreign  int64     `json:"foreign,omitempty"`
	Examples []Example `json:"examples,omitempty"`
}

// Example locates one anomalous record. For a lost one, it is where the record should have been.
type Example struct {
	// Kind is "lost", "duplicated", "reordered" or "aborted_read".
	Kind      string `json:"kind"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// Consumption holds the consumers' counts, summed over all groups.
type Consumption struct {
	Records int64 `json:"records"`
	// JoinSeconds is how long the members took to get their partitions. It is 0 without a group.
	JoinSeconds float64 `json:"join_seconds,omitempty"`
	// Redelivered counts offsets that a group read again after a rebalance. They are not duplicates in the log.
	Redelivered int64 `json:"redelivered,omitempty"`
	// DeadLetters counts the poison records that the transform workload sent to the dead-letter topic.
	DeadLetters int64 `json:"dead_letters,omitempty"`
	// ProcessedPerSec is the rate of one group during the window. It is measured only with --processing-time.
	ProcessedPerSec float64 `json:"processed_per_sec,omitempty"`
	// GroupProtocol is the protocol that the coordinator reported. It is empty if the consumers joined no group.
	GroupProtocol config.GroupProtocol `json:"group_protocol,omitempty"`
	// FetchedBytes counts the record batches that brokers returned, and FollowerBytes those from a broker that did not
	// lead their partition. Both are measured only with --client-rack.
	FetchedBytes  int64 `json:"fetched_bytes,omitempty"`
	FollowerBytes int64 `json:"follower_bytes,omitempty"`
}

// CatchUp describes how the consumers drained a backlog while the producers continued.
type CatchUp struct {
	BacklogRecords int64 `json:"backlog_records"`
	// Drained is false if the consumers had not caught up when producing ended.
	Drained      bool    `json:"drained"`
	DrainSeconds float64 `json:"drain_seconds"`
	// AckBefore and AckDuring are the producers' latency while the backlog grew and while it drained.
	AckBefore *Histogram `json:"ack_before_ms,omitempty"`
	AckDuring *Histogram `json:"ack_during_ms,omitempty"`
}

// Wire describes the producers' network traffic, over the whole trial.
type Wire struct {
	Seconds  float64 `json:"seconds"`
	Requests int64   `json:"requests"`
	// Batches, Records and the byte counts exclude retries.
	Batches      int64 `json:"batches"`
	Records      int64 `json:"records"`
	LogicalBytes int64 `json:"logical_bytes"`
	WireBytes    int64 `json:"wire_bytes"`
	// Retries counts resent batches and coordinator requests by the error that caused them.
	Retries map[string]int64 `json:"retries,omitempty"`
	// Errors counts the records that ended as failed or unknown, by cause.
	Errors          map[string]int64 `json:"errors,omitempty"`
	ThrottleSeconds float64          `json:"throttle_seconds,omitempty"`
	// EpochBumps counts producer epoch bumps, which reset the sequence numbers. Brokers do not deduplicate across one.
	EpochBumps   int64        `json:"epoch_bumps,omitempty"`
	Transactions int64        `json:"transactions,omitempty"`
	Brokers      []BrokerLoad `json:"brokers"`
	// PartitionSkew is the busiest partition's records over the mean: 1 is even.
	PartitionSkew float64 `json:"partition_skew"`
}

// BrokerLoad is one broker's share of the produce requests.
type BrokerLoad struct {
	ID          int32 `json:"id"`
	LeaderCount int   `json:"leads_partitions"`
	Requests    int64 `json:"requests"`
	Records     int64 `json:"records"`
	// MeanMillis is the mean time from writing a request to its response.
	MeanMillis float64 `json:"mean_ms"`
}

// Generator is ackbench's own resource usage during the trial.
type Generator struct {
	CPUSeconds float64 `json:"cpu_seconds"`
	// Cores is the mean number of cores that it kept busy, out of CoresAvailable.
	Cores          float64 `json:"cores"`
	CoresAvailable int     `json:"cores_available"`
	ResidentBytes  uint64  `json:"resident_bytes"`
	// IsShared is set if the usage includes other streams that ran at the same time.
	IsShared bool `json:"shared,omitempty"`
	// MachineUtilization is the fraction of the machine's CPU time that all processes used, local brokers included.
	MachineUtilization float64 `json:"machine_utilization,omitempty"`
}

// Shard holds one shard's totals for a trial.
type Shard struct {
	Records       Records   `json:"records"`
	RecordsPerSec float64   `json:"records_per_sec"`
	Generator     Generator `json:"generator"`
}

// Point is one step of a trial's time series. Percentiles come from the step's merged histograms,
// and are 0 where it has no records.
type Point struct {
	// Second is when the step began, counted from the end of the warm-up, and Seconds its length.
	Second      float64 `json:"second"`
	Seconds     float64 `json:"seconds"`
	Acked       int64   `json:"acked"`
	Consumed    int64   `json:"read,omitempty"`
	AckP50      float64 `json:"ack_p50_ms,omitempty"`
	AckP99      float64 `json:"ack_p99_ms,omitempty"`
	EndToEndP50 float64 `json:"end_to_end_p50_ms,omitempty"`
	EndToEndP99 float64 `json:"end_to_end_p99_ms,omitempty"`
	// Lag is the number of records acknowledged and not yet consumed at the step's end, per group.
	Lag int64 `json:"lag,omitempty"`
}
