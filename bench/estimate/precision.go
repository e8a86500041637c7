package estimate

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"ackbench/bench/result"
)

// Stopping at the first narrow interval selects those that are too narrow by chance. Two things keep the coverage: no
// run stops before MinPrecisionRounds, and from that round on every interval is wider by stoppingMargin.
const (
	MinPrecisionRounds = 5
	stoppingMargin     = 1.08
)

// IsPrecise reports whether a run with --precision halfWidth, such as 0.05, can stop after trials. Call it after a
// complete round.
func IsPrecise(trials []result.Trial, halfWidth float64) bool { return Precision(trials) <= halfWidth }

// Precision returns the relative half-width that every row has reached, in the ratio to the best row of the same rate
// and workload: throughput in a closed loop, and P50 of the primary latency at a paced rate. A row without such a peer
// counts with its own interval. P99 does not count, because rare stalls can keep its interval wide for hours.
// The result is +Inf before MinPrecisionRounds.
func Precision(trials []result.Trial) float64 {
	lastRound := 0
	for i := range trials {
		lastRound = max(lastRound, trials[i].Round)
	}
	if lastRound < MinPrecisionRounds {
		return math.Inf(1)
	}
	return findWidest(trials)
}

// findWidest ignores the rows that more rounds would not make precise: those that measured nothing, and paced rows that
// were saturated.
func findWidest(trials []result.Trial) (widest float64) {
	type peerKey struct {
		stream, rate, workload string
		metric                 Metric
	}
	rows := map[string][]*result.Trial{}
	for i := range trials {
		key := trials[i].Settings.Key()
		rows[key] = append(rows[key], &trials[i])
	}
	e, peers := New(trials), map[peerKey][][]*result.Trial{}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		row, metric := rows[key], Throughput
		if row[0].OfferedRate > 0 {
			metric = NewPrimaryLatency(row[0], 50)
		}
		isSaturated := metric != Throughput && slices.ContainsFunc(row, func(t *result.Trial) bool { return t.Saturated })
		if !isSaturated && e.getSample(row, metric, false).value > 0 {
			key := peerKey{row[0].Stream, row[0].Settings.RateText(), string(row[0].Settings.Workload()), metric}
			peers[key] = append(peers[key], row)
		}
	}
	for key, rows := range peers {
		slices.SortStableFunc(rows, func(a, b []*result.Trial) int {
			return cmp.Compare(e.getSample(a, key.metric, false).value, e.getSample(b, key.metric, false).value)
		})
		if key.metric == Throughput {
			slices.Reverse(rows)
		}
		if len(rows) == 1 {
			widest = max(widest, e.Measure(rows[0], key.metric).RelativeHalfWidth())
		}
		for _, row := range rows[1:] {
			widest = max(widest, e.Compare(row, rows[0], key.metric).RelativeHalfWidth())
		}
	}
	return widest
}
