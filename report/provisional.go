package report

import (
	"io"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/section"
)

// WriteProvisional writes a compact table of the trials that run has so far, or nothing if it has none. It reads no
// file, and one sliced round is enough for intervals.
func WriteProvisional(w io.Writer, run *result.Run) error {
	dataset, err := analysis.NewDataset([]*result.Run{run}, nil)
	if err != nil {
		return err
	}
	in := section.Input{Dataset: dataset, Rankings: compare.RankSweeps(dataset)}
	var d doc.Document
	d.AddSection("", in.BuildProvisional())
	return d.WriteText(w)
}
