package estimate

import (
	"cmp"
	"math"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"ackbench/bench/result"
)

const (
	// maxBatchCount is the number of batches of a sliced trial. Fewer and longer batches are closer to independent, and
	// more give more degrees of freedom.
	maxBatchCount = 6
	// minBatchCount is the fewest slices that a trial needs to be divided into batches.
	minBatchCount = 4
)

// rowTotals are the measurements of one row, for throughput or for one latency.
type rowTotals struct {
	trials []trialTotals
	all    totals
	// pooled merges the trials' own totals, which are those that reports show.
	pooled    totals
	histogram *hdr.PackedHistogram
}

type trialTotals struct {
	id      trialID
	all     totals
	batches []totals
}

// trialID tells which trials of different rows share noise: those of one round and, batch by batch, those of one group.
type trialID struct {
	round roundID
	group int
}

// roundID has an occurrence, which counts from 0, because a capacity search repeats a row within one round.
type roundID struct{ number, occurrence int }

// collectRow omits a trial whose histogram is missing or cannot be decoded.
func collectRow(trials []*result.Trial, metric Metric) *rowTotals {
	row := &rowTotals{histogram: hdr.NewPacked(1, result.MaxLatency.Microseconds(), 3)}
	occurrences := map[int]int{}
	for _, t := range trials {
		trial := trialTotals{id: trialID{round: roundID{t.Round, occurrences[t.Round]}}}
		occurrences[t.Round]++
		if t.Slicing != nil {
			trial.id.group, trial.batches = t.Slicing.Group, collectBatches(t.Slicing.Slices, metric)
		}
		for _, batch := range trial.batches {
			trial.all.add(batch)
		}
		own := row.addPooled(t, metric)
		if len(trial.all) == 0 {
			trial.all, trial.batches = own, nil
		}
		if len(trial.all) > 0 {
			row.trials = append(row.trials, trial)
			row.all.add(trial.all)
		}
	}
	return row
}

// addPooled adds the totals of the whole trial to the pooled figure, and returns them.
func (r *rowTotals) addPooled(t *result.Trial, metric Metric) (own totals) {
	if metric == Throughput {
		seconds := cmp.Or(t.Throughput.Seconds, t.MeasuredSeconds, 1)
		own = totals{t.Throughput.RecordsPerSec * seconds, seconds}
		r.pooled.add(own)
	} else if saved := selectLatency(metric, t.Latency.Ack, t.Latency.EndToEnd); saved != nil {
		if h, err := hdr.DecodePacked([]byte(saved.HDR)); err == nil {
			own.addHistogram(h)
			r.histogram.Merge(h)
		}
	}
	return own
}

func (r *rowTotals) computePooled(metric Metric) float64 {
	if metric == Throughput {
		return metric.evaluate(r.pooled, nil)
	}
	return result.Percentile(r.histogram, metric.Percentile)
}

// collectBatches divides slices into batches of nearly equal length. It returns nil if a histogram cannot be decoded.
func collectBatches(slices []result.Slice, metric Metric) []totals {
	batches := make([]totals, min(len(slices), maxBatchCount))
	for i, slice := range slices {
		batch := &batches[i*len(batches)/len(slices)]
		if metric == Throughput {
			batch.add(totals{float64(slice.Records), slice.Seconds})
		} else if encoded := selectLatency(metric, slice.Ack, slice.EndToEnd); encoded != "" {
			h, err := hdr.DecodePacked([]byte(encoded))
			if err != nil {
				return nil
			}
			batch.addHistogram(h)
		}
	}
	return batches
}

// sample is one metric of one row, with the influence of each trial and batch on its logarithm.
type sample struct {
	value float64
	// trials is empty if the row's metric is 0 without one of its trials or batches.
	trials []trialInfluence
}

type trialInfluence struct {
	id        trialID
	influence float64
	// batches is empty for a contiguous trial.
	batches []float64
}

func (r *rowTotals) runJackknife(metric Metric) *sample {
	s := &sample{value: metric.evaluate(r.all, nil)}
	isDefined := s.value > 0
	computeInfluence := func(omitted totals, partCount int) float64 {
		if partCount < 2 {
			return 0
		}
		rest := metric.evaluate(r.all, omitted)
		isDefined = isDefined && rest > 0
		return float64(partCount-1) / float64(partCount) * math.Log(s.value/rest)
	}
	for _, t := range r.trials {
		trial := trialInfluence{id: t.id, influence: computeInfluence(t.all, len(r.trials))}
		if len(t.batches) >= minBatchCount {
			for _, batch := range t.batches {
				trial.batches = append(trial.batches, computeInfluence(batch, len(r.trials)*len(t.batches)))
			}
		}
		s.trials = append(s.trials, trial)
	}
	if !isDefined {
		s.trials = nil
	}
	return s
}
