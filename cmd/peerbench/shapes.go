package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"ackbench/bench/kafkatest/discard"
)

// A scalingCase is ackbench flags that no other client supports, and their approximate rate in records/s.
type scalingCase struct {
	flags string
	rate  float64
}

// runShapesSuite measures CPU time and memory for each traffic configuration, at two record counts a factor of 10
// apart.
func runShapesSuite(b *benchmark) {
	var events strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		fmt.Fprintf(&events, `{"user":%d,"path":"/%s","ms":%.1f}`+"\n", random.Uint32(), strings.Repeat("item/", random.IntN(30)), random.ExpFloat64()*40)
	}
	payloads := filepath.Join(b.tempDirectory, "events.jsonl")
	panicOnError(os.WriteFile(payloads, []byte(events.String()), 0o600))

	for _, testCase := range []scalingCase{
		{"--record-size 100", 10e6},
		{"--record-size 8", 5e6},
		{"--record-size 20-2KiB", 1e6},
		{"--record-size 900KB", 2e3},
		{"--payload-file " + payloads, 3e6},
		{"--headers 5", 3e6},
		{"--keys zipf --key-count 10M", 3e6},
		{"--keys uniform --partitions 10000", 1e6},
		{"--topics 100", 3e6},
		{"--rate 2M", 2e6},
		{"--rate 2M --arrivals poisson", 2e6},
		{"--rate 1M --keys uniform --partitions 1000", 1e6},
		{"--rate 100k --producers 64", 100e3},
		{"--rate 100k --linger 0", 100e3},
		{"--transactions on --commit-records 100", 300e3},
	} {
		b.withDiscardCluster(discard.Config{}, false, func(cluster targetCluster, _ *discard.Broker) {
			cluster.measureAtTwoSizes(testCase, "workload: produce")
		})
	}
}

// runWorkloadsSuite does the same on real Kafka, for each workload and consumer configuration.
func runWorkloadsSuite(b *benchmark) {
	b.withKafkaCluster(func(cluster targetCluster) {
		for _, testCase := range []scalingCase{
			{"--workload produce", 1e6},
			{"--workload end-to-end", 1e6},
			{"--workload consume", 1e6},
			{"--workload catch-up --rate 500k", 500e3},
			{"--workload transform", 300e3},
			{"--workload transform --transactions on", 200e3},
			{"--groups 4 --members 3", 300e3},
			{"--offset-commit sync", 1e6},
			{"--keys uniform --partitions 100 --producers 8", 300e3},
		} {
			cluster.measureAtTwoSizes(testCase, "batch-size: 256KiB")
		}
	})
}

// measureAtTwoSizes runs testCase at both record counts, with a plan file that includes planLine.
func (c targetCluster) measureAtTwoSizes(testCase scalingCase, planLine string) {
	name := strings.ReplaceAll(testCase.flags, c.tempDirectory+string(filepath.Separator), "")
	if !c.caseFilter.MatchString(name) {
		return
	}
	plan := filepath.Join(c.tempDirectory, "plan.yaml")
	panicOnError(os.WriteFile(plan, []byte("idempotence: on\ntransactions: off\nrate: max\nrepeat: 1\nwarmup: 0\n"+planLine), 0o600))
	fmt.Printf("%-46s", name)
	for _, seconds := range []float64{c.duration.Seconds() / 2, 5 * c.duration.Seconds()} {
		_, trial := c.runTrial(append(strings.Fields(testCase.flags), "-b", c.brokers, "--plan", plan, "--num-records", fmt.Sprintf("%.0f", testCase.rate*seconds))...)
		fmt.Printf(" %10d records: %7.0f ns of CPU each, %3.0f MB;",
			trial.Records.Acked, trial.Generator.CPUSeconds*1e9/float64(trial.Records.Acked), float64(trial.Generator.ResidentBytes)/1e6)
	}
	fmt.Println()
}
