package result

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// BrokerMetrics is what the brokers' metrics endpoints reported for a trial's measured time. It includes the work
// that the brokers did for other clients.
type BrokerMetrics struct {
	// Brokers is sorted by id, and omits a broker whose metrics could not be read.
	Brokers []BrokerUsage `json:"brokers"`
	// BrokerCount is the number of brokers in the cluster.
	BrokerCount int `json:"broker_count"`
	// Seconds is the real time of the trial's measured slices, each until its last record was consumed.
	Seconds float64 `json:"seconds"`
	// IsShared is set if other streams ran at the same time. The figures then belong to all of them together.
	IsShared bool `json:"shared,omitempty"`
	// Notes are sentences that say which figures are missing, and why.
	Notes []string `json:"notes,omitempty"`
}

// BrokerUsage is the increase of one broker's counters.
type BrokerUsage struct {
	ID int32 `json:"id"`
	// Seconds is the part of BrokerMetrics.Seconds that Counters covers. It is less if a read failed.
	Seconds  float64        `json:"seconds"`
	Counters BrokerCounters `json:"counters"`
	// GC lists the intervals with the most GC time, in order.
	GC []GCInterval `json:"gc,omitempty"`
}

// GCInterval is the time between two reads of a broker's metrics: a slice, or about a second.
type GCInterval struct {
	// Ended is wall-clock time, as in ProbeDelay, and Seconds is the interval's length.
	Ended   time.Time `json:"ended"`
	Seconds float64   `json:"seconds"`
	// Millis is the total length of the GC pauses that ended in the interval.
	Millis float64 `json:"gc_ms"`
}

// maxGCIntervals bounds BrokerUsage.GC, however long the trial.
const maxGCIntervals = 200

// BrokerCounters lacks the counters that an endpoint does not expose.
type BrokerCounters map[BrokerCounter]float64

// BrokerCounter names a cumulative quantity of a broker.
type BrokerCounter string

// The counters. Those from RequestQueueMillis to ThrottleMillis are sums over the ProduceRequests.
const (
	ProduceRequests     BrokerCounter = "produce_requests"
	RequestQueueMillis  BrokerCounter = "request_queue_ms"
	LocalMillis         BrokerCounter = "local_ms"
	RemoteMillis        BrokerCounter = "remote_ms"
	ResponseQueueMillis BrokerCounter = "response_queue_ms"
	ResponseSendMillis  BrokerCounter = "response_send_ms"
	ThrottleMillis      BrokerCounter = "throttle_ms"
	// HandlerIdleSeconds and NetworkIdleSeconds are means over the threads of a pool.
	HandlerIdleSeconds BrokerCounter = "handler_idle_seconds"
	NetworkIdleSeconds BrokerCounter = "network_idle_seconds"
	CPUSeconds         BrokerCounter = "cpu_seconds"
	// GCMillis excludes the cycles that run concurrently with the application.
	GCMillis    BrokerCounter = "gc_ms"
	Flushes     BrokerCounter = "flushes"
	FlushMillis BrokerCounter = "flush_ms"
	ISRShrinks  BrokerCounter = "isr_shrinks"
	// BytesIn and BytesOut count the clients' record batches, and ReplicationBytesIn those that a follower fetched.
	BytesIn            BrokerCounter = "bytes_in"
	BytesOut           BrokerCounter = "bytes_out"
	ReplicationBytesIn BrokerCounter = "replication_bytes_in"
)

// Add extends u by the time of more. It keeps only the counters that both have, so that all cover u.Seconds.
func (u *BrokerUsage) Add(more BrokerUsage) {
	for u.GC = append(u.GC, more.GC...); len(u.GC) > maxGCIntervals; {
		index := slices.Index(u.GC, slices.MinFunc(u.GC, func(a, b GCInterval) int { return cmp.Compare(a.Millis, b.Millis) }))
		u.GC = slices.Delete(u.GC, index, index+1)
	}
	if u.Seconds += more.Seconds; u.Counters == nil {
		u.Counters = maps.Clone(more.Counters)
		return
	}
	for counter := range u.Counters {
		if increase, ok := more.Counters[counter]; ok {
			u.Counters[counter] += increase
		} else {
			delete(u.Counters, counter)
		}
	}
}

// GetRate returns the increase of counter per second, and false if u lacks it.
func (u BrokerUsage) GetRate(counter BrokerCounter) (float64, bool) {
	increase, ok := u.Counters[counter]
	if !ok || u.Seconds <= 0 {
		return 0, false
	}
	return increase / u.Seconds, true
}

// FindBroker returns the usage of a broker, which has no counters if m is nil or lacks that id.
func (m *BrokerMetrics) FindBroker(id int32) BrokerUsage {
	if m != nil {
		if index, found := m.searchBroker(id); found {
			return m.Brokers[index]
		}
	}
	return BrokerUsage{ID: id}
}

func (m *BrokerMetrics) searchBroker(id int32) (int, bool) {
	return slices.BinarySearchFunc(m.Brokers, id, func(u BrokerUsage, id int32) int { return cmp.Compare(u.ID, id) })
}

// BrokerCost is what all brokers together spent on a million records. A field is 0 if it is unknown.
type BrokerCost struct {
	CPUSeconds float64 `json:"cpu_seconds_per_million_records,omitzero"`
	// BytesIn is what the brokers appended to their logs, and BytesOut what they sent. Both include replication.
	BytesIn  float64 `json:"bytes_in_per_million_records,omitzero"`
	BytesOut float64 `json:"bytes_out_per_million_records,omitzero"`
}

// MinBrokerCoverage is the fraction of a trial that each broker's counters must cover for a BrokerCost.
const MinBrokerCoverage = 0.75

// ComputeBrokerCost divides the brokers' usage by the records that t's throughput counts. It returns the zero value
// unless t produced records, and every broker's usage is known and is t's alone.
func (t *Trial) ComputeBrokerCost() BrokerCost {
	m, millions := t.BrokerMetrics, t.Throughput.RecordsPerSec*t.Throughput.Seconds/1e6
	if m == nil || m.IsShared || len(m.Brokers) < m.BrokerCount || t.Wire == nil || millions <= 0 {
		return BrokerCost{}
	}
	sumCounters := func(counters ...BrokerCounter) (total float64) {
		for _, usage := range m.Brokers {
			for _, counter := range counters {
				increase, ok := usage.Counters[counter]
				if !ok || usage.Seconds <= MinBrokerCoverage*m.Seconds {
					return 0
				}
				total += increase * max(m.Seconds/usage.Seconds, 1) / millions // the reads themselves make usage.Seconds longer
			}
		}
		return total
	}
	return BrokerCost{sumCounters(CPUSeconds), sumCounters(BytesIn, ReplicationBytesIn), sumCounters(BytesOut, ReplicationBytesIn)}
}

// mergeBrokerMetrics adds m to sum and returns it. Either may be nil. Shards observe the same brokers at the same
// time, so only the first counts.
func (mode MergeMode) mergeBrokerMetrics(sum, m *BrokerMetrics) *BrokerMetrics {
	if m == nil || mode == Concurrent {
		return cmp.Or(sum, m)
	}
	sum = cmp.Or(sum, &BrokerMetrics{})
	sum.Seconds += m.Seconds
	sum.BrokerCount, sum.IsShared = max(sum.BrokerCount, m.BrokerCount), sum.IsShared || m.IsShared
	sum.Notes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sum.Notes, m.Notes))))
	for _, usage := range m.Brokers {
		index, found := sum.searchBroker(usage.ID)
		if !found {
			sum.Brokers = slices.Insert(sum.Brokers, index, BrokerUsage{ID: usage.ID})
		}
		sum.Brokers[index].Add(usage)
	}
	return sum
}
