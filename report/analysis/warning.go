package analysis

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// incompleteRun is the warning kind of a run that lacks planned trials.
const incompleteRun result.WarningKind = "incomplete"

// warningOccurrence is a warning and its source: a row or, if row is nil, a whole run.
type warningOccurrence struct {
	result.Warning
	run *result.Run
	row *Row
	// trial is nil for a warning about the row as a whole.
	trial *result.Trial
}

func (d *Dataset) listWarnings() []warningOccurrence {
	var all []warningOccurrence
	for _, run := range d.Runs {
		for _, w := range slices.Concat(d.listMissingTrialWarnings(run), run.Warnings) {
			all = append(all, warningOccurrence{Warning: w, run: run})
		}
	}
	for _, r := range d.Rows {
		all = append(all, r.listWarnings()...)
	}
	return all
}

// listWarnings returns the row's merge error, its trials' saved warnings, and a warning for a saturated trial that
// saved no cause.
func (r *Row) listWarnings() (all []warningOccurrence) {
	add := func(t *result.Trial, warnings ...result.Warning) {
		for _, w := range warnings {
			all = append(all, warningOccurrence{w, r.Run, r, t})
		}
	}
	if r.mergeErr != nil {
		add(nil, result.Warning{
			Kind:    "damaged",
			Message: fmt.Sprintf("A saved histogram is left out: %v.", r.mergeErr),
			Advice:  "Restore the trial's file from a copy, or run again.",
		})
	}
	if !r.IsSliced() && slices.ContainsFunc(r.Trials, func(t *result.Trial) bool { return !isContiguous(t) }) {
		add(nil, result.Warning{Kind: MixedSlicing, Message: "Sliced and contiguous repeats are pooled.", Advice: "Run again with one value of --slice."})
	}
	for _, t := range r.Trials {
		add(t, t.Warnings...)
		if t.Saturated && t.OfferedRate > 0 && !t.HasWarning(result.NotSustained) && !t.HasWarning(result.ConsumersBehind) {
			add(t, result.Warning{
				Kind: result.NotSustained,
				Message: fmt.Sprintf("A backlog grew: throughput was %s of the %s records/s offered.",
					textfmt.SI(GetRecordsPerSec(t)), textfmt.SI(t.OfferedRate)),
				Advice: "Lower --rate.",
			})
		}
	}
	return all
}

// listMissingTrialWarnings says which trials run lacks, and why.
func (d *Dataset) listMissingTrialWarnings(run *result.Run) []result.Warning {
	var warnings []result.Warning
	for _, rejections := range xslices.GroupBy(run.Rejections, func(r result.Rejection) string { return r.Reason }) {
		names := xslices.Distinct(rejections, func(r result.Rejection) string {
			return textfmt.JoinNonEmpty(", ", string(r.Mode), DescribeSettings(r.Settings, d.VaryingAxes))
		})
		warnings = append(warnings, result.Warning{
			Kind:    "refused",
			Message: textfmt.Sentence(fmt.Sprintf("The cluster refused %s: %s", textfmt.List(names), rejections[0].Reason)),
		})
	}
	if run.IsSearch() {
		return append(warnings, listSearchWarnings(run)...)
	}
	if len(run.Trials)+run.RepeatCount()*len(run.Rejections) < run.Planned {
		warning := result.Warning{Kind: incompleteRun, Message: fmt.Sprintf("Only %d of %d planned trials have a result.",
			len(run.Trials), run.Planned)}
		if len(run.Rejections) == 0 {
			warning.Advice = FormatResumeAdvice(run)
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// SummarizeWarnings returns, for each kind, one warning for the runs and one for each distinct condition in trials.
// Each Message includes the advice.
func (d *Dataset) SummarizeWarnings() (summaries []result.Warning) {
	for _, kind := range xslices.GroupBy(d.listWarnings(), func(w warningOccurrence) result.WarningKind { return w.Kind }) {
		if ofRuns := xslices.Filter(kind, func(w warningOccurrence) bool { return w.row == nil }); len(ofRuns) > 0 {
			summaries = append(summaries, result.Warning{Kind: kind[0].Kind, Message: d.formatRunWarnings(ofRuns)})
		}
		ofRows := xslices.Filter(kind, func(w warningOccurrence) bool { return w.row != nil })
		for _, similar := range xslices.GroupBy(ofRows, warningOccurrence.getConditionKey) {
			summaries = append(summaries, result.Warning{Kind: kind[0].Kind, Message: d.formatTrialWarnings(similar)})
		}
	}
	return summaries
}

// formatRunWarnings quotes every distinct message, and shared advice once.
func (d *Dataset) formatRunWarnings(warnings []warningOccurrence) string {
	var text []string
	for _, sameAdvice := range xslices.GroupBy(warnings, func(w warningOccurrence) string { return w.Advice }) {
		for _, same := range xslices.GroupBy(sameAdvice, func(w warningOccurrence) string { return w.Message }) {
			if where := xslices.Distinct(same, func(w warningOccurrence) string { return d.RunNames[w.run] }); len(where) < len(d.Runs) {
				text = append(text, "In "+textfmt.List(where)+":")
			}
			text = append(text, same[0].Message)
		}
		text = append(text, sameAdvice[0].Advice)
	}
	return textfmt.JoinNonEmpty(" ", text...)
}

// formatTrialWarnings summarizes warnings with equal getConditionKey.
func (d *Dataset) formatTrialWarnings(warnings []warningOccurrence) string {
	rows := xslices.Distinct(warnings, func(w warningOccurrence) *Row { return w.row })
	quoted := slices.Concat(xslices.Map(xslices.GroupBy(warnings, warningOccurrence.maskNumbers), selectExtremes)...)
	where := "In " + d.DescribeRows(rows)
	if trialCount := len(xslices.Distinct(warnings, func(w warningOccurrence) *result.Trial { return w.trial })); trialCount > 1 && len(quoted) > 1 {
		where += fmt.Sprintf(" (%s; the extremes are quoted)", textfmt.Plural(trialCount, "trial"))
	}
	messages := xslices.Map(quoted, func(w warningOccurrence) string {
		if len(rows) > 1 && len(quoted) > 1 {
			return w.row.FullName() + ": " + w.Message
		}
		return w.Message
	})
	return textfmt.JoinNonEmpty(" ",
		slices.Concat([]string{where + ":"}, messages, xslices.Distinct(quoted, func(w warningOccurrence) string { return w.Advice }))...)
}

// numberPattern matches a number in any message. A warning saves no other measure of its size.
var numberPattern = regexp.MustCompile(`\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]\d+|[kM]\b)?`)

// getConditionKey is equal for warnings that report the same condition. Runs of earlier versions saved no Code, and
// their GroupKey can be equal for different conditions, so there the message has to match too.
func (w warningOccurrence) getConditionKey() string {
	if w.Code != "" {
		return w.GroupKey()
	}
	return w.GroupKey() + w.maskNumbers()
}

func (w warningOccurrence) maskNumbers() string {
	return numberPattern.ReplaceAllString(w.Message, "0")
}

// selectExtremes keeps the warnings with the lowest and the highest value of each number in their message,
// since either end can be the worse one.
func selectExtremes(warnings []warningOccurrence) (extremes []warningOccurrence) {
	warnings = xslices.Map(xslices.GroupBy(warnings, func(w warningOccurrence) string { return w.Message }),
		func(same []warningOccurrence) warningOccurrence { return same[0] })
	numbers := xslices.Map(warnings, func(w warningOccurrence) []float64 {
		return xslices.Map(numberPattern.FindAllString(w.Message, -1), parseNumber)
	})
	selected := map[int]bool{}
	for position := range slices.Min(xslices.Map(numbers, func(values []float64) int { return len(values) })) {
		values := xslices.Map(numbers, func(values []float64) float64 { return values[position] })
		if lowest, highest := floats.MinIdx(values), floats.MaxIdx(values); lowest != highest {
			selected[lowest], selected[highest] = true, true
		}
	}
	for i, w := range warnings {
		if selected[i] || len(selected) == 0 {
			extremes = append(extremes, w)
		}
	}
	return extremes
}

// parseNumber reads a match of numberPattern.
func parseNumber(text string) float64 {
	value, _ := strconv.ParseFloat(numberNormalizer.Replace(text), 64)
	return value
}

var numberNormalizer = strings.NewReplacer(",", "", "k", "e3", "M", "e6")

// ListWarningKinds returns the distinct kinds of the rows' warnings.
func ListWarningKinds(rows []*Row) []string {
	var kinds []string
	for _, r := range rows {
		kinds = append(kinds, xslices.Map(r.listWarnings(), func(w warningOccurrence) string { return string(w.Kind) })...)
	}
	return xslices.Unique(kinds)
}

// DescribeWarningKinds returns a sentence that names the warning kinds of rows, for a chart's caption.
func (d *Dataset) DescribeWarningKinds(rows []*Row) string {
	kinds := xslices.Map(ListWarningKinds(rows), func(kind string) string {
		return fmt.Sprintf("%s (%s)", kind, d.DescribeRows(xslices.Filter(rows, func(r *Row) bool {
			return slices.Contains(ListWarningKinds([]*Row{r}), kind)
		})))
	})
	if len(kinds) == 0 {
		return ""
	}
	return "Warnings apply: " + textfmt.JoinNonEmpty("; ", kinds...) + "."
}

// FormatResumeAdvice returns a sentence with the command that resumes run.
func FormatResumeAdvice(run *result.Run) string {
	command := "run"
	if run.IsSearch() {
		command = "capacity"
	}
	return "Finish the run with: " + textfmt.QuoteCommand("ackbench", command, "--resume", "--out", run.Dir)
}

// IsIncomplete reports whether run lacks planned trials that the cluster did not refuse.
func (d *Dataset) IsIncomplete(run *result.Run) bool {
	return slices.ContainsFunc(d.listMissingTrialWarnings(run), func(w result.Warning) bool { return w.Kind == incompleteRun })
}
