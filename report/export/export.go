// Package export writes analyzed runs as JSON, CSV and HDR logs. The keys and column names are a released interface.
package export

import (
	"io"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/compare"
)

// Catalog exports experiments that have not been run.
type Catalog []result.Experiment

// WriteHDRLogs returns an error, because experiments record no latency.
func (Catalog) WriteHDRLogs(io.Writer) error { return errNoLatency }

// Report exports a dataset and the verdicts of its sweeps.
type Report struct {
	Dataset     *analysis.Dataset
	Sweeps      []compare.Sweep
	Rankings    []compare.Ranking
	Title, Note string
}

// WriteHDRLogs saves the rows' logs, and writes their paths to w.
func (r Report) WriteHDRLogs(w io.Writer) error { return writeHDRLogs(r.Dataset, w) }

// Comparison exports the verdicts of a comparison.
type Comparison struct{ *compare.Comparison }

// WriteHDRLogs saves the logs of all compared runs, and writes their paths to w.
func (c Comparison) WriteHDRLogs(w io.Writer) error { return writeHDRLogs(c.Dataset, w) }
