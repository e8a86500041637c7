// Package section builds the sections of reports and comparisons as document blocks. To add one, write a Build
// function and list it in package report.
package section

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// Medium is the output that a document is built for. Terminal gets fewer details and no charts.
type Medium int

// The media. Page is HTML or Markdown.
const (
	Terminal Medium = iota
	Page
)

// Input is the data that sections are built from.
type Input struct {
	*analysis.Dataset
	Sweeps   []compare.Sweep
	Rankings []compare.Ranking
	// ShowStages adds the latency breakdown to the terminal output.
	ShowStages bool
}

// BuildIntroduction describes the runs, and adds a paragraph for each line of note.
func (in *Input) BuildIntroduction(m Medium, note string) (blocks []doc.Block) {
	if len(in.Runs) > 1 {
		blocks = append(blocks, doc.List(xslices.Map(in.Runs, func(run *result.Run) string {
			return textfmt.JoinNonEmpty(" = ", xslices.Unique([]string{in.RunNames[run], filepath.Base(run.Dir)})...) + ": " + describeRun(run)
		})))
	} else if m == Page {
		blocks = append(blocks, doc.Footnote(describeRun(in.Runs[0])))
	}
	for line := range strings.Lines(note) {
		if line = strings.TrimSpace(line); line != "" {
			blocks = append(blocks, doc.Paragraph(line))
		}
	}
	return blocks
}

// describeRun says in one line what run measured, and when.
func describeRun(run *result.Run) string {
	what := textfmt.Plural(len(run.Trials), "trial")
	if len(run.Experiments) > 0 {
		what = textfmt.Plural(len(run.Experiments), "experiment")
	}
	clusters := xslices.Map(run.ListClusters(), func(c result.Cluster) string {
		return textfmt.JoinNonEmpty(": ", textfmt.Prefixed("cluster ", c.Name), fmt.Sprintf("Kafka %s, %s %s",
			cmp.Or(c.Version, "of unknown version"), textfmt.Plural(len(c.Brokers), "broker"), analysis.DescribeLocation(c)))
	})
	return fmt.Sprintf("%s on %s; generator with %s; %s.",
		what, strings.Join(clusters, "; "), textfmt.Plural(run.Machine.Cores, "core"), run.Started.UTC().Format("2 January 2006, 15:04 UTC"))
}
