package plan

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite the tables of flags in docs/reference.md")

func formatCode(words ...string) string {
	if len(words) == 0 || words[0] == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func renderFlagTables(t *testing.T) string {
	t.Helper()
	fs := pflag.NewFlagSet("run", pflag.ContinueOnError)
	fs.SortFlags = false
	AddFlags(fs)
	rows := map[string][]string{}
	fs.VisitAll(func(f *pflag.Flag) {
		group := strings.Join(f.Annotations[GroupAnnotation], "")
		if !slices.Contains(HelpGroups, group) {
			t.Errorf("--%s is in no help group", f.Name)
		}
		name, meaning, limits, keys := formatCode("--"+f.Name), strings.ReplaceAll(f.Usage, "<", `\<`), "", []string(nil)
		if f.Shorthand != "" {
			name = formatCode("-"+f.Shorthand, "--"+f.Name)
		}
		if a, ok := findAxis(f.Name); ok {
			limits, keys = a.limits, a.propertyKeys
			if a.applies.description != always.description && a.applies.description != writesRecords.description {
				meaning += "; applies " + a.applies.description
			}
		} else if o, ok := findOption(f.Name); ok {
			limits, keys = o.limits, o.propertyKeys
		}
		rows[group] = append(rows[group], "| "+strings.Join([]string{name, formatCode(f.DefValue), meaning, limits, formatCode(keys...)}, " | ")+" |\n")
	})
	var tables strings.Builder
	for _, group := range HelpGroups {
		fmt.Fprintf(&tables, "\n### %s\n\n| Flag | Default | Meaning | Values | Client properties |\n| --- | --- | --- | --- | --- |\n%s", group, strings.Join(rows[group], ""))
	}
	return tables.String() + "\n"
}

func TestReferenceListsTheFlags(t *testing.T) {
	const file, begin, end = "../../docs/reference.md", "<!-- flags: go test ./bench/plan -update -->\n", "<!-- end of flags -->"
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), begin)
	tables, tail, ok := strings.Cut(rest, end)
	switch expected := renderFlagTables(t); {
	case !ok:
		t.Fatalf("%s lacks the marks around its tables", file)
	case *update:
		if err := os.WriteFile(file, []byte(head+begin+expected+end+tail), 0o600); err != nil {
			t.Fatal(err)
		}
	case tables != expected:
		t.Errorf("%s is out of date: run go test ./bench/plan -update", file)
	}
}
