package plan

import (
	"strings"

	"ackbench/bench/config"
)

// A condition selects the rows to which an axis or option applies.
type condition struct {
	// description completes the sentence "it applies only ...".
	description string
	matches     func(*config.Settings) bool
}

func (c condition) matchesAny(rows []row) bool {
	for i := range rows {
		if c.matches(&rows[i].Settings) {
			return true
		}
	}
	return false
}

// and returns the conjunction of c and matches. description must cover both.
func (c condition) and(description string, matches func(*config.Settings) bool) condition {
	return condition{description, func(s *config.Settings) bool { return c.matches(s) && matches(s) }}
}

// andWorkload narrows c to the workloads that have a capability, and appends their names to prefix.
func (c condition) andWorkload(prefix string, hasCapability func(*config.WorkloadDescriptor) bool) condition {
	return c.and(prefix+"to "+describeWorkloads(hasCapability, "and"),
		func(s *config.Settings) bool { return hasCapability(s.Workload.Descriptor()) })
}

// describeWorkloads lists the workloads that have a capability, as in "produce, consume and transform".
func describeWorkloads(hasCapability func(*config.WorkloadDescriptor) bool, conjunction string) string {
	return joinNames(config.ListWorkloads(hasCapability), conjunction)
}

func joinNames(names []string, conjunction string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}

var (
	always        = condition{"always", func(*config.Settings) bool { return true }}
	writesRecords = condition{"when records are written", (*config.Settings).WritesRecords}
	producesLoad  = always.andWorkload("", func(w *config.WorkloadDescriptor) bool { return w.Produces })

	isPaced         = condition{"at a rate other than max", func(s *config.Settings) bool { return !s.Rate.IsMax() || s.HasRateProfile() }}
	hasRelativeRate = condition{"to a --rate that is a percentage", func(s *config.Settings) bool { return s.Rate.PeakFraction > 0 }}
	allowsFaults    = isPaced.andWorkload("at a rate other than max, ", func(w *config.WorkloadDescriptor) bool { return w.HasSteadyLatency })

	generatesPayload = writesRecords.and("to generated payloads", func(s *config.Settings) bool { return s.PayloadFile == "" && !s.MonotonicPayload })
	hasPayloadFile   = condition{"when records of --payload-file are written", func(s *config.Settings) bool { return s.PayloadFile != "" }}
	hasKeys          = condition{"with --keys", func(s *config.Settings) bool { return s.Keys != config.NoKeys }}
	hasZipfKeys      = condition{"with --keys zipf", func(s *config.Settings) bool { return s.Keys == config.ZipfKeys }}
	hasHeaders       = condition{"with --headers", func(s *config.Settings) bool { return s.Headers > 0 }}

	expectsAcks     = writesRecords.and("when acks is not 0", func(s *config.Settings) bool { return s.Acks != config.AcksNone })
	allowsRetries   = expectsAcks.and("when neither acks nor retries is 0", func(s *config.Settings) bool { return s.Retries > 0 })
	isTransactional = condition{"under transactions", func(s *config.Settings) bool { return s.Transactions }}
	commitsByTime   = isTransactional.and("under transactions without --commit-records", func(s *config.Settings) bool { return s.CommitRecords == 0 })

	createsTopics = condition{"without --topic", func(s *config.Settings) bool { return !s.ExistingTopic }}
	hasTopicCount = createsTopics.andWorkload("without --topic, ", func(w *config.WorkloadDescriptor) bool { return w.FixedTopicCount == 0 })

	consumes          = always.andWorkload("", (*config.WorkloadDescriptor).Consumes)
	hasConsumerGroups = always.andWorkload("", (*config.WorkloadDescriptor).HasConsumerGroups)
	commitsOffsets    = hasConsumerGroups.and(hasConsumerGroups.description+", outside share groups", func(s *config.Settings) bool { return s.GroupProtocol != config.ShareProtocol })
	isLiveClosedLoop  = always.and("at rate max", func(s *config.Settings) bool { return s.Rate.IsMax() }).andWorkload("at rate max, ", hasLiveConsumerGroup)
	transforms        = always.andWorkload("", func(w *config.WorkloadDescriptor) bool { return w.Transforms })
)
