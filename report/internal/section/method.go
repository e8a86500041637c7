package section

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

var methodNotes = doc.List{
	"A row is one combination of settings, and a trial one measurement of it. Repeats are interleaved, and warm-up is left out.",
	"A record's latency starts at its scheduled time, not when it was sent, so a stall counts in full. End-to-end latency ends when a consumer " +
		"receives the record; ack latency when the broker acknowledges it or, under transactions, when its commit returns.",
	"Rate max is a closed loop that finds peak throughput. Latency is compared only at a common offered rate. " +
		"A rate such as 50% is a percentage of --peak, which defaults to the slowest closed-loop trial of the first round.",
	"Throughput counts only the records that the cluster accepted. MB is a million bytes of keys, values and headers, before compression.",
	"Every record is timed, to three significant digits. Percentiles come from merged histograms and are never averaged.",
	"Intervals have 95% confidence. Within a run they come from a jackknife over rounds and over batches of slices, in which the noise " +
		"that two rows share cancels. Between runs they come from Welch's t test on the logarithms of the repeats, widened if needed to contain the change.",
}

// mainBrokerSettingPattern matches the broker settings that most affect performance and durability.
var mainBrokerSettingPattern = regexp.MustCompile(`^(num\.(io\.threads|network\.threads|replica\.fetchers)|min\.insync\.replicas|` +
	`default\.replication\.factor|unclean\.leader\.election\.enable|log\.flush\.interval\.(messages|ms)|compression\.type|` +
	`message\.max\.bytes|replica\.lag\.time\.max\.ms|transaction\.state\.log\.(min\.isr|replication\.factor))$`)

var mainTopicSettingPattern = regexp.MustCompile(`^(min\.insync\.replicas|unclean\.leader\.election\.enable|flush\.(messages|ms)|` +
	`compression\.type|cleanup\.policy|max\.message\.bytes|segment\.bytes|retention\.(ms|bytes))$`)

// BuildMethod describes the measurement method, the environment and the settings.
func (in *Input) BuildMethod(Medium) []doc.Block {
	notes := slices.Concat(methodNotes, in.DescribeReferencePeaks(in.Rows))
	if len(in.Rows) > 0 {
		notes = append(notes, in.DescribeSlicing(in.Rows))
	}
	blocks := []doc.Block{notes, doc.Paragraph(describeLimitations(in.Dataset))}
	for _, run := range in.Runs {
		for _, c := range run.ListClusters() {
			text := textfmt.JoinNonEmpty(" ", describePriming(cmp.Or(c.Priming, run.Priming)), describeHealth("Before", c.Before), describeHealth("After", c.After))
			blocks = append(blocks, doc.Paragraph(textfmt.JoinNonEmpty(": ", in.RunNames[run], textfmt.Prefixed("Cluster ", c.Name), text)))
		}
		blocks = append(blocks, in.describeRepeatCommand(run)...)
	}
	overrides := in.ListTopicOverrides()
	notable := func(l analysis.Property) bool {
		return len(xslices.Unique(l.Values)) > 1 || in.DiffersBetweenClusters(l) || l.Scope == analysis.BrokerScope && mainBrokerSettingPattern.MatchString(l.Name) ||
			l.Scope == analysis.TopicScope && (mainTopicSettingPattern.MatchString(l.Name) || slices.Contains(overrides, l.Name))
	}
	configured := func(l analysis.Property) bool {
		return l.Scope == analysis.TopicScope || l.Scope == analysis.BrokerScope
	}
	lines := in.ListProperties()
	for _, part := range []struct {
		title  string
		folded bool
		has    func(analysis.Property) bool
	}{
		{"Cluster and generator", false, analysis.Property.IsEnvironment},
		{"Client, workload and run settings", false, func(l analysis.Property) bool {
			return l.Scope == analysis.SettingScope || l.Scope == analysis.OptionScope
		}},
		{"Main topic and broker settings", false, func(l analysis.Property) bool { return configured(l) && notable(l) }},
		{"Other topic and broker settings", true, func(l analysis.Property) bool { return configured(l) && !notable(l) }},
	} {
		if shown := xslices.Filter(lines, part.has); len(shown) > 0 {
			t := buildPropertyTable(in.Dataset, part.title, shown)
			t.IsCollapsed = part.folded
			blocks = append(blocks, t)
		}
	}
	return blocks
}

func (in *Input) describeRepeatCommand(run *result.Run) []doc.Block {
	if len(run.Command) == 0 {
		return nil
	}
	return []doc.Block{doc.Paragraph("To repeat " + cmp.Or(in.RunNames[run], "this run") + ":"), doc.Command(textfmt.QuoteCommand(run.Command...))}
}

func buildPropertyTable(dataset *analysis.Dataset, title string, lines []analysis.Property) doc.Table {
	columns := []table.Column[analysis.Property]{
		table.Text(doc.Key, "Scope", func(l analysis.Property) string { return l.Scope }),
		table.Text(doc.Key, "Name", func(l analysis.Property) string { return l.Name }),
	}
	for i, run := range dataset.Runs {
		columns = append(columns, table.Text(doc.Prose, cmp.Or(dataset.RunNames[run], "Value"),
			func(l analysis.Property) string { return cmp.Or(l.Values[i], "-") }))
	}
	return table.New(title, lines, columns)
}

func describeLimitations(dataset *analysis.Dataset) string {
	text := "Not tested: an acknowledged record is in the brokers' memory, and not necessarily fsynced to disk, and power loss was not simulated."
	if sum := analysis.SumAudits(dataset.Rows); sum == nil || !sum.FaultTested {
		text += " No broker or network fault was injected."
	}
	return text + " Short trials can benefit from the page cache and burst credits. The results apply to this cluster, load and client."
}

func describePriming(p *result.Priming) string {
	switch {
	case p == nil:
		return "The cluster was not primed."
	case p.ReachedSteadyState:
		return fmt.Sprintf("The cluster was primed for %.0f s, until its throughput stabilized.", p.Seconds)
	default:
		return fmt.Sprintf("The cluster was primed for %.0f s, and its throughput had not stabilized.", p.Seconds)
	}
}

func describeHealth(when string, h *result.Health) string {
	if h == nil || h.Partitions == 0 {
		return ""
	}
	return fmt.Sprintf("%s the run, of %s, %d were under-replicated and %d had no leader.",
		when, textfmt.Plural(h.Partitions, "partition"), h.UnderReplicated, h.Leaderless)
}
