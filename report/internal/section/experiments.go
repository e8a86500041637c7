package section

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// AddExperimentSections adds the sections of a report that has only experiments.
func (in *Input) AddExperimentSections(d *doc.Document, m Medium) {
	d.AddSection("", in.BuildWarnings(m))
	for _, e := range in.ListExperiments() {
		d.AddSection(formatExperimentTitle(e), DescribeExperiment(e.Experiment))
	}
	d.AddSection("Verdicts", in.summarizeExperiments())
	if m == Page {
		d.AddSection("Environment", in.describeExperimentEnvironment())
	}
}

// BuildExperiments describes the experiments of a report that also has trials.
func (in *Input) BuildExperiments(Medium) (blocks []doc.Block) {
	for _, e := range in.ListExperiments() {
		blocks = append(append(blocks, doc.Paragraph(formatExperimentTitle(e)+".")), DescribeExperiment(e.Experiment)...)
	}
	return append(blocks, in.summarizeExperiments()...)
}

func formatExperimentTitle(e analysis.Experiment) string {
	return textfmt.JoinNonEmpty(", ", e.Run, e.Name) + ": " + string(e.Verdict)
}

// DescribeExperiment returns an experiment's claim, its method and the observations of each case.
func DescribeExperiment(e result.Experiment) []doc.Block {
	blocks := []doc.Block{doc.Paragraph("Claim: " + e.Claim), doc.Paragraph("Method: " + e.Method)}
	if len(e.Cases) > 0 {
		blocks = append(blocks, table.New("", e.Cases, []table.Column[result.Case]{
			table.Text(doc.Word, "Part", analysis.FormatCaseRole),
			table.Text(doc.Prose, "Case", func(c result.Case) string { return c.Label }),
			table.Text(doc.Prose, "Observed", func(c result.Case) string {
				return textfmt.JoinNonEmpty("; ", strings.Join(xslices.Map(c.Figures, formatObservation), ", "), c.Note)
			}),
		}))
	}
	if e.Reason != "" {
		blocks = append(blocks, doc.Warning{Name: string(e.Verdict), Text: e.Reason})
	}
	return blocks
}

func formatObservation(f result.Figure) string {
	text := fmt.Sprintf("%s: %d", f.Name, f.Observed)
	if !f.MatchesPrediction() {
		text += " (predicted " + analysis.FormatPrediction(f) + ")"
	}
	return text
}

// summarizeExperiments counts each run's verdicts, and lists the guarantees that follow from them.
func (in *Input) summarizeExperiments() (blocks []doc.Block) {
	for _, run := range xslices.Filter(in.Runs, func(run *result.Run) bool { return len(run.Experiments) > 0 }) {
		counts := xslices.Map(xslices.GroupBy(run.Experiments, func(e result.Experiment) result.Conclusion { return e.Verdict }),
			func(matching []result.Experiment) string {
				count := fmt.Sprintf("%d %s", len(matching), matching[0].Verdict)
				if matching[0].Verdict == result.Confirmed {
					return count
				}
				return count + " (" + strings.Join(xslices.Map(matching, func(e result.Experiment) string { return e.Name }), ", ") + ")"
			})
		blocks = append(blocks, doc.Paragraph(textfmt.JoinNonEmpty(": ", in.RunNames[run],
			fmt.Sprintf("On Kafka %s, %s.", run.Cluster.Version, strings.Join(counts, "; ")))))
		if found := analysis.DeriveGuarantees(run.Experiments); len(found) > 0 {
			blocks = append(blocks, buildSemanticsTable(found))
		}
	}
	return blocks
}

// describeExperimentEnvironment says where the experiments ran, and how to repeat them.
func (in *Input) describeExperimentEnvironment() []doc.Block {
	blocks := slices.Concat(xslices.Map(in.Runs, in.describeRepeatCommand)...)
	return append(blocks, buildPropertyTable(in.Dataset, "", xslices.Filter(in.ListProperties(), analysis.Property.IsEnvironment)))
}

var semanticsTones = map[analysis.Semantics]doc.Tone{analysis.NoGuarantee: doc.Bad, analysis.NotShown: doc.Caution, analysis.ExactlyOnce: doc.Good}

func buildSemanticsTable(found []*analysis.Guarantee) doc.Table {
	count := func(metric string) table.Column[*analysis.Guarantee] {
		return table.Number(textfmt.Capitalize(metric), func(g *analysis.Guarantee) string {
			if worst, tested := g.MaxCounts[metric]; tested {
				return strconv.FormatInt(worst, 10)
			}
			return "-"
		})
	}
	t := table.New("Delivery guarantees by setting", found, []table.Column[*analysis.Guarantee]{
		table.Text(doc.Word, "Side", func(g *analysis.Guarantee) string { return string(g.Side) }),
		table.Text(doc.Prose, "Settings", func(g *analysis.Guarantee) string { return g.Settings }),
		count(result.Lost), count(result.Duplicated),
		table.NewColumn(doc.Word, "Guarantee", func(g *analysis.Guarantee) doc.Cell {
			return doc.Cell{Text: string(g.Classify()), Tone: semanticsTones[g.Classify()]}
		}),
		table.Text(doc.Prose, "Shown by", func(g *analysis.Guarantee) string { return strings.Join(xslices.Unique(g.Experiments), ", ") }),
	})
	t.KeepTogether = true
	t.Notes = []string{
		"Each count is the maximum that a confirmed experiment observed; a dash means that no experiment tested it.",
		"The producers wrote to three replicas, with min.insync.replicas=2 and no unclean election. Their guarantees cover their own retries, not what an application sends again.",
	}
	return t
}
