package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"

	"ackbench/bench/config"
	"ackbench/bench/live"
)

// The widths of the view's columns.
const (
	// figureColumnsWidth is that of the five figures, and maxCauseWidth that of "request_queue@1".
	figureColumnsWidth, maxCauseWidth = 32, 15
	minGraphWidth, maxGraphWidth      = 4, 30
	minEvidenceWidth                  = 40
)

// rowFigures are the formatted figures of a row's last second.
type rowFigures struct{ rate, p50, p99, lag, errors, cause string }

func formatFigures(row live.Row) rowFigures {
	sample, isMeasured := row.GetLatest()
	if !isMeasured {
		return rowFigures{"-", "-", "-", "-", "-", "(warming up)"}
	}
	f := rowFigures{formatCount(sample.RecordsPerSec), "-", "-", "-", formatCount(float64(row.ErrorCount)), "-"}
	if sample.P99 > 0 {
		f.p50, f.p99 = formatThreeDigits(sample.P50), formatThreeDigits(sample.P99)
	}
	if sample.Latency == config.EndToEndLatency {
		f.lag = formatCount(float64(sample.Lag))
	}
	if b := row.Bottleneck; b != nil {
		if f.cause = string(b.Cause); b.Broker != nil {
			f.cause += fmt.Sprintf("@%d", *b.Broker)
		}
	}
	return f
}

func formatThreeDigits(value float64) string {
	return strconv.FormatFloat(value, 'f', min(max(2-int(math.Floor(math.Log10(value))), 0), 2), 64)
}

func formatCount(count float64) string {
	if count < 1000 {
		return strconv.FormatFloat(count, 'f', 0, 64)
	}
	value, prefix := humanize.ComputeSI(count)
	return formatThreeDigits(value) + prefix
}

// formatRowsLine returns the figures of the measured rows as the end of a line in a pipe.
func formatRowsLine(rows []live.Row) (line string) {
	for _, row := range rows {
		if len(row.Samples) == 0 {
			continue
		}
		if line += " | "; len(rows) > 1 {
			line += toSingleLine(row.Name) + ": "
		}
		f := formatFigures(row)
		line += fmt.Sprintf("%s records/s, P50 %s ms, P99 %s ms, lag %s, errors %s, bottleneck %s", f.rate, f.p50, f.p99, f.lag, f.errors, f.cause)
	}
	return line
}

// formatView returns the status line and a line for each row, which fit in a terminal of the given size.
func formatView(statusLine string, rows []live.Row, width, height int) []string {
	lines := []string{statusLine}
	if len(rows) > 0 {
		lines = append(lines, formatRowTable(rows, width)...)
	}
	if height = max(height, 2); len(lines) > height {
		lines = append(lines[:height-1], "…")
	}
	for i, line := range lines {
		lines[i] = text.Snip(strings.TrimRight(line, " "), width, "…")
	}
	return lines
}

func formatRowTable(rows []live.Row, width int) []string {
	nameWidth := 0
	for _, row := range rows {
		nameWidth = max(nameWidth, text.StringWidthWithoutEscSequences(toSingleLine(row.Name)))
	}
	spareWidth := width - figureColumnsWidth - maxCauseWidth - 1
	nameWidth = min(nameWidth, max(spareWidth-2*(minGraphWidth+1), 12))
	spareWidth -= nameWidth
	graphWidth := min(spareWidth/2-1, maxGraphWidth)
	showsEvidence := spareWidth-2*(graphWidth+1) >= minEvidenceWidth
	formatLine := func(name string, f rowFigures, rateGraph, p99Graph, evidence string) string {
		if rateGraph, p99Graph = " "+rateGraph, " "+p99Graph; graphWidth < minGraphWidth {
			rateGraph, p99Graph = "", ""
		}
		if !showsEvidence {
			evidence = ""
		}
		return fmt.Sprintf("%s %5s%s %6s %6s%s %5s %5s %-*s %s", fitName(toSingleLine(name), nameWidth),
			f.rate, rateGraph, f.p50, f.p99, p99Graph, f.lag, f.errors, maxCauseWidth, f.cause, evidence)
	}
	noGraph := strings.Repeat(" ", max(graphWidth, 0))
	lines := []string{formatLine("", rowFigures{"rec/s", "P50 ms", "P99 ms", "lag", "error", "bottleneck"}, noGraph, noGraph, "")}
	for _, row := range rows {
		evidence := ""
		if row.Bottleneck != nil {
			evidence = toSingleLine(row.Bottleneck.Evidence)
		}
		lines = append(lines, formatLine(row.Name, formatFigures(row),
			drawGraph(row.Samples, graphWidth, func(s live.Sample) float64 { return s.RecordsPerSec }),
			drawGraph(row.Samples, graphWidth, func(s live.Sample) float64 { return s.P99 }), evidence))
		if len(rows) == 1 && !showsEvidence && evidence != "" {
			lines = append(lines, strings.Split(text.WrapSoft(evidence, width), "\n")...)
		}
	}
	return lines
}

// fitName pads name to width, or removes its middle, since rows differ at both ends.
func fitName(name string, width int) string {
	if characters := []rune(name); len(characters) > width {
		name = string(characters[:width/2]) + "…" + string(characters[len(characters)-(width-1)/2:])
	}
	return text.Pad(name, width, ' ')
}

// drawGraph draws the last width samples as bars, from 0 to their maximum.
func drawGraph(samples []live.Sample, width int, getValue func(live.Sample) float64) string {
	if samples = samples[len(samples)-min(max(width, 0), len(samples)):]; len(samples) == 0 {
		return strings.Repeat(" ", max(width, 0))
	}
	bars := []rune(" ▁▂▃▄▅▆▇") // a full block would touch the line above
	highest := getValue(slices.MaxFunc(samples, func(a, b live.Sample) int { return cmp.Compare(getValue(a), getValue(b)) }))
	var graph []rune
	for _, sample := range samples {
		graph = append(graph, bars[int(math.Ceil(getValue(sample)/cmp.Or(highest, 1)*float64(len(bars)-1)))])
	}
	return fmt.Sprintf("%-*s", width, string(graph))
}
