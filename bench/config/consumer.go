package config

import "time"

// DurationRange is a duration, drawn uniformly from Min to Max inclusive.
type DurationRange struct{ Min, Max time.Duration }

// Mean returns the mean of the distribution.
func (r DurationRange) Mean() time.Duration { return (r.Min + r.Max) / 2 }

// GroupProtocol is how the members of a group divide its records.
type GroupProtocol string

// The values of --group-protocol.
const (
	ClassicProtocol  GroupProtocol = "classic"
	ConsumerProtocol GroupProtocol = "consumer" // KIP-848
	ShareProtocol    GroupProtocol = "share"    // KIP-932
)

// HasProcessingTime reports whether the consumers spend time on each record.
func (c Consumer) HasProcessingTime() bool { return c.ProcessingTime.Max > 0 }

// GetMaxPollRecords returns MaxPollRecords with auto resolved, or 0 if a poll returns every fetched record.
func (c Consumer) GetMaxPollRecords() int {
	const javaDefault = 500
	if c.MaxPollRecords == 0 && (c.HasProcessingTime() || c.GroupProtocol == ShareProtocol) {
		return javaDefault
	}
	return c.MaxPollRecords
}
