package doc

import (
	"strings"
	"testing"

	"ackbench/report/internal/textfmt"
)

func TestEscaping(t *testing.T) {
	for _, c := range []struct {
		escape         func(string) string
		text, expected string
	}{
		{textfmt.Sanitize, "a\x1b[0m\u202eb\nc 日本", `a\x1b[0m\u202eb c 日本`},
		{escapeMarkdown, "- item", `\- item`},
		{escapeMarkdown, "1. item", `1\. item`},
		{escapeMarkdown, "1.5 ms", "1.5 ms"},
		{escapeMarkdown, "    ![a](https://b) @c", `!\[a\](https\://b) \@c`},
	} {
		if actual := c.escape(c.text); actual != c.expected {
			t.Errorf("%q became %q, expected %q", c.text, actual, c.expected)
		}
	}
}

func TestWideTablesFitTheTerminal(t *testing.T) {
	key, left, right := strings.Repeat("k", 30), strings.Repeat("1", 40), strings.Repeat("2", 40)
	table := Table{
		Columns: []Column{{Name: "Key", Role: Key}, {Name: "A"}, {Name: "B"}},
		Rows:    [][]Cell{{{Text: key}, {Text: left}, {Text: right}}},
	}
	words := func() string { return strings.Join(strings.Fields(renderTextTable(table)), " ") }
	if expected := strings.Join([]string{"Key A", key, left, "Key B", key, right}, " "); words() != expected {
		t.Errorf("expected two tables with the key in each:\n%s", renderTextTable(table))
	}
	table.KeepTogether = true
	if expected := strings.Join([]string{"A B Key", key, left, right}, " "); words() != expected {
		t.Errorf("expected the key above its row:\n%s", renderTextTable(table))
	}
}

func TestWideKeysMoveAboveTheirRow(t *testing.T) {
	key, value := strings.Repeat("k", 40), strings.Repeat("1", 30)
	actual := renderTextTable(Table{
		Columns: []Column{{Name: "A", Role: Key}, {Name: "B", Role: Key}, {Name: "C", Role: Word}},
		Rows:    [][]Cell{{{Text: key}, {Text: key}, {Text: value}}},
	})
	if expected := "  C\nA " + key + ", B " + key + "\n  " + value + "\n"; actual != expected {
		t.Errorf("got:\n%sexpected:\n%s", actual, expected)
	}
}

func TestColumnsAlignUnderWideCharacters(t *testing.T) {
	actual := renderTextTable(Table{
		Columns: []Column{{Name: "Key", Role: Key}, {Group: "Both", Name: "A"}, {Group: "Both", Name: "B"}},
		Rows:    [][]Cell{{{Text: "日本"}, {Text: "100"}, {Text: "200"}}},
	})
	if expected := "      Both ---\nKey     A    B\n日本  100  200\n"; actual != expected {
		t.Errorf("got:\n%swant:\n%s", actual, expected)
	}
}

func TestGroupHeadersAlignAndDoNotTouch(t *testing.T) {
	columns := []Column{
		{Name: "K", Role: Key}, {Group: "A long first heading", Name: "a", Role: Word}, {Name: "u", Role: Word},
		{Group: "Second heading", Name: "b", Role: Word}, {Group: "Second heading", Name: "v", Role: Word}, {Group: "Third", Name: "c", Role: Word},
	}
	// Longer keys squeeze the table, and then split it.
	for width := 1; width <= maxKeyWidth; width++ {
		row := []Cell{{Text: strings.Repeat("k", width)}, {Text: "1"}, {Text: "1"}, {Text: "1"}, {Text: "1"}, {Text: strings.Repeat("1", 26)}}
		text := renderTextTable(Table{Columns: columns, Rows: [][]Cell{row}})
		for part := range strings.SplitSeq(text, "\n\n") {
			lines := strings.Split(part, "\n")
			for heading, name := range map[string]string{"A long": "a", "Second": "b", "Third": "c"} {
				if at := strings.Index(lines[0], "  "+heading); at >= 0 && at+2 != strings.Index(lines[1], name) || at < 0 && strings.Contains(lines[1], name) {
					t.Fatalf("%q is out of place:\n%s", heading, text)
				}
			}
		}
	}
}
