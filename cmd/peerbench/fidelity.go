package main

import (
	"fmt"
	"math"
	"slices"

	"ackbench/bench/kafka"
)

// runFidelitySuite compares the traffic of ackbench and kafka-producer-perf-test for the same command line.
func runFidelitySuite(b *benchmark) {
	b.withKafkaCluster(func(cluster targetCluster) {
		fmt.Println("ackbench over Java: batch bytes, requests/s, wire bytes, partition skew; median latency in ms")
		for _, load := range []loadConfig{
			{name: "no keys"}, {name: "keys", keyed: true},
			{name: "gzip", compression: "gzip"}, {name: "snappy", compression: "snappy"}, {name: "lz4", compression: "lz4"}, {name: "zstd", compression: "zstd"},
			{name: "1 KiB, zstd, keys", recordSize: 1024, compression: "zstd", keyed: true},
			{name: "1 KiB, gzip, keys", recordSize: 1024, compression: "gzip", keyed: true},
		} {
			if !b.caseFilter.MatchString(load.name) {
				continue
			}
			load = load.withDefaults()
			load.rate = 1e6 / float64(load.recordSize)
			records := math.Round(load.rate * 4 * b.duration.Seconds())
			ackbench := cluster.produceWithPerfTestArguments(load, records)
			var java processResult
			var javaSkew float64
			cluster.withTopic(load.partitions, func(topic string) {
				java = cluster.runJava("ProducerPerformance", append([]string{"--print-metrics"}, cluster.buildPerfTestArguments(load, topic, records)...)...)
				javaSkew = float64(slices.Max(must(cluster.admin.ListOffsets(b.ctx, topic, kafka.LogEndOffset)))) * float64(load.partitions) / records
			})
			parseMetric := func(name string) float64 {
				return java.parseLastNumber(`(?m)^producer-(?:topic-)?metrics:` + name + `:.*: *([\d.]+)$`)
			}
			ratios := []float64{
				float64(ackbench.Wire.WireBytes) / float64(ackbench.Wire.Batches) / parseMetric("batch-size-avg"),
				float64(ackbench.Wire.Requests) / parseMetric("request-total"),
				float64(ackbench.Wire.WireBytes) / parseMetric("byte-total"),
				ackbench.Wire.PartitionSkew / javaSkew,
			}
			// Java subtracts millisecond timestamps, so its latencies are unbiased but have a resolution of 1 ms.
			ackbenchMedian, javaMedian := ackbench.Latency.Ack.P50, java.parseLastNumber(`(\d+) ms 50th`)
			withinTolerance := slices.Min(ratios) >= 0.85 && slices.Max(ratios) <= 1.15 && math.Abs(ackbenchMedian-javaMedian) <= max(1, 0.15*javaMedian)
			fmt.Printf("%-20s %.2f; %.1f against %.0f: %s\n", load.name, ratios, ackbenchMedian, javaMedian, formatVerdict(withinTolerance))
		}
	})
}
