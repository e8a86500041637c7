package section

import (
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/xslices"
)

// BuildSLO says whether each SLO was met, and lists the violations.
func (in *Input) BuildSLO(Medium) []doc.Block {
	blocks := xslices.Map(in.SummarizeSLOs(), func(text string) doc.Block { return doc.Paragraph(text) })
	if misses := in.ListSLOMisses(in.Runs); len(misses) > 0 {
		blocks = append(blocks, doc.List(misses))
	}
	return blocks
}

func newSLOCell(r *analysis.Row) doc.Cell {
	switch {
	case r.SLOVerdict() == "":
		return doc.Cell{}
	case r.MissesSLO():
		return doc.Cell{Text: r.SLOVerdict(), Tone: doc.Bad}
	}
	return doc.Cell{Text: r.SLOVerdict(), Tone: doc.Good}
}
