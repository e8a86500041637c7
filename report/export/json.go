package export

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/xslices"
)

// encodeJSON writes value as indented JSON, with prefix before each line but the first.
func encodeJSON(w io.Writer, prefix string, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent(prefix, " ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// WriteJSON writes the report as one object. It encodes the trials one at a time, because encoding thousands at once
// takes gigabytes.
func (r Report) WriteJSON(w io.Writer) error {
	var pending bytes.Buffer
	if err := encodeJSON(&pending, "", r.buildJSON()); err != nil {
		return err
	}
	pending.Truncate(pending.Len() - len("\n}\n"))
	pending.WriteString(",\n \"trials\": [")
	separator := "\n  "
	for _, run := range r.Dataset.Runs {
		for _, t := range run.Trials {
			pending.WriteString(separator)
			if err := encodeJSON(&pending, "  ", trialJSON{r.Dataset.RunNames[run], stripHistograms(t), t.ComputeBrokerCost()}); err != nil {
				return err
			}
			pending.Truncate(pending.Len() - len("\n"))
			if _, err := pending.WriteTo(w); err != nil {
				return err
			}
			separator = ",\n  "
		}
	}
	pending.WriteString("]\n}\n")
	_, err := pending.WriteTo(w)
	return err
}

// reportJSON is a report without its trials. The fields of a single run are inlined; several runs are listed in Runs.
type reportJSON struct {
	*result.Run
	Format      int                      `json:"format"`
	Title       string                   `json:"title,omitempty"`
	Note        string                   `json:"note,omitempty"`
	Runs        []runJSON                `json:"runs,omitempty"`
	Warnings    []result.Warning         `json:"warnings"`
	Rows        []rowJSON                `json:"rows,omitempty"`
	Unfinished  []trialJSON              `json:"unfinished_trials,omitempty"`
	Comparisons []changeJSON             `json:"comparisons,omitempty"`
	Capacities  []capacityJSON           `json:"capacities,omitzero"`
	Experiments []analysis.Experiment    `json:"experiments,omitempty"`
	Drifts      []analysis.Drift         `json:"drifts,omitempty"`
	Peaks       []analysis.ReferencePeak `json:"reference_peaks,omitempty"`
}

type capacityJSON struct {
	Run string `json:"run,omitempty"`
	result.Capacity
}

type runJSON struct {
	Name string `json:"name"`
	result.Run
}

type trialJSON struct {
	Run string `json:"run,omitempty"`
	result.Trial
	BrokerCost result.BrokerCost `json:"broker_cost,omitzero"`
}

func (r Report) buildJSON() reportJSON {
	dataset := r.Dataset
	d := reportJSON{
		Format: result.Format, Title: r.Title, Note: r.Note, Warnings: []result.Warning{},
		Experiments: dataset.ListExperiments(), Drifts: dataset.FindDrifts(), Peaks: dataset.ReferencePeaks, Rows: r.buildRowsJSON(),
	}
	if runs := buildRunsJSON(dataset); len(runs) == 1 {
		d.Run = &runs[0].Run
	} else {
		d.Runs = runs
	}
	for _, run := range r.Dataset.Runs {
		d.Warnings = append(d.Warnings, run.Warnings...)
		for _, t := range run.Unfinished {
			d.Unfinished = append(d.Unfinished, trialJSON{r.Dataset.RunNames[run], stripHistograms(t), t.ComputeBrokerCost()})
		}
		if run.IsSearch() && d.Capacities == nil {
			d.Capacities = []capacityJSON{}
		}
		for _, c := range run.Capacities {
			d.Capacities = append(d.Capacities, capacityJSON{r.Dataset.RunNames[run], c})
		}
	}
	for _, s := range r.Sweeps {
		d.Comparisons = append(d.Comparisons, xslices.Map(s.Changes, buildChangeJSON)...)
	}
	return d
}

func buildRunsJSON(dataset *analysis.Dataset) []runJSON {
	return xslices.Map(dataset.Runs, func(run *result.Run) runJSON {
		d := runJSON{dataset.RunNames[run], *run}
		d.Trials, d.Unfinished, d.Warnings = nil, nil, append([]result.Warning{}, run.Warnings...)
		return d
	})
}

// stripHistograms returns a copy of t without its encoded histograms.
func stripHistograms(t result.Trial) result.Trial {
	t.Format, t.Warnings = result.Format, append([]result.Warning{}, t.Warnings...)
	if t.CatchUp != nil {
		t.CatchUp = new(*t.CatchUp)
	}
	if t.Slicing != nil {
		t.Slicing = stripSliceHistograms(*t.Slicing)
	}
	t.RateProfile = t.RateProfile.Clone()
	fields := append(listHistogramFields(&t), t.RateProfile.ListHistograms()...)
	if t.Fault != nil {
		t.Fault = new(*t.Fault)
		fields = slices.Concat(fields, listLatencyFields(&t.Fault.Before), listLatencyFields(&t.Fault.During), listLatencyFields(&t.Fault.After))
	}
	for _, field := range fields {
		if *field != nil {
			*field = new(**field)
			(*field).HDR = ""
		}
	}
	return t
}

type changeJSON struct {
	Run            string          `json:"run,omitempty"`
	Mode           config.Mode     `json:"mode"`
	Settings       result.Settings `json:"settings"`
	BeforeSettings result.Settings `json:"before_settings"`
	Metric         string          `json:"metric"`
	Latency        string          `json:"latency,omitempty"`
	Unit           string          `json:"unit"`
	Before         float64         `json:"before"`
	After          float64         `json:"after"`
	Change         *float64        `json:"change,omitempty"`
	Interval       []float64       `json:"interval,omitempty"`
	P              *float64        `json:"p,omitempty"`
	Verdict        compare.Verdict `json:"verdict"`
	Remark         string          `json:"remark,omitempty"`
	RepeatsNeeded  int             `json:"repeats_needed,omitempty"`
}

func buildChangeJSON(c *compare.Change) changeJSON {
	d := changeJSON{
		Run: c.After.RunName, Mode: c.After.Mode, Settings: c.After.Settings, BeforeSettings: c.Before.Settings,
		Metric: c.MetricKey(), Unit: c.GetUnit(), Before: c.From.Value, After: c.To.Value,
		Verdict: c.Verdict, Remark: c.Remark, RepeatsNeeded: c.RepeatsNeeded,
	}
	if c.HasRelativeChange() {
		d.Change = new(c.RelativeChange())
	}
	if c.Latency != nil {
		d.Latency = c.Latency.Key
	}
	if c.Test != nil {
		d.Interval, d.P = []float64{c.Test.Low, c.Test.High}, &c.Test.P
	}
	return d
}

// WriteJSON writes the comparison as one JSON object.
func (c Comparison) WriteJSON(w io.Writer) error {
	warnings := append([]result.Warning{}, slices.Concat(c.ListWarnings(), c.SummarizeWarnings())...)
	return encodeJSON(w, "", struct {
		Format      int                 `json:"format"`
		Runs        []runJSON           `json:"runs"`
		Differences []analysis.Property `json:"differences"`
		Comparisons []changeJSON        `json:"comparisons"`
		Warnings    []result.Warning    `json:"warnings"`
	}{result.Format, buildRunsJSON(c.Dataset), append([]analysis.Property{},
		c.ListDifferences()...), xslices.Map(c.Changes, buildChangeJSON), warnings})
}

// WriteJSON writes the experiments under the key "experiments".
func (c Catalog) WriteJSON(w io.Writer) error {
	return encodeJSON(w, "", map[string]Catalog{"experiments": c})
}

// listHistogramFields returns pointers to the histogram fields of t, except those of its fault.
func listHistogramFields(t *result.Trial) []**result.Histogram {
	fields := listLatencyFields(&t.Latency)
	if t.CatchUp != nil {
		fields = append(fields, &t.CatchUp.AckBefore, &t.CatchUp.AckDuring)
	}
	return fields
}

func listLatencyFields(l *result.Latencies) []**result.Histogram {
	return []**result.Histogram{&l.Ack, &l.EndToEnd, &l.Commit, &l.TransactionOpen, &l.CommitPeriod, &l.Lateness}
}
