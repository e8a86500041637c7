// Package config defines the typed settings of a run and the units in which they are written. It imports no
// other package of this module, so that both measuring and reporting can use it.
package config

import (
	"math"
	"time"
)

// Settings holds one value of every axis: one row of a sweep.
type Settings struct {
	Workload Workload
	Traffic
	Producer
	Topic
	Consumer
	// Cluster is the name of the cluster that the row runs on. It is empty in a run without named clusters.
	Cluster string
	Network
	Probes Probes
	Fault  Fault
	Stream Stream
}

// Traffic describes the records and the schedule on which they are sent.
type Traffic struct {
	// Rate is the peak of RateProfile, if there is one.
	Rate        Rate
	RateProfile RateProfile
	// ProfileDuration is the length to which RateProfile is compressed, or 0 for its own.
	ProfileDuration time.Duration
	Arrivals        Arrivals
	RecordSize      SizeRange
	// Compressibility is the fraction of a generated payload that a codec can remove, or Letters.
	Compressibility float64
	// PayloadFile holds the records to send, in Options.PayloadFormat. It replaces RecordSize and Compressibility.
	PayloadFile string
	// MonotonicPayload is not an axis. It copies Options.PayloadMonotonic, which decides whether some axes apply.
	MonotonicPayload bool
	Keys             KeyDistribution
	KeyCount         int
	KeySkew          float64 // exponent of ZipfKeys
	KeySize          int     // minimum bytes in a key, or 0 for the shortest
	Headers          int     // per record
	HeaderSize       int     // bytes in each header's value
}

// Producer holds the settings of the producers.
type Producer struct {
	Acks         Acks
	Idempotence  bool
	Transactions bool

	Producers       int
	BatchSize       int
	Linger          time.Duration
	Compression     Compression
	MaxInFlight     int
	MaxRequestSize  int
	BufferMemory    int // for the whole process
	Retries         int
	RetryBackoff    time.Duration
	RequestTimeout  time.Duration
	DeliveryTimeout time.Duration

	TransactionTimeout time.Duration
	// A transaction ends after CommitRecords records if that is not 0, and otherwise after CommitInterval.
	CommitInterval time.Duration
	CommitRecords  int
	AbortRate      float64 // from 0 to 1
}

// Topic holds the settings of the topics that a trial creates.
type Topic struct {
	// ExistingTopic is not an axis. It is set if Options.Topic is, and the other fields then do not apply.
	ExistingTopic bool
	Topics        int
	// Partitions, ReplicationFactor and MinInSyncReplicas are 0 (auto) until the broker count is known.
	Partitions        int
	ReplicationFactor int
	MinInSyncReplicas int
	TopicConfig       map[string]string
}

// Consumer holds the settings of the consumers.
type Consumer struct {
	Groups                 int
	Members                int // per group
	Isolation              Isolation
	OffsetCommit           OffsetCommit
	FetchMinBytes          int
	FetchMaxWait           time.Duration
	MaxPartitionFetchBytes int
	PoisonRate             float64 // fraction of a transform's input that goes to the dead-letter topic
	GroupProtocol          GroupProtocol
	ProcessingTime         DurationRange // per record
	MaxPollRecords         int           // 0 is auto
	// MaxOutstanding limits the records that a closed loop has sent and its slowest group has not consumed. 0 is auto.
	MaxOutstanding int
	ClientRack     string
}

// Defaults returns the idempotent end-to-end row at rate max on three brokers. The producer and consumer
// settings are the defaults of the Java 4.x clients.
func Defaults() Settings {
	return Settings{
		Workload: EndToEnd,
		Traffic: Traffic{
			Arrivals: Steady, RecordSize: SizeRange{Min: 100, Max: 100}, Compressibility: 0.75,
			Keys: NoKeys, KeyCount: 10_000, KeySkew: 1.1, HeaderSize: 16,
		},
		Producer: Producer{
			Acks: AcksAll, Idempotence: true,
			Producers: 1, BatchSize: 16 * KiB, Linger: 5 * time.Millisecond, Compression: Uncompressed,
			MaxInFlight: 5, MaxRequestSize: MiB, BufferMemory: 32 * MiB,
			Retries: math.MaxInt32, RetryBackoff: 100 * time.Millisecond,
			RequestTimeout: 30 * time.Second, DeliveryTimeout: 2 * time.Minute,
			TransactionTimeout: time.Minute, CommitInterval: 100 * time.Millisecond,
		},
		Topic: Topic{Topics: 1, Partitions: 3, ReplicationFactor: 3, MinInSyncReplicas: 2},
		Consumer: Consumer{
			Groups: 1, Members: 1, Isolation: ReadUncommitted, OffsetCommit: CommitNever,
			FetchMinBytes: 1, FetchMaxWait: 500 * time.Millisecond, MaxPartitionFetchBytes: MiB, PoisonRate: 0.01,
			GroupProtocol: ClassicProtocol,
		},
		Fault: NoFault,
	}
}

// WithMaxRate returns the row that measures the peak throughput of s.
func (s Settings) WithMaxRate() Settings {
	s.Rate, s.Arrivals, s.Fault = Rate{}, Steady, NoFault
	s.RateProfile, s.ProfileDuration = nil, 0
	s.Workload = s.Workload.Descriptor().PeakWorkload
	return s
}

// WritesRecords reports whether a trial writes to the cluster, either as its load or to fill its own topic.
func (s Settings) WritesRecords() bool { return s.Workload.Descriptor().Produces || !s.ExistingTopic }

// Acks has the values of Kafka's wire protocol.
type Acks int16

// The values of --acks.
const (
	AcksNone   Acks = 0
	AcksLeader Acks = 1
	AcksAll    Acks = -1
)

// Letters is the Compressibility of kafka-producer-perf-test's payload: random uppercase letters, which gzip
// and zstd shrink by 40% and the other codecs not at all.
const Letters = -1

// Arrivals is the distribution of scheduled times at a paced rate.
type Arrivals string

// The values of --arrivals.
const (
	Steady  Arrivals = "steady"
	Poisson Arrivals = "poisson"
)

// KeyDistribution is the distribution from which keys are drawn.
type KeyDistribution string

// The values of --keys.
const (
	NoKeys      KeyDistribution = "none"
	UniformKeys KeyDistribution = "uniform"
	ZipfKeys    KeyDistribution = "zipf"
)

// MaxKeySkew is the largest Zipf exponent. It gives the most frequent key 99.9% of the records.
const MaxKeySkew = 10

// Compression names a codec.
type Compression string

// The values of --compression.
const (
	Uncompressed Compression = "none"
	Gzip         Compression = "gzip"
	Snappy       Compression = "snappy"
	LZ4          Compression = "lz4"
	Zstd         Compression = "zstd"
)

// Isolation is the consumers' isolation.level.
type Isolation string

// The values of --isolation.
const (
	ReadCommitted   Isolation = "read_committed"
	ReadUncommitted Isolation = "read_uncommitted"
)

// OffsetCommit is how consumers commit their offsets.
type OffsetCommit string

// The values of --offset-commit.
const (
	CommitNever     OffsetCommit = "none"
	CommitAuto      OffsetCommit = "auto"
	CommitSync      OffsetCommit = "sync"
	CommitAsync     OffsetCommit = "async"
	CommitPerRecord OffsetCommit = "per-record"
)
