package live

import (
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"ackbench/bench/config"
	"ackbench/bench/metrics"
)

// totalsRetention is how long a row's counters are exported after their last change. It bounds a large sweep's series.
const totalsRetention = 10 * time.Minute

// bucketBoundsMicros are the upper bounds of the histograms' buckets: six in each decade from 100 µs to 70 s.
var bucketBoundsMicros = func() (bounds []int64) {
	for decade := int64(10); decade <= 1e6; decade *= 10 {
		bounds = append(bounds, 10*decade, 15*decade, 20*decade, 30*decade, 50*decade, 70*decade)
	}
	return bounds
}()

// exporter is the prometheus.Collector of a Board. A row's counters continue over its trials.
type exporter struct {
	board *Board
	// totals is guarded by board.mu.
	totals map[rowLabels]*rowTotals
}

type rowLabels struct{ name, mode string }

func getLabels(row *Row) rowLabels {
	return rowLabels{strings.ToValidUTF8(row.Name, "\uFFFD"), string(row.Mode)}
}

type rowTotals struct {
	recordCount, errorCount int64
	latencies               map[config.Latency]*histogram
	updatedAt               time.Time
}

type histogram struct {
	count      uint64
	sumSeconds float64
	// cumulativeCounts is by upper bound in seconds.
	cumulativeCounts map[float64]uint64
}

// NewHandler returns the handler of Prometheus's scrapes. It must be called before OpenRow.
func (b *Board) NewHandler() http.Handler {
	b.exporter = &exporter{board: b, totals: map[rowLabels]*rowTotals{}}
	registry := prometheus.NewRegistry()
	registry.MustRegister(b.exporter)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (e *exporter) addInterval(row *Row, interval metrics.Interval, newErrorCount int64) {
	maps.DeleteFunc(e.totals, func(_ rowLabels, t *rowTotals) bool { return time.Since(t.updatedAt) > totalsRetention })
	labels := getLabels(row)
	if e.totals[labels] == nil {
		e.totals[labels] = &rowTotals{latencies: map[config.Latency]*histogram{}}
	}
	t := e.totals[labels]
	t.recordCount, t.errorCount, t.updatedAt = t.recordCount+interval.RecordCount, t.errorCount+newErrorCount, time.Now()
	for latency, samples := range map[config.Latency]*hdr.Histogram{config.AckLatency: interval.Ack, config.EndToEndLatency: interval.EndToEnd} {
		if samples == nil {
			continue
		}
		if t.latencies[latency] == nil {
			t.latencies[latency] = &histogram{cumulativeCounts: map[float64]uint64{}}
		}
		t.latencies[latency].addSamples(samples)
	}
}

func (h *histogram) addSamples(samples *hdr.Histogram) {
	h.count += uint64(samples.TotalCount())
	h.sumSeconds += samples.Mean() * float64(samples.TotalCount()) / 1e6
	bars, count := samples.Distribution(), uint64(0)
	for _, bound := range bucketBoundsMicros {
		for ; len(bars) > 0 && bars[0].From <= bound; bars = bars[1:] {
			count += uint64(bars[0].Count)
		}
		h.cumulativeCounts[float64(bound)/1e6] += count
	}
}

func newDescription(name, help string, moreLabels ...string) *prometheus.Desc {
	return prometheus.NewDesc("ackbench_"+name, help, append([]string{"row", "mode"}, moreLabels...), nil)
}

var (
	recordsTotal     = newDescription("records_total", "Records acknowledged after the warm-up, or consumed by one group of the consume workload.")
	errorsTotal      = newDescription("record_errors_total", "Records that failed or got no response.")
	latencyHistogram = newDescription("latency_seconds", "Time from a record's scheduled time to its acknowledgement or consumption.", "latency")
	rateGauge        = newDescription("records_per_second", "Throughput in the row's last second.")
	p50Gauge         = newDescription("latency_p50_seconds", "Median latency in the row's last second.", "latency")
	p99Gauge         = newDescription("latency_p99_seconds", "99th percentile of latency in the row's last second.", "latency")
	lagGauge         = newDescription("consumer_lag_records", "Records acknowledged and not yet consumed, per consumer group.")
	bottleneckGauge  = newDescription("bottleneck", "1 for the cause of the recent P99 or throughput limit.", "cause", "broker")
)

// Describe sends nothing, which tells the registry that the series change.
func (*exporter) Describe(chan<- *prometheus.Desc) {}

// Collect sends the counters of the recent rows, and the gauges of the open ones.
func (e *exporter) Collect(out chan<- prometheus.Metric) {
	e.board.mu.Lock() // the receiver only buffers, so the network cannot prolong this
	defer e.board.mu.Unlock()
	for labels, t := range e.totals {
		out <- prometheus.MustNewConstMetric(recordsTotal, prometheus.CounterValue, float64(t.recordCount), labels.name, labels.mode)
		out <- prometheus.MustNewConstMetric(errorsTotal, prometheus.CounterValue, float64(t.errorCount), labels.name, labels.mode)
		for latency, h := range t.latencies {
			out <- prometheus.MustNewConstHistogram(latencyHistogram, h.count, h.sumSeconds, maps.Clone(h.cumulativeCounts), labels.name, labels.mode, string(latency))
		}
	}
	for _, row := range e.board.rows {
		sample, isMeasured := row.GetLatest()
		if !isMeasured {
			continue
		}
		labels := getLabels(row)
		sendGauge := func(description *prometheus.Desc, value float64, moreLabels ...string) {
			out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, append([]string{labels.name, labels.mode}, moreLabels...)...)
		}
		if sendGauge(rateGauge, sample.RecordsPerSec); sample.P99 > 0 {
			sendGauge(p50Gauge, sample.P50/1000, string(sample.Latency))
			sendGauge(p99Gauge, sample.P99/1000, string(sample.Latency))
		}
		if sample.Latency == config.EndToEndLatency {
			sendGauge(lagGauge, float64(sample.Lag))
		}
		if b := row.Bottleneck; b != nil {
			broker := ""
			if b.Broker != nil {
				broker = strconv.Itoa(int(*b.Broker))
			}
			sendGauge(bottleneckGauge, 1, string(b.Cause), broker)
		}
	}
}
