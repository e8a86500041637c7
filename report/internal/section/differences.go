package section

import (
	"fmt"

	"ackbench/report/compare"
	"ackbench/report/internal/doc"
)

// maxTerminalDifferences limits the terminal output, since two Kafka versions differ in dozens of settings.
const maxTerminalDifferences = 25

// BuildDifferences lists the settings and environment values in which the runs differ.
func BuildDifferences(c *compare.Comparison, m Medium) []doc.Block {
	lines := c.ListDifferences()
	if len(lines) == 0 {
		return []doc.Block{doc.Paragraph("The runs differ in no recorded setting, version or machine.")}
	}
	if m == Page {
		return []doc.Block{buildPropertyTable(c.Dataset, "", lines)}
	}
	t := buildPropertyTable(c.Dataset, "Differences", lines[:min(len(lines), maxTerminalDifferences)])
	if more := len(lines) - maxTerminalDifferences; more > 0 {
		t.Notes = []string{fmt.Sprintf("--format html has %d more.", more)}
	}
	return []doc.Block{t}
}
