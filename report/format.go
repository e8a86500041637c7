package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/export"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/section"
)

// Format is a value of --format.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	CSV      Format = "csv"
	Markdown Format = "md"
	HTML     Format = "html"
	HLog     Format = "hlog"
)

// ParseFormat parses a value of --format.
func ParseFormat(text string) (Format, error) {
	format := Format(strings.ToLower(strings.TrimSpace(text)))
	if format == "markdown" {
		format = Markdown
	}
	if !slices.Contains([]Format{Table, JSON, CSV, Markdown, HTML, HLog}, format) {
		return "", newUnknownFormatError(text)
	}
	return format, nil
}

func newUnknownFormatError(text string) error {
	return fmt.Errorf("unknown format %q: use table, json, csv, md, html or hlog", text)
}

// Options configure a report or a comparison.
type Options struct {
	// Title and Note replace those that were saved with the run.
	Title, Note string
	// Stages adds the latency breakdown to the terminal output. The other formats always have it.
	Stages bool
	// ImageDir is where Markdown saves and links its images. It defaults to plots in the last run's directory.
	ImageDir string
}

// exporter writes the machine-readable formats.
type exporter interface {
	WriteCSV(io.Writer) error
	WriteJSON(io.Writer) error
	// WriteHDRLogs saves the logs, and writes their paths.
	WriteHDRLogs(io.Writer) error
}

func writeFormat(w io.Writer, f Format, buildDocument func(section.Medium) doc.Document, e exporter, imageDir string) error {
	switch f {
	case Table:
		return buildDocument(section.Terminal).WriteText(w)
	case HTML:
		return buildDocument(section.Page).WriteHTML(w)
	case Markdown:
		d := buildDocument(section.Page)
		if err := saveImages(imageDir, d.Figures(), ".png"); err != nil {
			return err
		}
		return d.WriteMarkdown(w, imageDir)
	case CSV:
		return e.WriteCSV(w)
	case JSON:
		return e.WriteJSON(w)
	case HLog:
		return e.WriteHDRLogs(w)
	default:
		return newUnknownFormatError(string(f))
	}
}

// ListExperiments describes experiments that have not been run.
func ListExperiments(w io.Writer, experiments []result.Experiment, f Format) error {
	buildDocument := func(section.Medium) doc.Document {
		d := doc.Document{Title: "Experiments"}
		for _, e := range experiments {
			d.AddSection(e.Name, section.DescribeExperiment(e))
		}
		return d
	}
	return writeFormat(w, f, buildDocument, export.Catalog(experiments), "")
}
