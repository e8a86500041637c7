package main

import (
	"fmt"
	"math"
	"time"

	"ackbench/bench/config"

	"ackbench/bench/cluster/local"
)

// withKafkaCluster calls use with a local Kafka cluster that has been primed.
func (b *benchmark) withKafkaCluster(use func(targetCluster)) {
	localCluster := must(local.Start(b.ctx, local.Config{}))
	defer localCluster.Close()
	cluster := b.connectCluster(localCluster.BootstrapServers(), "")
	defer cluster.admin.Close()
	b.runTrial("-b", cluster.brokers, "--rate", "max", "--repeat", "1", "--duration", "100ms", "--warmup", "100ms")
	use(cluster)
}

// runKafkaSuite runs ackbench and kafka-producer-perf-test with the same command line, and compares their rates after
// the warm-up.
func runKafkaSuite(b *benchmark) {
	b.withKafkaCluster(func(cluster targetCluster) {
		byMode := map[config.Mode][]samples{}
		var all []samples
		for _, size := range []int{100, 1024} {
			for _, batch := range []int{16384, 1_000_000} {
				for _, mode := range config.Modes {
					load := loadConfig{name: fmt.Sprintf("%s, %d B records, %d B batches", mode, size, batch), mode: mode, recordSize: size, batchSize: batch}.withDefaults()
					if !b.caseFilter.MatchString(load.name) {
						continue
					}
					_, calibration := cluster.produceWithAckbench(load, time.Second)
					records := math.Round(calibration.Throughput.RecordsPerSec * b.duration.Seconds())
					warmup := []string{"--warmup-records", fmt.Sprintf("%.0f", records/3)}
					measured := b.runInterleaved(
						func() float64 {
							return cluster.produceWithPerfTestArguments(load, records, warmup...).Throughput.RecordsPerSec
						},
						func() float64 {
							process := cluster.produceWithJava(load, records, warmup...)
							return process.records / process.seconds
						})
					ratio := measured[0].divideBy(measured[1])
					all, byMode[mode] = append(all, ratio), append(byMode[mode], ratio)
					fmt.Printf("%-48s %7.0fk records/s; x perf-test %v\n", load.name, measured[0].median()/1e3, ratio)
				}
			}
		}
		for _, mode := range config.Modes {
			printGeometricMean(string(mode), byMode[mode], 1)
		}
		printGeometricMean("all modes", all, 2)
	})
}
