package live

import (
	"net/http/httptest"
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/metrics"
	"ackbench/bench/result"
)

// newInterval returns a second with 98 records at 1 ms and 2 at 40 ms.
func newInterval(failedCount int64) metrics.Interval {
	latency := result.NewHDR()
	_, _ = latency.RecordValues(1000, 98), latency.RecordValues(40_000, 2)
	return metrics.Interval{Seconds: 1, RecordCount: 100, Ack: latency, EndToEnd: latency, Lag: 7, Trial: result.Trial{Records: result.Records{Failed: failedCount}}}
}

func TestCountersContinueOverTrialsAndGaugesEndWithThem(t *testing.T) {
	board := &Board{LabelAxes: []string{"linger"}}
	handler := board.NewHandler()
	scrape := func() string {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil))
		return strings.ReplaceAll(response.Body.String(), `mode="acks=1",row="a linger=5ms"`, "ROW")
	}
	var whileOpen string
	for range 2 {
		update, closeRow := board.OpenRow("a", config.ModeAcksLeader, result.Settings{"linger": "5ms"})
		update(newInterval(1), nil)
		update(newInterval(3), &result.Bottleneck{Cause: result.CauseReplication, Broker: new(int32(2))})
		whileOpen = scrape()
		closeRow()
	}
	for _, line := range []string{
		`records_total{ROW} 400`, `record_errors_total{ROW} 6`, `latency_seconds_count{latency="end-to-end",ROW} 400`,
		`latency_seconds_bucket{latency="ack",ROW,le="0.0007"} 0`, `latency_seconds_bucket{latency="ack",ROW,le="0.001"} 392`,
		`latency_seconds_bucket{latency="ack",ROW,le="0.03"} 392`, `latency_seconds_bucket{latency="ack",ROW,le="0.05"} 400`,
		`records_per_second{ROW} 100`, `latency_p50_seconds{latency="end-to-end",ROW} 0.001`, `consumer_lag_records{ROW} 7`,
		`bottleneck{broker="2",cause="replication",ROW} 1`,
	} {
		if !strings.Contains(whileOpen, "\nackbench_"+line+"\n") {
			t.Errorf("no line %s in:\n%s", line, whileOpen)
		}
	}
	if afterClose := scrape(); strings.Contains(afterClose, " gauge\n") || !strings.Contains(afterClose, "records_total{ROW} 400") {
		t.Errorf("expected only the counters:\n%s", afterClose)
	}
}

func TestRowsHaveUniqueNamesAndABoundedHistory(t *testing.T) {
	board := &Board{}
	update, _ := board.OpenRow("a", config.ModeAcksLeader, nil)
	board.OpenRow("a", config.ModeAcksLeader, nil)
	interval := newInterval(0)
	for interval.RecordCount = range 2 * MaxSamples {
		update(interval, nil)
	}
	interval.Seconds = 0.01
	update(interval, nil)
	rows := board.ListRows()
	if latest, _ := rows[0].GetLatest(); len(rows[0].Samples) != MaxSamples || latest.RecordsPerSec != 2*MaxSamples-1 || rows[1].Name != "a (2)" {
		t.Errorf("got %+v", rows)
	}
}
