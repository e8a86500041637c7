package compare

import (
	"slices"
	"strings"

	"ackbench/report/analysis"
	"ackbench/report/internal/xslices"
)

// metadataOptions name or present a run, and affect no measurement.
var metadataOptions = []string{"title", "note", "out", "run-id", "baseline", "plan", "format", "bootstrap-server", "topic"}

// ListDifferences returns the properties that are not equal in all runs.
func (c *Comparison) ListDifferences() []analysis.Property {
	lines := c.ListProperties()
	return xslices.Filter(lines, func(l analysis.Property) bool {
		// A --broker-config is already listed in BrokerScope.
		if l.Scope == analysis.OptionScope && (slices.Contains(metadataOptions, l.Name) || strings.HasPrefix(l.Name, "broker-config:")) {
			return false
		}
		// Ignore a run that has no property in this scope, since its values are unknown.
		known := xslices.Filter(lines, func(other analysis.Property) bool { return other.Scope == l.Scope })
		var values []string
		for i, value := range l.Values {
			if value != "" || slices.ContainsFunc(known, func(other analysis.Property) bool { return other.Values[i] != "" }) {
				values = append(values, value)
			}
		}
		return len(xslices.Unique(values)) > 1
	})
}
