package analysis

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// ModeName returns the mode, or "consume" if the row has no producer settings.
func (r *Row) ModeName() string {
	if r.IsConsumeOnly() && !r.Settings.HasProducerSettings() {
		return "consume"
	}
	return string(r.Mode)
}

// Name distinguishes the row from others at the same rate.
func (r *Row) Name() string { return textfmt.JoinNonEmpty(", ", r.RunName, r.ModeName(), r.Variant) }

// FullName distinguishes the row from all others.
func (r *Row) FullName() string {
	return textfmt.JoinNonEmpty(" at ", r.Name(), r.FormatRate(" records/s"))
}

// FormatRate returns --rate, with unit appended if it is a number of records/s.
func (r *Row) FormatRate(unit string) string {
	if r.Settings.HasRecordRate() && r.IsPaced() {
		return FormatOfferedRate(r) + unit
	}
	return r.Settings.RateText()
}

// FormatOfferedRate returns the offered records/s of r.
func FormatOfferedRate(r *Row) string { return textfmt.SI(r.Merged.OfferedRate) }

// FormatLoad returns the offered records/s of a paced row, and --rate for any other.
func FormatLoad(r *Row) string {
	if r.IsPaced() {
		return FormatOfferedRate(r)
	}
	return r.Settings.RateText()
}

// FormatConfiguredLoad is like FormatLoad, but empty if the rate is the result of a capacity search.
func FormatConfiguredLoad(r *Row) string {
	if r.HasCapacity() {
		return ""
	}
	return FormatLoad(r)
}

// NewLabeler returns a function that names a row, with its load only if rows have several.
func NewLabeler(rows []*Row) func(*Row) string {
	if HasSeveralLoads(rows) {
		return func(r *Row) string { return textfmt.JoinNonEmpty(" at ", r.Name(), FormatLoad(r)) }
	}
	return (*Row).Name
}

// HasSeveralLoads reports whether rows differ in --rate or in offered rate.
func HasSeveralLoads(rows []*Row) bool {
	return len(xslices.Distinct(rows, func(r *Row) string { return r.Settings.RateText() })) > 1 || len(xslices.Distinct(rows, FormatLoad)) > 1
}

// GetPeakTitle returns the title for the throughput of closed-loop rows.
func GetPeakTitle(peaks []*Row) string {
	if len(xslices.Filter(peaks, (*Row).IsConsumeOnly)) == len(peaks) {
		return "Consumer throughput"
	}
	return "Peak throughput"
}

// DescribeSettings formats the values of settings on axes, as in "linger 5ms, compression zstd".
func DescribeSettings(settings result.Settings, axes []result.Axis) string {
	var parts []string
	for _, axis := range axes {
		if value := settings[axis.Name]; value != "" {
			parts = append(parts, FormatAxisName(axis)+" "+value)
		}
	}
	return strings.Join(parts, ", ")
}

// FormatAxisName returns an axis's flag name or, for one such as topic-config:flush.ms, its key. Another
// stream's setting has that stream's name before it.
func FormatAxisName(axis result.Axis) string {
	return strings.ReplaceAll(axis.Name[strings.Index(axis.Name, ":")+1:], ":", " ")
}

// NameRuns returns the base name of each run's directory. If two are equal, it numbers all of them.
func NameRuns(runs []*result.Run) []string {
	base := func(run *result.Run) string {
		if name := filepath.Base(run.Dir); name != "." {
			return name
		}
		return cmp.Or(run.ID, "run")
	}
	names := xslices.Map(runs, base)
	if len(xslices.Distinct(runs, base)) < len(runs) {
		for i := range names {
			names[i] += " (" + strconv.Itoa(i+1) + ")"
		}
	}
	return names
}

// DescribeRows names a subset of d.Rows, abbreviating groups that it contains completely.
func (d *Dataset) DescribeRows(rows []*Row) string {
	if len(rows) == len(d.Rows) && len(rows) > 1 {
		return "every row"
	}
	var names []string
	named := map[*Row]bool{}
	name := func(groupName func(*Row) string, minCount int) {
		sizes := map[string]int{}
		for _, r := range d.Rows {
			sizes[groupName(r)]++
		}
		for _, group := range xslices.GroupBy(rows, groupName) {
			if len(group) >= minCount && len(group) == sizes[groupName(group[0])] {
				names = append(names, groupName(group[0]))
				for _, r := range group {
					named[r] = true
				}
			}
		}
		rows = xslices.Filter(rows, func(r *Row) bool { return !named[r] })
	}
	name(func(r *Row) string {
		return "every row " + cmp.Or(textfmt.Prefixed("at ", r.Settings.RateText()), "without producers")
	}, 2)
	name((*Row).Name, 1)
	return textfmt.List(append(names, xslices.Map(rows, (*Row).FullName)...))
}
