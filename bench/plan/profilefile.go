package plan

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"ackbench/bench/config"
)

const (
	maxProfileFileBytes = 8 * config.MiB
	// sumSelector, as in FILE#sum, adds all series of a file.
	sumSelector = "sum"
)

// A csvCell is a field of a CSV file, with its line number for messages.
type csvCell struct {
	text string
	line int
}

func (c csvCell) newError(format string, args ...any) error {
	return fmt.Errorf("line %d: %.40q %s", c.line, c.text, fmt.Sprintf(format, args...))
}

// A graphSeries is one line of a monitoring graph. times and values have the same length, and include the gaps.
type graphSeries struct {
	name, header  string
	times, values []csvCell
}

// readProfileFile reads the CSV export of a monitoring graph. FILE#NAME selects one of several series.
func readProfileFile(path string) (config.RateProfile, error) {
	selector := ""
	if _, err := os.Stat(path); err != nil && strings.Contains(path, "#") {
		path, selector, _ = strings.CutLast(path, "#")
	}
	data, err := readTextFile(path, "a rate profile", maxProfileFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no such file: name a CSV file, or write TIME:RATE points like 0s:10k,60s:30k")
	} else if err != nil {
		return nil, err
	}
	return parseProfileCSV(string(data), selector)
}

func parseProfileCSV(text, selector string) (config.RateProfile, error) {
	table, err := findGraphTable(text)
	if err != nil {
		return nil, err
	}
	selected, err := selectSeries(table.listSeries(), selector)
	if err != nil {
		return nil, err
	}
	var allTimes []csvCell
	for _, series := range selected {
		allTimes = append(allTimes, series.times...)
	}
	// The series share one time format and one origin.
	offsets, err := parseTimeColumn(allTimes, table.getHeader(table.timeColumn))
	if err != nil {
		return nil, err
	}
	profiles := make([]config.RateProfile, len(selected))
	for i, series := range selected {
		if profiles[i], err = series.parsePoints(offsets, table.delimiter); err != nil {
			return nil, err
		}
	}
	profile := sumProfiles(profiles)
	return profile, profile.Validate()
}

// A graphTable is the rows of a CSV file from the first that has a time.
type graphTable struct {
	delimiter  rune
	header     []csvCell
	rows       [][]csvCell
	timeColumn int
}

var (
	delimiterLine = regexp.MustCompile(`^"?sep=(.)"?[,;]*(\r\n|\r|\n)`)
	timeHeader    = regexp.MustCompile(`(?i)^[_@]?(time|date|timestamp|datetime)\b`)
)

// findGraphTable uses the delimiter of a sep= line, or else the first one that gives rows with a time and a value.
func findGraphTable(text string) (*graphTable, error) {
	delimiters := "\t;|,"
	if match := delimiterLine.FindStringSubmatch(text); match != nil {
		delimiters, text = match[1], "\n"+text[len(match[0]):]
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for _, delimiter := range delimiters {
		if table := splitGraphTable(text, delimiter); len(table.rows) > 0 {
			return table, nil
		}
	}
	return nil, errors.New("no line has a time and a rate, like 2026-03-01T12:00:00Z,1500: export the graph as CSV")
}

func splitGraphTable(text string, delimiter rune) *graphTable {
	table := &graphTable{delimiter: delimiter}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	const maxTitleLines = 100
	for {
		fields, err := reader.Read()
		if err != nil { // with these options, the end of the text or a delimiter that CSV does not allow
			return table
		}
		line, _ := reader.FieldPos(0)
		row := make([]csvCell, len(fields))
		for i, field := range fields {
			row[i] = csvCell{strings.Join(strings.Fields(field), " "), line}
		}
		switch {
		case strings.TrimSpace(strings.Join(fields, "")) == "" || strings.HasPrefix(row[0].text, "#") && len(table.rows) > 0:
		case len(table.rows) > 0:
			table.rows = append(table.rows, row)
		case line > maxTitleLines:
			return table
		default:
			table.addLeadingRow(row)
		}
	}
}

// addLeadingRow makes row the first of the data if it has a time, and otherwise the header.
func (t *graphTable) addLeadingRow(row []csvCell) {
	column := slices.IndexFunc(t.header, func(c csvCell) bool { return timeHeader.MatchString(c.text) })
	if !isTimeCell(getCell(row, column)) {
		column = slices.IndexFunc(row, isTimeCell)
	}
	// A title such as "Exported,2026-03-01" has a time, and no value in any position.
	if column >= 0 && len(row) > 1 && (len(t.header) > 1 || hasRateCell(slices.Concat(row[:column], row[column+1:]))) {
		t.rows, t.timeColumn = append(t.rows, row), column
	} else {
		t.header = row
	}
}

func getCell(row []csvCell, column int) csvCell {
	if column < 0 || column >= len(row) {
		return csvCell{line: row[0].line}
	}
	return row[column]
}

func (t *graphTable) getHeader(column int) string {
	if column >= len(t.header) {
		return ""
	}
	return t.header[column].text
}

// listSeries returns a series for each numeric column and each value of the text columns, which name the series if
// a file has one row per series and time.
func (t *graphTable) listSeries() []*graphSeries {
	var valueColumns, labelColumns []int
	hasValue := map[int]bool{}
	for _, row := range t.rows {
		for column, cell := range row {
			if column != t.timeColumn && !isGap(cell) {
				hasValue[column] = hasValue[column] || rateCellPattern.MatchString(cell.text)
			}
		}
	}
	for _, column := range slices.Sorted(maps.Keys(hasValue)) {
		switch isRowIndex := column < t.timeColumn && t.getHeader(column) == ""; {
		case !hasValue[column]:
			labelColumns = append(labelColumns, column)
		case !isRowIndex || len(hasValue) == 1:
			valueColumns = append(valueColumns, column)
		}
	}
	var all []*graphSeries
	type seriesKey struct {
		labels string
		column int
	}
	byKey := map[seriesKey]*graphSeries{}
	for _, row := range t.rows {
		var labels string
		for _, column := range labelColumns {
			if column < t.timeColumn { // text after the time is a remark
				labels += getCell(row, column).text + " "
			}
		}
		for _, column := range valueColumns {
			key := seriesKey{labels, column}
			if byKey[key] == nil {
				name := labels
				if labels == "" || len(valueColumns) > 1 {
					name += cmp.Or(t.getHeader(column), fmt.Sprintf("column %d", column+1))
				}
				byKey[key] = &graphSeries{name: strings.TrimSpace(name), header: t.getHeader(column)}
				all = append(all, byKey[key])
			}
			series := byKey[key]
			series.times, series.values = append(series.times, getCell(row, t.timeColumn)), append(series.values, getCell(row, column))
		}
	}
	return all
}

func selectSeries(all []*graphSeries, selector string) ([]*graphSeries, error) {
	if len(all) == 0 {
		return nil, errors.New("no column has a rate, like 1500 or 1.5 K")
	}
	named := slices.DeleteFunc(slices.Clone(all), func(s *graphSeries) bool { return !strings.EqualFold(s.name, selector) })
	switch {
	case len(named) == 1:
		return named, nil
	case selector == sumSelector || selector == "" && len(all) == 1:
		return all, nil
	}
	const maxNames = 5
	var names []string
	for _, series := range all[:min(len(all), maxNames)] {
		names = append(names, fmt.Sprintf("%.60q", series.name))
	}
	return nil, fmt.Errorf("it has %d series, such as %s: write FILE#NAME for one, or FILE#%s for their total", len(all), joinNames(names, "and"), sumSelector)
}

// parsePoints returns the points that have a value, in ascending order of time. A gap is therefore interpolated.
func (s *graphSeries) parsePoints(offsets timeOffsets, delimiter rune) (config.RateProfile, error) {
	decimalSeparator, err := findDecimalSeparator(s.values, delimiter)
	if err != nil {
		return nil, err
	}
	times, values := slices.Clone(s.times), slices.Clone(s.values)
	if offsets.byText[times[0].text] > offsets.byText[times[len(times)-1].text] {
		slices.Reverse(times)
		slices.Reverse(values)
	}
	var profile config.RateProfile
	for i, cell := range times {
		at := offsets.byText[cell.text]
		if i > 0 {
			switch previous := offsets.byText[times[i-1].text]; {
			case at < previous:
				return nil, cell.newError("goes back in time: sort the rows, and export the times in UTC")
			case at == previous && offsets.isAbsolute: // a spreadsheet drops seconds, or rounds an epoch to 1.7E+12
				return nil, cell.newError("repeats the time of line %d: export the times with their full precision", times[i-1].line)
			}
		}
		if isGap(values[i]) {
			continue
		}
		rate, err := parseRateCell(values[i], decimalSeparator, s.header)
		if err != nil {
			return nil, err
		}
		profile = append(profile, config.RatePoint{At: at, Rate: rate})
	}
	return profile, nil
}

// sumProfiles adds the profiles at the times of all their points, and moves the first point to time 0.
// A series contributes nothing before its first point or after its last.
func sumProfiles(profiles []config.RateProfile) config.RateProfile {
	sum := slices.Concat(profiles...)
	if len(profiles) > 1 {
		slices.SortFunc(sum, func(a, b config.RatePoint) int { return cmp.Compare(a.At, b.At) })
		sum = slices.CompactFunc(sum, func(a, b config.RatePoint) bool { return a.At == b.At })
		for i := range sum {
			sum[i].Rate = config.Rate{}
		}
		for _, profile := range profiles {
			addProfile(sum, profile)
		}
	}
	for i, point := range slices.Backward(sum) { // rounded, so that the saved plan has the same values
		sum[i] = config.RatePoint{At: point.At - sum[0].At, Rate: config.Rate{Records: math.Round(point.Rate.Records*1000) / 1000, Bytes: math.Round(point.Rate.Bytes)}}
	}
	return sum
}

// addProfile adds profile to sum, which has a point at each of its times.
func addProfile(sum, profile config.RateProfile) {
	if len(profile) == 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(sum, profile[0].At, func(p config.RatePoint, at time.Duration) int { return cmp.Compare(p.At, at) })
	previous := profile[0]
	for _, next := range profile {
		for ; i < len(sum) && sum[i].At <= next.At; i++ {
			weight := float64(next.At-sum[i].At) / float64(max(next.At-previous.At, 1))
			sum[i].Rate.Records += weight*previous.Rate.Records + (1-weight)*next.Rate.Records
			sum[i].Rate.Bytes += weight*previous.Rate.Bytes + (1-weight)*next.Rate.Bytes
		}
		previous = next
	}
}
