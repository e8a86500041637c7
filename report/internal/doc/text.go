package doc

import (
	"io"
	"slices"
	"strings"

	"ackbench/report/internal/textfmt"

	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	terminalWidth = 100
	// minProseWidth keeps a guarantee summary on one line.
	minProseWidth = 24
	maxKeyWidth   = 40
)

// WriteText renders the document for a terminal of 100 columns.
func (d Document) WriteText(w io.Writer) error {
	var parts []string
	if d.Title != "" {
		parts = append(parts, wrapWithPrefix("", d.Title))
	}
	for _, section := range d.Sections {
		var blocks []string
		for _, block := range section.Blocks {
			if rendered := renderTextBlock(block); rendered != "" {
				blocks = append(blocks, rendered)
			}
		}
		if len(blocks) > 0 && section.Title != "" {
			parts = append(parts, wrapWithPrefix("== ", section.Title))
		}
		parts = append(parts, blocks...)
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func renderTextBlock(block Block) string {
	switch b := block.(type) {
	case Paragraph:
		return wrapWithPrefix("", string(b))
	case Footnote:
		return wrapWithPrefix("", string(b))
	case List:
		return wrapEachWithPrefix("- ", b)
	case Command:
		return "  " + textfmt.Sanitize(string(b)) + "\n"
	case Warning:
		return wrapWithPrefix("! ", "Warning ("+b.Name+"): "+b.Text)
	case Table:
		return renderTextTable(b)
	default:
		return ""
	}
}

// wrapWithPrefix wraps paragraph, and indents the lines after the first by the length of prefix.
func wrapWithPrefix(prefix, paragraph string) string {
	lines := wrapText(paragraph, terminalWidth-len(prefix))
	return prefix + strings.Join(lines, "\n"+strings.Repeat(" ", len(prefix))) + "\n"
}

func wrapEachWithPrefix(prefix string, paragraphs []string) string {
	var out strings.Builder
	for _, paragraph := range paragraphs {
		out.WriteString(wrapWithPrefix(prefix, paragraph))
	}
	return out.String()
}

func wrapText(s string, width int) []string {
	lines := strings.Split(text.WrapSoft(textfmt.Sanitize(s), width), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

func measureWidth(s string) int { return text.StringWidthWithoutEscSequences(textfmt.Sanitize(s)) }

func renderTextTable(t Table) string {
	keys := 0
	for keys < len(t.Columns) && t.Columns[keys].Role == Key {
		keys++
	}
	var parts []string
	for _, part := range splitTable(t, keys) {
		if keys > 0 && part.width() > terminalWidth { // the keys leave too little width for even one column group
			parts = append(parts, renderStacked(part.Table, keys))
		} else {
			parts = append(parts, part.String())
		}
	}
	out := strings.Join(parts, "\n")
	if len(parts) > 1 && t.KeepTogether {
		out = renderStacked(t, keys)
	}
	if t.Title != "" {
		out = wrapWithPrefix("", t.Title) + out
	}
	if len(t.Notes) > 0 {
		out += "\n" + wrapEachWithPrefix("  ", t.Notes)
	}
	return out
}

// splitTable lays out t in as few parts as fit the terminal, without splitting a column group.
func splitTable(t Table, keys int) []textLayout {
	var parts []textLayout
	first := keys
	for next := keys + 1; next < len(t.Columns); next++ {
		if isSameGroup(t.Columns[next-1], t.Columns[next]) {
			continue
		}
		end := next + 1
		for end < len(t.Columns) && isSameGroup(t.Columns[next], t.Columns[end]) {
			end++
		}
		if newTextLayout(t, keys, first, end).width() > terminalWidth {
			parts = append(parts, newTextLayout(t, keys, first, next))
			first = next
		}
	}
	return append(parts, newTextLayout(t, keys, first, len(t.Columns)))
}

// renderStacked saves width by putting the keys on their own line, above the rows that share them.
func renderStacked(t Table, keys int) string {
	const indent = "  "
	layout := newTextLayout(t, 0, keys, len(t.Columns))
	// The table cannot be split, so its prose wraps further than usual.
	for len(indent)+layout.width() > terminalWidth && layout.shrinkProseColumn(minProseWidth/2) {
	}
	var lines []string
	add := func(more []string) {
		for _, line := range more {
			lines = append(lines, indent+line)
		}
	}
	add(layout.renderHeader())
	for n, row := range t.Rows {
		if n == 0 || !slices.Equal(row[:keys], t.Rows[n-1][:keys]) {
			names := make([]string, keys)
			for i := range names {
				names[i] = t.Columns[i].Name + " " + row[i].Text
			}
			lines = append(lines, wrapText(strings.Join(names, ", "), terminalWidth)...)
		}
		add(layout.renderRow(layout.Rows[n]))
	}
	return strings.Join(lines, "\n") + "\n"
}

func isSameGroup(a, b Column) bool { return a.Group != "" && a.Group == b.Group }
