// Package analysis computes the numbers of a report from saved runs. It renders nothing.
//
// Trials with equal settings form a Row. A row's throughput is its Rate, and its percentiles come from the merged
// histograms of its repeats.
package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/estimate"
	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// Dataset is the trials of one or more runs as sorted, labeled rows. Reports and comparisons start from it.
type Dataset struct {
	Runs []*result.Run
	Rows []*Row
	// Probes are the rates that capacity searches tried, and Unfinished the trials that did not finish.
	Probes, Unfinished []*Row
	// Axes are all the settings in display order. VaryingAxes are those that distinguish rows, except mode and rate.
	Axes, VaryingAxes []result.Axis
	RunNames          map[*result.Run]string
	// ReferencePeaks has an entry for each run with a percentage rate.
	ReferencePeaks []ReferencePeak
}

// NewDataset groups the trials of runs into rows, and evaluates each run's SLO. names has one name per run.
func NewDataset(runs []*result.Run, names []string) (*Dataset, error) {
	s := &Dataset{Runs: runs, Axes: MergeAxes(runs), RunNames: map[*result.Run]string{}}
	estimators := map[*result.Run]*estimate.Estimator{}
	for i, run := range runs {
		estimators[run] = estimate.New(run.Trials)
		if len(runs) > 1 {
			s.RunNames[run] = names[i]
		}
		s.Rows = append(s.Rows, s.buildRows(run)...)
		s.Probes = append(s.Probes, buildProbeRows(run)...)
		s.Unfinished = append(s.Unfinished,
			xslices.Map(toPointers(run.Unfinished), func(t *result.Trial) *Row { return newRow(run, []*result.Trial{t}) })...)
	}
	all := slices.Concat(s.Rows, s.Probes, s.Unfinished)
	s.addDefaultSettings(all)
	s.VaryingAxes = s.FindVaryingAxes(all)
	for i, r := range all {
		r.IsAuxiliary, r.estimator = i >= len(s.Rows), estimators[r.Run]
		r.RunName, r.Variant = s.RunNames[r.Run], DescribeSettings(r.Settings, s.VaryingAxes)
		r.variantSettings = result.Settings{}
		for _, axis := range s.VaryingAxes {
			if value, applies := r.Settings[axis.Name]; applies {
				r.variantSettings[axis.Name] = value
			}
		}
	}
	s.ReferencePeaks = findReferencePeaks(all)
	return s, s.evaluateSLOs()
}

// MergeAxes returns the union of the runs' axes. Each has its declared values, then any other value of a trial.
func MergeAxes(runs []*result.Run) []result.Axis {
	var axes []result.Axis
	indexes := map[string]int{}
	add := func(axis result.Axis, values ...string) {
		i, known := indexes[axis.Name]
		if !known {
			i, indexes[axis.Name] = len(axes), len(axes)
			axes = append(axes, result.Axis{Name: axis.Name, Label: cmp.Or(axis.Label, axis.Name), Unit: axis.Unit, Default: axis.Default})
		}
		for _, value := range values {
			if !slices.Contains(axes[i].Values, value) {
				axes[i].Values = append(axes[i].Values, value)
			}
		}
	}
	for _, run := range runs {
		for _, axis := range run.Axes {
			add(axis, axis.Values...)
		}
		for _, t := range run.Trials {
			for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
				add(result.Axis{Name: name}, t.Settings[name])
			}
		}
	}
	return axes
}

func (d *Dataset) buildRows(run *result.Run) []*Row {
	rows := buildCapacityRows(run)
	if !run.IsSearch() {
		rows = groupRepeats(run, toPointers(run.Trials))
	}
	d.addDefaultSettings(rows)
	slices.SortStableFunc(rows, d.CompareRows)
	return rows
}

// addDefaultSettings gives each row the values that its trials did not save, so that it is labeled and paired by them.
func (d *Dataset) addDefaultSettings(rows []*Row) {
	for _, r := range rows {
		settings := result.Settings{}
		for _, axis := range xslices.Filter(d.Axes, func(a result.Axis) bool { return a.Default != "" }) {
			settings[axis.Name] = axis.Default
		}
		maps.Copy(settings, r.Settings)
		r.Settings = settings
	}
}

// CompareRows orders rows by stream, then by mode, then by settings, then by offered rate.
func (d *Dataset) CompareRows(a, b *Row) int {
	return cmp.Or(d.compareStreams(a, b), CompareModes(a, b), d.CompareSettings(a, b), cmp.Compare(a.Merged.OfferedRate, b.Merged.OfferedRate))
}

// CompareModes orders rows from the weakest delivery guarantee to the strongest.
func CompareModes(a, b *Row) int {
	return slices.Index(config.Modes, a.Mode) - slices.Index(config.Modes, b.Mode)
}

// CompareSettings orders rows by the declared order of their axis values, ignoring mode and rate. An axis that does not
// apply counts as its first value.
func (d *Dataset) CompareSettings(a, b *Row) int {
	for _, axis := range d.Axes {
		first, second := a.Settings[axis.Name], b.Settings[axis.Name]
		if first == second || !IsVariantAxis(axis.Name) {
			continue
		}
		if order := max(0, slices.Index(axis.Values, first)) - max(0, slices.Index(axis.Values, second)); order != 0 {
			return order
		}
	}
	return 0
}

// IsVariantAxis is false for the axes that have their own column: mode and rate.
func IsVariantAxis(axis string) bool { return axis != RateAxis && !slices.Contains(modeAxes, axis) }

// FindVaryingAxes returns the variant axes on which two rows of one stream and mode differ, after the stream
// itself. An axis that is absent from a row counts only if nothing else distinguishes two rows.
func (d *Dataset) FindVaryingAxes(rows []*Row) []result.Axis {
	variants := xslices.Filter(d.Axes, func(a result.Axis) bool { return IsVariantAxis(a.Name) && !isStreamAxis(a) })
	var streamAxis []result.Axis
	if slices.ContainsFunc(rows, (*Row).IsStream) {
		streamAxis = xslices.Filter(d.Axes, isStreamAxis)
	}
	varies := map[string]bool{}
	mark := func(groups [][]*Row, countAbsence bool) {
		for _, group := range xslices.Filter(groups, func(group []*Row) bool { return len(group) > 1 }) {
			for _, axis := range variants {
				values := xslices.Map(group, func(r *Row) string { return r.Settings[axis.Name] })
				values = slices.DeleteFunc(values, func(value string) bool { return value == "" && !countAbsence })
				varies[axis.Name] = varies[axis.Name] || len(slices.Compact(values)) > 1
			}
		}
	}
	found := func() []result.Axis {
		return slices.Concat(streamAxis, xslices.Filter(variants, func(a result.Axis) bool { return varies[a.Name] }))
	}
	mark(xslices.GroupBy(rows, func(r *Row) string { return r.StreamName() + " " + string(r.Mode) }), false)
	labeled := found()
	mark(xslices.GroupBy(rows, func(r *Row) string {
		return fmt.Sprintf("%p %s %s %s", r.Run, r.Mode, r.Settings.RateText(), DescribeSettings(r.Settings, labeled))
	}), true)
	return found()
}

// FilterRows returns the rows of run.
func (d *Dataset) FilterRows(run *result.Run) []*Row {
	return xslices.Filter(d.Rows, func(r *Row) bool { return r.Run == run })
}

// RemoveDuplicateRuns keeps the first run of each directory, so that no count is added twice, and adds a warning for
// the others.
func RemoveDuplicateRuns(runs []*result.Run) (kept []*result.Run) {
	var directories []os.FileInfo
	for _, run := range runs {
		directory, _ := os.Stat(run.Dir) // os.SameFile is false for nil
		index := slices.IndexFunc(directories, func(earlier os.FileInfo) bool { return os.SameFile(earlier, directory) })
		if index < 0 {
			kept, directories = append(kept, run), append(directories, directory)
			continue
		}
		kept[index] = new(*kept[index])
		kept[index].Warnings = append(slices.Clip(kept[index].Warnings), result.Warning{
			Kind: "repeated-run", Message: fmt.Sprintf("The directory %s was named more than once, and is counted once.", run.Dir),
		})
	}
	return kept
}
