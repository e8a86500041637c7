package export

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// csvColumn is a column's name and the function that formats its value for one item.
type csvColumn[T any] struct {
	name   string
	format func(T) string
}

// writeCSV writes the column names and one record for each item. A missing value is an empty field.
func writeCSV[T any](w io.Writer, items []T, columnGroups ...[]csvColumn[T]) error {
	columns := slices.Concat(columnGroups...)
	records := [][]string{xslices.Map(columns, func(c csvColumn[T]) string { return c.name })}
	for _, item := range items {
		records = append(records, xslices.Map(columns, func(c csvColumn[T]) string { return c.format(item) }))
	}
	return writeRecords(w, records)
}

func writeRecords(w io.Writer, records [][]string) error {
	for _, record := range records {
		for i, field := range record {
			record[i] = escapeFormula(field)
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// escapeFormula adds a leading apostrophe to text that a spreadsheet would evaluate as a formula.
func escapeFormula(text string) string {
	text = strings.TrimSpace(textfmt.Sanitize(text))
	if _, err := strconv.ParseFloat(text, 64); err != nil && strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}

// mapColumns converts columns of type U to columns of type T. They are empty for an item that get maps to nil.
func mapColumns[T, U any](get func(T) *U, columns []csvColumn[*U]) []csvColumn[T] {
	return xslices.Map(columns, func(c csvColumn[*U]) csvColumn[T] {
		return csvColumn[T]{c.name, func(item T) string {
			if value := get(item); value != nil {
				return c.format(value)
			}
			return ""
		}}
	})
}

// newDecimalColumn returns a numeric column. It is empty for an item if has is set and returns false.
func newDecimalColumn[T any](name string, has func(T) bool, value func(T) float64) csvColumn[T] {
	return csvColumn[T]{name, func(item T) string {
		if has != nil && !has(item) {
			return ""
		}
		return textfmt.Decimal(value(item))
	}}
}

func buildSettingColumns(dataset *analysis.Dataset) []csvColumn[*analysis.Row] {
	columns := []csvColumn[*analysis.Row]{
		{"run", func(r *analysis.Row) string { return cmp.Or(r.RunName, r.Run.ID) }},
		{"mode", func(r *analysis.Row) string { return string(r.Mode) }},
	}
	for _, axis := range dataset.Axes {
		columns = append(columns, csvColumn[*analysis.Row]{axis.Name, func(r *analysis.Row) string { return r.Settings[axis.Name] }})
	}
	return append(columns, newDecimalColumn("offered_records_per_sec", (*analysis.Row).IsPaced,
		func(r *analysis.Row) float64 { return r.Merged.OfferedRate }))
}

// WriteCSV writes one record for each row.
func (report Report) WriteCSV(w io.Writer) error {
	dataset := report.Dataset
	if dataset.HasOnlyExperiments() {
		return writeExperimentCSV(dataset, w)
	}
	columns := []csvColumn[*analysis.Row]{
		newDecimalColumn("repeats", nil, func(r *analysis.Row) float64 { return float64(len(r.Trials)) }),
		newDecimalColumn("records_per_sec", nil, func(r *analysis.Row) float64 { return r.Throughput().Value }),
		newDecimalColumn("records_per_sec_min", nil, func(r *analysis.Row) float64 { return r.Throughput().Min() }),
		newDecimalColumn("records_per_sec_max", nil, func(r *analysis.Row) float64 { return r.Throughput().Max() }),
		newDecimalColumn("bytes_per_sec", nil, func(r *analysis.Row) float64 { return r.Rate(analysis.GetBytesPerSec) }),
	}
	for _, l := range analysis.RecordLatencies {
		has := func(r *analysis.Row) bool { return r.HasLatency(l) }
		columns = append(columns, newDecimalColumn(l.Key+"_count", has, func(r *analysis.Row) float64 {
			return float64(l.GetHistogram(&r.Merged).Count)
		}))
		for _, p := range append(slices.Clip(analysis.Percentiles),
			analysis.Percentile{Name: "max", Get: func(h *result.Histogram) float64 { return h.Max }}) {
			columns = append(columns, newDecimalColumn(l.Key+"_"+textfmt.FileName(p.Name)+"_ms",
				has, func(r *analysis.Row) float64 { return p.Get(l.GetHistogram(&r.Merged)) }))
		}
	}
	hasPollLatency := func(r *analysis.Row) bool { return r.HasLatency(analysis.Poll) }
	return writeCSV(w, dataset.Rows, buildSettingColumns(dataset), buildCapacityColumns(dataset), columns, []csvColumn[*analysis.Row]{
		newDecimalColumn("sent", nil, func(r *analysis.Row) float64 { return float64(r.Merged.Records.Sent) }),
		newDecimalColumn("acked", nil, func(r *analysis.Row) float64 { return float64(r.Merged.Records.Acked) }),
		newDecimalColumn("failed", nil, func(r *analysis.Row) float64 { return float64(r.Merged.Records.Failed) }),
		newDecimalColumn("unknown", nil, func(r *analysis.Row) float64 { return float64(r.Merged.Records.Unknown) }),
		newDecimalColumn("unsent", nil, func(r *analysis.Row) float64 { return float64(r.Merged.Records.Unsent) }),
		newDecimalColumn("aborted", nil, func(r *analysis.Row) float64 { return float64(r.Merged.Records.Aborted) }),
		newDecimalColumn("lost", (*analysis.Row).IsLossMeasured, func(r *analysis.Row) float64 { return float64(r.DeliveryErrors.Lost) }),
		newDecimalColumn("duplicated", (*analysis.Row).IsAudited, func(r *analysis.Row) float64 { return float64(r.Merged.Audit.Duplicated) }),
		newDecimalColumn("reordered", (*analysis.Row).IsAudited, func(r *analysis.Row) float64 { return float64(r.Merged.Audit.Reordered) }),
		newDecimalColumn("aborted_read", (*analysis.Row).IsAudited, func(r *analysis.Row) float64 { return float64(r.Merged.Audit.AbortedRead) }),
		{"audit", func(r *analysis.Row) string { return string(cmp.Or(r.Merged.Audit, &result.Audit{}).Verdict) }},
		{"join_seconds", analysis.FormatJoinSeconds},
		newDecimalColumn("drain_seconds", (*analysis.Row).IsDrained, (*analysis.Row).DrainSeconds),
		{"saturated", func(r *analysis.Row) string { return strconv.FormatBool(r.Merged.Saturated) }},
		{"slo", (*analysis.Row).SLOVerdict},
		{"promise", func(r *analysis.Row) string { return r.Guarantee().Summary }},
		{"warnings", func(r *analysis.Row) string {
			return textfmt.JoinNonEmpty(" ", analysis.ListWarningKinds([]*analysis.Row{r})...)
		}},
		newDecimalColumn("unread", (*analysis.Row).IsAudited, func(r *analysis.Row) float64 { return float64(r.DeliveryErrors.Unread) }),
		{"latency_lower_bound", func(r *analysis.Row) string { return strconv.FormatBool(r.HasPrimaryLatency() && r.IsLowerBound()) }},
		newDecimalColumn("records_read_per_trial", (*analysis.Row).IsConsumeOnly,
			func(r *analysis.Row) float64 { return float64(r.CountRecordsRead()) }),
		newDecimalColumn("reference_peak_records_per_sec", func(row *analysis.Row) bool { return dataset.GetReferencePeak(row) != nil },
			func(row *analysis.Row) float64 { return dataset.GetReferencePeak(row).RecordsPerSec }),
		newDecimalColumn("commit_period_ms", (*analysis.Row).HasCommitPeriod, (*analysis.Row).GetCommitPeriod),
		newDecimalColumn("poll_p50_ms", hasPollLatency, func(r *analysis.Row) float64 { return r.Merged.Latency.Poll.P50 }),
		newDecimalColumn("poll_p99_ms", hasPollLatency, func(r *analysis.Row) float64 { return r.Merged.Latency.Poll.P99 }),
	}, xslices.Map(analysis.CostFigures, func(f analysis.CostFigure) csvColumn[*analysis.Row] {
		return csvColumn[*analysis.Row]{f.Key, func(r *analysis.Row) string { return textfmt.UnlessZero(f.GetMedian(r), textfmt.Decimal) }}
	}))
}

// WriteCSV writes one record for each change.
func (c Comparison) WriteCSV(w io.Writer) error {
	tested := func(c *compare.Change) bool { return c.Test != nil }
	return writeCSV(w, c.Changes, mapColumns(func(c *compare.Change) *analysis.Row { return c.After }, buildSettingColumns(c.Dataset)),
		[]csvColumn[*compare.Change]{
			{"against", func(c *compare.Change) string { return c.Before.FullName() }},
			{"metric", (*compare.Change).MetricKey},
			{"latency", func(c *compare.Change) string { return buildChangeJSON(c).Latency }},
			{"unit", (*compare.Change).GetUnit},
			newDecimalColumn("before", nil, func(c *compare.Change) float64 { return c.From.Value }),
			newDecimalColumn("after", nil, func(c *compare.Change) float64 { return c.To.Value }),
			newDecimalColumn("change", (*compare.Change).HasRelativeChange, (*compare.Change).RelativeChange),
			newDecimalColumn("change_low", tested, func(c *compare.Change) float64 { return c.Test.Low }),
			newDecimalColumn("change_high", tested, func(c *compare.Change) float64 { return c.Test.High }),
			newDecimalColumn("p", tested, func(c *compare.Change) float64 { return c.Test.P }),
			{"verdict", func(c *compare.Change) string { return string(c.Verdict) }},
			{"remark", func(c *compare.Change) string { return c.Remark }},
		})
}

// buildCapacityColumns returns nil unless dataset contains a capacity search.
func buildCapacityColumns(dataset *analysis.Dataset) []csvColumn[*analysis.Row] {
	if !slices.ContainsFunc(dataset.Rows, (*analysis.Row).HasCapacity) {
		return nil
	}
	sizingColumns := mapColumns(func(c *result.Capacity) *result.Sizing { return c.Sizing }, []csvColumn[*result.Sizing]{
		{"carries", func(s *result.Sizing) string { return string(s.Fit) }},
		{"brokers_needed", func(s *result.Sizing) string { return textfmt.UnlessZero(s.Brokers, strconv.Itoa) }},
		{"partitions_needed", func(s *result.Sizing) string { return textfmt.UnlessZero(s.Partitions, strconv.Itoa) }},
		{"provisional", func(s *result.Sizing) string { return strconv.FormatBool(s.Provisional) }},
	})
	return mapColumns(func(r *analysis.Row) *result.Capacity { return r.Capacity }, slices.Concat(
		[]csvColumn[*result.Capacity]{
			{"capacity_records_per_sec", func(c *result.Capacity) string { return textfmt.Decimal(c.RecordsPerSec) }},
			{"at_least", func(c *result.Capacity) string { return strconv.FormatBool(c.IsLowerBound) }},
			{"limit", func(c *result.Capacity) string { return string(c.Limit) }},
		},
		sizingColumns,
		[]csvColumn[*result.Capacity]{{"rough", func(c *result.Capacity) string { return strconv.FormatBool(c.IsNoisy) }}},
		mapColumns(func(c *result.Capacity) *result.CapacityInterval { return c.Interval }, []csvColumn[*result.CapacityInterval]{
			newDecimalColumn("capacity_low", nil, func(i *result.CapacityInterval) float64 { return i.Low }),
			newDecimalColumn("capacity_high", nil, func(i *result.CapacityInterval) float64 { return i.High }),
		})))
}

// writeExperimentCSV writes one record for each observed count, and one for an experiment without cases.
func writeExperimentCSV(dataset *analysis.Dataset, w io.Writer) error {
	records := [][]string{strings.Fields("run experiment verdict part case figure seen predicted reason")}
	for _, e := range dataset.ListExperiments() {
		add := func(part, label, metric, observed, predicted string) {
			records = append(records,
				[]string{cmp.Or(e.Run, dataset.Runs[0].ID), e.Name, string(e.Verdict), part, label, metric, observed, predicted, e.Reason})
		}
		if len(e.Cases) == 0 {
			add("", "", "", "", "")
		}
		for _, c := range e.Cases {
			for _, f := range c.Figures {
				add(analysis.FormatCaseRole(c), c.Label, f.Name, strconv.FormatInt(f.Observed, 10), analysis.FormatPrediction(f))
			}
		}
	}
	return writeRecords(w, records)
}

// WriteCSV writes one record for each experiment.
func (c Catalog) WriteCSV(w io.Writer) error {
	return writeCSV(w, c, []csvColumn[result.Experiment]{
		{"experiment", func(e result.Experiment) string { return e.Name }},
		{"claim", func(e result.Experiment) string { return e.Claim }},
		{"method", func(e result.Experiment) string { return e.Method }},
	})
}
