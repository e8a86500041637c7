package traffic

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/config"

	"golang.org/x/text/encoding/unicode"
)

func writePayload(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "my events.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadTraffic(path string, format config.PayloadFormat, delimiter string) (*Traffic, error) {
	s := config.Defaults()
	s.PayloadFile = path
	return New(s, config.Options{PayloadFormat: format, PayloadDelimiter: delimiter}, PayloadFiles{})
}

func listRecords(file *payloadFile) (records []string) {
	for i := range file.countRecords() {
		records = append(records, string(file.getRecord(i)))
	}
	return records
}

func TestPayloadFileRecords(t *testing.T) {
	const a, b, pretty = `{"city": "Zürich"}`, " 東京,2\t", "{\n  \"id\": 1,\n  \"id\": [2]\n}"
	const binary = "\xff\xfe\x00\n\r\n\x08 "
	encodeUTF16 := func(order unicode.Endianness, text string) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
	}
	for name, c := range map[string]struct {
		content, delimiter string
		format             config.PayloadFormat
		// expected defaults to the lines of content.
		expected []string
	}{
		"plain":              {content: a + "\n" + b + "\n", expected: []string{a, b}},
		"no last newline":    {content: a + "\n" + b},
		"Windows":            {content: "\ufeff" + a + "\r\n" + b + "\r\n", expected: []string{a, b}},
		"old Mac":            {content: a + "\r" + b + "\r", expected: []string{a, b}},
		"blank lines":        {content: "\n" + a + "\n \t\n\n" + b + "\n\n", expected: []string{a, b}},
		"UTF-16":             {content: encodeUTF16(unicode.LittleEndian, a+"\r\n"+b), expected: []string{a, b}},
		"UTF-16, big-endian": {content: encodeUTF16(unicode.BigEndian, a+"\r\n"+b), expected: []string{a, b}},
		"Latin-1":            {content: "Z\xfcrich\nK\xf6ln"},
		"FIX and ANSI":       {content: "8=FIX.4.2\x019=5\x01\n\x1b[0mok"},
		"log":                {content: "[2026-01-01 10:00] started\n[INFO] {ready"},
		"syslog":             {content: "<34>Oct 11 a\n<34>Oct 12 b"},
		"XML lines":          {content: "<?xml version=\"1.0\"?><a>1</a>\n<a>2</a>"},
		"one line of JSON":   {content: " " + a + " "},
		"JSON Lines":         {content: " " + a + "\t\n[1,2]\n3"},
		"lines of arrays":    {content: "[" + a + "]\n[" + a + "]"},
		"truncated line":     {content: a + "\n{\"id\":1,\n" + a + "\n{\"id\":"},
		"keys and values":    {content: a + "\t" + a + "\n" + a + "\t" + a},

		"document":           {content: pretty + "\n", expected: []string{pretty}},
		"documents":          {content: "{}\n" + pretty + "\r\n\r\n" + pretty + a, expected: []string{"{}", pretty, pretty, a}},
		"array":              {content: "[\n  " + pretty + ",\n  [1],\n  \"x\"\n]\n", expected: []string{pretty, "[1]", `"x"`}},
		"array on one line":  {content: "[" + a + ", " + a + "]\n", expected: []string{a, a}},
		"array in UTF-16":    {content: encodeUTF16(unicode.LittleEndian, "[\r\n"+a+"\r\n]"), expected: []string{a}},
		"json, scalars":      {content: "[1, 22]", format: config.PayloadJSON, expected: []string{"1", "22"}},
		"json, JSON Lines":   {content: "[1]\n[2, 3]\n" + a, format: config.PayloadJSON},
		"lines, document":    {content: pretty, format: config.PayloadLines},
		"lines, binary data": {content: "a\x00\n\x08", format: config.PayloadLines},
		"binary":             {content: binary, format: config.PayloadBinary, expected: []string{binary}},
		"binary, blank":      {content: " \n", format: config.PayloadBinary, expected: []string{" \n"}},
		"delimiter":          {content: a + ";;" + b, format: config.PayloadLines, delimiter: ";+", expected: []string{a, b}},
		"default delimiter":  {content: a + "\r\n" + b, format: config.PayloadLines, delimiter: `\n`, expected: []string{a, b}},
	} {
		if c.expected == nil {
			c.expected = strings.Split(c.content, "\n")
		}
		traffic, err := loadTraffic(writePayload(t, c.content), c.format, c.delimiter)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		expectedMean := float64(len(strings.Join(c.expected, ""))) / float64(len(c.expected))
		if got := listRecords(traffic.file); !slices.Equal(got, c.expected) || traffic.MeanSize() != expectedMean {
			t.Errorf("%s: got %q of mean size %v, expected %q", name, got, traffic.MeanSize(), c.expected)
		}
	}
}

func TestPayloadFileErrors(t *testing.T) {
	large := strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		content   string
		format    config.PayloadFormat
		delimiter string
		expected  []string
	}{
		{content: "", expected: []string{"has no records"}},
		{content: "\ufeff\r\n \r\n", expected: []string{"has no records"}},
		{content: "[\n]", expected: []string{"has no records"}},
		{content: "", format: config.PayloadBinary, expected: []string{"has no records"}},
		{content: "a\r\n\r\n" + large, expected: []string{"line 3 of", "--max-request-size"}},
		{content: `[{}, "` + large + `"]`, expected: []string{"document 2 of", "--max-request-size"}},
		{content: "a", format: config.PayloadLines, delimiter: "(", expected: []string{"--payload-delimiter"}},
		{content: "\x1f\x8b\x08\x00gzip", expected: []string{"offset 2", "--payload-format binary"}},
		{content: "Obj\x01\x04\x16avro.schema", expected: []string{"--payload-format binary"}},
		{content: "\x0a\x05hello\x12\x05proto", expected: []string{"--payload-format binary"}},
		{content: "<a>\n  <b/>\n</a>\n", expected: []string{"XML", "--payload-format binary"}},
		{content: "<?xml version=\"1.0\"?>\r\n<a><b/></a>", expected: []string{"XML", "--payload-format binary"}},
		{content: "<a>\n<b>1</b>\n<c>2</c></a>", expected: []string{"XML", "--payload-format binary"}},
		{content: "12:00:01 {\n  \"id\": 1\n}\n12:00:02 {\n  \"id\": 2\n}\n", expected: []string{"--payload-format"}},
		{content: "\x1e{\n  \"id\": 1\n}\n", expected: []string{"--payload-format"}},
		{content: "[1, 2]\n", expected: []string{"--payload-format json"}},
		{content: "{}{}", expected: []string{"--payload-format json"}},
		{content: "{\n  \"a\": 1\n  \"b\": 2\n}", expected: []string{"line 3", "--payload-format lines"}},
		{content: "{\n  \"a\": 1", expected: []string{"line 2"}},
		{content: "{'a': 1,\n 'b': 2}", expected: []string{"line 1"}},
		{content: "// sample\n{\n  \"a\": 1\n}", expected: []string{"line 1"}},
		{content: "{\"a\":\n1},\n{\"a\":\n2}", expected: []string{"line 2"}},
		{content: "[{\"a\":1},\n{\"a\":2},\n{a}]", expected: []string{"line 3"}},
		{content: `[{"a":1},]`, expected: []string{"line 1"}},
		{content: "{}\ntext", format: config.PayloadJSON, expected: []string{"line 2"}},
	} {
		_, err := loadTraffic(writePayload(t, c.content), c.format, c.delimiter)
		expectError(t, err, c.expected...)
	}
	oversized := writePayload(t, "")
	if err := os.Truncate(oversized, maxPayloadBytes+1); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing"), oversized} {
		_, err := loadTraffic(path, config.PayloadBinary, "")
		expectError(t, err, "--payload-file", path)
	}
}

func TestPayloadRecordMustFitBufferMemory(t *testing.T) {
	s := config.Defaults()
	s.PayloadFile, s.BufferMemory = writePayload(t, strings.Repeat("x", 2000)), 1024
	_, err := New(s, config.Options{}, PayloadFiles{})
	expectError(t, err, "line 1 of", "--buffer-memory")
}

func TestPayloadRecordLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("splits ten million lines")
	}
	_, err := loadTraffic(writePayload(t, strings.Repeat("a\n", maxPayloadRecords+1)), "", "")
	expectError(t, err, "more than 10,000,000 records")
}

func TestPayloadFileIsNotCopied(t *testing.T) {
	const document = `{"text": "0123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789"}`
	for _, content := range []string{strings.Repeat(document+"\n", 100_000), "[" + strings.Repeat(document+",\n", 100_000) + "{}]"} {
		path := writePayload(t, content)
		allocated := measureAllocatedBytes(func() { must(loadTraffic(path, "", "")) })
		expectBetween(t, "allocated bytes / file size", float64(allocated)/float64(len(content)), 1, 1.5)
	}
}

func TestDelimiterSplitsAsRegexpSplitDoes(t *testing.T) {
	content := strings.Repeat("##é;b;; c\n---\n", 2*matchesPerSearch+1)
	for _, delimiter := range []string{";", ";+", ";*", `(?m)^#`, `(?m)^`, `(?m)^---$`, `\b;`, `\b`, `^#`} {
		expected := slices.DeleteFunc(regexp.MustCompile(delimiter).Split(content, -1), func(record string) bool { return strings.TrimSpace(record) == "" })
		if got := listRecords(must(parsePayload([]byte(content), config.PayloadLines, delimiter))); !slices.Equal(got, expected) {
			t.Errorf("%s: got %d records that differ from the expected %d", delimiter, len(got), len(expected))
		}
	}
}
