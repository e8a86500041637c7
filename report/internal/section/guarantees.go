package section

import (
	"fmt"
	"slices"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/xslices"
)

var modeDescriptions = map[config.Mode]string{
	config.ModeAcksNone:      "waits for no response",
	config.ModeAcksLeader:    "waits for the partition's leader",
	config.ModeAcksAll:       "waits for all in-sync replicas",
	config.ModeIdempotent:    "as acks=all, and brokers discard duplicate batches",
	config.ModeTransactional: "as idempotent, in transactions",
}

// buildGuaranteeTable details the guarantees that the results table summarizes.
func (in *Input) buildGuaranteeTable() doc.Table {
	value := func(name string, isGuaranteed func(result.DeliveryGuarantee) bool) table.Column[[]*analysis.Row] {
		return table.Text(doc.Word, name, func(rows []*analysis.Row) string { return formatYesNo(isGuaranteed(rows[0].Guarantee())) })
	}
	groups := xslices.GroupBy(in.Rows, func(r *analysis.Row) string { return fmt.Sprint(r.ModeName(), r.Guarantee()) })
	name := func(rows []*analysis.Row) string {
		if mode := rows[0].Mode; len(rows) == len(xslices.Filter(in.Rows, func(r *analysis.Row) bool { return r.Mode == mode })) {
			return string(mode)
		}
		return in.DescribeRows(rows)
	}
	return table.New("", groups, []table.Column[[]*analysis.Row]{
		table.Text(doc.Prose, "Mode", name),
		table.Text(doc.Prose, "Producer behavior", func(rows []*analysis.Row) string { return modeDescriptions[rows[0].Mode] }),
	},
		table.Group("Guaranteed by the client and topic settings, if a broker fails", "",
			value("No loss", func(p result.DeliveryGuarantee) bool { return p.NoLoss }),
			value("No duplicates", func(p result.DeliveryGuarantee) bool { return p.NoDuplicates }),
			value("In order", func(p result.DeliveryGuarantee) bool { return p.InOrder }),
			table.Text(doc.Word, "Aborted records hidden", func(rows []*analysis.Row) string {
				if rows[0].Mode != config.ModeTransactional {
					return "" // only transactions abort
				}
				return formatYesNo(rows[0].Guarantee().HidesAborted)
			})))
}

func formatYesNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}

// BuildCaveats lists the settings that make a guarantee weaker than its mode's name suggests.
func (in *Input) BuildCaveats(Medium) []doc.Block {
	var all []string
	for _, row := range in.Rows {
		all = append(all, row.Guarantee().Caveats...)
	}
	if len(all) == 0 {
		return nil
	}
	return []doc.Block{doc.List(xslices.Map(xslices.Unique(all), func(caveat string) string {
		rows := xslices.Filter(in.Rows, func(r *analysis.Row) bool { return slices.Contains(r.Guarantee().Caveats, caveat) })
		return fmt.Sprintf("Guarantee of %s: %s", in.DescribeRows(rows), caveat)
	}))}
}
