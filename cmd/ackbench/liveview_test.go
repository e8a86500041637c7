package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/jedib0t/go-pretty/v6/text"

	"ackbench/bench/config"
	"ackbench/bench/live"
	"ackbench/bench/result"
)

var liveRows = []live.Row{
	{
		Name: "transactional at 50%", ErrorCount: 3,
		Bottleneck: &result.Bottleneck{Cause: result.CauseReplication, Broker: new(int32(3)), Evidence: "P99 is replication: broker 3 stalls."},
		Samples: []live.Sample{
			{RecordsPerSec: 70_000, P99: 10}, {}, {RecordsPerSec: 123_456, P50: 4.567, P99: 312.4, Latency: config.EndToEndLatency, Lag: 1500},
		},
	},
	{Name: "acks=1 at 50%\x1b[2J payload-file=/data/注文/orders.json"},
}

func TestViewShowsEachOpenRow(t *testing.T) {
	expected := []string{
		"[1/5] round 1",
		"                     rec/s      P50 ms P99 ms        lag error bottleneck",
		"transactional at 50%  123k ▄ ▇    4.57    312 ▁ ▇  1.50k     3 replication@3",
		"acks=1 at …ders.json     -           -      -          -     - (warming up)",
	}
	if actual := formatView("[1/5] round 1", liveRows, 78, 23); !slices.Equal(actual, expected) {
		t.Errorf("got:\n%s\nexpected:\n%s", strings.Join(actual, "\n"), strings.Join(expected, "\n"))
	}
	const expectedLine = " | transactional at 50%: 123k records/s, P50 4.57 ms, P99 312 ms, lag 1.50k, errors 3, bottleneck replication@3"
	if actual := formatRowsLine(liveRows); actual != expectedLine {
		t.Errorf("got %q, expected %q", actual, expectedLine)
	}
}

func TestViewFitsEveryTerminal(t *testing.T) {
	for width := 1; width < 250; width++ {
		for _, rows := range [][]live.Row{liveRows[:1], slices.Repeat(liveRows, 5)} {
			lines := formatView(strings.Repeat("status ", 20), rows, width, 8)
			if len(lines) > 8 || slices.ContainsFunc(lines, func(line string) bool {
				return text.StringWidthWithoutEscSequences(line) > width || strings.ContainsAny(line, "\x1b\n")
			}) {
				t.Fatalf("at %d columns and 8 lines: %q", width, lines)
			}
		}
	}
}
