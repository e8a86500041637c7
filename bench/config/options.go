package config

import (
	"net/url"
	"time"
)

// Options holds the settings of a run that are not axes. Every trial has the same ones.
type Options struct {
	Bootstrap     []string
	CommandConfig string
	// Properties are client properties from the command line. They may be secret and are never saved.
	Properties map[string]string
	// SendBuffer and ReceiveBuffer are each socket's buffer sizes in bytes. At 0 the operating system sets them.
	SendBuffer, ReceiveBuffer int
	// Topic is an existing topic. Only the command line may name one for writing.
	Topic string
	// The prefixes apply to the names of the resources that a run creates, for clusters with prefixed ACLs.
	TopicPrefix, GroupPrefix, TransactionalIDPrefix string

	// BrokerMetrics comes only from the command line. It may hold credentials and is never saved.
	BrokerMetrics []*url.URL
	// IsBrokerMetricsOff starts the local cluster without its metrics agents.
	IsBrokerMetricsOff bool

	// KafkaVersion and BrokerConfig configure the local cluster. An empty KafkaVersion selects the default.
	KafkaVersion string
	BrokerConfig map[string]string

	// Modes, unless it is nil, restricts the combinations of the three mode axes.
	Modes []Mode

	// A trial lasts for NumRecords records if that is not 0, and otherwise for Warmup + Duration.
	Duration   time.Duration
	NumRecords int64
	// With NumRecords, the warm-up is the first WarmupRecords records and Warmup only enables priming.
	Warmup        time.Duration
	WarmupRecords int64
	Repeat        int
	Seed          uint64
	// Slice is the length of the slices in which rows take turns. It is 0 for an automatic choice, or SliceOff.
	Slice time.Duration
	// Precision, unless it is 0, adds rounds until every interval is within this fraction of its estimate.
	// MaxDuration, unless it is 0, limits the total time of the rounds.
	Precision   float64
	MaxDuration time.Duration

	// MaxRate caps all load, priming included. The zero value is no cap. It is never a percentage.
	MaxRate Rate
	// Peak is the rate in records/s that a percentage Rate refers to. It is 0 until it is given or measured.
	Peak float64
	// PayloadFormat is how a payload file is split into records. If it is empty, the loader detects it.
	PayloadFormat PayloadFormat
	// PayloadDelimiter is a regular expression that separates the records of a payload file.
	// If it is empty, each line is a record.
	PayloadDelimiter string
	// PayloadMonotonic makes each value the record's decimal index, as in kafka-producer-perf-test.
	PayloadMonotonic bool
	// FaultCommand and HealCommand come only from the command line. They may be secret and are never saved.
	FaultCommand, HealCommand string

	SLO         string
	Title, Note string
}

// HasExternalCluster reports whether the run targets an external cluster. CommandConfig is enough: a file without
// addresses must cause an error, not a run on the local cluster.
func (o Options) HasExternalCluster() bool { return len(o.Bootstrap) > 0 || o.CommandConfig != "" }

// PayloadFormat is how a payload file is split into records.
type PayloadFormat string

// The values of --payload-format.
const (
	// PayloadLines is one record per line, or per match of Options.PayloadDelimiter.
	PayloadLines PayloadFormat = "lines"
	// PayloadJSON is one record per JSON document, or per element of a JSON array.
	PayloadJSON PayloadFormat = "json"
	// PayloadBinary is the whole file as one record.
	PayloadBinary PayloadFormat = "binary"
)
