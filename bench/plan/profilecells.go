package plan

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"ackbench/bench/config"
)

// timeOffsets holds the time of each cell of a column since the earliest.
type timeOffsets struct {
	byText map[string]time.Duration
	// isAbsolute is set for timestamps, and unset for times since the start.
	isAbsolute bool
}

// A timeFormat parses a cell that normalizeTime has prepared. header is that of its column.
type timeFormat struct {
	parse      func(text, header string) (time.Time, bool)
	isAbsolute bool
}

var (
	timeFormats = append([]timeFormat{{parseEpoch, true}, {parseElapsedTime, false}}, listDateFormats()...)

	isoTimeSeparator = regexp.MustCompile(`(\d)T(\d)`)
	zoneSuffix       = regexp.MustCompile(`(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-]\d\d):?(\d\d))$`)
	elapsedUnits     = map[string]time.Duration{"ms": time.Millisecond, "milliseconds": time.Millisecond, "min": time.Minute, "minute": time.Minute,
		"minutes": time.Minute, "h": time.Hour, "hour": time.Hour, "hours": time.Hour}
)

// normalizeTime reduces the spellings of a time to those of listDateFormats, and returns its UTC offset.
func normalizeTime(text string) (_ string, zoneOffset time.Duration) {
	text = strings.ToUpper(isoTimeSeparator.ReplaceAllString(strings.ReplaceAll(text, ", ", " "), "$1 $2"))
	if match := zoneSuffix.FindStringSubmatch(text); match != nil {
		zoneOffset, _ = time.ParseDuration(match[2] + "h" + match[3] + "m") // 0 for UTC
		text = strings.TrimSuffix(text, match[0]) + match[1]
	}
	return text, zoneOffset
}

func listDateFormats() (formats []timeFormat) {
	for _, date := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "2.1.06", "1/2/2006", "2/1/2006", "1/2/06", "2/1/06", "2-1-2006", "1-2-2006",
		"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", ""} {
		formats = append(formats, timeFormat{isAbsolute: date != "", parse: func(text, _ string) (time.Time, bool) {
			for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", ""} { // a spreadsheet omits midnight
				if t, err := time.Parse(strings.TrimSpace(date+" "+clock), text); err == nil && text != "" {
					return t, true
				}
			}
			return time.Time{}, false
		}})
	}
	return formats
}

// minEpoch is a time in 1973. A smaller number is a time since the start.
const minEpoch = 1e8

func parseTimeNumber(text string) (float64, bool) {
	if strings.Count(text, ",") > 1 {
		text = strings.ReplaceAll(text, ",", "")
	}
	text = strings.ToLower(strings.Replace(text, ",", ".", 1))
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && decimalPattern.MatchString(text)
}

// parseEpoch reads seconds, milliseconds, microseconds or nanoseconds since 1970, which their size distinguishes.
func parseEpoch(text, _ string) (time.Time, bool) {
	seconds, isNumber := parseTimeNumber(text)
	for isNumber && seconds >= 1000*minEpoch {
		seconds /= 1000
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))), isNumber && seconds >= minEpoch
}

// parseElapsedTime reads a duration, or a number in the unit that header names, which is seconds by default.
func parseElapsedTime(text, header string) (time.Time, bool) {
	number, isNumber := parseTimeNumber(text)
	if !isNumber {
		elapsed, err := config.ParseDuration(text)
		return time.Time{}.Add(elapsed), err == nil
	}
	unit := time.Second
	for word := range strings.FieldsFuncSeq(normalize(header), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if named, ok := elapsedUnits[word]; ok {
			unit = named
		}
	}
	return time.Time{}.Add(time.Duration(number * float64(unit))), number*unit.Seconds() < minEpoch
}

func isTimeCell(cell csvCell) bool {
	text, _ := normalizeTime(cell.text)
	return slices.ContainsFunc(timeFormats, func(f timeFormat) bool { _, ok := f.parse(text, ""); return ok })
}

// parseTimeColumn uses the format that fits every cell. It fails if two do, and give different offsets.
func parseTimeColumn(cells []csvCell, header string) (timeOffsets, error) {
	var found timeOffsets
	longestMatch := 0
	for _, format := range timeFormats {
		offsets, parsedCount := format.parseColumn(cells, header)
		switch longestMatch = max(longestMatch, parsedCount); {
		case parsedCount < len(cells):
		case found.byText == nil:
			found = timeOffsets{offsets, format.isAbsolute}
		case !maps.Equal(found.byText, offsets):
			return found, cells[len(cells)-1].newError("may have the day or the month first: export the times as 2026-03-01 12:00:00")
		}
	}
	// A spreadsheet's serial date is the days since 1900, and 2026 is about 46000.
	const minSerialDate, maxSerialDate = 30_000, 80_000
	switch first, _ := parseTimeNumber(cells[0].text); {
	case found.byText == nil:
		return found, cells[longestMatch].newError("is not a time like those before it: write 2026-03-01 12:00:00, an epoch time or 30s")
	case first > minSerialDate && first < maxSerialDate:
		return found, cells[0].newError("may be seconds or a spreadsheet's serial date: format the column as a date and time")
	}
	return found, nil
}

// parseColumn returns the offsets, or the number of cells before the first that f does not fit.
func (f timeFormat) parseColumn(cells []csvCell, header string) (offsets map[string]time.Duration, parsedCount int) {
	times := map[string]time.Time{}
	for i, cell := range cells {
		if _, isParsed := times[cell.text]; isParsed {
			continue
		}
		text, zoneOffset := normalizeTime(cell.text)
		t, ok := f.parse(text, header)
		if !ok {
			return nil, i
		}
		times[cell.text] = t.Add(-zoneOffset)
	}
	earliest := slices.MinFunc(slices.Collect(maps.Values(times)), time.Time.Compare)
	offsets = map[string]time.Duration{}
	for text, t := range times {
		offsets[text] = t.Sub(earliest).Round(time.Millisecond)
	}
	return offsets, len(cells)
}

var (
	// rateCellPattern matches a number's digits and separators, its exponent and its unit.
	rateCellPattern = regexp.MustCompile(`^([+-]?[.,]?\d[\d.,'’ ]*)([eE][+-]?\d+)? ?([\pL%/ ]*)$`)
	// rateUnitPattern matches a multiplier, a unit of bytes or of a count, and a period. In Grafana a lowercase m is milli.
	rateUnitPattern = regexp.MustCompile(`^(?:([kKMG]i?B|B|bytes)|([kK]|Mil|M|)(?i: ?(?:records?|recs?|msgs?|messages?|events?|req|requests?|ops?|[rmecw]ps|c|wr|))` +
		`)(?i: ?(?:/|per) ?(s|sec|second|m|min|minute|h|hour))?$`)
	headerUnitPattern = regexp.MustCompile(`[(\[]([^()\[\]]+)[)\]]$|(?i:((?:/|per )(?:min|minute|hour))\b)`)
	// groupedNumber has one separator, which may be a decimal or a thousands separator.
	groupedNumber = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

func isGap(cell csvCell) bool {
	return slices.Contains([]string{"", "-", "–", "null", "nan", "na", "n/a", "#n/a", "none", "undefined", "no data"}, normalize(cell.text))
}

func hasRateCell(cells []csvCell) bool {
	return slices.ContainsFunc(cells, func(c csvCell) bool { return rateCellPattern.MatchString(c.text) })
}

// findDecimalSeparator returns "." or ",", from the first cell that can be read in only one way.
func findDecimalSeparator(cells []csvCell, delimiter rune) (string, error) {
	var ambiguous []csvCell
	for _, cell := range cells {
		match := rateCellPattern.FindStringSubmatch(cell.text)
		if match == nil || !strings.ContainsAny(match[1], ".,") {
			continue
		}
		digits := strings.TrimSpace(match[1])
		switch last := string(digits[strings.LastIndexAny(digits, ".,")]); {
		case strings.Count(digits, last) > 1:
			return strings.Trim(".,", last), nil
		case !groupedNumber.MatchString(digits) || last == "." && delimiter == ',':
			return last, nil
		}
		ambiguous = append(ambiguous, cell)
	}
	if len(ambiguous) > 0 {
		return "", ambiguous[0].newError("may have a decimal or a thousands separator: export the values without formatting")
	}
	return ".", nil
}

// wellGroupedNumber has a dot for its decimal separator, and underscores for its thousands separators.
var wellGroupedNumber = regexp.MustCompile(`^\+?(\d*|\d{1,3}(_\d{2,3})*_\d{3})(\.\d*)?$`)

// parseRateCell reads a value such as 1500, "1,5 K" or "1.5 MB/s". One without a unit has that of header, as in "In (MB/s)".
func parseRateCell(cell csvCell, decimalSeparator, header string) (config.Rate, error) {
	match := rateCellPattern.FindStringSubmatch(cell.text)
	if match == nil {
		return config.Rate{}, cell.newError("is not a rate: write one like 1500, 1.5 K or 20 MB/s")
	}
	digits := strings.NewReplacer(decimalSeparator, ".", ".", "_", ",", "_", " ", "_", "'", "_", "’", "_").Replace(strings.TrimSpace(match[1]))
	number, err := strconv.ParseFloat(strings.ReplaceAll(digits, "_", "")+match[2], 64)
	unit := rateUnitPattern.FindStringSubmatch(match[3])
	if inHeader := headerUnitPattern.FindStringSubmatch(header); inHeader != nil {
		if combined := rateUnitPattern.FindStringSubmatch(match[3] + inHeader[1] + inHeader[2]); combined != nil {
			unit = combined
		}
	}
	switch {
	case number < 0:
		return config.Rate{}, cell.newError("is negative, and a rate cannot be")
	case err != nil || !wellGroupedNumber.MatchString(digits):
		return config.Rate{}, cell.newError("is not a number with the decimal separator %q of the other lines", decimalSeparator)
	case unit == nil:
		return config.Rate{}, cell.newError("has a unit that is neither records/s nor bytes/s: export the values without formatting")
	}
	switch period := normalize(unit[3]); {
	case strings.HasPrefix(period, "m"):
		number /= time.Minute.Seconds()
	case strings.HasPrefix(period, "h"):
		number /= time.Hour.Seconds()
	}
	rate := config.Rate{Records: number * map[string]float64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}[unit[2]]}
	if unit[1] != "" {
		unitBytes, _ := humanize.ParseBytes("1" + strings.TrimSuffix(unit[1], "bytes")) // the pattern matches only its units
		rate = config.Rate{Bytes: number * float64(unitBytes)}
	}
	if rate.Records > config.MaxRecordRate || rate.Bytes > config.MaxByteRate {
		return config.Rate{}, cell.newError("is too large for a rate: export a rate, not a counter")
	}
	return rate, nil
}
