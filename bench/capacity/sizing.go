package capacity

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

const (
	// maxDiskUtilization is the fraction of a disk that the log may use.
	maxDiskUtilization = 0.7
	// minSustainedDuration is the trial length that exhausts the page cache and most burst credits.
	minSustainedDuration = 30 * time.Minute
	// maxBrokerImbalance is the busiest broker's record count over the mean, above which the mean is not
	// representative.
	maxBrokerImbalance = 1.25
)

// Demand is the load that a cluster is planned for.
type Demand struct {
	// Target is in records/s or bytes/s.
	Target config.Rate
	// Profile is the shape of the load, whose peak is Target. It is empty for a constant load.
	Profile   config.RateProfile
	Retention time.Duration
	// Headroom is the fraction of capacity to leave unused.
	Headroom float64
}

// SizeCluster compares a capacity of the run with a demand. It returns nil if no rate met the latency target, since
// more brokers would not change that.
func SizeCluster(c result.Capacity, run *result.Run, d Demand) *result.Sizing {
	i := slices.IndexFunc(run.Trials, func(t result.Trial) bool { return slices.Contains(c.Trials, t.Number) })
	if c.RecordsPerSec == 0 || i < 0 {
		return nil
	}
	t, cluster := &run.Trials[i], run.GetCluster(run.Trials[i].Settings)
	brokers := len(cluster.Brokers)
	target := d.Target.Records + d.Target.Bytes/max(meanRecordSize(t), 1)
	s := &result.Sizing{
		TargetRecordsPerSec: target, Headroom: d.Headroom, RetentionSeconds: d.Retention.Seconds(),
		Margin: c.RecordsPerSec/target - 1, WireBytesPerRecord: bytesPerRecord(t, t.Throughput.WireBytesPerSec), Method: describeMethod(d),
	}
	note := func(format string, args ...any) { s.Notes = append(s.Notes, fmt.Sprintf(format, args...)) }
	fit := func(capacity float64) result.Fit {
		switch {
		case target <= (1-d.Headroom)*capacity:
			return result.Fits
		case target <= capacity:
			return result.FitsTightly
		case c.IsLowerBound:
			return result.MayFit
		}
		return result.DoesNotFit
	}
	perBroker, replicas := c.RecordsPerSec/float64(brokers), t.Topic.ReplicationFactor
	s.Fit, s.FitWithOneBrokerDown = fit(c.RecordsPerSec), fit(c.RecordsPerSec-perBroker)
	if required := countRequiredReplicas(t); replicas <= required {
		s.FitWithOneBrokerDown = result.DoesNotFit
		note("With a replication factor of %d, of which a write needs %d, losing a broker stops some partitions however many brokers there are.", replicas, required)
	}

	if reason := explainMissingCounts(c, t, cluster, target/(1-d.Headroom)); reason != "" {
		omitted := "brokers or partitions"
		if t.MeanProcessingTime() > 0 { // sizeConsumers gives partitions
			omitted = "brokers"
		}
		note("No count of %s is given: %s.", omitted, reason)
	} else {
		scaleFactor := target / ((1 - d.Headroom) * c.RecordsPerSec)
		s.Brokers = roundUpToMultiple(max(replicas, ceil(scaleFactor*float64(brokers))+1), countRacks(cluster))
		s.Partitions = roundUpToMultiple(ceil(scaleFactor*float64(t.Topic.Partitions)), s.Brokers)
		if s.Provisional = t.MeasuredSeconds < minSustainedDuration.Seconds(); s.Provisional {
			note("The counts are provisional: trials of %.0f s may not exhaust the page cache and burst credits. To confirm them, run again with --confirm %.0fm.", t.MeasuredSeconds, minSustainedDuration.Minutes())
		}
		if c.IsLowerBound {
			note("Where the capacity is only a lower bound, the counts are upper bounds.")
		}
	}
	sizeConsumers(s, t)

	groups := 0
	if t.Latency.EndToEnd == nil {
		note("No records were consumed, so neither the capacity nor the network figures include consumers.")
	} else {
		groups = max(t.Settings.GroupCount(), 1)
	}
	if t.Settings.Workload().Descriptor().Transforms {
		note("The disk and network figures are for the output alone. The input topic needs about as much again.")
	}
	if len(d.Profile) > 0 {
		s.MeanRecordsPerSec = target * d.Profile.ComputeMeanFraction()
		note("The target is the peak of --rate-profile. The disk is sized for its mean of %.0f records/s, which replaces T in that formula.", s.MeanRecordsPerSec)
	}
	n := cmp.Or(s.Brokers, brokers)
	bytesPerSecPerBroker := target * s.WireBytesPerRecord / float64(n)
	s.PerBroker = result.PerBroker{
		BrokerCount: n, DiskBytes: d.Profile.ComputeMeanFraction() * bytesPerSecPerBroker * float64(replicas) * d.Retention.Seconds() / maxDiskUtilization,
		InBytesPerSec: bytesPerSecPerBroker * float64(replicas), OutBytesPerSec: bytesPerSecPerBroker * float64(replicas-1+groups),
	}
	if cost := t.ComputeBrokerCost(); cost.CPUSeconds > 0 {
		s.PerBroker.CPUCores = target * cost.CPUSeconds / 1e6 / float64(n)
		s.Method = slices.Insert(s.Method, len(s.Method)-1,
			"Busy cores of each broker = T u / n, where u is the brokers' CPU time per record at the capacity. A lower rate makes smaller batches, which raises u.")
	}
	return s
}

func describeMethod(d Demand) []string {
	usable := strconv.FormatFloat(1-d.Headroom, 'g', 4, 64)
	return []string{
		"T is the target, C the capacity measured on N brokers and P partitions, r the replication factor, g the consumer groups and w the wire bytes of a record.",
		fmt.Sprintf("Sustains the target: yes if T <= %s C, and tight if T <= C. With one broker down, C becomes C (N - 1) / N.", usable),
		fmt.Sprintf("Brokers n = max(r, ceil(N T / (%[1]s C)) + 1 spare), rounded up to fill the racks. Partitions of each topic = P T / (%[1]s C), rounded up to a multiple of n.", usable),
		fmt.Sprintf("Each of n brokers (N without a count): disk = T w r x %v hours / %v / n; network in = T w r / n; network out = T w (r - 1 + g) / n.",
			strconv.FormatFloat(d.Retention.Hours(), 'g', 6, 64), maxDiskUtilization),
		"This assumes brokers like those measured, load spread evenly, capacity that grows linearly with brokers, producers and partitions, " +
			"records that compress as the test's did, consumers that need only --processing-time, and a constant T. It excludes re-replicating a lost broker's data.",
	}
}

// countRequiredReplicas returns how many replicas a partition needs for the trial's records to be produced and
// consumed. Kafka 4 does not advance the high watermark below min.insync.replicas, whatever the acks.
func countRequiredReplicas(t *result.Trial) int {
	if t.Latency.EndToEnd == nil && (t.Mode == config.ModeAcksNone || t.Mode == config.ModeAcksLeader) {
		return 1
	}
	return max(t.MinInSyncReplicas(), 1)
}

// explainMissingCounts says why the trial does not determine the capacity per broker, or returns "" if it does.
func explainMissingCounts(c result.Capacity, t *result.Trial, cluster result.Cluster, requiredCapacity float64) string {
	hosts := map[string]bool{}
	for _, b := range cluster.Brokers {
		host, _, _ := net.SplitHostPort(b.Address)
		hosts[host] = true
	}
	switch {
	case hasTooFewMembers(t, requiredCapacity):
		return "the consumers limit the capacity; search again with the members and partitions that they need"
	case cluster.Local || cluster.SharesMachine:
		return "the brokers shared one machine with the generator; measure a cluster like the one planned, with -b"
	case len(hosts) < len(cluster.Brokers):
		return "some brokers have the same host name, so they may share a machine"
	case c.Limit == result.QuotaLimit:
		return "the capacity is a quota's, not the brokers'"
	case maxBrokerFraction(t)*float64(len(cluster.Brokers)) > maxBrokerImbalance:
		return fmt.Sprintf("one of the %d brokers took %.0f%% of the records; spread the keys and leaders evenly, with a multiple of %[1]d for --partitions",
			len(cluster.Brokers), 100*maxBrokerFraction(t))
	}
	return ""
}

func maxBrokerFraction(t *result.Trial) float64 {
	var maximum, total int64
	if t.Wire != nil {
		for _, b := range t.Wire.Brokers {
			maximum, total = max(maximum, b.Records), total+b.Records
		}
	}
	return float64(maximum) / float64(max(total, 1))
}

func countRacks(cluster result.Cluster) int {
	named := map[string]bool{}
	for _, b := range cluster.Brokers {
		named[b.Rack] = true
	}
	return len(named)
}

// ceil rounds up, ignoring floating-point error that would add a broker.
func ceil(x float64) int { return int(math.Ceil(x * (1 - 1e-12))) }

func roundUpToMultiple(n, of int) int { return (n + of - 1) / of * of }
