package compare

import (
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// ListWarnings returns the warnings that result from comparing. A warning's Advice, if any, is a shell command.
func (c *Comparison) ListWarnings() []result.Warning {
	warnings := slices.Concat(c.warnOfSLOMisses(), c.warnOfUnequalLoads(), c.warnOfMaskedDefaults(), c.warnOfUnequalSlicing())
	unpaired := slices.Concat(xslices.Map(c.Runs[1:], c.listUnpairedRows)...)
	if len(unpaired) > 0 {
		warnings = append(warnings,
			result.Warning{Kind: "unpaired", Message: "The other run has nothing to compare with " + c.DescribeRows(xslices.Unique(unpaired)) + "."})
	}
	if slices.ContainsFunc(c.Rows, (*analysis.Row).HasAuditFindings) {
		warnings = append(warnings, result.Warning{Kind: "audit", Message: c.SummarizeAudit() + " ackbench report has the details."})
	}
	return warnings
}

// warnOfUnequalSlicing names the first pair of which only one row was sliced.
func (c *Comparison) warnOfUnequalSlicing() []result.Warning {
	index := slices.IndexFunc(c.pairs, func(p pair) bool { return p.Before.IsSliced() != p.After.IsSliced() })
	if index < 0 {
		return nil
	}
	before, after := c.pairs[index].Before, c.pairs[index].After
	return []result.Warning{{Kind: analysis.MixedSlicing, Message: fmt.Sprintf(
		"%s was measured %s and %s %s, which can itself change a result. Give both runs the same --slice.",
		before.FullName(), before.DescribeSlicing(), after.FullName(), after.DescribeSlicing())}}
}

// warnOfSLOMisses explains the exit code of a run with both --slo and --baseline, which prints only the comparison.
func (c *Comparison) warnOfSLOMisses() (warnings []result.Warning) {
	for _, run := range c.Runs[1:] {
		if misses := c.ListSLOMisses([]*result.Run{run}); len(misses) > 0 {
			warnings = append(warnings,
				result.Warning{Kind: "slo", Message: fmt.Sprintf("The target %s was missed. %s", run.DescribeSLO(), textfmt.JoinNonEmpty(" ", misses...))})
		}
	}
	return warnings
}

// warnOfUnequalLoads advises the command that repeats a run at the baseline's loads.
func (c *Comparison) warnOfUnequalLoads() []result.Warning {
	byRun := xslices.GroupBy(xslices.Filter(c.pairs, pair.loadsDiffer), func(p pair) *result.Run { return p.After.Run })
	return xslices.Map(byRun, func(pairs []pair) result.Warning {
		before, after := pairs[0].Before, pairs[0].After
		return result.Warning{
			Kind: "loads-differ",
			Message: fmt.Sprintf("Latency is not compared between loads more than %s apart: %s was offered %s records/s and %s %s. To measure at the same load, run:",
				textfmt.Percent(loadTolerance), before.RunName, analysis.FormatOfferedRate(before), after.RunName, analysis.FormatOfferedRate(after)),
			Advice: textfmt.QuoteCommand(c.buildBaselineCommand(after.Run)...),
		}
	})
}

// buildBaselineCommand returns a command that repeats the baseline with the settings and the cluster of after.
func (c *Comparison) buildBaselineCommand(after *result.Run) []string {
	args := []string{"ackbench", "run", "--baseline", c.Runs[0].Dir}
	if after.Clusters == nil && !after.Cluster.Local && len(after.Cluster.Bootstrap) > 0 {
		args = append(args, "-b", strings.Join(after.Cluster.Bootstrap, ","))
	}
	for i := 1; i < len(after.Command); i++ {
		if slices.Contains(clusterFlags, after.Command[i-1]) {
			args = append(args, after.Command[i-1:i+1]...)
		}
	}
	if after.Streams != nil { // no flag can set a stream's own settings
		return args
	}
	side := slices.Index(c.Runs, after)
	for _, l := range c.ListProperties() {
		oldValue, newValue := l.Values[0], l.Values[side]
		if l.Scope != analysis.SettingScope || l.Name == analysis.RateAxis || newValue == oldValue || newValue == "" {
			continue
		}
		flag, key, nested := strings.Cut(l.Name, ":") // as in topic-config:flush.ms
		if nested {
			newValue = key + "=" + newValue
		}
		args = append(args, "--"+flag, newValue)
	}
	return args
}

// clusterFlags select or configure the cluster under test.
var clusterFlags = []string{"--command-config", "--kafka-version", "--broker-config", "--cluster"}

// brokerDefaults maps a topic setting to the broker settings that it overrides, unless their name is "log." plus its
// own.
var brokerDefaults = map[string][]string{
	"flush.messages":    {"log.flush.interval.messages"},
	"flush.ms":          {"log.flush.interval.ms"},
	"max.message.bytes": {"message.max.bytes"},
	"retention.ms":      {"log.retention.minutes", "log.retention.hours"},
	"segment.ms":        {"log.roll.ms", "log.roll.hours"},
}

// warnOfMaskedDefaults warns of a broker setting that differs between the runs and that the benchmark's topics
// overrode.
func (c *Comparison) warnOfMaskedDefaults() (warnings []result.Warning) {
	overrides := c.ListTopicOverrides()
	for _, l := range xslices.Filter(c.ListDifferences(), func(l analysis.Property) bool { return l.Scope == analysis.BrokerScope }) {
		for _, key := range overrides {
			if l.Name == key || l.Name == "log."+key || slices.Contains(brokerDefaults[key], l.Name) {
				warnings = append(warnings, result.Warning{Kind: "masked-default", Message: fmt.Sprintf(
					"The brokers' %s differs between the runs (%s), but ackbench set %s on its topics, so that difference was not measured. "+
						"To measure it, sweep the topic's setting, or name an existing topic with --topic.",
					l.Name, strings.Join(l.Values, " against "), key)})
			}
		}
	}
	return warnings
}
