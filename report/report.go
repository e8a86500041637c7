// Package report presents saved runs as tables, charts, pages and comparisons. It cannot reach Kafka.
//
// Packages analysis and compare compute the numbers and verdicts, and package export writes the machine-readable
// formats. This package selects the format and the order of the sections.
package report

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/export"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/section"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// Report presents one run, or several side by side.
type Report struct {
	input   section.Input
	options Options
}

// sectionEntry is one section of a report. It is omitted if build returns no blocks.
type sectionEntry struct {
	title string
	build func(*section.Input, section.Medium) []doc.Block
}

// sections lists the sections of a report in order, for each medium.
var sections = map[section.Medium][]sectionEntry{
	section.Terminal: {
		{"", (*section.Input).BuildResults},
		{"", (*section.Input).BuildStreams},
		{"", (*section.Input).BuildLatencyRatios},
		{"", (*section.Input).BuildRankings},
		{"", (*section.Input).BuildCapacities},
		{"", (*section.Input).BuildStreamsAtCapacity},
		{"", (*section.Input).BuildSizing},
		{"", (*section.Input).BuildUnfinished},
		{"", (*section.Input).BuildConsumers},
		{"", (*section.Input).BuildCatchUp},
		{"", (*section.Input).BuildProfiles},
		{"", (*section.Input).BuildFindings},
		{"", (*section.Input).BuildDrifts},
		{"", (*section.Input).BuildCommitLatency},
		{"", (*section.Input).BuildSLO},
		{"", (*section.Input).BuildFaults},
		{"", (*section.Input).BuildExperiments},
		{"", (*section.Input).BuildAudit},
		{"", (*section.Input).BuildUndelivered},
		{"", (*section.Input).BuildShards},
		{"", (*section.Input).BuildCaveats},
		{"", (*section.Input).BuildSweepTables},
		{"Latency breakdown", (*section.Input).BuildLatencyBreakdown},
		{"", (*section.Input).BuildBrokers},
		{"", (*section.Input).BuildWarnings},
	},
	section.Page: {
		{"Findings", (*section.Input).BuildFindings},
		{"Results", (*section.Input).BuildResults},
		{"Streams", (*section.Input).BuildStreams},
		{"", (*section.Input).BuildLatencyRatios},
		{"", (*section.Input).BuildRankings},
		{"", (*section.Input).BuildConsumers},
		{"", (*section.Input).BuildCatchUp},
		{"Capacity", (*section.Input).BuildCapacities},
		{"", (*section.Input).BuildStreamsAtCapacity},
		{"", (*section.Input).BuildWarnings},
		{"Changing load", (*section.Input).BuildProfiles},
		{"Sizing", (*section.Input).BuildSizing},
		{"Latency against load", (*section.Input).BuildLoadCharts},
		{"Unfinished trials", (*section.Input).BuildUnfinished},
		{"Changes over time", (*section.Input).BuildDrifts},
		{"Latency target", (*section.Input).BuildSLO},
		{"Faults", (*section.Input).BuildFaults},
		{"Experiments", (*section.Input).BuildExperiments},
		{"Guarantees and audit", (*section.Input).BuildAudit},
		{"", (*section.Input).BuildUndelivered},
		{"", (*section.Input).BuildShards},
		{"", (*section.Input).BuildCaveats},
		{"Throughput and latency", (*section.Input).BuildOverviewCharts},
		{"", (*section.Input).BuildRatioCharts},
		{"", (*section.Input).BuildLatencyTables},
		{"Effect of each setting", (*section.Input).BuildSweepTables},
		{"", (*section.Input).BuildSweepCharts},
		{"Latency breakdown", (*section.Input).BuildLatencyBreakdown},
		{"Brokers", (*section.Input).BuildBrokers},
		{"Method and environment", (*section.Input).BuildMethod},
	},
}

// New analyzes the runs for a report.
func New(runs []*result.Run, o Options) (*Report, error) {
	if len(runs) == 0 {
		return nil, errors.New("there is no run to report on: name a results directory that ackbench run wrote")
	}
	runs = analysis.RemoveDuplicateRuns(runs)
	dataset, err := analysis.NewDataset(runs, analysis.NameRuns(runs))
	if err != nil {
		return nil, err
	}
	o.Title = cmp.Or(o.Title, textfmt.JoinNonEmpty("; ", xslices.Distinct(runs, func(run *result.Run) string { return run.Title })...))
	o.Note = cmp.Or(o.Note, textfmt.JoinNonEmpty("\n", xslices.Distinct(runs, func(run *result.Run) string { return run.Note })...))
	o.ImageDir = cmp.Or(o.ImageDir, getDefaultImageDir(runs))
	return &Report{section.Input{Dataset: dataset, Sweeps: compare.FindSweeps(dataset), Rankings: compare.RankSweeps(dataset), ShowStages: o.Stages}, o}, nil
}

// MissesSLO reports whether a row missed its run's SLO, or a planned trial has no result.
func (r *Report) MissesSLO() bool { return len(r.input.ListSLOMisses(r.input.Runs)) > 0 }

// Write writes the report to w. Markdown also saves its images, and HLog saves the logs and writes their paths.
func (r *Report) Write(w io.Writer, f Format) error {
	exporter := export.Report{Dataset: r.input.Dataset, Sweeps: r.input.Sweeps, Rankings: r.input.Rankings, Title: r.options.Title, Note: r.options.Note}
	return writeFormat(w, f, r.buildDocument, exporter, r.options.ImageDir)
}

// SaveFiles writes report.html into dir, and each chart as plots/NAME.svg and plots/NAME.png.
func (r *Report) SaveFiles(dir string) error {
	d := r.buildDocument(section.Page)
	if err := savePage(filepath.Join(dir, "report.html"), d); err != nil {
		return err
	}
	return saveImages(filepath.Join(dir, plotsDir), d.Figures(), ".svg", ".png")
}

func (r *Report) buildDocument(m section.Medium) doc.Document {
	in := &r.input
	if in.HasOnlyExperiments() {
		d := startDocument(in, r.options, m, "Kafka delivery guarantees: experiments")
		in.AddExperimentSections(&d, m)
		return d
	}
	d := startDocument(in, r.options, m, "Kafka delivery guarantees: cost and audit")
	for _, s := range sections[m] {
		d.AddSection(s.title, s.build(in, m))
	}
	return d
}

// startDocument returns a document with the title, the description of the runs and the user's note.
func startDocument(in *section.Input, o Options, m section.Medium, defaultTitle string) doc.Document {
	d := doc.Document{Title: o.Title}
	if m == section.Page {
		d.Title = cmp.Or(d.Title, defaultTitle)
	}
	d.AddSection("", in.BuildIntroduction(m, o.Note))
	return d
}

// QuoteCommand joins args into a command line for a POSIX shell.
func QuoteCommand(args ...string) string { return textfmt.QuoteCommand(args...) }
