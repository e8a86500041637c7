package section

import (
	"fmt"
	"strconv"

	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/table"
	"ackbench/report/internal/textfmt"
)

// BuildShards shows each shard's part of the load, and its CPU usage.
func (in *Input) BuildShards(m Medium) []doc.Block {
	var loads []analysis.ShardLoad
	for _, run := range in.Runs {
		if ofRun := analysis.SumShardLoads(run); len(ofRun) > 1 {
			loads = append(loads, ofRun...)
		}
	}
	if loads == nil {
		return nil
	}
	return []doc.Block{table.New("Load generators, over all trials", loads,
		[]table.Column[analysis.ShardLoad]{
			table.Text(doc.Key, "Run", func(s analysis.ShardLoad) string {
				if len(in.Runs) == 1 {
					return ""
				}
				return in.RunNames[s.Run]
			}),
			table.Text(doc.Key, "Shard", func(s analysis.ShardLoad) string { return strconv.Itoa(s.Index) }),
		},
		table.Group("Records", "",
			table.Number("acked", func(s analysis.ShardLoad) string { return textfmt.Count(s.Acked) }),
			table.Number("% of total", func(s analysis.ShardLoad) string {
				return textfmt.Digits(100*float64(s.Acked)/float64(max(s.TotalAcked, 1))) + "%"
			})),
		table.Group("CPU", "",
			table.Number("seconds", func(s analysis.ShardLoad) string { return textfmt.Digits(s.CPUSeconds) }),
			table.Number("cores in its busiest trial", func(s analysis.ShardLoad) string {
				return fmt.Sprintf("%s of %d", textfmt.Digits(s.PeakUsage.Cores), s.PeakUsage.CoresAvailable)
			})),
		[]table.Column[analysis.ShardLoad]{table.Text(doc.Prose, "Machine", func(s analysis.ShardLoad) string {
			if m != Page || s.Index >= len(s.Run.Shards) {
				return ""
			}
			machine := s.Run.Shards[s.Index]
			return textfmt.JoinNonEmpty(", ", machine.CPU, textfmt.JoinNonEmpty("/", machine.OS, machine.Arch))
		})})}
}
