package audit

// ProducerPartition identifies the records of one producer in one partition. Their sequence numbers start at 0.
type ProducerPartition struct {
	Producer uint16
	// Partition is an index across all of the trial's topics.
	Partition int32
}

// SequenceRange is records of one ProducerPartition with consecutive sequence numbers at consecutive offsets.
type SequenceRange struct {
	ProducerPartition
	First, Count int64
	// BaseOffset is the first record's offset, or -1 if the broker returned none.
	BaseOffset int64
}

// Outcome is the final state of a produced record.
type Outcome uint8

// The outcomes.
const (
	Acked   Outcome = iota // acknowledged, committed, or under acks=0 written to the socket
	Failed                 // certainly not in the log
	Unknown                // possibly in the log
	Aborted                // in the log, in a transaction that was aborted
	Unsent                 // still queued when the trial ended
)

// Span is consecutive records of a batch that have the same scheduled time and lateness.
type Span struct {
	ScheduledAt Micros
	// LatenessMicros is the delay from ScheduledAt until the records were appended to their batch.
	LatenessMicros uint32
	Count          uint32
}

// AppendedAt is when the records were appended to their batch.
func (s Span) AppendedAt() Micros { return s.ScheduledAt + Micros(s.LatenessMicros) }

// BatchResult is the outcome and the timestamps of one batch. It is valid only during the call that receives it.
type BatchResult struct {
	SequenceRange
	Outcome Outcome
	Spans   []Span
	// ResumedAt is when the producer last resumed after backpressure. Lateness before it is attributed to the cluster.
	ResumedAt Micros
	// CompletedAt is when the outcome was known: at the acknowledgement, or at the end of the transaction.
	ReadyAt, WrittenAt, AckedAt, CompletedAt Micros
	LogicalBytes, WireBytes                  int64
}
