package doc

import (
	"fmt"
	"html"
	"io"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"ackbench/report/internal/textfmt"
)

// WriteMarkdown renders the document as GitHub's Markdown. It links each figure as imageDir/NAME.png.
func (d Document) WriteMarkdown(w io.Writer, imageDir string) error {
	parts := []string{"# " + escapeMarkdown(d.Title)}
	for _, section := range d.Sections {
		if section.Title != "" {
			parts = append(parts, "## "+escapeMarkdown(section.Title))
		}
		for _, block := range section.Blocks {
			parts = append(parts, renderMarkdownBlock(block, imageDir))
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n\n")+"\n")
	return err
}

func renderMarkdownBlock(block Block, imageDir string) string {
	switch b := block.(type) {
	case Paragraph:
		return escapeMarkdown(string(b))
	case Footnote:
		return escapeMarkdown(string(b))
	case List:
		return renderMarkdownList(b)
	case Command:
		// A fence closes only at the start of a line, which the command's text cannot reach.
		return "```sh\n" + strings.TrimLeft(textfmt.Sanitize(string(b)), "` ") + "\n```"
	case Warning:
		return fmt.Sprintf("> **Warning (%s):** %s", escapeMarkdown(b.Name), escapeMarkdown(b.Text))
	case Figure:
		link := url.URL{Path: filepath.ToSlash(filepath.Join(imageDir, b.Name+".png"))}
		return strings.TrimSpace(fmt.Sprintf("![%s](%s)\n\n%s", escapeMarkdown(b.Title), link.String(), escapeMarkdown(b.Caption)))
	case Table:
		return renderMarkdownTable(b)
	default:
		return ""
	}
}

func renderMarkdownList(items []string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + escapeMarkdown(item)
	}
	return strings.Join(lines, "\n")
}

func renderMarkdownTable(t Table) string {
	head, rule := "|", "|"
	for i, column := range t.Columns {
		name := strings.TrimSpace(column.Subgroup + " " + column.Name)
		if column.Group != "" && (i == 0 || column.Group != t.Columns[i-1].Group) {
			name = column.Group + ": " + name
		}
		head += " " + escapeMarkdown(name) + " |"
		if column.Role == Number {
			rule += " ---: |"
		} else {
			rule += " --- |"
		}
	}
	lines := []string{head, rule}
	for _, row := range t.Rows {
		line := "|"
		for _, cell := range row {
			line += " " + markdownInlineEscaper.Replace(textfmt.Sanitize(cell.Text)) + " |"
		}
		lines = append(lines, line)
	}
	out := strings.Join(lines, "\n")
	if len(t.Notes) > 0 {
		out += "\n\n" + renderMarkdownList(t.Notes)
	}
	switch {
	case t.IsCollapsed:
		return "<details><summary>" + html.EscapeString(textfmt.Sanitize(t.Title)) + "</summary>\n\n" + out + "\n\n</details>"
	case t.Title != "":
		return "### " + escapeMarkdown(t.Title) + "\n\n" + out
	default:
		return out
	}
}

var (
	markdownInlineEscaper = strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
		"|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`, "@", `\@`, "://", `\://`, "www.", `www\.`)
	// markdownBlockStartPattern matches what would begin a list or a rule.
	markdownBlockStartPattern = regexp.MustCompile(`^(\d*)([-+=]|[.)](?: |$))`)
)

func escapeMarkdown(text string) string {
	return markdownBlockStartPattern.ReplaceAllString(markdownInlineEscaper.Replace(strings.TrimSpace(textfmt.Sanitize(text))), `$1\$2`)
}
