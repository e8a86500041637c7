// Package textfmt formats numbers, lists and names as text.
package textfmt

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"ackbench/report/internal/xslices"
)

// Plural formats n followed by noun, as in "2 trials".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(int64(n)) + " " + noun
}

// Capitalize converts the first letter of text to upper case.
func Capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// JoinNonEmpty joins the parts that are not empty.
func JoinNonEmpty(separator string, parts ...string) string {
	return strings.Join(xslices.Filter(parts, func(part string) bool { return part != "" }), separator)
}

// List joins items as in "a, b and c". It abbreviates a long list to six items and a count.
func List(items []string) string {
	const maxCount = 6
	if len(items) > maxCount+1 {
		items = append(slices.Clone(items[:maxCount]), fmt.Sprintf("%d more", len(items)-maxCount))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	separator, last := ", ", " and "
	if strings.Contains(strings.Join(items, ""), ",") {
		separator, last = "; ", "; and "
	}
	return strings.Join(items[:len(items)-1], separator) + last + items[len(items)-1]
}

var shellSafePattern = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// QuoteCommand joins args into a command line for a POSIX shell.
func QuoteCommand(args ...string) string {
	return strings.Join(xslices.Map(args, func(arg string) string {
		if shellSafePattern.MatchString(arg) {
			return arg
		}
		return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}), " ")
}

var unsafeFileNamePattern = regexp.MustCompile(`[^\pL0-9.]+`)

// FileName converts text to a short file name that is valid on every operating system.
func FileName(text string) string {
	const maxLength = 100
	name := unsafeFileNamePattern.ReplaceAllString(strings.ToLower(strings.ReplaceAll(text, "%", "pct")), "-")
	return strings.Trim(strings.ToValidUTF8(name[:min(len(name), maxLength)], ""), "-.")
}

// Sentence returns text with exactly one final period.
func Sentence(text string) string { return strings.TrimRight(text, ". ") + "." }

// Prefixed returns prefix+text, or "" if text is empty.
func Prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// Sanitize puts text on one line, and escapes terminal control characters, bidirectional overrides and the characters
// that XML forbids.
func Sanitize(text string) string {
	var clean strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t':
			clean.WriteByte(' ')
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point):
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			clean.WriteRune(r)
		}
	}
	return clean.String()
}
