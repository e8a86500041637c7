package traffic

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"

	"ackbench/bench/config"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A payload file is held in memory, with 4 bytes of index per record.
const (
	maxPayloadBytes   = 256 << 20
	maxPayloadRecords = 10_000_000
)

// PayloadFiles holds the payload files of a run by path, so that each is read once.
type PayloadFiles map[string]*payloadFile

// payloadFile holds a file's records without their separators. Record i is data[offsets[i]:offsets[i+1]].
type payloadFile struct {
	path    string
	format  config.PayloadFormat
	data    []byte
	offsets []uint32
	largest []byte
	// largestPosition is the line or document number of largest. It counts from 1 and includes blank lines.
	largestPosition int
}

func (files PayloadFiles) load(path string, format config.PayloadFormat, delimiter string) (*payloadFile, error) {
	if file := files[path]; file != nil {
		return file, nil
	}
	content, err := readPayload(path, format)
	if err != nil {
		return nil, fmt.Errorf("--payload-file: %w", err)
	}
	file, err := parsePayload(content, format, delimiter)
	if err != nil {
		return nil, fmt.Errorf("--payload-file %s %w", path, err)
	}
	file.path, files[path] = path, file
	return file, nil
}

// readPayload returns a file's content. Unless format is binary, it decodes the encoding that a byte order mark names.
func readPayload(path string, format config.PayloadFormat) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	errTooLarge := fmt.Errorf("%s is larger than %d MiB: use a sample of its records", path, maxPayloadBytes>>20)
	if info.Size() > maxPayloadBytes {
		return nil, errTooLarge
	}
	var reader io.Reader = file
	if format != config.PayloadBinary {
		reader = transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(reader, maxPayloadBytes+1)); err != nil {
		return nil, err
	} else if content.Len() > maxPayloadBytes { // a pipe reports no size
		return nil, errTooLarge
	}
	return content.Bytes(), nil
}

// parsePayload splits content into records, which it packs into content's own memory.
// Its errors continue a sentence that starts with the file's name.
func parsePayload(content []byte, format config.PayloadFormat, delimiter string) (_ *payloadFile, err error) {
	if format == "" {
		if format, err = detectPayloadFormat(content); err != nil {
			return nil, err
		}
	}
	var records iter.Seq[[]byte]
	switch format {
	case config.PayloadBinary:
		records = slices.Values([][]byte{content})
	case config.PayloadJSON:
		records, err = splitJSON(content)
	default:
		records, err = splitText(content, delimiter)
	}
	if err != nil {
		return nil, err
	}

	f := &payloadFile{format: format, data: content[:0], offsets: []uint32{0}}
	position := 0
	for record := range records {
		if position++; len(record) == 0 || format == config.PayloadLines && len(bytes.TrimSpace(record)) == 0 {
			continue
		}
		if f.countRecords() == maxPayloadRecords {
			return nil, fmt.Errorf("has more than %s records: use a sample of them", humanize.Comma(maxPayloadRecords))
		}
		f.data = append(f.data, record...)
		f.offsets = append(f.offsets, uint32(len(f.data)))
		if len(record) > len(f.largest) {
			f.largest, f.largestPosition = f.getRecord(f.countRecords()-1), position
		}
	}
	if f.countRecords() == 0 {
		return nil, errors.New("has no records")
	}
	return f, nil
}

// splitText splits content at any kind of line end, at a literal delimiter or, far more slowly, at a regular expression.
func splitText(content []byte, delimiter string) (iter.Seq[[]byte], error) {
	if slices.Contains([]string{"", `\n`, "\n"}, delimiter) {
		return splitLines(content), nil
	}
	if regexp.QuoteMeta(delimiter) == delimiter {
		return bytes.SplitSeq(content, []byte(delimiter)), nil
	}
	separator, err := regexp.Compile(delimiter)
	if err != nil {
		return nil, fmt.Errorf("cannot be split at --payload-delimiter: %w", err)
	}
	return splitAtMatches(content, separator), nil
}

func splitLines(content []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for lines := range bytes.SplitSeq(content, []byte("\n")) {
			// A nested SplitSeq would allocate for every line.
			for rest, hasMore := bytes.TrimSuffix(lines, []byte("\r")), true; hasMore; {
				var line []byte
				if line, rest, hasMore = bytes.Cut(rest, []byte("\r")); !yield(line) {
					return
				}
			}
		}
	}
}

// matchesPerSearch bounds the memory of FindAllIndex, which allocates 40 bytes per match.
const matchesPerSearch = 4096

func splitAtMatches(content []byte, separator *regexp.Regexp) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		recordStart := 0
		// Each search starts at the last match of the previous one, so that ^ and \b have their context after it.
		for searchStart := 0; ; {
			matches := separator.FindAllIndex(content[searchStart:], matchesPerSearch)
			for _, match := range matches {
				start, end := searchStart+match[0], searchStart+match[1]
				if start < recordStart {
					continue
				}
				if !yield(content[recordStart:start]) {
					return
				}
				recordStart = end
			}
			if len(matches) < matchesPerSearch {
				yield(content[recordStart:])
				return
			}
			searchStart += matches[len(matches)-1][0]
		}
	}
}

func (f *payloadFile) countRecords() int { return len(f.offsets) - 1 }

func (f *payloadFile) getRecord(index int) []byte { return f.data[f.offsets[index]:f.offsets[index+1]] }

func (f *payloadFile) getMeanSize() float64 { return float64(len(f.data)) / float64(f.countRecords()) }

// Describe returns the format, the record count and the mean record size of a file that New has loaded.
func (files PayloadFiles) Describe(path string) string {
	f := files[path]
	return fmt.Sprintf("%s has %s %s with a mean size of %s bytes (--payload-format %s).", path, humanize.Comma(int64(f.countRecords())),
		english.PluralWord(f.countRecords(), "record", ""), humanize.CommafWithDigits(f.getMeanSize(), 1), f.format)
}

// describeLargest says where the largest record is.
func (f *payloadFile) describeLargest() string {
	switch f.format {
	case config.PayloadBinary:
		return f.path
	case config.PayloadJSON:
		return fmt.Sprintf("document %d of %s", f.largestPosition, f.path)
	default:
		return fmt.Sprintf("line %d of %s", f.largestPosition, f.path)
	}
}

// payloadSampler draws a payload file's records at random.
type payloadSampler struct {
	drawn     [32][]byte
	remaining int
	// checksum only keeps the compiler from removing the prefetching reads.
	checksum byte
}

// drawRecord draws 32 records at a time and prefetches them, so that their cache misses overlap.
func (s *payloadSampler) drawRecord(file *payloadFile, random *rand.Rand) []byte {
	if s.remaining == 0 {
		var indexes [len(s.drawn)]int
		for i := range indexes {
			indexes[i] = random.IntN(file.countRecords())
		}
		for i, index := range indexes {
			s.drawn[i] = file.getRecord(index)
		}
		for _, record := range s.drawn {
			s.checksum += record[0] + record[len(record)/2] + record[len(record)-1]
		}
		s.remaining = len(s.drawn)
	}
	s.remaining--
	return s.drawn[s.remaining]
}
