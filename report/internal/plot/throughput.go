package plot

import (
	"fmt"

	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// selectThroughputRows returns the rows whose throughput is charted, and the chart's title.
func selectThroughputRows(dataset *analysis.Dataset) ([]*analysis.Row, string) {
	if peaks := xslices.Filter(dataset.Rows, (*analysis.Row).IsClosedLoop); len(peaks) > 0 {
		return peaks, analysis.GetPeakTitle(peaks)
	}
	if found := xslices.Filter(dataset.Rows, func(r *analysis.Row) bool { return r.HasCapacity() && r.Capacity.RecordsPerSec > 0 }); len(found) > 0 {
		return found, "Throughput at capacity"
	}
	return dataset.Rows, "Paced throughput"
}

func drawThroughput(dataset *analysis.Dataset) []doc.Block {
	rows, title := selectThroughputRows(dataset)
	if len(rows) > 0 && rows[0].HasCapacity() && rows[0].Capacity.RecordsPerSec > 0 {
		return drawCapacity(dataset, rows)
	}
	rows, caption := selectBarRows(dataset, rows, "fastest", func(r *analysis.Row) float64 { return -r.Rate(analysis.GetRecordsPerSec) })
	return drawEstimateBars(dataset, "throughput", title, "records/s", rows, (*analysis.Row).Throughput, func(r *analysis.Row) string {
		return fmt.Sprintf("%s (%s MB/s)", textfmt.SI(r.Rate(analysis.GetRecordsPerSec)), textfmt.Megabytes(r.Rate(analysis.GetBytesPerSec)))
	}, caption)
}

// drawCapacity draws the confirmed offered rates of the capacity table. Measured throughput scatters around them.
func drawCapacity(dataset *analysis.Dataset, rows []*analysis.Row) []doc.Block {
	rows, caption := selectBarRows(dataset, rows, "fastest", func(r *analysis.Row) float64 { return -r.Capacity.RecordsPerSec })
	getCapacity := func(r *analysis.Row) analysis.Estimate {
		bounds := []float64{r.Capacity.RecordsPerSec}
		if i := r.Capacity.Interval; i != nil && !r.Capacity.IsLowerBound {
			bounds = []float64{i.Low, i.High}
		}
		return analysis.Estimate{Value: r.Capacity.RecordsPerSec, Repeats: bounds}
	}
	return drawEstimateBars(dataset, "throughput", "Capacity", "records/s", rows, getCapacity, func(r *analysis.Row) string {
		return fmt.Sprintf("%s (%s MB/s)", analysis.FormatCapacity(r.Capacity), textfmt.Megabytes(r.Capacity.BytesPerSec))
	}, caption)
}
