package result

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"ackbench/bench/config"
)

// Settings are a trial's axis values by flag name, in flag syntax. An axis that does not apply to the trial is
// absent. The accessors in this file are the only code that parses the values.
type Settings map[string]string

// Key returns a string that is equal for two Settings only if they are equal.
func (s Settings) Key() string { return fmt.Sprintf("%q", map[string]string(s)) }

// Workload returns --workload. Its Descriptor method gives the workload's capabilities.
func (s Settings) Workload() config.Workload { return config.Workload(s["workload"]) }

// GroupCount returns --groups, or 0 if the trial had no consumers.
func (s Settings) GroupCount() int {
	count, _ := strconv.Atoi(s["groups"])
	return count
}

// GroupProtocol returns --group-protocol.
func (s Settings) GroupProtocol() config.GroupProtocol {
	return cmp.Or(config.GroupProtocol(s["group-protocol"]), config.ClassicProtocol)
}

// IsKeyed reports whether the records had keys.
func (s Settings) IsKeyed() bool {
	return cmp.Or(config.KeyDistribution(s["keys"]), config.NoKeys) != config.NoKeys
}

// HasFault reports whether --fault named a fault.
func (s Settings) HasFault() bool { return config.Fault(s["fault"]).IsSet() }

// RateProfileKey identifies --rate-profile and its time compression. It is empty at a constant rate.
func (s Settings) RateProfileKey() string {
	return strings.TrimSpace(s["rate-profile"] + " " + s["profile-duration"])
}

// HasProducerSettings is false for a trial that only consumed an existing topic.
func (s Settings) HasProducerSettings() bool { return s["acks"] != "" }

// RateText returns --rate for display, such as "max", "50%" or "10k".
func (s Settings) RateText() string { return s["rate"] }

// RateFraction returns 0.5 for --rate 50%, and 0 if the rate is not a percentage.
func (s Settings) RateFraction() float64 {
	number, isPercentage := strings.CutSuffix(s.RateText(), "%")
	percentage, err := strconv.ParseFloat(number, 64)
	if !isPercentage || err != nil {
		return 0
	}
	return percentage / 100
}

// HasRecordRate reports whether --rate is a number of records/s, which is written without a unit.
func (s Settings) HasRecordRate() bool {
	_, err := strconv.ParseFloat(strings.TrimRight(s.RateText(), "kM"), 64)
	return err == nil
}

// BatchSize returns --batch-size in bytes, or 0 if it does not apply.
func (t *Trial) BatchSize() int { return int(t.Numbers["batch-size"]) }

// MeanProcessingTime returns the mean of --processing-time.
func (t *Trial) MeanProcessingTime() time.Duration {
	return time.Duration(t.Numbers["processing-time"] * float64(time.Millisecond))
}

// CountMembers returns --members times the number of shards, each of which has its own groups.
func (t *Trial) CountMembers() int { return int(t.Numbers["members"]) * max(len(t.Shards), 1) }

// MinInSyncReplicas returns the topic's min.insync.replicas or, if the topic's configuration could not be
// described, --min-insync-replicas. It returns 0 if neither is known.
func (t *Trial) MinInSyncReplicas() int {
	count, _ := strconv.Atoi(cmp.Or(t.Topic.Config["min.insync.replicas"], t.Settings["min-insync-replicas"]))
	return count
}

// RepeatCount returns --repeat, or 0 if the run did not save it.
func (r *Run) RepeatCount() int {
	count, _ := strconv.Atoi(r.Options["repeat"])
	return count
}
