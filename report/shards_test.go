package report

import (
	"strings"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

func TestShardsShowTheirShareAndCPU(t *testing.T) {
	onMachines := func(count int) *Report {
		run := runSpec{modes: []config.Mode{config.ModeAcksAll}, rates: []string{"max"}, repeats: 2}.buildRun(t)
		for i := range run.Trials {
			trial := &run.Trials[i]
			trial.Records.Acked = 4000
			trial.Shards = []result.Shard{
				{Records: result.Records{Acked: 3000}, Generator: result.Generator{CPUSeconds: 3, Cores: 1.5 - float64(i), CoresAvailable: 2}},
				{Records: result.Records{Acked: 1000}, Generator: result.Generator{CPUSeconds: 1, Cores: 0.25, CoresAvailable: 8}},
			}[:count]
		}
		return newReport(t, run)
	}
	checkPhrases(t, collapseSpaces(render(t, onMachines(2), Table)), "0 6,000 75.0% 6.00 1.50 of 2", "1 2,000 25.0% 2.00 0.25 of 8")
	if text := render(t, onMachines(1), Table); strings.Contains(text, "Load generators") {
		t.Errorf("one machine needs no table:\n%s", text)
	}
}
