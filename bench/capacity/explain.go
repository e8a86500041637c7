package capacity

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// buildCapacity converts the search result to the saved format.
func (s *search) buildCapacity(a searchResult, row config.Settings) result.Capacity {
	c := a.describeLimit(row, s.SLO)
	if a.interval.HasBounds() {
		c.Interval = &result.CapacityInterval{Estimate: a.interval.Estimate, Low: a.interval.Low, High: a.interval.High}
	}
	const advice = " To search for longer, set --max-duration."
	switch c.IsNoisy = a.isNoisy(); {
	case len(a.passes) == 0 && a.isOutOfTime:
		c.Limit, c.IsLowerBound, c.Trials = result.TimeLimit, true, []int{s.history[0].trial.Number}
		c.Reason = fmt.Sprintf("The time limit ended the search before a rate was found that meets the target, for which a trial needs %s records.%s",
			formatRate(s.requiredRecordCount), advice)
	case a.failure == nil && c.RecordsPerSec < s.maxRecordRate:
		c.Limit, c.Reason = result.TimeLimit, "The time limit ended the search before any higher rate failed."+advice
	case a.isOutOfTime:
		c.Reason += " The time limit ended the search before this rate was fully confirmed." + advice
	case c.IsNoisy:
		c.Reason += " The interval was still wide at the time limit, so the capacity is approximate, and the clients were not scaled up." + advice
	}
	if a.outlier != nil {
		c.Reason += fmt.Sprintf(" In one of the %d trials at the capacity, %s. It was treated as noise, and counts only in the chart of latency against load.",
			len(a.passes)+1, a.outlier.description)
	}
	s.describeScenario(&c, a)
	return c
}

func (a searchResult) describeLimit(row config.Settings, slo result.SLO) result.Capacity {
	c := result.Capacity{Mode: row.Mode(), Settings: RowKey(row), Trials: []int{}}
	for _, o := range a.passes {
		c.RecordsPerSec, c.Trials = o.offeredRate, append(c.Trials, o.trial.Number)
		c.BytesPerSec = o.offeredRate * meanRecordSize(o.trial)
	}
	f := a.failure
	if f == nil {
		c.Limit, c.IsLowerBound = result.MaxRateLimit, true
		c.Reason = "The target was met at --max-rate. Raise that to find the limit."
		return c
	}
	c.FailedAt, c.Limit = f.offeredRate, f.limit
	description := fmt.Sprintf("At %s records/s %s.", formatRate(f.offeredRate), f.description)
	scaledFlags := formatScaledFlags(row, countScaledMembers(row, *f))
	switch busy := f.findCPUBoundGenerator(); {
	case len(a.passes) == 0:
		if f.trial != nil {
			c.Trials = []int{f.trial.Number}
		}
		description = fmt.Sprintf("Even at %s records/s, the lowest rate tried, %s.", formatRate(f.offeredRate), f.description)
		if floor := a.floor; floor != nil {
			description = fmt.Sprintf("Latency does not depend on load: from %s to %s records/s, %s was %.1f ms (%.1f to %.1f).",
				formatRate(floor.minRate), formatRate(floor.maxRate), floor.condition.Name(), floor.millis.Estimate, floor.millis.Low, floor.millis.High)
		}
		c.Reason = "No rate meets the target. " + description + explainLatencyFloor(*f, row, slo)
	case f.limit == result.QuotaLimit:
		c.Reason = description + " Raise the client's quota to measure higher rates."
	case busy != nil:
		c.Limit, c.IsLowerBound = result.ClientLimit, true
		c.Reason = fmt.Sprintf("At %s records/s ackbench itself kept %.1f of its %d cores busy. Run it on more cores to measure higher rates.",
			formatRate(f.offeredRate), busy.Cores, busy.CoresAvailable)
	case a.scaledPass != nil:
		if c.IsLowerBound = true; c.Limit != result.ConsumerLimit {
			c.Limit = result.ClientLimit
		}
		c.Reason = fmt.Sprintf("At %s records/s these clients missed the target, but scaled-up clients met it at %s. To measure higher rates, search with %s.",
			formatRate(f.offeredRate), formatRate(a.scaledPass.offeredRate), scaledFlags)
	case a.isNoisy(), row.Stream.Name != "":
		c.Reason = description
	case a.isScalingPending:
		c.Reason = fmt.Sprintf("%s The retry with %s did not finish, so the client may be the limit.", description, scaledFlags)
	default:
		c.Reason = fmt.Sprintf("%s A retry with %s also failed.", description, scaledFlags)
	}
	return c
}

// buildBracket returns the highest rate that is likely to pass, or else that has passed, and the failure above it.
func (s *search) buildBracket() (b result.Bracket) {
	b.PassedAt = cmp.Or(s.findHighestPass(0.5), s.findHighestPass(0))
	if failure := s.findFailureAbove(b.PassedAt); failure != nil {
		b.FailedAt = failure.offeredRate
	}
	return b
}

// summarizeProgress returns the outcome of the last trial and the bracket, in a few words.
func (s *search) summarizeProgress(b result.Bracket) string {
	last := s.history[len(s.history)-1]
	if last.phase == result.MeasuringPeak {
		return "peak " + formatRate(s.peak)
	}
	verdict := "passed"
	if !last.passed() {
		verdict = fmt.Sprintf("failed (%s)", last.limit)
	}
	return fmt.Sprintf("%s %s, capacity %s", formatRate(last.offeredRate), verdict, b.FormatRange(formatRate))
}

func formatScaledFlags(row config.Settings, members int) string {
	scaled := scaleClients(row, members)
	flags := fmt.Sprintf("--producers %d", scaled.Producers)
	if scaled.Partitions != row.Partitions {
		flags += fmt.Sprintf(" --partitions %d", scaled.Partitions)
	}
	if scaled.Members != row.Members {
		flags += fmt.Sprintf(" --members %d", scaled.Members)
	}
	return flags
}

// explainLatencyFloor says why latency stays above the SLO at any rate. The result is empty, or starts with a space.
func explainLatencyFloor(f outcome, row config.Settings, slo result.SLO) string {
	if f.limit != result.LatencyLimit || row.Stream.Name != "" && !slices.Equal(f.failingStreams, []string{row.Stream.Name}) {
		return ""
	}
	// Records are scheduled uniformly over a wait, so the wait adds P% of its length to percentile P.
	violatesSLO := func(wait time.Duration) bool {
		return slices.ContainsFunc(slo, func(c result.Condition) bool { return wait.Seconds()*c.Percentile/100 >= c.Limit.Seconds() })
	}
	row.Rate = config.Rate{Records: f.offeredRate}
	switch wait := transactionDuration(row); {
	case violatesSLO(wait) && row.CommitRecords > 0:
		return fmt.Sprintf(" A record waits for its transaction to reach %d records: lower --commit-records, or relax the target.", row.CommitRecords)
	case violatesSLO(wait):
		return fmt.Sprintf(" A record waits up to the commit interval of %v for its commit: lower --commit-interval, or relax the target.", wait)
	case violatesSLO(row.Linger):
		return fmt.Sprintf(" A record waits up to the linger of %v in its batch: lower --linger, or relax the target.", row.Linger)
	case f.trial.Stages == nil:
		return " Relax the target."
	}
	type stage struct {
		millis   float64
		location string
	}
	split := f.trial.Stages.Slowest
	longest := slices.MaxFunc([]stage{
		{split.BehindSchedule, "behind schedule on this machine"}, {split.Batching, "in their batch (see --linger)"},
		{split.Waiting, "waiting to be sent"}, {split.Broker, "on the network and at the broker"},
		{split.Commit, "waiting for their commit (see --commit-interval)"}, {split.Delivery, "in delivery to the consumers"},
	}, func(a, b stage) int { return cmp.Compare(a.millis, b.millis) })
	return fmt.Sprintf(" The slowest records spent most of their time, %.1f ms, %s.", longest.millis, longest.location)
}

// meanRecordSize returns the mean size of a record in bytes, before compression.
func meanRecordSize(t *result.Trial) float64 { return bytesPerRecord(t, t.Throughput.BytesPerSec) }

func bytesPerRecord(t *result.Trial, bytesPerSec float64) float64 {
	if t.Throughput.RecordsPerSec == 0 {
		return 0
	}
	return bytesPerSec / t.Throughput.RecordsPerSec
}

func formatRate(rate float64) string { return humanize.Commaf(roundRate(rate)) }
