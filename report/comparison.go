package report

import (
	"cmp"
	"io"
	"path/filepath"

	"ackbench/bench/result"
	"ackbench/report/compare"
	"ackbench/report/export"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/section"
)

// Comparison presents the verdicts on one or more runs against a baseline.
type Comparison struct {
	*compare.Comparison
	options Options
}

// Compare pairs the rows of each run in after with those of before, and gives each metric a Verdict.
func Compare(before *result.Run, after []*result.Run, o Options) (*Comparison, error) {
	c, err := compare.New(before, after)
	if err != nil {
		return nil, err
	}
	o.ImageDir = cmp.Or(o.ImageDir, getDefaultImageDir(c.Runs))
	return &Comparison{c, o}, nil
}

// Write writes the comparison to w, as Report.Write does.
func (c *Comparison) Write(w io.Writer, f Format) error {
	return writeFormat(w, f, c.buildDocument, export.Comparison{Comparison: c.Comparison}, c.options.ImageDir)
}

// SaveFiles writes comparison.html into dir.
func (c *Comparison) SaveFiles(dir string) error {
	return savePage(filepath.Join(dir, "comparison.html"), c.buildDocument(section.Page))
}

func (c *Comparison) buildDocument(m section.Medium) doc.Document {
	in := &section.Input{Dataset: c.Dataset}
	d := startDocument(in, c.options, m, "Kafka benchmark: before and after")
	pageTitle := func(title string) string {
		if m == section.Terminal {
			return ""
		}
		return title
	}
	d.AddSection(pageTitle("Differences"), section.BuildDifferences(c.Comparison, m))
	d.AddSection(pageTitle("Verdicts"), section.BuildVerdicts(c.Comparison, m))
	d.AddSection("", section.BuildComparisonWarnings(c.Comparison))
	if m == section.Page {
		// The prefix keeps a comparison's images from replacing those of a report.
		d.AddSection("Throughput and latency", doc.PrefixFigureNames("compare-", in.BuildOverviewCharts(m)))
		d.AddSection("Method and environment", in.BuildMethod(m))
	}
	return d
}

// Verdict classifies the change of one metric.
type Verdict = compare.Verdict

// The verdicts.
const (
	Better       = compare.Better
	Worse        = compare.Worse
	Same         = compare.Same
	Inconclusive = compare.Inconclusive
)

// NoPairsError is the error of Compare for a run that has no row in common with the baseline.
type NoPairsError = compare.NoPairsError
