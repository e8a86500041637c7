package section

import (
	"fmt"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
)

func newWireColumn(role doc.Role, name string, text func(*result.Wire) string) table.Column[*analysis.Row] {
	return table.Text(role, name, func(r *analysis.Row) string {
		if r.Merged.Wire == nil {
			return ""
		}
		return text(r.Merged.Wire)
	})
}

func (in *Input) buildWireTable(rows []*analysis.Row) doc.Table {
	metric := func(name string, text func(*result.Wire) string) table.Column[*analysis.Row] {
		return newWireColumn(doc.Number, name, text)
	}
	t := table.NewDetail(in.Dataset, "Produce requests", rows,
		table.Group("Mean batch", "",
			metric("records", func(w *result.Wire) string { return textfmt.SI(analysis.Ratio(w.Records, w.Batches)) }),
			metric("bytes", func(w *result.Wire) string { return textfmt.SI(analysis.Ratio(w.WireBytes, w.Batches)) })),
		table.Group("MB/s", "",
			table.Number("logical", func(r *analysis.Row) string { return textfmt.Megabytes(r.Rate(analysis.GetBytesPerSec)) }),
			table.Number("wire", func(r *analysis.Row) string { return textfmt.Megabytes(r.Rate(analysis.GetWireBytesPerSec)) })),
		[]table.Column[*analysis.Row]{table.Number("Requests/s", func(r *analysis.Row) string {
			return textfmt.SI(r.Rate(analysis.GetRequestsPerSec))
		})},
		table.Group("Skew", "",
			metric("brokers", func(w *result.Wire) string { return textfmt.UnlessZero(analysis.ComputeBrokerSkew(w), textfmt.Digits) }),
			metric("partitions", func(w *result.Wire) string { return textfmt.Digits(w.PartitionSkew) })),
		[]table.Column[*analysis.Row]{
			metric("Throttled (s)", func(w *result.Wire) string { return textfmt.UnlessZero(w.ThrottleSeconds, textfmt.Digits) }),
			metric("Epoch bumps", func(w *result.Wire) string { return textfmt.UnlessZero(w.EpochBumps, textfmt.Count) }),
			newWireColumn(doc.Prose, "Retries", func(w *result.Wire) string { return textfmt.CountsByCause(w.Retries) }),
		})
	t.Notes = []string{"Rates are medians of the repeats; requests/s includes the warm-up. " +
		"Skew is the slowest broker's response time over the others', and the busiest partition's records over the mean. " +
		"Retries and throttling, shown where there were any, are totals of all repeats."}
	return t
}

func (in *Input) buildGeneratorTable() doc.Table {
	metric := func(name string, p analysis.Percentile, of func(*result.Latencies) *result.Histogram) table.Column[*analysis.Row] {
		return table.Number(name, func(r *analysis.Row) string {
			if h := of(&r.Merged.Latency); h != nil {
				return textfmt.Digits(p.Get(h))
			}
			return ""
		})
	}
	opening := func(l *result.Latencies) *result.Histogram { return l.TransactionOpen }
	return table.NewDetail(in.Dataset, "Generator and transactions", in.Rows,
		table.Group("Generator", "",
			table.Number("cores busy", func(r *analysis.Row) string {
				text := fmt.Sprintf("%.2f of %d", r.Merged.Generator.Cores, r.Merged.Generator.CoresAvailable)
				if r.Merged.Generator.IsShared {
					text += " for all streams"
				}
				return text
			}),
			metric("late P99 (ms)", analysis.P99, func(l *result.Latencies) *result.Histogram { return l.Lateness })),
		table.Group("Transactions", "",
			metric("open P50 (ms)", analysis.P50, opening),
			metric("open P99 (ms)", analysis.P99, opening),
			table.Number("protocol", func(r *analysis.Row) string { return analysis.FormatTransactionProtocol(*r.Trials[0]) })))
}
