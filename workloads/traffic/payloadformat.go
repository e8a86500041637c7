package traffic

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"ackbench/bench/config"
)

// detectPayloadFormat returns the format of a file for which --payload-format was not given.
// It returns an error that names the flag if the file is ambiguous, or if the format lines would split its records.
func detectPayloadFormat(content []byte) (config.PayloadFormat, error) {
	if offset := slices.IndexFunc(content, isBinaryByte); offset >= 0 {
		return "", fmt.Errorf("holds binary data (byte 0x%02x at offset %d): give --payload-format binary to send the file as one record, "+
			"or --payload-format lines to split it at line breaks", content[offset], offset)
	}
	text := bytes.TrimSpace(content)
	if isMultilineXML(text) {
		return "", errors.New("holds XML that spans lines: give --payload-format binary to send the file as one record, " +
			"--payload-delimiter to split it between documents, or --payload-format lines to send each line as a record")
	}
	head := text[:min(len(text), 64<<10)]
	hasIndentedJSON := indentedJSON.Match(head)
	if !hasIndentedJSON && !bytes.HasPrefix(text, []byte("{")) && !bytes.HasPrefix(text, []byte("[")) {
		return config.PayloadLines, nil
	}

	layout, isObjectArray, isOneLine := scanJSON(content), objectArray.Match(head), !hasLineBreak(text)
	switch {
	case layout.err != nil:
		if hasIndentedJSON || layout.hasMultilineDocument || startsMultilineDocument(layout.unparsed) || isObjectArray && isOneLine {
			return "", layout.err
		}
	case layout.hasMultilineDocument, layout.isArray && isObjectArray:
		return config.PayloadJSON, nil
	case isOneLine && (layout.isArray || layout.documentCount > 1):
		return "", errors.New("has one line, which is a JSON array or several JSON documents: give --payload-format json to send each value as a record, " +
			"or --payload-format lines to send the line as one record")
	}
	return config.PayloadLines, nil
}

var (
	// indentedJSON matches the first two lines of a pretty-printed document, which may follow a comment, a title or a timestamp.
	indentedJSON = regexp.MustCompile(`[\[{][ \t\r]*\n[ \t]+["\[{]`)
	objectArray  = regexp.MustCompile(`^\[\s*\{`)
)

// isBinaryByte reports whether b is a control character that text does not use. Text has white space,
// escape sequences, and field separators such as SOH in FIX messages.
func isBinaryByte(b byte) bool {
	const textControls uint32 = 1<<'\t' | 1<<'\n' | 1<<'\v' | 1<<'\f' | 1<<'\r' | 1<<0x1b | 1<<0x01 | 0xf<<0x1c
	return b < ' ' && textControls&(1<<b) == 0
}

// isMultilineXML reports whether text starts with a tag, and has a first line that closes no element or a last line
// that starts by closing one.
func isMultilineXML(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("<")) || !hasLineBreak(text) {
		return false
	}
	closesElement := func(text []byte) bool {
		return bytes.Contains(text, []byte("</")) || bytes.Contains(text, []byte("/>"))
	}
	firstLine, lastLine := text[:bytes.IndexAny(text, "\r\n")], text[bytes.LastIndexAny(text, "\r\n"):]
	return !closesElement(firstLine) && closesElement(text) || bytes.HasPrefix(bytes.TrimSpace(lastLine), []byte("</"))
}

// startsMultilineDocument reports whether the first line of text leaves a bracket open for the next line to continue.
// After a truncated line of JSON Lines or of a log, the next line starts with the same bracket instead.
func startsMultilineDocument(text []byte) bool {
	firstLine, rest, _ := bytes.Cut(text, []byte("\n"))
	if len(rest) == 0 || rest[0] == text[0] {
		return false
	}
	closing, isBracket := map[byte]string{'{': "}", '[': "]"}[text[0]]
	return isBracket && bytes.Count(firstLine, text[:1]) > bytes.Count(firstLine, []byte(closing))
}
