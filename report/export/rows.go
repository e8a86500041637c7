package export

import (
	"slices"
	"strings"

	"ackbench/bench/config"
	"ackbench/bench/estimate"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/xslices"
)

type rowJSON struct {
	Run                string            `json:"run,omitempty"`
	Settings           result.Settings   `json:"settings"`
	Mode               config.Mode       `json:"mode"`
	IsSliced           bool              `json:"sliced"`
	IsApproximate      bool              `json:"approximate_intervals,omitempty"`
	RecordsPerSec      estimate.Interval `json:"records_per_sec"`
	RelativeThroughput estimate.Interval `json:"relative_throughput"`
	// Latency names the latency of LatencyMillis and RelativeLatency, which are keyed by percentile.
	Latency         string                       `json:"latency,omitempty"`
	IsLowerBound    bool                         `json:"latency_lower_bound,omitempty"`
	LatencyMillis   map[string]estimate.Interval `json:"latency_ms,omitempty"`
	RelativeLatency map[string]estimate.Interval `json:"relative_latency,omitempty"`
	LatencyBase     config.Mode                  `json:"relative_latency_base,omitempty"`
	Ranking         *rankJSON                    `json:"ranking,omitempty"`
	BrokerCost      result.BrokerCost            `json:"broker_cost,omitzero"`
}

type rankJSON struct {
	Rank           int               `json:"rank"`
	RelativeToBest estimate.Interval `json:"relative_to_best"`
	IsTied         *bool             `json:"tied_with_best,omitempty"`
}

func (r Report) buildRowsJSON() []rowJSON {
	ranks := map[*analysis.Row]*rankJSON{}
	for _, ranked := range slices.Concat[compare.Ranking](r.Rankings...) {
		ranks[ranked.Row] = &rankJSON{Rank: ranked.Rank, RelativeToBest: ranked.Interval}
		if ranked.IsTestable() {
			ranks[ranked.Row].IsTied = &ranked.IsTied
		}
	}
	// The trials of a capacity are paced at that rate, so their intervals say nothing about the capacity.
	rows := xslices.Filter(r.Dataset.Rows, func(row *analysis.Row) bool { return !row.HasCapacity() })
	findPeers := analysis.NewPeerFinder(rows)
	return xslices.Map(rows, func(row *analysis.Row) rowJSON {
		peers := findPeers(row)
		d := rowJSON{
			Run: row.RunName, Settings: row.Settings, Mode: row.Mode, IsSliced: row.IsSliced(), Ranking: ranks[row], BrokerCost: row.GetBrokerCost(),
			RecordsPerSec: row.Throughput().Interval(), RelativeThroughput: analysis.CompareWithFastest(row, peers).Interval,
			IsApproximate: row.HasApproximateIntervals(),
		}
		if !row.IsPaced() || !row.HasPrimaryLatency() {
			return d
		}
		d.Latency, d.IsLowerBound = row.PrimaryLatency().Key, row.IsLowerBound()
		d.LatencyMillis, d.RelativeLatency = map[string]estimate.Interval{}, map[string]estimate.Interval{}
		for _, p := range analysis.Percentiles {
			key := strings.ToLower(p.Name)
			d.LatencyMillis[key] = row.Percentile(row.PrimaryLatency(), p).Interval()
			if relative := analysis.CompareWithWeakest(row, peers, p); relative.Base != nil {
				d.RelativeLatency[key], d.LatencyBase = relative.Interval, relative.Base.Mode
			}
		}
		return d
	})
}

// stripSliceHistograms returns a copy of s without its encoded histograms.
func stripSliceHistograms(s result.Slicing) *result.Slicing {
	strip := func(slice result.Slice) result.Slice { slice.Ack, slice.EndToEnd = "", ""; return slice }
	s.Slices = xslices.Map(s.Slices, strip)
	if s.Reference != nil {
		s.Reference = new(*s.Reference)
		s.Reference.Slices = xslices.Map(s.Reference.Slices, strip)
	}
	return &s
}
