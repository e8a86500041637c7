package section

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// BuildSizing shows the sizing for each target load, with measured values apart from extrapolated ones.
func (in *Input) BuildSizing(Medium) []doc.Block {
	var blocks []doc.Block
	sized := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.HasCapacity() && r.Capacity.Sizing != nil })
	for _, rows := range xslices.GroupBy(sized, func(r *analysis.Row) *result.Run { return r.Run }) {
		metric := func(name string, text func(*result.Sizing) string) table.Column[*analysis.Row] {
			return table.Number(name, func(r *analysis.Row) string { return text(r.Capacity.Sizing) })
		}
		fitColumn := func(name string, of func(*result.Sizing) result.Fit) table.Column[*analysis.Row] {
			return table.NewColumn(doc.Word, name, func(r *analysis.Row) doc.Cell {
				fit := of(r.Capacity.Sizing)
				return doc.Cell{Text: string(fit),
					Tone: cmp.Or(map[result.Fit]doc.Tone{result.Fits: doc.Good, result.DoesNotFit: doc.Bad}[fit], doc.Caution)}
			})
		}
		keys, first := table.WithDeliveryColumn(table.BuildKeyColumns(in.FindVaryingAxes(rows))), rows[0].Capacity.Sizing
		subject := "each cluster"
		if run := rows[0].Run; len(run.Clusters) <= 1 {
			subject = "this cluster of " + textfmt.Plural(len(run.Cluster.Brokers), "broker")
		}
		verdicts := table.New(fmt.Sprintf("Does %s sustain the load, with %s headroom?", subject, textfmt.Percent(first.Headroom)), rows, keys,
			[]table.Column[*analysis.Row]{metric("Target/s", func(s *result.Sizing) string { return textfmt.SI(s.TargetRecordsPerSec) })},
			table.Group("Measured", "",
				fitColumn("sustains it", func(s *result.Sizing) result.Fit { return s.Fit }),
				metric("margin", func(s *result.Sizing) string { return textfmt.SignedPercent(s.Margin) }),
				metric("wire B/record", func(s *result.Sizing) string { return textfmt.Digits(s.WireBytesPerRecord) })),
			table.Group("Extrapolated", "", fitColumn("one broker down", func(s *result.Sizing) result.Fit { return s.FitWithOneBrokerDown })))
		needs := table.New("Required resources (extrapolated)", rows, keys,
			[]table.Column[*analysis.Row]{
				metric("Brokers", func(s *result.Sizing) string {
					if s.Provisional {
						return strconv.Itoa(s.Brokers) + " (provisional)"
					}
					return textfmt.UnlessZero(s.Brokers, strconv.Itoa)
				}),
				metric("Partitions", func(s *result.Sizing) string { return textfmt.UnlessZero(s.Partitions, strconv.Itoa) }),
			},
			table.Group("Members per group", "",
				metric("at least", func(s *result.Sizing) string { return textfmt.UnlessZero(s.Members, strconv.Itoa) }),
				metric("with headroom", func(s *result.Sizing) string { return textfmt.UnlessZero(s.MembersWithHeadroom, strconv.Itoa) })),
			table.Group("Per broker", "",
				metric("of", func(s *result.Sizing) string { return strconv.Itoa(s.PerBroker.BrokerCount) }),
				metric("disk", func(s *result.Sizing) string {
					size, prefix := humanize.ComputeSI(s.PerBroker.DiskBytes)
					return textfmt.Digits(size) + " " + prefix + "B"
				}),
				metric("busy cores", func(s *result.Sizing) string { return formatUnlessZero(s.PerBroker.CPUCores) }),
				metric("MB/s in", func(s *result.Sizing) string { return textfmt.Megabytes(s.PerBroker.InBytesPerSec) }),
				metric("MB/s out", func(s *result.Sizing) string { return textfmt.Megabytes(s.PerBroker.OutBytesPerSec) })))
		for _, note := range xslices.Unique(slices.Concat(xslices.Map(rows, func(r *analysis.Row) []string { return r.Capacity.Sizing.Notes })...)) {
			if affectedRows := xslices.Filter(rows,
				func(r *analysis.Row) bool { return slices.Contains(r.Capacity.Sizing.Notes, note) }); len(affectedRows) < len(rows) {
				note = textfmt.List(xslices.Map(affectedRows, (*analysis.Row).Name)) + ": " + note
			}
			needs.Notes = append(needs.Notes, note)
		}
		blocks = append(blocks, verdicts, needs, doc.List(first.Method))
	}
	return blocks
}
