package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// runSpec describes a synthetic run. The zero value has the shape of the default run.
type runSpec struct {
	modes    []config.Mode
	rates    []string
	axes     []result.Axis
	workload string
	repeats  int
	seconds  int
	seed     uint64
	// throughputScale and latencyScale return a factor for the given settings.
	throughputScale, latencyScale func(result.Settings) float64
	// edit modifies each finished trial.
	edit func(*result.Trial)
}

var (
	peakByMode         = map[config.Mode]float64{config.ModeAcksNone: 400e3, config.ModeAcksLeader: 320e3, config.ModeAcksAll: 190e3, config.ModeIdempotent: 180e3, config.ModeTransactional: 170e3}
	medianMillisByMode = map[config.Mode]float64{config.ModeAcksNone: 4, config.ModeAcksLeader: 4.05, config.ModeAcksAll: 6, config.ModeIdempotent: 6.2, config.ModeTransactional: 90}
	guaranteeByMode    = map[config.Mode]string{
		config.ModeAcksNone: "may lose", config.ModeAcksLeader: "may lose or duplicate", config.ModeAcksAll: "no loss; may duplicate",
		config.ModeIdempotent: "no loss, no duplicates", config.ModeTransactional: "exactly once, atomically",
	}
	lingerAxis = result.Axis{Name: "linger", Label: "linger", Unit: "ms", Values: []string{"5ms", "0", "20ms"}}
)

func withValues(axis result.Axis, values ...string) []result.Axis {
	axis.Values = values
	return []result.Axis{axis}
}

// scaleWhen returns factor for the rows with one setting, or for all rows if axis is empty.
func scaleWhen(axis, value string, factor float64) func(result.Settings) float64 {
	return func(s result.Settings) float64 {
		if s[axis] == value {
			return factor
		}
		return 1
	}
}

// newLogNormalHistogram returns a histogram of n samples with the given median.
func newLogNormalHistogram(tb testing.TB, median float64, n int64) *result.Histogram {
	h := result.NewHDR()
	const steps = 300
	for i, done := 1, int64(0); done < n; i++ {
		z := -3 + 8*float64(i)/steps
		if upTo := int64(math.Round(distuv.UnitNormal.CDF(z) * float64(n))); upTo > done {
			if err := h.RecordValues(int64(1000*median*math.Exp(0.4*z)), upTo-done); err != nil {
				tb.Fatal(err)
			}
			done = upTo
		}
	}
	return must(result.Summarize(h))(tb)
}

// must unwraps a result in a test: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func (c runSpec) buildSettings() []result.Settings {
	rows := []result.Settings{{"workload": cmp.Or(c.workload, "end-to-end")}}
	rates := result.Axis{Name: "rate", Values: c.rates}
	if c.rates == nil {
		rates.Values = []string{"max", "50%"}
	}
	for _, axis := range append([]result.Axis{rates}, c.axes...) {
		var crossed []result.Settings
		for _, row := range rows {
			for _, value := range axis.Values {
				crossed = append(crossed, maps.Clone(row))
				crossed[len(crossed)-1][axis.Name] = value
			}
		}
		rows = crossed
	}
	return rows
}

func (c runSpec) buildRun(tb testing.TB) *result.Run {
	run := &result.Run{
		Format: result.Format, ID: "synthetic", Version: "test", Dir: tb.TempDir(), Started: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		Command: []string{"ackbench", "run", "--slo", "p99<50ms"},
		Options: map[string]string{"duration": "3s", "seed": "1"},
		Axes:    append([]result.Axis{{Name: "acks"}, {Name: "idempotence"}, {Name: "transactions"}, {Name: "workload"}, {Name: "rate"}}, c.axes...),
		Machine: result.Machine{OS: "linux", Arch: "amd64", CPU: "Some CPU", Cores: 2, MemoryBytes: 8 << 30, Go: "go1.26"},
		Cluster: result.Cluster{ID: fmt.Sprint("cluster", c.seed), Local: true, SharesMachine: true, Version: "4.4.0", Security: "PLAINTEXT"},
		Priming: &result.Priming{Seconds: 20, ReachedSteadyState: true},
	}
	for id := range int32(3) {
		run.Cluster.Brokers = append(run.Cluster.Brokers, result.Broker{ID: id + 1, Config: map[string]string{
			"node.id": fmt.Sprint(id + 1), "listeners": fmt.Sprintf("PLAINTEXT://127.0.0.1:%d", 9000+c.seed), "log.dirs": run.Dir,
			"num.io.threads": "8", "min.insync.replicas": "1", "log.cleaner.threads": "1",
		}})
	}
	modes := c.modes
	if modes == nil {
		modes = config.Modes
	}
	random := rand.New(rand.NewPCG(c.seed, 1))
	for round := range cmp.Or(c.repeats, 3) {
		for _, row := range c.buildSettings() {
			for _, mode := range modes {
				t := c.buildTrial(tb, mode, maps.Clone(row), func() float64 { return math.Exp(0.02 * random.NormFloat64()) })
				t.Number, t.Round, t.Started = len(run.Trials)+1, round+1, run.Started
				if c.edit != nil {
					c.edit(&t)
				}
				run.Trials = append(run.Trials, t)
			}
		}
	}
	run.Planned = len(run.Trials)
	return run
}

func (c runSpec) buildTrial(tb testing.TB, mode config.Mode, s result.Settings, noise func() float64) result.Trial {
	strength := slices.Index(config.Modes, mode)
	s["acks"] = []string{"0", "1", "all", "all", "all"}[strength]
	s["idempotence"], s["transactions"] = []string{"off", "off", "off", "on", "on"}[strength], "off"
	scale := func(f func(result.Settings) float64) float64 {
		if f == nil {
			return noise()
		}
		return f(s) * noise()
	}
	seconds := cmp.Or(c.seconds, 3)
	t := result.Trial{
		Mode: mode, Settings: s, MeasuredSeconds: float64(seconds), Numbers: map[string]float64{},
		Topic:     result.Topic{Name: fmt.Sprint("topic", noise()), Config: map[string]string{"min.insync.replicas": "2"}, Overrides: []string{"min.insync.replicas"}},
		Guarantee: result.DeliveryGuarantee{NoLoss: strength > 1, NoDuplicates: strength > 2, InOrder: strength > 2, HidesAborted: strength > 3, Summary: guaranteeByMode[mode]},
		Generator: result.Generator{Cores: 0.3, CoresAvailable: 2},
	}
	for name, value := range s {
		var number float64
		if _, err := fmt.Sscanf(value, "%g", &number); err == nil {
			t.Numbers[name] = number
		}
	}
	rate, median := peakByMode[mode]*scale(c.throughputScale), medianMillisByMode[mode]*scale(c.latencyScale)
	if s["rate"] == "max" {
		median *= 3
	} else {
		t.OfferedRate = t.Numbers["rate"] * 1700
		rate = t.OfferedRate
	}
	n := int64(rate) * int64(seconds)
	t.Records = result.Records{Sent: n, Acked: n}
	t.Throughput = result.Throughput{RecordsPerSec: rate, BytesPerSec: 100 * rate, WireBytesPerSec: 110 * rate}
	for second := range seconds {
		t.Series = append(t.Series, result.Point{
			Second: float64(second), Seconds: 1, Acked: int64(rate * noise()), AckP99: 2 * median * noise(), EndToEndP99: 2.5 * median * noise(), Lag: int64(50 * median * noise()),
		})
	}
	if c.workload == "consume" {
		t.Consumption = &result.Consumption{Records: n, JoinSeconds: 3.2}
		return t
	}
	t.Latency.Ack = newLogNormalHistogram(tb, 0.8*median, n)
	if c.workload != "produce" {
		t.Latency.EndToEnd, t.Audit = newLogNormalHistogram(tb, median, n), &result.Audit{Verdict: result.Held}
	}
	split := result.StageDurations{BehindSchedule: 0.05 * median, Batching: 0.5 * median, Waiting: 0.05 * median, Broker: 0.2 * median, Delivery: 0.2 * median}
	t.Wire = &result.Wire{Seconds: float64(seconds), Requests: n / 100, Batches: n / 100, Records: n, LogicalBytes: 100 * n, WireBytes: 110 * n, PartitionSkew: 1.02}
	for id := range int32(3) {
		t.Wire.Brokers = append(t.Wire.Brokers, result.BrokerLoad{ID: id + 1, Requests: n / 300, MeanMillis: noise()})
	}
	if mode == config.ModeTransactional {
		s["transactions"], s["commit-interval"], t.TransactionProtocol = "on", "100ms", 2
		t.Latency.Commit, t.Latency.TransactionOpen = newLogNormalHistogram(tb, 2, 30), newLogNormalHistogram(tb, 70, 30)
		split = result.StageDurations{Batching: 0.03 * median, Waiting: 0.3 * median, Broker: 0.02 * median, Commit: 0.55 * median, Delivery: 0.1 * median}
	}
	t.Stages = &result.Stages{Mean: split, Typical: split, Slowest: split}
	t.Stages.Slowest.Broker += 2 * median
	return t
}

type writer interface {
	Write(w io.Writer, f Format) error
}

func render(tb testing.TB, w writer, f Format) string {
	tb.Helper()
	var out bytes.Buffer
	if err := w.Write(&out, f); err != nil {
		tb.Fatalf("writing %s: %v", f, err)
	}
	return out.String()
}

func newReport(tb testing.TB, runs ...*result.Run) *Report { return must(New(runs, Options{}))(tb) }

// collapseSpaces undoes wrapping and alignment.
func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// checkPhrases checks for each phrase in the text, or for its absence if it starts with "NOT ".
func checkPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	var wrong []string
	for _, phrase := range phrases {
		substring, absent := strings.CutPrefix(phrase, "NOT ")
		if strings.Contains(collapseSpaces(text), substring) == absent {
			wrong = append(wrong, phrase)
		}
	}
	if len(wrong) > 0 {
		t.Errorf("expected %q in:\n%s", wrong, text)
	}
}
