// Package estimate gives a row's throughput and latency percentiles, and the ratios between rows, their 95%
// confidence intervals. It is pure.
//
// An estimate is the pooled figure: all records over all seconds, or a percentile of the merged histograms. Its
// variance comes from a jackknife on the logarithm, which omits in turn each round and each batch of consecutive
// blocks. Two rows omit the same ones, so the noise that they share cancels in their ratio.
package estimate

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"ackbench/bench/result"
)

// Alpha is the probability that an Interval misses the true value.
const Alpha = 0.05

// Interval is an estimate with its 95% confidence interval. Low and High are 0 if the data are too few for one, and
// Estimate is 0 too if the metric was not measured.
type Interval struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low,omitzero"`
	High     float64 `json:"high,omitzero"`
}

// HasBounds reports whether Low and High are known.
func (i Interval) HasBounds() bool { return i.High > 0 }

// Contains reports whether the data are consistent with value. An Interval without bounds contains every value.
func (i Interval) Contains(value float64) bool {
	return !i.HasBounds() || i.Low <= value && value <= i.High
}

// RelativeHalfWidth returns the distance from Estimate to High, the farther bound, as a fraction of Estimate. It is
// +Inf without bounds.
func (i Interval) RelativeHalfWidth() float64 {
	if !i.HasBounds() {
		return math.Inf(1)
	}
	return i.High/i.Estimate - 1
}

// Ratio is one row's metric divided by another's.
type Ratio struct {
	Interval
	// P is the two-sided p-value of a ratio of 1. It is 1 without bounds.
	P float64
	// Error is the distribution of the error in the logarithm of Estimate. It is zero without bounds.
	Error distuv.StudentsT
}

// Estimator estimates the rows of one run. A row is the trials that have equal settings. An Estimator caches by the
// address of a row's first trial, and is not safe for concurrent use.
type Estimator struct {
	// references holds, by Slicing.Group, the slices of the row that links the group to others.
	references map[int]*result.ReferenceSlices
	samples    map[sampleKey]*sample
}

type sampleKey struct {
	first       *result.Trial
	trialCount  int
	metric      Metric
	isReference bool
}

// New returns an Estimator for the rows of trials, which are all the trials of a run.
func New(trials []result.Trial) *Estimator {
	e := &Estimator{references: map[int]*result.ReferenceSlices{}, samples: map[sampleKey]*sample{}}
	isReference := map[string]bool{}
	for i := range trials {
		if s := trials[i].Slicing; s != nil && s.Reference != nil {
			e.references[s.Group], isReference[s.Reference.Settings.Key()] = s.Reference, true
		}
	}
	for i := range trials {
		if t := &trials[i]; len(isReference) > 0 && t.Slicing != nil && e.references[t.Slicing.Group] == nil && isReference[t.Settings.Key()] {
			e.references[t.Slicing.Group] = result.NewReferenceSlices(t, t.Settings, t.Slicing.Slices)
		}
	}
	return e
}

// Measure returns metric of row, in records/s or milliseconds.
func (e *Estimator) Measure(row []*result.Trial, metric Metric) Interval {
	return combineSamples([]*sample{e.getSample(row, metric, false)}, nil).Interval
}

// Compare returns metric of row divided by that of base. That is the quotient of their pooled figures, unless the rows
// are linked: each is then first divided by the reference row's figure in its own groups. For any latency that figure
// is P50, because a higher percentile measures the reference row's own stalls rather than the machine's speed.
func (e *Estimator) Compare(row, base []*result.Trial, metric Metric) Ratio {
	numerators, denominators := []*sample{e.getSample(row, metric, false)}, []*sample{e.getSample(base, metric, false)}
	if e.AreLinked(row, base) {
		linkMetric := metric
		if metric != Throughput {
			linkMetric.Percentile = 50
		}
		if a, b := e.getSample(row, linkMetric, true), e.getSample(base, linkMetric, true); a.value > 0 && b.value > 0 {
			numerators, denominators = append(numerators, b), append(denominators, a)
		}
	}
	return combineSamples(numerators, denominators)
}

// AreLinked reports whether two rows ran in different groups that all have the same reference row, and none saturated it.
func (e *Estimator) AreLinked(a, b []*result.Trial) bool {
	var settings result.Settings
	for _, t := range slices.Concat(a, b) {
		if t.Slicing == nil {
			return false
		}
		reference := e.references[t.Slicing.Group]
		if reference == nil || reference.IsSaturated || settings != nil && !maps.Equal(settings, reference.Settings) {
			return false
		}
		settings = reference.Settings
	}
	return !slices.EqualFunc(a, b, func(x, y *result.Trial) bool { return x.Slicing.Group == y.Slicing.Group })
}

// getSample returns the sample of row or, if isReference is set, of the reference row in the groups of row.
func (e *Estimator) getSample(row []*result.Trial, metric Metric, isReference bool) *sample {
	if len(row) == 0 {
		return &sample{}
	}
	key := func(m Metric) sampleKey { return sampleKey{row[0], len(row), m, isReference} }
	if s, isCached := e.samples[key(metric)]; isCached {
		return s
	}
	trials := row
	if isReference {
		trials = make([]*result.Trial, len(row))
		for i, t := range row {
			trials[i] = &result.Trial{Round: t.Round, Slicing: &result.Slicing{Group: t.Slicing.Group, Slices: e.references[t.Slicing.Group].Slices}}
		}
	}
	data := collectRow(trials, metric)
	for _, m := range metric.listSiblings() {
		s := data.runJackknife(m)
		s.value = cmp.Or(data.computePooled(m), s.value) // the reference row has only slices
		e.samples[key(m)] = s
	}
	return e.samples[key(metric)]
}
