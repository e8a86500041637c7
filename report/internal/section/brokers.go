package section

import (
	"cmp"
	"fmt"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildBrokers shows what each row cost the brokers, and the figures of each broker. Without --stages, the terminal
// gets only the cost, at peak throughput if that was measured.
func (in *Input) BuildBrokers(m Medium) (blocks []doc.Block) {
	isDetailed := m == Page || in.ShowStages
	if rows := xslices.Filter(in.Rows, (*analysis.Row).HasBrokerCost); len(rows) > 0 {
		if !isDetailed {
			rows = xslices.FilterOrAll(rows, (*analysis.Row).IsClosedLoop)
		}
		blocks = append(blocks, in.buildCostTable(rows))
	}
	if brokers := slices.Concat(xslices.Map(in.Rows, (*analysis.Row).ListBrokers)...); isDetailed && len(brokers) > 0 {
		blocks = append(blocks, in.buildBrokerLatencyTable(brokers))
		if metered := xslices.Filter(brokers, hasUsage); len(metered) > 0 {
			blocks = append(blocks, in.buildBrokerUsageTable(metered))
		}
	}
	var notes []string
	for _, r := range in.Rows {
		metrics := cmp.Or(r.Merged.BrokerMetrics, &result.BrokerMetrics{})
		if notes = append(notes, metrics.Notes...); metrics.IsShared {
			notes = append(notes, "The broker metrics of streams that ran at the same time belong to all of them together, so none has a cost per record.")
		}
	}
	return append(blocks, xslices.Map(xslices.Unique(notes), func(note string) doc.Block { return doc.Footnote(note) })...)
}

func (in *Input) buildCostTable(rows []*analysis.Row) doc.Table {
	t := table.NewDetail(in.Dataset, "Cost to all brokers of a million records", rows,
		xslices.Map(analysis.CostFigures, func(f analysis.CostFigure) table.Column[*analysis.Row] {
			return table.Number(f.Name, func(r *analysis.Row) string {
				format := func(value float64) string { return formatUnlessZero(value * f.Scale) }
				if values := xslices.Distinct(f.ListValues(r), format); len(values) > 1 {
					return fmt.Sprintf("%s (%s to %s)", format(f.GetMedian(r)), values[0], values[len(values)-1])
				}
				return format(f.GetMedian(r))
			})
		}))
	t.Notes = []string{"Median and range of the repeats, from the brokers' own metrics. It includes replication, idle CPU time and any other clients."}
	return t
}

type brokerColumn = table.Column[analysis.BrokerRow]

func hasUsage(b analysis.BrokerRow) bool { return b.Usage.Seconds > 0 }

func (in *Input) newBrokerTable(title string, brokers []analysis.BrokerRow, columns ...[]brokerColumn) doc.Table {
	t := table.New(title, brokers,
		table.MapColumns(func(b analysis.BrokerRow) *analysis.Row { return b.Row }, table.BuildFullKeyColumns(in.Dataset)),
		[]brokerColumn{table.Text(doc.Key, "Broker", func(b analysis.BrokerRow) string { return fmt.Sprint(b.Usage.ID) })},
		slices.Concat(columns...))
	t.IsCollapsed = len(brokers) > table.MaxExpandedRows
	return t
}

func (in *Input) buildBrokerLatencyTable(brokers []analysis.BrokerRow) doc.Table {
	probed := func(name string, get func(*result.ClusterStages) float64) brokerColumn {
		return table.Number(name, func(b analysis.BrokerRow) string {
			if b.Stages == nil {
				return ""
			}
			return textfmt.Digits(get(b.Stages))
		})
	}
	perRequest := func(name string, counters ...result.BrokerCounter) brokerColumn {
		return newUsageColumn(name, newCountDivisor(result.ProduceRequests), textfmt.Digits, counters...)
	}
	t := in.newBrokerTable("Each broker: mean time of a produce request, in ms", brokers,
		table.Group("Load", "",
			table.Number("records", func(b analysis.BrokerRow) string {
				return textfmt.UnlessZero(analysis.Ratio(b.Load.Records, cmp.Or(b.Row.Merged.Wire, &result.Wire{}).Records), textfmt.Percent)
			}),
			table.Number("total", func(b analysis.BrokerRow) string {
				if b.Row.EndsAtSocket(analysis.Ack) {
					return ""
				}
				return formatUnlessZero(b.Load.MeanMillis)
			})),
		table.Group("Inferred from probes", "",
			probed("network", func(s *result.ClusterStages) float64 { return s.Network }),
			probed("queue", func(s *result.ClusterStages) float64 { return s.RequestQueue }),
			probed("append", func(s *result.ClusterStages) float64 { return s.LogAppend }),
			probed("replication", func(s *result.ClusterStages) float64 { return s.Replication })),
		table.Group("Broker metrics", "",
			perRequest("queue", result.RequestQueueMillis), perRequest("local", result.LocalMillis), perRequest("remote", result.RemoteMillis),
			perRequest("response", result.ResponseQueueMillis, result.ResponseSendMillis),
			newUsageColumn("throttle", newCountDivisor(result.ProduceRequests), formatUnlessZero, result.ThrottleMillis)))
	t.Notes = []string{"Load is as the producers saw it, warm-up included. Its total includes the wait behind earlier requests on the connection."}
	if slices.ContainsFunc(brokers, hasUsage) {
		t.Notes = append(t.Notes, "Kafka rounds the stages of its metrics to whole milliseconds, so one that stays below 0.5 ms reads 0.")
	}
	return t
}

func (in *Input) buildBrokerUsageTable(brokers []analysis.BrokerRow) doc.Table {
	getSeconds := func(u result.BrokerUsage) float64 { return u.Seconds }
	formatIdle := func(ratio float64) string { return textfmt.Percent(min(ratio, 1)) } // a thread counts a wait when it ends
	t := in.newBrokerTable("Each broker: resources", brokers,
		table.Group("Idle", "",
			newUsageColumn("handler", getSeconds, formatIdle, result.HandlerIdleSeconds),
			newUsageColumn("network", getSeconds, formatIdle, result.NetworkIdleSeconds)),
		[]brokerColumn{
			newUsageColumn("CPU cores", getSeconds, textfmt.Digits, result.CPUSeconds),
			newUsageColumn("GC (ms/s)", getSeconds, textfmt.Digits, result.GCMillis),
			newUsageColumn("Flush (ms)", newCountDivisor(result.Flushes), textfmt.Digits, result.FlushMillis),
			table.Number("ISR shrinks", func(b analysis.BrokerRow) string {
				return textfmt.UnlessZero(int64(b.Usage.Counters[result.ISRShrinks]), textfmt.Count)
			}),
		},
		table.Group("MB/s", "",
			newUsageColumn("in", getSeconds, textfmt.Megabytes, result.BytesIn, result.ReplicationBytesIn),
			newUsageColumn("fetched", getSeconds, textfmt.Megabytes, result.BytesOut)))
	t.Notes = []string{"From the brokers' own metrics, over all repeats. In includes replication, and fetched counts only consumers. " +
		"The mean flush time and ISR shrinks are shown where there were any."}
	return t
}

func formatUnlessZero(value float64) string { return textfmt.UnlessZero(value, textfmt.Digits) }

func newCountDivisor(counter result.BrokerCounter) func(result.BrokerUsage) float64 {
	return func(u result.BrokerUsage) float64 { return u.Counters[counter] }
}

// newUsageColumn shows the sum of counters over a divisor. It is empty if one is missing or the divisor is 0.
func newUsageColumn(name string, getDivisor func(result.BrokerUsage) float64, format func(float64) string, counters ...result.BrokerCounter) brokerColumn {
	return table.Number(name, func(b analysis.BrokerRow) string {
		var sum float64
		for _, counter := range counters {
			increase, ok := b.Usage.Counters[counter]
			if sum += increase; !ok || getDivisor(b.Usage) <= 0 {
				return ""
			}
		}
		return format(sum / getDivisor(b.Usage))
	})
}
