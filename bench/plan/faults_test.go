package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/config"
)

func TestFaultsSetTheirOwnDefaults(t *testing.T) {
	for line, expected := range map[string]string{
		"--fault lagging-failover":                        "5 rows at 20k, 1 x 30s",
		"--fault none,lost-acks":                          "10 rows at 20k, 1 x 10s",
		"--fault lost-acks,rolling-restart --acks 1":      "2 rows at 20k, 1 x 1m0s",
		"--fault lost-acks --duration 4s --repeat 3":      "5 rows at 20k, 3 x 4s",
		"--fault kill-leader --plan quick":                "5 rows at 20k, 3 x 30s",
		"--fault kill-leader --plan publish":              "5 rows at 20k, 10 x 1m0s",
		"--fault lost-acks --record-size 1MB":             "5 rows at 2, 1 x 10s",
		"--fault lost-acks --max-rate 500":                "5 rows at 500, 1 x 10s",
		"--fault lost-acks,rebalance --rate 50%,max":      "15 rows at 50%, 1 x 15s",
		"--fault none":                                    "10 rows at max, 3 x 3s",
		"-b b1:9092 --fault leader-election --rate 10k":   "5 rows at 10k, 1 x 10s",
		"-b b1:9092 --fault command --fault-command true": "5 rows at 20k, 1 x 30s",
	} {
		describe := func(p *Plan) string {
			return fmt.Sprintf("%d rows at %s, %d x %s", len(p.Rows()), p.Rows()[0].Rate, p.Repeat, p.Duration)
		}
		p := mustResolve(t, Sources{}, line)
		if got := describe(p); got != expected {
			t.Errorf("%s: got %s, expected %s", line, got, expected)
		}
		again := p.Command()[2:]
		if p.FaultCommand != "" {
			again = append(again, "--fault-command", p.FaultCommand)
		}
		if got := describe(mustResolve(t, Sources{}, "", again...)); got != expected {
			t.Errorf("%s, repeated as %q: got %s, expected %s", line, again, got, expected)
		}
		if slices.ContainsFunc(p.Rows(), func(s config.Settings) bool {
			return s.WithMaxRate().Fault != config.NoFault || s.Rate.IsMax() && s.Fault != config.NoFault
		}) {
			t.Errorf("%s: a closed loop has a fault", line)
		}
	}
}

func TestFaultsThatCannotRun(t *testing.T) {
	for line, expected := range map[string]string{
		"--fault meteor":                               "write one of none, kill-leader",
		"--fault kill-leader --duration 3s":            "at least 12s",
		"--fault kill-leader --num-records 100":        "use --duration",
		"--fault kill-leader --rate max":               "try --rate 20k",
		"--fault kill-leader --workload consume":       "applies to no row",
		"--fault rebalance --workload produce":         "needs a live consumer group",
		"--fault partition --replication-factor 1":     "needs followers",
		"--fault command":                              "needs --fault-command, and usually --heal-command",
		"--heal-command true":                          "only under --fault command",
		"-b b1:9092 --fault none,kill-leader":          "only on the local cluster",
		"--command-config c --fault disk-full":         "only on the local cluster",
		"-b b1:9092 --fault leader-election --topic t": "leave out --topic",
	} {
		t.Run(line, func(t *testing.T) {
			_, err := resolve(t, Sources{}, line)
			assertError(t, err, expected)
		})
	}
}

func TestPlanFileInjectsFaultsOnlyOnLocalCluster(t *testing.T) {
	for _, c := range []struct{ file, line, expected string }{
		{"fault: leader-election", "-b b1:9092", "a file alone may not"},
		{"{fault: leader-election, bootstrap-server: 'b1:9092'}", "", "a file alone may not"},
		{"fault: [none, command]", "", "add --fault none,command"},
		{"fault: command", "--fault-command true", "a file alone may not"},
		{"fault-command: reboot", "--fault command", "a plan cannot run a command"},
		{"heal_command: reboot", "--fault command --fault-command true", "a plan cannot run a command"},
	} {
		file := writePlan(t, c.file)
		_, err := resolve(t, Sources{}, c.line, "--plan", file)
		assertError(t, err, c.expected)
		_, err = resolve(t, Sources{Saved: file}, c.line)
		assertError(t, err, c.expected)
	}
	if p := mustResolve(t, Sources{Saved: writePlan(t, "fault: partition")}, ""); !slices.Equal(p.Faults(), []config.Fault{config.NetworkPartition}) {
		t.Errorf("got the faults %v", p.Faults())
	}
}

func TestFaultCommandsAreNeverSaved(t *testing.T) {
	p := mustResolve(t, Sources{}, "--fault command --fault-command hunter2-fault --heal-command hunter2-heal")
	saved, err := p.EncodeYAML()
	if all := fmt.Sprint(string(saved), p.Command(), p.FormatOptions(), p.Axes(), p.Notes); err != nil || strings.Contains(all, "hunter2") {
		t.Errorf("got %s, with error %v", all, err)
	}
	if p.FaultCommand != "hunter2-fault" || p.HealCommand != "hunter2-heal" {
		t.Errorf("got the commands %q and %q", p.FaultCommand, p.HealCommand)
	}
}
