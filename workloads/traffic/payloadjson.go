package traffic

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"iter"
)

// jsonLayout describes the top-level JSON documents of a file, up to its first syntax error.
type jsonLayout struct {
	documentCount int
	// isArray is set if the file is one array.
	isArray bool
	// hasMultilineDocument is set if a valid document contains a line break.
	hasMultilineDocument bool
	// err is the syntax error, and unparsed the content from the start of the document that has it.
	err      error
	unparsed []byte
}

// newJSONDecoder returns a decoder that neither copies nor changes content. It accepts what lenient applications write.
func newJSONDecoder(content []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// scanJSON stops after more than maxPayloadRecords documents, as such a file is rejected in any format.
func scanJSON(content []byte) (layout jsonLayout) {
	for decoder := newJSONDecoder(content); layout.documentCount <= maxPayloadRecords; layout.documentCount++ {
		start := decoder.InputOffset()
		document, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			layout.err, layout.unparsed = locateSyntaxError(content, err), bytes.TrimSpace(content[start:])
			break
		}
		layout.isArray = layout.documentCount == 0 && document.Kind() == jsontext.KindBeginArray
		layout.hasMultilineDocument = layout.hasMultilineDocument || hasLineBreak(document)
	}
	return layout
}

// locateSyntaxError replaces the byte offset in a decoder's error with a line number.
func locateSyntaxError(content []byte, err error) error {
	syntaxError, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	lineNumber := 1 + bytes.Count(content[:syntaxError.ByteOffset], []byte("\n"))
	return fmt.Errorf("has a JSON syntax error on line %d (%w): correct it, or give --payload-format lines to send each line as a record", lineNumber, syntaxError.Err)
}

// splitJSON returns the elements if content is one array, and otherwise the top-level documents. Each keeps its whitespace.
func splitJSON(content []byte) (iter.Seq[[]byte], error) {
	layout := scanJSON(content)
	if layout.err != nil {
		return nil, layout.err
	}
	return func(yield func([]byte) bool) {
		decoder := newJSONDecoder(content)
		if layout.isArray {
			_, _ = decoder.ReadToken() // scanJSON has validated the opening bracket
		}
		for {
			// The only errors left are the end of the array and the end of the file.
			if document, err := decoder.ReadValue(); err != nil || !yield(document) {
				return
			}
		}
	}, nil
}

func hasLineBreak(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}
