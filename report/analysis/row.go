package analysis

import (
	"cmp"
	"math"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/estimate"
	"ackbench/bench/result"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// The axes that need special handling. All others are only labels.
const (
	RateAxis     = "rate"
	WorkloadAxis = "workload"
)

var modeAxes = []string{"acks", "idempotence", "transactions"}

// Row is the repeats of one combination of settings in one run.
type Row struct {
	Run      *result.Run
	Mode     config.Mode
	Settings result.Settings
	Trials   []*result.Trial

	// RunName is empty unless the dataset has several runs. Variant describes the row's values on VaryingAxes.
	RunName, Variant string
	// variantSettings are the settings that Variant describes.
	variantSettings result.Settings

	// Merged is the result.Merge of Trials.
	Merged result.Trial
	// DeliveryErrors is the sum over Trials. HasFailures is set if any trial has a result.Failure.
	DeliveryErrors deliveryErrors
	HasFailures    bool
	// estimator is shared by the rows of Run.
	estimator *estimate.Estimator
	// mergeErr reports the histograms that are missing from Merged.
	mergeErr error
	// sloViolations are the reasons why the row missed its run's SLO, if isSLOEvaluated is set.
	sloViolations  []string
	isSLOEvaluated bool

	// Capacity is set if Trials are those that determined the result of a capacity search.
	Capacity *result.Capacity
	// IsAuxiliary is set for a row of Dataset.Probes or Dataset.Unfinished.
	IsAuxiliary bool
}

func newRow(run *result.Run, trials []*result.Trial) *Row {
	r := &Row{Run: run, Mode: trials[0].Mode, Settings: trials[0].Settings, Trials: trials, DeliveryErrors: CountDeliveryErrors(trials)}
	r.HasFailures = slices.ContainsFunc(trials, func(t *result.Trial) bool { return len(t.Failures()) > 0 })
	r.Merged, r.mergeErr = result.Merge(result.Sequential, trials)
	return r
}

// groupRepeats returns one row for each set of trials with equal settings.
func groupRepeats(run *result.Run, trials []*result.Trial) []*Row {
	repeats := xslices.GroupBy(trials, func(t *result.Trial) string { return string(t.Mode) + t.Settings.Key() })
	return xslices.Map(repeats, func(trials []*result.Trial) *Row { return newRow(run, trials) })
}

func toPointers(trials []result.Trial) []*result.Trial {
	pointers := make([]*result.Trial, len(trials))
	for i := range trials {
		pointers[i] = &trials[i]
	}
	return pointers
}

// CollectTrials returns the trials of all rows.
func CollectTrials(rows []*Row) []*result.Trial {
	return slices.Concat(xslices.Map(rows, func(r *Row) []*result.Trial { return r.Trials })...)
}

// IsPaced reports whether the row has an offered rate.
func (r *Row) IsPaced() bool { return r.Merged.OfferedRate > 0 }

// Workload returns the row's --workload.
func (r *Row) Workload() config.Workload { return r.Settings.Workload() }

// IsConsumeOnly reports whether the row's throughput is that of its consumers.
func (r *Row) IsConsumeOnly() bool { return !r.Workload().Descriptor().Produces }

// IsCatchUp reports whether the row's consumers started with a backlog while its producers continued.
func (r *Row) IsCatchUp() bool { return r.Workload().Descriptor().CatchesUp() }

// IsClosedLoop reports whether the row has no offered rate, as at --rate max.
func (r *Row) IsClosedLoop() bool { return !r.IsPaced() }

// CountUndelivered returns the number of failed, unknown and unsent records.
func (r *Row) CountUndelivered() int64 {
	return r.Merged.Records.Failed + r.Merged.Records.Unknown + r.Merged.Records.Unsent
}

// Guarantee returns the delivery guarantee of the row's settings.
func (r *Row) Guarantee() result.DeliveryGuarantee { return r.Trials[0].Guarantee }

// PreferPaced returns the paced rows, or all rows if none is paced.
func PreferPaced(rows []*Row) []*Row { return xslices.FilterOrAll(rows, (*Row).IsPaced) }

// CountRecordsRead returns the median records per trial and consumer group of a consume-only row, and 0 for any other.
func (r *Row) CountRecordsRead() int64 {
	if !r.IsConsumeOnly() {
		return 0
	}
	records := r.Median(func(t *result.Trial) float64 { return float64(cmp.Or(t.Consumption, &result.Consumption{}).Records) })
	return int64(math.Round(records / float64(max(r.Settings.GroupCount(), 1))))
}

// FormatJoinSeconds returns the median time to join the consumer group in a consume-only row, and "" for any other.
func FormatJoinSeconds(r *Row) string {
	reading := xslices.Filter(r.Trials, func(t *result.Trial) bool { return t.Consumption != nil && t.Consumption.JoinSeconds > 0 })
	if !r.IsConsumeOnly() || len(reading) == 0 {
		return ""
	}
	return textfmt.Digits(MedianBy(reading, func(t *result.Trial) float64 { return t.Consumption.JoinSeconds }))
}
