package doc

import (
	"slices"
	"strings"

	"ackbench/report/internal/textfmt"

	"github.com/jedib0t/go-pretty/v6/text"
)

// textLayout is a subset of a table's columns, with their widths on a terminal.
type textLayout struct {
	Table
	widths []int
	gap    int
}

// newTextLayout lays out the key columns and those in [first, end), and shrinks them toward terminalWidth.
func newTextLayout(t Table, keys, first, end int) textLayout {
	layout := textLayout{Table: Table{Columns: slices.Concat(t.Columns[:keys], t.Columns[first:end])}, gap: 2}
	for _, row := range t.Rows {
		layout.Rows = append(layout.Rows, slices.Concat(row[:keys], row[first:end]))
	}
	for i, column := range layout.Columns {
		width := measureWidth(column.Name)
		for _, row := range layout.Rows {
			width = max(width, measureWidth(row[i].Text))
		}
		if column.Role == Key {
			width = min(width, maxKeyWidth)
		}
		layout.widths = append(layout.widths, max(width, 1))
	}
	layout.widenForHeaders()
	for layout.width() > terminalWidth && layout.shrinkProseColumn(minProseWidth) {
	}
	if layout.width() > terminalWidth {
		layout.gap = 1
	}
	layout.widenForHeaders()
	return layout
}

// widenForHeaders widens columns until each header ends two spaces before the next. A header may extend over
// following columns that have none.
func (layout textLayout) widenForHeaders() {
	for _, line := range buildHeaderSpans(layout.Columns) {
		line = slices.DeleteFunc(line, func(s headerSpan) bool { return s.Text == "" })
		for i, s := range line {
			availableWidth := layout.spanWidth(headerSpan{First: s.First, End: len(layout.Columns)})
			if i+1 < len(line) {
				availableWidth = layout.columnOffset(line[i+1].First) - layout.columnOffset(s.First) - 2
			}
			layout.widths[s.First] += max(0, measureWidth(s.Text)-availableWidth)
		}
	}
}

// shrinkProseColumn narrows the widest Prose column by one character. It returns false if none exceeds minWidth.
func (layout textLayout) shrinkProseColumn(minWidth int) bool {
	widest, width := -1, minWidth
	for i, column := range layout.Columns {
		if column.Role == Prose && layout.widths[i] > width {
			widest, width = i, layout.widths[i]
		}
	}
	if widest >= 0 {
		layout.widths[widest]--
	}
	return widest >= 0
}

func (layout textLayout) spanWidth(s headerSpan) int {
	width := layout.gap * (s.Width() - 1)
	for _, w := range layout.widths[s.First:s.End] {
		width += w
	}
	return width
}

func (layout textLayout) width() int { return layout.spanWidth(headerSpan{End: len(layout.widths)}) }

func (layout textLayout) columnOffset(column int) int {
	return layout.spanWidth(headerSpan{End: column}) + layout.gap
}

func (layout textLayout) renderHeaderSpans(line []headerSpan) string {
	out := ""
	for _, s := range line {
		if s.Text != "" {
			out = text.Pad(out, layout.columnOffset(s.First), ' ') + textfmt.Sanitize(s.Text)
			// Where columns are one space apart, headings still keep two.
			if rule := layout.spanWidth(s) + layout.gap - 2 - measureWidth(s.Text) - 1; rule > 1 && s.Width() > 1 {
				out += " " + strings.Repeat("-", rule)
			}
		}
	}
	return out
}

func (layout textLayout) renderHeader() []string {
	var lines []string
	for _, line := range buildHeaderSpans(layout.Columns) {
		lines = append(lines, layout.renderHeaderSpans(line))
	}
	names := make([]Cell, len(layout.Columns))
	for i, column := range layout.Columns {
		names[i].Text = column.Name
	}
	return append(lines, layout.renderRow(names)...)
}

func (layout textLayout) String() string {
	lines := layout.renderHeader()
	for _, row := range layout.Rows {
		lines = append(lines, layout.renderRow(row)...)
	}
	return strings.Join(lines, "\n") + "\n"
}

func (layout textLayout) renderRow(row []Cell) []string {
	cells := make([][]string, len(row))
	height := 0
	for i, cell := range row {
		cells[i] = wrapText(cell.Text, layout.widths[i])
		height = max(height, len(cells[i]))
	}
	lines := make([]string, height)
	for n := range lines {
		parts := make([]string, len(row))
		for i, cell := range cells {
			if n < len(cell) {
				parts[i] = cell[n]
			}
			align := text.AlignLeft
			if layout.Columns[i].Role == Number {
				align = text.AlignRight
			}
			parts[i] = align.Apply(parts[i], layout.widths[i])
		}
		lines[n] = strings.TrimRight(strings.Join(parts, strings.Repeat(" ", layout.gap)), " ")
	}
	return lines
}
