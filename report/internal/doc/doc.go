// Package doc is a document of sentences, tables, charts and warnings, and its three renderings:
// terminal text, Markdown and HTML.
//
// Every string in a document is plain text. Each renderer escapes it, so that what a user or a
// broker wrote can never become markup or a terminal command.
package doc

// Document is a titled list of sections. The terminal leaves out an empty Title.
type Document struct {
	Title    string
	Sections []Section
}

// Section is a list of blocks under one Title, which may be empty.
type Section struct {
	Title  string
	Blocks []Block
}

// Block is a Paragraph, Footnote, List, Command, Warning, Table or Figure.
type Block interface {
	// kind names the block's HTML template.
	kind() string
}

// Paragraph is running text.
type Paragraph string

// Footnote is a paragraph in a smaller font.
type Footnote string

// List is a bulleted list.
type List []string

// Command is a line to paste into a shell. It is never wrapped.
type Command string

// Warning is a condition that makes results less reliable. Tables refer to it by Name.
type Warning struct{ Name, Text string }

// Figure is a chart. The terminal leaves it out.
type Figure struct {
	// Name is the image's file name, without an extension.
	Name    string
	Title   string
	Caption string
	Image   Image
}

// Image is drawn only by the renderers that show it.
type Image interface {
	SVG() ([]byte, error)
	PNG() ([]byte, error)
}

// Table has one cell for each column in every row.
type Table struct {
	Title   string
	Columns []Column
	Rows    [][]Cell
	// Notes explain the columns and the marks on values.
	Notes []string
	// IsCollapsed makes a page hide the table until the user expands it.
	IsCollapsed bool
	// KeepTogether prevents the terminal from splitting the columns into several tables.
	KeepTogether bool
}

// Column is a column's header. Adjacent columns with the same Group, or Subgroup, share that header.
type Column struct {
	Group, Subgroup, Name string
	Role                  Role
}

// Role says how a column is laid out.
type Role int

// The roles.
const (
	// Number is aligned to the right.
	Number Role = iota
	// Key names the row. Keys come first, and are repeated when a wide table is split.
	Key
	// Word is a short text that stays on one line.
	Word
	// Prose may be wrapped.
	Prose
)

// Cell is one value of a table.
type Cell struct {
	Text string
	Tone Tone
}

// Tone is the color of a cell. The text must carry the same information.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Caution Tone = "doubtful"
)

func (Paragraph) kind() string { return "paragraph" }
func (Footnote) kind() string  { return "aside" }
func (List) kind() string      { return "list" }
func (Command) kind() string   { return "command" }
func (Warning) kind() string   { return "warning" }
func (Figure) kind() string    { return "figure" }
func (Table) kind() string     { return "table" }

// Figures lists the document's charts in order.
func (d Document) Figures() []Figure {
	var figures []Figure
	for _, section := range d.Sections {
		for _, block := range section.Blocks {
			if figure, ok := block.(Figure); ok {
				figures = append(figures, figure)
			}
		}
	}
	return figures
}

// headerSpan is a header over the columns in [First, End).
type headerSpan struct {
	Text       string
	First, End int
}

// Width returns the number of columns in the span.
func (s headerSpan) Width() int { return s.End - s.First }

// buildHeaderSpans returns the header lines above the column names, without empty lines.
func buildHeaderSpans(columns []Column) [][]headerSpan {
	var lines [][]headerSpan
	for _, text := range []func(Column) string{
		func(c Column) string { return c.Group },
		func(c Column) string { return c.Subgroup },
	} {
		var line []headerSpan
		used := false
		for i, c := range columns {
			used = used || text(c) != ""
			if i > 0 && text(c) == text(columns[i-1]) && c.Group == columns[i-1].Group {
				line[len(line)-1].End++
			} else {
				line = append(line, headerSpan{text(c), i, i + 1})
			}
		}
		if used {
			lines = append(lines, line)
		}
	}
	return lines
}

// AddSection appends a section, unless blocks is empty.
func (d *Document) AddSection(title string, blocks []Block) {
	if len(blocks) > 0 {
		d.Sections = append(d.Sections, Section{Title: title, Blocks: blocks})
	}
}

// PrefixFigureNames adds prefix to the Name of each Figure in blocks, and returns blocks.
func PrefixFigureNames(prefix string, blocks []Block) []Block {
	for i, block := range blocks {
		if figure, ok := block.(Figure); ok {
			figure.Name = prefix + figure.Name
			blocks[i] = figure
		}
	}
	return blocks
}
