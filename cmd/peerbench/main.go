// Peerbench benchmarks ackbench against Kafka's own tools and a tuned franz-go client, as separate processes in
// interleaved rounds, and prints the ratios with their range. make bench runs it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"gonum.org/v1/gonum/stat"
)

// suites are the parts of the benchmark, in order.
var suites = []struct {
	name string
	run  func(*benchmark)
}{
	{"cpu", runCPUSuite},
	{"features", runFeaturesSuite},
	{"pacing", runPacingSuite},
	{"scaling", runScalingSuite},
	{"memory", runMemorySuite},
	{"shapes", runShapesSuite},
	{"workloads", runWorkloadsSuite},
	{"kafka", runKafkaSuite},
	{"reading", runConsumerSuite},
	{"fidelity", runFidelitySuite},
}

// benchmark is the state of one invocation. Any error ends it with a fatalError panic, which main prints.
type benchmark struct {
	ctx                     context.Context
	ackbenchPath, franzPath string
	tempDirectory           string
	rounds                  int
	duration                time.Duration
	caseFilter              *regexp.Regexp
	topicCount              int
}

type fatalError struct{ error }

func panicOnError(err error) {
	if err != nil {
		panic(fatalError{err})
	}
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func main() {
	b := &benchmark{}
	pflag.StringVar(&b.ackbenchPath, "ackbench", "bin/ackbench", "the program under test")
	pflag.StringVar(&b.franzPath, "franz", "bin/franz", "the franz-go peer")
	pflag.IntVar(&b.rounds, "rounds", 3, "interleaved repeats")
	pflag.DurationVar(&b.duration, "duration", 3*time.Second, "length of each timing")
	cases := pflag.String("cases", "", "run only the cases whose names match this `pattern`")
	pflag.Parse()

	defer func() {
		if p := recover(); p != nil {
			if err, ok := p.(fatalError); ok {
				log.Fatal(err)
			}
			panic(p)
		}
	}()
	var stop func()
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b.caseFilter, b.tempDirectory = must(regexp.Compile(*cases)), must(os.MkdirTemp("", "ackbench-peers-"))
	defer os.RemoveAll(b.tempDirectory)
	for _, suite := range suites {
		if pflag.NArg() == 0 || slices.Contains(pflag.Args(), suite.name) {
			fmt.Printf("\n== %s\n", suite.name)
			suite.run(b)
		}
	}
}

// samples holds one value per round.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) String() string {
	return fmt.Sprintf("%.3g (%.3g to %.3g)", s.median(), slices.Min(s), slices.Max(s))
}

// divideBy returns the ratio of each round's samples.
func (s samples) divideBy(other samples) (ratios samples) {
	for i := range s {
		ratios = append(ratios, s[i]/other[i])
	}
	return ratios
}

// runInterleaved calls each of measurements once per round, rotating their order.
func (b *benchmark) runInterleaved(measurements ...func() float64) []samples {
	all := make([]samples, len(measurements))
	for round := range b.rounds {
		for i := range measurements {
			i = (i + round) % len(measurements)
			all[i] = append(all[i], measurements[i]())
		}
	}
	return all
}

// printGeometricMean prints the geometric mean of the cases' ratios, computed per round.
func printGeometricMean(label string, cases []samples, target float64) {
	if len(cases) == 0 {
		return
	}
	var means samples
	for round := range cases[0] {
		var ratios []float64
		for _, c := range cases {
			ratios = append(ratios, c[round])
		}
		means = append(means, stat.GeometricMean(ratios, nil))
	}
	fmt.Printf("  geometric mean, %s: %v, target %g: %s\n", label, means, target, formatVerdict(means.median() >= target))
}

func formatVerdict(ok bool) string {
	if ok {
		return "met"
	}
	return "MISSED"
}
