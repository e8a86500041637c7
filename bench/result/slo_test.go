package result

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseSLO(t *testing.T) {
	for text, expected := range map[string]string{
		"p99<50ms":                       "[P99 < 50ms]",
		" P99.9 <= 1.5 s ":               "[P99.9 < 1.5s]",
		"max<500µs":                      "[max < 500µs]",
		"ack.p99<10ms,e2e.p99.9<1s":      "[ack P99 < 10ms end-to-end P99.9 < 1s]",
		"end_to_end p50<1ms and p99<9ms": "[end-to-end P50 < 1ms P99 < 9ms]",
	} {
		if slo, err := ParseSLO(text); err != nil || fmt.Sprint(slo) != expected {
			t.Errorf("%q: got %v, %v, expected %s", text, slo, err, expected)
		}
	}
	for _, text := range []string{"", "50ms", "p99<50", "p99>50ms", "p999<1s", "p0<1s", "p99<0ms", "p99<1,000ms", "p99<5parsecs", "commit.p99<1s"} {
		if slo, err := ParseSLO(text); err == nil || !strings.Contains(err.Error(), "p99<50ms") {
			t.Errorf("%q: got %v, %v, expected an error with an example", text, slo, err)
		}
	}
}

func TestFindViolations(t *testing.T) {
	ack := Latencies{Ack: summarizeCounts(t, map[int64]int64{1000: 99, 2000: 1})}
	both := Latencies{Ack: ack.Ack, EndToEnd: summarizeCounts(t, map[int64]int64{8000: 100})}
	for _, c := range []struct {
		slo      string
		trial    Trial
		expected string
	}{
		{"p99<2ms", Trial{Latency: ack}, ""},
		{"max<2ms", Trial{Latency: ack}, "max was 2.0 ms, not under 2ms"},
		{"p99<2ms,ack.p99<2ms", Trial{Latency: both}, "P99 was 8.0 ms, not under 2ms"},
		{"e2e.p99<1s", Trial{Latency: ack}, "end-to-end P99 was not measured"},
		{"p99<1s", Trial{Latency: ack, Records: Records{Failed: 1, Unknown: 2, Unsent: 4, Aborted: 8}}, "1 records failed; 2 records got no response; 4 records were never sent"},
		{"p99<1s", Trial{Latency: ack, OfferedRate: 10, Saturated: true}, "the rate was not sustained"},
		{"max<2ms", Trial{Latency: ack, Records: Records{Acked: 100, Logged: new(int64(65))}}, "max was 2.0 ms, not under 2ms; 35 records were lost"},
		{"p99<1s", Trial{Latency: both, Audit: &Audit{Unseen: 9}}, "9 records were not consumed before the trial ended"},
		{"p99<1s", Trial{Latency: ack, Consumption: &Consumption{}}, "P99 was not measured"},
		{"p99<2ms", Trial{Latency: both, Consumption: &Consumption{}, CatchUp: &CatchUp{}}, ""},
	} {
		slo, err := ParseSLO(c.slo)
		if err != nil {
			t.Fatal(err)
		}
		if violations, err := slo.FindViolations(c.trial); err != nil || strings.Join(violations, "; ") != c.expected {
			t.Errorf("%s: got %q, %v, expected %q", c.slo, violations, err, c.expected)
		}
	}
}
