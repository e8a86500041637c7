package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// MergeMode says how the trials that Merge combines are related in time.
type MergeMode int

const (
	// Concurrent trials ran at the same time, one on each shard. Rates add up, and durations overlap.
	Concurrent MergeMode = iota
	// Sequential trials ran one after another, as repeats do. Durations add up.
	Sequential
)

// Merge combines one or more trials with equal settings, and does not modify them. It adds counts and merges
// histograms, so the percentiles are those of all records. Throughput is the total over the merged duration.
// A histogram that cannot be decoded leaves its field nil, and is reported in the error; the other fields are valid.
// ClusterStages and Bottleneck are nil, to be derived from the merged trial. So is Slicing: slices are paired only
// within one group, and sharded trials have none.
func Merge(mode MergeMode, trials []*Trial) (Trial, error) {
	first := trials[0]
	merged := Trial{
		Round: first.Round, Started: first.Started, Mode: first.Mode, Settings: first.Settings, Numbers: first.Numbers, Search: first.Search,
		WarmupSeconds: first.WarmupSeconds, Topic: first.Topic, Guarantee: first.Guarantee, RecordIDLocation: first.RecordIDLocation,
		TransactionProtocol: first.TransactionProtocol, Stream: first.Stream, Generator: Generator{IsShared: first.Generator.IsShared},
	}
	for _, t := range trials {
		merged.MeasuredSeconds = mode.mergeSeconds(merged.MeasuredSeconds, t.MeasuredSeconds)
		merged.Throughput.Seconds = mode.mergeSeconds(merged.Throughput.Seconds, t.Throughput.Seconds)
		merged.Saturated = merged.Saturated || t.Saturated
		merged.Records.Add(t.Records)
		merged.Audit = AddAudit(merged.Audit, t.Audit)
		merged.Wire = mode.mergeWire(merged.Wire, t.Wire, first.Topic.Existing)
		merged.Consumption = mode.mergeConsumption(merged.Consumption, t.Consumption)
		merged.CatchUp = mode.mergeCatchUp(merged.CatchUp, t.CatchUp)
		merged.BrokerMetrics = mode.mergeBrokerMetrics(merged.BrokerMetrics, t.BrokerMetrics)
		merged.Probes = mergeProbes(merged.Probes, t.Probes)
		merged.Generator.CPUSeconds += t.Generator.CPUSeconds
		merged.Generator.MachineUtilization = max(merged.Generator.MachineUtilization, t.Generator.MachineUtilization)
		merged.Generator.ResidentBytes = max(merged.Generator.ResidentBytes, t.Generator.ResidentBytes)
	}
	for _, t := range trials {
		// Weight each rate by its duration: a shard that finished early sent nothing for the rest of the trial.
		weight := t.Throughput.Seconds / cmp.Or(merged.Throughput.Seconds, 1)
		merged.Throughput.RecordsPerSec += weight * t.Throughput.RecordsPerSec
		merged.Throughput.BytesPerSec += weight * t.Throughput.BytesPerSec
		merged.Throughput.WireBytesPerSec += weight * t.Throughput.WireBytesPerSec
		if t.Consumption != nil {
			merged.Consumption.ProcessedPerSec += weight * t.Consumption.ProcessedPerSec
		}
	}
	var err error
	merged.RateProfile, err = mode.mergeProfiles(trials)
	err = errors.Join(err, mergeHistogramFields(merged.histogramFields(), trials, (*Trial).histogramFields))
	if mode == Concurrent {
		merged.mergeShards(trials)
	} else {
		merged.mergeRepeats(trials)
	}
	return merged, err
}

func (mode MergeMode) mergeSeconds(a, b float64) float64 {
	if mode == Concurrent {
		return max(a, b)
	}
	return a + b
}

// mergeWire adds w to sum and returns it, with the higher partition skew. Either may be nil.
func (mode MergeMode) mergeWire(sum, w *Wire, isExistingTopic bool) *Wire {
	if w == nil {
		return sum
	}
	sum = cmp.Or(sum, &Wire{})
	sum.Seconds = mode.mergeSeconds(sum.Seconds, w.Seconds)
	sum.ThrottleSeconds = mode.mergeSeconds(sum.ThrottleSeconds, w.ThrottleSeconds)
	sum.Requests += w.Requests
	sum.Batches += w.Batches
	sum.Records += w.Records
	sum.LogicalBytes += w.LogicalBytes
	sum.WireBytes += w.WireBytes
	sum.EpochBumps += w.EpochBumps
	sum.Transactions += w.Transactions
	sum.PartitionSkew = max(sum.PartitionSkew, w.PartitionSkew)
	sum.Retries, sum.Errors = AddCounts(sum.Retries, w.Retries), AddCounts(sum.Errors, w.Errors)
	for _, b := range w.Brokers {
		index, found := slices.BinarySearchFunc(sum.Brokers, b.ID, func(s BrokerLoad, id int32) int { return cmp.Compare(s.ID, id) })
		if !found {
			sum.Brokers = slices.Insert(sum.Brokers, index, BrokerLoad{ID: b.ID})
		}
		s := &sum.Brokers[index]
		s.MeanMillis = (s.MeanMillis*float64(s.Requests) + b.MeanMillis*float64(b.Requests)) / float64(max(s.Requests+b.Requests, 1))
		s.Requests += b.Requests
		s.Records += b.Records
		if mode == Concurrent && !isExistingTopic { // each shard has its own topic
			s.LeaderCount += b.LeaderCount
		} else {
			s.LeaderCount = max(s.LeaderCount, b.LeaderCount)
		}
	}
	return sum
}

func (mode MergeMode) mergeConsumption(sum, c *Consumption) *Consumption {
	if c == nil {
		return sum
	}
	sum = cmp.Or(sum, &Consumption{})
	sum.Records += c.Records
	sum.Redelivered += c.Redelivered
	sum.DeadLetters += c.DeadLetters
	sum.FetchedBytes += c.FetchedBytes
	sum.FollowerBytes += c.FollowerBytes
	sum.GroupProtocol = c.GroupProtocol
	sum.JoinSeconds = mode.mergeSeconds(sum.JoinSeconds, c.JoinSeconds)
	return sum
}

func (mode MergeMode) mergeCatchUp(sum, c *CatchUp) *CatchUp {
	if c == nil {
		return sum
	}
	sum = cmp.Or(sum, &CatchUp{Drained: true})
	sum.BacklogRecords += c.BacklogRecords
	sum.Drained = sum.Drained && c.Drained
	sum.DrainSeconds = mode.mergeSeconds(sum.DrainSeconds, c.DrainSeconds)
	return sum
}

// histogramFields returns pointers to the histograms that Merge combines. The optional ones are last.
func (t *Trial) histogramFields() []**Histogram {
	l := &t.Latency
	fields := []**Histogram{&l.Ack, &l.EndToEnd, &l.Commit, &l.TransactionOpen, &l.CommitPeriod, &l.Lateness, &l.Poll}
	if t.CatchUp != nil {
		fields = append(fields, &t.CatchUp.AckBefore, &t.CatchUp.AckDuring)
	}
	return fields
}

// mergeHistogramFields sets each of fields to the merged histograms that listFields returns at its index.
func mergeHistogramFields(fields []**Histogram, trials []*Trial, listFields func(*Trial) []**Histogram) error {
	parts, errs := make([][]*Histogram, len(fields)), make([]error, len(fields))
	for _, part := range trials {
		for i, field := range listFields(part) {
			parts[i] = append(parts[i], *field)
		}
	}
	for i, field := range fields {
		*field, errs[i] = MergeHistograms(parts[i]...)
	}
	return errors.Join(errs...)
}

// mergeRepeats sets the fields that are specific to Sequential.
func (t *Trial) mergeRepeats(repeats []*Trial) {
	var offeredRates, cores []float64
	var stages []*Stages
	lostCount := int64(0)
	for _, repeat := range repeats {
		offeredRates, cores = append(offeredRates, repeat.OfferedRate), append(cores, repeat.Generator.Cores)
		t.Warnings = append(t.Warnings, repeat.Warnings...)
		lostCount += repeat.CountLost()
		if repeat.Stages != nil {
			stages = append(stages, repeat.Stages)
		}
	}
	t.OfferedRate, t.Stages = computeMedian(offeredRates), averageStages(stages)
	t.Generator.Cores, t.Generator.CoresAvailable = computeMedian(cores), repeats[0].Generator.CoresAvailable
	if t.Audit != nil {
		t.Audit.Lost = lostCount // the end offsets also show a loss that an unfinished audit missed
	}
}

// computeMedian sorts values, which must not be empty.
func computeMedian(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// mergeShards sets the fields that are specific to Concurrent.
func (t *Trial) mergeShards(shards []*Trial) {
	t.Fault = shards[0].Fault // faults are injected only in a run with one shard
	stageSums, hasStages := StageSums{}, true
	for i, shard := range shards {
		t.Shards = append(t.Shards, Shard{Records: shard.Records, RecordsPerSec: shard.Throughput.RecordsPerSec, Generator: shard.Generator})
		t.OfferedRate += shard.OfferedRate
		t.Generator.Cores += shard.Generator.Cores
		t.Generator.CoresAvailable += shard.Generator.CoresAvailable
		if i > 0 && !shard.Topic.Existing {
			t.Topic.Partitions += shard.Topic.Partitions
		}
		if hasStages = hasStages && shard.Stages != nil; hasStages {
			for bucket, sum := range shard.Stages.Sums {
				stageSums.Add(bucket, sum)
			}
		}
	}
	if hasStages {
		t.Stages = stageSums.Stages()
	}
	// Round to 12 significant digits. A sum such as 7 * (rate/7) can be slightly below rate, which the capacity
	// search would interpret as the --max-rate limit.
	t.OfferedRate, _ = strconv.ParseFloat(strconv.FormatFloat(t.OfferedRate, 'e', 11, 64), 64)
	t.Warnings = mergeShardWarnings(shards, t.Latency.Primary())
}

// mergeShardWarnings keeps the first of the warnings with equal GroupKey, and prefixes it with its shard's index.
func mergeShardWarnings(shards []*Trial, latency *Histogram) []Warning {
	hasEnoughSamples := latency != nil && latency.Count >= RequiredSampleCount(99)
	warnings, shardIndexes := []Warning{}, map[string][]int{}
	for i, shard := range shards {
		for _, w := range shard.Warnings {
			if w.Kind == FewSamples && shard.Latency.Primary() != nil && hasEnoughSamples {
				continue
			}
			key := w.GroupKey()
			if shardIndexes[key] = append(shardIndexes[key], i); len(shardIndexes[key]) == 1 {
				warnings = append(warnings, w)
			}
		}
	}
	for i, w := range warnings {
		if indexes := shardIndexes[w.GroupKey()]; len(indexes) > 1 {
			warnings[i].Message = fmt.Sprintf("Shard %d (and %d more): %s", indexes[0], len(indexes)-1, w.Message)
		} else if len(shards) > 1 {
			warnings[i].Message = fmt.Sprintf("Shard %d: %s", indexes[0], w.Message)
		}
	}
	return warnings
}
