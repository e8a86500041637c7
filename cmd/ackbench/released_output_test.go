package main

import (
	"bytes"
	"encoding/csv"
	"path"
	"strconv"
	"strings"
	"testing"
)

// Saved values must be printed exactly. Estimates and verdicts are derived from them, and so are pinned by type.
var (
	comparisonEstimates = []string{
		".comparisons.before", ".comparisons.after", ".comparisons.change", ".comparisons.interval", ".comparisons.p",
		".comparisons.verdict", ".comparisons.remark", ".comparisons.repeats_needed",
	}
	outputRules = map[string]compatibilityRule{
		"report.json": {typeOnly: comparisonEstimates, extensible: []string{".comparisons"}},
		"report.csv":  {typeOnly: []string{".rows.records_per_sec", ".rows.bytes_per_sec"}},
		"compare.json": {
			typeOnly:   append([]string{".warnings.message", ".warnings.advice"}, comparisonEstimates...),
			extensible: []string{".comparisons", ".differences", ".warnings"},
		},
		"compare.csv": {
			typeOnly: []string{
				".rows.before", ".rows.after", ".rows.change", ".rows.change_low", ".rows.change_high", ".rows.p", ".rows.verdict", ".rows.remark",
			},
			extensible: []string{".rows"},
		},
	}
)

// TestReleasedOutput repeats the command that each file is named for: COMMAND.RUN....FORMAT.
func TestReleasedOutput(t *testing.T) {
	outputs := map[string][]byte{}
	for _, file := range listReleasedFiles(t, "output/*") {
		outputs[path.Base(file)] = readReleasedFile(t, file)
	}
	copyReleasedRuns(t)
	for name, released := range outputs {
		t.Run(name, func(t *testing.T) {
			words := strings.Split(name, ".")
			args, format := words[:len(words)-1], words[len(words)-1]
			decode := decodeUntypedJSON
			if format == "csv" {
				decode = decodeUntypedCSV
			}
			actual := runSuccessfully(t, append(args, "--format", format)...)
			outputRules[args[0]+"."+format].check(t, name, decode(t, released), decode(t, actual))
		})
	}
}

// decodeUntypedCSV returns {"rows": [{COLUMN: number or string}]}.
func decodeUntypedCSV(t *testing.T, data []byte) any {
	t.Helper()
	records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	requireNoError(t, err)
	var rows []any
	for _, record := range records[1:] {
		row := map[string]any{}
		for i, column := range records[0] {
			row[column] = record[i]
			if number, err := strconv.ParseFloat(record[i], 64); err == nil {
				row[column] = number
			}
		}
		rows = append(rows, row)
	}
	return map[string]any{"rows": rows}
}

// TestReleasedRunsRender covers the formats that TestReleasedOutput does not. Each must name the run's rows.
func TestReleasedRunsRender(t *testing.T) {
	directories := listReleasedFiles(t, "runs/*")
	copyReleasedRuns(t)
	for _, directory := range directories {
		t.Run(path.Base(directory), func(t *testing.T) {
			run := loadCompleteRun(t, path.Base(directory))
			expectedTexts := map[string]string{}
			for _, experiment := range run.Experiments {
				expectedTexts = map[string]string{"table": experiment.Name, "markdown": experiment.Name, "html": experiment.Name}
			}
			for _, trial := range run.Trials {
				label := string(trial.Mode)
				expectedTexts = map[string]string{"table": label, "md": label, "html": label}
				if trial.PrimaryLatency() != nil {
					expectedTexts["hlog"] = ".hlog"
				}
			}
			for format, expected := range expectedTexts {
				stdout := runSuccessfully(t, "report", run.Dir, "--format", format)
				if !bytes.Contains(stdout, []byte(expected)) {
					t.Errorf("--format %s does not contain %q:\n%s", format, expected, stdout)
				}
			}
		})
	}
}
